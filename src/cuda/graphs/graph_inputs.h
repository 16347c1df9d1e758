/* graph_inputs.h: the blocks of pools that an executable graph uses, other than those of its own pool. A replay after
 * one of them has been dropped is a use after free, whoever has the memory by then. The graph must be locked. */
#ifndef GS_CUDA_GRAPHS_GRAPH_INPUTS_H
#define GS_CUDA_GRAPHS_GRAPH_INPUTS_H
#include "cuda/graphs/graphs.h"
#include "cuda/launch/pool_races.h"

/* All the nodes have just got their work from `graph`. */
void gs_graph_inputs_take(gs_graph_exec *exec, CUgraph graph);
/* The program has changed this node, and those nested in it. */
void gs_graph_inputs_retake(gs_graph_exec *exec, gs_node *node);
/* It has enabled or disabled one. */
void gs_graph_inputs_note_change(gs_graph_exec *exec);

/* Before a launch. Reports the copies and library calls whose blocks were dropped. A kernel may not use all that it is
 * given, so it is marked to be prepared again, and its twin reports it. */
void gs_graph_inputs_check(gs_graph_exec *exec);
/* Tells pool_races.h of a launch's kernels and library calls. */
void gs_graph_inputs_note_uses(const gs_graph_exec *exec, gs_queuing *queuing);
#endif
