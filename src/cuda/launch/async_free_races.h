/* async_free_races.h: the latest uses of each stream-ordered object, to compare with its free. Thread-safe. Nothing
 * on the GPU can see these errors, since a kernel's bounds are fixed when it is launched. */
#ifndef GS_CUDA_LAUNCH_ASYNC_FREE_RACES_H
#define GS_CUDA_LAUNCH_ASYNC_FREE_RACES_H
#include "cuda/launch/races.h"

/* Call these two just after the work is queued, while gs_order_is_followed. They capture the host stack. */
void gs_uses_note_launch(CUstream stream, const gs_launch *launch, const char *kernel, const gs_plan *plan,
                         const gs_bounds *bounds);
void gs_uses_note_transfer(CUstream stream, const gs_object *object, gs_use use);

/* Reports the uses that do not come before the free. `stream` is NULL for a free that takes effect at once. If the
 * object is only marked as given up, and not yet retired, uses that follow the free are reported too. */
void gs_uses_note_free(const gs_object *object, const CUstream *stream, gs_stack_id stack);
void gs_uses_forget(const gs_object *object);
/* Makes the recorded uses by a module's kernels independent of the module and its plans. Call it before those are
 * released. NULL means all modules. */
void gs_uses_detach(const gs_module *module);
#endif
