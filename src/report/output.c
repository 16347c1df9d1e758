#include "report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "report/draft.h"

static bool adopt(gs_output *output, int descriptor, const char *name, gs_problem *problem)
{
    *output = (gs_output){.is_open = descriptor >= 0, .descriptor = descriptor, .name = name};
    return output->is_open || gs_fail(problem, "cannot write to %s: %s", name, strerror(errno));
}

bool gs_output_share(gs_output *output, int descriptor, const char *name, gs_problem *problem)
{
    return adopt(output, fcntl(descriptor, F_DUPFD_CLOEXEC, 0), name, problem);
}

bool gs_output_open(gs_output *output, const char *path, gs_problem *problem)
{
    if (strcmp(path, "-") == 0)
        return gs_output_share(output, STDOUT_FILENO, "standard output", problem);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    for (int descriptor = STDOUT_FILENO; exists && descriptor <= STDERR_FILENO; descriptor++)
        if (!S_ISCHR(status.st_mode) && gs_is_stream(path, descriptor))
            return gs_output_share(output, descriptor, path, problem);

    if (!adopt(output, open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666), path, problem))
        return false;
    output->is_new = !exists;
    output->is_own_file = fstat(output->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    if (output->is_own_file)
        output->replaceable_path = realpath(path, NULL);
    return true;
}

void gs_output_begin(gs_output *output)
{
    if (output->is_own_file && !output->has_begun && ftruncate(output->descriptor, 0) != 0)
        output->error = errno;
    output->has_begun = true;
}

/* Returns 0 or an errno value. */
static int write_text(int descriptor, const gs_text *text)
{
    if (text->failed)
        return ENOMEM;
    return gs_write_descriptor(descriptor, gs_bytes_of(text)) ? 0 : errno;
}

void gs_output_write(gs_output *output, gs_text *text)
{
    gs_output_begin(output);
    if (output->is_open && !output->error)
        output->error = write_text(output->descriptor, text);
    gs_text_release(text);
}

void gs_output_await_reader(const gs_output *output)
{
    enum { PAUSES = 200, PAUSE_NS = 1000000 };
    struct stat status;
    if (!output->is_open || fstat(output->descriptor, &status) != 0 || !S_ISFIFO(status.st_mode))
        return;
    int unread_bytes = 0;
    for (int i = 0; i < PAUSES && ioctl(output->descriptor, FIONREAD, &unread_bytes) == 0 && unread_bytes; i++)
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

bool gs_output_replace(const gs_output *output, gs_text *text)
{
    gs_draft draft;
    gs_problem unused;
    bool replaced = gs_open_draft(&draft, output->replaceable_path, &unused);
    if (replaced) {
        replaced = write_text(fileno(draft.stream), text) == 0;
        replaced &= gs_close_draft(&draft, replaced, &unused);
    }
    gs_text_release(text);
    return replaced;
}

bool gs_output_close(gs_output *output, gs_problem *problem)
{
    if (output->is_open && close(output->descriptor) != 0 && !output->error)
        output->error = errno;
    bool written = !output->error || gs_fail(problem, "cannot write to %s: %s", output->name, strerror(output->error));
    if (output->is_new && !output->has_begun)
        gs_remove_if_empty(output->name);
    free(output->replaceable_path);
    *output = (gs_output){0};
    return written;
}
