/* guard.h: launches that run unchanged, between red zones and unmapped pages.
 * docs/how-it-works/red-zones.md has the design.
 *
 * Thread-safe. A check goes into the program's stream only just before one of its launches, which has the same
 * dependencies, or else into a stream of gpusan's. No lock is held while it is launched. */
#ifndef GS_CUDA_GUARD_GUARD_H
#define GS_CUDA_GUARD_GUARD_H
#include "cuda/allocator/tagged_allocator.h"
#include "cuda/context/context.h"
#include "cuda/context/waiters.h"
#include "cuda/guard/stream_history.h"
#include "cuda/objects/objects.h"

/* Each tagged object goes through these two. The second stands in for gs_tagged_free. */
bool gs_guard_adopt(const gs_object *object, gs_placement placement);
void gs_guard_free(const gs_object *object);
/* Grows with each of those frees. */
uint64_t gs_guard_free_count(void);
/* Gives back freed memory that checks were holding. Returns whether there was any. */
bool gs_guard_give_back(gs_context *context);

/* Whether launches can be guarded in the current context. That takes a module, which a waiter can keep from loading. */
bool gs_guard_prepare(gs_context *context, gs_patience patience);

/* Sets all but the stack. */
void gs_guard_describe(gs_context *context, void *handle, gs_function *function, void *const *parameters,
                       void *const *extra, gs_role role, gs_noted_launch *launch);
/* Goes before the launch of kernels that run unchanged, in the current context. `launch` is the first of them.
 * Returns their follows_check. */
bool gs_guard_before_launch(gs_context *context, CUstream stream, const gs_noted_launch *launch);
/* Follows a launch that gave this result. Returns false if it cannot have run. */
bool gs_guard_note_launch(gs_context *context, CUstream stream, const gs_noted_launch *launch, CUresult result);
/* Follows the last of those for one call, or a launch that needs none. Under --sync it waits, and returns the result.
 */
CUresult gs_guard_after_launch(gs_context *context, CUstream stream);
/* From now on a fault may be that of a launch which was not noted. */
void gs_guard_lose_track(void);

void gs_guard_record_event(CUevent event, CUstream stream);
/* These follow a successful wait, or query. */
void gs_guard_pass_event(CUevent event);
void gs_guard_pass_stream(CUstream stream);
/* Follows a copy or a fill in a default stream, which may have waited for it. */
void gs_guard_ask_stream(CUstream stream);

/* Follows gs_context_after_wait. */
void gs_guard_pass_all(gs_context *context);

/* Reports what checks have found so far. Makes no driver call, and waits for no lock. */
void gs_guard_drain(void);
/* Compares every zone, whatever it costs. */
void gs_guard_before_end(gs_context *context, bool has_finished);
/* `error` has the kind, and the call that failed. */
void gs_guard_report_fault(gs_context *context, gs_error_event error);
void gs_guard_drop_context(const gs_context *context);
#endif
