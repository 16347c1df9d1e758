/* foreign_events.h: a stream that waits for an event of another context or process may stand behind a waiter there.
 * It is then a waiter in its own context. Thread-safe. */
#ifndef GS_CUDA_LAUNCH_FOREIGN_EVENTS_H
#define GS_CUDA_LAUNCH_FOREIGN_EVENTS_H
#include "cuda/context/waiters.h"

/* The first follows the event's making in the current context. The second is for one that other processes can record.
 */
void gs_event_note_made(CUevent event);
void gs_event_note_shared(CUevent event);
void gs_event_note_record(CUevent event, CUstream stream);
void gs_event_forget(CUevent event);
bool gs_event_is_foreign(CUevent event, const gs_context *context);

/* These come before a wait for the event, by a stream or by a whole context (NULL: the current one). gs_waiter_end
 * follows it. */
gs_waiter_queue *gs_event_begin_stream_wait(CUstream stream, CUevent event);
gs_waiter_queue *gs_event_begin_context_wait(CUcontext handle, CUevent event);
#endif
