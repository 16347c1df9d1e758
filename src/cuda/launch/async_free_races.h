/* async_free_races.h: the latest uses of each stream-ordered object, to hold against its free. Thread-safe.
 * Nothing on the GPU can see these errors, since a kernel's bounds are fixed when it is launched. */
#ifndef GS_CUDA_LAUNCH_ASYNC_FREE_RACES_H
#define GS_CUDA_LAUNCH_ASYNC_FREE_RACES_H
#include "cuda/launch/races.h"

/* These two follow work that has just been queued, while gs_order_is_followed. They capture the stack. */
void gs_uses_note_launch(CUstream stream, const gs_launch *launch, const char *kernel, const gs_plan *plan,
                         const gs_bounds *bounds);
void gs_uses_note_transfer(CUstream stream, const gs_object *object, gs_use use);

/* Reports the uses that do not come before the free. `stream` is NULL for a free that takes effect at once.
 * An object that is not retired for it, and is marked as given up, has the uses that follow the free reported too. */
void gs_uses_note_free(const gs_object *object, const CUstream *stream, gs_stack_id stack);
void gs_uses_forget(const gs_object *object);
/* Makes the uses by a module's kernels do without it and their plans, so it must precede the release of those.
 * NULL stands for all modules. */
void gs_uses_detach(const gs_module *module);
#endif
