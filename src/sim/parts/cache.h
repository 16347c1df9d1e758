/* cache.h: the tags of a sectored, set-associative cache with LRU replacement. Every cache in the model is one. */
#ifndef GS_SIM_PARTS_CACHE_H
#define GS_SIM_PARTS_CACHE_H
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

enum { GS_ALL_SECTORS = 0xf };

/* A key, then four dirty bits and four valid bits. 0 is a free way, so a line needs one of those bits. */
typedef uint64_t gs_tag;

static inline gs_tag gs_make_tag(uint64_t key, unsigned valid, unsigned dirty)
{
    return key << 8 | dirty << 4 | valid;
}

static inline uint64_t gs_tag_key(gs_tag tag)
{
    return tag >> 8;
}

static inline unsigned gs_tag_valid(gs_tag tag)
{
    return tag & GS_ALL_SECTORS;
}

static inline unsigned gs_tag_dirty(gs_tag tag)
{
    return tag >> 4 & GS_ALL_SECTORS;
}

static inline gs_tag gs_tag_cleaned(gs_tag tag)
{
    return gs_make_tag(gs_tag_key(tag), gs_tag_valid(tag), 0);
}

static inline unsigned gs_sector_count(unsigned sectors)
{
    return 0x4332322132212110U >> 4 * sectors & 7;
}

typedef struct {
    gs_tag *tags; /* a line keeps its place here for as long as it stays */
    uint64_t *orders;
    uint32_t sets, ways, order_words;
    gs_arena *growth; /* of an unbounded cache */
} gs_tags;

/* With a size of UINT64_MAX it grows, and never evicts. */
void gs_tags_init(gs_tags *cache, gs_arena *arena, uint64_t size_bytes, unsigned line_bytes, unsigned ways);
/* Makes the line the newest of its set. Returns its tag, which may gain bits until the next call, or NULL. */
gs_tag *gs_tags_find(gs_tags *cache, uint64_t key);
/* Adds the tag's bits to its line, or adds the line. Returns what was evicted, or 0. */
gs_tag gs_tags_fill(gs_tags *cache, gs_tag tag);
/* The same for a line that is absent from a bounded cache. Returns its place. */
gs_tag *gs_tags_add(gs_tags *cache, gs_tag tag, gs_tag *evicted);
/* Returns what was removed, or 0. */
gs_tag gs_tags_remove(gs_tags *cache, uint64_t key);
bool gs_tags_have_free_way(const gs_tags *cache, uint64_t key);
void gs_tags_clear(gs_tags *cache);
/* A hint to the host's own cache that the key will soon be looked up. */
void gs_tags_prefetch(const gs_tags *cache, uint64_t key);
/* A set's newest line has the age 0, and its free ways come last. */
gs_tag gs_tags_at(const gs_tags *cache, uint32_t set, unsigned age);

static inline size_t gs_tags_capacity(const gs_tags *cache)
{
    return (size_t)cache->sets * cache->ways;
}
#endif
