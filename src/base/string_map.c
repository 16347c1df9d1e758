#include "base/string_map.h"

#include <string.h>

#include "base/hash.h"

static gs_string_map_item *probe(const gs_string_map *names, const void *key, size_t length)
{
    size_t mask = names->capacity - 1;
    for (size_t i = gs_hash_bytes(key, length) & mask;; i = (i + 1) & mask) {
        gs_string_map_item *entry = &names->entries[i];
        if (!entry->key || (entry->length == length && memcmp(entry->key, key, length) == 0))
            return entry;
    }
}

static void grow(gs_arena *arena, gs_string_map *names)
{
    gs_string_map larger = {.count = names->count, .capacity = names->capacity ? 2 * names->capacity : 8};
    larger.entries = GS_NEW(arena, gs_string_map_item, larger.capacity);
    for (size_t i = 0; i < names->capacity; i++)
        if (names->entries[i].key)
            *probe(&larger, names->entries[i].key, names->entries[i].length) = names->entries[i];
    *names = larger;
}

void *gs_string_map_get(const gs_string_map *names, const void *key, size_t length)
{
    return names->capacity ? probe(names, key, length)->value : NULL;
}

gs_string_map_item *gs_string_map_entry(gs_arena *arena, gs_string_map *names, const void *key, size_t length)
{
    if (2 * names->count >= names->capacity)
        grow(arena, names);
    gs_string_map_item *entry = probe(names, key, length);
    if (!entry->key) {
        entry->key = gs_arena_strndup(arena, key, length);
        entry->length = length;
        names->count++;
    }
    return entry;
}

void *gs_string_map_get_at(const gs_string_map *names, const void *address)
{
    return gs_string_map_get(names, &address, sizeof address);
}

gs_string_map_item *gs_string_map_entry_at(gs_arena *arena, gs_string_map *names, const void *address)
{
    return gs_string_map_entry(arena, names, &address, sizeof address);
}

bool gs_string_map_add_address(gs_arena *arena, gs_string_map *names, const void *address)
{
    size_t count = names->count;
    gs_string_map_entry_at(arena, names, address);
    return names->count > count;
}
