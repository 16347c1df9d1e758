#include "clc/program.h"

#include "clc/abi.h"
#include "clc/cpp.h"

/* A compiler takes minutes over more checks than this. */
enum { MAX_SITES = 20000, MAX_QUOTED_BYTES = 256 };

gs_clc_routine *gs_routine_of(const gs_clc_program *program, CXCursor declaration)
{
    const char *key = gs_clang_string(gs_clang.getCursorUSR(declaration));
    return gs_string_map_get(&program->routines, key, strlen(key));
}

void gs_gather_needs(gs_clc_program *program)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = 0; i < program->routines.capacity; i++) {
            gs_clc_routine *caller = program->routines.entries[i].value;
            for (size_t j = 0; caller && j < caller->callees.count; j++) {
                has_grown |= (caller->callees.items[j]->needs & ~caller->needs) != 0;
                caller->needs |= caller->callees.items[j]->needs;
            }
        }
    }
}

uint64_t gs_private_bytes(gs_clc_routine *routine)
{
    if (!routine->has_callees_bytes) {
        routine->has_callees_bytes = true;
        GS_EACH (gs_clc_routine *, callee, routine->callees)
            routine->private_bytes += gs_private_bytes(*callee);
    }
    return routine->private_bytes;
}

/* gpusan quotes from files by itself, but has no other way to the text that the program passed. */
static void quote(gs_text *entry, gs_clc_unit *unit, gs_clc_place place)
{
    if (strcmp(place.file, GS_CLC_SOURCE_NAME) != 0 || unit->is_renumbered)
        return;
    if (!unit->source_lines.count)
        for (const char *line = gs_message_string(unit->prepared, "source"); line;) {
            *GS_CLC_PUSH(unit->source_lines) = line;
            line = strchr(line, '\n');
            line = line ? line + 1 : NULL;
        }
    if (place.line - 1 >= unit->source_lines.count)
        return;
    const char *line = unit->source_lines.items[place.line - 1];
    size_t length = strnlen(line, MAX_QUOTED_BYTES);
    const char *end = memchr(line, '\n', length);
    gs_message_add(entry, "text", (gs_bytes){line, end ? (size_t)(end - line) : length});
}

/* Returns the index of the entry, which is added unless the manifest has one with that key. */
static uint32_t intern(gs_string_map *known, uint32_t *count, const char *key, bool *is_new)
{
    gs_string_map_item *entry = gs_string_map_entry(&gs_clc_arena, known, key, strlen(key));
    *is_new = !entry->value;
    if (*is_new)
        entry->value = (void *)(uintptr_t)++ * count;
    return (uint32_t)(uintptr_t)entry->value - 1;
}

/* Several kernels may call one function, and a suppression may be for only some of them. */
static const char *suppression_mark(const gs_clc_function *function, gs_clc_place place, gs_access access)
{
    const gs_clc_program *program = function->program;
    gs_source_frame frame = {.function = function->name, .file = place.file, .line = place.line};
    gs_text test = {0};
    size_t covered = 0;
    for (size_t i = 0; program->suppressions.count && i < program->kernel_names.count; i++)
        if (gs_suppressions_cover_access(&program->suppressions, program->kernel_names.items[i], access, &frame, 1, 0))
            gs_text_printf(&test, "%s(ushort)(gpusan_here.who >> %d) == %zu", covered++ ? " || " : "",
                           GS_CLC_KERNEL_SHIFT, i);
    const char *condition = gs_clc_keep(&test).start;
    if (!covered)
        return "";
    return GS_CLC_FORMAT(" | (%s ? %uu : 0u)", covered < program->kernel_names.count ? condition : "1",
                         GS_CLC_SUPPRESSED);
}

const char *gs_state_at(const gs_clc_node *site)
{
    return site->sureness ? GS_CLC_FORMAT("gpusan_sure_if(%s, gpusan_here)", site->sureness) : "gpusan_here";
}

const char *gs_site_arguments(gs_clc_function *function, const gs_clc_node *node, gs_access access)
{
    gs_clc_program *program = function->program;
    if (++program->site_count > MAX_SITES)
        gs_clc_refuse(NULL, "its program has more than %d accesses to check", MAX_SITES);
    gs_clc_place place = gs_clc_place_at(&function->unit->lines, node->start);
    bool is_new = false;
    uint32_t index = intern(&program->places, &program->place_count,
                            GS_CLC_FORMAT("%p %u %s", (void *)function, place.line, place.file), &is_new);
    if (is_new) {
        gs_text entry = {0};
        gs_message_add_string(&entry, "function", function->name);
        gs_message_add_string(&entry, "file", place.file);
        gs_message_add_string(&entry, "line", GS_CLC_FORMAT("%u", place.line));
        quote(&entry, function->unit, place);
        gs_message_add(&program->manifest, "place", gs_clc_keep(&entry));
    }
    return GS_CLC_FORMAT("%uu%s, %s", index << GS_CLC_ACCESS_BITS | access, suppression_mark(function, place, access),
                         gs_state_at(node));
}

uint32_t gs_variable_index(gs_clc_program *program, const char *name)
{
    bool is_new = false;
    uint32_t index = intern(&program->variables, &program->variable_count, name, &is_new);
    if (is_new)
        gs_message_add_string(&program->manifest, "variable", name);
    return index;
}

gs_space gs_reported_space(gs_clc_space space)
{
    static const gs_space spaces[] = {[GS_IN_GLOBAL] = GS_SPACE_GLOBAL,
                                      [GS_IN_LOCAL] = GS_SPACE_SHARED,
                                      [GS_IN_CONSTANT] = GS_SPACE_CONSTANT,
                                      [GS_IN_PRIVATE] = GS_SPACE_LOCAL,
                                      [GS_IN_GENERIC] = GS_SPACE_NONE};
    return spaces[space];
}

const char *gs_text_of(const gs_clc_function *function, const gs_clc_node *node)
{
    return gs_clc_copy(function->unit->lines.text + node->start, node->end - node->start);
}

const char *gs_name_of_callee(const gs_clc_function *function, const gs_clc_node *call)
{
    return gs_text_of(function, gs_bare(gs_first(call)));
}
