/* An update copies the paths to the leaves that changes touch, and puts a balanced tree in place of each such leaf.
 * Where that would get too deep, it rebuilds the smallest subtree around it that leaves room to grow. */
#include "cuda/bounds/snapshot_tree.h"

#include <stdlib.h>
#include <string.h>

enum { SPARE_DEPTH = 4, INTERVALS_PER_CHANGE = 8, FEW_CHANGES = 16 };

typedef struct {
    gs_snapshot_tree *tree;
    gs_tree_store *store;
    bool has_failed;
    uint64_t cut_start, cut_end; /* the addresses of the cutter's intervals */
    size_t first;                /* of those, the first that the last place had */
} writer;

/* The addresses of a subtree, and how many nodes its paths may have. */
typedef struct {
    uint64_t start, end;
    unsigned depth;
} place;

static bool is_leaf(uint32_t cell)
{
    return cell & 1;
}

static const void *item_at(const gs_tree_store *store, uint32_t cell)
{
    return store->words + (cell - is_leaf(cell) - store->first_cell);
}

static inline uint32_t append(writer *out, const void *item, size_t size_bytes)
{
    gs_tree_store *store = out->store;
    uint32_t word = store->used_words;
    out->has_failed |= size_bytes / GS_CELL_BYTES > store->capacity_words - word;
    if (out->has_failed)
        return 0;
    memcpy(store->words + word, item, size_bytes);
    store->used_words += (uint32_t)(size_bytes / GS_CELL_BYTES);
    return store->first_cell + word;
}

static uint32_t add_node(writer *out, uint64_t key, uint32_t below, uint32_t at_or_above)
{
    return append(out, &(gs_snapshot_node){key, below, at_or_above}, sizeof(gs_snapshot_node));
}

static uint32_t add_leaf(writer *out, const gs_described_leaf *leaf)
{
    uint64_t base = leaf->bounds.own.base;
    if (!base)
        return GS_NO_LEAF;
    out->tree->classes |= gs_snapshot_class_bit(base) | gs_snapshot_class_bit(base + leaf->bounds.size_bytes);
    return append(out, leaf, sizeof *leaf) + 1;
}

static uint32_t add_balanced(writer *out, const gs_address_interval *intervals, size_t count)
{
    if (count == 1)
        return add_leaf(out, &intervals->leaf);
    size_t half = count / 2;
    uint32_t below = add_balanced(out, intervals, half);
    return add_node(out, intervals[half].start, below, add_balanced(out, intervals + half, count - half));
}

/* A third more than a balanced tree has, so that rebuilds are rare. */
static unsigned depth_for(size_t count)
{
    unsigned balanced = count > 1 ? 64 - (unsigned)__builtin_clzll(count - 1) : 0;
    return balanced + balanced / 3;
}

/* Returns how many intervals the place has. It cuts ahead as far as `end`, for the places that come next. */
static size_t cut(writer *out, place at, uint64_t end, const gs_address_interval **intervals)
{
    gs_interval_cutter *cutter = &out->tree->cutter;
    if (at.start < out->cut_start || at.end > out->cut_end) {
        out->cut_start = at.start;
        out->cut_end = end > at.end ? end : at.end;
        out->has_failed = out->has_failed || !gs_intervals_cut(cutter, out->cut_start, out->cut_end);
    }
    if (out->has_failed)
        return 0;
    const gs_address_interval *all = (const gs_address_interval *)(const void *)cutter->intervals.bytes;
    size_t count = cutter->intervals.length / sizeof *all;
    out->first = at.start == out->cut_start || at.start < all[out->first].start ? 0 : out->first;
    while (out->first + 1 < count && all[out->first + 1].start <= at.start)
        out->first++;
    size_t past = out->first + 1;
    while (past < count && all[past].start < at.end)
        past++;
    *intervals = all + out->first;
    return past - out->first;
}

static bool is_same_leaf(const gs_tree_store *store, uint32_t cell, const gs_described_leaf *leaf)
{
    return cell == GS_NO_LEAF ? !leaf->bounds.own.base
                              : is_leaf(cell) && memcmp(item_at(store, cell), leaf, sizeof *leaf) == 0;
}

/* This and the next return 0 if the subtree does not fit its place. */
static uint32_t rebuild(writer *out, uint32_t cell, place at, const gs_change *last)
{
    const gs_address_interval *intervals;
    size_t count = cut(out, at, last->end, &intervals);
    if (!count || depth_for(count) > at.depth)
        return 0;
    return count == 1 && is_same_leaf(out->store, cell, &intervals->leaf) ? cell : add_balanced(out, intervals, count);
}

