#include "driver/usage.h"

#include <stdlib.h>

#include "device/memory.h"
#include "driver/state.h"

static uint64_t capacity_bytes(void)
{
    const char *mib = getenv("EMULATOR_DEVICE_MIB");
    return mib ? (uint64_t)strtoull(mib, NULL, 10) << 20 : UINT64_C(80) << 30;
}

/* Physical memory counts once for each place that it is mapped at. */
uint64_t free_device_bytes(void)
{
    uint64_t used_bytes = 0;
    for (vm_memory_kind kind = 0; kind < VM_MEMORY_KINDS; kind++)
        if (kind != VM_PINNED && kind != VM_REGISTERED)
            used_bytes += vm_memory_allocated_bytes(kind);
    return used_bytes < capacity_bytes() ? capacity_bytes() - used_bytes : 0;
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    IN_CONTEXT();
    if (free_bytes)
        *free_bytes = free_device_bytes();
    if (total_bytes)
        *total_bytes = capacity_bytes();
    return CUDA_SUCCESS;
}
