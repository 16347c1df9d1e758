/* exact.h: proves a launch safe, or else readies the checked kernel for it. */
#ifndef GS_OPENCL_COMMANDS_EXACT_H
#define GS_OPENCL_COMMANDS_EXACT_H
#include "opencl/guard/plan.h"

/* For an argument that the program's kernel has accepted, after gs_cl_kernel_set. */
void gs_cl_exact_set_argument(gs_cl_kernel *kernel, cl_uint index, size_t size_bytes, const void *value);

/* The plan must have its queue, kernel and shape_hash. For GS_WAY_CHECKED, it gets its stack and report, the hidden
 * arguments are set, and the kernel's swap_lock is held until the caller has enqueued it. */
gs_way gs_cl_choose_way(gs_cl_plan *plan, const gs_cl_shape *shape);
#endif
