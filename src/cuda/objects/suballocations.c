#include "cuda/objects/suballocations.h"

#include <stdatomic.h>
#include <string.h>

#include "base/hash.h"
#include "base/ranges.h"
#include "cuda/objects/changes.h"
#include "cuda/objects/exported.h"
#include "cuda/objects/imported.h"
#include "cuda/objects/predecessors.h"
#include "cuda/objects/serials.h"
#include "runtime/hot_memory.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

enum { MAX_RECORDS = 1 << 22, SHORTCUTS = 1 << 14 };

/* The reuse of a block mostly needs only the first cache line, which ends with `below`. */
typedef struct record {
    gs_range range; /* first, so that a gs_range pointer can be cast to this struct */
    gs_stack_id allocated, freed;
    uint32_t allocated_date, freed_date, generation;
    uint8_t pool;
    bool is_freed, is_kept, is_block;
    struct record *below, *above; /* its neighbours in the same tree, which spare searches; `above` also links spares */
    uint64_t least_bytes;         /* the size that earlier blocks of a graph's pool still need */
} record;

/* Taken inside the objects' lock, so never the other way round. */
static gs_mutex lock = GS_MUTEX(GS_RANK_SUBALLOCATIONS);
static gs_ranges blocks, graph_pools;
static size_t record_count;
static record *spares;
static gs_predecessors replaced;
static gs_change changed = {UINT64_MAX, 0}; /* since the lock was taken */
/* A cache of blocks, by an address in them. An entry may be out of date. */
static _Atomic(record *) shortcuts[SHORTCUTS];
static atomic_bool have_existed, need_trust, lost_cupy, are_off;
static atomic_int open_captures;
static _Thread_local bool is_trusted;

static uint64_t end_of(const gs_range *range)
{
    return range->base + range->size_bytes;
}

static gs_object object_of(const record *block, bool has_ended)
{
    return (gs_object){.base = block->range.base,
                       .size_bytes = block->range.size_bytes,
                       .allocated = block->allocated,
                       .freed = has_ended ? block->freed : 0,
                       .generation = block->generation,
                       .pool = block->pool};
}

static void note_change(const gs_range *range)
{
    gs_changes_note(GS_CHANGES_OF_BLOCKS, range->base, range->size_bytes);
    changed.start = range->base < changed.start ? range->base : changed.start;
    changed.end = end_of(range) > changed.end ? end_of(range) : changed.end;
}

/* Other processes must know of a change before the program can tell them of it. */
static void unlock_after_change(void)
{
    gs_change range = changed;
    changed = (gs_change){UINT64_MAX, 0};
    gs_mutex_unlock(&lock);
    if (gs_has_exported && are_off)
        gs_exported_give_up();
    else if (gs_has_exported && range.end)
        gs_exported_note_blocks(range.start, range.end);
}

static void make_neighbours(record *below, record *above)
{
    if (below)
        below->above = above;
    if (above)
        above->below = below;
}

static record *insert(gs_ranges *ranges, record value)
{
    record *entry = spares;
    if (entry)
        spares = entry->above;
    else if (record_count < MAX_RECORDS && (entry = gs_hot_alloc(sizeof *entry)))
        record_count++;
    if (entry) {
        *entry = value;
        entry->is_block = ranges == &blocks;
        record *below = (record *)gs_ranges_at_or_below(ranges, value.range.base);
        make_neighbours(entry, below ? below->above : (record *)gs_ranges_above(ranges, value.range.base));
        make_neighbours(below, entry);
        gs_ranges_insert(ranges, &entry->range);
        note_change(&entry->range);
    }
    return entry;
}

static void remember(const record *old)
{
    if (old->is_freed)
        gs_predecessors_add(&replaced, (gs_predecessor){old->range.base, old->range.size_bytes, old->allocated,
                                                        old->freed, old->freed_date, old->pool});
}

static void discard(gs_ranges *ranges, gs_range *range)
{
    record *entry = (record *)range;
    remember(entry);
    make_neighbours(entry->below, entry->above);
    note_change(range);
    gs_ranges_remove(ranges, range);
    *entry = (record){.above = spares};
    spares = entry;
}

