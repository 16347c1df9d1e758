#include "binary/annotate.h"

#include <string.h>

#include "base/string_map.h"

enum { LARGEST_TEXT_BYTES = 1 << 30, BYTES_PER_LINE = 40 };

/* Numbers strings from 0, in the order of their first use. */
typedef struct {
    gs_string_map numbers;
    GS_VECTOR(const char *) strings;
} string_table;

typedef struct {
    gs_arena *arena;
    gs_text *ptx;
    string_table files, functions;
    GS_VECTOR(gs_source_position) chain;
} annotator;

static size_t number_of(gs_arena *arena, string_table *table, const char *string)
{
    gs_string_map_item *entry = gs_string_map_entry(arena, &table->numbers, string, strlen(string));
    if (!entry->value) {
        size_t *number = GS_NEW(arena, size_t, 1);
        *number = table->strings.count;
        entry->value = number;
        *GS_PUSH(arena, table->strings) = string;
    }
    return *(size_t *)entry->value;
}

/* ptxas takes only numbers that fit an int. */
static void write_position(annotator *out, const gs_source_position *place)
{
    size_t file = number_of(out->arena, &out->files, place->file ? place->file : "?") + 1;
    gs_text_printf(out->ptx, "%zu %u %u", file, place->line & INT32_MAX, place->column & INT32_MAX);
}

/* `inlined_at` means the latest .loc at that position. The tables have no columns to tell two calls on one line apart,
 * so the whole chain is written each time, from the outside in. */
static void write_loc(annotator *out, const gs_source_position *place)
{
    for (out->chain.count = 0; place; place = place->inlined_at)
        *GS_PUSH(out->arena, out->chain) = *place;
    while (out->chain.count) {
        place = &out->chain.items[--out->chain.count];
        gs_text_puts(out->ptx, ".loc ");
        write_position(out, place);
        if (place->inlined_at) {
            gs_text_printf(out->ptx, ", function_name $L__info_string%zu, inlined_at ",
                           number_of(out->arena, &out->functions, place->inlined_function));
            write_position(out, place->inlined_at);
        }
        gs_text_puts(out->ptx, "\n");
    }
}

/* A backslash in front of a digit is an escape already, which ptxas passed on. */
static bool needs_escape(const unsigned char *at)
{
    if (*at == '\\')
        return at[1] < '0' || at[1] > '7';
    return *at < ' ' || *at > '~' || *at == '"';
}

static void write_files(const annotator *out)
{
    for (size_t i = 0; i < out->files.strings.count; i++) {
        gs_text_printf(out->ptx, ".file %zu \"", i + 1);
        for (const unsigned char *at = (const unsigned char *)out->files.strings.items[i]; *at; at++)
            if (needs_escape(at))
                gs_text_printf(out->ptx, "\\%03o", *at);
            else
                gs_text_append(out->ptx, at, 1);
        gs_text_puts(out->ptx, "\"\n");
    }
}

static void write_function_names(const annotator *out)
{
    if (out->functions.strings.count == 0)
        return;
    gs_text_puts(out->ptx, ".section .debug_str\n{\n");
    for (size_t i = 0; i < out->functions.strings.count && out->ptx->length <= LARGEST_TEXT_BYTES; i++) {
        const char *name = out->functions.strings.items[i];
        size_t length = strlen(name);
        gs_text_printf(out->ptx, "$L__info_string%zu:", i);
        for (size_t at = 0; at <= length; at++)
            gs_text_printf(out->ptx, "%s%u", at % BYTES_PER_LINE ? "," : "\n.b8 ", (unsigned char)name[at]);
        gs_text_puts(out->ptx, "\n");
    }
    gs_text_puts(out->ptx, "}\n");
}

static void number_lines(const gs_text *ptx, size_t start, uint32_t number, gs_text *lines)
{
    for (size_t i = start; i < ptx->length; i++)
        if (ptx->bytes[i] == '\n')
            gs_text_append(lines, &number, sizeof number);
}

void gs_annotate(gs_arena *arena, const gs_listing *listing, const gs_source_position *const *places, gs_text *ptx,
                 gs_text *lines)
{
    annotator out = {.arena = arena, .ptx = ptx};
    const gs_source_position *in_force = NULL;
    GS_EACH (const gs_listing_line, line, listing->lines) {
        const gs_source_position *place = places[line->paragraph];
        if (ptx->length > LARGEST_TEXT_BYTES)
            break;
        size_t start = ptx->length;
        if (!line->function)
            in_force = NULL;
        if (line->takes_loc && place && place != in_force) {
            write_loc(&out, place);
            in_force = place;
        }
        if (line->text.size && !line->is_debug_str) {
            gs_text_append(ptx, line->text.bytes, line->text.size);
            gs_text_puts(ptx, "\n");
        }
        number_lines(ptx, start, (uint32_t)(line - listing->lines.items) + 1, lines);
    }
    size_t end = ptx->length;
    write_files(&out);
    write_function_names(&out);
    number_lines(ptx, end, 0, lines);
    ptx->failed |= lines->failed || ptx->length > LARGEST_TEXT_BYTES;
}
