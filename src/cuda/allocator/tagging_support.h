/* tagging_support.h: whether tagged memory supports everything that the driver's own memory does on a device.
 * Thread-safe. */
#ifndef GS_CUDA_ALLOCATOR_TAGGING_SUPPORT_H
#define GS_CUDA_ALLOCATOR_TAGGING_SUPPORT_H
#include "cuda/driver/driver.h"

/* If it does, sets the properties to allocate with. Otherwise returns false, and says why in the summary. */
bool gs_heap_is_supported(CUdevice device, CUmemAllocationProp *properties);
#endif
