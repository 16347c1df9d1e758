/* packing.h: where an object of up to half a page goes, among the blocks that objects share. It weighs memory against
 * mappings, which are slow to make. Not thread-safe. */
#ifndef GS_CUDA_ALLOCATOR_PACKING_H
#define GS_CUDA_ALLOCATOR_PACKING_H
#include "cuda/allocator/mappings.h"
#include "cuda/allocator/red_zone_budget.h"

/* Finds vacant memory in an unused slot, and claims the slot's entry in the bounds table. Returns the object's base and
 * sets its mapping, or returns 0. Follow with gs_mapping_add_object. */
uint64_t gs_pack(gs_mappings *heap, uint64_t size_bytes, gs_red_zones red_zones, gs_mapping **mapping);
/* Tells of the free of such an object. */
void gs_pack_note_free(gs_mappings *heap, uint64_t base, uint64_t size_bytes);
#endif
