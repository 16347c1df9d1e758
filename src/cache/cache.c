#include "cache/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"

/* Each shelf is a folder with its share of the limit, so that making room reads few names. */
enum { SHELF_COUNT = 8, NAME_BYTES = 32 };

typedef struct {
    char name[NAME_BYTES];
    struct timespec used;
    size_t size_bytes;
} entry;

bool gs_cache_folder(const char *name, char path[PATH_MAX])
{
    const char *caches = getenv("XDG_CACHE_HOME");
    bool is_named = caches && caches[0] == '/';
    const char *root = is_named ? caches : getenv("HOME");
    return root && root[0] == '/' &&
           snprintf(path, PATH_MAX, "%s%s/gpusan/%s", root, is_named ? "" : "/.cache", name) < PATH_MAX - NAME_BYTES;
}

static bool path_of(gs_bytes key, char path[PATH_MAX])
{
    char name[NAME_BYTES];
    uint64_t hash = gs_hash_word(gs_hash_bytes(key.start, key.length));
    (void)snprintf(name, sizeof name, "%u/%016" PRIx64, (unsigned)(hash % SHELF_COUNT), hash);
    return gs_cache_folder(name, path);
}

static bool equals(gs_bytes found, const void *wanted, size_t length)
{
    return found.start && found.length == length && memcmp(found.start, wanted, length) == 0;
}

/* An entry becomes code that the user runs, so it counts only if nobody else could have written it. */
static bool read_own_file(const char *path, gs_text *file)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (descriptor < 0)
        return false;
    struct stat status;
    bool is_read = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
                   !(status.st_mode & (S_IWGRP | S_IWOTH)) && gs_read_descriptor(descriptor, GS_MAX_FILE_BYTES, file);
    close(descriptor);
    return is_read;
}

bool gs_cache_get(gs_bytes key, gs_text *value)
{
    char path[PATH_MAX];
    gs_text file = {0};
    bool is_found = path_of(key, path) && read_own_file(path, &file);
    gs_bytes stored = gs_message_get(gs_bytes_of(&file), "value");
    uint64_t checksum = gs_hash_bytes(stored.start, stored.length);
    is_found = is_found && stored.start && equals(gs_message_get(gs_bytes_of(&file), "key"), key.start, key.length) &&
               equals(gs_message_get(gs_bytes_of(&file), "checksum"), &checksum, sizeof checksum);
    if (is_found) {
        gs_text_append(value, stored.start, stored.length);
        utimensat(AT_FDCWD, path, NULL, 0);
    }
    gs_text_release(&file);
    return is_found && !value->failed;
}

static int newest_first(const void *a, const void *b)
{
    struct timespec first = ((const entry *)a)->used;
    struct timespec second = ((const entry *)b)->used;
    if (first.tv_sec != second.tv_sec)
        return first.tv_sec < second.tv_sec ? 1 : -1;
    return (first.tv_nsec < second.tv_nsec) - (first.tv_nsec > second.tv_nsec);
}

static void make_room(const char *shelf, size_t limit_bytes)
{
    DIR *folder = opendir(shelf);
    if (!folder)
        return;
    gs_text list = {0};
    for (const struct dirent *file; (file = readdir(folder));) {
        entry found = {0};
        struct stat status;
        if (strlen(file->d_name) >= NAME_BYTES || fstatat(dirfd(folder), file->d_name, &status, 0) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        memcpy(found.name, file->d_name, strlen(file->d_name));
        found.used = status.st_mtim;
        found.size_bytes = (size_t)status.st_size;
        gs_text_append(&list, &found, sizeof found);
    }
    entry *entries = (entry *)list.bytes;
    size_t count = list.length / sizeof(entry);
    if (count)
        qsort(entries, count, sizeof(entry), newest_first);
    for (size_t i = 0, total_bytes = 0; i < count; i++) {
        total_bytes += entries[i].size_bytes;
        if (total_bytes > limit_bytes)
            unlinkat(dirfd(folder), entries[i].name, 0);
    }
    gs_text_release(&list);
    closedir(folder);
}

/* Past `ulimit -f`, a write would end the process with SIGXFSZ. */
static bool may_write(size_t size_bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_bytes <= limit.rlim_cur;
}

void gs_cache_put(gs_bytes key, gs_bytes value, size_t limit_bytes)
{
    char path[PATH_MAX];
    char draft[PATH_MAX];
    if (!path_of(key, path) || snprintf(draft, sizeof draft, "%s.XXXXXX", path) >= PATH_MAX)
        return;
    gs_make_folders_for(path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return;
    gs_text file = {0};
    uint64_t checksum = gs_hash_bytes(value.start, value.length);
    gs_message_add(&file, "key", key);
    gs_message_add(&file, "value", value);
    gs_message_add(&file, "checksum", (gs_bytes){(const char *)&checksum, sizeof checksum});
    bool is_written = !file.failed && may_write(file.length) && gs_write_descriptor(descriptor, gs_bytes_of(&file));
    if (close(descriptor) != 0 || !is_written || rename(draft, path) != 0)
        unlink(draft);
    gs_text_release(&file);
    path[basename(path) - path] = '\0';
    make_room(path, limit_bytes / SHELF_COUNT);
}
