#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_BYTES = 256 << 20, PIECE_BYTES = 8192 };

bool gs_read_descriptor(int descriptor, gs_text *text)
{
    char piece[PIECE_BYTES];
    for (ssize_t length = -1; length != 0;) {
        length = read(descriptor, piece, sizeof piece);
        if (length >= 0)
            gs_text_append(text, piece, (size_t)length);
        if ((length < 0 && errno != EINTR) || text->failed || text->length > MAX_BYTES)
            return false;
    }
    return true;
}

bool gs_read_file(const char *path, gs_text *text)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool is_read = gs_read_descriptor(descriptor, text);
    close(descriptor);
    return is_read;
}

bool gs_write_descriptor(int descriptor, gs_bytes bytes)
{
    for (size_t written = 0; written < bytes.length;) {
        ssize_t length = write(descriptor, bytes.start + written, bytes.length - written);
        if (length < 0 && errno != EINTR)
            return false;
        written += length > 0 ? (size_t)length : 0;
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
