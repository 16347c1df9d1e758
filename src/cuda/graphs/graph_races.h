/* graph_races.h: finds nodes that use a graph's memory but are not ordered before the node that frees it. */
#ifndef GS_CUDA_GRAPHS_GRAPH_RACES_H
#define GS_CUDA_GRAPHS_GRAPH_RACES_H
#include "cuda/graphs/graph_nodes.h"

/* Looks at the nodes before `freeing`, while its object still lives. Later ones find it freed. */
void gs_graph_report_races(const gs_node_list *list, const gs_node *freeing);
#endif
