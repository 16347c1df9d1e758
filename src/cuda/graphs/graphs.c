#include "cuda/graphs/graphs.h"

#include <stdlib.h>

#include "cuda/context/happens_before.h"
#include "cuda/graphs/graph_inputs.h"
#include "cuda/kernels/kernel_table.h"
#include "cuda/launch/captured_calls.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

enum { MAX_EMBEDDED_GRAPHS = 1 << 16 };

typedef struct {
    unsigned execs;
    bool is_destroyed; /* the program has asked to destroy it */
} kept_graph;

static const char unpaired[] = "its graph was updated from one whose nodes were made in another order";

static gs_mutex lock = GS_MUTEX(GS_RANK_GRAPHS);
static gs_map execs, kept_graphs, embedded_graphs, graphs_with_objects;
static atomic_bool has_user_objects;

gs_graph_exec *gs_graph_exec_lock(CUgraphExec handle)
{
    gs_mutex_lock(&lock);
    gs_graph_exec *exec = gs_map_get(&execs, (uintptr_t)handle);
    gs_mutex_unlock(&lock);
    if (exec)
        gs_mutex_lock(&exec->lock);
    return exec;
}

void gs_graph_exec_unlock(gs_graph_exec *exec)
{
    gs_mutex_unlock(&exec->lock);
}

void gs_graph_exec_restore(const gs_graph_exec *exec, gs_node *node)
{
    gs_kernel_node *kernel = &node->work.kernel;
    if (kernel->is_replaced)
        gs_driver.cuGraphExecKernelNodeSetParams_v2(exec->handle, node->handle, &kernel->original);
    kernel->is_replaced = false;
    kernel->way = GS_WAY_UNCHECKED;
    kernel->plan = NULL;
}

CUresult gs_graph_exec_store(const gs_launch *launch)
{
    const gs_node_target *to = launch->node;
    const CUlaunchConfig *config = &launch->config;
    gs_kernel_node *kernel = &to->node->work.kernel;
    if (launch->function == kernel->handle) {
        gs_graph_exec_restore(to->exec, to->node);
        return CUDA_SUCCESS;
    }
    CUDA_KERNEL_NODE_PARAMS_v2 twin = {launch->function,  config->gridDimX,       config->gridDimY,
                                       config->gridDimZ,  config->blockDimX,      config->blockDimY,
                                       config->blockDimZ, config->sharedMemBytes, .kernelParams = launch->parameters};
    CUresult result = gs_driver.cuGraphExecKernelNodeSetParams_v2(to->exec->handle, to->node->handle, &twin);
    kernel->is_replaced |= result == CUDA_SUCCESS;
    return result;
}

void gs_graph_exec_drop_event(gs_graph_exec *exec)
{
    if (exec->event && gs_context_find(exec->event_context)) {
        gs_driver_scope scope = gs_driver_scope_enter(exec->event_context);
        gs_driver.cuEventDestroy_v2(exec->event);
        gs_driver_scope_leave(scope);
    }
    exec->event = NULL;
}

static void release(gs_graph_exec *exec)
{
    gs_graph_exec_drop_event(exec);
    gs_captured_calls_release(&exec->inputs.calls);
    gs_node_list_release(&exec->list);
    gs_map_release(&exec->nodes_by_handle);
    free(exec);
}

static bool keep_graph(CUgraph graph)
{
    kept_graph *kept = gs_map_get(&kept_graphs, (uintptr_t)graph);
    if (!kept && (kept = calloc(1, sizeof *kept)) && !gs_map_put(&kept_graphs, (uintptr_t)graph, kept)) {
        free(kept);
        return false;
    }
    return kept && ++kept->execs;
}

/* Returns the graph that is now due to be destroyed, or NULL. */
static CUgraph let_go(CUgraph graph)
{
    kept_graph *kept = gs_map_get(&kept_graphs, (uintptr_t)graph);
    if (!kept || --kept->execs)
        return NULL;
    CUgraph due = kept->is_destroyed ? graph : NULL;
    free(gs_map_remove(&kept_graphs, (uintptr_t)graph));
    if (due)
        gs_map_remove(&graphs_with_objects, (uintptr_t)graph);
    return due;
}

