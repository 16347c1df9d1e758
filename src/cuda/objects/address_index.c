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

/* These two return the count of runs if there is none. */
static size_t run_after(const gs_address_index *index, size_t at, gs_index_filter filter)
{
    const char *found = filter == GS_LIVE_ITEM ? memchr(index->has_live + at + 1, true, index->count - at - 1)
                                               : index->has_live + at + 1;
    return found ? (size_t)(found - index->has_live) : index->count;
}

static size_t run_before(const gs_address_index *index, size_t at, gs_index_filter filter)
{
    if (filter == GS_ANY_ITEM)
        return at ? at - 1 : index->count;
    const char *found = memrchr(index->has_live, true, at);
    return found ? (size_t)(found - index->has_live) : index->count;
}

void *gs_index_next(const gs_address_index *index, gs_index_place *place, gs_index_filter filter)
{
    uint64_t ahead = ~bits_below(place->at);
    for (size_t i = place->run; i < index->count; i = run_after(index, i, filter), ahead = UINT64_MAX) {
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
    for (size_t i = place->run; i < index->count; i = run_before(index, i, filter), behind = UINT64_MAX) {
        uint64_t found = those_of(&index->runs[i], filter) & behind;
        if (found) {
            *place = (gs_index_place){i, RUN_ITEMS - 1 - (unsigned)__builtin_clzll(found)};
            return index->runs[i].entries[place->at].item;
        }
    }
    return NULL;
}

static void set_live(gs_address_index *index, run *any, uint64_t live)
{
    any->live = live;
    index->has_live[any - index->runs] = (char)(live != 0);
}

static bool grow(gs_address_index *index)
{
    size_t capacity = 2 * index->capacity + 1;
    run *runs = reallocarray(index->runs, capacity, sizeof *runs);
    if (!runs)
        return false;
    index->runs = runs;
    char *has_live = realloc(index->has_live, capacity);
    if (!has_live)
        return false;
    index->has_live = has_live;
    index->capacity = capacity;
    return true;
}

/* The caller fills it. */
static run *insert_run(gs_address_index *index, size_t at)
{
    entry *entries = index->count < index->capacity || grow(index) ? malloc(RUN_ITEMS * sizeof *entries) : NULL;
    if (!entries)
        return NULL;
    run *added = &index->runs[at];
    memmove(index->has_live + at + 1, index->has_live + at, index->count - at);
    memmove(added + 1, added, (index->count++ - at) * sizeof *added);
    *added = (run){.entries = entries};
    return added;
}

static void remove_run(gs_address_index *index, size_t at)
{
    run *removed = &index->runs[at];
    free(removed->entries);
    memmove(removed, removed + 1, (--index->count - at) * sizeof *removed);
    memmove(index->has_live + at, index->has_live + at + 1, index->count - at);
}

/* Appends the entries from `at` on to the other run. */
static void move_entries(gs_address_index *index, run *from, unsigned at, run *to)
{
    memcpy(to->entries + to->count, from->entries + at, (from->count - at) * sizeof(entry));
    to->first_address = to->entries->address;
    set_live(index, to, to->live | from->live >> at << to->count);
    to->count += from->count - at;
    set_live(index, from, from->live & bits_below(at));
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
        move_entries(index, upper - 1, HALF, upper);
        place = gs_index_after(index, address);
    }
    run *into = &index->runs[place.run];
    entry *added = &into->entries[place.at];
    memmove(added + 1, added, (into->count++ - place.at) * sizeof *added);
    *added = (entry){address, item};
    into->first_address = into->entries->address;
    uint64_t below = bits_below(place.at);
    set_live(index, into, (into->live & below) | (below + 1) | (into->live & ~below) << 1);
    return true;
}

void gs_index_mark_freed(gs_address_index *index, uint64_t address)
{
    gs_index_place place = gs_index_after(index, address);
    run *holder = &index->runs[place.run];
    set_live(index, holder, holder->live & (~bits_below(place.at) | bits_below(place.at - 1)));
}

/* Joins a run to the one before it if both are short, so that runs stay a quarter full on average. */
static void join_if_short(gs_address_index *index, size_t at)
{
    if (!at || at >= index->count || index->runs[at - 1].count + index->runs[at].count > HALF)
        return;
    move_entries(index, &index->runs[at], 0, &index->runs[at - 1]);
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
    set_live(index, from, (from->live & below) | (from->live >> 1 & ~below));
    if (from->count)
        join_if_short(index, place.run + 1);
    else
        remove_run(index, place.run);
    join_if_short(index, place.run);
}
