/* preload.h: the OpenCL hooks' part in dlsym. */
#ifndef GS_OPENCL_HOOKS_PRELOAD_H
#define GS_OPENCL_HOOKS_PRELOAD_H
#include "runtime/symbols.h"

/* Returns the function that answers for this name, or NULL if the name is of no interest. */
gs_dlsym_function *gs_cl_route_dlsym(const char *name);
#endif
