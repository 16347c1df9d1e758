#include "base/text.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool gs_text_reserve(gs_text *text, size_t more)
{
    if (more > SIZE_MAX / 4)
        text->failed = true;
    if (text->failed)
        return false;
    if (text->length + more < text->capacity)
        return true;
    size_t capacity = text->length * 2 + more + 256;
    char *grown = realloc(text->bytes, capacity);
    if (!grown) {
        text->failed = true;
        return false;
    }
    text->bytes = grown;
    text->capacity = capacity;
    return true;
}

void gs_text_append(gs_text *text, const void *bytes, size_t length)
{
    if (!gs_text_reserve(text, length))
        return;
    if (length)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void gs_text_puts(gs_text *text, const char *string)
{
    gs_text_append(text, string, strlen(string));
}

void gs_text_vprintf(gs_text *text, const char *format, va_list arguments)
{
    char line[256]; /* most texts fit, and are then formatted only once */
    va_list first;
    va_copy(first, arguments);
    int length = vsnprintf(line, sizeof line, format, first);
    va_end(first);
    if (length < 0)
        text->failed = true;
    if (!gs_text_reserve(text, (size_t)length))
        return;
    if ((size_t)length < sizeof line)
        memcpy(text->bytes + text->length, line, (size_t)length + 1);
    else
        (void)vsnprintf(text->bytes + text->length, (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void gs_text_printf(gs_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    gs_text_vprintf(text, format, arguments);
    va_end(arguments);
}

void gs_text_release(gs_text *text)
{
    free(text->bytes);
    *text = (gs_text){0};
}
