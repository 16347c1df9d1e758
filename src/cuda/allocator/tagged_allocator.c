#include "cuda/allocator/tagged_allocator.h"

#include "cuda/allocator/table.h"
#include "events/sender.h"
#include "plan/abi.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

enum { PAGES_TO_TRY = 16, LARGER_CLASSES = 3, LEAST_BYTES_ON_GRID = 2048 };
#define GUARD_PAGE_BUDGET_BYTES (UINT64_C(8) << 30)

/* One lock for all contexts, so that a table entry found vacant stays so until it is claimed. */
static gs_mutex lock = GS_MUTEX(GS_RANK_TAGGED_ALLOCATOR);

typedef struct {
    uint64_t size_bytes;
    gs_layout in_slab;
    gs_red_zones red_zones;
} request;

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
    gs_block *block = placement.mapping->block;
    if (block->is_shared)
        gs_granules_take(&block->granules, start_in_block(placement), with_red_zones(size_bytes, placement.red_zones));
    *cost_of_red_zones(heap, block) += placement.red_zones.cost_bytes;
    gs_mapping_add_object(heap, placement.mapping, start_in_block(placement),
                          with_red_zones(size_bytes, placement.red_zones));
}

static void vacate(gs_mappings *heap, gs_placement placement, uint64_t size_bytes)
{
    gs_block *block = placement.mapping->block;
    if (block->is_shared) {
        gs_granules_give_back(&block->granules, start_in_block(placement),
                              with_red_zones(size_bytes, placement.red_zones));
        TAILQ_REMOVE(&heap->pages, block, pages);
        TAILQ_INSERT_HEAD(&heap->pages, block, pages);
    }
    *cost_of_red_zones(heap, block) -= placement.red_zones.cost_bytes;
    gs_mapping_remove_object(heap, placement.mapping);
}

static bool place(gs_mappings *heap, gs_mapping *mapping, uint64_t offset, const request *wanted,
                  gs_placement *placement)
{
    if (!gs_table_claim(mapping->address + offset, wanted->size_bytes))
        return false;
    *placement = (gs_placement){mapping->address + offset, mapping, wanted->red_zones};
    occupy(heap, *placement, wanted->size_bytes);
    return true;
}

/* The object must lie between the two offsets. Its red zones need only be in the page. */
static bool find_between(const gs_block *page, const request *wanted, uint64_t from, uint64_t to, uint64_t *offset)
{
    uint64_t width = wanted->red_zones.before_bytes;
    uint64_t end = to + width;
    bool is_found = gs_granules_find(&page->granules, from > width ? from - width : 0,
                                     end < GS_PAGE_BYTES ? end : GS_PAGE_BYTES, wanted->size_bytes + 2 * width, offset);
    *offset += width;
    return is_found;
}

static uint32_t slots_in_slab(const request *wanted)
{
    return GS_PAGE_BYTES >> wanted->in_slab.size_class;
}

/* Objects of one size lie on one grid over the whole page, so that each gap between them has room for another. */
static uint64_t next_on_grid(const request *wanted, uint64_t offset)
{
    uint64_t width = wanted->red_zones.before_bytes;
    if (width > GS_GRANULE_BYTES || wanted->size_bytes < LEAST_BYTES_ON_GRID)
        return offset;
    return gs_round_up(offset - width, with_red_zones(wanted->size_bytes, wanted->red_zones)) + width;
}

static bool find_in_slot(const gs_block *page, const request *wanted, uint32_t slot, uint64_t *offset)
{
    const gs_layout *layout = &wanted->in_slab;
    uint64_t from = next_on_grid(wanted, ((uint64_t)slot << layout->size_class) + layout->before_bytes);
    uint64_t to = ((uint64_t)(slot + 1) << layout->size_class) - layout->after_bytes;
    return find_between(page, wanted, from, to, offset);
}

