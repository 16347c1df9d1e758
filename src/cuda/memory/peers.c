#include "cuda/memory/peers.h"

#include "cuda/allocator/tagged_allocator.h"
#include "cuda/context/happens_before.h"
#include "cuda/memory/ipc.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

static gs_mutex lock = GS_MUTEX(GS_RANK_PEERS);

static void tell_refusal(void)
{
    static atomic_bool gap_is_sent;
    gs_send_gap_once(&gap_is_sent, (gs_gap_event){.reason = "a peer device could not be given access to tagged memory",
                                                  .advice = "run with --allocator=native",
                                                  .way = GS_WAY_CHECKED,
                                                  .hides_nothing = true});
}

static uint64_t peers_of(const gs_context *owner)
{
    uint64_t devices = 0;
    for (const gs_context *peer = gs_context_next(NULL); peer; peer = gs_context_next(peer))
        if (owner->state.peer_has_access[peer->index])
            devices |= gs_device_bit(peer->device.ordinal);
    return devices;
}

/* Takes NULL for the current context. */
static uint64_t device_of(CUcontext handle)
{
    CUdevice device = -1;
    gs_driver_scope scope = gs_driver_scope_enter(handle);
    gs_driver.cuCtxGetDevice(&device);
    gs_driver_scope_leave(scope);
    return gs_device_bit(device);
}

void gs_peers_set_access(CUcontext owner_handle, bool is_enabled)
{
    const gs_context *peer = gs_context_current();
    uint64_t device = device_of(NULL);
    gs_driver_scope scope = gs_driver_scope_enter(owner_handle);
    gs_context *owner = gs_context_current();
    /* Before access is revoked, wait for queued work. It was queued with access, and would fault without it. */
    bool can_change = is_enabled || (peer && gs_context_await_work(peer) == CUDA_SUCCESS);
    if (owner && can_change) {
        gs_mutex_lock(&lock);
        if (peer)
            owner->state.peer_has_access[peer->index] = is_enabled;
        /* A green context has no state, so only the owner's heap remembers its device. */
        uint64_t devices =
            is_enabled ? owner->heap.peer_devices | device : (owner->heap.peer_devices & ~device) | peers_of(owner);
        bool is_shared = gs_tagged_share(&owner->heap, devices);
        if (!gs_ipc_set_peers(owner, devices) || !is_shared)
            tell_refusal();
        gs_mutex_unlock(&lock);
    }
    gs_driver_scope_leave(scope);
}

void gs_peers_await_launches(const gs_context *owner)
{
    for (gs_context *peer = gs_context_next(NULL); peer; peer = gs_context_next(peer))
        if (owner->state.peer_has_access[peer->index])
            gs_context_await_launches(peer);
}

void gs_peers_drop_context(const gs_context *context)
{
    for (gs_context *owner = gs_context_next(NULL); owner; owner = gs_context_next(owner))
        owner->state.peer_has_access[context->index] = false;
}

/* One side of a move. */
typedef struct {
    gs_object object;
    CUcontext context; /* these two are 0 unless the memory is on its context's device */
    uint64_t device;
} side;

static side side_at(const gs_box *box)
{
    side found = {0};
    if (box->width_bytes && gs_objects_find(gs_box_start(box), &found.object) && found.object.context &&
        (gs_is_mapped_by_gpusan(&found.object) || found.object.kind == GS_OBJECT_PADDED ||
         found.object.kind == GS_OBJECT_PITCHED || found.object.kind == GS_OBJECT_VARIABLE)) {
        found.context = found.object.context->handle;
        found.device = gs_device_bit(found.object.context->device.ordinal);
    }
    return found;
}

static bool is_mapped(const side *which)
{
    return which->device && gs_is_mapped_by_gpusan(&which->object);
}

typedef struct {
    uint64_t base;
    gs_grants added;
} grant_request;

/* The allocator is locked, so the mapping of a live object cannot go away. */
static bool grant_tagged(void *argument)
{
    const grant_request *request = argument;
    gs_object object;
    return !gs_objects_find(request->base, &object) || object.kind != GS_OBJECT_TAGGED ||
           gs_grants_add(&object.mapping->grants, object.mapping->address, object.mapping->block->size_bytes,
                         request->added);
}

static void grant(const side *which, uint64_t devices, bool is_lasting)
{
    if (!is_mapped(which) || devices == which->device)
        return;
    grant_request request = {which->object.base, {devices, is_lasting ? devices : 0}};
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    if (which->object.kind == GS_OBJECT_TAGGED ? !gs_tagged_while_locked(grant_tagged, &request)
                                               : !gs_ipc_grant(request.base, request.added))
        tell_refusal();
    gs_driver_scope_leave(scope);
}

/* The driver may run a copy on the device of either side, or on the one that the program chose, so all three get
 * access. */
static void admit(const gs_text *moves, uint64_t asked_device, bool is_lasting)
{
    for (size_t i = 0; i < gs_move_count(moves); i++) {
        side to = side_at(&gs_move_at(moves, i)->to);
        side from = side_at(&gs_move_at(moves, i)->from);
        grant(&to, asked_device | to.device | from.device, is_lasting);
        grant(&from, asked_device | to.device | from.device, is_lasting);
    }
}

