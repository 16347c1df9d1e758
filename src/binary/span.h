/* span.h: bounds-checked reading of untrusted little-endian bytes. */
#ifndef GS_BINARY_SPAN_H
#define GS_BINARY_SPAN_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const unsigned char *bytes;
    size_t size;
    size_t position; /* of the first byte within the whole input, for messages */
} gs_span;

/* Returns false, and leaves `part` alone, unless all of it lies inside `whole`. */
bool gs_span_slice(gs_span whole, uint64_t offset, uint64_t size, gs_span *part);
/* Everything from `offset` on, which may be nothing. */
gs_span gs_span_from(gs_span whole, uint64_t offset);
/* Up to the first NUL, or all of it. */
gs_span gs_span_before_nul(gs_span whole);
/* In line, so that a literal needs no call: listings are scanned with this a byte at a time. */
static inline bool gs_span_starts_with(gs_span span, const char *prefix)
{
    size_t length = strlen(prefix);
    return length == 0 || (span.size >= length && memcmp(span.bytes, prefix, length) == 0);
}
bool gs_span_equals(gs_span span, const char *text);
/* An unsigned number of up to 8 bytes; 0 if it is not all there. */
uint64_t gs_span_number(gs_span span, uint64_t offset, size_t size);
/* The NUL-terminated string at `offset`; NULL if it does not end inside the span. */
const char *gs_span_string(gs_span span, uint64_t offset);
/* The value of the leading decimal digits, which saturates at UINT64_MAX. */
uint64_t gs_span_decimal(gs_span span);

/* Reads in order. Once it has run off the end, `overrun` stays set and every read gives zero or nothing,
 * so a parser tests once for each record. */
typedef struct {
    gs_span rest;
    bool overrun;
} gs_cursor;

gs_span gs_take_bytes(gs_cursor *cursor, uint64_t size);
uint64_t gs_take_number(gs_cursor *cursor, size_t size);
uint64_t gs_take_uleb128(gs_cursor *cursor);
/* In two's complement, so that adding it wraps instead of overflowing. */
uint64_t gs_take_sleb128(gs_cursor *cursor);
const char *gs_take_string(gs_cursor *cursor);
#endif
