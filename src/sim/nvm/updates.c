#include "sim/nvm/updates.h"

#include <stdlib.h>

#include "sim/parts/timeline.h"

/* The counter line goes to memory with its tuple. Nodes stay dirty in their cache, since recovery rebuilds them. */
static uint64_t fetch_cycles(gs_tree_updater *updater, unsigned level, uint32_t node)
{
    return gs_nvm_use_node(updater->caches, level, node, level > 0) ? updater->read_cycles : 0;
}

static uint64_t update_in_order(gs_tree_updater *updater, gs_tree_update update)
{
    unsigned levels = updater->caches->levels;
    if (updater->settings->persist == GS_PERSIST_SEQ)
        update.ready = gs_later(update.ready, updater->level_free[levels - 1]);
    for (unsigned level = 0; level < levels; level++, update.node >>= updater->caches->arity_shift) {
        uint64_t start = gs_later(update.ready, updater->level_free[level]);
        /* It holds a level until it can enter the next, so a miss stalls all behind it. */
        if (level)
            updater->level_free[level - 1] = start;
        update.ready = start + fetch_cycles(updater, level, update.node) + updater->settings->mac_cycles;
        updater->caches->tally->hashes++;
    }
    return updater->level_free[levels - 1] = update.ready;
}

static int by_node(const void *left, const void *right)
{
    const gs_tree_update *a = left;
    const gs_tree_update *b = right;
    if (a->node != b->node)
        return a->node < b->node ? -1 : 1;
    return (a->ready > b->ready) - (a->ready < b->ready);
}

/* The MAC unit starts one hash in a cycle. */
static uint64_t book_hash(gs_tree_updater *updater, uint64_t cycle)
{
    while (updater->calendar[cycle % GS_HASH_CALENDAR_CYCLES] == cycle + 1)
        cycle++;
    updater->calendar[cycle % GS_HASH_CALENDAR_CYCLES] = cycle + 1;
    updater->caches->tally->hashes++;
    return cycle + updater->settings->mac_cycles;
}

/* Returns how many updates go on to the next level. */
static size_t update_level(gs_tree_updater *updater, unsigned level, gs_tree_update *updates, size_t count)
{
    bool coalesces = updater->settings->persist == GS_PERSIST_COALESCE;
    uint64_t older_epoch_gone = updater->level_free[level];
    uint64_t node_arrival = 0;
    uint32_t fetched_node = UINT32_MAX;
    size_t kept = 0;
    qsort(updates, count, sizeof *updates, by_node);
    for (size_t i = 0; i < count; i++) {
        gs_tree_update update = updates[i];
        update.ready = gs_later(update.ready, older_epoch_gone);
        if (update.node != fetched_node)
            node_arrival = update.ready + fetch_cycles(updater, level, update.node);
        fetched_node = update.node;
        if (coalesces && i + 1 < count && updates[i + 1].node == update.node)
            continue;
        uint64_t end = book_hash(updater, gs_later(update.ready, node_arrival));
        updater->level_free[level] = gs_later(updater->level_free[level], end);
        updates[kept++] = (gs_tree_update){update.node >> updater->caches->arity_shift, end};
    }
    return kept;
}

uint64_t gs_update_tree(gs_tree_updater *updater, gs_tree_update *updates, size_t count)
{
    if (updater->settings->persist <= GS_PERSIST_PIPE)
        return update_in_order(updater, updates[0]);
    uint64_t *end = &updater->epoch_ends[updater->epoch_count++ % updater->settings->epochs_in_flight];
    updater->level_free[0] = gs_later(updater->level_free[0], *end);
    for (unsigned level = 0; level < updater->caches->levels; level++)
        count = update_level(updater, level, updates, count);
    return *end = updater->level_free[updater->caches->levels - 1];
}