static void discard_range(gs_ranges *ranges, uint64_t base, uint64_t size_bytes)
{
    for (gs_range *range; (range = gs_ranges_overlapping(ranges, base, size_bytes));)
        discard(ranges, range);
}

static bool holds(const record *block, uint64_t address)
{
    return block && address - block->range.base < block->range.size_bytes;
}

static _Atomic(record *) *shortcut_for(uint64_t address)
{
    return &shortcuts[gs_hash_word(address) % SHORTCUTS];
}

/* Needs no lock. */
static inline void prefetch_holder(uint64_t address)
{
    __builtin_prefetch(atomic_load_explicit(shortcut_for(address), memory_order_relaxed));
}

static record *holder_of(uint64_t address)
{
    _Atomic(record *) *shortcut = shortcut_for(address);
    record *known = atomic_load_explicit(shortcut, memory_order_relaxed);
    if (holds(known, address) && known->is_block)
        return known;
    known = (record *)gs_ranges_at_or_below(&blocks, address);
    atomic_store_explicit(shortcut, known, memory_order_relaxed);
    return holds(known, address) ? known : NULL;
}

/* Marks the range as a graph's pool. Blocks that were freed earlier are revived, since the graph may still use them. */
static void give_to_graphs(uint64_t base, uint64_t end)
{
    const gs_range *known = gs_ranges_at_or_below(&graph_pools, base);
    if (known && end_of(known) >= end)
        return;
    discard_range(&graph_pools, base, end - base);
    are_off |= !insert(&graph_pools, (record){.range = {.base = base, .size_bytes = end - base}});
    for (gs_range *range = gs_ranges_above(&blocks, base - 1); range && range->base < end;
         range = gs_ranges_above(&blocks, range->base)) {
        ((record *)range)->is_kept = true;
        ((record *)range)->is_freed = false;
    }
}

static void add_kept(record block)
{
    uint64_t start = block.range.base;
    uint64_t earlier_end = start;
    for (gs_range *range; (range = gs_ranges_overlapping(&blocks, block.range.base, block.range.size_bytes));) {
        start = range->base < start ? range->base : start;
        earlier_end = end_of(range) > earlier_end ? end_of(range) : earlier_end;
        discard(&blocks, range);
    }
    uint64_t end = end_of(&block.range) > earlier_end ? end_of(&block.range) : earlier_end;
    block.range = (gs_range){.base = start, .size_bytes = end - start};
    block.least_bytes = earlier_end - start;
    block.is_kept = true;
    are_off |= !insert(&blocks, block);
}

/* A new block mostly starts in an old one, and taking over that record needs no search. */
static bool renew(record block)
{
    uint64_t base = block.range.base;
    uint64_t size_bytes = block.range.size_bytes;
    gs_mutex_lock(&lock);
    record *last = holder_of(base);
    bool is_renewed = last && !last->is_kept && !gs_ranges_overlapping(&graph_pools, base, size_bytes);
    if (is_renewed) {
        bool grows = base + size_bytes > end_of(&last->range);
        remember(last);
        while (grows && last->above && last->above->range.base - base < size_bytes)
            discard(&blocks, &last->above->range);
        note_change(&last->range);
        last->range.base = base;
        last->range.size_bytes = size_bytes;
        if (grows)
            note_change(&last->range);
        block.range = last->range;
        block.is_block = true;
        memcpy(last, &block, offsetof(record, below));
    }
    unlock_after_change();
    return is_renewed;
}

static void note_block(void)
{
    if (!have_existed)
        gs_observe_first_block();
    have_existed = true;
}

