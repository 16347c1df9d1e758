#include "cuda/objects/block_uses.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/ranges.h"
#include "runtime/lock.h"

/* One use of each stream is not enough, since a launch may never access a block that it is given. */
enum { KEPT_IN_STREAM = 3, MAX_HISTORIES = 1 << 19, SHORTCUTS = 1 << 13, NO_STREAM = INT32_MAX };

typedef struct history {
    gs_range range; /* first, for casts. Once the block is freed, this is what later blocks have left of it */
    bool is_freed;
    gs_rivals *rivals; /* or NULL */
    gs_block_use_list uses;
    gs_object block; /* set when it is freed */
    struct history *next_spare;
} history;

static gs_mutex lock = GS_MUTEX(GS_RANK_BLOCK_USES);
static gs_ranges histories;
static gs_arena arena = {.limit_bytes = MAX_HISTORIES * sizeof(history)};
static history *spares;
static history *shortcuts[SHORTCUTS]; /* by base; an entry may be out of date */

static uint64_t end_of(const gs_range *range)
{
    return range->base + range->size_bytes;
}

static history *history_at(uint64_t base)
{
    history **shortcut = &shortcuts[gs_hash_word(base) % SHORTCUTS];
    if (!*shortcut || (*shortcut)->range.base != base)
        *shortcut = (history *)gs_ranges_at_or_below(&histories, base);
    return *shortcut && (*shortcut)->range.base == base ? *shortcut : NULL;
}

static history *live_history(const gs_object *block)
{
    history *found = history_at(block->base);
    return found && !found->is_freed ? found : NULL;
}

static history *insert(const history *value, uint64_t base, uint64_t end)
{
    history *added = spares ? spares : GS_NEW(&arena, history, 1);
    if (added) {
        spares = added->next_spare;
        *added = *value;
        added->range = (gs_range){.base = base, .size_bytes = end - base};
        added->rivals = NULL;
        gs_ranges_insert(&histories, &added->range);
    }
    return added;
}

static void discard(history *old)
{
    gs_ranges_remove(&histories, &old->range);
    free(old->rivals);
    old->range.base = 0;
    old->next_spare = spares;
    spares = old;
}

static bool is_older(const gs_block_use *use, const gs_block_use *other)
{
    return (int32_t)(use->work - other->work) < 0;
}

static unsigned count_in_stream(const gs_block_use_list *list, uint32_t stream_number, gs_block_use const **oldest)
{
    unsigned count = 0;
    for (const gs_block_use *use = list->items; use < list->items + list->count; use++)
        if (use->stream_number == stream_number && (!count++ || is_older(use, *oldest)))
            *oldest = use;
    return count;
}

/* Prefers a use that a later one of its stream stands for. */
static const gs_block_use *evict(gs_block_use_list *list)
{
    const gs_block_use *oldest = list->items;
    for (const gs_block_use *use = list->items; use < list->items + list->count; use++) {
        const gs_block_use *first = NULL;
        if (count_in_stream(list, use->stream_number, &first) > 1)
            return first;
        oldest = is_older(use, oldest) ? use : oldest;
    }
    list->lacks_stream = true;
    return oldest;
}

/* Returns the use's index, or GS_KEPT_BLOCK_USES if later ones stand for it. */
static size_t keep(gs_block_use_list *list, gs_block_use use)
{
    const gs_block_use *place = NULL;
    if (count_in_stream(list, use.stream_number, &place) < KEPT_IN_STREAM)
        place = list->count < GS_KEPT_BLOCK_USES ? &list->items[list->count++] : evict(list);
    else if (is_older(&use, place))
        return GS_KEPT_BLOCK_USES;
    size_t index = (size_t)(place - list->items);
    list->items[index] = use;
    return index;
}

static void add_rival(gs_rivals *rivals, gs_block_use use, const gs_object *block, uint32_t stream_number)
{
    size_t index = use.stream_number == stream_number ? GS_KEPT_BLOCK_USES : keep(&rivals->uses, use);
    if (index < GS_KEPT_BLOCK_USES)
        rivals->blocks[index] = *block;
}

static void add_rivals_in(const history *old, uint32_t stream_number, gs_rivals *rivals)
{
    for (uint32_t i = 0; old->rivals && i < old->rivals->uses.count; i++)
        add_rival(rivals, old->rivals->uses.items[i], &old->rivals->blocks[i], stream_number);
    if (!old->is_freed)
        return;
    for (uint32_t i = 0; i < old->uses.count; i++)
        add_rival(rivals, old->uses.items[i], &old->block, stream_number);
    rivals->uses.lacks_stream |= old->uses.lacks_stream;
}

