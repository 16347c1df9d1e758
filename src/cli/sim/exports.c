/* The records for other programs: as JSON Lines, and flattened into CSV. */
#include <stdlib.h>
#include <string.h>

#include "cli/sim/formats.h"
#include "report/escape.h"

static void append_json(gs_text *out, const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    gs_text_puts(out, text ? text : "");
    out->failed |= !text;
    free(text);
}

void gs_append_sim_json(gs_text *out, const json_t *records)
{
    for (size_t i = 0; i < json_array_size(records); i++) {
        append_json(out, json_array_get(records, i));
        gs_text_puts(out, "\n");
    }
}

/* Adds each value under its path, such as "kernels.read.mac". Returns false if memory runs out. */
static bool flatten(json_t *flat, const char *path, json_t *value)
{
    if (json_is_array(value))
        return json_object_set_new(flat, path, json_integer((json_int_t)json_array_size(value))) == 0;
    if (!json_is_object(value))
        return json_object_set(flat, path, value) == 0;
    bool worked = true;
    for (void *next = json_object_iter(value); worked && next; next = json_object_iter_next(value, next)) {
        gs_text longer = {0};
        gs_text_printf(&longer, "%s%s%s", path, *path ? "." : "", json_object_iter_key(next));
        worked = !longer.failed && flatten(flat, longer.bytes, json_object_iter_value(next));
        gs_text_release(&longer);
    }
    return worked;
}

/* A spreadsheet would run text that starts like a formula, so that gets an apostrophe in front. */
static void append_text_cell(gs_text *out, const char *text)
{
    gs_text printable = {0};
    gs_text_puts(&printable, *text && strchr("=+-@", text[strspn(text, " ")]) ? "'" : "");
    gs_append_printable(&printable, text);
    out->failed |= printable.failed;
    const char *quote = !printable.failed && strpbrk(printable.bytes, "\",;") ? "\"" : "";
    gs_text_puts(out, quote);
    for (size_t i = 0; i < printable.length; i++)
        gs_text_append(out, printable.bytes[i] == '"' ? "\"\"" : &printable.bytes[i], 1 + (printable.bytes[i] == '"'));
    gs_text_puts(out, quote);
    gs_text_release(&printable);
}

/* With a NULL row, writes the headings. */
static void append_line(gs_text *out, json_t *columns, const json_t *row)
{
    for (void *next = json_object_iter(columns); next;) {
        const json_t *value = json_object_get(row, json_object_iter_key(next));
        if (!row || json_is_string(value))
            append_text_cell(out, row ? json_string_value(value) : json_object_iter_key(next));
        else if (value)
            append_json(out, value);
        next = json_object_iter_next(columns, next);
        gs_text_puts(out, next ? "," : "\n");
    }
}

void gs_append_sim_csv(gs_text *out, const json_t *records)
{
    json_t *columns = json_object();
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_t *row = json_object();
        out->failed |= !flatten(row, "", json_array_get(records, i));
        json_object_del(row, "type");
        json_object_del(row, "version");
        out->failed |= json_object_update(columns, row) != 0;
        out->failed |= json_array_append_new(rows, row) != 0;
    }
    append_line(out, columns, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        append_line(out, columns, json_array_get(rows, i));
    json_decref(rows);
    json_decref(columns);
}
