/* pool.h: records of one type that are used again and again, and queues of them. Both are valid when zeroed. */
#ifndef GS_SIM_PARTS_POOL_H
#define GS_SIM_PARTS_POOL_H
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

#define GS_OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

typedef struct gs_link {
    struct gs_link *next;
} gs_link;

enum { GS_HOST_LINE_BYTES = 64 };

/* Zeroed, and at the start of a line of the host's cache. Fails as the arena does. */
static inline void *gs_new_aligned(gs_arena *arena, size_t size_bytes)
{
    char *memory = gs_arena_alloc(arena, 1, size_bytes + GS_HOST_LINE_BYTES);
    return memory + -(uintptr_t)memory % GS_HOST_LINE_BYTES;
}

typedef struct {
    gs_link *spare;
} gs_pool;

static inline void gs_pool_give(gs_pool *pool, void *record)
{
    ((gs_link *)record)->next = pool->spare;
    pool->spare = record;
}

/* Adds zeroed records. */
void gs_pool_refill(gs_pool *pool, gs_arena *arena, size_t size_bytes);

/* The record holds what its last user left. Fails as the arena does. */
static inline void *gs_pool_take(gs_pool *pool, gs_arena *arena, size_t size_bytes)
{
    if (!pool->spare)
        gs_pool_refill(pool, arena, size_bytes);
    gs_link *record = pool->spare;
    pool->spare = record->next;
    return record;
}

/* The records in flight outgrow the host's cache, so it pays to ask for one a little before its turn. Takes NULL. */
static inline void gs_prefetch_record(const void *record)
{
    __builtin_prefetch(record);
    __builtin_prefetch((const void *)((uintptr_t)record + 64));
}

typedef struct {
    gs_link *first, *last;
} gs_fifo;

static inline void gs_fifo_push(gs_fifo *fifo, gs_link *link)
{
    link->next = NULL;
    *(fifo->first ? &fifo->last->next : &fifo->first) = link;
    fifo->last = link;
}

/* Returns NULL if it is empty. */
static inline gs_link *gs_fifo_pop(gs_fifo *fifo)
{
    gs_link *link = fifo->first;
    if (link)
        fifo->first = link->next;
    return link;
}
#endif
