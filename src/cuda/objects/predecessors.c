#include "cuda/objects/predecessors.h"

/* A pointer to the very start of an object also gets the bounds of a neighbour that ends there. */
static bool gave(const gs_predecessor *old, const gs_bounds *bounds)
{
    return (old->base == bounds->base || old->base == bounds->pointer) &&
           old->base + old->size_bytes == bounds->base + bounds->size_bytes;
}

/* Of those that outlived the launch the first is meant, and of those that were freed before it the last. */
bool gs_predecessors_find(const gs_predecessors *all, const gs_bounds *bounds, uint32_t launch_serial,
                          gs_object *object)
{
    const gs_predecessor *found = NULL;
    for (uint64_t i = all->count > GS_PREDECESSORS ? all->count - GS_PREDECESSORS : 0; i < all->count; i++) {
        const gs_predecessor *old = &all->items[i % GS_PREDECESSORS];
        if (gs_precedes_launch(all->replaced_dates[i % GS_PREDECESSORS], launch_serial))
            continue;
        if (gs_precedes_launch(old->freed_date, launch_serial)) {
            if (!bounds->size_bytes && old->base == bounds->base)
                found = old;
        } else if (!found && bounds->size_bytes && gave(old, bounds)) {
            found = old;
        }
    }
    if (found)
        *object = (gs_object){.base = found->base,
                              .size_bytes = found->size_bytes,
                              .allocated = found->allocated,
                              .freed = bounds->size_bytes ? 0 : found->freed,
                              .pool = found->pool,
                              .is_freed = !bounds->size_bytes};
    return found != NULL;
}
