#include "base/message.h"

#include <string.h>

void gs_message_add(gs_text *message, const char *name, gs_bytes value)
{
    gs_text_printf(message, "%s %zu\n", name, value.length);
    gs_text_append(message, value.start, value.length);
    gs_text_append(message, "", 1);
}

void gs_message_add_string(gs_text *message, const char *name, const char *value)
{
    gs_message_add(message, name, (gs_bytes){value, value ? strlen(value) : 0});
}

static bool take_field(gs_bytes *rest, gs_bytes *name, gs_bytes *value)
{
    const char *space = rest->length ? memchr(rest->start, ' ', rest->length) : NULL;
    if (!space)
        return false;
    const char *end = rest->start + rest->length;
    const char *next = space + 1;
    size_t length = 0;
    for (; next < end && *next >= '0' && *next <= '9' && length <= rest->length; next++)
        length = 10 * length + (size_t)(*next - '0');
    if (next == end || *next++ != '\n' || length >= (size_t)(end - next) || next[length])
        return false;
    *name = (gs_bytes){rest->start, space - rest->start};
    *value = (gs_bytes){next, length};
    *rest = (gs_bytes){next + length + 1, end - (next + length + 1)};
    return true;
}

bool gs_message_next(gs_bytes *rest, const char *name, gs_bytes *value)
{
    for (gs_bytes found; take_field(rest, &found, value);)
        if (found.length == strlen(name) && memcmp(found.start, name, found.length) == 0)
            return true;
    *value = (gs_bytes){0};
    return false;
}

gs_bytes gs_message_nth(gs_bytes message, const char *name, size_t index)
{
    gs_bytes value;
    while (gs_message_next(&message, name, &value) && index > 0)
        index--;
    return value;
}

gs_bytes gs_message_get(gs_bytes message, const char *name)
{
    return gs_message_nth(message, name, 0);
}

const char *gs_message_string(gs_bytes message, const char *name)
{
    gs_bytes value = gs_message_get(message, name);
    return value.start ? value.start : "";
}
