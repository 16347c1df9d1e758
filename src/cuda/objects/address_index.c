#include "cuda/objects/address_index.h"

#include <stdlib.h>
#include <string.h>

enum { RUN_ITEMS = 64, HALF = RUN_ITEMS / 2 };

/* Both of these start with the address that they are sorted by. */
typedef struct {
    uint64_t address;
    void *item;
} entry;

typedef struct gs_index_run {
    uint64_t first_address;
    uint64_t live; /* a bit for each entry */
    entry *entries;
    unsigned count; /* not 0 */
} run;

static uint64_t bits_below(unsigned at)
{
    return at < RUN_ITEMS ? (UINT64_C(1) << at) - 1 : UINT64_MAX;
}

/* Has no branch on the addresses, which the processor would mispredict half the time. `count` must not be 0. */
static size_t count_up_to(uint64_t address, const void *sorted, size_t count, size_t stride_bytes)
{
    const char *low = sorted;
    for (; count > 1; count -= count / 2) {
        const char *middle = low + count / 2 * stride_bytes;
        low = *(const uint64_t *)(const void *)middle <= address ? middle : low;
    }
    return (size_t)(low - (const char *)sorted) / stride_bytes + (*(const uint64_t *)(const void *)low <= address);
}

gs_index_place gs_index_after(const gs_address_index *index, uint64_t address)
{
    size_t runs = index->count ? count_up_to(address, index->runs, index->count, sizeof(run)) : 0;
    if (!runs)
        return (gs_index_place){0};
    const run *last = &index->runs[runs - 1];
    return (gs_index_place){runs - 1, (unsigned)count_up_to(address, last->entries, last->count, sizeof(entry))};
}

static uint64_t those_of(const run *any, gs_index_filter filter)
{
    return filter == GS_LIVE_ITEM ? any->live : bits_below(any->count);
}

void *gs_index_next(const gs_address_index *index, gs_index_place *place, gs_index_filter filter)
{
    uint64_t ahead = ~bits_below(place->at);
    for (size_t i = place->run; i < index->count; i++, ahead = UINT64_MAX) {
        uint64_t found = those_of(&index->runs[i], filter) & ahead;
        if (found) {
            *place = (gs_index_place){i, (unsigned)__builtin_ctzll(found) + 1};
            return index->runs[i].entries[place->at - 1].item;
        }
    }
    return NULL;
}

void *gs_index_previous(const gs_address_index *index, gs_index_place *place, gs_index_filter filter)
{
    uint64_t behind = bits_below(place->at);
    for (size_t i = place->run; i < index->count; i--, behind = UINT64_MAX) {
        uint64_t found = those_of(&index->runs[i], filter) & behind;
        if (found) {
            *place = (gs_index_place){i, RUN_ITEMS - 1 - (unsigned)__builtin_clzll(found)};
            return index->runs[i].entries[place->at].item;
        }
    }
    return NULL;
}

/* The caller fills it. */
static run *insert_run(gs_address_index *index, size_t at)
{
    if (index->count == index->capacity) {
        run *runs = reallocarray(index->runs, 2 * index->capacity + 1, sizeof *runs);
        if (!runs)
            return NULL;
        index->runs = runs;
        index->capacity = 2 * index->capacity + 1;
    }
    entry *entries = malloc(RUN_ITEMS * sizeof *entries);
    if (!entries)
        return NULL;
    run *added = &index->runs[at];
    memmove(added + 1, added, (index->count++ - at) * sizeof *added);
    *added = (run){.entries = entries};
    return added;
}

static void remove_run(gs_address_index *index, size_t at)
{
    run *removed = &index->runs[at];
    free(removed->entries);
    memmove(removed, removed + 1, (--index->count - at) * sizeof *removed);
}

/* Appends the entries from `at` on to the other run. */
static void move_entries(run *from, unsigned at, run *to)
{
    memcpy(to->entries + to->count, from->entries + at, (from->count - at) * sizeof(entry));
    to->first_address = to->entries->address;
    to->live |= from->live >> at << to->count;
    to->count += from->count - at;
    from->live &= bits_below(at);
    from->count = at;
}

bool gs_index_add(gs_address_index *index, uint64_t address, void *item)
{
    gs_index_place place = gs_index_after(index, address);
    if (!index->count && !insert_run(index, 0))
        return false;
    if (index->runs[place.run].count == RUN_ITEMS) {
        run *upper = insert_run(index, place.run + 1);
        if (!upper)
            return false;
        move_entries(upper - 1, HALF, upper);
        place = gs_index_after(index, address);
    }
    run *into = &index->runs[place.run];
    entry *added = &into->entries[place.at];
    memmove(added + 1, added, (into->count++ - place.at) * sizeof *added);
    *added = (entry){address, item};
    into->first_address = into->entries->address;
    uint64_t below = bits_below(place.at);
    into->live = (into->live & below) | (below + 1) | (into->live & ~below) << 1;
    return true;
}

void gs_index_mark_freed(gs_address_index *index, uint64_t address)
{
    gs_index_place place = gs_index_after(index, address);
    index->runs[place.run].live &= ~bits_below(place.at) | bits_below(place.at - 1);
}

/* Joins a run to the one before it if both are short, so that runs stay a quarter full on average. */
static void join_if_short(gs_address_index *index, size_t at)
{
    if (!at || at >= index->count || index->runs[at - 1].count + index->runs[at].count > HALF)
        return;
    move_entries(&index->runs[at], 0, &index->runs[at - 1]);
    remove_run(index, at);
}

void gs_index_remove(gs_address_index *index, uint64_t address)
{
    gs_index_place place = gs_index_after(index, address);
    run *from = &index->runs[place.run];
    entry *removed = &from->entries[place.at - 1];
    memmove(removed, removed + 1, (from->count-- - place.at) * sizeof *removed);
    from->first_address = from->entries->address;
    uint64_t below = bits_below(place.at - 1);
    from->live = (from->live & below) | (from->live >> 1 & ~below);
    if (from->count)
        join_if_short(index, place.run + 1);
    else
        remove_run(index, place.run);
    join_if_short(index, place.run);
}
