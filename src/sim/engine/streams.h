/* streams.h: one partition's detector of streamed chunks, and the chunk MACs that it makes possible.
 *
 * A tracker watches a chunk from its first access until it has seen as many accesses as the chunk has lines, or its
 * time is up. If those were all of the lines, the chunk was streamed, and is predicted to be so again. Reads of such a
 * chunk fetch only the chunk MAC, and are checked when the tracker ends. */
#ifndef GS_SIM_ENGINE_STREAMS_H
#define GS_SIM_ENGINE_STREAMS_H
#include "sim/engine/metadata.h"
#include "sim/engine/pages.h"

typedef struct gs_tracker gs_tracker;

typedef struct {
    gs_metadata *metadata;
    gs_pages *pages;
    gs_tracker *trackers;
    bool *predicts_random;
    bool is_copying; /* the host's copies say nothing of how kernels will read */
} gs_streams;

void gs_streams_init(gs_streams *streams, gs_metadata *metadata, gs_pages *pages);

/* Comes before each read or write of a line. Returns whether a read leaves its check to the tracker. */
bool gs_streams_begin_access(gs_streams *streams, uint32_t line, bool is_write);
/* Comes after it. */
void gs_streams_end_access(gs_streams *streams, uint32_t line);

/* The line is about to be re-encrypted, which no tracker sees. */
void gs_streams_spoil(gs_streams *streams, uint32_t line);
void gs_streams_end_all(gs_streams *streams);
#endif
