/* guard.h: the work on red zones before and after one launch. */
#ifndef GS_OPENCL_GUARD_GUARD_H
#define GS_OPENCL_GUARD_GUARD_H
#include "opencl/guard/plan.h"

/* Orders earlier launches' checks before this launch, so that damage is blamed on the right one. */
void gs_cl_guard_order(gs_cl_plan *plan);

/* Fills the zones that may not hold their pattern yet, and makes the launch follow that. Returns false if it fails. */
bool gs_cl_guard_arm(gs_cl_plan *plan);

/* `event` marks the end of the launch, and may be NULL. Counts the launch. */
void gs_cl_guard_finish(gs_cl_plan *plan, gs_cl_chain *chain, cl_event event);
#endif