/* What lies outside the range keeps its uses. */
static void cut_out(history *old, uint64_t base, uint64_t end)
{
    history rest = *old;
    discard(old);
    if (rest.is_freed && rest.range.base < base)
        insert(&rest, rest.range.base, base);
    if (rest.is_freed && end_of(&rest.range) > end)
        insert(&rest, end, end_of(&rest.range));
}

/* Pools mostly reuse a block as it was, which needs no search. */
static history *take_over(history *old, const gs_object *block, uint32_t stream_number, gs_rivals *rivals)
{
    if (old && old->range.size_bytes == block->size_bytes) {
        add_rivals_in(old, stream_number, rivals);
        old->is_freed = old->uses.lacks_stream = false;
        old->uses.count = 0;
        return old;
    }
    while ((old = (history *)gs_ranges_overlapping(&histories, block->base, block->size_bytes))) {
        add_rivals_in(old, stream_number, rivals);
        cut_out(old, block->base, block->base + block->size_bytes);
    }
    return insert(&(history){0}, block->base, block->base + block->size_bytes);
}

bool gs_block_uses_add(const gs_object *block, gs_block_use use, bool follows_host, gs_rivals *rivals)
{
    uint32_t stream_number = follows_host ? NO_STREAM : use.stream_number;
    rivals->uses.count = rivals->meetings = 0;
    rivals->uses.lacks_stream = false;
    gs_mutex_lock(&lock);
    history *own = history_at(block->base);
    if (own && !own->is_freed && own->range.size_bytes != block->size_bytes) {
        gs_block_use_list uses = own->uses; /* the pool has resized it */
        own = take_over(NULL, block, stream_number, rivals);
        if (own)
            own->uses = uses;
    } else if (!own || own->is_freed) {
        own = take_over(own, block, stream_number, rivals);
    } else if (own->rivals) {
        *rivals = *own->rivals;
    }
    if (own) {
        keep(&own->uses, use);
        free(own->rivals);
        own->rivals = NULL;
    }
    gs_mutex_unlock(&lock);
    rivals->uses.lacks_stream |= !own;
    return rivals->uses.count || rivals->uses.lacks_stream;
}

void gs_block_uses_keep_rivals(const gs_object *block, const gs_rivals *rivals)
{
    gs_mutex_lock(&lock);
    history *own = live_history(block);
    if (own && !own->rivals && (own->rivals = malloc(sizeof *rivals)))
        *own->rivals = *rivals;
    gs_mutex_unlock(&lock);
}

static bool has_other_stream(const history *known, uint32_t stream_number)
{
    const gs_block_use *unused = NULL;
    return known->rivals || count_in_stream(&known->uses, stream_number, &unused) < known->uses.count;
}

bool gs_block_uses_cross(const gs_object *block, uint32_t stream_number)
{
    gs_mutex_lock(&lock);
    const history *own = history_at(block->base);
    bool crosses = own && has_other_stream(own, stream_number);
    const gs_range *range = own && own->range.size_bytes >= block->size_bytes
                                ? NULL
                                : gs_ranges_at_or_below(&histories, block->base + block->size_bytes - 1);
    for (; range && end_of(range) > block->base && !crosses; range = gs_ranges_at_or_below(&histories, range->base - 1))
        crosses = has_other_stream((const history *)range, stream_number);
    gs_mutex_unlock(&lock);
    return crosses;
}

gs_block_use_list gs_block_uses_of(const gs_object *block)
{
    gs_mutex_lock(&lock);
    const history *own = live_history(block);
    gs_block_use_list uses = own ? own->uses : (gs_block_use_list){0};
    gs_mutex_unlock(&lock);
    return uses;
}

void gs_block_uses_note_free(const gs_object *block)
{
    gs_mutex_lock(&lock);
    history *own = live_history(block);
    if (own) {
        own->is_freed = true;
        own->block = *block;
    }
    gs_mutex_unlock(&lock);
}

void gs_block_uses_forget_range(uint64_t base, uint64_t size_bytes)
{
    gs_mutex_lock(&lock);
    for (gs_range *range; (range = gs_ranges_overlapping(&histories, base, size_bytes));)
        cut_out((history *)range, base, base + size_bytes);
    gs_mutex_unlock(&lock);
}
