/* hook.h: what all hooks share. A hook has the name and the type of the OpenCL function that it stands in for, and is
 * listed in calls.def. The same function serves the layer and the preload, and calls what lies below both. */
#ifndef GS_OPENCL_HOOKS_HOOK_H
#define GS_OPENCL_HOOKS_HOOK_H
#include "opencl/driver/driver.h"
#include "opencl/driver/failures.h"
#include "runtime/symbols.h"

/* What every command's parameters end with, and the same as arguments. */
#define GS_CL_EVENT_PARAMETERS cl_uint wait_count, const cl_event *waits, cl_event *event
#define GS_CL_EVENTS wait_count, waits, event

/* Every hook asks this first. Either way, gs_cl can be called afterwards if the program has a loader at all. */
bool gs_cl_enter(void);
#endif
