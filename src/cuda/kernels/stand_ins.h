/* stand_ins.h: when a launch runs a stand-in (plan/stand_in.h), so as not to wait for the compiler. That is if its
 * deferred twin is large, or the process has waited long enough for others, or for one if the launch is brief. A kernel
 * that goes on being launched still gets that twin, which is compiled in the background, unless the stand-in is likely
 * to be faster. */
#ifndef GS_CUDA_KERNELS_STAND_INS_H
#define GS_CUDA_KERNELS_STAND_INS_H
#include "cuda/kernels/partial_twin.h"

/* For a launch that is not proved in full. `partial` has what was proved of it, or is NULL. Returns NULL if it is to
 * run a twin of PTX. The kernel must be locked, and this may upgrade its lock. */
gs_loaded_twin *gs_stand_in_choose(gs_kernel *kernel, const gs_launch *launch, const gs_launch_needs *needs,
                                   const gs_partial_twin *partial, gs_urgency urgency);

/* Before work that may wait: loads a stand-in for all launches, if the kernel would keep it. Returns whether that has
 * spared loading the twin. The kernel must not be locked. */
bool gs_stand_in_prepare(gs_kernel *kernel);

/* The kernel must not be locked. `context` is as for gs_twin_release. */
void gs_stand_ins_release(gs_kernel *kernel, gs_context *context);
#endif
