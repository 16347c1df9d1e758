#include "cuda/kernels/twin_resources.h"

#include "cuda/bounds/snapshots.h"
#include "cuda/faults/device_heap.h"
#include "cuda/objects/objects.h"
#include "runtime/lock.h"

static gs_mutex lock = GS_MUTEX(GS_RANK_TWIN_RESOURCES);

static CUdeviceptr stored_bounds_of(gs_context *context)
{
    CUdeviceptr *table = &context->state.stored_bounds;
    gs_mutex_lock(&lock);
    if (!*table && gs_driver.cuMemAlloc_v2(table, GS_STORED_BOUNDS_BYTES) != CUDA_SUCCESS)
        *table = 0;
    CUdeviceptr address = *table;
    gs_mutex_unlock(&lock);
    return address;
}

bool gs_twin_resources_provide(gs_context *context, const gs_plan *plan, gs_launch_header *header, gs_skip_reason *skip)
{
    bool stores_bounds = plan->stores_bounds || plan->stores_map_bounds;
    header->stored_bounds = stores_bounds ? stored_bounds_of(context) : 0;
    if ((stores_bounds && !header->stored_bounds) ||
        (plan->uses_heap && !gs_device_heap_provide(context, plan, header)))
        return gs_fail(&skip->reason, "there was no device memory for the bounds of its pointers");
    /* Creates the table now, because zeroing it is a kernel, which might find no room at launch time. If this fails,
     * the launch tries again. */
    if (plan->uses_table && !context->table.address)
        gs_table_publish(&context->table, context->stream);
    if (plan->leaves_stack_pointers)
        context->state.has_stack_pointers = true;
    return true;
}

void gs_twin_resources_widen(const gs_context *context, const gs_plan *plan, gs_variant *variant)
{
    /* Twins of machine code do not look in the heap, not even for the blocks that this launch allocates. */
    if (plan->is_machine_code && (plan->frees_unseen || gs_device_heap_is_followed(context)))
        gs_objects_admit_unseen();
    variant->sees_heap = !plan->is_machine_code && !plan->uses_heap && gs_device_heap_is_followed(context);
    variant->sees_snapshots = plan->uses_table && !plan->reads_snapshot && gs_snapshots_are_needed();
    variant->sees_ended_frames = plan->uses_table && !plan->has_stack_pointers && context->state.has_stack_pointers;
}
