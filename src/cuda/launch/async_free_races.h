/* async_free_races.h: the latest uses of each stream-ordered object, to compare with its free. Thread-safe. Nothing
 * on the GPU can see these errors, since a kernel's bounds are fixed when it is launched. It passes the uses of pools'
 * blocks on to pool_races.h. */
#ifndef GS_CUDA_LAUNCH_ASYNC_FREE_RACES_H
#define GS_CUDA_LAUNCH_ASYNC_FREE_RACES_H
#include "cuda/launch/pool_races.h"

/* Call these two just after the work is queued, while gs_order_is_followed. They capture the host stack. The first
 * leaves it to the caller to tell pool_races.h. */
void gs_uses_note_launch(CUstream stream, const gs_launch *launch, const char *kernel, const gs_plan *plan,
                         const gs_bounds *bounds);
void gs_uses_note_transfer(CUstream stream, const gs_object *object, gs_use use);

/* The same for a range that a call of one of NVIDIA's libraries is sure to access, also during a capture. `call` must
 * be a static string. */
void gs_uses_note_call(gs_queuing *queuing, const char *call, gs_access access, uint64_t address, uint64_t size_bytes);

/* Unless this holds, gs_uses_note_call does nothing. */
static inline bool gs_uses_are_followed(void)
{
    return gs_order_is_followed || gs_captures_may_exist;
}

/* Reports the uses that do not come before the free. `stream` is NULL for a free that takes effect at once. If the
 * object is only marked as given up, and not yet retired, uses that follow the free are reported too. */
void gs_uses_note_free(const gs_object *object, const CUstream *stream, gs_stack_id stack);
void gs_uses_forget(const gs_object *object);
/* Makes the recorded uses by a module's kernels independent of the module and its plans. Call it before those are
 * released. NULL means all modules. */
void gs_uses_detach(const gs_module *module);
#endif