/* A new slab must serve enough objects to pay for its mapping. */
static bool suits_slab(const gs_block *page, const request *wanted)
{
    uint32_t needed = (slots_in_slab(wanted) + 3) / 4;
    uint64_t offset;
    for (uint32_t slot = 0; needed && slot < slots_in_slab(wanted); slot++)
        needed -= find_in_slot(page, wanted, slot, &offset);
    return needed == 0;
}

static bool has_room(const gs_block *page, const request *wanted)
{
    uint64_t offset;
    return find_between(page, wanted, 0, GS_PAGE_BYTES, &offset);
}

/* Pages that do not suit go to the back of the queue, so that a bounded search comes round to all of them. */
static gs_block *find_page(gs_mappings *heap, const request *wanted, bool suits(const gs_block *, const request *))
{
    for (unsigned tried = 0; tried < PAGES_TO_TRY && !TAILQ_EMPTY(&heap->pages); tried++) {
        gs_block *page = TAILQ_FIRST(&heap->pages);
        if (suits(page, wanted))
            return page;
        TAILQ_REMOVE(&heap->pages, page, pages);
        TAILQ_INSERT_TAIL(&heap->pages, page, pages);
    }
    return NULL;
}

static bool place_in_slab(gs_mappings *heap, gs_mapping *slab, const request *wanted, gs_placement *placement)
{
    while (slab && slab->turns < slots_in_slab(wanted)) {
        uint32_t slot = gs_slab_slot(slab->address, wanted->in_slab.size_class, slab->turns++);
        uint64_t offset;
        if (find_in_slot(slab->block, wanted, slot, &offset) && place(heap, slab, offset, wanted, placement))
            return true;
    }
    return false;
}

static bool place_in_new_slab(gs_mappings *heap, gs_block *page, const request *wanted, gs_placement *placement)
{
    gs_mapping *slab = page ? gs_mapping_create(heap, page, wanted->in_slab.size_class, 0) : NULL;
    return place_in_slab(heap, slab, wanted, placement);
}

static gs_mapping *map_alone(gs_mappings *heap, gs_block *block)
{
    gs_layout layout = gs_layout_alone(block->size_bytes);
    return gs_mapping_create(heap, block, layout.size_class, layout.before_bytes);
}

static bool place_in_own_slot(gs_mappings *heap, gs_block *page, const request *wanted, gs_placement *placement)
{
    uint64_t offset;
    gs_mapping *mapping = page && find_between(page, wanted, 0, GS_PAGE_BYTES, &offset) ? map_alone(heap, page) : NULL;
    return mapping && place(heap, mapping, offset, wanted, placement);
}

