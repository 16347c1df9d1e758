#include "report/escape.h"

#include <stdint.h>

/* Returns the length of the character at `bytes`, or 0 if there is no valid one. */
static size_t decode_character(const unsigned char *bytes, uint32_t *code)
{
    static const uint32_t lowest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xc0 || *code >= 0xf8)
        return 0;
    size_t length = 2 + (*code >= 0xe0) + (*code >= 0xf0);
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < lowest_of_length[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

static bool is_control(uint32_t code)
{
    bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || breaks_or_reorders;
}

static void append_escaped(gs_text *out, const char *string, bool escape_controls)
{
    gs_text_puts(out, "");
    for (const unsigned char *next = (const unsigned char *)string; *next;) {
        uint32_t code = 0;
        size_t length = decode_character(next, &code);
        if (length && !(escape_controls && is_control(code))) {
            gs_text_append(out, next, length);
            next += length;
        } else {
            gs_text_printf(out, "\\x%02x", *next++);
        }
    }
}

void gs_append_utf8(gs_text *out, const char *string)
{
    append_escaped(out, string, false);
}

void gs_append_printable(gs_text *out, const char *string)
{
    append_escaped(out, string, true);
}
