/* Code that finds an object's bounds from an address: in the bounds table (abi.h), the snapshot (snapshot.h) and the
 * device heap. The last two take long, so a thread branches around them if it can. */
#include <inttypes.h>
#include <stddef.h>

#include "instrument/ptx/emit/emitter.h"
#include "plan/snapshot.h"

static const char *class_of(gs_emitter *emitter, const char *address)
{
    return gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", address, GS_CLASS_SHIFT));
}

/* The device's form of gs_table_index. */
static gs_bounds_text load_entry(gs_emitter *emitter, const char *address, const char *class, const char *stride)
{
    const char *slot = gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %s", address, class));
    const char *index = gs_compute(emitter, GS_WORD, "and.b32", "%s, %u", slot, (1U << GS_TABLE_INDEX_BITS) - 1);
    const char *table = gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, table));
    const char *at = gs_compute(emitter, GS_DOUBLE, "mad.wide.u32", "%s, %s, %s", index, stride, table);
    gs_bounds_text entry = {.base = gs_new_register(emitter, GS_DOUBLE)};
    entry.size = gs_new_register(emitter, GS_DOUBLE);
    gs_emit(emitter, "ld.global.nc.v2.u64 {%s, %s}, [%s]", entry.base, entry.size, at);
    return entry;
}

/* The rule in abi.h for when an entry applies to a pointer. */
static gs_bounds_text entry_or_unknown(gs_emitter *emitter, gs_bounds_text entry, const char *address,
                                       const char *class)
{
    const char *matches = gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %d",
                                     gs_compute(emitter, GS_WORD, "sub.u32", "%s, 1", class), GS_CLASS_SHIFT - 1);
    const char *difference = gs_compute(emitter, GS_DOUBLE, "xor.b64", "%s, %s", entry.base, address);
    difference = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %s", difference, class);
    matches = gs_compute(emitter, GS_PREDICATE, "setp.eq.and.u64", "%s, 0, %s", difference, matches);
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

static const char *leaf_at(const search *at)
{
    return gs_compute(at->emitter, GS_DOUBLE, "sub.s64", "%s, %d", place_of_cell(at), GS_CELL_BYTES);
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

/* Changes the registers of `found`, if there is a leaf. Returns a predicate that says so. */
static const char *read_leaf(const search *at, const gs_looked_up *found)
{
    gs_emitter *emitter = at->emitter;
    gs_bounds_text bounds = found->bounds;
    const char *has_leaf = gs_compute(emitter, GS_PREDICATE, "setp.ne.u32", "%s, %d", at->cell, GS_NO_LEAF);
    const char *leaf = leaf_at(at);
    gs_emit(emitter, "@%s ld.global.nc.v2.u64 {%s, %s}, [%s]", has_leaf, bounds.base, bounds.size, leaf);
    gs_emit(emitter, "setp.eq.u64 %s, %s, %s", found->is_start, at->address, bounds.base);
    gs_emit(emitter, "@%s ld.global.nc.v2.u64 {%s, %s}, [%s+%zu]",
            gs_compute(emitter, GS_PREDICATE, "setp.le.and.u64", "%s, %s, %s", at->address, bounds.base, has_leaf),
            bounds.base, bounds.size, leaf, offsetof(gs_snapshot_leaf, wide));
    return has_leaf;
}

/* NULL for a twin that reads no snapshot. */
static const char *may_be_in_snapshot(gs_emitter *emitter, const char *class)
{
    if (!emitter->twin->variant.sees_snapshots)
        return NULL;
    const char *classes = gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, snapshot_classes));
    class = gs_compute(emitter, GS_WORD, "and.b32", "%s, %d", class, GS_SNAPSHOT_CLASSES - 1);
    classes = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %s", classes, class);
    return gs_has_bits(emitter, gs_low_word(emitter, classes), 1);
}

static search start_search(gs_emitter *emitter, const char *address)
{
    const char *snapshot = gs_load_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, snapshot));
    return (search){emitter, address, snapshot,
                    gs_load_block_field(emitter, GS_WORD, offsetof(gs_launch_header, snapshot_root))};
}

static bool is_in_loop(const gs_emitter *emitter)
{
    return emitter->unit->flow.block_of[emitter->statement]->loop_depth;
}

/* The pointers that a loop reads are often to one object, such as a matrix's rows. This goes to `done` if the address
 * is well inside the last one that was searched for. */
static void try_last_leaf(gs_emitter *emitter, const char *address, gs_bounds_text bounds, const char *done)
{
    gs_bounds_text *last = &emitter->last_leaf;
    if (!last->base) {
        emitter->out = emitter->prologue;
        last->base = gs_compute(emitter, GS_DOUBLE, "mov.b64", "0");
        last->size = gs_compute(emitter, GS_DOUBLE, "mov.b64", "%d", GS_ONE_BASED_BYTES + 1);
        emitter->out = emitter->body;
    }
    const char *offset = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %s", address,
                                    gs_compute(emitter, GS_DOUBLE, "not.b64", "%s", last->base));
    const char *count = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %d", last->size, GS_ONE_BASED_BYTES + 1);
    const char *is_inside = gs_compute(emitter, GS_PREDICATE, "setp.lt.u64", "%s, %s", offset, count);
    gs_move_bounds(emitter, gs_arena_printf(emitter->twin->arena, "@%s ", is_inside), bounds, *last);
    gs_emit(emitter, "@%s bra %s", is_inside, done);
}

