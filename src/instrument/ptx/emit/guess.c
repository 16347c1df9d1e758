/* Guesses of a pointer's bounds, for speculation.c. */
#include <inttypes.h>
#include <stddef.h>

#include "instrument/ptx/emit/lookup.h"

/* An entry that is not the pointer's own can only stand in for unknown bounds. A pointer near a live tagged object is
 * in no other kind of memory, unless the snapshot has blocks there. */
static void guess_tagged(gs_emitter *emitter, gs_bounds_guess *guess)
{
    const gs_rewrite_state *twin = emitter->twin;
    guess->bounds = gs_load_table_entry(emitter, guess->pointer);
    if (twin->sees_heap || twin->variant.sees_snapshots || twin->variant.sees_ended_frames)
        guess->faults = gs_high_word(
            emitter, gs_compute(emitter, GS_DOUBLE, "xor.b64", "%s, %s", guess->pointer, guess->bounds.base));
    guess->is_exact = gs_compute(
        emitter, GS_PREDICATE, "setp.lt.u64", "%s, %s",
        gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", guess->pointer, guess->bounds.base), guess->bounds.size);
}

/* For an entry that may be any object's. */
static void require_inside(gs_emitter *emitter, gs_bounds_guess *guess, const char *faults)
{
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", guess->pointer, guess->bounds.base);
    guess->faults = gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", gs_high_word(emitter, offset), faults);
    guess->applies = gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %s", gs_low_word(emitter, offset),
                                gs_low_word(emitter, guess->bounds.size));
}

/* The pointer must have no class, and be well within unknown bounds. */
static void guess_unknown(gs_emitter *emitter, gs_bounds_guess *guess)
{
    guess->bounds = gs_unknown_bounds_text(emitter);
    const char *place =
        gs_compute(emitter, GS_WORD, "sub.s32", "%s, %d", gs_high_word(emitter, guess->pointer), GS_UNTAGGED_HIGH_WORD);
    guess->applies =
        gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %" PRIu64, place, GS_ADDRESS_LIMIT / 2 >> 32);
    if (emitter->twin->sees_heap)
        guess->applies = gs_and(emitter, guess->applies, gs_is_outside_heap(emitter, guess->pointer));
    if (emitter->twin->variant.sees_ended_frames)
        guess->applies =
            gs_and(emitter, guess->applies,
                   gs_not(emitter, gs_compute(emitter, GS_PREDICATE, "isspacep.local", "%s", guess->pointer)));
}

gs_bounds_guess gs_guess_bounds(gs_emitter *emitter, gs_guess_kind kind, const char *pointer)
{
    gs_bounds_guess guess = {.kind = kind, .pointer = gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", pointer)};
    if (kind == GS_GUESS_TAGGED) {
        guess_tagged(emitter, &guess);
    } else if (kind == GS_GUESS_HEAP) {
        guess.bounds = gs_load_live_block(emitter, pointer);
        require_inside(emitter, &guess, gs_high_word(emitter, guess.bounds.size));
        guess.is_exact = guess.applies;
    } else if (kind == GS_GUESS_CACHED) {
        /* Any pointer into a uniform leaf's object has at least that object's bounds. */
        const char *difference = gs_load_cached_leaf(emitter, pointer, &guess.bounds);
        require_inside(emitter, &guess, gs_compute(emitter, GS_WORD, "and.b32", "%s, -2", difference));
    } else {
        guess_unknown(emitter, &guess);
    }
    return guess;
}

const char *gs_cannot_guess(gs_emitter *emitter, gs_guess_kind kind)
{
    if (kind == GS_GUESS_HEAP)
        return gs_is_heap_empty(emitter);
    if (!emitter->twin->variant.sees_snapshots)
        return NULL;
    const char *classes = gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, snapshot_classes));
    if (kind == GS_GUESS_CACHED)
        return gs_compute(emitter, GS_PREDICATE, "setp.eq.u64", "%s, 0", classes);
    classes = gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, %#" PRIx64, classes, (UINT64_C(1) << GS_CLASS_SHIFT) - 2);
    return gs_compute(emitter, GS_PREDICATE, "setp.ne.u64", "%s, 0", classes);
}

static const char *test_unknown(gs_emitter *emitter, const gs_bounds_guess *guess, const char *first,
                                uint32_t width_bytes)
{
    const char *is_near =
        gs_compute(emitter, GS_PREDICATE, "setp.eq.and.u32", "%s, %s, %s", gs_high_word(emitter, first),
                   gs_high_word(emitter, guess->pointer), guess->applies);
    return gs_and(emitter, is_near,
                  gs_not(emitter, gs_has_bits(emitter, gs_low_word(emitter, first), width_bytes - 1)));
}

/* This takes fewer instructions than the usual test, and fails more than 2 GiB into an object. */
const char *gs_test_guess(gs_emitter *emitter, const gs_bounds_guess *guess, const gs_check *check)
{
    const gs_extent *extent = &check->extent;
    gs_bounds_text bounds = guess->bounds;
    const char *first =
        gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRId64, check->base->reg->name, extent->first_offset);
    if (guess->kind == GS_GUESS_UNKNOWN)
        return test_unknown(emitter, guess, first, extent->width_bytes);
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", first, bounds.base);
    const char *faults = gs_high_word(emitter, offset);
    if (guess->faults)
        faults = gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", faults, guess->faults);
    offset = gs_low_word(emitter, offset);
    faults = gs_compute(
        emitter, GS_WORD, "or.b32", "%s, %s", faults,
        gs_compute(emitter, GS_WORD, "and.b32", "%s, %#x", offset, (uint32_t)INT32_MIN | (extent->width_bytes - 1)));
    const char *last = gs_compute(emitter, GS_WORD, "add.s32", "%s, %" PRId64, offset,
                                  extent->low - extent->first_offset + extent->span_bytes - 1);
    return gs_compute(
        emitter, GS_PREDICATE, "setp.lt.and.u32", "%s, %s, %s", last, gs_low_word(emitter, bounds.size),
        gs_and(emitter, guess->applies, gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, 0", faults)));
}
