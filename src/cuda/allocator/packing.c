/* A slot is several times as large as its object, and is used once. So a full block needs many mappings, and there are
 * two ways to match memory and slots:
 *
 * - Spreading takes the next slot of a class's latest mapping, its slab, and looks for memory there. It needs the
 *   fewest mappings, but leaves gaps. It serves tiny objects, small heaps, and objects that replace freed ones.
 * - Packing takes the first vacant memory, and looks for a slot among all the block's mappings. It leaves no gap, and
 *   needs about a dozen mappings for a block of any size. */
#include "cuda/allocator/packing.h"

#include "cuda/allocator/table.h"
#include "plan/abi.h"

enum {
    BLOCKS_TO_TRY = 16,
    BLOCKS_TO_TRY_BEFORE_PACKING = 2,
    FULL_BLOCKS_TO_PASS = 64,
    MAPPINGS_TO_TRY = 16,
    GAPS_TO_TRY = 8,
    LEAST_PACKED_BYTES = 2048,
    SMALL_HEAP_BYTES = 2 * GS_PAGE_BYTES,
    OBJECTS_PER_MAPPING = 4, /* so many pay for a mapping */
    MOST_VACANT_SHARE = 10,  /* once one part in so many is vacant, memory counts for more than mappings */
    /* One live object keeps its whole block, so blocks are no larger than speed requires. */
    LARGEST_BLOCK_BYTES = 16 << 20,
    MOST_BYTES_IN_LARGE_BLOCK = 512 << 10,
    OBJECTS_PER_BLOCK = 256,
    BLOCKS_PER_HEAP = 12,
    LARGE_SLAB_BYTES = GS_MARGIN_BYTES,
    MOST_FREES_KEPT = 64,
    TEMPORARIES_OF_LOOP = 32,
};

typedef struct {
    gs_mappings *heap;
    uint64_t size_bytes, zone_bytes;
    gs_layout layout;
    bool is_in_loop; /* that frees each object before it allocates the next of its size */
    gs_mapping *mapping;
    uint64_t base;
} request;

/* How a mapping divides its block into slots. */
typedef struct {
    unsigned size_class;
    uint64_t offset; /* of the block in its first slot */
} division;

static division division_of(const gs_mapping *mapping)
{
    return (division){(unsigned)(mapping->address >> GS_CLASS_SHIFT), mapping->address - mapping->region};
}

static uint64_t footprint_of(const request *wanted)
{
    return gs_round_up(wanted->size_bytes, GS_GRANULE_BYTES) + 2 * wanted->zone_bytes;
}

/* The object must lie between the two offsets. Its red zones need only be in the block. */
static bool find_between(const gs_block *block, const request *wanted, uint64_t from, uint64_t to, uint64_t *offset)
{
    uint64_t width = wanted->zone_bytes;
    uint64_t end = to + width < block->size_bytes ? to + width : block->size_bytes;
    bool is_found = gs_granules_find(&block->granules, from > width ? from - width : 0, end,
                                     wanted->size_bytes + 2 * width, offset);
    *offset += width;
    return is_found;
}

static bool take_slot(request *wanted, gs_mapping *mapping, uint64_t offset)
{
    wanted->mapping = mapping;
    wanted->base = mapping->address + offset;
    return gs_mapping_use_slot(mapping, wanted->base) && gs_table_claim(wanted->base, wanted->size_bytes);
}

/* Blocks that do not suit go to the back of the queue, so that a bounded search comes round to all of them. */
static gs_block *find_block(request *wanted, bool suits(gs_block *, request *), unsigned tries)
{
    struct gs_block_queue *queue = &wanted->heap->shared;
    const gs_block *first = TAILQ_FIRST(queue);
    for (unsigned tried = 0, passed = 0; first && tried < tries && passed < FULL_BLOCKS_TO_PASS; passed++) {
        gs_block *block = TAILQ_FIRST(queue);
        if (passed && block == first)
            break;
        bool may_fit = gs_granules_may_fit(&block->granules, footprint_of(wanted));
        if (may_fit && suits(block, wanted))
            return block;
        tried += may_fit;
        TAILQ_REMOVE(queue, block, shared);
        TAILQ_INSERT_TAIL(queue, block, shared);
    }
    return NULL;
}

static bool find_in_slot(const gs_block *block, division slots, uint64_t slot, const request *wanted, uint64_t *offset)
{
    uint64_t from = (slot << slots.size_class) + wanted->layout.before_bytes;
    uint64_t to = ((slot + 1) << slots.size_class) - wanted->layout.after_bytes;
    return find_between(block, wanted, from > slots.offset ? from - slots.offset : 0, to - slots.offset, offset);
}

