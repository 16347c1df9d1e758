/* serialise.h: a trace has one kernel or copy at a time, so the recorder waits for each before the program goes on.
 * But work may be waiting for what the program does next. So a wait ends once the work has long made no progress, and
 * until that work is done, nobody gets a turn. Thread-safe. */
#ifndef GS_CUDA_RECORDER_SERIALISE_H
#define GS_CUDA_RECORDER_SERIALISE_H
#include "cuda/context/context.h"

/* Returns false if other work is still running. Only one context has turns: the first that asks, while it lasts. */
bool gs_turn_take(const gs_context *context);
void gs_turn_give_back(void);
bool gs_turns_belong_to(const gs_context *context);

/* Notes what the stream has been given so far as running, with a turn or without. */
void gs_turn_note_work(const gs_context *context, CUstream stream);
/* Does that, and returns whether all work has ended. A `subject` that was too slow once gets little time from then on.
 */
bool gs_turn_await(const gs_context *context, CUstream stream, const void *subject);
/* If a recorded kernel was too slow, the next turn begins by closing the ring. */
void gs_turn_leave_ring_open(void);
#endif
