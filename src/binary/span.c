#include "binary/span.h"

#include <string.h>

bool gs_span_slice(gs_span whole, uint64_t offset, uint64_t size, gs_span *part)
{
    if (offset > whole.size || size > whole.size - offset)
        return false;
    *part = gs_span_from(whole, offset);
    part->size = size;
    return true;
}

gs_span gs_span_from(gs_span whole, uint64_t offset)
{
    if (offset > whole.size)
        offset = whole.size;
    if (offset == 0)
        return whole;
    return (gs_span){whole.bytes + offset, whole.size - offset, whole.position + offset};
}

gs_span gs_span_before_nul(gs_span whole)
{
    if (whole.size)
        whole.size = strnlen((const char *)whole.bytes, whole.size);
    return whole;
}

bool gs_span_equals(gs_span span, const char *text)
{
    return span.size == strlen(text) && gs_span_starts_with(span, text);
}

uint64_t gs_span_number(gs_span span, uint64_t offset, size_t size)
{
    gs_span field;
    if (!gs_span_slice(span, offset, size, &field))
        return 0;
    uint64_t number = 0;
    for (size_t i = field.size; i > 0; i--)
        number = number << 8 | field.bytes[i - 1];
    return number;
}

const char *gs_span_string(gs_span span, uint64_t offset)
{
    gs_span rest = gs_span_from(span, offset);
    return gs_span_before_nul(rest).size < rest.size ? (const char *)rest.bytes : NULL;
}

uint64_t gs_span_decimal(gs_span span)
{
    uint64_t value = 0;
    for (size_t i = 0; i < span.size && span.bytes[i] >= '0' && span.bytes[i] <= '9'; i++)
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, span.bytes[i] - '0', &value))
            return UINT64_MAX;
    return value;
}

gs_span gs_take_bytes(gs_cursor *cursor, uint64_t size)
{
    gs_span taken = {.position = cursor->rest.position};
    if (!cursor->overrun && gs_span_slice(cursor->rest, 0, size, &taken))
        cursor->rest = gs_span_from(cursor->rest, size);
    else
        cursor->overrun = true;
    return taken;
}

uint64_t gs_take_number(gs_cursor *cursor, size_t size)
{
    return gs_span_number(gs_take_bytes(cursor, size), 0, size);
}

static uint64_t take_leb128(gs_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = gs_take_number(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return value;
    }
    cursor->overrun = true;
    return 0;
}

uint64_t gs_take_uleb128(gs_cursor *cursor)
{
    return take_leb128(cursor, false);
}

uint64_t gs_take_sleb128(gs_cursor *cursor)
{
    return take_leb128(cursor, true);
}

const char *gs_take_string(gs_cursor *cursor)
{
    gs_span taken = gs_take_bytes(cursor, gs_span_before_nul(cursor->rest).size + 1);
    return taken.size ? (const char *)taken.bytes : "";
}