static bool place_in_own_pages(gs_mappings *heap, uint64_t size_bytes, gs_placement *placement)
{
    const gs_settings *settings = gs_sender_settings();
    gs_block *block = gs_block_obtain(heap, gs_round_up(size_bytes, GS_PAGE_BYTES), false);
    gs_mapping *mapping = block ? map_alone(heap, block) : NULL;
    if (!mapping)
        return false;
    uint64_t alignment = GS_GRANULE_BYTES >> settings->guard_alignment_halvings;
    uint64_t offset =
        settings->guard_pages && !settings->guards_start ? block->size_bytes - gs_round_up(size_bytes, alignment) : 0;
    request wanted = {size_bytes, .red_zones = gs_red_zones_alone(size_bytes, offset, block->size_bytes)};
    return place(heap, mapping, offset, &wanted, placement);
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

static bool place_in_borrowed_slab(gs_mappings *heap, request wanted, gs_placement *placement)
{
    uint8_t *borrowed = &heap->borrowed_class[wanted.in_slab.size_class];
    wanted.in_slab.size_class = *borrowed;
    if (*borrowed && place_in_slab(heap, heap->latest[*borrowed], &wanted, placement))
        return true;
    *borrowed = 0;
    return false;
}

/* The places that lie across the ends of one class's slots are inside those of a larger class. */
static bool borrow_slab(gs_mappings *heap, gs_block *page, request wanted, gs_placement *placement)
{
    unsigned own_class = wanted.in_slab.size_class;
    while (++wanted.in_slab.size_class < GS_PAGE_SHIFT && wanted.in_slab.size_class <= own_class + LARGER_CLASSES) {
        if (suits_slab(page, &wanted)) {
            heap->borrowed_class[own_class] = (uint8_t)wanted.in_slab.size_class;
            return place_in_new_slab(heap, page, &wanted, placement);
        }
    }
    return false;
}

/* Slabs with widely spaced slots leave half of a page unused. Using that half is worth one mapping per object. */
static bool has_wide_room(const request *wanted)
{
    return wanted->in_slab.before_bytes > GS_GRANULE_BYTES;
}

/* The page that the class is filling, or NULL. A search of the queue may not come round to it in time. */
static gs_block *page_in_use(const gs_mappings *heap, unsigned size_class)
{
    const gs_mapping *latest = heap->latest[size_class];
    return latest && latest->objects && latest->block->is_shared ? latest->block : NULL;
}

static bool place_in_used_page(gs_mappings *heap, const request *wanted, gs_placement *placement)
{
    unsigned size_class = wanted->in_slab.size_class;
    if (size_class >= GS_PAGE_SHIFT)
        return false;
    if (place_in_slab(heap, heap->latest[size_class], wanted, placement) ||
        place_in_borrowed_slab(heap, *wanted, placement) ||
        place_in_new_slab(heap, find_page(heap, wanted, suits_slab), wanted, placement))
        return true;
    gs_block *page = page_in_use(heap, size_class);
    if (!has_wide_room(wanted))
        return page && wanted->size_bytes >= LEAST_BYTES_ON_GRID && borrow_slab(heap, page, *wanted, placement);
    return place_in_own_slot(heap, page, wanted, placement) ||
           place_in_own_slot(heap, page_in_use(heap, gs_layout_alone(GS_PAGE_BYTES).size_class), wanted, placement);
}

static bool place_in_page(gs_mappings *heap, uint64_t size_bytes, gs_placement *placement)
{
    request wanted = {size_bytes, gs_layout_in_slab(size_bytes),
                      gs_red_zones_in_page(size_bytes, heap->red_zone_bytes, heap->needed_bytes,
                                           heap->is_guarded || !gs_sender_settings()->rewrite_kernels)};
    if (place_in_used_page(heap, &wanted, placement) ||
        (has_wide_room(&wanted) && place_in_own_slot(heap, find_page(heap, &wanted, has_room), &wanted, placement)))
        return true;

    gs_block *page = gs_block_obtain(heap, GS_PAGE_BYTES, true);
    bool fits_slab =
        wanted.in_slab.size_class < GS_PAGE_SHIFT && (!has_wide_room(&wanted) || (page && suits_slab(page, &wanted)));
    return fits_slab ? place_in_new_slab(heap, page, &wanted, placement)
                     : place_in_own_slot(heap, page, &wanted, placement);
}

static bool allocate(gs_mappings *heap, uint64_t size_bytes, gs_placement *placement)
{
    if (size_bytes > GS_PAGE_BYTES / 2)
        return size_bytes >> GS_LAST_CLASS == 0 && place_in_own_pages(heap, size_bytes, placement);
    return (gs_sender_settings()->guard_pages && place_against_guard_page(heap, size_bytes, placement)) ||
           place_in_page(heap, size_bytes, placement);
}

bool gs_tagged_allocate(gs_mappings *heap, uint64_t size_bytes, gs_placement *placement)
{
    gs_mutex_lock(&lock);
    bool is_placed =
        allocate(heap, size_bytes, placement) || (gs_mappings_trim(heap) && allocate(heap, size_bytes, placement));
    gs_mutex_unlock(&lock);
    return is_placed;
}

void gs_tagged_free(gs_mappings *heap, gs_placement placement, uint64_t size_bytes)
{
    gs_mutex_lock(&lock);
    gs_table_bury(placement.base);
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
    uint64_t offset = base % GS_PAGE_BYTES;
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
