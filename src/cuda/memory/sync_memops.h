/* sync_memops.h: CU_POINTER_ATTRIBUTE_SYNC_MEMOPS for gpusan's memory, since the driver refuses it for mapped memory.
 * With it, a synchronous copy or fill has ended when its call returns, so a network card can read the memory next.
 * Thread-safe. */
#ifndef GS_CUDA_MEMORY_SYNC_MEMOPS_H
#define GS_CUDA_MEMORY_SYNC_MEMOPS_H
#include "cuda/memory/copies.h"
#include "cuda/objects/objects.h"

/* Once this is set, transfers must keep their moves. */
extern atomic_bool gs_sync_memops_are_used;

void gs_sync_memops_set(gs_object object, bool is_wanted);
/* Follows a synchronous call that has succeeded. Returns the result of the wait, if one is due. */
CUresult gs_sync_memops_finish(const gs_transfer *transfer);
#endif
