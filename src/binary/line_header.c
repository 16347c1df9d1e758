#include "binary/line_header.h"

#include <string.h>

static bool is_escaped_byte(const char *digits)
{
    return (digits[0] == '2' || digits[0] == '3') && strspn(digits, "01234567") >= 3;
}

/* PTX spells non-ASCII bytes as \303\251. ptxas keeps that, and takes the last backslash for the end of the folder. */
static char separator_between(const char *folder, const char *name)
{
    const char *escape = strrchr(folder, '\\');
    bool ends_in_escape = escape && is_escaped_byte(escape + 1) && escape[4] == '\0';
    return ends_in_escape && is_escaped_byte(name) ? '\\' : '/';
}

static const char *join_path(gs_arena *arena, const char *folder, const char *name)
{
    return name[0] == '/' ? name : gs_arena_printf(arena, "%s%c%s", folder, separator_between(folder, name), name);
}

static void take_files(gs_arena *arena, gs_cursor *fields, gs_line_header *header)
{
    GS_VECTOR(const char *) folders = {0};
    for (const char *folder = gs_take_string(fields); *folder; folder = gs_take_string(fields))
        *GS_PUSH(arena, folders) = folder;
    for (const char *name = gs_take_string(fields); *name; name = gs_take_string(fields)) {
        uint64_t folder = gs_take_uleb128(fields);
        (void)gs_take_uleb128(fields); /* time of modification */
        (void)gs_take_uleb128(fields); /* size */
        if (folder > 0 && folder <= folders.count)
            name = join_path(arena, folders.items[folder - 1], name);
        *GS_PUSH(arena, header->files) = name;
    }
}

bool gs_line_header_take(gs_arena *arena, gs_span *table, gs_line_header *header, gs_problem *problem)
{
    size_t position = table->position;
    gs_cursor units = {.rest = *table};
    gs_cursor unit = {.rest = gs_take_bytes(&units, gs_take_number(&units, 4))};
    if (units.overrun)
        return gs_fail(problem, "byte %zu: a line table runs past the end of its section", position);
    *table = units.rest;
    *header = (gs_line_header){0};
    uint64_t version = gs_take_number(&unit, 2);
    if (version < 2 || version > 4)
        return true;

    gs_cursor fields = {.rest = gs_take_bytes(&unit, gs_take_number(&unit, 4))};
    header->address_step = (unsigned)gs_take_number(&fields, 1);
    (void)gs_take_bytes(&fields, version == 4 ? 2 : 1); /* operations in an instruction; default of is_stmt */
    int line_base = (int)gs_take_number(&fields, 1);
    header->line_base = line_base < 128 ? line_base : line_base - 256;
    header->line_range = (unsigned)gs_take_number(&fields, 1);
    header->first_special_opcode = (unsigned)gs_take_number(&fields, 1);
    header->operand_counts = gs_take_bytes(&fields, header->first_special_opcode - 1);
    take_files(arena, &fields, header);
    if (fields.overrun || header->line_range == 0)
        return gs_fail(problem, "byte %zu: a line table's header is damaged", position);
    header->names_offset = gs_span_number(fields.rest, 0, 4);
    header->program = unit.rest;
    return true;
}