static CUgraph remove_exec(CUgraphExec handle)
{
    gs_mutex_lock(&lock);
    gs_graph_exec *exec = gs_map_remove(&execs, (uintptr_t)handle);
    CUgraph due = exec && exec->graph ? let_go(exec->graph) : NULL;
    gs_mutex_unlock(&lock);
    if (exec)
        release(exec);
    return due;
}

/* The original was loaded when its node was made, so a launch of the graph must not have to load anything. */
static void preload(const gs_node *node)
{
    if (node->type != CU_GRAPH_NODE_TYPE_KERNEL || node->why_lost || !node->work.kernel.handle)
        return;
    gs_driver_scope scope = gs_driver_scope_enter(node->work.kernel.original.ctx);
    gs_kernel_preload(node->work.kernel.handle);
    gs_driver_scope_leave(scope);
}

void gs_graphs_note_embedded(CUgraph graph)
{
    gs_mutex_lock(&lock);
    if (embedded_graphs.count == MAX_EMBEDDED_GRAPHS)
        gs_map_release(&embedded_graphs);
    gs_map_put(&embedded_graphs, (uintptr_t)graph, graph);
    gs_mutex_unlock(&lock);
}

static bool is_embedded(CUgraph graph)
{
    gs_mutex_lock(&lock);
    bool is_found = gs_map_get(&embedded_graphs, (uintptr_t)graph);
    gs_mutex_unlock(&lock);
    return is_found;
}

void gs_graphs_add(CUgraphExec handle, CUgraph graph, bool is_for_device)
{
    remove_exec(handle);
    gs_graph_exec *exec = malloc(sizeof *exec);
    if (!exec)
        return;
    *exec = (gs_graph_exec){GS_MUTEX(GS_RANK_ONE_GRAPH), handle, graph, .programs_handle = handle, .is_changed = true};
    bool is_known = gs_node_list_read(&exec->list, graph);
    GS_EACH (gs_node, node, exec->list.nodes) {
        is_known = is_known && gs_map_put(&exec->nodes_by_handle, (uintptr_t)node->handle, node);
        if (is_embedded(graph))
            node->why_lost = "its graph was instantiated while it was a part of another";
        if (is_for_device)
            node->why_lost = "it is in a graph that kernels can launch";
        preload(node);
    }
    gs_graph_inputs_take(exec, graph);
    if (is_for_device)
        gs_send_gap((gs_gap_event){.reason = "graphs that kernels can launch run unchanged", .way = GS_WAY_UNCHECKED});
    gs_mutex_lock(&lock);
    is_known = is_known && gs_map_put(&execs, (uintptr_t)handle, exec);
    if (is_known && !keep_graph(graph))
        is_known = !gs_map_remove(&execs, (uintptr_t)handle);
    gs_mutex_unlock(&lock);
    if (!is_known)
        release(exec);
}

static void take_work(gs_node *node, gs_node *source)
{
    bool is_new_kernel =
        node->type == CU_GRAPH_NODE_TYPE_KERNEL && node->work.kernel.handle != source->work.kernel.handle;
    gs_node_move_work(node, source);
    if (!node->why_lost)
        node->why_lost = source->why_lost;
    if (is_new_kernel)
        preload(node);
}

/* Follows an update, in which the driver has replaced any twins in these nodes with the graph's own kernels. */
static bool pair(gs_node *nodes, size_t count, gs_node_list *source, CUgraph graph)
{
    bool is_paired = gs_node_list_read(source, graph) && gs_nodes_have_shape(nodes, count, source);
    for (size_t i = 0; i < count; i++) {
        if (is_paired)
            take_work(&nodes[i], &source->nodes.items[i]);
        else
            nodes[i].why_lost = unpaired;
    }
    return is_paired;
}

