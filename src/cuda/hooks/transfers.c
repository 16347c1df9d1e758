/* Copies and fills. One that would touch memory outside its object is reported and refused, as the driver refuses
 * those that it notices. Each row below is a call, its variant for per-thread streams, and the check for both. */
#include "cuda/context/happens_before.h"
#include "cuda/faults/faults.h"
#include "cuda/guard/guard.h"
#include "cuda/hooks/hook.h"
#include "cuda/memory/copies.h"
#include "cuda/memory/peers.h"
#include "cuda/memory/sync_memops.h"
#include "cuda/recorder/recorder.h"
#include "events/sender.h"

static bool needs_moves(void)
{
    return gs_sender_settings()->records || gs_has_several_devices || gs_sync_memops_are_used;
}

static CUresult refuse(gs_transfer *transfer)
{
    gs_text_release(&transfer->moves);
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult finish(gs_transfer *transfer, const gs_route *route, CUresult result)
{
    gs_peers_end_transfer(transfer, route);
    if (result == CUDA_SUCCESS && transfer->is_synchronous_call)
        result = gs_sync_memops_finish(transfer);
    if (result == CUDA_SUCCESS && gs_sender_settings()->records)
        gs_recorder_note_transfer(transfer);
    gs_text_release(&transfer->moves);
    if (result == CUDA_SUCCESS && transfer->is_synchronous)
        gs_order_pass_stream(transfer->stream);
    if (result == CUDA_SUCCESS && transfer->is_synchronous)
        gs_guard_ask_stream(transfer->stream);
    return gs_faults_after_wait(transfer->call, result);
}

#define TRANSFER_HOOK(name, parameters, arguments, check, its_stream, waits)                                           \
    GS_EXPORT CUresult name parameters                                                                                 \
    {                                                                                                                  \
        if (!gs_checking())                                                                                            \
            return gs_driver.name arguments;                                                                           \
        gs_transfer *transfer = &(gs_transfer){#name, its_stream, .is_synchronous_call = (waits),                      \
                                               .is_synchronous = (waits), .keeps_moves = needs_moves()};               \
        gs_order_enqueue(transfer->stream);                                                                            \
        if (!(check))                                                                                                  \
            return GS_OUTCOME(refuse(transfer));                                                                       \
        gs_route route = gs_peers_begin_transfer(transfer);                                                            \
        return GS_OUTCOME(finish(transfer, &route, route.is_done ? route.result : gs_driver.name arguments));          \
    }

#define TRANSFER(name, per_thread_name, parameters, arguments, check)                                                  \
    TRANSFER_HOOK(name, parameters, arguments, check, CU_STREAM_LEGACY, true)                                          \
    TRANSFER_HOOK(per_thread_name, parameters, arguments, check, CU_STREAM_PER_THREAD, true)

#define ASYNC_TRANSFER(name, per_thread_name, parameters, arguments, check)                                            \
    TRANSFER_HOOK(name, parameters, arguments, check, stream, false)                                                   \
    TRANSFER_HOOK(per_thread_name, parameters, arguments, check, gs_per_thread(stream), false)

#define FIELDS_OF_2D(copy)                                                                                             \
    .srcXInBytes = (copy)->srcXInBytes, .srcY = (copy)->srcY, .srcMemoryType = (copy)->srcMemoryType,                  \
    .srcHost = (copy)->srcHost, .srcDevice = (copy)->srcDevice, .srcPitch = (copy)->srcPitch,                          \
    .dstXInBytes = (copy)->dstXInBytes, .dstY = (copy)->dstY, .dstMemoryType = (copy)->dstMemoryType,                  \
    .dstHost = (copy)->dstHost, .dstDevice = (copy)->dstDevice, .dstPitch = (copy)->dstPitch,                          \
    .WidthInBytes = (copy)->WidthInBytes, .Height = (copy)->Height

static bool check_2d(gs_transfer *transfer, const CUDA_MEMCPY2D *copy)
{
    return !copy || gs_check_3d_copy(transfer, &(CUDA_MEMCPY3D){FIELDS_OF_2D(copy), .Depth = 1});
}

static bool check_3d_peer(gs_transfer *transfer, const CUDA_MEMCPY3D_PEER *copy)
{
    return !copy || gs_check_3d_copy(transfer, &(CUDA_MEMCPY3D){FIELDS_OF_2D(copy), .srcZ = copy->srcZ,
                                                                .dstZ = copy->dstZ, .srcHeight = copy->srcHeight,
                                                                .dstHeight = copy->dstHeight, .Depth = copy->Depth});
}

/* The synchronous forms wait for all the work of both devices, and all their later work waits for them. */
static bool between_peers(gs_transfer *transfer, bool is_safe)
{
    transfer->names_contexts = true;
    if (transfer->is_synchronous_call)
        gs_order_pass_queued();
    return is_safe;
}

/* clang-format off */
TRANSFER(cuMemcpy, cuMemcpy_ptds,
         (CUdeviceptr to, CUdeviceptr from, size_t bytes),
         (to, from, bytes), gs_check_copy(transfer, to, from, bytes))
ASYNC_TRANSFER(cuMemcpyAsync, cuMemcpyAsync_ptsz,
               (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
               (to, from, bytes, stream), gs_check_copy(transfer, to, from, bytes))
TRANSFER(cuMemcpyPeer, cuMemcpyPeer_ptds,
         (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t bytes),
         (to, to_context, from, from_context, bytes), between_peers(transfer, gs_check_copy(transfer, to, from, bytes)))
ASYNC_TRANSFER(cuMemcpyPeerAsync, cuMemcpyPeerAsync_ptsz,
               (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t bytes, CUstream stream),
               (to, to_context, from, from_context, bytes, stream),
               between_peers(transfer, gs_check_copy(transfer, to, from, bytes)))
TRANSFER(cuMemcpyHtoD_v2, cuMemcpyHtoD_v2_ptds,
         (CUdeviceptr to, const void *from, size_t bytes),
         (to, from, bytes), gs_check_copy(transfer, to, (uintptr_t)from, bytes))
ASYNC_TRANSFER(cuMemcpyHtoDAsync_v2, cuMemcpyHtoDAsync_v2_ptsz,
               (CUdeviceptr to, const void *from, size_t bytes, CUstream stream),
               (to, from, bytes, stream), gs_check_copy(transfer, to, (uintptr_t)from, bytes))
TRANSFER(cuMemcpyDtoH_v2, cuMemcpyDtoH_v2_ptds,
         (void *to, CUdeviceptr from, size_t bytes),
         (to, from, bytes), gs_check_copy(transfer, (uintptr_t)to, from, bytes))
ASYNC_TRANSFER(cuMemcpyDtoHAsync_v2, cuMemcpyDtoHAsync_v2_ptsz,
               (void *to, CUdeviceptr from, size_t bytes, CUstream stream),
               (to, from, bytes, stream), gs_check_copy(transfer, (uintptr_t)to, from, bytes))
TRANSFER(cuMemcpyDtoD_v2, cuMemcpyDtoD_v2_ptds,
         (CUdeviceptr to, CUdeviceptr from, size_t bytes),
         (to, from, bytes), gs_check_copy(transfer, to, from, bytes))
ASYNC_TRANSFER(cuMemcpyDtoDAsync_v2, cuMemcpyDtoDAsync_v2_ptsz,
               (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
               (to, from, bytes, stream), gs_check_copy(transfer, to, from, bytes))
TRANSFER(cuMemcpyDtoA_v2, cuMemcpyDtoA_v2_ptds,
         (CUarray to, size_t offset, CUdeviceptr from, size_t bytes),
         (to, offset, from, bytes), gs_check_move(transfer, NULL, &GS_ROW(from, bytes)))
TRANSFER(cuMemcpyAtoD_v2, cuMemcpyAtoD_v2_ptds,
         (CUdeviceptr to, CUarray from, size_t offset, size_t bytes),
         (to, from, offset, bytes), gs_check_move(transfer, &GS_ROW(to, bytes), NULL))
TRANSFER(cuMemcpyHtoA_v2, cuMemcpyHtoA_v2_ptds,
         (CUarray to, size_t offset, const void *from, size_t bytes),
         (to, offset, from, bytes), gs_check_range(transfer, (uintptr_t)from, bytes, GS_ACCESS_READ))
ASYNC_TRANSFER(cuMemcpyHtoAAsync_v2, cuMemcpyHtoAAsync_v2_ptsz,
               (CUarray to, size_t offset, const void *from, size_t bytes, CUstream stream),
               (to, offset, from, bytes, stream), gs_check_range(transfer, (uintptr_t)from, bytes, GS_ACCESS_READ))
TRANSFER(cuMemcpyAtoH_v2, cuMemcpyAtoH_v2_ptds,
         (void *to, CUarray from, size_t offset, size_t bytes),
         (to, from, offset, bytes), gs_check_range(transfer, (uintptr_t)to, bytes, GS_ACCESS_WRITE))
ASYNC_TRANSFER(cuMemcpyAtoHAsync_v2, cuMemcpyAtoHAsync_v2_ptsz,
               (void *to, CUarray from, size_t offset, size_t bytes, CUstream stream),
               (to, from, offset, bytes, stream), gs_check_range(transfer, (uintptr_t)to, bytes, GS_ACCESS_WRITE))

TRANSFER(cuMemcpy2D_v2, cuMemcpy2D_v2_ptds,
         (const CUDA_MEMCPY2D *copy), (copy), check_2d(transfer, copy))
TRANSFER(cuMemcpy2DUnaligned_v2, cuMemcpy2DUnaligned_v2_ptds,
         (const CUDA_MEMCPY2D *copy), (copy), check_2d(transfer, copy))
ASYNC_TRANSFER(cuMemcpy2DAsync_v2, cuMemcpy2DAsync_v2_ptsz,
               (const CUDA_MEMCPY2D *copy, CUstream stream), (copy, stream), check_2d(transfer, copy))
TRANSFER(cuMemcpy3D_v2, cuMemcpy3D_v2_ptds,
         (const CUDA_MEMCPY3D *copy), (copy), gs_check_3d_copy(transfer, copy))
ASYNC_TRANSFER(cuMemcpy3DAsync_v2, cuMemcpy3DAsync_v2_ptsz,
               (const CUDA_MEMCPY3D *copy, CUstream stream), (copy, stream), gs_check_3d_copy(transfer, copy))
TRANSFER(cuMemcpy3DPeer, cuMemcpy3DPeer_ptds,
         (const CUDA_MEMCPY3D_PEER *copy), (copy), between_peers(transfer, check_3d_peer(transfer, copy)))
ASYNC_TRANSFER(cuMemcpy3DPeerAsync, cuMemcpy3DPeerAsync_ptsz,
               (const CUDA_MEMCPY3D_PEER *copy, CUstream stream), (copy, stream),
               between_peers(transfer, check_3d_peer(transfer, copy)))

TRANSFER(cuMemsetD8_v2, cuMemsetD8_v2_ptds,
         (CUdeviceptr to, unsigned char value, size_t count),
         (to, value, count), gs_check_fill(transfer, to, 0, sizeof value, count, 1))
TRANSFER(cuMemsetD16_v2, cuMemsetD16_v2_ptds,
         (CUdeviceptr to, unsigned short value, size_t count),
         (to, value, count), gs_check_fill(transfer, to, 0, sizeof value, count, 1))
TRANSFER(cuMemsetD32_v2, cuMemsetD32_v2_ptds,
         (CUdeviceptr to, unsigned value, size_t count),
         (to, value, count), gs_check_fill(transfer, to, 0, sizeof value, count, 1))
ASYNC_TRANSFER(cuMemsetD8Async, cuMemsetD8Async_ptsz,
               (CUdeviceptr to, unsigned char value, size_t count, CUstream stream),
               (to, value, count, stream), gs_check_fill(transfer, to, 0, sizeof value, count, 1))
ASYNC_TRANSFER(cuMemsetD16Async, cuMemsetD16Async_ptsz,
               (CUdeviceptr to, unsigned short value, size_t count, CUstream stream),
               (to, value, count, stream), gs_check_fill(transfer, to, 0, sizeof value, count, 1))
ASYNC_TRANSFER(cuMemsetD32Async, cuMemsetD32Async_ptsz,
               (CUdeviceptr to, unsigned value, size_t count, CUstream stream),
               (to, value, count, stream), gs_check_fill(transfer, to, 0, sizeof value, count, 1))
TRANSFER(cuMemsetD2D8_v2, cuMemsetD2D8_v2_ptds,
         (CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height),
         (to, pitch, value, width, height), gs_check_fill(transfer, to, pitch, sizeof value, width, height))
TRANSFER(cuMemsetD2D16_v2, cuMemsetD2D16_v2_ptds,
         (CUdeviceptr to, size_t pitch, unsigned short value, size_t width, size_t height),
         (to, pitch, value, width, height), gs_check_fill(transfer, to, pitch, sizeof value, width, height))
TRANSFER(cuMemsetD2D32_v2, cuMemsetD2D32_v2_ptds,
         (CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height),
         (to, pitch, value, width, height), gs_check_fill(transfer, to, pitch, sizeof value, width, height))
ASYNC_TRANSFER(cuMemsetD2D8Async, cuMemsetD2D8Async_ptsz,
               (CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height, CUstream stream),
               (to, pitch, value, width, height, stream), gs_check_fill(transfer, to, pitch, sizeof value, width, height))
ASYNC_TRANSFER(cuMemsetD2D16Async, cuMemsetD2D16Async_ptsz,
               (CUdeviceptr to, size_t pitch, unsigned short value, size_t width, size_t height, CUstream stream),
               (to, pitch, value, width, height, stream), gs_check_fill(transfer, to, pitch, sizeof value, width, height))
ASYNC_TRANSFER(cuMemsetD2D32Async, cuMemsetD2D32Async_ptsz,
               (CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height, CUstream stream),
               (to, pitch, value, width, height, stream), gs_check_fill(transfer, to, pitch, sizeof value, width, height))
/* clang-format on */

static gs_box box_of(const CUmemcpy3DOperand *side, CUextent3D extent)
{
    return (gs_box){.array = side->op.ptr.ptr,
                    .pitch_bytes = side->op.ptr.rowLength ? side->op.ptr.rowLength : extent.width,
                    .slice_rows = side->op.ptr.layerHeight ? side->op.ptr.layerHeight : extent.height,
                    .width_bytes = extent.width,
                    .height = extent.height,
                    .depth = extent.depth};
}

/* Beside an array, an element may be wider than a byte, so there this checks only the start of what is copied. */
static bool check_3d_batch(gs_transfer *transfer, const CUDA_MEMCPY3D_BATCH_OP *copies, size_t count)
{
    bool is_safe = transfer->is_batch = true;
    for (size_t i = 0; copies && i < count; i++) {
        gs_box to = box_of(&copies[i].dst, copies[i].extent);
        gs_box from = box_of(&copies[i].src, copies[i].extent);
        is_safe &= gs_check_move(transfer, copies[i].dst.type == CU_MEMCPY_OPERAND_TYPE_POINTER ? &to : NULL,
                                 copies[i].src.type == CU_MEMCPY_OPERAND_TYPE_POINTER ? &from : NULL);
    }
    return is_safe;
}

/* A job's dstNumBytes is only a hint, so this checks just the start of its output. */
static bool check_decompression(gs_transfer *transfer, const CUmemDecompressParams *jobs, size_t count)
{
    bool is_safe = transfer->is_batch = true;
    for (size_t i = 0; jobs && i < count; i++) {
        is_safe &= gs_check_move(transfer, &GS_ROW((uintptr_t)jobs[i].dst, jobs[i].dstNumBytes != 0),
                                 &GS_ROW((uintptr_t)jobs[i].src, jobs[i].srcNumBytes));
        is_safe &= gs_check_move(transfer, &GS_ROW((uintptr_t)jobs[i].dstActBytes, sizeof(cuuint32_t)), NULL);
    }
    return is_safe;
}

ASYNC_TRANSFER(cuMemcpy3DBatchAsync, cuMemcpy3DBatchAsync_ptsz,
               (size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed, unsigned long long flags,
                CUstream stream),
               (count, copies, failed, flags, stream), check_3d_batch(transfer, copies, count))
ASYNC_TRANSFER(cuMemcpy3DBatchAsync_v2, cuMemcpy3DBatchAsync_v2_ptsz,
               (size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags, CUstream stream),
               (count, copies, flags, stream), check_3d_batch(transfer, copies, count))
ASYNC_TRANSFER(cuMemcpyBatchAsync, cuMemcpyBatchAsync_ptsz,
               (CUdeviceptr * to, CUdeviceptr *from, size_t *bytes, size_t count, CUmemcpyAttributes *attributes,
                size_t *attribute_starts, size_t attribute_count, size_t *failed, CUstream stream),
               (to, from, bytes, count, attributes, attribute_starts, attribute_count, failed, stream),
               gs_check_batch(transfer, to, from, bytes, count))
ASYNC_TRANSFER(cuMemcpyBatchAsync_v2, cuMemcpyBatchAsync_v2_ptsz,
               (CUdeviceptr * to, CUdeviceptr *from, size_t *bytes, size_t count, CUmemcpyAttributes *attributes,
                size_t *attribute_starts, size_t attribute_count, CUstream stream),
               (to, from, bytes, count, attributes, attribute_starts, attribute_count, stream),
               gs_check_batch(transfer, to, from, bytes, count))
ASYNC_TRANSFER(cuMemcpyWithAttributesAsync, cuMemcpyWithAttributesAsync_ptsz,
               (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *attributes, CUstream stream),
               (to, from, bytes, attributes, stream), gs_check_batch(transfer, &to, &from, &bytes, 1))
ASYNC_TRANSFER(cuMemcpy3DWithAttributesAsync, cuMemcpy3DWithAttributesAsync_ptsz,
               (CUDA_MEMCPY3D_BATCH_OP * copy, unsigned long long flags, CUstream stream), (copy, flags, stream),
               check_3d_batch(transfer, copy, 1))
ASYNC_TRANSFER(cuFabricCpyBatchAsync, cuFabricCpyBatchAsync_ptsz,
               (size_t count, struct CUDA_FABRIC_COPY_BATCH_OP_st *copies, unsigned long long flags, CUstream stream),
               (count, copies, flags, stream), gs_check_fabric_batch(transfer, (const void *)copies, count))
ASYNC_TRANSFER(cuMemBatchDecompressAsync, cuMemBatchDecompressAsync_ptsz,
               (CUmemDecompressParams * jobs, size_t count, unsigned flags, size_t *failed, CUstream stream),
               (jobs, count, flags, failed, stream), check_decompression(transfer, jobs, count))
