/* preload.h: the OpenCL hooks' part in dlsym. */
#ifndef GS_CL_PRELOAD_H
#define GS_CL_PRELOAD_H
#include "process/symbols.h"

/* Returns the function that answers for this name, or NULL if the name is of no interest. */
gs_dlsym_function *gs_cl_route_dlsym(const char *name);
#endif
