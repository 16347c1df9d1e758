/* Calls that allocate or free memory. */
#include "cuda/context/happens_before.h"
#include "cuda/hooks/hook.h"
#include "cuda/launch/watch_policy.h"
#include "cuda/memory/async_frees.h"
#include "cuda/memory/frees.h"
#include "cuda/memory/graph_memory.h"
#include "cuda/memory/memory.h"
#include "cuda/objects/changes.h"
#include "cuda/objects/exported.h"
#include "cuda/objects/pools.h"

GS_EXPORT CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size_bytes)
{
    return GS_OUTCOME(gs_checking() ? gs_memory_allocate(address, size_bytes)
                                    : gs_driver.cuMemAlloc_v2(address, size_bytes));
}

GS_EXPORT CUresult cuMemFree_v2(CUdeviceptr address)
{
    if (!gs_checking())
        return GS_OUTCOME(gs_driver.cuMemFree_v2(address));
    CUresult result = gs_memory_free(address);
    if (result == CUDA_SUCCESS)
        gs_exported_note_free(address);
    return GS_OUTCOME(result);
}

/* Programs size their allocations by this answer, and look for their own leaks with it. */
GS_EXPORT CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    uint64_t held_bytes = gs_checking() ? gs_memory_release_idle() : 0;
    CUresult result = gs_driver.cuMemGetInfo_v2(free_bytes, total_bytes);
    if (result == CUDA_SUCCESS && free_bytes)
        *free_bytes += held_bytes;
    return result;
}

GS_EXPORT CUresult cuMemFreeHost(void *pointer)
{
    return GS_OUTCOME(gs_checking() ? gs_memory_free_host(pointer) : gs_driver.cuMemFreeHost(pointer));
}

GS_EXPORT CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    return GS_OUTCOME(gs_checking() ? gs_memory_free_async(address, stream)
                                    : gs_driver.cuMemFreeAsync(address, stream));
}

GS_EXPORT CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream)
{
    return GS_OUTCOME(gs_checking() ? gs_memory_free_async(address, gs_per_thread(stream))
                                    : gs_driver.cuMemFreeAsync_ptsz(address, stream));
}

GS_EXPORT CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch_bytes, size_t width_bytes, size_t height,
                                      unsigned item_bytes)
{
    bool is_checking = gs_checking();
    CUresult result;
    do
        result = gs_driver.cuMemAllocPitch_v2(address, pitch_bytes, width_bytes, height, item_bytes);
    while (is_checking && gs_memory_made_room(result));
    if (is_checking && result == CUDA_SUCCESS)
        gs_memory_note(GS_OBJECT_PITCHED, *address, *pitch_bytes * height, NULL);
    return GS_OUTCOME(result);
}

#define RETRYING_HOOK(name, parameters, arguments)                                                                     \
    GS_EXPORT CUresult name parameters                                                                                 \
    {                                                                                                                  \
        bool is_checking = gs_checking();                                                                              \
        CUresult result;                                                                                               \
        do                                                                                                             \
            result = gs_driver.name arguments;                                                                         \
        while (is_checking && gs_memory_made_room(result));                                                            \
        return GS_OUTCOME(result);                                                                                     \
    }

RETRYING_HOOK(cuMemCreate,
              (CUmemGenericAllocationHandle * handle, size_t size_bytes, const CUmemAllocationProp *properties,
               unsigned long long flags),
              (handle, size_bytes, properties, flags))
RETRYING_HOOK(cuArrayCreate_v2, (CUarray * array, const CUDA_ARRAY_DESCRIPTOR *shape), (array, shape))
RETRYING_HOOK(cuArray3DCreate_v2, (CUarray * array, const CUDA_ARRAY3D_DESCRIPTOR *shape), (array, shape))
RETRYING_HOOK(cuMipmappedArrayCreate, (CUmipmappedArray * array, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels),
              (array, shape, levels))

static CUresult allocate(gs_object_kind kind, CUdeviceptr *address, size_t size_bytes, gs_allocator *allocator,
                         const void *request)
{
    return gs_checking() ? gs_memory_allocate_untagged(kind, address, size_bytes, allocator, request)
                         : allocator(address, size_bytes, request);
}

static CUresult allocate_managed(CUdeviceptr *address, size_t size_bytes, const void *flags)
{
    return gs_driver.cuMemAllocManaged(address, size_bytes, *(const unsigned *)flags);
}

GS_EXPORT CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size_bytes, unsigned flags)
{
    return GS_OUTCOME(allocate(GS_OBJECT_MANAGED, address, size_bytes, allocate_managed, &flags));
}