static void add(gs_pool_kind pool, uint64_t base, uint64_t size_bytes)
{
    if (!size_bytes || base + size_bytes < base)
        return;
    prefetch_holder(base);
    record block = {.range = {.base = base, .size_bytes = size_bytes}, .allocated = gs_stack_capture_briefly()};
    block.pool = pool;
    block.allocated_date = gs_last_launch_serial();
    /* Two threads may get the same number, which does no harm. */
    static _Atomic uint32_t last_generation;
    block.generation = atomic_load_explicit(&last_generation, memory_order_relaxed) + 1;
    atomic_store_explicit(&last_generation, block.generation, memory_order_relaxed);
    bool is_captured = open_captures > 0;
    gs_object first;
    if ((!is_captured && renew(block)) || !gs_objects_find(base, &first))
        return;
    gs_object last = first;
    if (is_captured && !gs_objects_find(base + size_bytes - 1, &last))
        last = first;
    gs_mutex_lock(&lock);
    note_block();
    if (is_captured)
        give_to_graphs(first.base, last.base + last.size_bytes);
    if (gs_ranges_overlapping(&graph_pools, base, size_bytes)) {
        add_kept(block);
    } else {
        discard_range(&blocks, base, size_bytes);
        insert(&blocks, block);
    }
    unlock_after_change();
}

static void lose_cupy(void)
{
    gs_mutex_lock(&lock);
    lost_cupy = true;
    for (record *block = (record *)gs_ranges_above(&blocks, 0), *next; block; block = next) {
        next = block->above;
        if (block->pool != GS_CUPY_POOL)
            continue;
        gs_observe_forgotten_blocks(block->range.base, block->range.size_bytes);
        discard(&blocks, &block->range);
    }
    unlock_after_change();
}

void gs_suballocations_add(gs_pool_kind pool, uint64_t base, uint64_t size_bytes)
{
    if (pool == GS_CUPY_POOL && lost_cupy)
        return;
    add(pool, base, size_bytes);
    if (pool == GS_CUPY_POOL && lost_cupy)
        lose_cupy();
}

static void end_block(record *block, gs_stack_id freed)
{
    note_change(&block->range);
    block->is_freed = true;
    block->freed = freed;
    block->freed_date = gs_last_launch_serial();
}

/* A block that is known already keeps its dates. Its reuse is its owner's business, so no observer hears of its free.
 */
void gs_suballocations_adopt(const gs_object *block)
{
    gs_mutex_lock(&lock);
    note_block();
    record *known = holder_of(block->base);
    if (!known || known->range.base != block->base || known->range.size_bytes != block->size_bytes ||
        known->allocated != block->allocated || known->is_freed > block->is_freed) {
        discard_range(&blocks, block->base, block->size_bytes);
        gs_observe_forgotten_blocks(block->base, block->size_bytes);
        known = insert(&blocks, (record){.range = {.base = block->base, .size_bytes = block->size_bytes},
                                         .allocated = block->allocated,
                                         .allocated_date = gs_last_launch_serial(),
                                         .pool = block->pool});
    }
    if (known && block->is_freed && !known->is_freed)
        end_block(known, block->freed);
    unlock_after_change();
}

void gs_suballocations_trim(uint64_t base, uint64_t size_bytes)
{
    gs_mutex_lock(&lock);
    record *block = holder_of(base);
    if (block && !block->is_freed && size_bytes && (block->is_kept || block->range.base == base)) {
        note_change(&block->range);
        size_bytes += base - block->range.base;
        size_bytes = size_bytes > block->least_bytes ? size_bytes : block->least_bytes;
        block->range.size_bytes = size_bytes < block->range.size_bytes ? size_bytes : block->range.size_bytes;
    }
    unlock_after_change();
}

void gs_suballocations_resize(uint64_t base, uint64_t size_bytes)
{
    gs_mutex_lock(&lock);
    const record *block = holder_of(base);
    bool is_live = block && !block->is_freed && (block->is_kept || block->range.base == base);
    gs_pool_kind pool = is_live ? block->pool : GS_NO_POOL;
    gs_mutex_unlock(&lock);
    if (is_live && size_bytes)
        gs_suballocations_add(pool, base, size_bytes);
    else if (is_live)
        gs_suballocations_free(base);
}

static void mark_freed(record *block, gs_stack_id freed)
{
    if (block->is_kept || block->is_freed)
        return;
    end_block(block, freed);
    gs_object object = object_of(block, true);
    gs_observe_freed_block(&object, open_captures > 0);
    if (open_captures > 0)
        discard(&blocks, &block->range);
}

