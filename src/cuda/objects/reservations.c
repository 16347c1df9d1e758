#include "cuda/objects/reservations.h"

#include <stdlib.h>

#include "base/ranges.h"
#include "cuda/objects/changes.h"
#include "runtime/lock.h"

static gs_mutex lock = GS_MUTEX(GS_RANK_RESERVATIONS);
static gs_ranges reservations;

static void discard(uint64_t base, uint64_t size_bytes)
{
    gs_changes_note_all(GS_CHANGES_OF_ALLOCATIONS);
    for (gs_range *range; (range = gs_ranges_overlapping(&reservations, base, size_bytes));) {
        gs_ranges_remove(&reservations, range);
        free(range);
    }
}

void gs_reservations_add(uint64_t base, uint64_t size_bytes)
{
    gs_range *range = malloc(sizeof *range);
    gs_mutex_lock(&lock);
    discard(base, size_bytes);
    if (range) {
        *range = (gs_range){.base = base, .size_bytes = size_bytes};
        gs_ranges_insert(&reservations, range);
    }
    gs_mutex_unlock(&lock);
}

void gs_reservations_remove(uint64_t base)
{
    gs_mutex_lock(&lock);
    discard(base, 1);
    gs_mutex_unlock(&lock);
}

bool gs_reservations_find(uint64_t address, uint64_t *start, uint64_t *end)
{
    gs_mutex_lock(&lock);
    const gs_range *holder = gs_ranges_overlapping(&reservations, address, 1);
    for (const gs_range *range = holder; range; range = gs_ranges_overlapping(&reservations, *start - 1, 1))
        *start = range->base;
    for (const gs_range *range = holder; range; range = gs_ranges_overlapping(&reservations, *end, 1))
        *end = range->base + range->size_bytes;
    gs_mutex_unlock(&lock);
    return holder != NULL;
}
