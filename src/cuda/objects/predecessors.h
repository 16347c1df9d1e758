/* predecessors.h: the latest freed objects whose addresses have been handed out again. The host runs ahead of the GPU,
 * so a fault often arrives after its object has been replaced. Not thread-safe; valid when zeroed. */
#ifndef GS_CUDA_OBJECTS_PREDECESSORS_H
#define GS_CUDA_OBJECTS_PREDECESSORS_H
#include "cuda/objects/objects.h"
#include "cuda/objects/serials.h"

/* The driver queues about a thousand launches in a stream. */
enum { GS_PREDECESSORS = 4096 };

typedef struct {
    uint64_t base, size_bytes;
    gs_stack_id allocated, freed;
    uint32_t freed_date;
    uint8_t pool;
} gs_predecessor;

typedef struct {
    gs_predecessor items[GS_PREDECESSORS];
    uint32_t replaced_dates[GS_PREDECESSORS];
    uint64_t count; /* of all that were ever added */
} gs_predecessors;

static inline void gs_predecessors_add(gs_predecessors *all, gs_predecessor object)
{
    all->replaced_dates[all->count % GS_PREDECESSORS] = gs_last_launch_serial();
    all->items[all->count++ % GS_PREDECESSORS] = object;
    /* The caller's unlock would wait for a store that misses the cache. */
    __builtin_prefetch(&all->items[(all->count + 2) % GS_PREDECESSORS], 1);
}

/* Finds the object that the launch got these bounds from, as it was then. Empty bounds are those of a freed one. */
bool gs_predecessors_find(const gs_predecessors *all, const gs_bounds *bounds, uint32_t launch_serial,
                          gs_object *object);
#endif
