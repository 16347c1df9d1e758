/* Calls that make, change and launch executable graphs, and the few calls on graphs that bear on those. */
#include "cuda/graphs/graphs.h"
#include "cuda/graphs/graph_launch.h"
#include "cuda/graphs/graph_replacement.h"
#include "cuda/hooks/hook.h"
#include "cuda/launch/captured_nodes.h"
#include "cuda/memory/copies.h"
#include "cuda/memory/graph_memory.h"
#include "cuda/memory/peers.h"
#include "cuda/recorder/recorder.h"
#include "events/sender.h"

static bool is_checking_graphs(void)
{
    return gs_checking() && !gs_sender_settings()->records;
}

/* `prelude` runs before the driver's call, and `sequel` after it if it succeeded. */
#define NODE_HOOK(name, parameters, arguments, prelude, sequel)                                                        \
    GS_EXPORT CUresult name parameters                                                                                 \
    {                                                                                                                  \
        bool is_checking = is_checking_graphs();                                                                       \
        if (is_checking)                                                                                               \
            (prelude);                                                                                                 \
        CUresult result = gs_driver.name arguments;                                                                    \
        if (is_checking && result == CUDA_SUCCESS)                                                                     \
            (sequel);                                                                                                  \
        return result;                                                                                                 \
    }
#define NOTHING (void)0
#define GRAPH_HOOK(name, parameters, arguments, sequel) NODE_HOOK(name, parameters, arguments, NOTHING, sequel)

/* For calls on an executable graph `exec`, whose `arguments` name it as `running`. */
#define EXEC_HOOK(name, parameters, arguments, sequel)                                                                 \
    GS_EXPORT CUresult name parameters                                                                                 \
    {                                                                                                                  \
        bool is_checking = is_checking_graphs();                                                                       \
        CUgraphExec running = gs_graph_running_handle(exec);                                                           \
        CUresult result = gs_driver.name arguments;                                                                    \
        if (is_checking && result == CUDA_SUCCESS)                                                                     \
            (sequel);                                                                                                  \
        return result;                                                                                                 \
    }
/* The same for those that can change copies and fills. `node` and `work` are as for gs_graph_make_replacement. */
#define UPDATE_HOOK(name, parameters, arguments, node, work, sequel)                                                   \
    GS_EXPORT CUresult name parameters                                                                                 \
    {                                                                                                                  \
        bool is_checking = is_checking_graphs();                                                                       \
        if (is_checking)                                                                                               \
            gs_peers_admit_node(work);                                                                                 \
        CUgraphExec running = gs_graph_running_handle(exec);                                                           \
        CUresult result = gs_driver.name arguments;                                                                    \
        if (is_checking && result != CUDA_SUCCESS && (running = gs_graph_make_replacement(exec, node, work))) {        \
            result = gs_driver.name arguments;                                                                         \
            gs_graph_settle_replacement(exec, running, result == CUDA_SUCCESS);                                        \
        }                                                                                                              \
        if (is_checking && result == CUDA_SUCCESS)                                                                     \
            (sequel);                                                                                                  \
        return result;                                                                                                 \
    }
#define SETTER_HOOK(name, parameters, arguments, work)                                                                 \
    UPDATE_HOOK(name, parameters, arguments, node, work, gs_graphs_update_node(exec, node, work))

#define GRAPH_NODE(nested) (&(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = (nested)})
#define SET_NODE(...) gs_graphs_update_node(exec, node, &(CUgraphNodeParams){__VA_ARGS__})
/* These two are NULL if `work` is. */
#define COPY_NODE(context)                                                                                             \
    (work ? &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy = {.copyCtx = (context), .copyParams = *work}}     \
          : NULL)
#define FILL_NODE(context)                                                                                             \
    (work ? &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEMSET, .memset = {GS_FILL_FIELDS(work), .ctx = (context)}} : NULL)
#define NEW_NODE CUgraphNode *node, CUgraph graph, const CUgraphNode *after

