#include "trace/numbers.h"

gs_trace_cursor gs_trace_cursor_over(gs_trace_bytes bytes)
{
    const uint8_t *start = bytes.start;
    return (gs_trace_cursor){.next = start, .end = bytes.length ? start + bytes.length : start};
}

static uint32_t give_up(gs_trace_cursor *in)
{
    in->failed = true;
    in->next = in->end;
    return 0;
}

uint64_t gs_trace_take_number(gs_trace_cursor *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; in->next != in->end; shift += 7) {
        uint8_t byte = *in->next++;
        if (shift == 63 && byte > 1)
            break;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return give_up(in);
}

uint32_t gs_trace_take_fixed(gs_trace_cursor *in, unsigned size_bytes)
{
    if ((size_t)(in->end - in->next) < size_bytes)
        return give_up(in);
    uint32_t number = 0;
    for (unsigned i = 0; i < size_bytes; i++)
        number |= (uint32_t)*in->next++ << 8 * i;
    return number;
}

gs_trace_bytes gs_trace_take_bytes(gs_trace_cursor *in)
{
    uint64_t length = gs_trace_take_number(in);
    if (length > (size_t)(in->end - in->next))
        length = give_up(in);
    gs_trace_bytes bytes = {in->next, length};
    in->next += length;
    return bytes;
}

void gs_trace_put_number(gs_text *out, uint64_t number)
{
    uint8_t bytes[10];
    size_t length = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[length++] = (uint8_t)(number | 0x80);
    bytes[length++] = (uint8_t)number;
    gs_text_append(out, bytes, length);
}

void gs_trace_put_fixed(gs_text *out, uint32_t number, unsigned size_bytes)
{
    const uint8_t bytes[] = {(uint8_t)number, (uint8_t)(number >> 8), (uint8_t)(number >> 16), (uint8_t)(number >> 24)};
    gs_text_append(out, bytes, size_bytes);
}

void gs_trace_put_bytes(gs_text *out, gs_trace_bytes bytes)
{
    gs_trace_put_number(out, bytes.length);
    gs_text_append(out, bytes.start, bytes.length);
}
