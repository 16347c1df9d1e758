/* frees.h: replacements for cuMemFree, cuMemFreeAsync and cuMemFreeHost, which return the same results and wait for
 * the same work as the driver's. Thread-safe. */
#ifndef GS_CUDA_MEMORY_FREES_H
#define GS_CUDA_MEMORY_FREES_H
#include "cuda/driver/driver.h"

CUresult gs_memory_free(CUdeviceptr address);
CUresult gs_memory_free_async(CUdeviceptr address, CUstream stream);
CUresult gs_memory_free_host(void *pointer);
#endif
