/* writer.h: writes a trace from front to back, with one chunk in memory. The stream may be a pipe.
 * After the first failure, or an item that the reader would refuse, nothing more is written; gs_trace_finish tells. */
#ifndef GS_TRACE_WRITER_H
#define GS_TRACE_WRITER_H
#include <stdio.h>

#include "trace/items.h"

/* Zero it, and set `stream`. */
typedef struct {
    FILE *stream;
    gs_text chunk;
    uint32_t chunk_count;
    gs_trace_position position;
    bool failed;
    gs_problem problem;
} gs_trace_writer;

/* A warp whose records are being written. Zero it, and set `block` and `warp`. Any number can be open at once. */
typedef struct {
    uint64_t block, warp;
    gs_text run;
    uint64_t last_line;
} gs_trace_warp_writer;

/* The header comes first. Runs come from the two calls below. */
void gs_trace_write(gs_trace_writer *writer, const gs_trace_item *item);
void gs_trace_write_record(gs_trace_writer *writer, gs_trace_warp_writer *warp, const gs_trace_record *record);
/* Due for every warp of a recorded block, even one without records. Releases the warp. */
void gs_trace_end_warp(gs_trace_writer *writer, gs_trace_warp_writer *warp);

/* Writes the end mark, flushes the stream and releases the writer. */
bool gs_trace_finish(gs_trace_writer *writer, gs_problem *problem);
#endif
