/* shared_maps.h: each context's live map (abi.h). It lies in host memory that kernels can read, so that keeping it up
 * to date costs a launch nothing. Thread-safe. */
#ifndef GS_CUDA_CONTEXT_SHARED_MAPS_H
#define GS_CUDA_CONTEXT_SHARED_MAPS_H
#include "cuda/context/context.h"

/* Makes the current context's map if need be. Returns its address on the device, or 0. */
uint64_t gs_shared_map_of(gs_context *context);
/* Before a launch: enlarges the maps that are filling up. */
void gs_shared_maps_grow(void);
/* For when the context is gone. */
void gs_shared_map_drop(gs_context *context);
#endif