void gs_peers_admit_node(const CUgraphNodeParams *node)
{
    if (!gs_has_several_devices || !node || !gs_is_transfer_node(node->type))
        return;
    gs_text moves = gs_moves_of_node(node);
    admit(&moves, device_of(gs_context_of_transfer_node(node)), true);
    gs_text_release(&moves);
}

static CUresult copy_between(const gs_transfer *transfer, CUcontext to_context, CUcontext from_context)
{
    const gs_box *to = &gs_move_at(&transfer->moves, 0)->to;
    const gs_box *from = &gs_move_at(&transfer->moves, 0)->from;
    bool is_per_thread = transfer->stream == CU_STREAM_PER_THREAD;
    if (transfer->is_synchronous_call)
        gs_order_pass_queued();
    if (to->height == 1 && to->depth == 1) {
        CUdeviceptr target = gs_box_start(to);
        CUdeviceptr source = gs_box_start(from);
        return transfer->is_synchronous_call ? (is_per_thread ? gs_driver.cuMemcpyPeer_ptds : gs_driver.cuMemcpyPeer)(
                                                   target, to_context, source, from_context, to->width_bytes)
                                             : gs_driver.cuMemcpyPeerAsync(target, to_context, source, from_context,
                                                                           to->width_bytes, transfer->stream);
    }
    /* A 2D copy does not say how many rows its arrays have. */
    CUDA_MEMCPY3D_PEER copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                               .srcDevice = gs_box_start(from),
                               .srcContext = from_context,
                               .srcPitch = from->pitch_bytes,
                               .srcHeight = from->depth > 1 ? from->slice_rows : from->height,
                               .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                               .dstDevice = gs_box_start(to),
                               .dstContext = to_context,
                               .dstPitch = to->pitch_bytes,
                               .dstHeight = to->depth > 1 ? to->slice_rows : to->height,
                               .WidthInBytes = to->width_bytes,
                               .Height = to->height,
                               .Depth = to->depth};
    return transfer->is_synchronous_call
               ? (is_per_thread ? gs_driver.cuMemcpy3DPeer_ptds : gs_driver.cuMemcpy3DPeer)(&copy)
               : gs_driver.cuMemcpy3DPeerAsync(&copy, transfer->stream);
}

/* Makes one context's default stream wait for another's. */
static void order_after(CUcontext later, CUcontext earlier, CUstream stream)
{
    CUevent event;
    gs_driver_scope scope = gs_driver_scope_enter(earlier);
    if (gs_driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
        gs_driver.cuEventRecord(event, stream);
        gs_driver_scope inner = gs_driver_scope_enter(later);
        gs_driver.cuStreamWaitEvent(stream, event, 0);
        gs_driver_scope_leave(inner);
        gs_driver.cuEventDestroy_v2(event);
    }
    gs_driver_scope_leave(scope);
}

/* Tries two ways to do the transfer without granting any access: a peer copy, or a switch to the memory's own
 * context. Returns false if neither applies. */
static bool reroute(const gs_transfer *transfer, CUcontext asked, uint64_t asked_device, gs_route *route)
{
    side to = side_at(&gs_move_at(&transfer->moves, 0)->to);
    side from = side_at(&gs_move_at(&transfer->moves, 0)->from);
    if ((!is_mapped(&to) && !is_mapped(&from)) || (to.device | from.device) == asked_device)
        return false;
    if (to.device && from.device) {
        route->result = copy_between(transfer, to.context, from.context);
        return route->is_done = true;
    }
    const gs_move *move = gs_move_at(&transfer->moves, 0);
    /* A CUDA array, or memory from a pool, may be within reach only of the device that was asked. */
    bool has_array = !move->is_fill && (!move->to.array || !move->from.array);
    bool has_pool = (to.object.size_bytes && !to.object.context) || (from.object.size_bytes && !from.object.context);
    CUcontext owner = (is_mapped(&to) ? to : from).context;
    if (!transfer->is_synchronous_call || has_array || has_pool || gs_driver.cuCtxPushCurrent_v2(owner) != CUDA_SUCCESS)
        return false;
    gs_order_pass_stream(transfer->stream);
    order_after(owner, asked, transfer->stream);
    route->left = asked;
    return true;
}

gs_route gs_peers_begin_transfer(const gs_transfer *transfer)
{
    gs_route route = {0};
    CUcontext asked;
    if (!gs_has_several_devices || !gs_move_count(&transfer->moves))
        return route;
    /* A captured cuMemcpyPeer becomes an ordinary copy node, so it needs access too. */
    bool is_captured = gs_captures_may_exist && gs_driver_is_capturing(transfer->stream);
    if ((transfer->names_contexts && !is_captured) ||
        gs_driver.cuStreamGetCtx(transfer->stream, &asked) != CUDA_SUCCESS)
        return route;
    uint64_t device = device_of(asked);
    if (is_captured || transfer->is_batch || !reroute(transfer, asked, device, &route))
        admit(&transfer->moves, device, is_captured);
    return route;
}

void gs_peers_end_transfer(const gs_transfer *transfer, const gs_route *route)
{
    CUcontext owner;
    if (route->left && gs_driver.cuCtxPopCurrent_v2(&owner) == CUDA_SUCCESS)
        order_after(route->left, owner, transfer->stream);
}
