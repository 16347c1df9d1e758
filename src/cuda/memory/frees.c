#include "cuda/memory/frees.h"

#include "cuda/bounds/snapshots.h"
#include "cuda/faults/faults.h"
#include "cuda/guard/guard.h"
#include "cuda/launch/async_free_races.h"
#include "cuda/memory/async_frees.h"
#include "cuda/memory/graph_memory.h"
#include "cuda/memory/memory.h"
#include "cuda/memory/peers.h"
#include "cuda/memory/quarantine.h"
#include "cuda/objects/notify.h"
#include "cuda/objects/pools.h"

static CUresult report_bad_free(const char *call, uint64_t address)
{
    gs_object object;
    gs_table_entry entry;
    bool has_entry = gs_is_tagged(address) && gs_table_find(address, &entry);
    bool has_object = gs_objects_find(address, &object) || gs_objects_find_freed(address, &object) ||
                      (has_entry && gs_objects_find(entry.base, &object));
    bool is_double = has_object ? object.base == address && (object.is_freed || object.is_given_up)
                                : has_entry && entry.base == address;
    gs_error_event error = {.kind = is_double ? GS_DOUBLE_FREE : GS_INVALID_FREE,
                            .space = GS_SPACE_GLOBAL,
                            .count = 1,
                            .has_address = true,
                            .address = address,
                            .call = call};
    if (has_object && object.was_reset)
        error.note = "cudaDeviceReset, or the end of its context, had already freed it";
    gs_send_object_error(error, has_object ? &object : NULL, gs_stack_capture());
    return CUDA_ERROR_INVALID_VALUE;
}

static bool find_by_base(uint64_t address, gs_object *object)
{
    return gs_objects_find(address, object) && object->base == address && !object->is_given_up;
}

/* A static destructor may run after the driver has shut down, and any free after a kernel has killed the context. What
 * they try to free is no leak. */
static void give_up_if_too_late(CUresult result, gs_object *object)
{
    if (result == CUDA_ERROR_DEINITIALIZED || gs_driver_has_killed_context(result)) {
        object->is_given_up = true;
        gs_objects_update(object);
    }
}

static CUresult free_tagged(CUdeviceptr address)
{
    gs_object object;
    CUresult refusal = gs_driver_refuses_memory_calls();
    if (!find_by_base(address, &object))
        return refusal ? refusal : report_bad_free("cuMemFree", address);
    gs_stack_id stack = gs_stack_capture();
    if (!refusal)
        gs_peers_await_launches(object.context);
    CUresult result = gs_faults_after_wait("cuMemFree", refusal ? refusal : gs_context_wait_like_free(object.context));
    give_up_if_too_late(result, &object);
    if (result != CUDA_SUCCESS)
        return result;
    if (!gs_objects_retire(&object, stack))
        return report_bad_free("cuMemFree", address);
    gs_guard_pass_all(object.context);
    gs_guard_free(&object);
    gs_async_frees_finish();
    return CUDA_SUCCESS;
}

/* The driver would free these, but they are not the program's. A stale pointer can even point to gpusan's own
 * memory. */
static bool is_kept_by_gpusan(uint64_t address)
{
    gs_object object;
    if (gs_objects_find(address, &object))
        return object.is_given_up;
    if (gs_objects_find_freed(address, &object) && object.is_held)
        return true;
    for (const gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context))
        if (address &&
            (address == context->scratch || address == context->table.address || gs_snapshots_own(context, address)))
            return true;
    return false;
}

/* Freeing memory from a pool waits for nothing. */
static CUresult hold(const char *call, gs_object *object, gs_context *context)
{
    gs_stack_id stack = gs_stack_capture();
    CUresult result =
        gs_faults_after_wait(call, gs_is_freed_in_streams(object) ? CUDA_SUCCESS : gs_context_wait_like_free(context));
    give_up_if_too_late(result, object);
    if (result != CUDA_SUCCESS)
        return result;
    object->is_held = true;
    if (!gs_objects_retire(object, stack))
        return report_bad_free(call, object->base);
    gs_pools_note_free(object);
    gs_uses_note_free(object, NULL, stack);
    if (gs_is_freed_in_streams(object))
        gs_quarantine_add_stream_ordered(context, object, context->stream, NULL);
    else
        gs_quarantine_add(context, object);
    return CUDA_SUCCESS;
}

/* The object was looked up before the driver's call, since another thread may have its address by now. */
static void finish_free(gs_object *object, gs_context *context)
{
    gs_stack_id stack = gs_stack_capture();
    if (!gs_is_freed_in_streams(object))
        gs_order_pass_all();
    gs_pools_note_free(object);
    gs_uses_note_free(object, NULL, stack);
    if (gs_objects_retire(object, stack) && context && !gs_is_freed_in_streams(object))
        gs_quarantine_add_addresses(context, object);
}

static CUresult free_untagged(CUdeviceptr address, void *host_pointer)
{
    const char *call = host_pointer ? "cuMemFreeHost" : "cuMemFree";
    if (is_kept_by_gpusan(address))
        return report_bad_free(call, address);
    gs_object object;
    bool is_known = find_by_base(address, &object) && (object.kind == GS_OBJECT_PINNED) == (host_pointer != NULL);
    gs_context *context = !is_known ? NULL : object.context ? object.context : gs_context_current();
    /* Pinned memory whose device address differs from its host address is rare, so it skips the quarantine. */
    if (context && gs_quarantine_takes(&object) && (!host_pointer || (uintptr_t)host_pointer == address) &&
        gs_driver_refuses_memory_calls() == CUDA_SUCCESS)
        return hold(call, &object, context);

    CUresult result = host_pointer ? gs_driver.cuMemFreeHost(host_pointer) : gs_driver.cuMemFree_v2(address);
    gs_faults_after_wait(call, result);
    if (result == CUDA_ERROR_INVALID_VALUE && address)
        return report_bad_free(call, address);
    if (is_known && result == CUDA_SUCCESS)
        finish_free(&object, context);
    if (is_known)
        give_up_if_too_late(result, &object);
    return result;
}

CUresult gs_memory_free(CUdeviceptr address)
{
    return gs_is_tagged(address) ? free_tagged(address) : free_untagged(address, NULL);
}

CUresult gs_memory_free_host(void *pointer)
{
    return pointer ? free_untagged(gs_memory_device_address(pointer), pointer) : gs_driver.cuMemFreeHost(pointer);
}

CUresult gs_memory_free_async(CUdeviceptr address, CUstream stream)
{
    /* This only adds a node, and a graph can free only what graphs own. */
    if (gs_driver_is_capturing(stream)) {
        gs_graph_memory_declare_free(address);
        return gs_is_tagged(address) ? CUDA_ERROR_INVALID_VALUE : gs_driver.cuMemFreeAsync(address, stream);
    }
    gs_object object;
    bool is_known = find_by_base(address, &object);
    if (!is_known && (gs_is_tagged(address) || is_kept_by_gpusan(address)))
        return report_bad_free("cuMemFreeAsync", address);

    CUresult result = is_known ? gs_async_frees_add(&object, stream) : gs_driver.cuMemFreeAsync(address, stream);
    if (result == CUDA_ERROR_INVALID_VALUE && address)
        return report_bad_free("cuMemFreeAsync", address);
    if (is_known)
        give_up_if_too_late(result, &object);
    gs_order_enqueue(stream);
    gs_memory_note_wait(false);
    return result;
}