/* The changes are in order, and each reaches into the place. There is at least one. */
static uint32_t update(writer *out, uint32_t cell, place at, const gs_change *changes, size_t count)
{
    if (is_leaf(cell))
        return rebuild(out, cell, at, &changes[count - 1]);
    const gs_snapshot_node *node = item_at(out->store, cell);
    size_t lower_count = 0;
    while (lower_count < count && changes[lower_count].start < node->key)
        lower_count++;
    size_t first_upper = lower_count - (lower_count && changes[lower_count - 1].end > node->key);
    uint32_t used_words = out->store->used_words;
    uint32_t below = node->below;
    uint32_t above = node->at_or_above;
    if (lower_count)
        below = update(out, below, (place){at.start, node->key, at.depth - 1}, changes, lower_count);
    if (below && first_upper < count)
        above =
            update(out, above, (place){node->key, at.end, at.depth - 1}, changes + first_upper, count - first_upper);
    if (below && above)
        return below == node->below && above == node->at_or_above ? cell : add_node(out, node->key, below, above);
    out->store->used_words = used_words;
    return rebuild(out, cell, at, &changes[count - 1]);
}

static int compare_starts(const void *a, const void *b)
{
    uint64_t first = ((const gs_change *)a)->start;
    uint64_t second = ((const gs_change *)b)->start;
    return (first > second) - (first < second);
}

static uint64_t end_of_leaf(const writer *out, uint64_t address)
{
    uint64_t end = UINT64_MAX;
    for (uint32_t cell = out->tree->root; !is_leaf(cell);) {
        const gs_snapshot_node *node = item_at(out->store, cell);
        uint64_t below = -(uint64_t)(address < node->key); /* a mask, since a branch would be mispredicted */
        end ^= (end ^ node->key) & below;
        cell = node->at_or_above ^ ((node->at_or_above ^ node->below) & (uint32_t)below);
    }
    return end;
}

/* Each then ends with a leaf. Returns how many are left. */
static size_t sort_and_merge(const writer *out, gs_change *changes, size_t count)
{
    size_t kept = 0;
    qsort(changes, count, sizeof *changes, compare_starts);
    for (size_t i = 0; i < count; i++) {
        gs_change affected = gs_intervals_affected_by(changes[i]);
        affected.end = end_of_leaf(out, affected.end - 1);
        if (!kept || affected.start > changes[kept - 1].end)
            changes[kept++] = affected;
        else if (affected.end > changes[kept - 1].end)
            changes[kept - 1].end = affected.end;
    }
    return kept;
}

static place whole_place(const gs_snapshot_tree *tree)
{
    unsigned depth = depth_for(tree->interval_count) + SPARE_DEPTH;
    return (place){0, UINT64_MAX, depth < GS_SNAPSHOT_DEPTH ? depth : GS_SNAPSHOT_DEPTH};
}

/* Returns 0 if the tree is better made anew. */
static uint32_t follow_changes(writer *out)
{
    gs_snapshot_tree *tree = out->tree;
    tree->changes.length = 0;
    bool is_known = true;
    for (gs_change_log log = 0; log <= (tree->cutter.has_blocks ? GS_CHANGES_OF_BLOCKS : 0); log++)
        is_known &= gs_changes_read(log, &tree->cursors[log], &tree->changes);
    if (!is_known || !tree->root || !tree->changes.length)
        return is_known ? tree->root : 0;
    gs_change *changes = (gs_change *)(void *)tree->changes.bytes;
    size_t count = sort_and_merge(out, changes, tree->changes.length / sizeof *changes);
    return count > tree->interval_count / INTERVALS_PER_CHANGE + FEW_CHANGES
               ? 0
               : update(out, tree->root, whole_place(tree), changes, count);
}

static uint32_t make_whole(writer *out)
{
    gs_snapshot_tree *tree = out->tree;
    const gs_address_interval *intervals;
    tree->interval_count = cut(out, whole_place(tree), 0, &intervals);
    tree->classes = 0;
    out->has_failed |= gs_snapshot_tree_words(tree) > out->store->capacity_words - out->store->used_words;
    return out->has_failed ? 0 : add_balanced(out, intervals, tree->interval_count);
}

bool gs_snapshot_tree_update(gs_snapshot_tree *tree, gs_tree_store *store)
{
    writer out = {tree, .store = store};
    uint32_t used_words = store->used_words;
    tree->root = follow_changes(&out);
    if (!tree->root || out.has_failed) {
        store->used_words = used_words;
        out = (writer){tree, .store = store};
        tree->root = make_whole(&out);
    }
    return tree->root;
}

size_t gs_snapshot_tree_words(const gs_snapshot_tree *tree)
{
    return tree->interval_count * (sizeof(gs_snapshot_node) + sizeof(gs_described_leaf)) / GS_CELL_BYTES;
}

void gs_snapshot_tree_release(gs_snapshot_tree *tree)
{
    gs_interval_cutter_release(&tree->cutter);
    gs_text_release(&tree->changes);
}

const gs_described_leaf *gs_snapshot_tree_find(const gs_tree_store *store, uint32_t root, uint64_t address)
{
    uint32_t last_word = store->capacity_words - (uint32_t)(sizeof(gs_described_leaf) / GS_CELL_BYTES);
    uint32_t cell = root;
    for (unsigned depth = 0; depth <= GS_SNAPSHOT_DEPTH && cell - store->first_cell < store->capacity_words; depth++) {
        if (is_leaf(cell))
            return cell - 1 - store->first_cell <= last_word ? item_at(store, cell) : NULL;
        const gs_snapshot_node *node = item_at(store, cell);
        cell = address < node->key ? node->below : node->at_or_above;
    }
    return NULL;
}
