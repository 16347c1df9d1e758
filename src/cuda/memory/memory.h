/* memory.h: allocates memory for the program, and returns the same results as the driver would. Thread-safe. */
#ifndef GS_CUDA_MEMORY_MEMORY_H
#define GS_CUDA_MEMORY_MEMORY_H
#include "cuda/context/context.h"
#include "cuda/objects/objects.h"

/* Replaces cuMemAlloc. */
CUresult gs_memory_allocate(CUdeviceptr *address, size_t size_bytes);

/* Makes one of the driver's allocating calls, for this size, with the rest of its arguments in `request`. */
typedef CUresult gs_allocator(CUdeviceptr *address, size_t size_bytes, const void *request);
/* Has the driver allocate an object with padding after it, making room if need be, and registers it. */
CUresult gs_memory_allocate_untagged(gs_object_kind kind, CUdeviceptr *address, size_t size_bytes,
                                     gs_allocator *allocator, const void *request);

/* Registers memory that the driver has just handed out in the current context. */
void gs_memory_note(gs_object_kind kind, uint64_t base, uint64_t size_bytes, const void *owner);
/* Where kernels see pinned or registered host memory. */
uint64_t gs_memory_device_address(void *host_pointer);

/* Gives back all the memory that is kept for reuse or in quarantine, if `result` says that memory ran out.
 * Returns whether to try again. */
bool gs_memory_made_room(CUresult result);
/* Gives back what can be had without waiting for kernels. Returns how much the current context still holds. */
uint64_t gs_memory_release_idle(void);
/* Gives back all that came from pools. */
bool gs_memory_release_pooled(void);
/* Call after each wait for the GPU, with true, and after each free in a stream, with false. Pools shrink only at a
 * wait. */
void gs_memory_note_wait(bool has_waited);

/* For when a context is gone: frees what the driver has not, and drops the context's objects. */
void gs_memory_drop_context(gs_context *context);
#endif
