/* granules.h: which parts of a shared block hold objects. Not thread-safe. */
#ifndef GS_CUDA_ALLOCATOR_GRANULES_H
#define GS_CUDA_ALLOCATOR_GRANULES_H
#include "cuda/allocator/slots.h"

/* Valid when zeroed, once the first two are set. */
typedef struct {
    uint64_t *taken; /* a bit each */
    uint32_t count, taken_count;
    uint32_t first_vacant;  /* none before it is */
    uint32_t missing_count; /* no gap has so many; or 0 if that is not known */
} gs_granules;

/* Finds the lowest aligned, vacant place for an object between two offsets. `from` must be aligned. */
bool gs_granules_find(const gs_granules *granules, uint64_t from, uint64_t to, uint64_t size_bytes, uint64_t *offset);
/* For an offset that is vacant. */
uint64_t gs_granules_end_of_gap(const gs_granules *granules, uint64_t offset);
/* A quick test, which remembers failed searches of the whole block until something is given back. */
bool gs_granules_may_fit(const gs_granules *granules, uint64_t size_bytes);
void gs_granules_note_no_room(gs_granules *granules, uint64_t size_bytes);
void gs_granules_take(gs_granules *granules, uint64_t offset, uint64_t size_bytes);
void gs_granules_give_back(gs_granules *granules, uint64_t offset, uint64_t size_bytes);
#endif
