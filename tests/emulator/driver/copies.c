/* Copies and fills. Like the driver, these refuse a range that runs past the end of its allocation. */
#include "driver/copies.h"

#include <string.h>

#include "device/memory.h"
#include "driver/graphs.h"
#include "driver/peers.h"
#include "driver/streams.h"

/* Returns NULL for a range that must be refused. */
static void *bytes_at(uint64_t address, size_t size_bytes, bool may_be_pageable)
{
    const vm_allocation *allocation = vm_memory_find(address);
    if (!allocation)
        return may_be_pageable ? (void *)address : NULL;
    bool fits = size_bytes <= allocation->range.base + allocation->range.size_bytes - address;
    return fits ? vm_memory_at(address, size_bytes) : NULL;
}

enum { TO_PAGEABLE = 1, FROM_PAGEABLE = 2 };

static CUresult move(uint64_t to, uint64_t from, size_t size_bytes, unsigned allowed)
{
    void *target = bytes_at(to, size_bytes, allowed & TO_PAGEABLE);
    const void *source = bytes_at(from, size_bytes, allowed & FROM_PAGEABLE);
    if (!target || !source)
        return size_bytes ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    memmove(target, source, size_bytes);
    return CUDA_SUCCESS;
}

static CUresult move_rows(const CUDA_MEMCPY3D *copy, unsigned allowed)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t z = 0; z < copy->Depth; z++)
        for (size_t y = 0; y < copy->Height && result == CUDA_SUCCESS; y++)
            result = move(copy->dstDevice + ((copy->dstZ + z) * copy->dstHeight + copy->dstY + y) * copy->dstPitch +
                              copy->dstXInBytes,
                          copy->srcDevice + ((copy->srcZ + z) * copy->srcHeight + copy->srcY + y) * copy->srcPitch +
                              copy->srcXInBytes,
                          copy->WidthInBytes, allowed);
    return result;
}

CUresult check_copy(const CUDA_MEMCPY3D *copy, CUdevice device)
{
    if (copy->srcHost || copy->dstHost || copy->srcArray || copy->dstArray)
        vm_stop("a copy of rows is modelled only between device addresses");
    return may_copy(device, copy->dstDevice) && may_copy(device, copy->srcDevice) ? CUDA_SUCCESS
                                                                                  : CUDA_ERROR_INVALID_VALUE;
}

CUresult run_copy(const CUDA_MEMCPY3D *copy, CUdevice device)
{
    CUresult result = check_copy(copy, device);
    return result ? result : move_rows(copy, TO_PAGEABLE | FROM_PAGEABLE);
}

static CUDA_MEMCPY3D row(uint64_t to, uint64_t from, size_t size_bytes)
{
    return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = from,
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = to,
                           .WidthInBytes = size_bytes,
                           .Height = 1,
                           .Depth = 1};
}

static CUresult submit(CUDA_MEMCPY3D rows, unsigned allowed, CUstream stream)
{
    IN_CONTEXT();
    CUdevice device = context_of(stream)->device;
    CUresult result = check_copy(&rows, device);
    if (result || !captured_graph(stream))
        return result ? result : move_rows(&rows, allowed);
    capture(captured_graph(stream), (node_work){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = rows, .device = device});
    return CUDA_SUCCESS;
}

static CUresult copy(uint64_t to, uint64_t from, size_t size_bytes, unsigned allowed, CUstream stream)
{
    return submit(row(to, from, size_bytes), allowed, stream);
}

/* These forms work on mapped memory too, if each side's context has access to it. */
static CUresult copy_between(CUDA_MEMCPY3D rows, CUcontext to_context, CUcontext from_context, CUstream stream)
{
    IN_STREAM(stream);
    if (!is_context(to_context) || !is_context(from_context))
        return CUDA_ERROR_INVALID_CONTEXT;
    bool has_access = may_copy(to_context->device, rows.dstDevice) && may_copy(from_context->device, rows.srcDevice);
    return has_access ? move_rows(&rows, 0) : CUDA_ERROR_INVALID_VALUE;
}

