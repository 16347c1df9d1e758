/* address_index.h: items in order of their addresses, each live or freed. They lie in short sorted arrays, so a search
 * seldom misses the cache, and an item's neighbours cost no further search. Valid when zeroed. Not thread-safe. */
#ifndef GS_CUDA_OBJECTS_ADDRESS_INDEX_H
#define GS_CUDA_OBJECTS_ADDRESS_INDEX_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    struct gs_index_run *runs;
    char *has_live; /* for each run, to pass thousands of freed items quickly */
    size_t count, capacity;
} gs_address_index;

/* A place between two items. Adding or removing an item makes it invalid. */
typedef struct {
    size_t run;
    unsigned at;
} gs_index_place;

typedef enum { GS_ANY_ITEM, GS_LIVE_ITEM } gs_index_filter;

/* Adds a live item, at an address that no other has. Returns false if memory runs out. */
bool gs_index_add(gs_address_index *index, uint64_t address, void *item);
/* For these two, the address must be an item's. */
void gs_index_mark_freed(gs_address_index *index, uint64_t address);
void gs_index_remove(gs_address_index *index, uint64_t address);

/* The place after all items at or below the address. */
gs_index_place gs_index_after(const gs_address_index *index, uint64_t address);
/* Each moves the place past the item that it returns, or returns NULL if there is none. */
void *gs_index_next(const gs_address_index *index, gs_index_place *place, gs_index_filter filter);
void *gs_index_previous(const gs_address_index *index, gs_index_place *place, gs_index_filter filter);
#endif