void gs_suballocations_free_range(uint64_t base, uint64_t size_bytes)
{
    gs_stack_id freed = gs_stack_capture_briefly();
    gs_mutex_lock(&lock);
    for (gs_range *range = gs_ranges_above(&blocks, base - 1), *next; range && range->base - base < size_bytes;
         range = next) {
        next = gs_ranges_above(&blocks, range->base);
        mark_freed((record *)range, freed);
    }
    unlock_after_change();
}

void gs_suballocations_free(uint64_t base)
{
    prefetch_holder(base);
    gs_stack_id freed = gs_stack_capture_briefly();
    gs_mutex_lock(&lock);
    record *block = holder_of(base);
    if (block && block->range.base == base)
        mark_freed(block, freed);
    unlock_after_change();
}

void gs_suballocations_forget_range(uint64_t base, uint64_t size_bytes)
{
    if (!have_existed)
        return;
    gs_mutex_lock(&lock);
    discard_range(&blocks, base, size_bytes);
    gs_observe_forgotten_blocks(base, size_bytes);
    const gs_range *pool = gs_ranges_at_or_below(&graph_pools, base);
    if (pool && pool->base == base && pool->size_bytes <= size_bytes)
        discard_range(&graph_pools, base, size_bytes);
    unlock_after_change();
}

void gs_suballocations_trust_this_thread(void)
{
    need_trust = is_trusted = true;
}

void gs_suballocations_note_capture(bool has_begun)
{
    open_captures += has_begun ? 1 : -1;
}

bool gs_suballocations_know_this_thread(void)
{
    return !are_off && (!need_trust || is_trusted || lost_cupy);
}

static bool can_be_trusted(void)
{
    static atomic_bool gap_is_sent;
    if (need_trust && !is_trusted && !lost_cupy)
        lose_cupy();
    if (are_off || lost_cupy)
        gs_send_gap_once(&gap_is_sent,
                         (gs_gap_event){.reason = "gpusan lost track of a memory pool, so an overflow from one of its "
                                                  "arrays into the next may be missed",
                                        .way = GS_WAY_CHECKED});
    return !are_off;
}

bool gs_suballocations_find(uint64_t address, gs_object *block)
{
    if (!have_existed || are_off)
        return false;
    gs_mutex_lock(&lock);
    const record *found = holder_of(address);
    bool is_found = found && !found->is_freed && !found->is_kept;
    if (is_found)
        *block = object_of(found, false);
    gs_mutex_unlock(&lock);
    return is_found;
}

bool gs_suballocations_find_any(uint64_t address, gs_object *block)
{
    gs_imported_refresh();
    if (!have_existed || !gs_suballocations_know_this_thread())
        return false;
    gs_mutex_lock(&lock);
    const record *found = holder_of(address);
    if (found) {
        *block = object_of(found, found->is_freed);
        block->is_freed = found->is_freed;
    }
    gs_mutex_unlock(&lock);
    return found != NULL;
}

bool gs_suballocations_is_for_graphs(uint64_t address)
{
    gs_mutex_lock(&lock);
    const record *found = holder_of(address);
    bool is_kept = found && found->is_kept;
    gs_mutex_unlock(&lock);
    return is_kept;
}

static const record *holder_before(const record *own, uint64_t word)
{
    if (!own)
        return holder_of(word - 1);
    const record *below = own->range.base == word ? own->below : NULL;
    return below && end_of(&below->range) == word ? below : NULL;
}

/* A pointer to where one block ends and the next begins could belong to either. */
static void narrow(gs_bounds *bounds)
{
    const record *own = holder_of(bounds->pointer);
    const record *lower = holder_before(own, bounds->pointer);
    if (lower && lower->is_freed)
        lower = NULL;
    if (own && own->is_freed && lower)
        own = NULL;
    if (own || lower) {
        bounds->base = (lower ? lower : own)->range.base;
        bounds->size_bytes = own && own->is_freed ? 0 : end_of(&(own ? own : lower)->range) - bounds->base;
    }
}

static inline bool may_be_in_block(const gs_bounds *bounds)
{
    return bounds->size_bytes && bounds->pointer - bounds->base <= bounds->size_bytes &&
           gs_objects_may_hold(bounds->pointer);
}

