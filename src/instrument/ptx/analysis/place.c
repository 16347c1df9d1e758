#include "instrument/ptx/analysis/place.h"

#include <string.h>

#include "base/hash.h"

enum { MAX_INLINE_DEPTH = 256 };

uint64_t gs_place_of(const gs_ptx_statement *statement)
{
    uint64_t place = 0;
    const gs_ptx_location *at = statement->location;
    for (int depth = 0; at && depth < MAX_INLINE_DEPTH; at = at->inlined_at, depth++)
        place = gs_hash_word(place + ((uint64_t)at->file << 32 | at->line));
    return place;
}

/* Templates have long names, and sites share most of them. */
static const char *kept(gs_rewrite_state *twin, const char *text)
{
    if (!text)
        return NULL;
    gs_string_map_item *entry = gs_string_map_entry_at(twin->arena, &twin->plan_strings, text);
    if (!entry->value)
        entry->value = gs_arena_strndup(&twin->plan->arena, text, strlen(text));
    return entry->value;
}

void gs_locate_site(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_statement *statement, gs_site *site)
{
    size_t depth = 1;
    for (const gs_ptx_location *at = statement->location; at && at->inlined_at && depth < MAX_INLINE_DEPTH;
         at = at->inlined_at)
        depth++;
    gs_source_frame *frames = GS_NEW(&twin->plan->arena, gs_source_frame, depth);
    const gs_ptx_location *at = statement->location;
    for (size_t i = 0; at && i < depth; i++, at = at->inlined_at)
        frames[i] = (gs_source_frame){kept(twin, gs_ptx_inlined_function_of(twin->module, at)),
                                      kept(twin, gs_ptx_file_of(twin->module, at)), at->line, at->column};
    if (!frames[depth - 1].function)
        frames[depth - 1].function = kept(twin, unit->function->name);
    site->device_stack = frames;
    site->device_depth = depth;
    site->ptx_line = statement->ptx_line;
}
