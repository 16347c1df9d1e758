#include "report/suppressing.h"

#include <ctype.h>
#include <string.h>

#include "events/encoding.h"
#include "report/escape.h"
#include "report/fields.h"
#include "report/page.h"
#include "report/record.h"
#include "report/sanitizer_suppressions.h"
#include "report/system_code.h"
#include "rules/function_names.h"

enum { ESCAPED_BYTE_LENGTH = sizeof "\\xNN" - 1, MAX_PATTERN_BYTES = 1000 };

json_t *gs_suppression_uses(const gs_suppressions *list)
{
    json_t *uses = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(uses, json_pack("{sosIsi}", "file", gs_string_value(list->items[i].source), "line",
                                              (json_int_t)list->items[i].line, "count", 0));
    return uses;
}

static gs_source_frame frame_of(const json_t *frame)
{
    return (gs_source_frame){.function = gs_field_string(frame, "function"),
                             .file = gs_field_string(frame, "file"),
                             .line = (uint32_t)gs_field_number(frame, "line")};
}

static gs_suspect suspect_of(const json_t *record, gs_source_frame frames[GS_MAX_FRAMES])
{
    const json_t *stack = gs_faulty_stack(record);
    gs_suspect error = {.kind = gs_field_string(record, "kind"),
                        .access = gs_field_string(record, "access"),
                        .kernel = gs_field_string(record, "kernel"),
                        .call = gs_field_string(record, "call"),
                        .operand = gs_field_string(record, "operand"),
                        .stack = frames,
                        .user_frame = gs_user_frame_index(stack),
                        .ptx_line = (uint32_t)gs_field_number(record, "ptx_line"),
                        .has_code_offset = gs_has_field(record, "code_offset"),
                        .code_offset = (uint32_t)gs_field_number(record, "code_offset"),
                        .first_code_offset = gs_first_code_offset(record)};
    for (; error.depth < json_array_size(stack) && error.depth < GS_MAX_FRAMES; error.depth++)
        frames[error.depth] = frame_of(json_array_get(stack, error.depth));
    if (!error.depth)
        frames[error.depth++] = frame_of(record);
    if (error.user_frame >= error.depth)
        error.user_frame = 0;
    return error;
}

bool gs_suppress(const gs_suppressions *list, json_t *uses, const json_t *record)
{
    gs_source_frame frames[GS_MAX_FRAMES];
    gs_suspect error = suspect_of(record, frames);
    bool is_suppressed = false;
    for (size_t i = 0; i < list->count; i++) {
        const gs_suppression *item = &list->items[i];
        if (!(item->xml ? gs_sanitizer_suppression_matches(item->xml, record) : gs_suppression_matches(item, &error)))
            continue;
        gs_add_number(json_array_get(uses, i), "count", gs_occurrences(record));
        gs_set_flag(json_array_get(uses, i), "matched", true);
        is_suppressed = true;
    }
    gs_suspect_release(&error);
    return is_suppressed;
}

/* Reports of one job list the same suppressions in the same order, so the search starts where the last one ended. */
static json_t *find_use(json_t *uses, const json_t *wanted, size_t *position)
{
    for (size_t step = 0; step < json_array_size(uses); step++) {
        json_t *use = json_array_get(uses, (*position)++ % json_array_size(uses));
        if (gs_field_number(use, "line") == gs_field_number(wanted, "line") &&
            json_equal(json_object_get(use, "file"), json_object_get(wanted, "file")))
            return use;
    }
    return NULL;
}

void gs_merge_suppression_uses(json_t *summary, const json_t *other)
{
    const json_t *others = json_object_get(other, "suppressions");
    size_t position = 0;
    for (size_t i = 0; i < json_array_size(others) && i < GS_MAX_SUPPRESSIONS; i++) {
        json_t *uses = gs_array_field(summary, "suppressions");
        json_t *added = json_array_get(others, i);
        json_t *known = find_use(uses, added, &position);
        gs_add_number(known, "count", gs_field_number(added, "count"));
        gs_set_flag(known, "matched", gs_field_flag(added, "matched"));
        if (!known && json_array_size(uses) < GS_MAX_SUPPRESSIONS)
            json_array_append(uses, added);
    }
}

/* A star replaces any character that could not appear literally in a pattern, between quotes or on a terminal. */
static void append_part(gs_text *out, const char *key, const char *value)
{
    if (!value || !*value)
        return;
    gs_text shown = {0};
    gs_append_printable(&shown, value);
    out->failed |= shown.failed;
    const char *quote = strpbrk(value, " =#,;'") || shown.length != strlen(value) ? "\"" : "";
    for (const char *next = value; *next; next++)
        quote = (unsigned char)*next >= 0x80 ? "\"" : quote;
    gs_text_printf(out, " %s=%s", key, quote);
    for (const char *next = shown.failed ? "" : shown.bytes; *next; next++) {
        bool is_escaped =
            strncmp(next, "\\x", 2) == 0 && isxdigit((unsigned char)next[2]) && isxdigit((unsigned char)next[3]);
        bool is_cut = next - shown.bytes > MAX_PATTERN_BYTES && (*next & 0xc0) != 0x80;
        gs_text_append(out, is_cut || strchr("\\[\"", *next) ? "*" : next, 1);
        if (is_cut)
            break;
        next += is_escaped ? ESCAPED_BYTE_LENGTH - 1 : 0;
    }
    gs_text_puts(out, quote);
    gs_text_release(&shown);
}

static void append_kernel(gs_text *out, const char *kernel, bool has_line)
{
    /* With a line, one suppression serves every instance of a template. */
    gs_identifier name = gs_qualified_identifier(kernel);
    gs_text short_name = {0};
    gs_text_append(&short_name, name.start, name.length);
    append_part(out, "kernel", has_line && short_name.length ? short_name.bytes : kernel);
    gs_text_release(&short_name);
}

void gs_append_suppression(gs_text *out, const json_t *record, const char *folder)
{
    gs_source_frame frames[GS_MAX_FRAMES];
    gs_suspect error = suspect_of(record, frames);
    const gs_source_frame *place = &frames[error.user_frame];
    gs_text_printf(out, "kind=%s", gs_is_known_kind(error.kind) ? error.kind : "*");
    if (gs_is_known_access(error.access))
        append_part(out, "access", error.access);
    if (error.kernel)
        append_kernel(out, error.kernel, place->line);
    append_part(out, "call", error.call);
    if (!error.kernel && !place->line)
        append_part(out, "function", place->function);
    if (place->file) {
        const char *relative = gs_path_below(folder, place->file);
        append_part(out, "file", relative ? relative : basename(place->file));
    }
    if (place->line)
        gs_text_printf(out, " line=%u", place->line);
    else if (error.ptx_line)
        gs_text_printf(out, " ptx_line=%u", error.ptx_line);
    else if (error.has_code_offset)
        gs_text_printf(out, " code_offset=0x%x", error.first_code_offset);
}