void gs_suballocations_narrow(gs_bounds *arguments, size_t count)
{
    gs_imported_refresh();
    if (!have_existed)
        return;
    /* Each step of a search is likely to miss the cache, so all the searches start together. */
    uint32_t candidates[count + 1];
    size_t candidate_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (may_be_in_block(&arguments[i])) {
            candidates[candidate_count++] = i;
            prefetch_holder(arguments[i].pointer);
        }
    }
    if (!candidate_count || !can_be_trusted())
        return;
    gs_mutex_lock(&lock);
    for (size_t i = 0; i < candidate_count; i++)
        narrow(&arguments[candidates[i]]);
    gs_mutex_unlock(&lock);
}

/* The pool may have given the block out again since the launch. */
bool gs_suballocations_explain(const gs_bounds *bounds, uint32_t launch_serial, gs_object *block)
{
    gs_object whole;
    if (!have_existed || !gs_objects_find(bounds->base, &whole))
        return false;
    gs_mutex_lock(&lock);
    const record *found = holder_of(bounds->pointer);
    found = found ? found : holder_of(bounds->base);
    bool is_same = found && (bounds->size_bytes ? end_of(&found->range) == bounds->base + bounds->size_bytes
                                                : found->is_freed && found->range.base == bounds->base);
    *block =
        (gs_object){.base = bounds->base, .size_bytes = bounds->size_bytes, .pool = found ? found->pool : GS_NO_POOL};
    bool is_known = is_same && (found->is_kept || gs_precedes_launch(found->allocated_date, launch_serial));
    if (is_known)
        *block = object_of(found, !bounds->size_bytes);
    else
        is_known = gs_predecessors_find(&replaced, bounds, launch_serial, block);
    gs_mutex_unlock(&lock);
    return is_same || is_known || (bounds->size_bytes && bounds->size_bytes < whole.size_bytes);
}

void gs_suballocations_list(uint64_t start, uint64_t end, gs_text *objects)
{
    gs_mutex_lock(&lock);
    const record *block = (const record *)gs_ranges_at_or_below(&blocks, start);
    for (block = block ? block : (const record *)gs_ranges_above(&blocks, start); block && block->range.base < end;
         block = block->above) {
        gs_object object = object_of(block, block->is_freed);
        object.is_freed = block->is_freed;
        gs_text_append(objects, &object, sizeof object);
    }
    gs_mutex_unlock(&lock);
}

bool gs_suballocations_are_followed(void)
{
    gs_imported_refresh();
    return have_existed && can_be_trusted();
}

bool gs_suballocations_exist(void)
{
    return have_existed;
}

bool gs_suballocations_start_at(uint64_t address)
{
    if (!have_existed)
        return false;
    gs_mutex_lock(&lock);
    const record *block = holder_of(address);
    bool is_start = block && block->range.base == address;
    gs_mutex_unlock(&lock);
    return is_start;
}

static bool predates(const gs_range *range, uint32_t launch_serial)
{
    return !range || gs_precedes_launch(((const record *)range)->allocated_date, launch_serial);
}

/* A block is forgotten only when a newer one overlaps it. The newer one would then be the next block below or above. */
gs_presence gs_suballocations_presence(const gs_object *allocation, uint64_t address, uint32_t launch_serial,
                                       gs_object *block)
{
    gs_presence presence = GS_IS_UNKNOWN;
    gs_imported_refresh();
    gs_mutex_lock(&lock);
    const record *holder = holder_of(address);
    if (are_off || !gs_ranges_overlapping(&blocks, allocation->base, allocation->size_bytes)) {
        presence = GS_WAS_LIVE;
    } else if (holder && predates(&holder->range, launch_serial)) {
        presence =
            holder->is_freed && gs_precedes_launch(holder->freed_date, launch_serial) ? GS_WAS_VACANT : GS_WAS_LIVE;
        *block = object_of(holder, false);
    } else if (predates(gs_ranges_at_or_below(&blocks, address), launch_serial) &&
               predates(gs_ranges_above(&blocks, address), launch_serial)) {
        presence = GS_WAS_VACANT;
    }
    gs_mutex_unlock(&lock);
    return presence;
}
