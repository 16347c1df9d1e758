#include "cuda/memory/copies.h"

#include <string.h>

#include "cuda/allocator/slots.h"
#include "cuda/allocator/table.h"
#include "cuda/guard/library_calls.h"
#include "cuda/launch/async_free_races.h"
#include "cuda/memory/memory.h"
#include "cuda/objects/notify.h"
#include "cuda/objects/suballocations.h"
#include "events/sender.h"
#include "runtime/host.h"

enum { NEARBY_BYTES = 4096 };

/* a * b + c, or the largest value if that overflows. */
static uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t result;
    return __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result) ? UINT64_MAX : result;
}

static bool refuse(gs_error_event error, gs_error_kind kind, const gs_object *object)
{
    error.kind = kind;
    if (!gs_library_call_explains_copy())
        gs_send_object_error(error, object->base ? object : NULL, gs_stack_capture());
    return false;
}

static gs_address_verdict judge_tagged(uint64_t address, gs_object *object)
{
    gs_table_entry entry;
    if (gs_objects_find_freed(address, object))
        return GS_ADDRESS_IS_FREED;
    bool has_entry = gs_table_find(address, &entry);
    if (has_entry && gs_objects_find(entry.base, object))
        return GS_ADDRESS_IS_OUTSIDE;
    if (!has_entry || !gs_objects_find_freed(entry.base, object))
        *object = (gs_object){0};
    return has_entry ? GS_ADDRESS_IS_FREED : GS_ADDRESS_IS_WILD;
}

gs_address_verdict gs_judge_address(uint64_t address, CUstream stream, gs_object *object)
{
    bool has_lower = gs_objects_at_or_below(address, object);
    if (has_lower && gs_object_holds(object, address))
        return GS_ADDRESS_IS_LIVE;
    if (gs_is_tagged(address))
        return judge_tagged(address, object);
    if (has_lower && gs_object_pads(object, address))
        return GS_ADDRESS_IS_OUTSIDE;
    gs_object freed;
    bool was_freed = gs_objects_find_freed(address, &freed);
    bool is_just_after = has_lower && address - (object->base + object->size_bytes) < NEARBY_BYTES;
    /* By the time that captured work runs, a graph may have allocated its memory. The graph's launch checks it then. */
    if ((was_freed ? freed.kind == GS_OBJECT_GRAPH : is_just_after) && gs_driver_is_capturing(stream))
        return GS_ADDRESS_IS_UNKNOWN;
    if (was_freed && gs_objects_find_surely_freed(address, object))
        return GS_ADDRESS_IS_FREED;
    if ((!was_freed && !is_just_after) || gs_driver_knows(address) || !gs_host_is_unreadable(address))
        return GS_ADDRESS_IS_UNKNOWN;
    *object = was_freed ? freed : *object;
    return was_freed ? GS_ADDRESS_IS_FREED : GS_ADDRESS_IS_OUTSIDE;
}

/* Even an unchecked copy to the host can tell the host that earlier work is over. */
static bool pass_unchecked(const gs_transfer *transfer, uint64_t address, gs_access access)
{
    if (access == GS_ACCESS_WRITE && !gs_is_tagged(address))
        gs_order_signal_unseen(transfer->stream);
    return true;
}

/* A pool's manager may copy or clear its whole allocation, and any part of one that NVTX describes. The call goes
 * ahead, as it stays in live memory. */
static void check_block(gs_error_event error, bool is_whole)
{
    gs_object block;
    if (!gs_suballocations_find_any(error.address, &block) ||
        (!block.is_freed && error.size_bytes <= block.base + block.size_bytes - error.address))
        return;
    bool is_own = !gs_stack_is_imported(block.allocated);
    if (block.pool == GS_NO_POOL || !(is_whole || (is_own && block.pool == GS_NVTX_POOL)))
        refuse(error, block.is_freed ? GS_USE_AFTER_FREE : GS_OUT_OF_BOUNDS, &block);
}

