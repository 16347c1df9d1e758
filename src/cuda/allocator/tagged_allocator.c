#include "cuda/allocator/tagged_allocator.h"

#include "cuda/allocator/packing.h"
#include "cuda/allocator/table.h"
#include "events/sender.h"
#include "plan/abi.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

#define GUARD_PAGE_BUDGET_BYTES (UINT64_C(8) << 30)

/* One lock for all contexts, so that a table entry found vacant stays so until it is claimed. */
static gs_mutex lock = GS_MUTEX(GS_RANK_TAGGED_ALLOCATOR);

static uint64_t with_red_zones(uint64_t size_bytes, gs_red_zones red_zones)
{
    return red_zones.before_bytes + size_bytes + red_zones.after_bytes;
}

static uint64_t start_in_block(gs_placement placement)
{
    return placement.base - placement.red_zones.before_bytes - placement.mapping->address;
}

static uint64_t *cost_of_red_zones(gs_mappings *heap, const gs_block *block)
{
    return block->is_shared ? &heap->red_zone_bytes : &heap->guard_page_bytes;
}

static void occupy(gs_mappings *heap, gs_placement placement, uint64_t size_bytes)
{
    *cost_of_red_zones(heap, placement.mapping->block) += placement.red_zones.cost_bytes;
    gs_mapping_add_object(heap, placement.mapping, start_in_block(placement),
                          with_red_zones(size_bytes, placement.red_zones));
}

static void vacate(gs_mappings *heap, gs_placement placement, uint64_t size_bytes)
{
    *cost_of_red_zones(heap, placement.mapping->block) -= placement.red_zones.cost_bytes;
    gs_mapping_remove_object(heap, placement.mapping, start_in_block(placement),
                             with_red_zones(size_bytes, placement.red_zones));
}

static bool place_in_own_pages(gs_mappings *heap, uint64_t size_bytes, gs_placement *placement)
{
    const gs_settings *settings = gs_sender_settings();
    gs_block *block = gs_block_obtain(heap, gs_round_up(size_bytes, GS_PAGE_BYTES), false);
    if (!block)
        return false;
    gs_layout layout = gs_layout_alone(block->size_bytes);
    gs_mapping *mapping = gs_mapping_create(heap, block, layout.size_class, layout.before_bytes);
    if (!mapping)
        return false;
    uint64_t alignment = GS_GRANULE_BYTES >> settings->guard_alignment_halvings;
    uint64_t offset =
        settings->guard_pages && !settings->guards_start ? block->size_bytes - gs_round_up(size_bytes, alignment) : 0;
    *placement =
        (gs_placement){mapping->address + offset, mapping, gs_red_zones_alone(size_bytes, offset, block->size_bytes)};
    return gs_table_claim(placement->base, size_bytes);
}

static bool place_against_guard_page(gs_mappings *heap, uint64_t size_bytes, gs_placement *placement)
{
    static atomic_bool gap_is_sent;
    if (heap->guard_page_bytes < GUARD_PAGE_BUDGET_BYTES && place_in_own_pages(heap, size_bytes, placement))
        return true;
    gs_send_gap_once(&gap_is_sent, (gs_gap_event){.reason = "there was no room to give every object a guard page",
                                                  .way = GS_WAY_GUARDED,
                                                  .hides_nothing = true});
    return false;
}

static bool place_in_shared_block(gs_mappings *heap, uint64_t size_bytes, gs_placement *placement)
{
    placement->red_zones = gs_red_zones_in_page(size_bytes, heap->red_zone_bytes, heap->needed_bytes,
                                                heap->is_guarded || !gs_sender_settings()->rewrite_kernels);
    placement->base = gs_pack(heap, size_bytes, placement->red_zones, &placement->mapping);
    return placement->base;
}

static bool allocate(gs_mappings *heap, uint64_t size_bytes, gs_placement *placement)
{
    if (size_bytes > GS_PAGE_BYTES / 2)
        return size_bytes >> GS_LAST_CLASS == 0 && place_in_own_pages(heap, size_bytes, placement);
    return (gs_sender_settings()->guard_pages && place_against_guard_page(heap, size_bytes, placement)) ||
           place_in_shared_block(heap, size_bytes, placement);
}

bool gs_tagged_allocate(gs_mappings *heap, uint64_t size_bytes, gs_placement *placement)
{
    gs_mutex_lock(&lock);
    bool is_placed =
        allocate(heap, size_bytes, placement) || (gs_mappings_trim(heap) && allocate(heap, size_bytes, placement));
    if (is_placed)
        occupy(heap, *placement, size_bytes);
    gs_mutex_unlock(&lock);
    return is_placed;
}

void gs_tagged_free(gs_mappings *heap, gs_placement placement, uint64_t size_bytes)
{
    gs_mutex_lock(&lock);
    gs_table_bury(placement.base);
    if (placement.mapping->block->is_shared)
        gs_pack_note_free(heap, placement.base, size_bytes);
    vacate(heap, placement, size_bytes);
    gs_mutex_unlock(&lock);
}

bool gs_tagged_unmap_stale(gs_mappings *heap, uint64_t address)
{
    gs_mutex_lock(&lock);
    bool is_unmapped = gs_mapping_drop_unused(heap, address);
    gs_mutex_unlock(&lock);
    return is_unmapped;
}

bool gs_tagged_reoccupy(gs_mappings *heap, uint64_t base, uint64_t size_bytes, gs_placement *placement)
{
    gs_mutex_lock(&lock);
    gs_mapping *mapping = gs_mapping_at(heap, base);
    uint64_t offset = mapping ? base - mapping->address : 0;
    bool is_vacant = mapping && mapping->block->is_shared &&
                     gs_granules_find(&mapping->block->granules, offset, offset + size_bytes, size_bytes, &offset);
    *placement = (gs_placement){.base = base, .mapping = mapping};
    if (is_vacant)
        occupy(heap, *placement, size_bytes);
    gs_mutex_unlock(&lock);
    return is_vacant;
}

void gs_tagged_vacate(gs_mappings *heap, gs_placement placement, uint64_t size_bytes)
{
    gs_mutex_lock(&lock);
    vacate(heap, placement, size_bytes);
    gs_mutex_unlock(&lock);
}

void gs_tagged_yield_to_table(gs_mappings *heap)
{
    gs_mutex_lock(&lock);
    heap->has_table = true;
    gs_mappings_trim(heap);
    gs_mutex_unlock(&lock);
}

bool gs_tagged_while_locked(bool work(void *argument), void *argument)
{
    gs_mutex_lock(&lock);
    bool answer = work(argument);
    gs_mutex_unlock(&lock);
    return answer;
}

bool gs_tagged_share(gs_mappings *heap, uint64_t peer_devices)
{
    gs_mutex_lock(&lock);
    bool is_shared = gs_mappings_share(heap, peer_devices);
    gs_mutex_unlock(&lock);
    return is_shared;
}

bool gs_tagged_trim(gs_mappings *heap)
{
    gs_mutex_lock(&lock);
    bool had_idle = gs_mappings_trim(heap);
    gs_mutex_unlock(&lock);
    return had_idle;
}

void gs_tagged_release(gs_mappings *heap)
{
    gs_mutex_lock(&lock);
    gs_mappings_release(heap);
    gs_mutex_unlock(&lock);
}
