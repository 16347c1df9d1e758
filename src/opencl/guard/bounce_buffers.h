/* bounce_buffers.h: red zones for sub-buffers and host-pointer buffers, whose neighbours are live data.
 *
 * For one launch, a padded bounce buffer replaces the buffer. The contents are copied into it and into a snapshot,
 * and afterwards only the bytes that the kernel changed go back, so that what others wrote meanwhile is not lost. */
#ifndef GS_OPENCL_GUARD_BOUNCE_BUFFERS_H
#define GS_OPENCL_GUARD_BOUNCE_BUFFERS_H
#include "opencl/guard/plan.h"

/* These four are called in this order. The first takes the plan's queue lock, and must be paired with the last. */
void gs_cl_bounce_choose(gs_cl_plan *plan);
/* Sets the kernel's arguments to the bounce buffers, unless the chain has failed: then the launch has none. */
void gs_cl_bounce_enter(gs_cl_plan *plan, gs_cl_chain *chain);
/* Returns whether there was a bounce buffer. If the chain fails, the kernel's results are lost. */
bool gs_cl_bounce_merge(const gs_cl_plan *plan, gs_cl_chain *chain);
/* `end` is the event after which the buffers hold the results, or NULL if there was no launch. */
void gs_cl_bounce_leave(const gs_cl_plan *plan, cl_event end);
#endif
