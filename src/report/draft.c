#include "report/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool gs_same_regular_file(const char *path, const char *other)
{
    struct stat a;
    struct stat b;
    return path && other && stat(path, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) && same_file(&a, &b);
}

bool gs_is_stream(const char *path, int descriptor)
{
    struct stat named;
    struct stat stream;
    return stat(path, &named) == 0 && fstat(descriptor, &stream) == 0 && same_file(&named, &stream);
}

bool gs_is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0 || gs_is_stream(path, STDOUT_FILENO);
}

static char *resolve_folder(const char *path)
{
    char *resolved = NULL;
    const char *slash = strrchr(path, '/');
    char *written = slash ? strndup(path, (size_t)(slash - path) + 1) : strdup(".");
    char *folder = written ? realpath(written, NULL) : NULL;
    if (folder && asprintf(&resolved, "%s/%s", folder, slash ? slash + 1 : path) < 0)
        resolved = NULL;
    free(folder);
    free(written);
    return resolved;
}

/* The path with its links resolved, even if its last part, or what that leads to, does not exist. Returns NULL if the
 * folder does not. */
static char *resolve(const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved || errno == ELOOP)
        return resolved;
    resolved = resolve_folder(path);
    char target[PATH_MAX] = "";
    if (!resolved || readlink(resolved, target, sizeof target - 1) < 0)
        return resolved;
    gs_text followed = {0};
    gs_text_printf(&followed, "%.*s%s", *target == '/' ? 0 : (int)(basename(resolved) - resolved), resolved, target);
    free(resolved);
    resolved = followed.failed ? NULL : resolve(followed.bytes);
    gs_text_release(&followed);
    return resolved;
}

void gs_remove_if_empty(const char *path)
{
    struct stat status;
    char *file = realpath(path, NULL);
    if (file && stat(file, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
        unlink(file);
    free(file);
}

bool gs_is_written_directly(const char *path)
{
    struct stat status;
    return gs_is_standard_output(path) || gs_is_stream(path, STDERR_FILENO) ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

bool gs_name_one_file(const char *path, const char *other)
{
    if (gs_same_regular_file(path, other))
        return true;
    char *resolved[] = {resolve(path), resolve(other)};
    bool are_equal = resolved[0] && resolved[1] && strcmp(resolved[0], resolved[1]) == 0;
    free(resolved[0]);
    free(resolved[1]);
    return are_equal && !gs_is_written_directly(path);
}

static int open_directly(const char *path)
{
    if (gs_is_standard_output(path))
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (gs_is_stream(path, STDERR_FILENO))
        return fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
}

static int open_temporary(gs_draft *draft)
{
    mode_t mask = umask(0);
    umask(mask);
    struct stat old = {.st_mode = DEFFILEMODE & ~mask};
    if (stat(draft->path, &old) == 0 && (S_ISDIR(old.st_mode) || access(draft->path, W_OK) != 0)) {
        errno = S_ISDIR(old.st_mode) ? EISDIR : errno;
        return -1;
    }
    draft->final_path = resolve(draft->path);
    if (!draft->final_path)
        return -1;
    gs_text_printf(&draft->temporary_path, "%s.XXXXXX", draft->final_path);
    int descriptor = draft->temporary_path.failed ? -1 : mkostemp(draft->temporary_path.bytes, O_CLOEXEC);
    if (descriptor >= 0)
        fchmod(descriptor, old.st_mode & ACCESSPERMS);
    else
        gs_text_release(&draft->temporary_path);
    return descriptor;
}

static bool cannot_write(const gs_draft *draft, gs_problem *problem)
{
    return gs_fail(problem, "cannot write to %s: %s", draft->path, strerror(errno));
}

bool gs_open_draft(gs_draft *draft, const char *path, gs_problem *problem)
{
    *draft = (gs_draft){.path = path};
    int descriptor = gs_is_written_directly(path) ? open_directly(path) : open_temporary(draft);
    draft->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (draft->stream)
        return true;
    cannot_write(draft, problem);
    if (descriptor >= 0)
        close(descriptor);
    gs_close_draft(draft, false, problem);
    return false;
}

bool gs_close_draft(gs_draft *draft, bool keeps, gs_problem *problem)
{
    bool is_whole = draft->stream && !ferror(draft->stream);
    is_whole &= draft->stream && fclose(draft->stream) == 0;
    const char *temporary = draft->temporary_path.bytes;
    bool is_kept = keeps && is_whole && (!temporary || rename(temporary, draft->final_path) == 0);
    if (keeps && !is_kept)
        cannot_write(draft, problem);
    if (temporary && !is_kept)
        unlink(temporary);
    free(draft->final_path);
    gs_text_release(&draft->temporary_path);
    return is_kept == keeps;
}

bool gs_check_writable(const char *path, gs_problem *problem)
{
    gs_draft draft;
    return gs_is_written_directly(path) ||
           (gs_open_draft(&draft, path, problem) && gs_close_draft(&draft, false, problem));
}
