#include "cuda/allocator/mappings.h"

#include <limits.h>
#include <stdlib.h>

#include "plan/abi.h"

/* Idle memory beyond the margin is worth keeping only for a loop that allocates and frees. */
enum { SURPLUS_LIFE_US = 50000 };

static gs_mapping **latest_of(gs_mappings *mappings, const gs_mapping *mapping)
{
    return &mappings->latest[mapping->address >> GS_CLASS_SHIFT];
}

/* The fill runs while the program goes on. Returns false if the block must be released instead. */
static bool start_zeroing(gs_mappings *mappings, const gs_mapping *mapping)
{
    gs_block *block = mapping->block;
    if (!mappings->is_quiet(mappings))
        return false;
    gs_driver_scope scope = gs_driver_scope_enter(mappings->context);
    CUresult result = gs_driver.cuMemsetD8Async(mapping->address + block->used_from, 0,
                                                block->used_to - block->used_from, mappings->stream);
    gs_driver_scope_leave(scope);
    block->used_from = block->used_to = 0;
    block->fill = ++mappings->fills_begun;
    return result == CUDA_SUCCESS;
}

static void finish_zeroing(const gs_mappings *mappings, gs_block *block)
{
    if (block->fill <= mappings->fills_ended)
        return;
    gs_driver_scope scope = gs_driver_scope_enter(mappings->context);
    gs_driver.cuStreamSynchronize(mappings->stream);
    gs_driver_scope_leave(scope);
    block->fill = 0;
}

static void unmap(gs_mappings *mappings, gs_mapping *mapping)
{
    finish_zeroing(mappings, mapping->block);
    if (*latest_of(mappings, mapping) == mapping)
        *latest_of(mappings, mapping) = NULL;
    gs_driver.cuMemUnmap(mapping->address, mapping->block->size_bytes);
    gs_region_release(mapping->region, mapping->address - mapping->region + mapping->block->size_bytes);
    LIST_REMOVE(mapping, all);
    LIST_REMOVE(mapping, of_block);
    free(mapping);
}

static void remove_from_idle(gs_mappings *mappings, const gs_block *block)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < mappings->idle_count; i++)
        if (mappings->idle[i] != block)
            mappings->idle[kept++] = mappings->idle[i];
    mappings->idle_count = kept;
}

static void release_block(gs_mappings *mappings, gs_block *block)
{
    for (gs_mapping *mapping = LIST_FIRST(&block->mappings), *next; mapping; mapping = next) {
        next = LIST_NEXT(mapping, of_block);
        unmap(mappings, mapping);
    }
    remove_from_idle(mappings, block);
    if (block->is_shared) {
        TAILQ_REMOVE(&mappings->shared, block, shared);
        mappings->shared_bytes -= block->size_bytes;
    }
    if (mappings->newest_shared == block)
        mappings->newest_shared = NULL;
    gs_driver.cuMemRelease(block->handle);
    mappings->held_bytes -= block->size_bytes;
    mappings->needed_bytes -= block->needed_bytes;
    free(block);
}

static uint64_t idle_bytes(const gs_mappings *mappings)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < mappings->idle_count; i++)
        bytes += mappings->idle[i]->size_bytes;
    return bytes;
}

static uint64_t margin_bytes(const gs_mappings *mappings)
{
    return GS_MARGIN_BYTES + (mappings->has_table ? 0 : sizeof(gs_table_entry) << GS_TABLE_INDEX_BITS);
}

static void release_stale_surplus(gs_mappings *mappings)
{
    while (idle_bytes(mappings) > GS_MARGIN_BYTES && gs_now_us() - mappings->idle[0]->idle_since_us > SURPLUS_LIFE_US)
        release_block(mappings, mappings->idle[0]);
}

static void set_need(gs_mappings *mappings, gs_block *block, uint64_t needed_bytes)
{
    mappings->needed_bytes += needed_bytes - block->needed_bytes;
    block->needed_bytes = needed_bytes;
    if (mappings->peak_needed_bytes < mappings->needed_bytes)
        mappings->peak_needed_bytes = mappings->needed_bytes;
}

static void retire_block(gs_mappings *mappings, gs_block *block)
{
    set_need(mappings, block, 0);
    block->idle_since_us = gs_now_us();
    mappings->idle[mappings->idle_count++] = block;
    while (idle_bytes(mappings) > GS_IDLE_LIMIT_BYTES)
        release_block(mappings, mappings->idle[0]);
}

static bool has_room_for(const gs_mappings *mappings, uint64_t size_bytes)
{
    uint64_t needed = mappings->needed_bytes + size_bytes;
    uint64_t peak = needed > mappings->peak_needed_bytes ? needed : mappings->peak_needed_bytes;
    return mappings->held_bytes + size_bytes <= peak + margin_bytes(mappings);
}

