/* Linear probing, at most half full. Removal closes the hole, so there are no tombstones. */
#include "base/map.h"

#include <stdlib.h>

#include "base/hash.h"

static size_t home_of(const gs_map *map, uint64_t key)
{
    return gs_hash_word(key) & (map->capacity - 1);
}

/* The key's entry, or the vacant one where it belongs. */
static gs_map_entry *locate(const gs_map *map, uint64_t key)
{
    size_t at = home_of(map, key);
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static bool grow(gs_map *map)
{
    gs_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *locate(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return true;
}

static void vacate(gs_map *map, size_t hole)
{
    size_t mask = map->capacity - 1;
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
}

void *gs_map_get(const gs_map *map, uint64_t key)
{
    return map->capacity ? locate(map, key)->value : NULL;
}

void *gs_map_remove(gs_map *map, uint64_t key)
{
    void *value = gs_map_get(map, key);
    if (value)
        vacate(map, (size_t)(locate(map, key) - map->entries));
    return value;
}

bool gs_map_put(gs_map *map, uint64_t key, void *value)
{
    if (!gs_map_get(map, key)) {
        if (map->count >= map->capacity / 2 && !grow(map))
            return false;
        map->count++;
    }
    *locate(map, key) = (gs_map_entry){key, value};
    return true;
}

void gs_map_sweep(gs_map *map, gs_map_taker *take, void *context)
{
    for (size_t i = 0; i < map->capacity; i++)
        while (map->entries[i].value && take(map->entries[i].value, context))
            vacate(map, i);
}

void gs_map_release(gs_map *map)
{
    free(map->entries);
    *map = (gs_map){0};
}
