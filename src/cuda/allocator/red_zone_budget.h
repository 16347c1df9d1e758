/* red_zone_budget.h: how much memory the allocator spends on room for red zones and on guard pages. */
#ifndef GS_CUDA_ALLOCATOR_RED_ZONE_BUDGET_H
#define GS_CUDA_ALLOCATOR_RED_ZONE_BUDGET_H
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t before_bytes, after_bytes; /* the object's own, from its exact ends */
    uint32_t cost_bytes;                /* what the process needs more for them */
} gs_margins;

/* For an object that shares a page. `spent_bytes` is the cost of the live objects' margins. More is spent once
 * launches are known to be guarded. */
gs_margins gs_margins_in_page(uint64_t size_bytes, uint64_t spent_bytes, uint64_t needed_bytes, bool are_guarded);
/* For one at this offset in pages of its own. */
gs_margins gs_margins_alone(uint64_t size_bytes, uint64_t offset, uint64_t mapped_bytes);
#endif
