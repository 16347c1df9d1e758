#include "cuda/context/context.h"

#include <string.h>

#include "base/map.h"
#include "cuda/allocator/tagged_allocator.h"
#include "cuda/allocator/tagging_support.h"
#include "cuda/context/happens_before.h"
#include "runtime/lock.h"

enum { ZEROING_LIMIT_MS = 2000, LAUNCH_WAIT_LIMIT_MS = 3000, SCRATCH_BYTES = 1 << 20 };

static gs_mutex lock = GS_MUTEX(GS_RANK_CONTEXT);
static gs_context contexts[GS_MAX_CONTEXTS];
static atomic_uint used_count;
static gs_map ignored_ids; /* green contexts' ids plus one, by handle */
static gs_map primaries;   /* their primary contexts, by handle */

atomic_bool gs_has_several_devices;
gs_mutex gs_context_life_lock = GS_RECURSIVE_MUTEX(GS_RANK_CONTEXT_LIFE);

static gs_device describe(CUdevice device)
{
    return (gs_device){
        .ordinal = device,
        .capability = 10 * gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                      gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        .multiprocessors = gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .registers_per_multiprocessor =
            gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
        .registers_per_block = gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
        .max_shared_bytes = gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .has_pageable_access = gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS),
    };
}

static bool is_ignored(CUcontext handle)
{
    uintptr_t ignored = (uintptr_t)gs_map_get(&ignored_ids, (uintptr_t)handle);
    unsigned long long id = 0;
    if (ignored && gs_driver.cuCtxGetId(handle, &id) == CUDA_SUCCESS && id + 1 != ignored) {
        gs_map_remove(&ignored_ids, (uintptr_t)handle);
        gs_map_remove(&primaries, (uintptr_t)handle);
        return false;
    }
    return ignored;
}

static bool is_quiet(const gs_mappings *heap)
{
    const gs_context *context = gs_context_find(heap->context);
    return context && gs_context_is_idle(context) && !gs_order_has_unseen_waits();
}