bool gs_check_range(gs_transfer *transfer, uint64_t address, uint64_t size_bytes, gs_access access)
{
    if (size_bytes == 0 || transfer->skips_checks)
        return true;
    if (gs_sender_settings()->skip_host_calls)
        return pass_unchecked(transfer, address, access);
    gs_error_event error = {.space = GS_SPACE_GLOBAL,
                            .access = access,
                            .size_bytes = size_bytes,
                            .count = 1,
                            .has_address = true,
                            .address = address,
                            .call = transfer->call};
    gs_object object;
    gs_address_verdict verdict = gs_judge_address(address, transfer->stream, &object);
    if (verdict == GS_ADDRESS_IS_LIVE) {
        uint64_t start;
        uint64_t end;
        gs_objects_extent(&object, &start, &end);
        /* What follows a registered range may be more of the same host array. */
        if (size_bytes > end - address && object.kind != GS_OBJECT_REGISTERED)
            return refuse(error, GS_OUT_OF_BOUNDS, &object);
        if (!transfer->skips_blocks)
            check_block(error, address == start && size_bytes == end - start);
        if (gs_order_is_followed)
            gs_uses_note_transfer(
                transfer->stream, &object,
                (gs_use){.call = transfer->call, .access = access, .address = address, .size_bytes = size_bytes});
        return true;
    }
    transfer->is_synchronous = true;
    return verdict == GS_ADDRESS_IS_UNKNOWN || refuse(error, gs_kind_of_verdict(verdict), &object);
}

bool gs_check_box(gs_transfer *transfer, gs_box box, gs_access access)
{
    if (box.width_bytes == 0 || box.height == 0 || box.depth == 0)
        return true;
    uint64_t further_rows = multiply_add(box.depth - 1, box.slice_rows, box.height - 1);
    return gs_check_range(transfer, gs_box_start(&box), multiply_add(further_rows, box.pitch_bytes, box.width_bytes),
                          access);
}

static void keep_move(gs_transfer *transfer, gs_move move)
{
    if (transfer->keeps_moves)
        gs_text_append(&transfer->moves, &move, sizeof move);
}

bool gs_check_move(gs_transfer *transfer, const gs_box *to, const gs_box *from)
{
    keep_move(transfer, (gs_move){to ? *to : (gs_box){0}, from ? *from : (gs_box){0}, false});
    bool can_read = !from || gs_check_box(transfer, *from, GS_ACCESS_READ);
    return (!to || gs_check_box(transfer, *to, GS_ACCESS_WRITE)) && can_read;
}

bool gs_check_copy(gs_transfer *transfer, uint64_t to, uint64_t from, uint64_t size_bytes)
{
    return gs_check_move(transfer, &GS_ROW(to, size_bytes), &GS_ROW(from, size_bytes));
}

bool gs_check_fill(gs_transfer *transfer, uint64_t to, uint64_t pitch_bytes, uint64_t item_bytes, uint64_t width,
                   uint64_t height)
{
    /* The driver takes a negative pitch, and cuBLAS gives it one to clear a vector with a negative increment. */
    if ((int64_t)pitch_bytes < 0 && height && multiply_add(height - 1, -pitch_bytes, 0) <= to) {
        pitch_bytes = -pitch_bytes;
        to -= (height - 1) * pitch_bytes;
    }
    gs_box box = {.array = to,
                  .pitch_bytes = pitch_bytes,
                  .width_bytes = multiply_add(width, item_bytes, 0),
                  .height = height,
                  .depth = 1};
    keep_move(transfer, (gs_move){.to = box, .is_fill = true});
    return gs_check_box(transfer, box, GS_ACCESS_WRITE);
}

static const gs_box *side_of(CUmemorytype type, const void *host, gs_box *box)
{
    if (type == CU_MEMORYTYPE_HOST)
        box->array = (uintptr_t)host;
    return type == CU_MEMORYTYPE_ARRAY ? NULL : box;
}

