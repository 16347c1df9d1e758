/* serialise.h: a trace holds one kernel or copy at a time, so threads take turns, and the recorder waits for each
 * piece of work before the program goes on. But that work may itself be waiting for the program. So a wait gives up
 * once the work has long made no progress, and until that work is done, nobody gets a turn. Thread-safe. */
#ifndef GS_CUDA_RECORDER_SERIALISE_H
#define GS_CUDA_RECORDER_SERIALISE_H
#include "cuda/context/context.h"

/* Returns false if other work is still running. Only one context has turns: the first that asks, while it lasts. */
bool gs_turn_take(const gs_context *context);
void gs_turn_give_back(void);
bool gs_turns_belong_to(const gs_context *context);

/* Notes the work queued in the stream so far as running. The caller need not have the turn. */
void gs_turn_note_work(const gs_context *context, CUstream stream);
/* Does the same, waits, and returns whether all work has ended. A `subject` that timed out once gets a short limit
 * from then on. */
bool gs_turn_await(const gs_context *context, CUstream stream, const void *subject);
/* For a recorded kernel that timed out: the next turn begins by closing the ring. */
void gs_turn_leave_ring_open(void);
#endif
