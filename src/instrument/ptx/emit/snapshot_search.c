/* Code that searches a launch's snapshot (plan/snapshot.h). That takes a load for each level, so a thread first tries
 * the last leaf that it found, and then the cache that all threads share. */
#include <inttypes.h>
#include <stddef.h>

#include "instrument/ptx/emit/lookup.h"
#include "plan/snapshot.h"

enum { GRANULE_SHIFT = 8 }; /* few objects share one of these */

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

const char *gs_may_be_in_snapshot(gs_emitter *emitter, const char *address)
{
    if (!emitter->twin->variant.sees_snapshots)
        return NULL;
    const char *classes = gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, snapshot_classes));
    const char *class =
        gs_compute(emitter, GS_WORD, "and.b32", "%s, %d", gs_class_of(emitter, address), GS_SNAPSHOT_CLASSES - 1);
    classes = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %s", classes, class);
    return gs_has_bits(emitter, gs_low_word(emitter, classes), 1);
}

static search start_search(gs_emitter *emitter, const char *address)
{
    const char *snapshot = gs_load_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, snapshot));
    return (search){emitter, address, snapshot,
                    gs_load_block_field(emitter, GS_WORD, offsetof(gs_launch_header, snapshot_root))};
}

static gs_bounds_text last_leaf(gs_emitter *emitter)
{
    gs_bounds_text *last = &emitter->last_leaf;
    if (!last->base) {
        emitter->out = emitter->prologue;
        last->base = gs_compute(emitter, GS_DOUBLE, "mov.b64", "0");
        last->size = gs_compute(emitter, GS_DOUBLE, "mov.b64", "0");
        emitter->out = emitter->body;
    }
    return *last;
}

/* A predicate: whether the address is past the start of a uniform leaf's object, and has its bounds. */
static const char *is_well_inside(gs_emitter *emitter, const char *address, gs_bounds_text own)
{
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", address, own.base);
    const char *count = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %d", own.size, GS_ONE_BASED_BYTES);
    return gs_compute(emitter, GS_PREDICATE, "setp.lt.and.s64", "%s, %s, %s", offset, count,
                      gs_compute(emitter, GS_PREDICATE, "setp.gt.s64", "%s, 0", offset));
}

static const char *place_in_cache(gs_emitter *emitter, const char *address)
{
    const char *hash =
        gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", address, GRANULE_SHIFT));
    hash = gs_compute(emitter, GS_WORD, "mul.lo.u32", "%s, 0x9e3779b1", hash);
    hash = gs_compute(emitter, GS_WORD, "shr.u32", "%s, %d", hash, 32 - GS_LEAF_CACHE_BITS);
    return gs_compute(emitter, GS_DOUBLE, "mad.wide.u32", "%s, %zu, %s", hash, sizeof(gs_cached_leaf),
                      gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, snapshot_cache)));
}

static const char *serial_of(gs_emitter *emitter)
{
    return gs_block_field(emitter, GS_WORD, offsetof(gs_launch_header, snapshot_serial));
}

const char *gs_load_cached_leaf(gs_emitter *emitter, const char *address, gs_bounds_text *words)
{
    words->base = gs_new_register(emitter, GS_DOUBLE);
    words->size = gs_new_register(emitter, GS_DOUBLE);
    gs_emit(emitter, "ld.global.v2.u64 {%s, %s}, [%s]", words->base, words->size, place_in_cache(emitter, address));
    return gs_compute(emitter, GS_WORD, "xor.b32", "%s, %s", gs_high_word(emitter, words->size), serial_of(emitter));
}

static void try_cache(gs_emitter *emitter, const char *address, gs_bounds_text bounds, const char *done,
                      const char *not_found)
{
    gs_bounds_text words;
    const char *difference = gs_load_cached_leaf(emitter, address, &words);
    gs_bounds_text own = {.base = gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, %#" PRIx64, words.base,
                                             (UINT64_C(1) << GS_LEAF_CACHE_BASE_BITS) - 1)};
    own.size = gs_compute(
        emitter, GS_DOUBLE, "mov.b64", "{%s, %s}", gs_low_word(emitter, words.size),
        gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", words.base, GS_LEAF_CACHE_BASE_BITS)));
    const char *is_other = gs_new_label(emitter);
    gs_emit(emitter, "@%s bra %s",
            gs_compute(emitter, GS_PREDICATE, "setp.ne.or.u64", "%s, %s, %s", address, words.base,
                       gs_compute(emitter, GS_PREDICATE, "setp.ne.b32", "%s, 0", difference)),
            is_other);
    gs_emit(emitter, "@%s bra %s",
            gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, 0", gs_low_word(emitter, words.size)), not_found);
    gs_move_bounds(emitter, "", bounds, own);
    gs_emit(emitter, "bra %s", done);
    gs_emit_label(emitter, is_other);
    const char *missed = gs_new_label(emitter);
    gs_emit(emitter, "@!%s bra %s",
            gs_compute(emitter, GS_PREDICATE, "setp.le.and.u32", "%s, 1, %s", difference,
                       is_well_inside(emitter, address, own)),
            missed);
    gs_move_bounds(emitter, "", bounds, own);
    if (gs_is_in_loop(emitter))
        gs_move_bounds(emitter, "", last_leaf(emitter), own);
    gs_emit(emitter, "bra %s", done);
    gs_emit_label(emitter, missed);
}

static void skip_unless_it_fits(gs_emitter *emitter, const char *base, uint64_t alignment, const char *label)
{
    const char *misfit = gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, %#" PRIx64, base,
                                    UINT64_MAX << GS_LEAF_CACHE_BASE_BITS | (alignment - 1));
    gs_emit(emitter, "@%s bra %s", gs_compute(emitter, GS_PREDICATE, "setp.ne.u64", "%s, 0", misfit), label);
}

