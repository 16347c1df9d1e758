/* peers.h: makes gpusan's memory behave between devices as the driver's own does. Thread-safe.
 *
 * The driver knows the context of its own memory, so any device can copy or fill it, and peer access covers it. Mapped
 * memory has no context, and only the devices that were given access to a mapping can use it. */
#ifndef GS_CUDA_MEMORY_PEERS_H
#define GS_CUDA_MEMORY_PEERS_H
#include "cuda/context/context.h"
#include "cuda/memory/copies.h"

/* Follows cuCtxEnablePeerAccess or cuCtxDisablePeerAccess in the current context. */
void gs_peers_set_access(CUcontext owner, bool is_enabled);
/* Waits for other devices' kernels that may be using the context's memory, but not for ever. */
void gs_peers_await_launches(const gs_context *owner);

typedef struct {
    bool is_done; /* another call has done the transfer, with this result */
    CUresult result;
    CUcontext left; /* if set, the context to return to; the memory's own is current meanwhile */
} gs_route;

/* These two go around the driver's call for a transfer, which must keep its moves if there are several devices. */
gs_route gs_peers_begin_transfer(const gs_transfer *transfer);
void gs_peers_end_transfer(const gs_transfer *transfer, const gs_route *route);

/* Comes before the driver sees a node's parameters, which may be NULL. */
void gs_peers_admit_node(const CUgraphNodeParams *node);

void gs_peers_drop_context(const gs_context *context);
#endif
