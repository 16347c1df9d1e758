/* graph_guard.h: launches an executable graph, and tells the guard of its kernels. */
#ifndef GS_CUDA_GRAPHS_GRAPH_GUARD_H
#define GS_CUDA_GRAPHS_GRAPH_GUARD_H
#include "cuda/context/context.h"
#include "cuda/graphs/graphs.h"

/* Calls the driver, making room if need be. */
CUresult gs_graph_start(CUgraphExec handle, CUstream stream);
/* `exec` is locked, and its nodes are prepared. `context` is current, and the stream's. */
CUresult gs_graph_start_guarded(gs_graph_exec *exec, gs_context *context, CUstream stream);
#endif
