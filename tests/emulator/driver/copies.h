/* copies.h: the copies and fills of graphs. Fills are of one row. Needs the driver's lock. */
#ifndef DRIVER_COPIES_H
#define DRIVER_COPIES_H
#include "driver/state.h"

#pragma GCC visibility push(default)
#include "cuda/driver/newer_calls.h"
#pragma GCC visibility pop

/* The first two refuse mapped memory to which the device has no access, when the node is made and when it runs. */
CUresult check_copy(const CUDA_MEMCPY3D *copy, CUdevice device);
CUresult run_copy(const CUDA_MEMCPY3D *copy, CUdevice device);
CUresult run_batch(const gs_memcpy_batch_node *batch, CUdevice device);
CUresult run_fill(const CUDA_MEMSET_NODE_PARAMS *fill, CUdevice device);
#endif