static void store_in_cache(gs_emitter *emitter, const char *address, const char *base, const char *size_low,
                           const char *serial)
{
    const char *second = gs_compute(emitter, GS_DOUBLE, "mov.b64", "{%s, %s}", size_low, serial);
    gs_emit(emitter, "st.global.v2.u64 [%s], {%s, %s}", place_in_cache(emitter, address), base, second);
}

/* Ends at `done`. */
static void keep_leaf(const search *at, const char *done)
{
    gs_emitter *emitter = at->emitter;
    const char *leaf = leaf_at(at);
    const char *flag =
        gs_compute(emitter, GS_WORD, "ld.global.nc.u32", "[%s+%zu]", leaf, offsetof(gs_snapshot_leaf, is_uniform));
    gs_emit(emitter, "@!%s bra %s", gs_has_bits(emitter, flag, 1), done);
    gs_bounds_text own = {.base = gs_new_register(emitter, GS_DOUBLE)};
    own.size = gs_new_register(emitter, GS_DOUBLE);
    gs_emit(emitter, "ld.global.nc.v2.u64 {%s, %s}, [%s]", own.base, own.size, leaf);
    if (gs_is_in_loop(emitter))
        gs_move_bounds(emitter, "", last_leaf(emitter), own);
    skip_unless_it_fits(emitter, own.base, GS_GUESSED_ALIGNMENT, done);
    const char *wide =
        gs_compute(emitter, GS_DOUBLE, "ld.global.nc.u64", "[%s+%zu]", leaf, offsetof(gs_snapshot_leaf, wide));
    const char *serial = gs_compute(emitter, GS_WORD, "selp.b32", "1, 0, %s",
                                    gs_compute(emitter, GS_PREDICATE, "setp.ne.u64", "%s, %s", wide, own.base));
    serial = gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", serial, serial_of(emitter));
    const char *first = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, 32", own.size);
    first = gs_compute(emitter, GS_DOUBLE, "shl.b64", "%s, %d", first, GS_LEAF_CACHE_BASE_BITS);
    first = gs_compute(emitter, GS_DOUBLE, "or.b64", "%s, %s", first, own.base);
    store_in_cache(emitter, at->address, first, gs_low_word(emitter, own.size), serial);
    gs_emit(emitter, "bra %s", done);
}

void gs_look_in_snapshot(gs_emitter *emitter, const char *address, const gs_looked_up *found)
{
    search at = start_search(emitter, address);
    at.cell = gs_compute(emitter, GS_WORD, "selp.b32", "%s, %d, %s", at.cell, GS_NO_LEAF,
                         gs_may_be_in_snapshot(emitter, address));
    for (int depth = 0; depth < GS_SNAPSHOT_DEPTH; depth++)
        descend(&at, gs_arena_printf(emitter->twin->arena, "@!%s ", is_at_leaf(&at)));
    read_leaf(&at, found);
}

void gs_search_snapshot(gs_emitter *emitter, const char *address, const gs_looked_up *found, const char *done)
{
    const char *not_found = gs_new_label(emitter);
    if (gs_is_in_loop(emitter) && !emitter->fills_cache)
        gs_take_bounds_if(emitter, is_well_inside(emitter, address, last_leaf(emitter)), found->bounds,
                          last_leaf(emitter), done);
    gs_emit(emitter, "@!%s bra %s", gs_may_be_in_snapshot(emitter, address), not_found);
    try_cache(emitter, address, found->bounds, done, not_found);
    search at = start_search(emitter, address);
    descend_in_loop(&at);
    const char *has_no_leaf = gs_new_label(emitter);
    gs_emit(emitter, "@!%s bra %s", read_leaf(&at, found), has_no_leaf);
    keep_leaf(&at, done);
    gs_emit_label(emitter, has_no_leaf);
    skip_unless_it_fits(emitter, address, 1, not_found);
    store_in_cache(emitter, address, address, gs_compute(emitter, GS_WORD, "mov.b32", "0"), serial_of(emitter));
    gs_emit_label(emitter, not_found);
}
