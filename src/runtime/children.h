/* children.h: keeps the programs that this process starts under gpusan, and names those that cannot be kept. */
#ifndef GS_RUNTIME_CHILDREN_H
#define GS_RUNTIME_CHILDREN_H
#include <stdbool.h>

#include "base/text.h"

typedef struct gs_child {
    const char *program; /* a path, or a name to look for in PATH */
    const char *name;    /* for the summary; NULL means `program` */
    bool searches_path;
    bool replaces_process; /* exec, not posix_spawn */
    char *const *arguments;
    char *const *environment;
    /* Makes the C library's call, with this environment in place of the child's own. Returns 0 if the program
     * started. */
    int (*start)(const struct gs_child *child, char *const *environment);
    const void *context;
} gs_child;

/* Returns what `start` does. Async-signal-safe, so it can follow vfork. */
int gs_start_child(const gs_child *child);

/* For system and popen, which take their environment from the process. Returns the command to give them in place of
 * this one, which may be in `storage`. */
const char *gs_shell_command(const char *command, gs_text *storage);
#endif
