#include "cuda/launch/captured_nodes.h"

#include <stdlib.h>

#include "base/map.h"
#include "runtime/lock.h"

enum { MAX_NODES = 1 << 20 };

static gs_mutex lock = GS_MUTEX(GS_RANK_CAPTURED_NODES);
static gs_map stacks; /* by node */

/* The new node is the only one that the stream's next would depend on. */
void gs_captured_nodes_add(CUstream stream)
{
    CUstreamCaptureStatus status;
    const CUgraphNode *last;
    const CUgraphEdgeData *edges;
    size_t count = 0;
    if (gs_driver.cuStreamGetCaptureInfo_v3(stream, &status, NULL, NULL, &last, &edges, &count) || count != 1)
        return;
    gs_stack_id stack = gs_stack_capture_briefly();
    gs_mutex_lock(&lock);
    if (stacks.count == MAX_NODES)
        gs_map_release(&stacks);
    if (stack)
        gs_map_put(&stacks, (uintptr_t)*last, (void *)(uintptr_t)stack);
    gs_mutex_unlock(&lock);
}

gs_stack_id gs_captured_nodes_find(CUgraphNode node)
{
    gs_mutex_lock(&lock);
    gs_stack_id stack = (gs_stack_id)(uintptr_t)gs_map_get(&stacks, (uintptr_t)node);
    gs_mutex_unlock(&lock);
    return stack;
}

void gs_captured_nodes_forget(CUgraphNode node)
{
    gs_mutex_lock(&lock);
    gs_map_remove(&stacks, (uintptr_t)node);
    gs_mutex_unlock(&lock);
}

void gs_captured_nodes_forget_graph(CUgraph graph)
{
    size_t count = 0;
    if (!gs_captures_may_exist || gs_driver.cuGraphGetNodes(graph, NULL, &count) || !count)
        return;
    CUgraphNode *nodes = calloc(count, sizeof(CUgraphNode));
    if (nodes && gs_driver.cuGraphGetNodes(graph, nodes, &count) == CUDA_SUCCESS)
        for (size_t i = 0; i < count; i++)
            gs_captured_nodes_forget(nodes[i]);
    free(nodes);
}
