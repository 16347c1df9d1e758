/* ipc.h: CUDA IPC for tagged memory, for which the driver has no handle. The handle is a ticket with which another
 * process under gpusan fetches the object's pages, as a file descriptor, and maps them. Thread-safe. */
#ifndef GS_CUDA_MEMORY_IPC_H
#define GS_CUDA_MEMORY_IPC_H
#include "cuda/context/context.h"
#include "cuda/objects/objects.h"

static inline bool gs_is_mapped_by_gpusan(const gs_object *object)
{
    return object->kind == GS_OBJECT_TAGGED || object->kind == GS_OBJECT_BORROWED;
}

CUresult gs_ipc_make_handle(const gs_object *object, CUipcMemHandle *handle);
bool gs_ipc_made(const CUipcMemHandle *handle);

/* These replace cuIpcOpenMemHandle and cuIpcCloseMemHandle. */
CUresult gs_ipc_open(const CUipcMemHandle *handle, CUdeviceptr *address);
CUresult gs_ipc_close(const gs_object *object);

/* The functions of grants.h: the first for all objects that the context has opened, the second for the opened object
 * at `base`. */
bool gs_ipc_set_peers(const gs_context *context, uint64_t peer_devices);
bool gs_ipc_grant(uint64_t base, gs_grants added);

/* Precedes gs_memory_drop_context. */
void gs_ipc_drop_context(const gs_context *context);

/* Registers the memory that a handle has given, whoever made the handle. */
void gs_ipc_note_opened(gs_object_kind kind, uint64_t base, uint64_t size_bytes, const CUipcMemHandle *handle);
#endif
