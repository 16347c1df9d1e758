/* recording.h: builds a valid trace from the traffic that a program sends, even if the program dies during a kernel. */
#ifndef GS_CLI_TRACE_RECORDING_H
#define GS_CLI_TRACE_RECORDING_H
#include "events/event.h"
#include "trace/gather.h"

/* Zero it, and set the writer's stream, `program` and `block_limit`. */
typedef struct {
    gs_trace_writer writer;
    const char *program; /* for the header, unless the traced process names itself */
    uint64_t block_limit;
    gs_gatherer gatherer;
    FILE *postponed; /* items that came while a kernel was open */
    uint64_t launches, transfers, records, lost_records, lost_messages;
} gs_recording;

/* Returns false if the event holds no item, or a malformed one. The item borrows from it. */
bool gs_item_of_traffic(const gs_traffic_event *traffic, gs_trace_item *item);

void gs_recording_add(gs_recording *recording, const gs_traffic_event *traffic);
/* Tells the trace of launches that may be missing. */
void gs_recording_add_gap(gs_recording *recording, const char *reason);
/* As gs_trace_finish. */
bool gs_recording_finish(gs_recording *recording, gs_problem *problem);
#endif