static void keep_leaf(const search *at, const char *has_leaf)
{
    gs_emitter *emitter = at->emitter;
    const char *leaf = leaf_at(at);
    const char *flag = gs_compute(emitter, GS_WORD, "mov.b32", "0");
    gs_emit(emitter, "@%s ld.global.nc.u32 %s, [%s+%zu]", has_leaf, flag, leaf, offsetof(gs_snapshot_leaf, is_uniform));
    gs_emit(emitter, "@%s ld.global.nc.v2.u64 {%s, %s}, [%s]", gs_has_bits(emitter, flag, 1), emitter->last_leaf.base,
            emitter->last_leaf.size, leaf);
}

/* In these two, `is_listed` is NULL for a twin that reads no snapshot. */
static void look_on_in_line(gs_emitter *emitter, const char *address, const char *is_listed, bool asks_heap,
                            gs_looked_up *found)
{
    if (is_listed) {
        search at = start_search(emitter, address);
        at.cell = gs_compute(emitter, GS_WORD, "selp.b32", "%s, %d, %s", at.cell, GS_NO_LEAF, is_listed);
        for (int depth = 0; depth < GS_SNAPSHOT_DEPTH; depth++)
            descend(&at, gs_arena_printf(emitter->twin->arena, "@!%s ", is_at_leaf(&at)));
        read_leaf(&at, found);
    }
    if (asks_heap)
        found->bounds = gs_look_in_heap(emitter, address, found->bounds);
}

static void look_on(gs_emitter *emitter, const char *address, const char *is_listed, bool asks_heap,
                    const gs_looked_up *found, const char *done)
{
    if (is_listed) {
        const char *not_listed = asks_heap ? gs_new_label(emitter) : done;
        gs_emit(emitter, "@!%s bra %s", is_listed, not_listed);
        search at = start_search(emitter, address);
        descend_in_loop(&at);
        const char *has_leaf = read_leaf(&at, found);
        if (is_in_loop(emitter))
            keep_leaf(&at, has_leaf);
        if (asks_heap) {
            gs_emit(emitter, "@%s bra %s", has_leaf, done);
            gs_emit_label(emitter, not_listed);
        }
    }
    if (asks_heap)
        gs_search_heap(emitter, address, found->bounds, done);
}

/* The size of an entry, in a form that ptxas must multiply by. Of a constant it would make two shifts, and the unit for
 * those is what limits an attempt. */
static const char *hidden_stride(gs_emitter *emitter)
{
    const char *table = gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, table));
    const char *zero = gs_compute(emitter, GS_WORD, "and.b32", "%s, 1", gs_low_word(emitter, table));
    zero = gs_compute(emitter, GS_WORD, "and.b32", "%s, %s", zero, gs_compute(emitter, GS_WORD, "mov.u32", "%%tid.x"));
    return gs_compute(emitter, GS_WORD, "or.b32", "%s, %zu", zero, sizeof(gs_table_entry));
}

/* An entry that is not the pointer's own can only stand in for unknown bounds. A pointer near a live tagged object is
 * in no other kind of memory, unless the snapshot has blocks there. */
gs_bounds_guess gs_guess_bounds(gs_emitter *emitter, const char *pointer)
{
    gs_bounds_guess guess = {.bounds =
                                 load_entry(emitter, pointer, class_of(emitter, pointer), hidden_stride(emitter))};
    if (emitter->twin->variant.sees_snapshots) {
        const char *classes = gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, snapshot_classes));
        classes =
            gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, %#" PRIx64, classes, (UINT64_C(1) << GS_CLASS_SHIFT) - 2);
        guess.applies = gs_compute(emitter, GS_PREDICATE, "setp.eq.u64", "%s, 0", classes);
    }
    return guess;
}

gs_looked_up gs_look_up_allocation(gs_emitter *emitter, const char *address, bool asks_heap)
{
    gs_plan *plan = emitter->twin->plan;
    plan->uses_table = true;
    plan->reads_snapshot = emitter->twin->variant.sees_snapshots;
    const char *class = class_of(emitter, address);
    gs_looked_up found = {.bounds = load_entry(emitter, address, class, gs_literal(emitter, sizeof(gs_table_entry)))};
    const char *is_listed = may_be_in_snapshot(emitter, class);
    if (is_listed)
        found.is_start = gs_compute(emitter, GS_PREDICATE, "mov.pred", "0");
    if ((!is_listed && !asks_heap) || !gs_may_loop(emitter)) {
        found.bounds = entry_or_unknown(emitter, found.bounds, address, class);
        look_on_in_line(emitter, address, is_listed, asks_heap, &found);
        return found;
    }
    const char *done = gs_new_label(emitter);
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", address, found.bounds.base);
    const char *is_inside = gs_compute(emitter, GS_PREDICATE, "setp.lt.u64", "%s, %s", offset, found.bounds.size);
    gs_emit(emitter, "@%s bra %s", gs_and(emitter, is_inside, gs_not(emitter, is_listed)), done);
    if (is_listed && is_in_loop(emitter))
        try_last_leaf(emitter, address, found.bounds, done);
    gs_move_bounds(emitter, "", found.bounds, entry_or_unknown(emitter, found.bounds, address, class));
    look_on(emitter, address, is_listed, asks_heap, &found, done);
    gs_emit_label(emitter, done);
    return found;
}
