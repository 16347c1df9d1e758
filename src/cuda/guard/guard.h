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

/* Each tagged object goes through these two. gs_guard_free replaces gs_tagged_free. */
bool gs_guard_adopt(const gs_object *object, gs_placement placement);
void gs_guard_free(const gs_object *object);
/* How many times gs_guard_free has been called. */
uint64_t gs_guard_free_count(void);
/* Gives back freed memory that checks were holding. Returns whether there was any. */
bool gs_guard_give_back(gs_context *context);

/* Whether launches can be guarded in the current context. That needs the comparer's module, and a waiter can keep it
 * from loading. */
bool gs_guard_prepare(gs_context *context, gs_patience patience);

/* Fills in all of `launch` except its stack. */
void gs_guard_describe(gs_context *context, void *handle, gs_function *function, void *const *parameters,
                       void *const *extra, gs_role role, gs_noted_launch *launch);
/* Call before launching kernels that run unchanged, in the current context. `launch` is the first of them. Returns
 * the value for its `follows_check`. */
bool gs_guard_before_launch(gs_context *context, CUstream stream, const gs_noted_launch *launch);
/* Call after a launch, with its result. Returns false if it cannot have run. */
bool gs_guard_note_launch(gs_context *context, CUstream stream, const gs_noted_launch *launch, CUresult result);
/* Call after the last gs_guard_note_launch of a driver call, or after a launch that needs none. Under --sync it
 * waits for the stream, and returns the result. */
CUresult gs_guard_after_launch(gs_context *context, CUstream stream);
/* Notes that from now on a fault may come from a launch that was not recorded. */
void gs_guard_lose_track(void);

void gs_guard_record_event(CUevent event, CUstream stream);
/* Call these after a successful wait or query. */
void gs_guard_pass_event(CUevent event);
void gs_guard_pass_stream(CUstream stream);
/* Call after a copy or a fill in a default stream. That may have waited for the stream, so this asks whether it is
 * idle. */
void gs_guard_ask_stream(CUstream stream);

/* Call after gs_context_after_wait. */
void gs_guard_pass_all(gs_context *context);

/* Reports what checks have found so far. Makes no driver call, and waits for no lock. */
void gs_guard_drain(void);
/* Compares every zone, whatever it costs. */
void gs_guard_before_end(gs_context *context, bool has_finished);
/* `error` has the kind, and the call that failed. */
void gs_guard_report_fault(gs_context *context, gs_error_event error);
/* As gs_blame_abort. */
bool gs_guard_report_abort(gs_context *context, gs_error_event error, const gs_mark_launch *mark);
void gs_guard_drop_context(gs_context *context);
#endif
