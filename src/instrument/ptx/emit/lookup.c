/* Code that finds an object's bounds from an address: in the bounds table (abi.h), the device heap and the snapshot.
 * The last two take long, so a thread branches around them if it can. */
#include <stddef.h>

#include "instrument/ptx/emit/lookup.h"

const char *gs_class_of(gs_emitter *emitter, const char *address)
{
    return gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", address, GS_CLASS_SHIFT));
}

/* The device's form of gs_table_index. */
gs_bounds_text gs_load_table_entry(gs_emitter *emitter, const char *address)
{
    const char *slot = gs_low_word(
        emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %s", address, gs_class_of(emitter, address)));
    const char *index = gs_compute(emitter, GS_WORD, "and.b32", "%s, %u", slot, (1U << GS_TABLE_INDEX_BITS) - 1);
    const char *table = gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, table));
    const char *at =
        gs_compute(emitter, GS_DOUBLE, "mad.wide.u32", "%s, %zu, %s", index, sizeof(gs_table_entry), table);
    gs_bounds_text entry = {.base = gs_new_register(emitter, GS_DOUBLE)};
    entry.size = gs_new_register(emitter, GS_DOUBLE);
    gs_emit(emitter, "ld.global.nc.v2.u64 {%s, %s}, [%s]", entry.base, entry.size, at);
    return entry;
}

/* The rule in abi.h for when an entry applies to a pointer. */
static gs_bounds_text entry_or_unknown(gs_emitter *emitter, gs_bounds_text entry, const char *address)
{
    const char *class = gs_class_of(emitter, address);
    const char *matches = gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %d",
                                     gs_compute(emitter, GS_WORD, "sub.u32", "%s, 1", class), GS_CLASS_SHIFT - 1);
    const char *difference = gs_compute(emitter, GS_DOUBLE, "xor.b64", "%s, %s", entry.base, address);
    difference = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %s", difference, class);
    matches = gs_compute(emitter, GS_PREDICATE, "setp.eq.and.u64", "%s, 0, %s", difference, matches);
    return gs_select_bounds(emitter, entry, gs_unknown_bounds_text(emitter), matches);
}

/* Goes to `done` if the address is inside a tagged object that no snapshot divides. */
static gs_bounds_text search_table(gs_emitter *emitter, const char *address, const char *done)
{
    gs_bounds_text bounds = gs_unknown_bounds_text(emitter);
    bounds.base = gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", bounds.base);
    bounds.size = gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", bounds.size);
    const char *not_tagged = gs_new_label(emitter);
    gs_emit(emitter, "@%s bra %s",
            gs_compute(emitter, GS_PREDICATE, "setp.ge.u32", "%s, %d", gs_high_word(emitter, address),
                       GS_UNTAGGED_HIGH_WORD),
            not_tagged);
    gs_move_bounds(emitter, "", bounds, gs_load_table_entry(emitter, address));
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", address, bounds.base);
    const char *is_inside = gs_compute(emitter, GS_PREDICATE, "setp.lt.u64", "%s, %s", offset, bounds.size);
    gs_emit(emitter, "@%s bra %s", gs_and(emitter, is_inside, gs_not(emitter, gs_may_be_in_snapshot(emitter, address))),
            done);
    gs_move_bounds(emitter, "", bounds, entry_or_unknown(emitter, bounds, address));
    gs_emit_label(emitter, not_tagged);
    return bounds;
}

static void look_up_in_line(gs_emitter *emitter, const char *address, bool asks_heap, gs_looked_up *found)
{
    gs_bounds_text entry = gs_load_table_entry(emitter, address);
    found->bounds = entry_or_unknown(emitter, entry, address);
    if (emitter->twin->plan->reads_snapshot)
        gs_look_in_snapshot(emitter, address, found);
    if (asks_heap)
        found->bounds = gs_look_in_heap(emitter, address, found->bounds);
}

gs_looked_up gs_look_up_allocation(gs_emitter *emitter, const char *address, bool asks_heap)
{
    gs_plan *plan = emitter->twin->plan;
    plan->uses_table = true;
    plan->reads_snapshot = emitter->twin->variant.sees_snapshots;
    gs_looked_up found = {.is_start = plan->reads_snapshot ? gs_compute(emitter, GS_PREDICATE, "mov.pred", "0") : NULL};
    if ((!plan->reads_snapshot && !asks_heap) || !gs_may_loop(emitter)) {
        look_up_in_line(emitter, address, asks_heap, &found);
        return found;
    }
    const char *done = gs_new_label(emitter);
    found.bounds = search_table(emitter, address, done);
    if (asks_heap)
        gs_search_heap(emitter, address, found.bounds, done);
    if (plan->reads_snapshot)
        gs_search_snapshot(emitter, address, &found, done);
    gs_emit_label(emitter, done);
    return found;
}