/* A larger block will do if a new one would push idle ones out, and the waste fits in the margin. */
static gs_block *find_idle(const gs_mappings *mappings, uint64_t size_bytes, bool is_shared)
{
    gs_block *best = NULL;
    for (uint32_t i = 0; i < mappings->idle_count; i++) {
        gs_block *block = mappings->idle[i];
        if (block->is_shared == is_shared && block->size_bytes >= size_bytes &&
            (!best || block->size_bytes < best->size_bytes))
            best = block;
    }
    if (!best || best->size_bytes == size_bytes)
        return best;
    uint64_t wasted_bytes = mappings->held_bytes - idle_bytes(mappings) - mappings->needed_bytes;
    bool is_affordable = wasted_bytes + best->size_bytes - size_bytes <= margin_bytes(mappings);
    bool would_push_out =
        !has_room_for(mappings, size_bytes) || idle_bytes(mappings) + size_bytes > GS_IDLE_LIMIT_BYTES;
    return is_affordable && would_push_out ? best : NULL;
}

gs_block *gs_block_obtain(gs_mappings *mappings, uint64_t size_bytes, bool is_shared)
{
    release_stale_surplus(mappings);
    gs_block *idle = find_idle(mappings, size_bytes, is_shared);
    if (idle) {
        set_need(mappings, idle, size_bytes);
        mappings->newest_shared = is_shared ? idle : mappings->newest_shared;
        return idle;
    }
    while (mappings->idle_count && !has_room_for(mappings, size_bytes))
        release_block(mappings, mappings->idle[0]);

    uint32_t granules = is_shared ? (uint32_t)(size_bytes / GS_GRANULE_BYTES) : 0;
    gs_block *block = calloc(1, sizeof *block + granules / CHAR_BIT);
    if (!block || gs_driver.cuMemCreate(&block->handle, size_bytes, &mappings->properties, 0) != CUDA_SUCCESS) {
        free(block);
        return NULL;
    }
    block->size_bytes = size_bytes;
    block->is_shared = is_shared;
    mappings->held_bytes += size_bytes;
    set_need(mappings, block, size_bytes);
    if (is_shared) {
        block->granules = (gs_granules){(uint64_t *)(block + 1), .count = granules};
        if (TAILQ_EMPTY(&mappings->shared))
            TAILQ_INIT(&mappings->shared);
        TAILQ_INSERT_HEAD(&mappings->shared, block, shared);
        mappings->newest_shared = block;
        mappings->shared_bytes += size_bytes;
    }
    return block;
}

static bool grant_access(const gs_mappings *mappings, gs_mapping *mapping)
{
    return gs_grants_set(&mapping->grants, mapping->address, mapping->block->size_bytes,
                         mappings->peer_devices | gs_device_bit(mappings->device));
}

static gs_mapping *map(gs_mappings *mappings, gs_block *block, unsigned size_class, uint64_t offset)
{
    uint64_t region_bytes = offset + block->size_bytes;
    uint32_t slots = (uint32_t)((region_bytes - 1) >> size_class) + 1;
    gs_mapping *mapping = calloc(1, sizeof *mapping + (slots / 64 + 1) * sizeof *mapping->used_slots);
    const gs_mapping *previous = size_class <= GS_LAST_CLASS ? mappings->latest[size_class] : NULL;
    uint64_t region = mapping ? gs_region_claim(size_class, region_bytes, previous && !previous->objects) : 0;
    if (!region || gs_driver.cuMemMap(region + offset, block->size_bytes, 0, block->handle, 0) != CUDA_SUCCESS) {
        gs_region_release(region, region ? region_bytes : 0);
        free(mapping);
        return NULL;
    }
    *mapping = (gs_mapping){.region = region, .address = region + offset, .block = block, .slots = slots};
    LIST_INSERT_HEAD(&mappings->all, mapping, all);
    LIST_INSERT_HEAD(&block->mappings, mapping, of_block);
    if (grant_access(mappings, mapping))
        return mapping;
    unmap(mappings, mapping);
    return NULL;
}

gs_mapping *gs_mapping_create(gs_mappings *mappings, gs_block *block, unsigned size_class, uint64_t offset)
{
    gs_mapping *mapping = map(mappings, block, size_class, offset);
    if (!mapping) {
        if (block->objects == 0)
            release_block(mappings, block);
        return NULL;
    }
    /* Unmapped only now, so that the page tables which the two mappings share are not torn down and rebuilt. */
    gs_mapping *previous = mappings->latest[size_class];
    if (previous && previous->objects == 0)
        unmap(mappings, previous);
    mappings->latest[size_class] = mapping;
    return mapping;
}