static CUresult allocate_pinned(CUdeviceptr *address, size_t size_bytes, const void *flags)
{
    return flags ? gs_driver.cuMemHostAlloc((void **)address, size_bytes, *(const unsigned *)flags)
                 : gs_driver.cuMemAllocHost_v2((void **)address, size_bytes);
}

GS_EXPORT CUresult cuMemAllocHost_v2(void **pointer, size_t size_bytes)
{
    return GS_OUTCOME(allocate(GS_OBJECT_PINNED, (CUdeviceptr *)pointer, size_bytes, allocate_pinned, NULL));
}

GS_EXPORT CUresult cuMemHostAlloc(void **pointer, size_t size_bytes, unsigned flags)
{
    return GS_OUTCOME(allocate(GS_OBJECT_PINNED, (CUdeviceptr *)pointer, size_bytes, allocate_pinned, &flags));
}

typedef struct {
    CUstream stream;
    const CUmemoryPool *pool; /* NULL: the current one of the stream's device */
} pool_request;

static CUresult allocate_from_pool(CUdeviceptr *address, size_t size_bytes, const void *request)
{
    const pool_request *from = request;
    CUresult result = from->pool ? gs_driver.cuMemAllocFromPoolAsync(address, size_bytes, *from->pool, from->stream)
                                 : gs_driver.cuMemAllocAsync(address, size_bytes, from->stream);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        gs_async_frees_close(from->stream);
    return result;
}

static CUresult allocate_in_stream(CUdeviceptr *address, size_t size_bytes, pool_request request)
{
    if (!gs_checking())
        return allocate_from_pool(address, size_bytes, &request);
    if (!gs_driver_is_capturing(request.stream)) {
        gs_order_enqueue(request.stream);
        CUresult result = allocate(GS_OBJECT_STREAM_ORDERED, address, size_bytes, allocate_from_pool, &request);
        if (result == CUDA_SUCCESS && size_bytes)
            gs_watch_note_allocation(*address, request.stream);
        return result;
    }
    CUresult result = allocate_from_pool(address, size_bytes, &request);
    if (result == CUDA_SUCCESS && size_bytes)
        gs_graph_memory_declare(*address, size_bytes);
    return result;
}

GS_EXPORT CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size_bytes, CUstream stream)
{
    return GS_OUTCOME(allocate_in_stream(address, size_bytes, (pool_request){stream, NULL}));
}

GS_EXPORT CUresult cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t size_bytes, CUstream stream)
{
    return GS_OUTCOME(allocate_in_stream(address, size_bytes, (pool_request){gs_per_thread(stream), NULL}));
}

GS_EXPORT CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size_bytes, CUmemoryPool pool, CUstream stream)
{
    return GS_OUTCOME(allocate_in_stream(address, size_bytes, (pool_request){stream, &pool}));
}

GS_EXPORT CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *address, size_t size_bytes, CUmemoryPool pool,
                                                CUstream stream)
{
    return GS_OUTCOME(allocate_in_stream(address, size_bytes, (pool_request){gs_per_thread(stream), &pool}));
}

GS_EXPORT CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *answer)
{
    bool is_checking = gs_checking();
    if (is_checking && attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
        gs_memory_release_pooled();
    CUresult result = gs_driver.cuMemPoolGetAttribute(pool, attribute, answer);
    if (is_checking && result == CUDA_SUCCESS)
        gs_pools_correct_answer(pool, attribute, answer);
    return result;
}

GS_EXPORT CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    bool is_checking = gs_checking();
    if (is_checking)
        gs_memory_release_pooled();
    CUresult result = gs_driver.cuMemPoolSetAttribute(pool, attribute, value);
    if (is_checking && result == CUDA_SUCCESS)
        gs_pools_note_setting(pool, attribute);
    return result;
}

GS_EXPORT CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept_bytes)
{
    bool is_checking = gs_checking();
    if (is_checking)
        gs_memory_release_pooled();
    CUresult result = gs_driver.cuMemPoolTrimTo(pool, kept_bytes);
    if (is_checking)
        gs_changes_note_all(GS_CHANGES_OF_ALLOCATIONS);
    return result;
}

GS_EXPORT CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    bool is_checking = gs_checking();
    if (is_checking)
        gs_memory_release_pooled();
    CUresult result = gs_driver.cuMemPoolDestroy(pool);
    if (is_checking && result == CUDA_SUCCESS) {
        gs_pools_forget(pool);
        gs_changes_note_all(GS_CHANGES_OF_ALLOCATIONS);
    }
    return result;
}