/* A new slab must serve enough objects to pay for its mapping. */
static bool suits_slab(gs_block *block, request *wanted)
{
    division slots = {.size_class = wanted->layout.size_class};
    uint64_t needed = (((uint64_t)GS_PAGE_BYTES >> slots.size_class) + 3) / 4;
    uint64_t most = (uint64_t)LARGE_SLAB_BYTES >> slots.size_class;
    if (needed < OBJECTS_PER_MAPPING && (wanted->is_in_loop || !needed || block->size_bytes > GS_PAGE_BYTES))
        needed = most < OBJECTS_PER_MAPPING ? most : OBJECTS_PER_MAPPING;
    uint64_t offset;
    for (uint64_t slot = 0; needed && slot + needed <= block->size_bytes >> slots.size_class; slot++)
        needed -= find_in_slot(block, slots, slot, wanted, &offset);
    return needed == 0;
}

static bool spread_in_slab(request *wanted, gs_mapping *slab)
{
    while (slab && slab->turns < slab->slots) {
        uint32_t slot = gs_slab_slot(slab->address, slab->slots, slab->turns++);
        uint64_t offset;
        if (find_in_slot(slab->block, division_of(slab), slot, wanted, &offset) && take_slot(wanted, slab, offset))
            return true;
    }
    return false;
}

static bool spread_in_new_slab(request *wanted, gs_block *block)
{
    return block && spread_in_slab(wanted, gs_mapping_create(wanted->heap, block, wanted->layout.size_class, 0));
}

static bool fits_slot(const request *wanted, division slots, uint64_t offset)
{
    uint64_t in_slot = (slots.offset + offset) % (UINT64_C(1) << slots.size_class);
    return in_slot >= wanted->layout.before_bytes &&
           in_slot + wanted->size_bytes + wanted->layout.after_bytes <= UINT64_C(1) << slots.size_class;
}

/* Takes the smallest slot, since only larger ones can serve the memory across its ends. */
static bool pack_with_old_mapping(request *wanted, const gs_block *block, uint64_t offset)
{
    for (;;) {
        gs_mapping *best = NULL;
        for (gs_mapping *each = LIST_FIRST(&block->mappings); each; each = LIST_NEXT(each, of_block))
            if ((!best || each->address < best->address) && fits_slot(wanted, division_of(each), offset) &&
                !gs_mapping_has_used_slot(each, each->address + offset))
                best = each;
        if (!best || take_slot(wanted, best, offset))
            return best;
    }
}

static division smallest_division(const request *wanted, const gs_block *block, uint64_t offset)
{
    division slots = {.size_class = wanted->layout.size_class};
    while (!fits_slot(wanted, slots, offset)) {
        slots.offset += GS_PAGE_BYTES;
        if (slots.offset >> slots.size_class)
            slots = (division){.size_class = slots.size_class + 1};
    }
    gs_layout alone = gs_layout_alone(GS_PAGE_BYTES);
    bool has_one_slot = block->size_bytes == GS_PAGE_BYTES && slots.size_class >= GS_PAGE_SHIFT;
    return has_one_slot ? (division){alone.size_class, alone.before_bytes} : slots;
}

static bool find_first(gs_block *block, const request *wanted, uint64_t *offset)
{
    if (!block || !gs_granules_may_fit(&block->granules, footprint_of(wanted)))
        return false;
    if (find_between(block, wanted, 0, block->size_bytes, offset))
        return true;
    gs_granules_note_no_room(&block->granules, footprint_of(wanted));
    return false;
}

static bool has_room(gs_block *block, request *wanted)
{
    uint64_t offset;
    return find_first(block, wanted, &offset);
}

static bool pack_with_old_mappings(request *wanted, gs_block *block)
{
    uint64_t offset;
    bool is_found = find_first(block, wanted, &offset);
    for (unsigned tried = 0; is_found && tried < GAPS_TO_TRY; tried++) {
        if (pack_with_old_mapping(wanted, block, offset))
            return true;
        uint64_t next = gs_granules_end_of_gap(&block->granules, offset);
        is_found = find_between(block, wanted, next + wanted->zone_bytes, block->size_bytes, &offset);
    }
    return false;
}

static bool pack_in(request *wanted, gs_block *block)
{
    uint64_t offset;
    if (!find_first(block, wanted, &offset))
        return false;
    if (pack_with_old_mapping(wanted, block, offset))
        return true;
    division slots = smallest_division(wanted, block, offset);
    /* An object of another class may have the slot's entry in the table. */
    for (unsigned tried = 0; tried < MAPPINGS_TO_TRY; tried++) {
        gs_mapping *mapping = gs_mapping_create(wanted->heap, block, slots.size_class, slots.offset);
        if (!mapping || take_slot(wanted, mapping, offset))
            return mapping;
    }
    return false;
}

static bool has_ample_room(gs_block *block, request *wanted)
{
    return gs_granules_may_fit(&block->granules, OBJECTS_PER_MAPPING * footprint_of(wanted)) && has_room(block, wanted);
}

