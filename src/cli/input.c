#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

#define MAX_STREAM_BYTES ((size_t)1 << 30)

static bool too_large(size_t limit_bytes, gs_problem *problem)
{
    return gs_fail(problem, "it is larger than the limit of %zu MiB", limit_bytes >> 20);
}

static bool copy_stream(gs_input *input, int file, size_t limit_bytes, gs_problem *problem)
{
    if (!gs_read_descriptor(file, limit_bytes, &input->copy))
        return input->copy.length > limit_bytes
                   ? too_large(limit_bytes, problem)
                   : gs_fail(problem, "%s", input->copy.failed ? "out of memory" : strerror(errno));
    input->bytes = input->copy.bytes;
    input->size = input->copy.length;
    return true;
}

static bool load(gs_input *input, int file, size_t limit_bytes, gs_problem *problem)
{
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
        size_t size = (size_t)status.st_size;
        if (size > limit_bytes)
            return too_large(limit_bytes, problem);
        void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
        if (mapping != MAP_FAILED) {
            *input = (gs_input){.bytes = mapping, .size = size, .mapping = mapping};
            return true;
        }
    }
    return copy_stream(input, file, limit_bytes < MAX_STREAM_BYTES ? limit_bytes : MAX_STREAM_BYTES, problem);
}

int gs_input_open(const char *path, gs_problem *problem)
{
    int file = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        gs_fail(problem, "%s", strerror(errno));
    return file;
}

bool gs_input_read(gs_input *input, const char *path, size_t limit_bytes, gs_problem *problem)
{
    *input = (gs_input){0};
    int file = gs_input_open(path, problem);
    if (file < 0)
        return false;
    bool loaded = load(input, file, limit_bytes, problem);
    close(file);
    if (!loaded)
        gs_input_release(input);
    return loaded;
}

void gs_input_release(gs_input *input)
{
    if (input->mapping)
        munmap(input->mapping, input->size);
    gs_text_release(&input->copy);
    *input = (gs_input){0};
}
