/* Code that finds an object's bounds from an address: in the bounds table (abi.h), and in the snapshot (snapshot.h). */
#include <stddef.h>

#include "instrument/ptx/emit/emitter.h"
#include "plan/snapshot.h"

/* The device's form of gs_table_index, and of the rule for when an entry applies to a pointer. */
static gs_bounds_text look_in_table(gs_emitter *emitter, const char *address, const char *class)
{
    class = gs_compute(emitter, GS_WORD, "min.u32", "%s, %d", class, GS_CLASS_SHIFT - 1);
    const char *slot = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %s", address, class);
    const char *index =
        gs_compute(emitter, GS_WORD, "and.b32", "%s, %u", gs_low_word(emitter, slot), (1U << GS_TABLE_INDEX_BITS) - 1);
    const char *table = gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, table));
    const char *at =
        gs_compute(emitter, GS_DOUBLE, "mad.wide.u32", "%s, %zu, %s", index, sizeof(gs_table_entry), table);

    gs_bounds_text entry = {.base = gs_new_register(emitter, GS_DOUBLE)};
    entry.size = gs_new_register(emitter, GS_DOUBLE);
    gs_emit(emitter, "ld.global.nc.v2.u64 {%s, %s}, [%s]", entry.base, entry.size, at);
    const char *entry_slot = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %s", entry.base, class);
    const char *matches = gs_compute(emitter, GS_PREDICATE, "setp.ne.u32", "%s, 0", class);
    matches = gs_compute(emitter, GS_PREDICATE, "setp.eq.and.u64", "%s, %s, %s", entry_slot, slot, matches);
    return gs_select_bounds(emitter, entry, gs_unknown_bounds_text(emitter), matches);
}

typedef struct {
    gs_emitter *emitter;
    const char *address, *snapshot, *cell;
} search;

static const char *place_of_cell(const search *at)
{
    return gs_compute(at->emitter, GS_DOUBLE, "mad.wide.u32", "%s, %d, %s", at->cell, GS_CELL_BYTES, at->snapshot);
}

static const char *is_at_leaf(const search *at)
{
    return gs_has_bits(at->emitter, at->cell, 1);
}

/* With a guard, the cell stays as it is where that is false. */
static void descend(const search *at, const char *guard)
{
    gs_emitter *emitter = at->emitter;
    const char *key = gs_new_register(emitter, GS_DOUBLE);
    const char *children = gs_new_register(emitter, GS_DOUBLE);
    const char *place = place_of_cell(at);
    if (*guard) {
        gs_emit(emitter, "mov.b64 %s, 0", key);
        gs_emit(emitter, "mov.b64 %s, {%s, %s}", children, at->cell, at->cell);
    }
    gs_emit(emitter, "%sld.global.nc.v2.u64 {%s, %s}, [%s]", guard, key, children, place);
    const char *below = gs_new_register(emitter, GS_WORD);
    const char *above = gs_new_register(emitter, GS_WORD);
    gs_emit(emitter, "mov.b64 {%s, %s}, %s", below, above, children);
    gs_emit(emitter, "selp.b32 %s, %s, %s, %s", at->cell, below, above,
            gs_compute(emitter, GS_PREDICATE, "setp.lt.u64", "%s, %s", at->address, key));
}

static void descend_in_loop(const search *at)
{
    gs_emitter *emitter = at->emitter;
    const char *again = gs_new_label(emitter);
    gs_emit_label(emitter, again);
    gs_emit(emitter, ".pragma \"nounroll\"");
    descend(at, "");
    gs_emit(emitter, "@!%s bra %s", is_at_leaf(at), again);
}

/* Changes the registers of `found`, if there is a leaf. */
static void read_leaf(const search *at, const gs_looked_up *found)
{
    gs_emitter *emitter = at->emitter;
    gs_bounds_text bounds = found->bounds;
    const char *has_leaf = gs_compute(emitter, GS_PREDICATE, "setp.ne.u32", "%s, %d", at->cell, GS_NO_LEAF);
    const char *leaf = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %d", place_of_cell(at), GS_CELL_BYTES);
    gs_emit(emitter, "@%s ld.global.nc.v2.u64 {%s, %s}, [%s]", has_leaf, bounds.base, bounds.size, leaf);
    gs_emit(emitter, "setp.eq.u64 %s, %s, %s", found->is_start, at->address, bounds.base);
    gs_emit(emitter, "@%s ld.global.nc.v2.u64 {%s, %s}, [%s+%zu]",
            gs_compute(emitter, GS_PREDICATE, "setp.le.and.u64", "%s, %s, %s", at->address, bounds.base, has_leaf),
            bounds.base, bounds.size, leaf, offsetof(gs_snapshot_leaf, wide));
}

static void look_in_snapshot(gs_emitter *emitter, const char *address, const char *class, const gs_looked_up *found)
{
    const char *classes = gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, snapshot_classes));
    class = gs_compute(emitter, GS_WORD, "and.b32", "%s, %d", class, GS_SNAPSHOT_CLASSES - 1);
    classes = gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %s", classes, class));
    const char *may_be_there = gs_has_bits(emitter, classes, 1);
    const char *done = gs_may_loop(emitter) ? gs_new_label(emitter) : NULL;
    if (done)
        gs_emit(emitter, "@!%s bra %s", may_be_there, done);
    search at = {emitter, address, gs_load_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, snapshot)),
                 .cell = gs_load_block_field(emitter, GS_WORD, offsetof(gs_launch_header, snapshot_root))};
    if (done) {
        descend_in_loop(&at);
    } else {
        at.cell = gs_compute(emitter, GS_WORD, "selp.b32", "%s, %d, %s", at.cell, GS_NO_LEAF, may_be_there);
        for (int depth = 0; depth < GS_SNAPSHOT_DEPTH; depth++)
            descend(&at, gs_arena_printf(emitter->twin->arena, "@!%s ", is_at_leaf(&at)));
    }
    read_leaf(&at, found);
    if (done)
        gs_emit_label(emitter, done);
}

gs_looked_up gs_look_up_allocation(gs_emitter *emitter, const char *address)
{
    gs_plan *plan = emitter->twin->plan;
    plan->uses_table = true;
    plan->reads_snapshot = emitter->twin->variant.sees_snapshots;
    const char *class =
        gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", address, GS_CLASS_SHIFT));
    gs_looked_up found = {.bounds = look_in_table(emitter, address, class)};
    if (!plan->reads_snapshot)
        return found;
    found.is_start = gs_compute(emitter, GS_PREDICATE, "setp.eq.u64", "%s, %s", address, found.bounds.base);
    look_in_snapshot(emitter, address, class, &found);
    return found;
}
