#include "cuda/objects/captured_blocks.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/ranges.h"
#include "cuda/objects/serials.h"
#include "cuda/objects/suballocations.h"
#include "runtime/lock.h"

enum { MAX_DROPPED_IN_CAPTURE = 1 << 16, KEPT_EXCLUSIONS = 1024 };
/* Other threads may launch between an exclusion and the node's own launch. */
enum { MAX_LAUNCHES_BETWEEN = 8 };

struct gs_captured_block {
    gs_range range;  /* first, for casts; used while it is in `dropped_in_capture` */
    gs_object block; /* does not change once it is dropped */
    atomic_bool is_dropped;
    size_t references;
};

static gs_mutex lock = GS_MUTEX(GS_RANK_CAPTURED_BLOCKS);
static gs_map live; /* by base */
static atomic_bool has_live;
/* A graph's nodes are read only when it is instantiated. This holds a reference to each. */
static gs_ranges dropped_in_capture;
static size_t dropped_in_capture_count;
static _Atomic uint64_t drop_count;
static struct exclusion {
    gs_object block;
    uint32_t date;
} exclusions[KEPT_EXCLUSIONS];
static size_t exclusion_count;

static gs_captured_block *live_record(const gs_object *block)
{
    gs_captured_block *found = gs_map_get(&live, block->base);
    if (!found && (found = calloc(1, sizeof *found)) && !gs_map_put(&live, block->base, found)) {
        free(found);
        return NULL;
    }
    if (found)
        found->block = *block;
    has_live = true;
    return found;
}

gs_captured_block *gs_captured_block_take(uint64_t address)
{
    gs_object block;
    if (!gs_objects_may_hold(address))
        return NULL;
    bool is_live = gs_suballocations_find(address, &block);
    if (!is_live && gs_suballocations_is_for_graphs(address))
        return NULL;
    gs_mutex_lock(&lock);
    gs_captured_block *found =
        is_live ? live_record(&block) : (gs_captured_block *)gs_ranges_overlapping(&dropped_in_capture, address, 1);
    if (found)
        found->references++;
    gs_mutex_unlock(&lock);
    return found;
}

void gs_captured_block_retain(gs_captured_block *block)
{
    gs_mutex_lock(&lock);
    block->references++;
    gs_mutex_unlock(&lock);
}

static void release(gs_captured_block *block)
{
    if (--block->references)
        return;
    if (!block->is_dropped)
        gs_map_remove(&live, block->block.base);
    has_live = live.count;
    free(block);
}

void gs_captured_block_release(gs_captured_block *block)
{
    gs_mutex_lock(&lock);
    release(block);
    gs_mutex_unlock(&lock);
}

/* A program that runs its own pool knows its addresses, and may lay the same blocks out again for each replay. */
static bool is_laid_out_again(const gs_object *old)
{
    gs_object now;
    return old->pool == GS_NVTX_POOL && gs_suballocations_find(old->base, &now) && now.base == old->base &&
           now.size_bytes == old->size_bytes;
}

bool gs_captured_block_is_dropped(const gs_captured_block *block, gs_object *dropped)
{
    if (!block->is_dropped)
        return false;
    *dropped = block->block;
    return !is_laid_out_again(dropped);
}

bool gs_captured_block_was_freed(const gs_captured_block *block)
{
    return block->is_dropped;
}

uint64_t gs_captured_blocks_drop_count(void)
{
    return drop_count;
}

static void forget_dropped_in_capture(uint64_t base, uint64_t size_bytes)
{
    for (gs_range *range; (range = gs_ranges_overlapping(&dropped_in_capture, base, size_bytes));) {
        gs_ranges_remove(&dropped_in_capture, range);
        dropped_in_capture_count--;
        release((gs_captured_block *)range);
    }
}

void gs_captured_blocks_note_free(const gs_object *block, bool is_in_capture)
{
    if (!has_live && !is_in_capture)
        return;
    gs_mutex_lock(&lock);
    bool must_keep = is_in_capture && dropped_in_capture_count < MAX_DROPPED_IN_CAPTURE;
    gs_captured_block *found = must_keep ? live_record(block) : gs_map_get(&live, block->base);
    if (found) {
        gs_map_remove(&live, block->base);
        has_live = live.count;
        found->block = *block;
        found->is_dropped = true;
        drop_count++;
    }
    if (found && must_keep) {
        forget_dropped_in_capture(block->base, block->size_bytes);
        found->range = (gs_range){.base = block->base, .size_bytes = block->size_bytes};
        found->references++;
        gs_ranges_insert(&dropped_in_capture, &found->range);
        dropped_in_capture_count++;
    }
    gs_mutex_unlock(&lock);
}

void gs_captured_blocks_note_capture(void)
{
    gs_mutex_lock(&lock);
    forget_dropped_in_capture(0, GS_ADDRESS_LIMIT);
    gs_mutex_unlock(&lock);
}

void gs_captured_add(gs_text *list, uint64_t address)
{
    gs_captured_block *block = gs_captured_block_take(address);
    if (!block)
        return;
    size_t count = gs_captured_count(list);
    size_t place = 0;
    while (place < count && gs_captured_at(list, place) != block)
        place++;
    if (place == count)
        gs_text_append(list, &block, sizeof(gs_captured_block *));
    if (gs_captured_count(list) == count)
        gs_captured_block_release(block);
}

void gs_captured_release(gs_text *list)
{
    for (size_t i = 0; i < gs_captured_count(list); i++)
        gs_captured_block_release(gs_captured_at(list, i));
    gs_text_release(list);
}

/* A pointer to the block's start may be the end pointer of what lies below. */
static void exclude(const gs_object *block, gs_bounds *bounds)
{
    bool may_be_end = bounds->pointer == block->base && bounds->base < block->base && bounds->size_bytes &&
                      bounds->base + bounds->size_bytes < GS_ADDRESS_LIMIT;
    bounds->base = may_be_end ? bounds->base : block->base;
    bounds->size_bytes = block->base - bounds->base;
}

void gs_captured_exclude_dropped(const gs_text *list, gs_bounds *bounds, size_t count)
{
    for (size_t k = 0; k < gs_captured_count(list); k++) {
        gs_object block;
        bool is_given = false;
        for (size_t i = gs_captured_block_is_dropped(gs_captured_at(list, k), &block) ? 0 : count; i < count; i++) {
            if (gs_object_holds(&block, bounds[i].pointer)) {
                exclude(&block, &bounds[i]);
                is_given = true;
            }
        }
        if (!is_given)
            continue;
        gs_mutex_lock(&lock);
        exclusions[exclusion_count++ % KEPT_EXCLUSIONS] = (struct exclusion){block, gs_last_launch_serial()};
        gs_mutex_unlock(&lock);
    }
}

bool gs_captured_explain(uint32_t launch_serial, uint64_t pointer, uint64_t address, gs_object *dropped)
{
    bool is_found = false;
    gs_mutex_lock(&lock);
    for (size_t i = 0; i < KEPT_EXCLUSIONS && i < exclusion_count && !is_found; i++) {
        const gs_object *block = &exclusions[i].block;
        is_found = launch_serial - exclusions[i].date - 1 < MAX_LAUNCHES_BETWEEN && gs_object_holds(block, pointer) &&
                   gs_object_holds(block, address);
        if (is_found)
            *dropped = *block;
    }
    gs_mutex_unlock(&lock);
    return is_found;
}