#define FIELDS_OF_2D(from)                                                                                             \
    .srcXInBytes = (from)->srcXInBytes, .srcY = (from)->srcY, .srcMemoryType = (from)->srcMemoryType,                  \
    .srcHost = (from)->srcHost, .srcDevice = (from)->srcDevice, .srcPitch = (from)->srcPitch,                          \
    .dstXInBytes = (from)->dstXInBytes, .dstY = (from)->dstY, .dstMemoryType = (from)->dstMemoryType,                  \
    .dstHost = (from)->dstHost, .dstDevice = (from)->dstDevice, .dstPitch = (from)->dstPitch,                          \
    .WidthInBytes = (from)->WidthInBytes, .Height = (from)->Height

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *rows, CUstream stream)
{
    return submit((CUDA_MEMCPY3D){FIELDS_OF_2D(rows), .Depth = 1}, 0, stream);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *rows)
{
    return cuMemcpy2DAsync(rows, NULL);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *rows, CUstream stream)
{
    return submit(*rows, 0, stream);
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D *rows)
{
    return cuMemcpy3DAsync(rows, NULL);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *rows, CUstream stream)
{
    return copy_between((CUDA_MEMCPY3D){FIELDS_OF_2D(rows), .srcZ = rows->srcZ, .dstZ = rows->dstZ,
                                        .srcHeight = rows->srcHeight, .dstHeight = rows->dstHeight,
                                        .Depth = rows->Depth},
                        rows->dstContext, rows->srcContext, stream);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *rows)
{
    return cuMemcpy3DPeerAsync(rows, NULL);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                           size_t size_bytes, CUstream stream)
{
    return copy_between(row(to, from, size_bytes), to_context, from_context, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size_bytes, CUstream stream)
{
    return copy(to, from, size_bytes, 0, stream);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size_bytes)
{
    return copy(to, from, size_bytes, 0, NULL);
}

CUresult run_batch(const gs_memcpy_batch_node *batch, CUdevice device)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < batch->count && result == CUDA_SUCCESS; i++) {
        CUDA_MEMCPY3D rows = row(batch->to[i], batch->from[i], batch->sizes_bytes[i]);
        result = run_copy(&rows, device);
    }
    return result;
}

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count,
                               CUmemcpyAttributes *attributes, size_t *attribute_starts, size_t attribute_count,
                               CUstream stream)
{
    IN_STREAM(stream);
    return run_batch(
        &(gs_memcpy_batch_node){count, to, from, bytes, attributes, attribute_starts, attribute_count, NULL},
        context_of(stream)->device);
}

CUresult cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *attributes,
                                     CUstream stream)
{
    return cuMemcpyBatchAsync_v2(&to, &from, &bytes, 1, attributes, &(size_t){0}, 1, stream);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size_bytes, CUstream stream)
{
    return copy(to, from, size_bytes, TO_PAGEABLE | FROM_PAGEABLE, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size_bytes, CUstream stream)
{
    return copy(to, (uintptr_t)from, size_bytes, FROM_PAGEABLE, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size_bytes, CUstream stream)
{
    return copy((uintptr_t)to, from, size_bytes, TO_PAGEABLE, stream);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size_bytes)
{
    return cuMemcpyAsync(to, from, size_bytes, NULL);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size_bytes)
{
    return cuMemcpyPeerAsync(to, to_context, from, from_context, size_bytes, NULL);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size_bytes)
{
    return cuMemcpyHtoDAsync(to, from, size_bytes, NULL);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size_bytes)
{
    return cuMemcpyDtoHAsync(to, from, size_bytes, NULL);
}

CUresult run_fill(const CUDA_MEMSET_NODE_PARAMS *fill, CUdevice device)
{
    void *target = bytes_at(fill->dst, fill->width, false);
    if (!target || !may_copy(device, fill->dst))
        return fill->width ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    memset(target, (int)fill->value, fill->width);
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t count, CUstream stream)
{
    IN_CONTEXT();
    CUDA_MEMSET_NODE_PARAMS fill = {.dst = to, .value = byte, .elementSize = 1, .width = count, .height = 1};
    if (!captured_graph(stream))
        return run_fill(&fill, context_of(stream)->device);
    capture(captured_graph(stream),
            (node_work){CU_GRAPH_NODE_TYPE_MEMSET, .fill = fill, .device = context_of(stream)->device});
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char byte, size_t count)
{
    return cuMemsetD8Async(to, byte, count, NULL);
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr to, cuuint32_t value, unsigned flags)
{
    IN_STREAM(stream);
    CUDA_MEMSET_NODE_PARAMS fill = {.dst = to, .value = value, .elementSize = sizeof value, .width = 1, .height = 1};
    return flags ? CUDA_ERROR_INVALID_VALUE : run_fill(&fill, context_of(stream)->device);
}
