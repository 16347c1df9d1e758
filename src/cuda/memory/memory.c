#include "cuda/memory/memory.h"

#include "cuda/allocator/tagged_allocator.h"
#include "cuda/context/happens_before.h"
#include "cuda/faults/faults.h"
#include "cuda/guard/guard.h"
#include "cuda/kernels/stack_room.h"
#include "cuda/memory/async_frees.h"
#include "cuda/memory/peers.h"
#include "cuda/memory/quarantine.h"
#include "cuda/objects/pools.h"
#include "events/sender.h"

enum { PADDING_BYTES = 512, UNPADDED_UNIT_BYTES = 1 << 20 };

static atomic_bool has_waited_since_free;

/* Padding a whole number of megabytes would cost another page, unless pages are provided only when touched. */
static uint16_t padding_after(gs_object_kind kind, uint64_t size_bytes)
{
    bool is_cheap = size_bytes % UNPADDED_UNIT_BYTES || kind == GS_OBJECT_MANAGED;
    return is_cheap && size_bytes < GS_ADDRESS_LIMIT && !gs_sender_settings()->records ? PADDING_BYTES : 0;
}

static gs_object describe(gs_object_kind kind, uint64_t base, uint64_t size_bytes, const void *owner)
{
    /* These two outlive the context that was current when they were made. */
    bool has_context = kind != GS_OBJECT_MAPPED && kind != GS_OBJECT_STREAM_ORDERED;
    return (gs_object){.base = base,
                       .size_bytes = size_bytes,
                       .context = has_context ? gs_context_current() : NULL,
                       .owner = owner,
                       .allocated = kind == GS_OBJECT_VARIABLE ? 0 : gs_stack_capture(),
                       .kind = kind};
}

void gs_memory_note(gs_object_kind kind, uint64_t base, uint64_t size_bytes, const void *owner)
{
    gs_objects_add(describe(kind, base, size_bytes, owner));
}

uint64_t gs_memory_device_address(void *host_pointer)
{
    CUdeviceptr address;
    return gs_driver.cuMemHostGetDevicePointer_v2(&address, host_pointer, 0) ? (uintptr_t)host_pointer : address;
}

void gs_memory_note_wait(bool has_waited)
{
    has_waited_since_free = has_waited;
}

bool gs_memory_release_pooled(void)
{
    bool made_room = gs_async_frees_release();
    for (gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context))
        made_room |= gs_quarantine_release_stream_ordered(context, has_waited_since_free);
    return made_room;
}

uint64_t gs_memory_release_idle(void)
{
    gs_memory_release_pooled();
    for (gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context)) {
        gs_guard_give_back(context);
        gs_tagged_trim(&context->heap);
        if (gs_context_is_idle(context) && !gs_order_has_unseen_waits())
            gs_quarantine_release(context);
    }
    CUcontext handle = NULL;
    gs_driver.cuCtxGetCurrent(&handle);
    gs_context *current = gs_context_find(handle);
    return current ? gs_quarantine_device_bytes(current) + gs_stack_give_back_if_idle(current) : 0;
}

bool gs_memory_made_room(CUresult result)
{
    if (result != CUDA_ERROR_OUT_OF_MEMORY)
        return false;
    has_waited_since_free = true;
    bool made_room = gs_memory_release_pooled();
    for (gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context)) {
        made_room |= gs_guard_give_back(context);
        made_room |= gs_tagged_trim(&context->heap);
        made_room |= gs_quarantine_release(context);
        made_room |= gs_stack_give_back(context);
    }
    return made_room;
}

static bool allocate_tagged(gs_context *context, CUdeviceptr *address, size_t size_bytes)
{
    gs_placement placement;
    if (!gs_tagged_allocate(&context->heap, size_bytes, &placement))
        return false;
    gs_object object = {.base = placement.base,
                        .size_bytes = size_bytes,
                        .context = context,
                        .mapping = placement.mapping,
                        .allocated = gs_stack_capture(),
                        .kind = GS_OBJECT_TAGGED};
    if (!gs_guard_adopt(&object, placement)) {
        gs_tagged_free(&context->heap, placement, size_bytes);
        return false;
    }
    if (!gs_objects_add(object)) {
        gs_guard_free(&object);
        return false;
    }
    gs_context_announce_objects(context);
    *address = placement.base;
    return true;
}

CUresult gs_memory_allocate_untagged(gs_object_kind kind, CUdeviceptr *address, size_t size_bytes,
                                     gs_allocator *allocator, const void *request)
{
    if (!address || size_bytes == 0)
        return allocator(address, size_bytes, request);
    uint16_t padding_bytes = padding_after(kind, size_bytes);
    CUresult result;
    do
        result = allocator(address, size_bytes + padding_bytes, request);
    while (gs_memory_made_room(result));
    if (result == CUDA_ERROR_OUT_OF_MEMORY && padding_bytes) {
        padding_bytes = 0;
        result = allocator(address, size_bytes, request);
    }
    if (result != CUDA_SUCCESS)
        return result;

    uint64_t base = kind == GS_OBJECT_PINNED ? gs_memory_device_address((void *)(uintptr_t)*address) : *address;
    gs_object object = describe(kind, base, size_bytes, NULL);
    object.padding_bytes = padding_bytes;
    if (kind == GS_OBJECT_STREAM_ORDERED) {
        object.owner = gs_pools_note_allocation(base, size_bytes);
        /* Freeing it needs the state of its stream's context. */
        gs_context_current();
        gs_order_start();
    }
    gs_objects_add(object);
    return CUDA_SUCCESS;
}

static CUresult allocate_plain(CUdeviceptr *address, size_t size_bytes, const void *unused)
{
    (void)unused;
    return gs_driver.cuMemAlloc_v2(address, size_bytes);
}

CUresult gs_memory_allocate(CUdeviceptr *address, size_t size_bytes)
{
    gs_context *context = address && size_bytes ? gs_context_current() : NULL;
    if (context && context->device.can_tag && !gs_sender_settings()->native_allocator) {
        CUresult refusal = gs_driver_refuses_memory_calls();
        if (refusal != CUDA_SUCCESS)
            return gs_faults_after_wait("cuMemAlloc", refusal);
        gs_async_frees_finish();
        if (allocate_tagged(context, address, size_bytes))
            return CUDA_SUCCESS;
    }
    return gs_memory_allocate_untagged(GS_OBJECT_PADDED, address, size_bytes, allocate_plain, NULL);
}

void gs_memory_drop_context(gs_context *context)
{
    gs_stack_id stack = gs_stack_capture();
    gs_peers_drop_context(context);
    gs_async_frees_drop_context(context);
    gs_quarantine_drop_context(context);
    for (gs_object object = {0}; gs_objects_above(object.base, &object);) {
        bool is_variable = object.kind == GS_OBJECT_VARIABLE;
        if (object.context != context && (object.context || !is_variable))
            continue;
        object.was_reset = true;
        if (is_variable || object.kind == GS_OBJECT_REGISTERED || object.kind == GS_OBJECT_IMPORTED)
            gs_objects_forget(&object);
        else
            gs_objects_retire(&object, stack);
        if (object.kind == GS_OBJECT_TAGGED)
            gs_table_bury(object.base);
    }
}
