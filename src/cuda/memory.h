/* memory.h: allocating and freeing, with the driver's own answers and waits. Thread-safe. */
#ifndef GS_MEMORY_H
#define GS_MEMORY_H
#include "cuda/context.h"
#include "cuda/objects.h"

/* These stand in for cuMemAlloc, cuMemFree, cuMemFreeAsync and cuMemFreeHost. */
CUresult gs_memory_allocate(CUdeviceptr *address, size_t size_bytes);
CUresult gs_memory_free(CUdeviceptr address);
CUresult gs_memory_free_async(CUdeviceptr address, CUstream stream);
CUresult gs_memory_free_host(void *pointer);

/* Registers memory that the driver has just handed out in the current context. */
void gs_memory_note(gs_object_kind kind, uint64_t base, uint64_t size_bytes, const void *owner);
/* Where kernels see pinned or registered host memory. */
uint64_t gs_memory_device_address(void *host_pointer);

/* Gives back the memory that is kept for reuse. Returns whether there was any. */
bool gs_memory_release_idle(void);
/* Does so if `result` says that memory ran out. Returns whether to try again. */
bool gs_memory_made_room(CUresult result);

/* Whether the address lies in the padding after this object. */
bool gs_memory_pads(const gs_object *object, uint64_t address);

/* For when a context is gone: frees what the driver has not, and drops the context's objects. */
void gs_memory_drop_context(gs_context *context);
#endif
