#include "cuda/allocator/red_zone_budget.h"

#include "cuda/allocator/slots.h"
#include "runtime/pattern.h"

enum {
    WIDE_BUDGET_BYTES = 512 << 10,
    BUDGET_BYTES = 4 << 20,
    NEEDED_PER_SPENT = 200,
    GUARDED_FACTOR = 4,
};

static uint32_t share_of_page(uint64_t footprint)
{
    return (uint32_t)(GS_PAGE_BYTES / (GS_PAGE_BYTES / footprint));
}

/* An object costs its share of a page filled with objects of its size. Where slots are widely spaced, its red zones
 * also make some of the space between them unusable. */
static uint32_t cost_of(uint64_t size_bytes, uint64_t footprint, uint64_t width_bytes)
{
    uint32_t cost_bytes = share_of_page(footprint + 2 * width_bytes) - share_of_page(footprint);
    bool spoils_gaps = width_bytes && gs_layout_in_slab(size_bytes).before_bytes > GS_GRANULE_BYTES;
    return spoils_gaps && cost_bytes < footprint / 2 ? (uint32_t)footprint / 2 : cost_bytes;
}

static gs_red_zones of_width(uint64_t size_bytes, uint32_t width_bytes)
{
    uint64_t footprint = gs_round_up(size_bytes, GS_GRANULE_BYTES);
    return (gs_red_zones){width_bytes, (uint32_t)(footprint - size_bytes) + width_bytes,
                          cost_of(size_bytes, footprint, width_bytes)};
}

gs_red_zones gs_red_zones_in_page(uint64_t size_bytes, uint64_t spent_bytes, uint64_t needed_bytes, bool are_guarded)
{
    uint64_t budget_bytes = (BUDGET_BYTES + needed_bytes / NEEDED_PER_SPENT) * (are_guarded ? GUARDED_FACTOR : 1);
    gs_red_zones red_zones = of_width(size_bytes, spent_bytes < WIDE_BUDGET_BYTES ? GS_ZONE_BYTES : GS_GRANULE_BYTES);
    return spent_bytes + red_zones.cost_bytes <= budget_bytes ? red_zones : of_width(size_bytes, 0);
}

static uint32_t zone_in(uint64_t room_bytes)
{
    return room_bytes < GS_ZONE_BYTES ? (uint32_t)room_bytes : GS_ZONE_BYTES;
}

gs_red_zones gs_red_zones_alone(uint64_t size_bytes, uint64_t offset, uint64_t mapped_bytes)
{
    uint32_t cost_bytes = size_bytes <= GS_PAGE_BYTES / 2 ? GS_PAGE_BYTES : 0;
    return (gs_red_zones){zone_in(offset), zone_in(mapped_bytes - offset - size_bytes), cost_bytes};
}
