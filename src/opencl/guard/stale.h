/* stale.h: launches that are given freed SVM. A kernel need not use every pointer, so that alone is no error. The
 * block is in quarantine: it is filled with the pattern before the launch, and compared after it. */
#ifndef GS_OPENCL_GUARD_STALE_H
#define GS_OPENCL_GUARD_STALE_H
#include "opencl/guard/plan.h"

void gs_cl_stale_fill(gs_cl_plan *plan, gs_cl_chain *chain);
/* Must follow, also if the driver refused the launch. `event` marks its end, and may be NULL. */
void gs_cl_stale_check(gs_cl_plan *plan, gs_cl_chain *chain, cl_event event);
#endif
