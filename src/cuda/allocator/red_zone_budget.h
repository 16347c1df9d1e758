/* red_zone_budget.h: how much memory the allocator spends on room for red zones and on guard pages. */
#ifndef GS_CUDA_ALLOCATOR_RED_ZONE_BUDGET_H
#define GS_CUDA_ALLOCATOR_RED_ZONE_BUDGET_H
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t before_bytes, after_bytes; /* room for the red zones, measured from the object's exact ends */
    uint32_t cost_bytes;                /* the extra memory that they cost the process */
} gs_red_zones;

/* Chooses the red zones of an object that shares a page. `spent_bytes` is what those of the live objects cost. The
 * budget is larger once launches are known to be guarded. */
gs_red_zones gs_red_zones_in_page(uint64_t size_bytes, uint64_t spent_bytes, uint64_t needed_bytes, bool are_guarded);
/* The same for an object at this offset in pages of its own. */
gs_red_zones gs_red_zones_alone(uint64_t size_bytes, uint64_t offset, uint64_t mapped_bytes);
#endif
