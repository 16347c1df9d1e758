/* background.h: gpusan's own threads in the program. */
#ifndef GS_RUNTIME_BACKGROUND_H
#define GS_RUNTIME_BACKGROUND_H
#include <stdbool.h>

/* The thread is detached, and takes none of the program's signals. */
bool gs_start_background_thread(void *(*run)(void *unused));
#endif
