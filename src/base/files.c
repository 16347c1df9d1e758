#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 8192 };

bool gs_read_descriptor(int descriptor, size_t limit_bytes, gs_text *text)
{
    char piece[PIECE_BYTES];
    for (ssize_t length = -1; length != 0;) {
        length = read(descriptor, piece, sizeof piece);
        if (length >= 0)
            gs_text_append(text, piece, (size_t)length);
        if ((length < 0 && errno != EINTR) || text->failed || text->length > limit_bytes)
            return false;
    }
    return true;
}

bool gs_read_file(const char *path, gs_text *text)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool is_read = gs_read_descriptor(descriptor, GS_MAX_FILE_BYTES, text);
    close(descriptor);
    return is_read;
}

bool gs_write_descriptor(int descriptor, gs_bytes bytes)
{
    for (size_t written = 0; written < bytes.length;) {
        ssize_t length = write(descriptor, bytes.start + written, bytes.length - written);
        if (length >= 0)
            written += (size_t)length;
        else if (errno == EAGAIN) /* the program may have made a shared stream non-blocking */
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool gs_write_file(const char *path, gs_bytes bytes)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return false;
    bool is_written = gs_write_descriptor(descriptor, bytes);
    return close(descriptor) == 0 && is_written;
}

void gs_make_folders_for(const char *path)
{
    char *start = strdup(path);
    for (char *slash = start && *start ? strchr(start + 1, '/') : NULL; slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(start, S_IRWXU);
        *slash = '/';
    }
    free(start);
}
