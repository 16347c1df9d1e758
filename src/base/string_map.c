#include "base/string_map.h"

#include <string.h>

#include "base/hash.h"

static gs_name *probe(const gs_names *names, const void *key, size_t length)
{
    size_t mask = names->capacity - 1;
    for (size_t i = gs_hash_bytes(key, length) & mask;; i = (i + 1) & mask) {
        gs_name *entry = &names->entries[i];
        if (!entry->key || (entry->length == length && memcmp(entry->key, key, length) == 0))
            return entry;
    }
}

static void grow(gs_arena *arena, gs_names *names)
{
    gs_names larger = {.count = names->count, .capacity = names->capacity ? 2 * names->capacity : 8};
    larger.entries = GS_NEW(arena, gs_name, larger.capacity);
    for (size_t i = 0; i < names->capacity; i++)
        if (names->entries[i].key)
            *probe(&larger, names->entries[i].key, names->entries[i].length) = names->entries[i];
    *names = larger;
}

void *gs_names_get(const gs_names *names, const void *key, size_t length)
{
    return names->capacity ? probe(names, key, length)->value : NULL;
}

gs_name *gs_names_entry(gs_arena *arena, gs_names *names, const void *key, size_t length)
{
    if (2 * names->count >= names->capacity)
        grow(arena, names);
    gs_name *entry = probe(names, key, length);
    if (!entry->key) {
        entry->key = gs_arena_strndup(arena, key, length);
        entry->length = length;
        names->count++;
    }
    return entry;
}

void *gs_names_get_at(const gs_names *names, const void *address)
{
    return gs_names_get(names, &address, sizeof address);
}

gs_name *gs_names_entry_at(gs_arena *arena, gs_names *names, const void *address)
{
    return gs_names_entry(arena, names, &address, sizeof address);
}

bool gs_names_add_address(gs_arena *arena, gs_names *names, const void *address)
{
    size_t count = names->count;
    gs_names_entry_at(arena, names, address);
    return names->count > count;
}
