#include "cuda/memory/sync_memops.h"

#include "cuda/context/context.h"

enum { WAIT_LIMIT_MS = 3000 };

atomic_bool gs_sync_memops_are_used;

/* A bit for each device, on which a synchronous call may have returned before its work had ended. */
static _Atomic uint64_t unawaited_devices;

void gs_sync_memops_set(gs_object object, bool is_wanted)
{
    bool is_new = is_wanted && !object.wants_sync_memops;
    gs_sync_memops_are_used = true;
    object.wants_sync_memops = is_wanted;
    gs_objects_update(&object);
    uint64_t device = gs_device_bit(object.context->device.ordinal);
    if (!is_new || !(atomic_fetch_and(&unawaited_devices, ~device) & device))
        return;
    /* The driver would wait only for the earlier transfers. This wait also covers later kernels, so it has a time
     * limit. */
    gs_driver_scope scope = gs_driver_scope_enter(object.context->handle);
    if (!gs_driver_is_capturing(CU_STREAM_LEGACY))
        gs_driver_await_stream(CU_STREAM_LEGACY, WAIT_LIMIT_MS);
    gs_driver_scope_leave(scope);
}

static bool wants_wait(const gs_box *box)
{
    gs_object object;
    return box->width_bytes && gs_objects_find(gs_box_start(box), &object) && object.wants_sync_memops;
}

CUresult gs_sync_memops_finish(const gs_transfer *transfer)
{
    const gs_move *move = gs_move_count(&transfer->moves) ? gs_move_at(&transfer->moves, 0) : NULL;
    if (gs_sync_memops_are_used && move && (wants_wait(&move->to) || wants_wait(&move->from)))
        return gs_driver.cuStreamSynchronize(transfer->stream);
    if (unawaited_devices != UINT64_MAX)
        unawaited_devices = UINT64_MAX;
    return CUDA_SUCCESS;
}
