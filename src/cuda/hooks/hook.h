/* hook.h: what all hooks share. A hook has the name and the type of the driver function that it replaces, and is
 * listed in calls.def. If gs_checking() is false it only passes the call on. */
#ifndef GS_CUDA_HOOKS_HOOK_H
#define GS_CUDA_HOOKS_HOOK_H
#include "cuda/driver/driver.h"
#include "cuda/driver/failures.h"
#include "cuda/faults/process.h"
#endif
