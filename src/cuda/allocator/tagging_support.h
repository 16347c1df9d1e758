/* tagging_support.h: whether tagged memory can do on a device all that the driver's own does. Thread-safe. */
#ifndef GS_CUDA_ALLOCATOR_TAGGING_SUPPORT_H
#define GS_CUDA_ALLOCATOR_TAGGING_SUPPORT_H
#include "cuda/driver/driver.h"

/* Gives the properties with which it does. Otherwise returns false, and says why in the summary. */
bool gs_heap_is_supported(CUdevice device, CUmemAllocationProp *properties);
#endif
