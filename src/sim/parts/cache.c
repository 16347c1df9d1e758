#include "sim/parts/cache.h"

#include <string.h>

enum { UNBOUNDED_WAYS = 16 };

void gs_tags_init(gs_tags *cache, gs_arena *arena, uint64_t size_bytes, unsigned line_bytes, unsigned ways)
{
    if (size_bytes == UINT64_MAX)
        *cache = (gs_tags){.sets = 1, .ways = UNBOUNDED_WAYS, .growth = arena};
    else
        *cache = (gs_tags){.sets = (uint32_t)(size_bytes / line_bytes / ways), .ways = ways};
    cache->tags = GS_NEW(arena, gs_tag, gs_tags_capacity(cache));
}

/* Consecutive keys fill the sets evenly, and each round of them starts at a hashed set, which scatters strides. */
static gs_tag *set_of(const gs_tags *cache, uint64_t key)
{
    uint32_t low = (uint32_t)key;
    uint64_t round = low / cache->sets | (key >> 32) << 32;
    uint32_t set = low % cache->sets + (uint32_t)((round * 0x9e3779b97f4a7c15U >> 32) * cache->sets >> 32);
    return cache->tags + (size_t)(set < cache->sets ? set : set - cache->sets) * cache->ways;
}

/* The key's way, or else the first free one, or else the oldest. */
static unsigned way_for(const gs_tags *cache, const gs_tag *set, uint64_t key)
{
    unsigned way = 0;
    while (way + 1 < cache->ways && set[way] && gs_tag_key(set[way]) != key)
        way++;
    return way;
}

static bool holds(gs_tag tag, uint64_t key)
{
    return tag && gs_tag_key(tag) == key;
}

static void put_in_front(gs_tag *set, unsigned replaced_way, gs_tag tag)
{
    if (replaced_way)
        memmove(set + 1, set, replaced_way * sizeof *set);
    set[0] = tag;
}

gs_tag *gs_tags_find(gs_tags *cache, uint64_t key)
{
    gs_tag *set = set_of(cache, key);
    unsigned way = way_for(cache, set, key);
    if (!holds(set[way], key))
        return NULL;
    put_in_front(set, way, set[way]);
    return set;
}

static void grow(gs_tags *cache)
{
    gs_tags old = *cache;
    cache->sets *= 2;
    cache->tags = GS_NEW(cache->growth, gs_tag, gs_tags_capacity(cache));
    for (size_t i = 0; i < gs_tags_capacity(&old); i++)
        if (old.tags[i])
            gs_tags_fill(cache, old.tags[i]);
}

gs_tag gs_tags_fill(gs_tags *cache, gs_tag tag)
{
    gs_tag *set = set_of(cache, gs_tag_key(tag));
    unsigned way = way_for(cache, set, gs_tag_key(tag));
    gs_tag old = set[way];
    if (holds(old, gs_tag_key(tag))) {
        put_in_front(set, way, old | tag);
        return 0;
    }
    if (old && cache->growth) {
        grow(cache);
        return gs_tags_fill(cache, tag);
    }
    put_in_front(set, way, tag);
    return old;
}

gs_tag gs_tags_remove(gs_tags *cache, uint64_t key)
{
    gs_tag *set = set_of(cache, key);
    unsigned way = way_for(cache, set, key);
    gs_tag tag = set[way];
    if (!holds(tag, key))
        return 0;
    memmove(set + way, set + way + 1, (cache->ways - 1 - way) * sizeof *set);
    set[cache->ways - 1] = 0;
    return tag;
}

bool gs_tags_have_free_way(const gs_tags *cache, uint64_t key)
{
    return !set_of(cache, key)[cache->ways - 1];
}

void gs_tags_prefetch(const gs_tags *cache, uint64_t key)
{
    const gs_tag *set = set_of(cache, key);
    for (unsigned way = 0; way < cache->ways; way += 64 / sizeof *set)
        __builtin_prefetch(set + way);
    __builtin_prefetch(set + cache->ways - 1);
}

void gs_tags_clear(gs_tags *cache)
{
    memset(cache->tags, 0, gs_tags_capacity(cache) * sizeof(gs_tag));
}
