/* programs.h: looks programs up, and spots those that the loader will not preload a library into.
 * Async-signal-safe, so it can run between vfork and exec. */
#ifndef GS_BASE_PROGRAMS_H
#define GS_BASE_PROGRAMS_H
#include <limits.h>
#include <stdbool.h>

typedef enum {
    GS_PRELOAD_WORKS,
    GS_PRELOAD_STATIC,
    GS_PRELOAD_SETUID,
    GS_PRELOAD_CAPABILITIES,
    GS_PRELOAD_FOREIGN,   /* its loader would complain of the library, or fail */
    GS_PRELOAD_NO_ACCESS, /* for callers to find: the library or the channel is out of the process's reach */
    GS_PRELOAD_OBSTACLE_COUNT
} gs_preload_obstacle;

bool gs_is_program(const char *path);
/* Looks `name` up as execvp does. */
bool gs_find_program(const char *name, char path[PATH_MAX]);

/* For a script, that of its interpreter. */
gs_preload_obstacle gs_find_preload_obstacle(const char *path);
/* A clause such as "is statically linked". */
const char *gs_preload_obstacle_text(gs_preload_obstacle obstacle);
#endif
