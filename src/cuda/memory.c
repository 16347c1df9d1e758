#include "cuda/memory.h"

#include "cuda/faults.h"
#include "cuda/heap.h"
#include "cuda/late_frees.h"
#include "cuda/notify.h"
#include "events/sender.h"

enum { PADDING_BYTES = 512, UNPADDED_UNIT_BYTES = 1 << 20 };

/* Padding a whole number of megabytes would cost another page. */
static uint64_t padding_after(uint64_t size_bytes)
{
    return size_bytes % UNPADDED_UNIT_BYTES && size_bytes < GS_ADDRESS_LIMIT ? PADDING_BYTES : 0;
}

bool gs_memory_pads(const gs_object *object, uint64_t address)
{
    return object->kind == GS_OBJECT_PADDED &&
           address - (object->base + object->size_bytes) < padding_after(object->size_bytes);
}

void gs_memory_note(gs_object_kind kind, uint64_t base, uint64_t size_bytes, const void *owner)
{
    /* These two outlive the context that was current when they were made. */
    bool has_context = kind != GS_OBJECT_RESERVATION && kind != GS_OBJECT_STREAM_ORDERED;
    gs_objects_add((gs_object){.base = base,
                               .size_bytes = size_bytes,
                               .context = has_context ? gs_context_current() : NULL,
                               .owner = owner,
                               .allocated = kind == GS_OBJECT_VARIABLE ? 0 : gs_stack_capture(),
                               .kind = kind});
}

uint64_t gs_memory_device_address(void *host_pointer)
{
    CUdeviceptr address;
    return gs_driver.cuMemHostGetDevicePointer_v2(&address, host_pointer, 0) ? (uintptr_t)host_pointer : address;
}

bool gs_memory_release_idle(void)
{
    bool made_room = gs_late_frees_finish();
    for (gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context))
        made_room |= gs_heap_trim(&context->heap);
    return made_room;
}

bool gs_memory_made_room(CUresult result)
{
    return result == CUDA_ERROR_OUT_OF_MEMORY && gs_memory_release_idle();
}

/* Freeing nothing fails just when allocating and freeing must, as during a capture that forbids them. */
static CUresult drivers_refusal(void)
{
    return gs_driver.cuMemFree_v2(0);
}

static bool allocate_tagged(gs_context *context, CUdeviceptr *address, size_t size_bytes)
{
    gs_placement placement;
    if (!gs_heap_allocate(&context->heap, size_bytes, &placement))
        return false;
    gs_object object = {.base = placement.base,
                        .size_bytes = size_bytes,
                        .context = context,
                        .mapping = placement.mapping,
                        .allocated = gs_stack_capture(),
                        .kind = GS_OBJECT_TAGGED};
    if (!gs_objects_add(object)) {
        gs_heap_free(&context->heap, placement, size_bytes);
        return false;
    }
    gs_context_announce_objects(context);
    *address = placement.base;
    return true;
}

static CUresult allocate_padded(CUdeviceptr *address, size_t size_bytes)
{
    static atomic_bool gap_is_sent;
    CUresult result;
    do
        result = gs_driver.cuMemAlloc_v2(address, size_bytes + padding_after(size_bytes));
    while (gs_memory_made_room(result));
    if (result != CUDA_SUCCESS)
        return result;

    gs_memory_note(GS_OBJECT_PADDED, *address, size_bytes, NULL);
    gs_notify_gap_once(&gap_is_sent,
                       (gs_gap_event){.reason = "some memory has the driver's own addresses, so pointers to it that "
                                                "kernels read from memory are not checked, nor is its use after it "
                                                "was freed and allocated again",
                                      .way = GS_WAY_CHECKED});
    return CUDA_SUCCESS;
}

CUresult gs_memory_allocate(CUdeviceptr *address, size_t size_bytes)
{
    if (!address || size_bytes == 0)
        return gs_driver.cuMemAlloc_v2(address, size_bytes);
    gs_context *context = gs_context_current();
    if (!context || !context->device.can_tag || gs_sender_settings()->native_allocator)
        return allocate_padded(address, size_bytes);

    CUresult refusal = drivers_refusal();
    if (refusal != CUDA_SUCCESS)
        return gs_faults_after_wait("cuMemAlloc", refusal);
    gs_late_frees_finish();
    return allocate_tagged(context, address, size_bytes) ? CUDA_SUCCESS : allocate_padded(address, size_bytes);
}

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
    gs_notify_error(error, has_object ? &object : NULL, gs_stack_capture());
    return CUDA_ERROR_INVALID_VALUE;
}

