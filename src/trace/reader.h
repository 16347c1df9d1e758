/* reader.h: a trace's items in the order of the file, with one chunk in memory. The file is not trusted. */
#ifndef GS_TRACE_READER_H
#define GS_TRACE_READER_H
#include "trace/chunks.h"
#include "trace/items.h"

/* Zero it, and set `file`, which must be seekable. Several readers can share it. */
typedef struct {
    int file;
    gs_trace_chunk chunk;
    gs_trace_cursor rest;
    uint32_t chunk_count;
    gs_trace_position position;
} gs_trace_reader;

/* The last item is GS_TRACE_END. An item's bytes hold until the next call. Stop after a failure. */
bool gs_trace_read(gs_trace_reader *reader, gs_trace_item *item, gs_problem *problem);
void gs_trace_release_reader(gs_trace_reader *reader);

/* Puts the offset of the chunk at fault in front of the message. Returns false. */
bool gs_trace_blame(uint64_t chunk_offset, gs_problem *problem);
#endif
