/* graphs.h: the program's executable graphs, and what each of their nodes holds after all its updates. Thread-safe.
 *
 * The program's graphs are never changed, so their queries and updates work as usual. Twins go into the executable
 * graph alone, node by node. The driver identifies its nodes by those of the graph that was instantiated, so that
 * graph is kept for as long as its executable graphs are. */
#ifndef GS_CUDA_GRAPHS_GRAPHS_H
#define GS_CUDA_GRAPHS_GRAPHS_H

#include "base/map.h"
#include "cuda/graphs/graph_waiters.h"
#include "runtime/lock.h"

/* This belongs to graph_inputs.c. */
typedef struct {
    bool is_decided, are_followed;
    bool has_freed; /* some block may be, so each launch must look */
    uint64_t drop_count;
    gs_text calls; /* as in captured_calls.h */
} gs_graph_inputs;

typedef struct {
    gs_mutex lock;
    CUgraphExec handle; /* the one that runs; see graph_replacement.h for the next two */
    CUgraph graph;
    CUgraphExec programs_handle, predecessor;
    bool may_hold_other_objects; /* user objects that an update brought */
    gs_node_list list;
    gs_map nodes_by_handle;
    bool is_changed;             /* changed since its last launch */
    gs_snapshot_lease snapshots; /* during a launch */
    uint64_t objects_version, last_module_serial;
    gs_graph_waiting waiting;
    gs_graph_inputs inputs;
    CUevent event; /* after one of its launches, or NULL; see graph_repeats.h */
    CUcontext event_context;
} gs_graph_exec;

/* A launch waits for the previous launch of the same executable graph, in any stream. happens_before.h models that
 * as an event. */
static inline CUevent gs_graph_last_launch(CUgraphExec handle)
{
    return (CUevent)handle;
}

/* Call these two after the driver's call has succeeded. */
void gs_graphs_add(CUgraphExec handle, CUgraph graph, bool is_for_device);
void gs_graphs_update(CUgraphExec handle, CUgraph graph);
/* The same for these. `parameters->type` must be the node's type. */
void gs_graphs_update_node(CUgraphExec handle, CUgraphNode node, const CUgraphNodeParams *parameters);
void gs_graphs_enable_node(CUgraphExec handle, CUgraphNode node, bool is_enabled);

/* These two replace the driver's calls. */
CUresult gs_graphs_destroy_exec(CUgraphExec handle);
CUresult gs_graphs_destroy(CUgraph graph);
/* A kept graph would keep its user objects too, beyond an update that ends the executable graph's hold on them. Such
 * a graph is let go at that update, and its kernels then run unchecked. */
void gs_graphs_note_user_object(CUgraph graph);
void gs_graphs_note_clone(CUgraph clone, CUgraph graph);
/* A child graph is destroyed with its parent, without a call that gpusan sees, so its nodes cannot be relied on. */
void gs_graphs_note_embedded(CUgraph graph);
/* Must come before the program destroys a node, or with `keeps_node`, just the graph inside it. */
void gs_graphs_lose_node(CUgraphNode node, bool keeps_node);
/* Must precede the release of any plan. */
void gs_graphs_forget_plans(void);

/* Returns NULL for one that is not known. */
gs_graph_exec *gs_graph_exec_lock(CUgraphExec handle);
void gs_graph_exec_unlock(gs_graph_exec *exec);
/* Puts the program's own kernel back. */
void gs_graph_exec_restore(const gs_graph_exec *exec, gs_node *node);

typedef struct {
    gs_graph_exec *exec;
    gs_node *node;
} gs_node_target;

/* The launcher for gs_launch_prepare, where the launch's `node` is a gs_node_target. */
CUresult gs_graph_exec_store(const gs_launch *launch);

void gs_graph_exec_drop_event(gs_graph_exec *exec);
#endif
