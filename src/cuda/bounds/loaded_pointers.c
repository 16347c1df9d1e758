#include "cuda/bounds/loaded_pointers.h"

#include "cuda/allocator/slots.h"
#include "cuda/bounds/snapshots.h"
#include "cuda/objects/suballocations.h"

static bool are_same(gs_table_entry entry, const gs_bounds *bounds)
{
    return entry.base == bounds->base && entry.size_bytes == bounds->size_bytes;
}

/* An object's last addresses may belong to the next one's interval, so this tries further down too. */
static bool find_holder(uint32_t note, uint64_t address, gs_object *object)
{
    gs_described_leaf leaf;
    for (uint64_t back = 0; back <= GS_ONE_BASED_BYTES + 1; back++) {
        if (!gs_snapshots_find(note, address - back, &leaf))
            return false;
        *object = gs_object_of_leaf(&leaf);
        if (object->base <= address)
            return gs_object_holds(object, address);
    }
    return false;
}

/* Wide bounds end with their own object, or at its start if it is freed. */
bool gs_loaded_pointer_object(const gs_fault *fault, gs_object *object)
{
    const gs_bounds *bounds = &fault->bounds;
    uint64_t end = bounds->base + bounds->size_bytes;
    const uint64_t probes[] = {end, end - 1};
    for (size_t i = 0; i < GS_COUNT_OF(probes) && !fault->argument; i++) {
        gs_described_leaf leaf;
        if (!find_holder(fault->snapshot, probes[i], object) ||
            !gs_snapshots_find(fault->snapshot, object->base, &leaf))
            continue;
        if (are_same(leaf.bounds.own, bounds))
            return true;
        if (!are_same(leaf.bounds.wide, bounds))
            continue;
        /* An access can start in the neighbour and be misaligned. */
        uint64_t address = bounds->base + (uint64_t)fault->offset;
        gs_object lower;
        if (address >= bounds->base && address < object->base && find_holder(fault->snapshot, address, &lower))
            *object = lower;
        return true;
    }
    return false;
}

bool gs_loaded_pointer_landing(const gs_fault *fault, gs_object *object)
{
    return !fault->argument && find_holder(fault->snapshot, fault->hit.address, object);
}

bool gs_loaded_pointer_may_be_newer(const gs_fault *fault, uint32_t launch_serial)
{
    gs_object then;
    gs_object now;
    if (!(fault->snapshot & GS_SNAPSHOT_MAY_AGE) || !gs_loaded_pointer_object(fault, &then))
        return false;
    bool is_known = gs_loaded_pointer_landing(fault, &then);
    gs_object allocation = {.base = fault->hit.base, .size_bytes = fault->hit.size_bytes};
    if (gs_suballocations_presence(&allocation, fault->hit.address, launch_serial, &now) == GS_IS_UNKNOWN)
        return true;
    /* The snapshot has no tagged objects, whose addresses are not reused. */
    if (gs_is_tagged(allocation.base) || (is_known && then.pool))
        return false;
    bool is_part = then.kind == GS_OBJECT_MAPPED || then.kind == GS_OBJECT_REGISTERED;
    return !is_known || then.is_freed ||
           (!is_part && (then.base != allocation.base || then.size_bytes != allocation.size_bytes));
}