bool gs_check_3d_copy(gs_transfer *transfer, const CUDA_MEMCPY3D *copy)
{
    if (!copy)
        return true;
    gs_box from = {copy->srcDevice, copy->srcPitch,     copy->srcHeight, copy->srcXInBytes, copy->srcY,
                   copy->srcZ,      copy->WidthInBytes, copy->Height,    copy->Depth};
    gs_box to = {copy->dstDevice, copy->dstPitch,     copy->dstHeight, copy->dstXInBytes, copy->dstY,
                 copy->dstZ,      copy->WidthInBytes, copy->Height,    copy->Depth};
    return gs_check_move(transfer, side_of(copy->dstMemoryType, copy->dstHost, &to),
                         side_of(copy->srcMemoryType, copy->srcHost, &from));
}

bool gs_check_batch(gs_transfer *transfer, const CUdeviceptr *to, const CUdeviceptr *from, const size_t *sizes_bytes,
                    size_t count)
{
    bool is_safe = transfer->is_batch = true;
    for (size_t i = 0; to && from && sizes_bytes && i < count; i++)
        is_safe &= gs_check_copy(transfer, to[i], from[i], sizes_bytes[i]);
    return is_safe;
}

bool gs_check_fabric_batch(gs_transfer *transfer, const gs_fabric_copy *copies, size_t count)
{
    bool is_safe = transfer->is_batch = true;
    for (size_t i = 0; copies && i < count; i++) {
        gs_box to = GS_ROW(copies[i].to.address, copies[i].size_bytes);
        gs_box from = GS_ROW(copies[i].from.address, copies[i].size_bytes);
        is_safe &= gs_check_move(transfer, copies[i].to.type == GS_FABRIC_OPERAND_POINTER ? &to : NULL,
                                 copies[i].from.type == GS_FABRIC_OPERAND_POINTER ? &from : NULL);
    }
    return is_safe;
}

bool gs_check_moves(gs_transfer *transfer, const gs_text *moves)
{
    bool is_safe = true;
    for (size_t i = 0; i < gs_move_count(moves); i++)
        is_safe &= gs_check_move(transfer, &gs_move_at(moves, i)->to, &gs_move_at(moves, i)->from);
    return is_safe;
}

bool gs_is_transfer_node(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_MEMSET ||
           (int)type == GS_NODE_TYPE_MEMCPY_BATCH || (int)type == GS_NODE_TYPE_FABRIC_BATCH;
}

/* Returns the node's context. */
static CUcontext visit_node(gs_transfer *transfer, const CUgraphNodeParams *node)
{
    const CUDA_MEMSET_NODE_PARAMS_v2 *fill = &node->memset;
    gs_memcpy_batch_node batch;
    gs_fabric_batch_node fabric;
    switch ((int)node->type) {
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        gs_check_3d_copy(transfer, &node->memcpy.copyParams);
        return node->memcpy.copyCtx;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        gs_check_fill(transfer, fill->dst, fill->pitch, fill->elementSize, fill->width, fill->height);
        return fill->ctx;
    case GS_NODE_TYPE_MEMCPY_BATCH:
        memcpy(&batch, node->reserved1, sizeof batch);
        gs_check_batch(transfer, batch.to, batch.from, batch.sizes_bytes, batch.count);
        return batch.context;
    case GS_NODE_TYPE_FABRIC_BATCH:
        memcpy(&fabric, node->reserved1, sizeof fabric);
        gs_check_fabric_batch(transfer, fabric.copies, fabric.count);
        return fabric.context;
    default:
        return NULL;
    }
}

gs_text gs_moves_of_node(const CUgraphNodeParams *node)
{
    gs_transfer transfer = {.skips_checks = true, .keeps_moves = true};
    visit_node(&transfer, node);
    return transfer.moves;
}

CUcontext gs_context_of_transfer_node(const CUgraphNodeParams *node)
{
    return visit_node(&(gs_transfer){.skips_checks = true}, node);
}
