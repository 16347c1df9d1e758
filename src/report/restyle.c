/* A page's contents were escaped on their way in, so every line end and escape character in it is gpusan's own. */
#include "report/restyle.h"

#include <string.h>

#include "report/escape.h"

void gs_append_prefixed(gs_text *out, const gs_text *page, const char *prefix)
{
    static const char opening[] = "gpusan: ";
    out->failed |= page->failed;
    for (const char *line = page->bytes; line && *line;) {
        if (strncmp(line, opening, strlen(opening)) == 0)
            line += strlen(opening);
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        gs_append_printable(out, prefix);
        gs_text_append(out, line, length);
        line += length;
    }
}

void gs_append_uncoloured(gs_text *out, const gs_text *page)
{
    out->failed |= page->failed;
    for (const char *next = page->bytes; next && *next;) {
        size_t length = strcspn(next, "\033");
        gs_text_append(out, next, length);
        const char *colour_end = strchr(next + length, 'm');
        next = colour_end ? colour_end + 1 : NULL;
    }
}
