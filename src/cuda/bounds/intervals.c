#include "cuda/bounds/intervals.h"

#include <string.h>

#include "cuda/allocator/slots.h"
#include "cuda/driver/driver.h"
#include "cuda/objects/reservations.h"
#include "cuda/objects/suballocations.h"

/* Frameworks round their blocks up to this, and no object has more padding. */
enum { PADDING_BYTES = 512 };

/* Objects in order, which do not overlap. What lies between blocks is described by the allocations under them. */
typedef struct layer {
    const gs_object *objects;
    size_t count;
    const struct layer *under;
    bool may_be_covered; /* by blocks */
} layer;

static uint64_t end_of(const gs_object *object)
{
    return object->base + object->size_bytes;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t greatest(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t minus(uint64_t address, uint64_t bytes)
{
    return address - least(address, bytes);
}

static uint64_t plus(uint64_t address, uint64_t bytes)
{
    return address + least(~address, bytes);
}

static bool is_in_empty_reservation(const gs_object *object)
{
    uint64_t start;
    uint64_t end;
    gs_object mapping;
    return gs_reservations_find(object->base, &start, &end) &&
           !(gs_objects_above(start - 1, &mapping) && mapping.base < end);
}

/* A freed object counts only while memory that gpusan does not see cannot be at its address. The driver keeps the
 * addresses of pools and graphs for those, but the host may get them. If the device can access all host memory, leaving
 * a registered range is no error. */
static bool counts(const gs_object *object, bool has_pageable_access)
{
    if (!object->is_freed)
        return object->kind != GS_OBJECT_REGISTERED || !has_pageable_access;
    if (object->kind == GS_OBJECT_MAPPED)
        return is_in_empty_reservation(object);
    return object->is_held ||
           (gs_is_freed_in_streams(object) && (!has_pageable_access || gs_driver_knows(object->base)));
}

/* The parts of one array become one object. */
static layer list_allocations(gs_interval_cutter *cutter, uint64_t start, uint64_t end)
{
    cutter->allocations.length = 0;
    bool is_all_tagged = gs_is_tagged(start) && start >> GS_CLASS_SHIFT == end >> GS_CLASS_SHIFT;
    if (!is_all_tagged)
        gs_objects_list_untagged(start, end, &cutter->allocations);
    gs_object *objects = (gs_object *)(void *)cutter->allocations.bytes;
    size_t count = 0;
    for (size_t i = 0; i < cutter->allocations.length / sizeof *objects; i++) {
        gs_object object = objects[i];
        if ((count && object.base < end_of(&objects[count - 1])) || !counts(&object, cutter->has_pageable_access))
            continue;
        uint64_t whole_start = object.base;
        uint64_t whole_end = end_of(&object);
        if (!object.is_freed)
            gs_objects_extent(&object, &whole_start, &whole_end);
        object.base = whole_start;
        object.size_bytes = whole_end - whole_start;
        objects[count++] = object;
    }
    return (layer){objects, count, NULL, cutter->has_blocks};
}

static size_t count_below(const layer *all, uint64_t address)
{
    size_t low = 0;
    for (size_t high = all ? all->count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (all->objects[middle].base < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const gs_object *last_below(const layer *all, uint64_t address)
{
    size_t count = count_below(all, address);
    return count ? &all->objects[count - 1] : NULL;
}

/* Where the pointers to an object stop. Its end pointer is among them, unless memory that gpusan has not seen could
 * start there. */
static uint64_t reach_of(const layer *all, const gs_object *object)
{
    uint64_t end = end_of(object);
    if (object->is_freed)
        return end;
    if (!object->pool)
        return end + greatest(object->padding_bytes, object->kind == GS_OBJECT_PADDED);
    uint64_t reach = greatest(end + 1, object->pool == GS_NVTX_POOL ? 0 : gs_round_up(end, PADDING_BYTES));
    const gs_object *holder = last_below(all->under, end);
    return holder && end_of(holder) >= end ? least(reach, end_of(holder)) : reach;
}

/* Where they start. An object takes the last addresses of the one below, since a 1-based pointer to it lies there. */
static uint64_t first_of(const layer *all, size_t index)
{
    const gs_object *object = &all->objects[index];
    if (!index || object->is_freed || reach_of(all, object - 1) < object->base)
        return object->base;
    const gs_object *lower = object - 1;
    bool can_share = lower->is_freed || end_of(lower) == object->base;
    return greatest(object->base - GS_ONE_BASED_BYTES, (can_share ? lower->base : end_of(lower)) + 1);
}

static gs_described_leaf leaf_of(const layer *all, size_t index)
{
    const gs_object *object = &all->objects[index];
    gs_table_entry own = {object->base, object->is_freed ? 0 : object->size_bytes};
    gs_table_entry wide = own;
    bool abuts = index && end_of(object - 1) == object->base;
    const gs_object *lower = abuts ? object - 1 : last_below(all->under, object->base);
    if (lower && end_of(lower) == object->base && !lower->is_freed) {
        /* The extra byte tells a stale pointer's bounds from those of the neighbour itself. */
        wide.base = lower->base - object->is_freed;
        wide.size_bytes = own.base + own.size_bytes - wide.base;
    }
    bool is_uniform = !all->may_be_covered && own.size_bytes;
    return (gs_described_leaf){
        {own, wide, is_uniform, object->size_bytes}, object->allocated, object->freed, object->kind, object->pool};
}

static void add(gs_text *intervals, uint64_t start, const gs_described_leaf *leaf)
{
    const gs_address_interval *all = (const gs_address_interval *)(const void *)intervals->bytes;
    size_t count = intervals->length / sizeof *all;
    if (!count || all[count - 1].leaf.bounds.own.base != leaf->bounds.own.base ||
        memcmp(&all[count - 1].leaf, leaf, sizeof *leaf) != 0)
        gs_text_append(intervals, &(gs_address_interval){start, *leaf}, sizeof *all);
}

static void cut(gs_text *intervals, const layer *all, uint64_t start, uint64_t end);

static void cut_between(gs_text *intervals, const layer *all, uint64_t start, uint64_t end)
{
    static const gs_described_leaf none;
    if (start < end && all->under)
        cut(intervals, all->under, start, end);
    else if (start < end)
        add(intervals, start, &none);
}

static void cut(gs_text *intervals, const layer *all, uint64_t start, uint64_t end)
{
    size_t below = count_below(all, start);
    size_t i = below ? below - 1 : 0;
    for (uint64_t next = i < all->count ? first_of(all, i) : end; i < all->count && start < end; i++) {
        uint64_t first = least(greatest(next, start), end);
        next = i + 1 < all->count ? first_of(all, i + 1) : end;
        cut_between(intervals, all, start, first);
        start = greatest(first, least(least(reach_of(all, &all->objects[i]), next), end));
        if (first == start)
            continue;
        gs_described_leaf leaf = leaf_of(all, i);
        add(intervals, first, &leaf);
    }
    cut_between(intervals, all, start, end);
}

bool gs_intervals_cut(gs_interval_cutter *cutter, uint64_t start, uint64_t end)
{
    uint64_t from = minus(start, 1);
    uint64_t to = plus(end, GS_ONE_BASED_BYTES);
    cutter->intervals.length = cutter->blocks.length = 0;
    if (cutter->has_blocks)
        gs_suballocations_list(from, to, &cutter->blocks);
    layer allocations = list_allocations(cutter, from, to);
    layer blocks = {(const gs_object *)(void *)cutter->blocks.bytes, cutter->blocks.length / sizeof(gs_object),
                    &allocations, false};
    cut(&cutter->intervals, &blocks, start, end);
    if (!cutter->intervals.failed && !cutter->blocks.failed && !cutter->allocations.failed)
        return true;
    gs_interval_cutter_release(cutter);
    return false;
}

void gs_interval_cutter_release(gs_interval_cutter *cutter)
{
    gs_text_release(&cutter->intervals);
    gs_text_release(&cutter->blocks);
    gs_text_release(&cutter->allocations);
}

gs_change gs_intervals_affected_by(gs_change change)
{
    return (gs_change){minus(change.start, GS_ONE_BASED_BYTES), plus(change.end, PADDING_BYTES + 1)};
}

gs_object gs_object_of_leaf(const gs_described_leaf *leaf)
{
    return (gs_object){.base = leaf->bounds.own.base,
                       .size_bytes = leaf->bounds.size_bytes,
                       .allocated = leaf->allocated,
                       .freed = leaf->freed,
                       .kind = leaf->kind,
                       .pool = leaf->pool,
                       .is_freed = !leaf->bounds.own.size_bytes};
}
