/* index.h: finds records by an integer key that they carry. Unlike gs_map it lives in an arena, so adding cannot fail
 * in the middle of an event, and nothing needs a release. Valid when zeroed. */
#ifndef GS_SIM_PARTS_INDEX_H
#define GS_SIM_PARTS_INDEX_H
#include <stdint.h>

#include "base/arena.h"

/* The first member of a record. */
typedef struct gs_keyed {
    struct gs_keyed *next;
    uint64_t key;
} gs_keyed;

typedef struct {
    gs_keyed **buckets;
    size_t count, capacity;
} gs_index;

static inline gs_keyed **gs_index_bucket(const gs_index *index, uint64_t key)
{
    /* Fibonacci hashing: the product's top bits depend on all of the key. */
    return &index->buckets[key * 0x9e3779b97f4a7c15U >> (64 - __builtin_ctzll(index->capacity))];
}

/* Returns NULL for an absent key. */
static inline void *gs_index_find(const gs_index *index, uint64_t key)
{
    gs_keyed *record = index->count ? *gs_index_bucket(index, key) : NULL;
    while (record && record->key != key)
        record = record->next;
    return record;
}

/* A hint to the host's own cache that the key will soon be looked up. */
static inline void gs_index_prefetch(const gs_index *index, uint64_t key)
{
    if (index->count)
        __builtin_prefetch(gs_index_bucket(index, key));
}

/* The key must be absent. */
void gs_index_add(gs_index *index, gs_arena *arena, gs_keyed *record, uint64_t key);
void gs_index_remove(gs_index *index, const gs_keyed *record);
/* The key's record. If it is absent, a zeroed one of that size is added. */
void *gs_index_get(gs_index *index, gs_arena *arena, uint64_t key, size_t size_bytes);
/* Walks the records in no useful order: NULL gives the first, and the last gives NULL. */
void *gs_index_after(const gs_index *index, const gs_keyed *record);
#endif