static gs_context *create(CUcontext handle)
{
    unsigned index = 0;
    while (index < used_count && contexts[index].handle)
        index++;
    CUdevice device;
    if (index == GS_MAX_CONTEXTS || is_ignored(handle) || gs_driver.cuCtxGetDevice(&device) != CUDA_SUCCESS)
        return NULL;

    gs_context *context = &contexts[index];
    if (gs_driver.cuMemAlloc_v2(&context->scratch, SCRATCH_BYTES) != CUDA_SUCCESS)
        return NULL;
    if (gs_driver.cuStreamCreate(&context->stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS) {
        gs_driver.cuMemFree_v2(context->scratch);
        return NULL;
    }
    if (index == used_count)
        context->visited.waiters.lock = (gs_mutex)GS_MUTEX(GS_RANK_WAITERS);
    context->index = index;
    context->is_gone = false;
    context->has_faulted = false;
    context->device = describe(device);
    context->device.can_tag = gs_heap_is_supported(device, &context->heap.properties);
    context->heap.device = device;
    context->heap.context = handle;
    context->heap.stream = context->stream;
    context->heap.is_quiet = is_quiet;
    int device_count = 0;
    gs_has_several_devices = gs_driver.cuDeviceGetCount(&device_count) == CUDA_SUCCESS && device_count > 1;
    context->launches_begun = context->launches_ended = context->last_finished = context->last_with_table = 0;
    context->scratch_taken_bytes = 0;
    context->handle = handle;
    if (index == used_count)
        used_count++;
    return context;
}

gs_context *gs_context_find(CUcontext handle)
{
    for (unsigned i = 0; handle && i < used_count; i++)
        if (contexts[i].handle == handle && !contexts[i].is_gone)
            return &contexts[i];
    return NULL;
}

gs_context *gs_context_current(void)
{
    CUcontext handle = NULL;
    if (gs_driver.cuCtxGetCurrent(&handle) != CUDA_SUCCESS || !handle)
        return NULL;
    gs_context *context = gs_context_find(handle);
    if (context)
        return context;

    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    gs_mutex_lock(&lock);
    context = gs_context_find(handle);
    if (!context)
        context = create(handle);
    gs_mutex_unlock(&lock);
    gs_driver_scope_leave(scope);
    return context;
}

gs_context *gs_context_next(const gs_context *previous)
{
    for (unsigned i = previous ? previous->index + 1 : 0; i < used_count; i++)
        if (contexts[i].handle && !contexts[i].is_gone)
            return &contexts[i];
    return NULL;
}

gs_context *gs_context_at(unsigned index)
{
    return index < used_count ? &contexts[index] : NULL;
}

void gs_context_vacate(gs_context *context)
{
    gs_table_abandon(&context->table);
    gs_tagged_release(&context->heap);
    memset(&context->state, 0, sizeof context->state);
    context->handle = NULL;
}

void gs_context_note_green(CUcontext handle, CUcontext primary)
{
    unsigned long long id = 0;
    gs_driver.cuCtxGetId(handle, &id);
    gs_mutex_lock(&lock);
    gs_map_put(&ignored_ids, (uintptr_t)handle, (void *)(uintptr_t)(id + 1));
    if (primary)
        gs_map_put(&primaries, (uintptr_t)handle, primary);
    gs_mutex_unlock(&lock);
}

CUcontext gs_context_primary_of(CUcontext handle)
{
    if (gs_context_find(handle))
        return handle;
    gs_mutex_lock(&lock);
    CUcontext primary = is_ignored(handle) ? gs_map_get(&primaries, (uintptr_t)handle) : NULL;
    gs_mutex_unlock(&lock);
    return primary ? primary : handle;
}

gs_context *gs_context_of_stream(CUstream stream, CUcontext *home)
{
    CUcontext current = NULL;
    gs_driver.cuCtxGetCurrent(&current);
    *home = current;
    if ((!gs_is_default_stream(stream) && gs_driver.cuStreamGetCtx(stream, home) != CUDA_SUCCESS) || !*home)
        return NULL;
    CUcontext handle = gs_context_primary_of(*home);
    gs_context *context = gs_context_find(handle);
    if (!context) {
        gs_driver_scope scope = gs_driver_scope_enter(handle);
        context = gs_context_current();
        gs_driver_scope_leave(scope);
    }
    if (*home == handle && handle == current)
        *home = NULL;
    return context;
}

/* Uses copies, since a fill is a kernel, and would have to wait for room on the GPU. */
bool gs_context_zero(const gs_context *context, CUdeviceptr address, size_t size_bytes)
{
    static const char zeros[4096];
    for (size_t done = 0; done < size_bytes; done += sizeof zeros) {
        size_t bytes = size_bytes - done < sizeof zeros ? size_bytes - done : sizeof zeros;
        if (gs_driver.cuMemcpyHtoDAsync_v2(address + done, zeros, bytes, context->stream) != CUDA_SUCCESS)
            return false;
    }
    return gs_driver_await_stream(context->stream, ZEROING_LIMIT_MS) == CUDA_SUCCESS;
}

static void raise_to(_Atomic uint64_t *value, uint64_t least)
{
    uint64_t seen = *value;
    while (seen < least && !atomic_compare_exchange_weak(value, &seen, least))
        continue;
}

bool gs_context_begin_launch(gs_context *context, bool uses_table)
{
    uint64_t number = ++context->launches_begun;
    if (!uses_table)
        return true;
    if (!context->last_with_table)
        gs_tagged_yield_to_table(&context->heap);
    /* Raising the number first ensures that another thread's allocation is published, either here or by that thread. */
    raise_to(&context->last_with_table, number);
    return gs_table_publish(&context->table, context->stream);
}

void gs_context_end_launch(gs_context *context)
{
    context->launches_ended++;
}

uint64_t gs_context_before_wait(gs_context *context)
{
    /* A launch that another thread has begun may not be queued yet, and then the wait says nothing about it. */
    uint64_t ended = context->launches_ended;
    return ended == context->launches_begun ? ended : 0;
}

void gs_context_after_wait(gs_context *context, uint64_t ticket)
{
    raise_to(&context->last_finished, ticket);
}

CUresult gs_context_await_launches(gs_context *context)
{
    return gs_context_is_idle(context) ? CUDA_SUCCESS : gs_context_await_work(context);
}

CUresult gs_context_await_work(const gs_context *context)
{
    return gs_context_await_work_for(context, LAUNCH_WAIT_LIMIT_MS);
}

CUresult gs_context_await_work_for(const gs_context *context, unsigned limit_ms)
{
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    CUevent event;
    CUresult result = gs_driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS) {
        /* Older drivers cannot mark a whole context's work; the legacy stream covers that of all blocking streams. */
        if (gs_driver.cuCtxRecordEvent(context->handle, event) != CUDA_SUCCESS)
            result = gs_driver.cuEventRecord(event, CU_STREAM_LEGACY);
        if (result == CUDA_SUCCESS)
            result = gs_driver_await_event(event, limit_ms);
        gs_driver.cuEventDestroy_v2(event);
    }
    gs_driver_scope_leave(scope);
    return result;
}

bool gs_context_is_idle(const gs_context *context)
{
    return context->launches_begun == context->last_finished;
}

/* Frees a real allocation, and so waits and fails exactly as the driver's free does. cuCtxSynchronize is faster, but
 * invalidates captures that a free leaves alone. */
static CUresult free_token(const gs_context *context)
{
    CUdeviceptr token;
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    CUresult result = gs_driver.cuMemAlloc_v2(&token, 1);
    bool has_token = result == CUDA_SUCCESS;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        result = gs_driver.cuCtxSynchronize();
    gs_driver_scope_leave(scope);
    return has_token ? gs_driver.cuMemFree_v2(token) : result;
}

CUresult gs_context_wait_like_free(gs_context *context)
{
    uint64_t ticket = gs_context_before_wait(context);
    uint64_t fills = context->heap.fills_begun;
    CUresult result;
    if (!gs_driver_synchronize_before_captures(context->handle, &result))
        result = free_token(context);
    if (result == CUDA_SUCCESS) {
        gs_context_after_wait(context, ticket);
        raise_to(&context->heap.fills_ended, fills);
        gs_order_pass_all();
    }
    return result;
}

CUdeviceptr gs_context_take_scratch(gs_context *context, size_t size_bytes)
{
    size_bytes = gs_round_up(size_bytes, sizeof(uint64_t));
    uint64_t offset = GS_MAILBOX_HEAD_END + atomic_fetch_add(&context->scratch_taken_bytes, size_bytes);
    return offset + size_bytes <= SCRATCH_BYTES ? context->scratch + offset : 0;
}

bool gs_context_owns_scratch(const gs_context *context, CUdeviceptr address)
{
    return address - context->scratch < SCRATCH_BYTES;
}

void gs_context_announce_objects(gs_context *context)
{
    if (context->last_with_table <= context->last_finished)
        return;
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    gs_table_publish(&context->table, context->stream);
    gs_driver_scope_leave(scope);
}
