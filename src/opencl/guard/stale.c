#include "opencl/guard/stale.h"

#include <stdlib.h>

enum { MAX_COMPARED_BYTES = 16 << 20, MAX_QUEUE_BYTES = 64 << 20 };

static gs_cl_check *begin_check(const gs_cl_plan *plan, const gs_cl_use *use)
{
    gs_cl_object *block = gs_cl_owner(use->object);
    size_t size_bytes = block->size_bytes < MAX_COMPARED_BYTES ? block->size_bytes : MAX_COMPARED_BYTES;
    size_t offset = use->pointer > block->address ? use->pointer - block->address : 0;
    unsigned char *bytes = malloc(size_bytes);
    if (!bytes)
        return NULL;
    gs_pattern_fill(bytes, size_bytes, block->zones.phase);
    gs_cl_lock();
    gs_cl_check *check = gs_cl_check_new_locked(plan->queue, 1);
    if (check) {
        block->pins++;
        gs_cl_item *item = gs_cl_check_add_locked(check, block, use->suspect);
        item->slot = bytes;
        item->freed_bytes = size_bytes;
        item->freed_offset = offset < block->size_bytes - size_bytes ? offset : block->size_bytes - size_bytes;
    } else {
        free(bytes);
    }
    gs_cl_unlock();
    return check;
}

/* Each check holds a copy until it is collected, so a queue has few at a time. */
static size_t bytes_in_flight(const gs_cl_queue *queue)
{
    size_t bytes = 0;
    gs_cl_lock();
    for (const gs_cl_check *check = queue->oldest_check; check; check = check->next)
        bytes += check->items[0].freed_bytes;
    gs_cl_unlock();
    return bytes;
}

void gs_cl_stale_fill(gs_cl_plan *plan, gs_cl_chain *chain)
{
    size_t bytes = bytes_in_flight(plan->queue);
    for (gs_cl_use *use = plan->uses; use < plan->uses + plan->count; use++) {
        if (!use->is_freed)
            continue;
        if (use->suspect.is_writer && bytes < MAX_QUEUE_BYTES && !chain->has_failed)
            use->freed_check = begin_check(plan, use);
        if (!use->freed_check) {
            plan->gap = GS_CL_GAP_FREED;
            continue;
        }
        const gs_cl_item *item = use->freed_check->items;
        bytes += item->freed_bytes;
        GS_CL_STEP(chain, false, clEnqueueSVMMemcpy, CL_FALSE, (void *)(item->object->address + item->freed_offset),
                   item->slot, item->freed_bytes);
    }
}

void gs_cl_stale_check(gs_cl_plan *plan, gs_cl_chain *chain, cl_event event)
{
    for (gs_cl_use *use = plan->uses; use < plan->uses + plan->count; use++) {
        if (!use->freed_check)
            continue;
        use->freed_check->follows = event;
        use->freed_check->is_adjacent = true;
        gs_cl_check_enqueue(use->freed_check, chain);
    }
    gs_cl.clFlush(plan->queue->handle);
    gs_cl_checks_watch(plan->queue);
}
