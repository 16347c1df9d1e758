/* chunks.h: the container of a trace: a preamble, then numbered chunks that are compressed and checksummed alone. */
#ifndef GS_TRACE_CHUNKS_H
#define GS_TRACE_CHUNKS_H
#include <zstd.h>

#include "base/problem.h"
#include "trace/numbers.h"

enum { GS_TRACE_VERSION = 1, GS_TRACE_PREAMBLE_BYTES = 16, GS_TRACE_MAX_CHUNK_BYTES = 1 << 20 };

void gs_trace_put_preamble(gs_text *out, uint32_t version);
void gs_trace_put_chunk(gs_text *out, uint32_t number, gs_trace_bytes content);

/* Valid when zeroed. */
typedef struct {
    uint64_t offset, next_offset; /* in the file; 0 while nothing is loaded */
    uint32_t number;
    gs_trace_bytes content;
    uint8_t *buffer;
    ZSTD_DCtx *decompressor;
} gs_trace_chunk;

/* These two leave the file's position alone, so threads can share the descriptor. */
bool gs_trace_check_preamble(int file, gs_problem *problem);
bool gs_trace_load_chunk(gs_trace_chunk *chunk, int file, uint64_t offset, gs_problem *problem);
void gs_trace_release_chunk(gs_trace_chunk *chunk);
#endif
