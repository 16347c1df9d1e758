/* launch_waiters.h: which launches and other calls may wait for the program (cuda/context/waiters.h), and what must be
 * loaded before they are queued. Thread-safe. */
#ifndef GS_CUDA_LAUNCH_LAUNCH_WAITERS_H
#define GS_CUDA_LAUNCH_LAUNCH_WAITERS_H
#include "cuda/kernels/launch_call.h"

/* Here and below, the plan is NULL for a kernel that has no twin. */
static inline bool gs_kernel_may_wait(const gs_plan *plan)
{
    return !plan || plan->polls;
}

/* `bounds` has one entry for each of the plan's inputs, or is NULL. `registers` is the original's. */
gs_waiter gs_waiter_of_kernel(const gs_device *device, const CUlaunchConfig *config, const gs_plan *plan,
                              const gs_bounds *bounds, uint32_t registers);

/* Whether a node's kernel may wait for other work, as far as is known without loading anything. */
bool gs_launch_is_waiter(const gs_launch *launch, gs_waiter *waiter);
/* Loads what later launches may need, and then calls gs_waiter_begin. `context` may be NULL. It must be current
 * unless the waiter has a `home`. */
gs_waiter_queue *gs_launch_begin_waiter(gs_context *context, CUstream stream, gs_waiter waiter);
/* The same for kernels that gpusan has not read, in a stream of any context. `config` is NULL for a graph,
 * which is taken to crowd the device. */
gs_waiter_queue *gs_launch_begin_unread(CUstream stream, const CUlaunchConfig *config);
/* The same for a call that makes a stream wait for a value or a semaphore, or for a host function. It may be captured.
 */
gs_waiter_queue *gs_launch_begin_stream_wait(CUstream stream);
gs_waiter_queue *gs_launch_begin_host_function(CUstream stream, const void *function);
#endif
