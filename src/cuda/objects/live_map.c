#include "cuda/objects/live_map.h"

#include <stdlib.h>

enum {
    NODE_MARK = GS_LIVE_FANOUT - 1,
    LEAF_WORDS = sizeof(gs_live_leaf) / sizeof(uint32_t),
    FIRST_VACANT_WORD = 2 * GS_LIVE_FANOUT, /* after the empty leaf and the root */
    TOP_SHIFT = GS_LIVE_ADDRESS_BITS - GS_LIVE_DIGIT_BITS,
    LONGEST_COPY_BYTES = 1 << 20,
    FREED_AND_ERASED = 2, /* for `is_freed`, once no node has the leaf */
};

typedef struct {
    uint64_t first, last;
} span;

static bool is_node(uint32_t cell)
{
    return cell & NODE_MARK;
}

static uint32_t *words_of(const gs_live_map *map, uint32_t cell)
{
    return map->words + (cell >> GS_LIVE_DIGIT_BITS);
}

static gs_live_leaf *leaf_of(const gs_live_map *map, uint32_t cell)
{
    return (gs_live_leaf *)words_of(map, cell);
}

static uint64_t own_bytes(const gs_live_leaf *leaf)
{
    return leaf->size_bytes - leaf->following_bytes;
}

static span span_of(const gs_live_map *map, uint32_t leaf)
{
    return (span){leaf_of(map, leaf)->base, leaf_of(map, leaf)->base + own_bytes(leaf_of(map, leaf)) - 1};
}

static span overlap(span a, span b)
{
    return (span){a.first > b.first ? a.first : b.first, a.last < b.last ? a.last : b.last};
}

static span child_span(uint64_t start, int shift, uint64_t digit)
{
    return (span){start + (digit << shift), start + ((digit + 1) << shift) - 1};
}

static void set(uint32_t *cell, uint32_t value) // NOLINT(readability-non-const-parameter)
{
    __atomic_store_n(cell, value, __ATOMIC_RELEASE);
}

/* A node's memory is never reused for a leaf, so a kernel that follows a stale cell still reads only cells. Returns
 * 0 if there is no room. */
static uint32_t take(gs_live_map *map, bool wants_node)
{
    gs_spare_units *spares = wants_node ? &map->spare_nodes : &map->spare_leaves;
    if (spares->count)
        return spares->words[--spares->count];
    uint32_t word = map->used_words ? map->used_words : FIRST_VACANT_WORD;
    uint32_t end = word + (wants_node ? GS_LIVE_FANOUT : LEAF_WORDS);
    if (2 * sizeof(uint32_t) * end > map->capacity_bytes)
        map->wants_room = true;
    if (sizeof(uint32_t) * end > map->capacity_bytes) {
        map->lacks_objects = true;
        return 0;
    }
    map->used_words = end;
    return word << GS_LIVE_DIGIT_BITS | (wants_node ? NODE_MARK : 0);
}

static void give_back(gs_live_map *map, uint32_t cell)
{
    gs_spare_units *spares = is_node(cell) ? &map->spare_nodes : &map->spare_leaves;
    if (spares->count == spares->capacity) {
        uint32_t *words = reallocarray(spares->words, 2 * spares->capacity + GS_LIVE_FANOUT, sizeof *words);
        if (!words)
            return;
        spares->words = words;
        spares->capacity = 2 * spares->capacity + GS_LIVE_FANOUT;
    }
    spares->words[spares->count++] = cell;
}

/* Replaces the leaf in this cell by a new node, whose cells point to the leaf wherever it overlaps them. */
static bool split(gs_live_map *map, uint32_t *cell, uint64_t start, int shift)
{
    uint32_t node = take(map, true);
    for (uint64_t digit = 0; node && digit < GS_LIVE_FANOUT; digit++) {
        span shared = overlap(child_span(start, shift, digit), span_of(map, *cell));
        words_of(map, node)[digit] = shared.first <= shared.last ? *cell : 0;
    }
    if (node)
        set(cell, node);
    return node;
}

/* `part` is the leaf's share of the node, which starts at `start`. */
static void paint(gs_live_map *map, uint32_t node, uint64_t start, int shift, span part, uint32_t leaf)
{
    while (!((part.first ^ part.last) >> shift) && is_node(words_of(map, node)[(part.first - start) >> shift])) {
        node = words_of(map, node)[(part.first - start) >> shift];
        start = part.first >> shift << shift;
        shift -= GS_LIVE_DIGIT_BITS;
    }
    for (uint64_t digit = (part.first - start) >> shift; digit <= (part.last - start) >> shift; digit++) {
        uint32_t *cell = &words_of(map, node)[digit];
        span whole = child_span(start, shift, digit);
        span own = overlap(whole, part);
        span other = *cell && !is_node(*cell) ? overlap(whole, span_of(map, *cell)) : own;
        if (!is_node(*cell) && other.first >= own.first && other.last <= own.last)
            set(cell, leaf);
        else if (is_node(*cell) || split(map, cell, whole.first, shift - GS_LIVE_DIGIT_BITS))
            paint(map, *cell, whole.first, shift - GS_LIVE_DIGIT_BITS, own, leaf);
    }
}

