/* map.h: a map from integers to pointers other than NULL, on the heap. Valid when zeroed. Not thread-safe. */
#ifndef GS_BASE_MAP_H
#define GS_BASE_MAP_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    void *value; /* NULL: vacant */
} gs_map_entry;

typedef struct {
    gs_map_entry *entries;
    size_t count, capacity;
} gs_map;

/* These two return NULL for an absent key. */
void *gs_map_get(const gs_map *map, uint64_t key);
void *gs_map_remove(gs_map *map, uint64_t key);
/* Adds or replaces. Returns false, changing nothing, if memory runs out; replacing never fails. */
bool gs_map_put(gs_map *map, uint64_t key, void *value);

/* Removes each value for which `take` returns true. It may be asked again about a value that it left. */
typedef bool gs_map_taker(void *value, void *context);
void gs_map_sweep(gs_map *map, gs_map_taker *take, void *context);

void gs_map_release(gs_map *map);
#endif
