/* text.h: a growing, NUL-terminated string on the heap. Valid when zeroed.
 * If memory runs out, `failed` is set and later appends do nothing, so a writer tests once at its end. */
#ifndef GS_BASE_TEXT_H
#define GS_BASE_TEXT_H
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    char *bytes; /* NULL until the first append */
    size_t length, capacity;
    bool failed;
} gs_text;

/* Makes room for that many more bytes. Returns false if the text has failed. */
bool gs_text_reserve(gs_text *text, size_t more);
void gs_text_append(gs_text *text, const void *bytes, size_t length);
void gs_text_puts(gs_text *text, const char *string);
void gs_text_printf(gs_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void gs_text_vprintf(gs_text *text, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));
void gs_text_release(gs_text *text);

static inline bool gs_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}
#endif
