/* string_map.h: a map from byte strings to pointers, inside an arena that has a jump target. Valid when zeroed. */
#ifndef GS_BASE_STRING_MAP_H
#define GS_BASE_STRING_MAP_H
#include <stdbool.h>

#include "base/arena.h"

typedef struct {
    const char *key; /* the map's own NUL-terminated copy */
    size_t length;
    void *value;
} gs_string_map_item;

typedef struct {
    gs_string_map_item *entries;
    size_t count, capacity;
} gs_string_map;

/* Returns NULL for an absent key. */
void *gs_string_map_get(const gs_string_map *names, const void *key, size_t length);
/* Finds the key's entry, or adds one with a NULL value. The entry's address holds until the next addition. */
gs_string_map_item *gs_string_map_entry(gs_arena *arena, gs_string_map *names, const void *key, size_t length);

/* The same, with an address as the key. */
void *gs_string_map_get_at(const gs_string_map *names, const void *address);
gs_string_map_item *gs_string_map_entry_at(gs_arena *arena, gs_string_map *names, const void *address);
/* Uses the map as a set. Returns whether the address was absent. */
bool gs_string_map_add_address(gs_arena *arena, gs_string_map *names, const void *address);
#endif
