#include "cuda/allocator/grants.h"

bool gs_grants_set(gs_grants *grants, uint64_t address, uint64_t size_bytes, uint64_t devices)
{
    CUmemAccessDesc changes[GS_MAX_DEVICES];
    size_t count = 0;
    devices |= grants->lasting_devices;
    for (uint64_t changed = devices ^ grants->devices; changed; changed &= changed - 1) {
        CUdevice device = __builtin_ctzll(changed);
        changes[count++] =
            (CUmemAccessDesc){.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device},
                              .flags = devices & gs_device_bit(device) ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                                       : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    }
    if (count && gs_driver.cuMemSetAccess(address, size_bytes, changes, count) != CUDA_SUCCESS)
        return false;
    grants->devices = devices;
    return true;
}

bool gs_grants_add(gs_grants *grants, uint64_t address, uint64_t size_bytes, gs_grants added)
{
    if (!gs_grants_set(grants, address, size_bytes, grants->devices | added.devices))
        return false;
    grants->lasting_devices |= added.lasting_devices;
    return true;
}
