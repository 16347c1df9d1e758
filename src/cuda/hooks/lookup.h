/* lookup.h: the CUDA hooks' part in dlsym. */
#ifndef GS_CUDA_HOOKS_LOOKUP_H
#define GS_CUDA_HOOKS_LOOKUP_H
#include "runtime/symbols.h"

/* Returns the function that answers for this name, or NULL if the name is not hooked. */
gs_dlsym_function *gs_cuda_route_dlsym(const char *name);
#endif
