/* Calls that allocate or free memory. */
#include "cuda/hooks/hook.h"
#include "cuda/memory.h"

GS_EXPORT CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size_bytes)
{
    return gs_checking() ? gs_memory_allocate(address, size_bytes) : gs_driver.cuMemAlloc_v2(address, size_bytes);
}

GS_EXPORT CUresult cuMemFree_v2(CUdeviceptr address)
{
    return gs_checking() ? gs_memory_free(address) : gs_driver.cuMemFree_v2(address);
}

/* Programs size their allocations by this answer, and look for their own leaks with it. */
GS_EXPORT CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    if (gs_checking())
        gs_memory_release_idle();
    return gs_driver.cuMemGetInfo_v2(free_bytes, total_bytes);
}

GS_EXPORT CUresult cuMemFreeHost(void *pointer)
{
    return gs_checking() ? gs_memory_free_host(pointer) : gs_driver.cuMemFreeHost(pointer);
}

GS_EXPORT CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    return gs_checking() ? gs_memory_free_async(address, stream) : gs_driver.cuMemFreeAsync(address, stream);
}

GS_EXPORT CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream)
{
    return gs_checking() ? gs_memory_free_async(address, gs_per_thread(stream))
                         : gs_driver.cuMemFreeAsync_ptsz(address, stream);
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
    return result;
}

#define RETRYING_HOOK(name, parameters, arguments)                                                                     \
    GS_EXPORT CUresult name parameters                                                                                 \
    {                                                                                                                  \
        bool is_checking = gs_checking();                                                                              \
        CUresult result;                                                                                               \
        do                                                                                                             \
            result = gs_driver.name arguments;                                                                         \
        while (is_checking && gs_memory_made_room(result));                                                            \
        return result;                                                                                                 \
    }

RETRYING_HOOK(cuMemCreate,
              (CUmemGenericAllocationHandle * handle, size_t size_bytes, const CUmemAllocationProp *properties,
               unsigned long long flags),
              (handle, size_bytes, properties, flags))
RETRYING_HOOK(cuArrayCreate_v2, (CUarray * array, const CUDA_ARRAY_DESCRIPTOR *shape), (array, shape))
RETRYING_HOOK(cuArray3DCreate_v2, (CUarray * array, const CUDA_ARRAY3D_DESCRIPTOR *shape), (array, shape))
RETRYING_HOOK(cuMipmappedArrayCreate, (CUmipmappedArray * array, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels),
              (array, shape, levels))

GS_EXPORT CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size_bytes, unsigned flags)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuMemAllocManaged(address, size_bytes, flags);
    if (is_checking && result == CUDA_SUCCESS && size_bytes)
        gs_memory_note(GS_OBJECT_MANAGED, *address, size_bytes, NULL);
    return result;
}

static CUresult note_pinned(CUresult result, void *const *pointer, size_t size_bytes)
{
    if (result == CUDA_SUCCESS && size_bytes && gs_checking())
        gs_memory_note(GS_OBJECT_PINNED, gs_memory_device_address(*pointer), size_bytes, NULL);
    return result;
}

GS_EXPORT CUresult cuMemAllocHost_v2(void **pointer, size_t size_bytes)
{
    gs_driver_open();
    return note_pinned(gs_driver.cuMemAllocHost_v2(pointer, size_bytes), pointer, size_bytes);
}

GS_EXPORT CUresult cuMemHostAlloc(void **pointer, size_t size_bytes, unsigned flags)
{
    gs_driver_open();
    return note_pinned(gs_driver.cuMemHostAlloc(pointer, size_bytes, flags), pointer, size_bytes);
}

static void note_stream_ordered(uint64_t base, size_t size_bytes, CUstream stream)
{
    /* What a graph owns comes and goes with the graph's launches, unseen. */
    if (gs_driver_is_capturing(stream))
        gs_objects_forget_range(base, size_bytes);
    else
        gs_memory_note(GS_OBJECT_STREAM_ORDERED, base, size_bytes, NULL);
}

#define STREAM_ORDERED_HOOK(name, parameters, arguments, real_stream)                                                  \
    GS_EXPORT CUresult name parameters                                                                                 \
    {                                                                                                                  \
        bool is_checking = gs_checking();                                                                              \
        CUresult result;                                                                                               \
        do                                                                                                             \
            result = gs_driver.name arguments;                                                                         \
        while (is_checking && gs_memory_made_room(result));                                                            \
        if (is_checking && result == CUDA_SUCCESS && size_bytes)                                                       \
            note_stream_ordered(*address, size_bytes, real_stream);                                                    \
        return result;                                                                                                 \
    }

STREAM_ORDERED_HOOK(cuMemAllocAsync, (CUdeviceptr * address, size_t size_bytes, CUstream stream),
                    (address, size_bytes, stream), stream)
STREAM_ORDERED_HOOK(cuMemAllocAsync_ptsz, (CUdeviceptr * address, size_t size_bytes, CUstream stream),
                    (address, size_bytes, stream), gs_per_thread(stream))
STREAM_ORDERED_HOOK(cuMemAllocFromPoolAsync,
                    (CUdeviceptr * address, size_t size_bytes, CUmemoryPool pool, CUstream stream),
                    (address, size_bytes, pool, stream), stream)
STREAM_ORDERED_HOOK(cuMemAllocFromPoolAsync_ptsz,
                    (CUdeviceptr * address, size_t size_bytes, CUmemoryPool pool, CUstream stream),
                    (address, size_bytes, pool, stream), gs_per_thread(stream))
