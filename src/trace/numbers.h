/* numbers.h: the integers of the trace format. Variable ones are unsigned LEB128, fixed ones are little-endian. */
#ifndef GS_TRACE_NUMBERS_H
#define GS_TRACE_NUMBERS_H
#include "base/text.h"
#include "trace/trace.h"

/* Reading past the end, or a number of over 64 bits, sets `failed` and yields zeros, so a decoder tests once. */
typedef struct {
    const uint8_t *next, *end;
    bool failed;
} gs_trace_cursor;

gs_trace_cursor gs_trace_cursor_over(gs_trace_bytes bytes);
uint64_t gs_trace_take_number(gs_trace_cursor *in);
uint32_t gs_trace_take_fixed(gs_trace_cursor *in, unsigned size_bytes);
/* A length, and that many bytes. */
gs_trace_bytes gs_trace_take_bytes(gs_trace_cursor *in);

void gs_trace_put_number(gs_text *out, uint64_t number);
void gs_trace_put_fixed(gs_text *out, uint32_t number, unsigned size_bytes);
void gs_trace_put_bytes(gs_text *out, gs_trace_bytes bytes);
#endif
