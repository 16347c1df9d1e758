/* graph_nodes.h: a copy of what a graph does, with nested graphs flattened into it. Each node comes after all that
 * it depends on. A list is for one thread at a time. */
#ifndef GS_CUDA_GRAPHS_GRAPH_NODES_H
#define GS_CUDA_GRAPHS_GRAPH_NODES_H
#include "cuda/bounds/snapshots.h"
#include "cuda/graphs/node_arrays.h"
#include "cuda/guard/stream_history.h"
#include "cuda/launch/launch.h"
#include "cuda/memory/copies.h"
#include "events/event.h"
#include "plan/plan.h"

typedef struct {
    CUDA_KERNEL_NODE_PARAMS_v2 original; /* with the node's own copy of the arguments, or none if it is unknown */
    void *handle;                        /* its function or its kernel, whichever gpusan knows */
    size_t argument_bytes;               /* they lie in one block, from the first on */
    bool is_cooperative;
    gs_stack_id captured; /* or 0 */
    bool is_scan;         /* gpusan captured it, for scans.h */
    /* What the node holds in the executable graph. graph_launch.c sets these. */
    bool is_prepared, is_watched, is_replaced, is_partial, has_more_registers, loss_is_noted;
    gs_way way;
    const char *name;
    const gs_plan *plan; /* or NULL */
    gs_bounds *bounds;
    gs_watch watch;
    const atomic_bool *has_failed; /* as in gs_launch */
    bool is_followed;              /* its twin has run, before the graph's event if there is one */
    gs_constant_bank constants;
    const char *constants_obstacle; /* as in gs_launch; graph_constants.c sets it */
    uint64_t lowest_address;
    gs_snapshot snapshot; /* with no plan if its twin reads none */
    gs_noted_launch noted;
    uint64_t noted_until; /* `noted` is valid while gs_guard_free_count is below this */
} gs_kernel_node;

typedef union {
    gs_kernel_node kernel;
    struct {
        gs_text moves;                  /* of a copy, a fill or a batch */
        CUgraphNodeParams transfer;     /* of the first two */
        CUgraphNodeParams *with_arrays; /* of the types in node_arrays.h; NULL if it could not be kept */
    };
    CUDA_HOST_NODE_PARAMS host;
    CUevent event;
    struct {
        CUdeviceptr base;
        uint64_t size_bytes;
    } memory;
} gs_work;

typedef struct {
    CUgraphNode handle;
    CUgraphNodeType type;
    uint64_t shape; /* a hash of its type, its place in its own graph, and its dependencies there */
    size_t *dependencies, dependency_count;
    size_t first_nested;  /* the nodes of its nested graphs run from this index up to its own */
    bool is_conditional;  /* it may not run */
    bool is_disabled;     /* by the program */
    bool is_defused;      /* by gpusan */
    const char *why_lost; /* if set, why its work in the executable graph is unknown or must not be changed */
    gs_work work;
    gs_text inputs;          /* these two belong to graph_inputs.c: its captured blocks, */
    uint64_t dropped_inputs; /* and a hash of those that have been dropped */
} gs_node;

typedef struct {
    GS_VECTOR(gs_node) nodes;
    gs_arena arena;
} gs_node_list;

/* Fills an empty list, which must be released even if this fails. */
bool gs_node_list_read(gs_node_list *list, CUgraph graph);
void gs_node_list_release(gs_node_list *list);
/* The driver pairs the nodes of two graphs by their edges. If both graphs were built in the same order, pairing by
 * index gives the same result. */
bool gs_nodes_have_shape(const gs_node *nodes, size_t count, const gs_node_list *list);

/* The executable graph now holds this kernel, in the node's context. */
void gs_node_set_kernel(gs_node *node, const CUDA_KERNEL_NODE_PARAMS_v2 *parameters);
void gs_node_set_transfer(gs_node *node, const CUgraphNodeParams *parameters);
void gs_node_set_arrays(gs_node *node, const CUgraphNodeParams *parameters);
/* The nodes have one type. `from` becomes an empty node. */
void gs_node_move_work(gs_node *to, gs_node *from);
/* The launch has no launcher, and points to the node's arguments without copying them. */
gs_launch gs_launch_of_node(const gs_kernel_node *kernel);
/* Whether the node can wait for or signal other work in a way that the graph's edges do not show. */
bool gs_node_hides_order(const gs_node *node);

static inline bool gs_node_is_scan(const gs_node *node)
{
    return node->type == CU_GRAPH_NODE_TYPE_KERNEL && node->work.kernel.is_scan;
}

/* Of the program's. */
static inline uint32_t gs_node_tag(const gs_kernel_node *kernel)
{
    return kernel->captured ? kernel->captured : GS_UNCAPTURED_NODE;
}

static inline bool gs_node_is_running_kernel(const gs_node *node)
{
    return node->type == CU_GRAPH_NODE_TYPE_KERNEL && !node->is_disabled && !gs_node_is_scan(node);
}

/* The driver names a conditional node's graphs only when it makes the node. Thread-safe. */
void gs_node_note_bodies(CUgraphNode node, const CUgraph *graphs, unsigned count);

/* The leading fields that all versions of these parameter structs share. */
#define GS_KERNEL_FIELDS(from)                                                                                         \
    (from)->func, (from)->gridDimX, (from)->gridDimY, (from)->gridDimZ, (from)->blockDimX, (from)->blockDimY,          \
        (from)->blockDimZ, (from)->sharedMemBytes, (from)->kernelParams, (from)->extra
#define GS_FILL_FIELDS(from)                                                                                           \
    (from)->dst, (from)->pitch, (from)->value, (from)->elementSize, (from)->width, (from)->height
#endif
