/* exact.h: the hidden arguments of a checked kernel. For the launching thread. */
#ifndef GS_CL_EXACT_H
#define GS_CL_EXACT_H
#include "opencl/plan.h"

/* Sets them, and makes the plan exact. Returns false if the program's own kernel must run. Otherwise the kernel's
 * swap_lock is held, until the caller has enqueued it. The plan must have its queue, kernel and stack. */
bool gs_cl_exact_begin(gs_cl_plan *plan);

/* What a checked kernel needs to know of a __local argument or a sampler. */
uint64_t gs_cl_extent_of(const gs_cl_kernel *kernel, cl_uint index, size_t size_bytes, const void *value);
#endif