static bool is_vacant_beyond(const gs_mappings *heap, uint64_t extra_bytes)
{
    return heap->shared_bytes - heap->taken_bytes >= heap->shared_bytes / MOST_VACANT_SHARE + extra_bytes;
}

static bool pack_in_used_block(request *wanted, gs_block *recent)
{
    const gs_mappings *heap = wanted->heap;
    bool is_wasteful = is_vacant_beyond(heap, 0);
    return pack_with_old_mappings(wanted, recent) || (is_wasteful && pack_in(wanted, recent)) ||
           pack_in(wanted, heap->newest_shared) ||
           pack_in(wanted, find_block(wanted, is_wasteful ? has_room : has_ample_room, BLOCKS_TO_TRY));
}

static uint64_t size_of_next_block(const request *wanted)
{
    uint64_t bytes = GS_PAGE_BYTES;
    while (!wanted->is_in_loop && wanted->size_bytes <= MOST_BYTES_IN_LARGE_BLOCK && bytes < LARGEST_BLOCK_BYTES &&
           2 * bytes <= wanted->size_bytes * OBJECTS_PER_BLOCK &&
           2 * bytes <= wanted->heap->shared_bytes / BLOCKS_PER_HEAP)
        bytes *= 2;
    return bytes;
}

static bool has_many_slots_in_page(const request *wanted)
{
    return GS_PAGE_BYTES >> wanted->layout.size_class >= OBJECTS_PER_MAPPING;
}

/* A page has so few of the largest slots that a loop would spend its time on mapping. */
static bool wants_large_slab(const request *wanted)
{
    const gs_mappings *heap = wanted->heap;
    return wanted->is_in_loop && !has_many_slots_in_page(wanted) && heap->shared_bytes <= SMALL_HEAP_BYTES &&
           heap->needed_bytes + LARGE_SLAB_BYTES <= heap->peak_needed_bytes;
}

static bool place(request *wanted, bool spreads)
{
    gs_mappings *heap = wanted->heap;
    gs_block *recent = TAILQ_FIRST(&heap->shared); /* where the last free was, before a search turns the queue */
    bool may_pack = wanted->size_bytes >= LEAST_PACKED_BYTES;
    unsigned tries = may_pack && !wanted->is_in_loop ? BLOCKS_TO_TRY_BEFORE_PACKING : BLOCKS_TO_TRY;
    if (spreads && (spread_in_slab(wanted, heap->latest[wanted->layout.size_class]) ||
                    spread_in_new_slab(wanted, find_block(wanted, suits_slab, tries))))
        return true;
    if (wants_large_slab(wanted) && spread_in_new_slab(wanted, gs_block_obtain(heap, LARGE_SLAB_BYTES, true)))
        return true;
    /* A loop would get the same gap each time, and a new mapping for it. */
    bool wants_fresh_page =
        wanted->is_in_loop && has_many_slots_in_page(wanted) && !is_vacant_beyond(heap, GS_PAGE_BYTES);
    if (may_pack && !wants_fresh_page && pack_in_used_block(wanted, recent))
        return true;
    /* The device may have no more than a page left. */
    uint64_t block_bytes = size_of_next_block(wanted);
    gs_block *block = gs_block_obtain(heap, block_bytes, true);
    if (!block && block_bytes > GS_PAGE_BYTES)
        block = gs_block_obtain(heap, GS_PAGE_BYTES, true);
    return block && spreads && suits_slab(block, wanted) ? spread_in_new_slab(wanted, block) : pack_in(wanted, block);
}

uint64_t gs_pack(gs_mappings *heap, uint64_t size_bytes, gs_red_zones red_zones, gs_mapping **mapping)
{
    request wanted = {heap, size_bytes, red_zones.before_bytes, .layout = gs_layout_in_slab(size_bytes)};
    gs_class_history *history = &heap->histories[wanted.layout.size_class];
    bool replaces = history->unmatched_frees;
    history->unmatched_frees -= replaces;
    heap->temporaries = history->last_base ? 0 : heap->temporaries + 1;
    wanted.is_in_loop = replaces && heap->temporaries > TEMPORARIES_OF_LOOP;
    if (!place(&wanted, replaces || size_bytes < LEAST_PACKED_BYTES || heap->shared_bytes <= SMALL_HEAP_BYTES))
        return 0;
    *mapping = wanted.mapping;
    return history->last_base = wanted.base;
}

void gs_pack_note_free(gs_mappings *heap, uint64_t base, uint64_t size_bytes)
{
    gs_class_history *history = &heap->histories[gs_layout_in_slab(size_bytes).size_class];
    history->unmatched_frees += history->unmatched_frees < MOST_FREES_KEPT;
    if (history->last_base == base)
        history->last_base = 0;
}
