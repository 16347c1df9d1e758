/* granules.h: which parts of one physical page hold objects. Valid when zeroed. Not thread-safe. */
#ifndef GS_CUDA_ALLOCATOR_GRANULES_H
#define GS_CUDA_ALLOCATOR_GRANULES_H
#include "cuda/allocator/slots.h"

enum { GS_PAGE_GRANULES = GS_PAGE_BYTES / GS_GRANULE_BYTES };

typedef struct {
    uint64_t taken[GS_PAGE_GRANULES / 64];
    uint32_t taken_count;
} gs_granules;

/* Finds the lowest aligned, vacant place for an object between two offsets. `from` must be aligned. */
bool gs_granules_find(const gs_granules *granules, uint64_t from, uint64_t to, uint64_t size_bytes, uint64_t *offset);
void gs_granules_take(gs_granules *granules, uint64_t offset, uint64_t size_bytes);
void gs_granules_give_back(gs_granules *granules, uint64_t offset, uint64_t size_bytes);
#endif
