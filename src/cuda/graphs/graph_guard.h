/* graph_guard.h: launches an executable graph, and tells the guard of its kernels. */
#ifndef GS_CUDA_GRAPHS_GRAPH_GUARD_H
#define GS_CUDA_GRAPHS_GRAPH_GUARD_H
#include "cuda/context/context.h"
#include "cuda/graphs/graphs.h"

/* Calls cuGraphLaunch. If memory runs out, frees what gpusan holds and tries again. */
CUresult gs_graph_start(CUgraphExec handle, CUstream stream);
/* `exec` must be locked, and its nodes prepared. `context` must be current, and own the stream. */
CUresult gs_graph_start_guarded(gs_graph_exec *exec, gs_context *context, CUstream stream);
#endif
