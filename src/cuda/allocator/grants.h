/* grants.h: which devices have access to one of gpusan's mappings. A set of devices is a bit mask. Valid when
 * zeroed. Not thread-safe. */
#ifndef GS_CUDA_ALLOCATOR_GRANTS_H
#define GS_CUDA_ALLOCATOR_GRANTS_H
#include "cuda/driver/driver.h"

enum { GS_MAX_DEVICES = 64 };

typedef struct {
    uint64_t devices;
    uint64_t lasting_devices; /* devices that a graph's copies need; never revoked */
} gs_grants;

static inline uint64_t gs_device_bit(CUdevice device)
{
    return device >= 0 && device < GS_MAX_DEVICES ? UINT64_C(1) << device : 0;
}

/* These two take a whole mapping, and return false if the driver refuses. */
bool gs_grants_set(gs_grants *grants, uint64_t address, uint64_t size_bytes, uint64_t devices);
bool gs_grants_add(gs_grants *grants, uint64_t address, uint64_t size_bytes, gs_grants added);
#endif