void gs_mapping_add_object(gs_mappings *mappings, gs_mapping *mapping, uint64_t offset, uint64_t size_bytes)
{
    mapping->objects++;
    gs_block *block = mapping->block;
    if (block->objects++ == 0) {
        finish_zeroing(mappings, block);
        remove_from_idle(mappings, block);
    }
    if (!block->used_to || offset < block->used_from)
        block->used_from = offset;
    if (block->used_to < offset + size_bytes)
        block->used_to = offset + size_bytes;
    if (!block->is_shared)
        return;
    set_need(mappings, block, block->size_bytes);
    gs_granules_take(&block->granules, offset, size_bytes);
    mappings->taken_bytes += size_bytes;
}

void gs_mapping_remove_object(gs_mappings *mappings, gs_mapping *mapping, uint64_t offset, uint64_t size_bytes)
{
    gs_block *block = mapping->block;
    if (block->is_shared) {
        gs_granules_give_back(&block->granules, offset, size_bytes);
        mappings->taken_bytes -= size_bytes;
        TAILQ_REMOVE(&mappings->shared, block, shared);
        TAILQ_INSERT_HEAD(&mappings->shared, block, shared);
    }
    bool is_empty = --block->objects == 0;
    bool is_kept = is_empty && block->size_bytes <= GS_IDLE_LIMIT_BYTES / 2 && !block->is_exported &&
                   start_zeroing(mappings, mapping);
    if (--mapping->objects == 0 && *latest_of(mappings, mapping) != mapping)
        unmap(mappings, mapping);
    if (is_kept)
        retire_block(mappings, block);
    else if (is_empty)
        release_block(mappings, block);
}

static uint64_t slot_at(const gs_mapping *mapping, uint64_t address)
{
    return (address - mapping->region) >> (address >> GS_CLASS_SHIFT);
}

bool gs_mapping_has_used_slot(const gs_mapping *mapping, uint64_t address)
{
    uint64_t slot = slot_at(mapping, address);
    return mapping->used_slots[slot / 64] >> slot % 64 & 1;
}

bool gs_mapping_use_slot(gs_mapping *mapping, uint64_t address)
{
    bool is_fresh = !gs_mapping_has_used_slot(mapping, address);
    uint64_t slot = slot_at(mapping, address);
    mapping->used_slots[slot / 64] |= UINT64_C(1) << slot % 64;
    return is_fresh;
}

static bool holds(const gs_mapping *mapping, uint64_t address)
{
    return address - mapping->address < mapping->block->size_bytes;
}

gs_mapping *gs_mapping_at(const gs_mappings *mappings, uint64_t address)
{
    gs_mapping *mapping = LIST_FIRST(&mappings->all);
    while (mapping && !holds(mapping, address))
        mapping = LIST_NEXT(mapping, all);
    return mapping;
}

bool gs_mapping_drop_unused(gs_mappings *mappings, uint64_t address)
{
    gs_mapping *mapping = mappings->latest[address >> GS_CLASS_SHIFT];
    bool is_unused = mapping && !mapping->objects && holds(mapping, address);
    if (is_unused)
        unmap(mappings, mapping);
    return is_unused;
}

bool gs_mappings_share(gs_mappings *mappings, uint64_t peer_devices)
{
    bool is_shared = true;
    mappings->peer_devices = peer_devices;
    for (gs_mapping *mapping = LIST_FIRST(&mappings->all); mapping; mapping = LIST_NEXT(mapping, all))
        is_shared &= grant_access(mappings, mapping);
    return is_shared;
}

bool gs_mappings_trim(gs_mappings *mappings)
{
    bool had_idle = mappings->idle_count > 0;
    while (mappings->idle_count)
        release_block(mappings, mappings->idle[0]);
    return had_idle;
}

void gs_mappings_release(gs_mappings *mappings)
{
    for (uint32_t i = 0; i < mappings->idle_count; i++)
        mappings->idle[i]->fill = 0;
    gs_mappings_trim(mappings);
    for (unsigned size_class = 0; size_class <= GS_LAST_CLASS; size_class++)
        if (mappings->latest[size_class] && mappings->latest[size_class]->objects == 0)
            unmap(mappings, mappings->latest[size_class]);
    for (gs_mapping *mapping = LIST_FIRST(&mappings->all), *next; mapping; mapping = next) {
        next = LIST_NEXT(mapping, all);
        gs_block *block = mapping->block;
        block->objects -= mapping->objects;
        unmap(mappings, mapping);
        if (block->objects == 0)
            release_block(mappings, block);
    }
    *mappings = (gs_mappings){0};
}
