/* items.h: a trace's items as bytes, and the rules that they must obey. The writer and the reader share both. */
#ifndef GS_TRACE_ITEMS_H
#define GS_TRACE_ITEMS_H
#include "base/problem.h"
#include "trace/numbers.h"

enum { GS_TRACE_MAX_RUN_BYTES = 16 << 10 };

void gs_trace_put_item(gs_text *out, const gs_trace_item *item);
/* An optional item of an unknown type comes back as GS_TRACE_FIRST_OPTIONAL. The item borrows from the cursor. */
bool gs_trace_take_item(gs_trace_cursor *in, gs_trace_item *item, gs_problem *problem);

/* Where in a trace we are. Valid when zeroed. */
typedef struct {
    bool has_begun, has_ended;
    unsigned block_warps; /* 0: between kernels */
    uint64_t grid_blocks;
} gs_trace_position;

/* Moves past the item. Returns NULL, or why the item cannot stand here. */
const char *gs_trace_advance(gs_trace_position *position, const gs_trace_item *item);
#endif
