/* message.h: named byte strings in one block. Names may repeat, values may be messages, and two messages end to end are
 * one. A field is its name, a space, the value's length in decimal, a newline, the value and a NUL. */
#ifndef GS_BASE_MESSAGE_H
#define GS_BASE_MESSAGE_H
#include "base/text.h"

/* A value is followed by a NUL, so `start` is also a string. An absent one has a `start` of NULL. */
typedef struct {
    const char *start;
    size_t length;
} gs_bytes;

static inline gs_bytes gs_bytes_of(const gs_text *text)
{
    return (gs_bytes){text->bytes, text->length};
}

void gs_message_add(gs_text *message, const char *name, gs_bytes value);
/* NULL is added as the empty string. */
void gs_message_add_string(gs_text *message, const char *name, const char *value);

/* Finds the next field of that name, and moves `rest` past it. A message ends where it is malformed. */
bool gs_message_next(gs_bytes *rest, const char *name, gs_bytes *value);
gs_bytes gs_message_get(gs_bytes message, const char *name);
/* Counts from 0, among the fields of that name. */
gs_bytes gs_message_nth(gs_bytes message, const char *name, size_t index);
/* Gives the empty string for an absent field. */
const char *gs_message_string(gs_bytes message, const char *name);
#endif