void gs_graphs_note_user_object(CUgraph graph)
{
    has_user_objects = true;
    gs_mutex_lock(&lock);
    gs_map_put(&graphs_with_objects, (uintptr_t)graph, graph);
    gs_mutex_unlock(&lock);
}

void gs_graphs_note_clone(CUgraph clone, CUgraph graph)
{
    gs_mutex_lock(&lock);
    if (gs_map_get(&graphs_with_objects, (uintptr_t)graph))
        gs_map_put(&graphs_with_objects, (uintptr_t)clone, clone);
    gs_mutex_unlock(&lock);
}

/* Those of nested graphs are not followed. */
static bool may_keep_user_objects(const gs_graph_exec *exec)
{
    GS_EACH (const gs_node, node, exec->list.nodes)
        if (node->type == CU_GRAPH_NODE_TYPE_GRAPH || node->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            return true;
    return gs_map_get(&graphs_with_objects, (uintptr_t)exec->graph);
}

/* Follows an update from `source`. */
static void release_user_objects(CUgraphExec handle, CUgraph source)
{
    if (!has_user_objects)
        return;
    CUgraph due = NULL;
    gs_mutex_lock(&lock);
    gs_graph_exec *exec = gs_map_get(&execs, (uintptr_t)handle);
    if (exec) {
        gs_mutex_lock(&exec->lock);
        exec->may_hold_other_objects = true;
    }
    if (exec && exec->graph && exec->graph != source && may_keep_user_objects(exec)) {
        GS_EACH (gs_node, node, exec->list.nodes) {
            if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && !node->why_lost)
                gs_graph_exec_restore(exec, node);
            node->why_lost = "its graph has user objects, and was updated from another";
        }
        due = let_go(exec->graph);
        exec->graph = NULL;
    }
    if (exec)
        gs_graph_exec_unlock(exec);
    gs_mutex_unlock(&lock);
    if (due)
        gs_driver.cuGraphDestroy(due);
}

void gs_graphs_update(CUgraphExec handle, CUgraph graph)
{
    gs_graph_exec *exec = gs_graph_exec_lock(handle);
    if (!exec)
        return;
    gs_node_list source = {0};
    if (!pair(exec->list.nodes.items, exec->list.nodes.count, &source, graph)) {
        /* The new nodes still tell what memory a launch allocates and frees. */
        gs_node_list old = exec->list;
        exec->list = source;
        source = old;
        gs_map_release(&exec->nodes_by_handle);
        exec->nodes_by_handle = (gs_map){0};
        GS_EACH (gs_node, node, exec->list.nodes)
            node->why_lost = unpaired;
    }
    gs_node_list_release(&source);
    gs_graph_inputs_take(exec, graph);
    exec->is_changed = true;
    gs_graph_exec_unlock(exec);
    release_user_objects(handle, graph);
}

static void set_work(gs_graph_exec *exec, gs_node *node, const CUgraphNodeParams *parameters)
{
    const CUDA_KERNEL_NODE_PARAMS_v3 *kernel = &parameters->kernel;
    gs_node *nested = &exec->list.nodes.items[node->first_nested];
    gs_node_list source = {0};
    switch (node->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        gs_node_set_kernel(node, &(CUDA_KERNEL_NODE_PARAMS_v2){GS_KERNEL_FIELDS(kernel), kernel->kern, kernel->ctx});
        break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        node->work.event = parameters->eventRecord.event;
        break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        node->work.event = parameters->eventWait.event;
        break;
    case CU_GRAPH_NODE_TYPE_HOST:
        node->work.host = (CUDA_HOST_NODE_PARAMS){parameters->host.fn, parameters->host.userData};
        break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        pair(nested, (size_t)(node - nested), &source, parameters->graph.graph);
        gs_node_list_release(&source);
        break;
    default:
        if (gs_is_transfer_node(node->type))
            gs_node_set_transfer(node, parameters);
        else if (gs_node_type_has_arrays(node->type))
            gs_node_set_arrays(node, parameters);
        break;
    }
}

