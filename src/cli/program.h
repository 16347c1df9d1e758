/* program.h: spots the programs that the loader will not preload a library into. */
#ifndef GS_PROGRAM_H
#define GS_PROGRAM_H

/* Looks `name` up as execvp does. Returns a clause such as "is statically linked", or NULL if nothing is wrong. */
const char *gs_preload_obstacle(const char *name);
#endif
