#include "cuda/allocator/untagged_bounds.h"

#include <stdlib.h>

#include "base/ranges.h"
#include "cuda/allocator/table.h"
#include "runtime/lock.h"

enum {
    GRANULE_BYTES = 1 << GS_UNTAGGED_SHIFT,
    LISTED_BYTES = 64 << 10,
    LISTED_GRANULES = LISTED_BYTES / GRANULE_BYTES,
    ONE_BASED_BYTES = 256,
};

typedef struct {
    gs_range range; /* first, so that a gs_range pointer can be cast to this struct */
    bool is_listed, is_buried, is_widened;
    bool has_entry[LISTED_GRANULES];
} tracked_range;

static gs_mutex lock = GS_MUTEX(GS_RANK_UNTAGGED_BOUNDS);
static gs_ranges tracked;
static bool is_started;
static atomic_bool has_gaps;

static uint64_t end_of(const gs_range *range)
{
    return range->base + range->size_bytes;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* As with arguments, a pointer within half an object's size below it may be meant for it. */
static unsigned granules_to_list(const tracked_range *mark)
{
    const gs_range *range = &mark->range;
    const gs_range *upper = gs_ranges_above(&tracked, range->base);
    uint64_t bytes = least(range->size_bytes, LISTED_BYTES);
    if (!mark->is_listed || range->base % GRANULE_BYTES)
        return 0;
    if (mark->is_buried)
        return 1;
    uint64_t distance = upper ? upper->base - range->base : UINT64_MAX;
    if (distance < least(bytes, GRANULE_BYTES) + ONE_BASED_BYTES)
        return 0;
    uint64_t reach = upper ? least(upper->size_bytes / 2, LISTED_BYTES) + ONE_BASED_BYTES : 0;
    uint64_t clear = distance > reach ? (distance - reach) / GRANULE_BYTES : 0;
    return (unsigned)least((bytes + GRANULE_BYTES - 1) / GRANULE_BYTES, clear ? clear : 1);
}

static void write_entries(tracked_range *mark)
{
    if (!mark || !is_started)
        return;
    const gs_range *range = &mark->range;
    const gs_range *lower = gs_ranges_at_or_below(&tracked, range->base - 1);
    bool abuts = lower && end_of(lower) == range->base;
    bool was_widened = mark->is_widened;
    unsigned count = abuts && mark->is_buried ? 0 : granules_to_list(mark);
    mark->is_widened = abuts;
    for (unsigned i = 0; i < LISTED_GRANULES; i++) {
        uint64_t granule = range->base + (uint64_t)i * GRANULE_BYTES;
        gs_table_entry entry = {range->base, mark->is_buried ? 0 : range->size_bytes};
        if (i == 0 && abuts)
            entry = (gs_table_entry){lower->base, end_of(range) - lower->base};
        if (mark->has_entry[i] && (i >= count || (i == 0 && (abuts || was_widened)))) {
            gs_table_unmark(granule);
            mark->has_entry[i] = false;
        }
        if (i < count && !mark->has_entry[i])
            mark->has_entry[i] = gs_table_mark(granule, entry);
    }
}

static void clear_entries(tracked_range *mark)
{
    bool is_listed = mark->is_listed;
    mark->is_listed = false;
    write_entries(mark);
    mark->is_listed = is_listed;
}

static void discard(tracked_range *mark)
{
    clear_entries(mark);
    gs_ranges_remove(&tracked, &mark->range);
    free(mark);
}

static tracked_range *starting_at(uint64_t base)
{
    gs_range *range = gs_ranges_at_or_below(&tracked, base);
    return range && range->base == base ? (tracked_range *)range : NULL;
}

void gs_untagged_bounds_start(void)
{
    gs_mutex_lock(&lock);
    is_started = true;
    for (gs_range *range = gs_ranges_above(&tracked, 0); range; range = gs_ranges_above(&tracked, range->base))
        write_entries((tracked_range *)range);
    gs_mutex_unlock(&lock);
}

void gs_untagged_bounds_add(uint64_t base, uint64_t size_bytes, bool is_listed)
{
    tracked_range *mark = calloc(1, sizeof *mark);
    gs_mutex_lock(&lock);
    for (gs_range *stale; (stale = gs_ranges_overlapping(&tracked, base, size_bytes));)
        discard((tracked_range *)stale);
    if (mark) {
        mark->range = (gs_range){.base = base, .size_bytes = size_bytes};
        /* An address that looks tagged would be looked up as a whole slot, so it gets no entry. */
        mark->is_listed = is_listed && !gs_has_class(base) && !gs_has_class(base + LISTED_BYTES);
        gs_ranges_insert(&tracked, &mark->range);
        write_entries((tracked_range *)gs_ranges_at_or_below(&tracked, base - 1));
        write_entries((tracked_range *)gs_ranges_above(&tracked, base));
        write_entries(mark);
    }
    if (!mark || (uint64_t)granules_to_list(mark) * GRANULE_BYTES < size_bytes)
        has_gaps = true;
    gs_mutex_unlock(&lock);
}

void gs_untagged_bounds_bury(uint64_t base)
{
    gs_mutex_lock(&lock);
    tracked_range *mark = starting_at(base);
    if (mark && !mark->is_buried) {
        clear_entries(mark);
        mark->is_buried = true;
        write_entries(mark);
    }
    gs_mutex_unlock(&lock);
}

void gs_untagged_bounds_remove(uint64_t base)
{
    gs_mutex_lock(&lock);
    tracked_range *mark = starting_at(base);
    if (mark)
        discard(mark);
    gs_mutex_unlock(&lock);
}

bool gs_untagged_bounds_has_entry(uint64_t base)
{
    gs_mutex_lock(&lock);
    const tracked_range *mark = starting_at(base);
    bool has_entry = mark && mark->has_entry[0] && !mark->is_widened;
    gs_mutex_unlock(&lock);
    return has_entry;
}

bool gs_untagged_bounds_have_gaps(void)
{
    return has_gaps;
}
