/* tagged_allocator.h: the tagged allocator. It gives each object a slot, physical memory and an entry in the bounds
 * table. Thread-safe. Its driver calls neither wait for kernels nor disturb a stream capture. */
#ifndef GS_CUDA_ALLOCATOR_TAGGED_ALLOCATOR_H
#define GS_CUDA_ALLOCATOR_TAGGED_ALLOCATOR_H
#include "cuda/allocator/mappings.h"
#include "cuda/allocator/red_zone_budget.h"

typedef struct {
    uint64_t base;
    gs_mapping *mapping;
    gs_red_zones red_zones;
} gs_placement;

/* Returns false if memory, addresses or table entries have run out. The size must not be 0. */
bool gs_tagged_allocate(gs_mappings *heap, uint64_t size_bytes, gs_placement *placement);
/* No work on the device may still be using the object. */
void gs_tagged_free(gs_mappings *heap, gs_placement placement, uint64_t size_bytes);

/* For a freed object. Unmaps its address if no live object shares the mapping, and returns whether it did. */
bool gs_tagged_unmap_stale(gs_mappings *heap, uint64_t address);
/* Reserves a freed object's memory, if it is still mapped and vacant. Kernels still see the object as freed. */
bool gs_tagged_reoccupy(gs_mappings *heap, uint64_t base, uint64_t size_bytes, gs_placement *placement);
void gs_tagged_vacate(gs_mappings *heap, gs_placement placement, uint64_t size_bytes);

/* Releases idle memory to make room for the bounds table, which is about to be allocated. */
void gs_tagged_yield_to_table(gs_mappings *heap);

/* Runs `work` while no mapping can be created or removed, and returns its result. */
bool gs_tagged_while_locked(bool work(void *argument), void *argument);

/* The functions of mappings.h, under this allocator's lock. */
bool gs_tagged_share(gs_mappings *heap, uint64_t peer_devices);
bool gs_tagged_trim(gs_mappings *heap);
void gs_tagged_release(gs_mappings *heap);
#endif
