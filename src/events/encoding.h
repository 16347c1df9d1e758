/* encoding.h: an event as bytes, for two processes on one machine. */
#ifndef GS_EVENTS_ENCODING_H
#define GS_EVENTS_ENCODING_H
#include "base/text.h"
#include "events/event.h"

/* Longer strings, and the outer frames of deeper stacks, are cut off. */
enum { GS_MAX_STRING_BYTES = 32768, GS_MAX_FRAMES = 256, GS_MAX_SUSPECT_FRAMES = 48, GS_MAX_EVENT_BYTES = 1 << 19 };

/* Of each kind, host and device: the error's own, where its node was captured, where each of its two objects was
 * allocated and freed, and the two of a reuse. */
enum { GS_STACKS_PER_EVENT = 8 };

typedef struct {
    gs_event event;
    /* The event's stacks and suspects, one after another. */
    _Alignas(
        uint64_t) char lists[(sizeof(gs_host_frame) + sizeof(gs_source_frame)) * GS_MAX_FRAMES * GS_STACKS_PER_EVENT +
                             (sizeof(gs_suspected_launch) + sizeof(gs_host_frame) * GS_MAX_SUSPECT_FRAMES) *
                                 GS_MAX_SUSPECTS];
} gs_decoded_event;

/* Returns false if memory ran out or the event takes more than GS_MAX_EVENT_BYTES. */
bool gs_event_encode(const gs_event *event, gs_text *bytes);

/* Returns false unless the bytes are exactly one valid event. The event borrows its strings from them. */
bool gs_event_decode(const void *bytes, size_t length, gs_decoded_event *decoded);
#endif
