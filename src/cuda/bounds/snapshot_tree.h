/* snapshot_tree.h: writes the trees of plan/snapshot.h. Words are only ever added to a store, so every earlier tree
 * stays as it was, and the next shares all that has not changed. Not thread-safe. */
#ifndef GS_CUDA_BOUNDS_SNAPSHOT_TREE_H
#define GS_CUDA_BOUNDS_SNAPSHOT_TREE_H
#include "cuda/bounds/intervals.h"

typedef struct {
    uint64_t *words;
    uint32_t first_cell; /* of the first word: even, and not 0 */
    uint32_t used_words, capacity_words;
} gs_tree_store;

/* Valid when zeroed, apart from the cutter's settings. */
typedef struct {
    uint32_t root;    /* 0 if there is none. Set it to that before changing to another store */
    uint64_t classes; /* for the launch header */
    gs_interval_cutter cutter;
    uint64_t cursors[GS_CHANGE_LOGS];
    gs_text changes;
    size_t interval_count; /* when it was last made whole */
} gs_snapshot_tree;

/* Makes the root show the present objects. Returns false, and leaves no root, if there is no room in the store. */
bool gs_snapshot_tree_update(gs_snapshot_tree *tree, gs_tree_store *store);
/* The most words that it took, or would have taken, when it was last made whole. */
size_t gs_snapshot_tree_words(const gs_snapshot_tree *tree);
void gs_snapshot_tree_release(gs_snapshot_tree *tree);

/* Searches as a twin does. Returns NULL if there is no leaf, or `root` is no tree's. Reads only the store's words. */
const gs_described_leaf *gs_snapshot_tree_find(const gs_tree_store *store, uint32_t root, uint64_t address);
#endif
