/* program.h: looks programs up, and spots those that the loader will not preload a library into. */
#ifndef GS_PROGRAM_H
#define GS_PROGRAM_H
#include <stdbool.h>

/* Looks `name` up as execvp does. */
bool gs_program_exists(const char *name);

/* Returns a clause such as "is statically linked", or NULL if nothing is wrong. */
const char *gs_preload_obstacle(const char *name);
#endif