void gs_graphs_update_node(CUgraphExec handle, CUgraphNode node, const CUgraphNodeParams *parameters)
{
    gs_graph_exec *exec = gs_graph_exec_lock(handle);
    if (!exec)
        return;
    gs_node *found = gs_map_get(&exec->nodes_by_handle, (uintptr_t)node);
    if (found && found->type == parameters->type) {
        set_work(exec, found, parameters);
        gs_graph_inputs_retake(exec, found);
    }
    exec->is_changed = true;
    gs_graph_exec_unlock(exec);
    if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
        release_user_objects(handle, parameters->graph.graph);
}

void gs_graphs_enable_node(CUgraphExec handle, CUgraphNode node, bool is_enabled)
{
    gs_graph_exec *exec = gs_graph_exec_lock(handle);
    if (!exec)
        return;
    gs_node *found = gs_map_get(&exec->nodes_by_handle, (uintptr_t)node);
    if (found) {
        found->is_disabled = !is_enabled;
        found->is_defused = false;
        gs_graph_inputs_note_change(exec);
    }
    exec->is_changed = true;
    gs_graph_exec_unlock(exec);
}

CUresult gs_graphs_destroy_exec(CUgraphExec handle)
{
    CUgraph due = remove_exec(handle);
    gs_order_forget_event(gs_graph_last_launch(handle));
    CUresult result = gs_driver.cuGraphExecDestroy(handle);
    if (due)
        gs_driver.cuGraphDestroy(due);
    return result;
}

CUresult gs_graphs_destroy(CUgraph graph)
{
    gs_captured_calls_forget(graph);
    gs_mutex_lock(&lock);
    kept_graph *kept = gs_map_get(&kept_graphs, (uintptr_t)graph);
    gs_map_remove(&embedded_graphs, (uintptr_t)graph);
    if (kept)
        kept->is_destroyed = true;
    else
        gs_map_remove(&graphs_with_objects, (uintptr_t)graph);
    gs_mutex_unlock(&lock);
    return kept ? CUDA_SUCCESS : gs_driver.cuGraphDestroy(graph);
}

static void visit_execs(void visit(gs_graph_exec *, const void *), const void *argument)
{
    gs_mutex_lock(&lock);
    for (size_t i = 0; i < execs.capacity; i++) {
        gs_graph_exec *exec = execs.entries[i].value;
        if (exec) {
            gs_mutex_lock(&exec->lock);
            visit(exec, argument);
            gs_graph_exec_unlock(exec);
        }
    }
    gs_mutex_unlock(&lock);
}

typedef struct {
    CUgraphNode node;
    bool keeps_node;
} loss;

static void lose(gs_graph_exec *exec, const void *argument)
{
    const loss *lost = argument;
    const gs_node *last = gs_map_get(&exec->nodes_by_handle, (uintptr_t)lost->node);
    if (!last)
        return;
    for (gs_node *node = &exec->list.nodes.items[last->first_nested]; node < last + !lost->keeps_node; node++) {
        if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && !node->why_lost)
            gs_graph_exec_restore(exec, node);
        node->why_lost = "its node was removed from the graph that was instantiated";
        gs_map_remove(&exec->nodes_by_handle, (uintptr_t)node->handle);
    }
    exec->is_changed = true;
}

void gs_graphs_lose_node(CUgraphNode node, bool keeps_node)
{
    visit_execs(lose, &(loss){node, keeps_node});
}

static void forget_plans(gs_graph_exec *exec, const void *unused)
{
    gs_graph_exec_drop_event(exec);
    (void)unused;
    GS_EACH (gs_node, node, exec->list.nodes) {
        if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && node->work.kernel.plan) {
            node->work.kernel.plan = NULL;
            node->work.kernel.is_prepared = false;
            exec->is_changed = true;
        }
    }
}

void gs_graphs_forget_plans(void)
{
    visit_execs(forget_plans, NULL);
}
