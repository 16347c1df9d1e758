#include "driver/peers.h"

#include "base/map.h"
#include "device/memory.h"
#include "driver/mapping.h"

static gs_map owners; /* by base; only with several devices */

void note_owner(uint64_t address)
{
    if (device_count() > 1 && !gs_map_put(&owners, address, current_context()))
        vm_stop("host memory ran out");
}

bool may_copy(CUdevice device, uint64_t address)
{
    mapping_facts facts;
    return !find_mapping(address, &facts) || facts.devices >> device & 1;
}

bool current_device_may_access(uint64_t address)
{
    const vm_allocation *allocation = vm_memory_find(address);
    CUcontext context = current_context();
    if (allocation && allocation->kind == VM_DEVICE) {
        CUcontext owner = gs_map_get(&owners, allocation->range.base);
        return !owner || owner == context || context->has_peer_access;
    }
    return may_copy(context->device, address);
}

CUresult cuDeviceCanAccessPeer(int *can_access, CUdevice device, CUdevice peer)
{
    *can_access = device != peer && !lacks("peer-access");
    return device < device_count() && peer < device_count() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    IN_CONTEXT();
    if (flags || !is_context(peer))
        return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_CONTEXT;
    if (peer == current_context() || lacks("peer-access"))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (current_context()->has_peer_access)
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    current_context()->has_peer_access = true;
    return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext peer)
{
    IN_CONTEXT();
    if (peer == current_context() || !current_context()->has_peer_access)
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    current_context()->has_peer_access = false;
    return CUDA_SUCCESS;
}
