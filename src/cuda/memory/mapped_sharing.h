/* mapped_sharing.h: connects memory that a program maps itself and shares by file descriptor, as PyTorch's expandable
 * segments are, with its owner's ledger (objects/ledger.h). Thread-safe, and leaves errno alone. */
#ifndef GS_CUDA_MEMORY_MAPPED_SHARING_H
#define GS_CUDA_MEMORY_MAPPED_SHARING_H
#include "cuda/driver/driver.h"

/* Each follows the driver's call of that name, and the first registers the object. */
void gs_sharing_note_map(CUmemGenericAllocationHandle handle, uint64_t base, uint64_t size_bytes);
void gs_sharing_note_export(CUmemGenericAllocationHandle handle, int descriptor);
void gs_sharing_note_import(CUmemGenericAllocationHandle handle, int descriptor);
/* This comes before the call, after which the driver may give the handle out again. */
void gs_sharing_note_release(CUmemGenericAllocationHandle handle);
#endif
