/* graph_launch.h: checks the launch of a graph. Whenever objects have come or gone, its kernels get their arguments'
 * present bounds, and its copies and fills are checked again. Thread-safe. */
#ifndef GS_CUDA_GRAPHS_GRAPH_LAUNCH_H
#define GS_CUDA_GRAPHS_GRAPH_LAUNCH_H
#include "cuda/driver/driver.h"

/* Replaces cuGraphLaunch. */
CUresult gs_graph_launch(CUgraphExec handle, CUstream stream);
#endif
