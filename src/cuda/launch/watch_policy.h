/* watch_policy.h: which launches get watchpoints. Thread-safe. A watched launch runs with every check even if it is
 * proved, so only a few launches of each kernel are watched, unless it has raced with a free. */
#ifndef GS_CUDA_LAUNCH_WATCH_POLICY_H
#define GS_CUDA_LAUNCH_WATCH_POLICY_H
#include "cuda/launch/launch_copy.h"

void gs_watch_note_allocation(uint64_t base, CUstream stream);

/* Call before the launch. Picks the inputs that point to stream-ordered memory or to a pool's blocks, where it is not
 * certain that the launch accesses them. Launches with the same `key_hash` make the same accesses, unless it is 0.
 * If such a launch has been watched, this one is not, and `borrowed` is set instead. */
gs_watch gs_watch_choose(const gs_launch *launch, const gs_plan *plan, const gs_bounds *bounds, uint64_t key_hash,
                         gs_watch *borrowed);

/* A launch of the kernel raced with a free of what these inputs point to, so the next ones are watched. */
void gs_watch_note_suspect(const gs_function *function, uint32_t inputs);
#endif