/* Returns whether the node is left empty. */
static bool erase(gs_live_map *map, uint32_t node, uint64_t start, int shift, span part, uint32_t leaf)
{
    uint32_t *cells = words_of(map, node);
    bool has_erased = false;
    for (uint64_t digit = (part.first - start) >> shift; digit <= (part.last - start) >> shift; digit++) {
        uint32_t cell = cells[digit];
        span whole = child_span(start, shift, digit);
        if (is_node(cell) ? !erase(map, cell, whole.first, shift - GS_LIVE_DIGIT_BITS, overlap(whole, part), leaf)
                          : cell != leaf)
            continue;
        set(&cells[digit], 0);
        has_erased = true;
        if (is_node(cell))
            give_back(map, cell);
    }
    if (!has_erased)
        return false;
    uint32_t any = 0;
    for (size_t digit = 0; digit < GS_LIVE_FANOUT; digit++)
        any |= cells[digit];
    return !any;
}

const gs_live_leaf *gs_live_map_find(const gs_live_map *map, uint64_t address)
{
    uint32_t cell = GS_LIVE_ROOT;
    for (int shift = TOP_SHIFT; is_node(cell); shift -= GS_LIVE_DIGIT_BITS)
        cell = words_of(map, cell)[address >> shift & NODE_MARK];
    return leaf_of(map, cell);
}

/* Returns 0 if the map lacks it. */
static uint32_t leaf_for(const gs_live_map *map, uint64_t base, uint64_t size_bytes)
{
    const gs_live_leaf *leaf = gs_live_map_find(map, base);
    return leaf->base == base && own_bytes(leaf) == size_bytes ? leaf->cell : 0;
}

/* Brings up to date the parts that run up to this address without a gap. */
static void join_parts(gs_live_map *map, uint64_t end)
{
    for (;;) {
        const gs_live_leaf *next = gs_live_map_find(map, end);
        uint64_t following = next->is_part && next->base == end ? next->size_bytes : 0;
        following = following < LONGEST_COPY_BYTES ? following : LONGEST_COPY_BYTES;
        gs_live_leaf *part = leaf_of(map, gs_live_map_find(map, end - 1)->cell);
        if (!part->is_part || part->base + own_bytes(part) != end || part->following_bytes == following)
            return;
        __atomic_store_n(&part->size_bytes, own_bytes(part) + following, __ATOMIC_RELEASE);
        part->following_bytes = (uint32_t)following;
        end = part->base;
    }
}

static void add(gs_live_map *map, uint64_t base, uint64_t size_bytes, bool is_part)
{
    if (!size_bytes || (base | size_bytes | (base + size_bytes - 1)) >> GS_LIVE_ADDRESS_BITS)
        return;
    uint32_t leaf = leaf_for(map, base, size_bytes);
    if (!leaf || leaf_of(map, leaf)->is_freed) {
        leaf = take(map, false);
        if (!leaf)
            return;
        *leaf_of(map, leaf) = (gs_live_leaf){.cell = leaf, .is_part = is_part, .base = base, .size_bytes = size_bytes};
    }
    paint(map, GS_LIVE_ROOT, 0, TOP_SHIFT, span_of(map, leaf), leaf);
}

void gs_live_map_add(gs_live_map *map, uint64_t base, uint64_t size_bytes)
{
    add(map, base, size_bytes, false);
}

void gs_live_map_add_part(gs_live_map *map, uint64_t base, uint64_t size_bytes)
{
    add(map, base, size_bytes, true);
    join_parts(map, base + size_bytes);
    join_parts(map, base);
}

/* An expired leaf is not recycled here, but when it leaves the `freed` ring. */
void gs_live_map_remove(gs_live_map *map, uint64_t base, uint64_t size_bytes)
{
    uint32_t leaf = leaf_for(map, base, size_bytes);
    if (!leaf)
        return;
    erase(map, GS_LIVE_ROOT, 0, TOP_SHIFT, span_of(map, leaf), leaf);
    if (leaf_of(map, leaf)->is_part)
        join_parts(map, base);
    if (leaf_of(map, leaf)->is_freed)
        leaf_of(map, leaf)->is_freed = FREED_AND_ERASED;
    else
        give_back(map, leaf);
}

void gs_live_map_expire(gs_live_map *map, uint64_t base, uint64_t size_bytes)
{
    uint32_t leaf = leaf_for(map, base, size_bytes);
    if (!leaf || leaf_of(map, leaf)->is_freed)
        return;
    leaf_of(map, leaf)->is_freed = true;
    uint32_t *oldest = &map->freed[map->freed_count++ % GS_LIVE_MAP_FREED_KEPT];
    if (*oldest && leaf_of(map, *oldest)->is_freed != FREED_AND_ERASED)
        erase(map, GS_LIVE_ROOT, 0, TOP_SHIFT, span_of(map, *oldest), *oldest);
    if (*oldest)
        give_back(map, *oldest);
    *oldest = leaf;
}

void gs_live_map_admit_unseen(gs_live_map *map)
{
    gs_live_leaf *unseen = leaf_of(map, GS_LIVE_UNSEEN_WORD << GS_LIVE_DIGIT_BITS);
    unseen->base = GS_UNSEEN_BASE;
    __atomic_store_n(&unseen->size_bytes, (UINT64_C(1) << GS_LIVE_ADDRESS_BITS) - GS_UNSEEN_BASE, __ATOMIC_RELEASE);
}

void gs_live_map_release(gs_live_map *map)
{
    free(map->spare_nodes.words);
    free(map->spare_leaves.words);
}
