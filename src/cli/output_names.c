#include "cli/output_names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/draft.h"

/* Returns what follows the sequence, or NULL if it is none. */
static const char *expand_sequence(gs_text *path, const char *next, gs_rank rank, bool *may_differ)
{
    const char *end = strncmp(next, "%q{", 3) == 0 ? strchr(next, '}') : NULL;
    if (end) {
        char *variable = strndup(next + 3, (size_t)(end - next - 3));
        const char *value = variable ? getenv(variable) : NULL;
        gs_text_puts(path, value ? value : "");
        /* A job's id, say, is the same on every rank. */
        *may_differ |=
            variable && value && (strstr(variable, "RANK") || strstr(variable, "PROCID") || strstr(variable, "WORKER"));
        free(variable);
        return end + 1;
    }
    if (next[1] == '%')
        gs_text_puts(path, "%");
    else if (next[1] == 'p' || next[1] == 'r')
        gs_text_printf(path, "%u", next[1] == 'p' ? (unsigned)getpid() : rank.number);
    else
        return NULL;
    *may_differ |= next[1] != '%';
    return next + 2;
}

/* Streams and devices can be shared. */
static bool is_own_file(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || strncmp(path, "/dev/std", strlen("/dev/std")) == 0 ||
        strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 || strncmp(path, "/proc/", strlen("/proc/")) == 0)
        return false;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode);
}

static void insert_before_extension(gs_output_name *name, const char *label, unsigned number)
{
    const char *path = name->path.bytes;
    const char *dot = strrchr(basename(path), '.');
    const char *extension = dot && dot != basename(path) ? dot : path + name->path.length;
    gs_text changed = {0};
    gs_text_printf(&changed, "%.*s.%s%u%s", (int)(extension - path), path, label, number, extension);
    if (changed.failed) {
        gs_text_release(&changed);
        return;
    }
    gs_text_release(&name->path);
    name->path = changed;
    name->was_changed = true;
}

bool gs_output_name_make(gs_output_name *name, const char *pattern, gs_rank rank, gs_problem *problem)
{
    bool may_differ = false;
    gs_text_puts(&name->path, "");
    for (const char *next = pattern; next && *next;) {
        size_t length = strcspn(next, "%");
        gs_text_append(&name->path, next, length);
        next = next[length] ? expand_sequence(&name->path, next + length, rank, &may_differ) : next + length;
        if (!next)
            return gs_fail(problem, "%.200s: a %% in a file's name must start %%p, %%r, %%q{VARIABLE} or %%%%",
                           pattern);
    }
    if (name->path.failed || !name->path.length)
        return gs_fail(problem, "%.200s: %s", pattern, name->path.failed ? "out of memory" : "the name is empty here");
    if (rank.job_size > 1 && !may_differ && is_own_file(name->path.bytes))
        insert_before_extension(name, "rank", rank.number);
    return true;
}

/* Returns false only if another process has the file locked. Other failures are reported when the file is really
 * opened. */
static bool lock(gs_output_name *name)
{
    name->is_new = access(name->path.bytes, F_OK) != 0;
    name->lock = open(name->path.bytes, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, DEFFILEMODE);
    name->is_locked = name->lock >= 0;
    if (!name->is_locked || flock(name->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    close(name->lock);
    name->is_locked = false;
    return false;
}

void gs_output_name_claim(gs_output_name *name)
{
    enum { TRIES = 4 }; /* on other nodes, processes may have the same id */
    for (int i = 0; i < TRIES && is_own_file(name->path.bytes) && !lock(name); i++)
        insert_before_extension(name, "pid", (unsigned)getpid());
}

void gs_output_name_release(gs_output_name *name, bool was_used)
{
    if (name->is_locked && name->is_new && !was_used)
        gs_remove_if_empty(name->path.bytes);
    if (name->is_locked)
        close(name->lock);
    gs_text_release(&name->path);
    *name = (gs_output_name){0};
}