static bool find_by_base(uint64_t address, gs_object *object)
{
    return gs_objects_find(address, object) && object->base == address && !object->is_given_up;
}

/* A static destructor may run after the driver has shut down. What it tries to free is no leak. */
static void give_up_if_too_late(CUresult result, gs_object *object)
{
    if (result == CUDA_ERROR_DEINITIALIZED) {
        object->is_given_up = true;
        gs_objects_update(object);
    }
}

/* Frees a real allocation, and so waits and fails exactly as the driver's free does. cuCtxSynchronize would not: it
 * invalidates captures that a free leaves alone. */
static CUresult wait_like_free(gs_context *context)
{
    uint64_t ticket = gs_context_before_wait(context);
    CUdeviceptr token;
    gs_errand errand = gs_errand_begin(context->handle);
    CUresult result = gs_driver.cuMemAlloc_v2(&token, 1);
    bool has_token = result == CUDA_SUCCESS;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        result = gs_driver.cuCtxSynchronize();
    gs_errand_end(errand);
    if (has_token)
        result = gs_driver.cuMemFree_v2(token);
    if (result == CUDA_SUCCESS)
        gs_context_after_wait(context, ticket);
    return result;
}

static CUresult free_tagged(CUdeviceptr address)
{
    gs_object object;
    CUresult refusal = drivers_refusal();
    if (!find_by_base(address, &object))
        return refusal ? refusal : report_bad_free("cuMemFree", address);
    gs_stack_id stack = gs_stack_capture();
    CUresult result = gs_faults_after_wait("cuMemFree", refusal ? refusal : wait_like_free(object.context));
    give_up_if_too_late(result, &object);
    if (result != CUDA_SUCCESS)
        return result;
    if (!gs_objects_retire(&object, stack))
        return report_bad_free("cuMemFree", address);
    gs_heap_free(&object.context->heap, (gs_placement){object.base, object.mapping}, object.size_bytes);
    gs_late_frees_finish();
    return CUDA_SUCCESS;
}

/* The object was looked up before the driver's call, since another thread may have its address by now. */
static CUresult finish_free(const char *call, CUresult result, uint64_t address, gs_object *object)
{
    gs_faults_after_wait(call, result);
    if (result == CUDA_ERROR_INVALID_VALUE && address)
        return report_bad_free(call, address);
    if (object && result == CUDA_SUCCESS)
        gs_objects_retire(object, gs_stack_capture());
    if (object)
        give_up_if_too_late(result, object);
    return result;
}

CUresult gs_memory_free(CUdeviceptr address)
{
    if (gs_is_tagged(address))
        return free_tagged(address);
    gs_object object;
    bool is_known = find_by_base(address, &object);
    return finish_free("cuMemFree", gs_driver.cuMemFree_v2(address), address, is_known ? &object : NULL);
}

CUresult gs_memory_free_host(void *pointer)
{
    uint64_t address = pointer ? gs_memory_device_address(pointer) : 0;
    gs_object object;
    bool is_known = find_by_base(address, &object);
    return finish_free("cuMemFreeHost", gs_driver.cuMemFreeHost(pointer), address, is_known ? &object : NULL);
}

CUresult gs_memory_free_async(CUdeviceptr address, CUstream stream)
{
    gs_object object;
    bool is_known = find_by_base(address, &object);
    if (gs_is_tagged(address) && !is_known)
        return report_bad_free("cuMemFreeAsync", address);

    bool is_tagged = is_known && object.kind == GS_OBJECT_TAGGED;
    CUresult result = is_tagged ? gs_late_frees_add(&object, stream) : gs_driver.cuMemFreeAsync(address, stream);
    if (result == CUDA_ERROR_INVALID_VALUE && address && !gs_driver_is_capturing(stream))
        return report_bad_free("cuMemFreeAsync", address);
    /* Work that is ordered before the free may still be launched, so the object becomes unknown, not freed. */
    if (is_known && !is_tagged && result == CUDA_SUCCESS)
        gs_objects_forget(&object);
    if (is_known)
        give_up_if_too_late(result, &object);
    return result;
}

void gs_memory_drop_context(gs_context *context)
{
    gs_stack_id stack = gs_stack_capture();
    gs_late_frees_drop_context(context);
    for (gs_object object = {0}; gs_objects_above(object.base, &object);) {
        if (object.context == context && object.kind == GS_OBJECT_TAGGED) {
            gs_objects_retire(&object, stack);
            gs_table_bury(object.base);
        } else if (object.context == context || (!object.context && object.kind == GS_OBJECT_VARIABLE)) {
            gs_objects_forget(&object);
        }
    }
}
