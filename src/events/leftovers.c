#include "events/leftovers.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A new folder is unlocked for a moment after it is made, so young ones are left alone. */
enum { LEAST_AGE_SECONDS = 60 };

void gs_empty_channel_folder(int descriptor)
{
    DIR *folder = fdopendir(descriptor);
    if (!folder) {
        close(descriptor);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && unlinkat(descriptor, entry->d_name, 0) != 0)
            unlinkat(descriptor, entry->d_name, AT_REMOVEDIR);
    closedir(folder);
}

static void remove_if_left(int parent, const char *name)
{
    int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return;
    struct stat status;
    if (fstat(descriptor, &status) == 0 && status.st_uid == geteuid() &&
        time(NULL) - status.st_mtime > LEAST_AGE_SECONDS && flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
        gs_empty_channel_folder(descriptor);
        unlinkat(parent, name, AT_REMOVEDIR);
    } else {
        close(descriptor);
    }
}

void gs_remove_leftovers(const char *parent)
{
    DIR *folder = opendir(parent);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strncmp(entry->d_name, GS_CHANNEL_FOLDER_PREFIX, strlen(GS_CHANNEL_FOLDER_PREFIX)) == 0 &&
            strlen(entry->d_name) == strlen(GS_CHANNEL_FOLDER_PREFIX "XXXXXX"))
            remove_if_left(dirfd(folder), entry->d_name);
    closedir(folder);
}
