#include "clc/lines.h"

#include <ctype.h>
#include <stdlib.h>

/* # 12 "name" 1 */
static gs_clc_place read_marker(gs_clc_lines *lines, const char *marker, const char *end)
{
    char *next = NULL;
    gs_clc_place place = {.line = (uint32_t)strtoul(marker + 2, &next, 10)};
    char *file = GS_NEW(&gs_clc_arena, char, end - marker);
    place.file = file;
    for (next += 2; next < end && *next != '"'; next++) {
        next += *next == '\\';
        *file++ = *next;
    }
    if (next < end && gs_starts_with(next, "\" 1"))
        *GS_CLC_PUSH(lines->included) = place.file;
    return place;
}

static bool unrolls_by_name(const char *line, const char *end)
{
    const char *hint = gs_starts_with(line, "#pragma") ? memmem(line, end - line, "unroll", strlen("unroll")) : NULL;
    for (const char *next = hint ? hint + gs_clc_word_length(hint) : end; next < end; next++)
        if (isalpha((unsigned char)*next) || *next == '_')
            return true;
    return false;
}

gs_clc_lines gs_clc_read_lines(const char *preprocessed)
{
    gs_clc_lines lines = {.text = gs_clc_copy(preprocessed, strlen(preprocessed))};
    gs_clc_place place = {"", 1};
    for (char *line = lines.text; *line;) {
        char *end = line + strcspn(line, "\n");
        bool is_marker = gs_starts_with(line, "# ") && isdigit((unsigned char)line[2]);
        if (is_marker) {
            place = read_marker(&lines, line, end);
        } else {
            *GS_CLC_PUSH(lines.lines) = (gs_clc_line){line - lines.text, place};
            place.line++;
        }
        if (is_marker || unrolls_by_name(line, end))
            memset(line, ' ', end - line);
        line = end + (*end != '\0');
    }
    return lines;
}

gs_clc_place gs_clc_place_at(const gs_clc_lines *lines, size_t offset)
{
    size_t low = 0;
    for (size_t high = lines->lines.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(lines->lines.items[middle].offset <= offset ? &low : &high) = middle;
    }
    return lines->lines.count ? lines->lines.items[low].place : (gs_clc_place){"", 0};
}
