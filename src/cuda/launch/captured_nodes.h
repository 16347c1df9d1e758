/* captured_nodes.h: the host stack at which each kernel was captured into a graph. Thread-safe. */
#ifndef GS_CUDA_LAUNCH_CAPTURED_NODES_H
#define GS_CUDA_LAUNCH_CAPTURED_NODES_H
#include "cuda/driver/driver.h"
#include "runtime/stacks.h"

/* Follows a launch that the stream has captured. */
void gs_captured_nodes_add(CUstream stream);
/* Returns 0 for a node that was made in any other way. */
gs_stack_id gs_captured_nodes_find(CUgraphNode node);
/* These come before a node or a graph is destroyed, since the driver uses handles again. */
void gs_captured_nodes_forget(CUgraphNode node);
void gs_captured_nodes_forget_graph(CUgraph graph);
#endif
