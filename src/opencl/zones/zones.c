#include "opencl/zones/zones.h"

#include <stdatomic.h>

gs_cl_zones gs_cl_zones_around(size_t front_bytes, size_t size_bytes)
{
    static atomic_uint objects;
    return (gs_cl_zones){.offsets = {front_bytes - GS_ZONE_BYTES, front_bytes + size_bytes},
                         .phase = objects++ % GS_PATTERN_PHASES};
}

/* One rectangle could cover both zones, but NVIDIA's driver wants room for a whole pitch after the last row. */
void gs_cl_zones_enqueue_fill(const gs_cl_zones *zones, gs_cl_chain *chain, bool needs_event)
{
    const unsigned char *pattern = gs_pattern() + zones->phase;
    for (int side = 0; side < GS_SIDES; side++) {
        uint64_t offset = zones->offsets[side];
        bool is_wanted = needs_event && side == GS_REAR;
        if (zones->whole)
            GS_CL_STEP(chain, is_wanted, clEnqueueWriteBuffer, zones->whole, CL_FALSE, offset, GS_ZONE_BYTES, pattern);
        else
            GS_CL_STEP(chain, is_wanted, clEnqueueSVMMemcpy, CL_FALSE, zones->memory + offset, pattern, GS_ZONE_BYTES);
    }
}

void gs_cl_zones_enqueue_read(const gs_cl_zones *zones, gs_cl_chain *chain, unsigned char *copy)
{
    for (int side = 0; side < GS_SIDES; side++, copy += GS_ZONE_BYTES) {
        uint64_t offset = zones->offsets[side];
        if (zones->whole)
            GS_CL_STEP(chain, false, clEnqueueReadBuffer, zones->whole, CL_FALSE, offset, GS_ZONE_BYTES, copy);
        else
            GS_CL_STEP(chain, false, clEnqueueSVMMemcpy, CL_FALSE, copy, zones->memory + offset, GS_ZONE_BYTES);
    }
}

void gs_cl_zones_fill(const gs_cl_zones *zones, unsigned char *memory)
{
    for (int side = 0; side < GS_SIDES; side++)
        gs_pattern_fill(memory + zones->offsets[side], GS_ZONE_BYTES, zones->phase);
}

void gs_cl_zones_compare(const gs_cl_zones *zones, gs_damage damage[GS_SIDES])
{
    for (int side = 0; side < GS_SIDES; side++)
        damage[side] = gs_pattern_compare(zones->memory + zones->offsets[side], GS_ZONE_BYTES, zones->phase);
    if (damage[GS_FRONT].end || damage[GS_REAR].end)
        gs_cl_zones_fill(zones, zones->memory);
}
