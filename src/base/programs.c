#include "base/programs.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel has the same limits. */
enum { HEAD_BYTES = 256, MAX_SCRIPT_DEPTH = 4 };

bool gs_is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0;
}

static bool is_program_in(const char *folder, size_t length, const char *name, char path[PATH_MAX])
{
    if (length + 1 + strlen(name) >= PATH_MAX)
        return false;
    char *end = mempcpy(path, folder, length);
    if (length)
        *end++ = '/';
    memcpy(end, name, strlen(name) + 1);
    return gs_is_program(path);
}

bool gs_find_program(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return is_program_in("", 0, name, path);
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        size_t length = strcspn(folder, ":");
        if (is_program_in(folder, length, name, path))
            return true;
        folder += length;
        if (!*folder)
            return false;
    }
}

/* It has no loader of its own, but does preload. ldd tries each one that is installed. */
static bool is_loader(const char *path)
{
    return strncmp(basename(path), "ld-linux", strlen("ld-linux")) == 0 || strcmp(basename(path), "ld.so") == 0;
}

static gs_preload_obstacle obstacle_of_elf(int file, const char *path)
{
    Elf64_Ehdr header;
    if (is_loader(path) || pread(file, &header, sizeof header, 0) != sizeof header)
        return GS_PRELOAD_WORKS;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return GS_PRELOAD_FOREIGN;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        char loader[HEAD_BYTES] = "";
        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * header.e_phentsize)) != sizeof segment)
            return GS_PRELOAD_WORKS;
        if (segment.p_type == PT_INTERP && pread(file, loader, sizeof loader - 1, (off_t)segment.p_offset) > 0)
            return strstr(loader, "/ld-musl") ? GS_PRELOAD_FOREIGN : GS_PRELOAD_WORKS;
    }
    return GS_PRELOAD_STATIC;
}

static gs_preload_obstacle obstacle_of_privileges(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return GS_PRELOAD_WORKS;
    uid_t user = status.st_mode & S_ISUID ? status.st_uid : geteuid();
    gid_t group = status.st_mode & S_ISGID ? status.st_gid : getegid();
    if (user != getuid() || group != getgid())
        return GS_PRELOAD_SETUID;
    return getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0 ? GS_PRELOAD_CAPABILITIES
                                                                               : GS_PRELOAD_WORKS;
}

static gs_preload_obstacle find_obstacle(const char *path, int depth)
{
    char head[HEAD_BYTES] = "";
    int file = gs_is_program(path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    gs_preload_obstacle obstacle = GS_PRELOAD_WORKS;
    if (file >= 0) {
        if (read(file, head, sizeof head - 1) >= SELFMAG && memcmp(head, ELFMAG, SELFMAG) == 0)
            obstacle = obstacle_of_elf(file, path);
        close(file);
    }
    if (strncmp(head, "#!", 2) != 0)
        return obstacle ? obstacle : obstacle_of_privileges(path);
    char *interpreter = head + 2 + strspn(head + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return depth < MAX_SCRIPT_DEPTH ? find_obstacle(interpreter, depth + 1) : GS_PRELOAD_WORKS;
}

gs_preload_obstacle gs_find_preload_obstacle(const char *path)
{
    return find_obstacle(path, 0);
}

const char *gs_preload_obstacle_text(gs_preload_obstacle obstacle)
{
    static const char *const texts[GS_PRELOAD_OBSTACLE_COUNT] = {
        [GS_PRELOAD_STATIC] = "is statically linked",
        [GS_PRELOAD_SETUID] = "is setuid or setgid",
        [GS_PRELOAD_CAPABILITIES] = "has file capabilities",
        [GS_PRELOAD_FOREIGN] = "is 32-bit or built for another C library",
        [GS_PRELOAD_NO_ACCESS] = "was started as another user or under another root",
    };
    return texts[obstacle];
}
