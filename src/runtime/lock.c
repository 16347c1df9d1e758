#include "runtime/lock.h"

#include <stdio.h>
#include <stdlib.h>

/* Few, since the loader has little thread-local room for a library that is opened late. */
enum { MOST_HELD = 32 };

static _Thread_local struct {
    const void *lock;
    gs_lock_rank rank;
} held[MOST_HELD];
static _Thread_local unsigned held_count;

static void require(bool holds, const char *breach, gs_lock_rank rank, gs_lock_rank other)
{
    if (holds)
        return;
    (void)fprintf(stderr, "gpusan: lock order: %s (ranks %d and %d in runtime/lock.h)\n", breach, rank, other);
    abort();
}

/* Returns held_count if the thread does not hold it. */
static unsigned place_of(const void *lock)
{
    unsigned place = 0;
    while (place < held_count && held[place].lock != lock)
        place++;
    return place;
}

void gs_lock_order_enter(const void *lock, gs_lock_rank rank, gs_taking taking)
{
    require(rank != GS_RANK_NONE, "a lock has no rank", rank, rank);
    require(held_count < MOST_HELD, "too many locks are held", rank, rank);
    bool is_held = place_of(lock) < held_count;
    bool may_wait = taking != GS_TAKE_TRYING && !(taking == GS_TAKE_RECURSIVE && is_held);
    bool may_equal = taking == GS_TAKE_NESTING && !is_held;
    for (unsigned i = 0; may_wait && i < held_count; i++)
        require(held[i].rank < rank || (held[i].rank == rank && may_equal), "a lock is taken out of order", rank,
                held[i].rank);
    held[held_count].lock = lock;
    held[held_count++].rank = rank;
}

void gs_lock_order_leave(const void *lock)
{
    unsigned place = place_of(lock);
    require(place < held_count, "a lock is released that is not held", GS_RANK_NONE, GS_RANK_NONE);
    held[place] = held[--held_count];
}
