/* encoding.h: an event as bytes, for two processes on one machine. */
#ifndef GS_EVENTS_ENCODING_H
#define GS_EVENTS_ENCODING_H
#include "base/text.h"
#include "events/event.h"

/* Longer strings, and the outer frames of deeper stacks, are cut off. */
enum { GS_MAX_STRING_BYTES = 32768, GS_MAX_FRAMES = 256, GS_MAX_SUSPECT_FRAMES = 48, GS_MAX_EVENT_BYTES = 1 << 19 };

typedef struct {
    gs_host_frame allocated[GS_MAX_FRAMES], freed[GS_MAX_FRAMES];
    gs_source_frame allocated_in_kernel[GS_MAX_FRAMES], freed_in_kernel[GS_MAX_FRAMES];
} gs_object_frames;

typedef struct {
    gs_event event;
    gs_host_frame stack[GS_MAX_FRAMES];
    gs_source_frame device_stack[GS_MAX_FRAMES];
    gs_object_frames object_frames, hit_frames;
    gs_suspected_launch suspects[GS_MAX_SUSPECTS];
    gs_host_frame suspect_stacks[GS_MAX_SUSPECTS][GS_MAX_SUSPECT_FRAMES];
} gs_decoded_event;

/* Returns false if memory ran out or the event takes more than GS_MAX_EVENT_BYTES. */
bool gs_event_encode(const gs_event *event, gs_text *bytes);

/* Returns false unless the bytes are exactly one valid event. The event borrows its strings from them. */
bool gs_event_decode(const void *bytes, size_t length, gs_decoded_event *decoded);
#endif