static void note_node(CUgraphNode node, const CUgraphNodeParams *made)
{
    if (made->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        gs_node_note_bodies(node, made->conditional.phGraph_out, made->conditional.size);
    else if (made->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        gs_graph_memory_declare(made->alloc.dptr, made->alloc.bytesize);
    else if (made->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        gs_graph_memory_declare_free(made->free.dptr);
}

static void prepare_change(CUgraphNode node, const CUgraphNodeParams *work)
{
    if (work && work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        gs_graphs_lose_node(node, true);
    gs_peers_admit_node(work);
}

static bool is_for_device(cuuint64_t flags)
{
    return flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
}

/* clang-format off */
NODE_HOOK(cuGraphAddNode, (NEW_NODE, size_t count, CUgraphNodeParams *made),
          (node, graph, after, count, made), gs_peers_admit_node(made), note_node(*node, made))
NODE_HOOK(cuGraphAddNode_v2, (NEW_NODE, const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *made),
          (node, graph, after, edges, count, made), gs_peers_admit_node(made), note_node(*node, made))
NODE_HOOK(cuGraphAddNode_v3, (NEW_NODE, const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *made),
          (node, graph, after, edges, count, made), gs_peers_admit_node(made), note_node(*node, made))
NODE_HOOK(cuGraphNodeSetParams, (CUgraphNode node, CUgraphNodeParams *work),
          (node, work), prepare_change(node, work), NOTHING)
NODE_HOOK(cuGraphNodeSetParams_v2, (CUgraphNode node, CUgraphNodeParams *work),
          (node, work), prepare_change(node, work), NOTHING)
NODE_HOOK(cuGraphMemcpyNodeSetParams, (CUgraphNode node, const CUDA_MEMCPY3D *work),
          (node, work), gs_peers_admit_node(COPY_NODE(NULL)), NOTHING)
NODE_HOOK(cuGraphMemsetNodeSetParams, (CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *work),
          (node, work), gs_peers_admit_node(FILL_NODE(NULL)), NOTHING)
GRAPH_HOOK(cuGraphAddMemAllocNode, (NEW_NODE, size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *made),
           (node, graph, after, count, made), gs_graph_memory_declare(made->dptr, made->bytesize))
GRAPH_HOOK(cuGraphAddMemFreeNode, (NEW_NODE, size_t count, CUdeviceptr base),
           (node, graph, after, count, base), gs_graph_memory_declare_free(base))

GRAPH_HOOK(cuGraphRetainUserObject, (CUgraph graph, CUuserObject object, unsigned count, unsigned flags),
           (graph, object, count, flags), gs_graphs_note_user_object(graph))
GRAPH_HOOK(cuGraphClone, (CUgraph *clone, CUgraph graph), (clone, graph), gs_graphs_note_clone(*clone, graph))

GRAPH_HOOK(cuGraphInstantiate, (CUgraphExec *exec, CUgraph graph, CUgraphNode *culprit, char *log, size_t log_bytes),
           (exec, graph, culprit, log, log_bytes), gs_graphs_add(*exec, graph, false))
GRAPH_HOOK(cuGraphInstantiate_v2, (CUgraphExec *exec, CUgraph graph, CUgraphNode *culprit, char *log, size_t log_bytes),
           (exec, graph, culprit, log, log_bytes), gs_graphs_add(*exec, graph, false))
GRAPH_HOOK(cuGraphInstantiateWithFlags, (CUgraphExec *exec, CUgraph graph, unsigned long long flags),
           (exec, graph, flags), gs_graphs_add(*exec, graph, is_for_device(flags)))
GRAPH_HOOK(cuGraphInstantiateWithParams, (CUgraphExec *exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *how),
           (exec, graph, how), gs_graphs_add(*exec, graph, is_for_device(how->flags)))
GRAPH_HOOK(cuGraphInstantiateWithParams_ptsz, (CUgraphExec *exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *how),
           (exec, graph, how), gs_graphs_add(*exec, graph, is_for_device(how->flags)))

UPDATE_HOOK(cuGraphExecUpdate, (CUgraphExec exec, CUgraph graph, CUgraphNode *culprit, CUgraphExecUpdateResult *outcome),
            (running, graph, culprit, outcome), NULL, GRAPH_NODE(graph), gs_graphs_update(exec, graph))
UPDATE_HOOK(cuGraphExecUpdate_v2, (CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome),
            (running, graph, outcome), NULL, GRAPH_NODE(graph), gs_graphs_update(exec, graph))
SETTER_HOOK(cuGraphExecNodeSetParams, (CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *work),
            (running, node, work), work)
SETTER_HOOK(cuGraphExecMemcpyNodeSetParams,
            (CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *work, CUcontext context),
            (running, node, work, context), COPY_NODE(context))
SETTER_HOOK(cuGraphExecMemsetNodeSetParams,
            (CUgraphExec exec, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *work, CUcontext context),
            (running, node, work, context), FILL_NODE(context))
SETTER_HOOK(cuGraphExecChildGraphNodeSetParams, (CUgraphExec exec, CUgraphNode node, CUgraph child),
            (running, node, child), GRAPH_NODE(child))

EXEC_HOOK(cuGraphNodeSetEnabled, (CUgraphExec exec, CUgraphNode node, unsigned is_enabled),
          (running, node, is_enabled), gs_graphs_enable_node(exec, node, is_enabled))
EXEC_HOOK(cuGraphExecKernelNodeSetParams, (CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *work),
          (running, node, work), SET_NODE(CU_GRAPH_NODE_TYPE_KERNEL, .kernel = {GS_KERNEL_FIELDS(work), .kern = NULL}))
EXEC_HOOK(cuGraphExecKernelNodeSetParams_v2,
          (CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *work),
          (running, node, work), SET_NODE(CU_GRAPH_NODE_TYPE_KERNEL, .kernel = {GS_KERNEL_FIELDS(work), .kern = work->kern}))
EXEC_HOOK(cuGraphExecEventRecordNodeSetEvent, (CUgraphExec exec, CUgraphNode node, CUevent event),
          (running, node, event), SET_NODE(CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord.event = event))
EXEC_HOOK(cuGraphExecEventWaitNodeSetEvent, (CUgraphExec exec, CUgraphNode node, CUevent event),
          (running, node, event), SET_NODE(CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait.event = event))
EXEC_HOOK(cuGraphExecHostNodeSetParams, (CUgraphExec exec, CUgraphNode node, const CUDA_HOST_NODE_PARAMS *work),
          (running, node, work), SET_NODE(CU_GRAPH_NODE_TYPE_HOST, .host = {.fn = work->fn, .userData = work->userData}))
EXEC_HOOK(cuGraphExecBatchMemOpNodeSetParams,
          (CUgraphExec exec, CUgraphNode node, const CUDA_BATCH_MEM_OP_NODE_PARAMS *work),
          (running, node, work), SET_NODE(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, .memOp = {GS_MEMORY_OPERATION_FIELDS(work)}))
EXEC_HOOK(cuGraphExecExternalSemaphoresSignalNodeSetParams,
          (CUgraphExec exec, CUgraphNode node, const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS *work),
          (running, node, work), SET_NODE(CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL, .extSemSignal = {GS_SEMAPHORE_FIELDS(work)}))
EXEC_HOOK(cuGraphExecExternalSemaphoresWaitNodeSetParams,
          (CUgraphExec exec, CUgraphNode node, const CUDA_EXT_SEM_WAIT_NODE_PARAMS *work),
          (running, node, work), SET_NODE(CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT, .extSemWait = {GS_SEMAPHORE_FIELDS(work)}))
EXEC_HOOK(cuGraphNodeGetEnabled, (CUgraphExec exec, CUgraphNode node, unsigned *is_enabled),
          (running, node, is_enabled), NOTHING)
/* clang-format on */

/* The driver refuses some faulty copies and fills when they are added, so no launch would report them. */
static CUresult explain_refusal(const char *call, CUresult result, const CUgraphNodeParams *refused)
{
    if (result == CUDA_ERROR_INVALID_VALUE && refused && is_checking_graphs()) {
        gs_text moves = gs_moves_of_node(refused);
        gs_check_moves(&(gs_transfer){.call = call}, &moves);
        gs_text_release(&moves);
    }
    return result;
}

GS_EXPORT CUresult cuGraphAddMemcpyNode(NEW_NODE, size_t count, const CUDA_MEMCPY3D *work, CUcontext context)
{
    if (is_checking_graphs())
        gs_peers_admit_node(COPY_NODE(context));
    return explain_refusal(__func__, gs_driver.cuGraphAddMemcpyNode(node, graph, after, count, work, context),
                           COPY_NODE(context));
}

GS_EXPORT CUresult cuGraphAddMemsetNode(NEW_NODE, size_t count, const CUDA_MEMSET_NODE_PARAMS *work, CUcontext context)
{
    if (is_checking_graphs())
        gs_peers_admit_node(FILL_NODE(context));
    return explain_refusal(__func__, gs_driver.cuGraphAddMemsetNode(node, graph, after, count, work, context),
                           FILL_NODE(context));
}

GS_EXPORT CUresult cuGraphDestroyNode(CUgraphNode node)
{
    if (is_checking_graphs()) {
        gs_graphs_lose_node(node, false);
        gs_captured_nodes_forget(node);
    }
    return gs_driver.cuGraphDestroyNode(node);
}

GS_EXPORT CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph)
{
    bool is_checking = is_checking_graphs();
    CUresult result = gs_driver.cuGraphChildGraphNodeGetGraph(node, graph);
    if (is_checking && result == CUDA_SUCCESS)
        gs_graphs_note_embedded(*graph);
    return result;
}

GS_EXPORT CUresult cuGraphDestroy(CUgraph graph)
{
    if (!is_checking_graphs())
        return gs_driver.cuGraphDestroy(graph);
    gs_captured_nodes_forget_graph(graph);
    return gs_graphs_destroy(graph);
}

GS_EXPORT CUresult cuGraphExecDestroy(CUgraphExec exec)
{
    if (!is_checking_graphs())
        return gs_driver.cuGraphExecDestroy(exec);
    gs_graph_destroy_replacements(exec);
    return gs_graphs_destroy_exec(exec);
}

GS_EXPORT CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    if (is_checking_graphs())
        return GS_OUTCOME(gs_graph_launch(exec, stream));
    CUresult result = gs_driver.cuGraphLaunch(gs_graph_running_handle(exec), stream);
    if (result == CUDA_SUCCESS && gs_checking())
        gs_recorder_note_graph(stream);
    return result;
}

GS_EXPORT CUresult cuGraphLaunch_ptsz(CUgraphExec exec, CUstream stream)
{
    return gs_checking() ? cuGraphLaunch(exec, gs_per_thread(stream)) : gs_driver.cuGraphLaunch_ptsz(exec, stream);
}
