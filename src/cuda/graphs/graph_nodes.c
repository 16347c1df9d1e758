#include "cuda/graphs/graph_nodes.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "cuda/context/modules.h"
#include "cuda/faults/scans.h"
#include "cuda/launch/captured_nodes.h"
#include "cuda/objects/captured_blocks.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

enum { MAX_CONDITIONALS = 1 << 16 };

typedef struct {
    unsigned count;
    CUgraph graphs[];
} bodies;

static gs_mutex lock = GS_MUTEX(GS_RANK_GRAPH_NODES);
static gs_map conditionals; /* by node. An entry that outlives its node is replaced before it can be read. */

void gs_node_note_bodies(CUgraphNode node, const CUgraph *graphs, unsigned count)
{
    bodies *noted = malloc(sizeof *noted + count * sizeof(CUgraph));
    if (noted) {
        noted->count = count;
        memcpy(noted->graphs, graphs, count * sizeof(CUgraph));
    }
    gs_mutex_lock(&lock);
    free(gs_map_remove(&conditionals, (uintptr_t)node));
    if (noted && (conditionals.count >= MAX_CONDITIONALS || !gs_map_put(&conditionals, (uintptr_t)node, noted)))
        free(noted);
    gs_mutex_unlock(&lock);
}

static CUgraph body_of(CUgraphNode node, unsigned index)
{
    gs_mutex_lock(&lock);
    const bodies *noted = gs_map_get(&conditionals, (uintptr_t)node);
    CUgraph body = noted && index < noted->count ? noted->graphs[index] : NULL;
    gs_mutex_unlock(&lock);
    return body;
}

/* A program may change `func` and leave a stale `kern` beside it, which the driver then ignores. */
static void *known_handle(const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    bool is_kernel;
    void *handle = kernel->func ? (void *)kernel->func : (void *)kernel->kern;
    if (gs_modules_find_function(handle, &is_kernel))
        return handle;
    CUfunction instance = NULL;
    if (kernel->kern && gs_modules_find_function(kernel->kern, &is_kernel) && is_kernel)
        gs_driver.cuKernelGetFunction(&instance, kernel->kern);
    return instance && instance == kernel->func ? kernel->kern : NULL;
}

/* Returns one allocation: the list of pointers, and then what they point to. */
static void **copy_arguments(const CUDA_KERNEL_NODE_PARAMS_v2 *kernel, void *handle, size_t *total_bytes)
{
    bool is_kernel;
    gs_function *function = gs_modules_find_function(handle, &is_kernel);
    const gs_signature *signature = function ? gs_signature_of(handle, function) : gs_signature_read(handle, false, "");
    if (!signature || signature->parameter_count == GS_MAX_PARAMETERS)
        return NULL;
    const gs_parameter_place *places = signature->parameters;
    size_t count = signature->parameter_count;
    size_t end = 0;
    for (size_t i = 0; i < count; i++)
        end = places[i].offset + places[i].size_bytes > end ? places[i].offset + places[i].size_bytes : end;
    const char *buffer = gs_driver_argument_buffer(kernel->extra);
    bool is_known =
        gs_driver_provides((gs_any_function)gs_driver.cuFuncGetParamInfo) && (!count || kernel->kernelParams || buffer);
    void **arguments = is_known ? calloc(1, (count + 1) * sizeof *arguments + end) : NULL;
    for (size_t i = 0; arguments && i < count; i++)
        arguments[i] =
            memcpy((char *)&arguments[count + 1] + places[i].offset,
                   kernel->kernelParams ? kernel->kernelParams[i] : buffer + places[i].offset, places[i].size_bytes);
    *total_bytes = arguments ? end : 0;
    return arguments;
}

static void release_kernel(gs_kernel_node *kernel)
{
    free(kernel->original.kernelParams);
    free(kernel->bounds);
}

void gs_node_set_kernel(gs_node *node, const CUDA_KERNEL_NODE_PARAMS_v2 *parameters)
{
    gs_kernel_node kernel = {*parameters, .is_cooperative = node->work.kernel.is_cooperative, .way = GS_WAY_UNCHECKED};
    if (node->work.kernel.original.ctx)
        kernel.original.ctx = node->work.kernel.original.ctx;
    else if (!kernel.original.ctx)
        gs_driver.cuCtxGetCurrent(&kernel.original.ctx);
    gs_driver_scope scope = gs_driver_scope_enter(kernel.original.ctx);
    kernel.is_scan = gs_is_scan_kernel(parameters->func);
    kernel.handle = kernel.is_scan ? parameters->func : known_handle(parameters);
    kernel.original.kernelParams =
        kernel.handle ? copy_arguments(parameters, kernel.handle, &kernel.argument_bytes) : NULL;
    kernel.original.extra = NULL;
    gs_driver_scope_leave(scope);
    if (!kernel.original.kernelParams)
        kernel.handle = NULL;
    release_kernel(&node->work.kernel);
    node->work.kernel = kernel;
}

gs_launch gs_launch_of_node(const gs_kernel_node *kernel)
{
    const CUDA_KERNEL_NODE_PARAMS_v2 *original = &kernel->original;
    return (gs_launch){.is_cooperative = kernel->is_cooperative,
                       .config = {original->gridDimX, original->gridDimY, original->gridDimZ, original->blockDimX,
                                  original->blockDimY, original->blockDimZ, original->sharedMemBytes},
                       .function = kernel->handle,
                       .parameters = original->kernelParams,
                       .node_tag = gs_node_tag(kernel),
                       .watch = kernel->watch,
                       .constants_obstacle = kernel->constants_obstacle};
}

static bool read_kernel(gs_node *node)
{
    CUDA_KERNEL_NODE_PARAMS_v2 parameters = {0};
    CUkernelNodeAttrValue cooperative = {0};
    CUkernelNodeAttrValue updatable = {0};
    if (gs_driver.cuGraphKernelNodeGetParams_v2(node->handle, &parameters) != CUDA_SUCCESS)
        return false;
    gs_driver.cuGraphKernelNodeGetAttribute(node->handle, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &cooperative);
    gs_driver.cuGraphKernelNodeGetAttribute(node->handle, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &updatable);
    node->work.kernel.is_cooperative = cooperative.cooperative;
    if (updatable.deviceUpdatableKernelNode.deviceUpdatable)
        node->why_lost = "it is a node of a graph that kernels can update";
    gs_node_set_kernel(node, &parameters);
    node->work.kernel.captured = gs_captured_nodes_find(node->handle);
    return true;
}

void gs_node_set_arrays(gs_node *node, const CUgraphNodeParams *parameters)
{
    free(node->work.with_arrays);
    node->work.with_arrays = gs_node_arrays_copy(parameters);
}

void gs_node_set_transfer(gs_node *node, const CUgraphNodeParams *parameters)
{
    gs_text_release(&node->work.moves);
    node->work.moves = gs_moves_of_node(parameters);
    node->work.transfer = *parameters;
    if (gs_node_type_has_arrays(node->type))
        gs_node_set_arrays(node, parameters);
}

static bool read_transfer(gs_node *node)
{
    CUgraphNodeParams parameters = {.type = node->type};
    CUDA_MEMSET_NODE_PARAMS fill = {0};
    CUresult result;
    if (node->type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        result = gs_driver.cuGraphMemcpyNodeGetParams(node->handle, &parameters.memcpy.copyParams);
    } else if (node->type == CU_GRAPH_NODE_TYPE_MEMSET) {
        result = gs_driver.cuGraphMemsetNodeGetParams(node->handle, &fill);
        parameters.memset = (CUDA_MEMSET_NODE_PARAMS_v2){GS_FILL_FIELDS(&fill), .ctx = NULL};
    } else {
        result = gs_driver.cuGraphNodeGetParams(node->handle, &parameters);
    }
    if (result == CUDA_SUCCESS)
        gs_node_set_transfer(node, &parameters);
    return result == CUDA_SUCCESS && !node->work.moves.failed;
}

static bool is_unknown_type(CUgraphNodeType type)
{
    return type > CU_GRAPH_NODE_TYPE_CONDITIONAL && !gs_is_transfer_node(type);
}

static bool read_work(gs_node *node)
{
    CUDA_MEM_ALLOC_NODE_PARAMS allocation;
    if (gs_is_transfer_node(node->type))
        return read_transfer(node);
    switch (node->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return read_kernel(node);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return gs_driver.cuGraphEventRecordNodeGetEvent(node->handle, &node->work.event) == CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return gs_driver.cuGraphEventWaitNodeGetEvent(node->handle, &node->work.event) == CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_HOST:
        return gs_driver.cuGraphHostNodeGetParams(node->handle, &node->work.host) == CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return gs_driver.cuGraphMemFreeNodeGetParams(node->handle, &node->work.memory.base) == CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        if (gs_driver.cuGraphMemAllocNodeGetParams(node->handle, &allocation) != CUDA_SUCCESS)
            return false;
        node->work.memory.base = allocation.dptr;
        node->work.memory.size_bytes = allocation.bytesize;
        return true;
    default:
        if (gs_node_type_has_arrays(node->type))
            node->work.with_arrays = gs_node_arrays_read(node->handle, node->type);
        return !is_unknown_type(node->type);
    }
}

/* A node of the one graph that is being read. */
typedef struct vertex {
    CUgraphNode handle;
    size_t position;
    CUgraphNode *dependencies;
    size_t dependency_count, visited_count;
    struct vertex *dependent; /* the vertex that the search came from */
    bool is_found;
    size_t index; /* in the list */
} vertex;

typedef struct {
    gs_node_list *list;
    gs_arena *scratch;
    vertex **by_handle; /* a hash table, at least half vacant */
    size_t count;
    const gs_node *outer; /* the node that holds this graph */
} reader;

static bool read_graph(gs_node_list *list, gs_arena *scratch, CUgraph graph, const gs_node *outer);

static vertex **slot_of(const reader *from, CUgraphNode handle)
{
    size_t slots = 2 * from->count;
    size_t index = (gs_hash_word((uintptr_t)handle) >> 32) * slots >> 32;
    while (from->by_handle[index] && from->by_handle[index]->handle != handle)
        index = index + 1 < slots ? index + 1 : 0;
    return &from->by_handle[index];
}

static bool read_nested(const reader *from, gs_node *node)
{
    if (node->type != CU_GRAPH_NODE_TYPE_GRAPH && node->type != CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return true;
    gs_node holder = *node;
    CUgraph nested;
    holder.is_conditional |= node->type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
    if (node->type == CU_GRAPH_NODE_TYPE_GRAPH &&
        (gs_driver.cuGraphChildGraphNodeGetGraph(node->handle, &nested) != CUDA_SUCCESS ||
         !read_graph(from->list, from->scratch, nested, &holder)))
        return false;
    for (unsigned i = 0; node->type == CU_GRAPH_NODE_TYPE_CONDITIONAL && (nested = body_of(node->handle, i)); i++)
        if (!read_graph(from->list, from->scratch, nested, &holder))
            return false;
    size_t nested_count = from->list->nodes.count - node->first_nested;
    if (nested_count) {
        node->dependencies = GS_NEW(&from->list->arena, size_t, nested_count);
        node->dependency_count = nested_count;
        for (size_t i = 0; i < nested_count; i++)
            node->dependencies[i] = node->first_nested + i;
    }
    return true;
}

static bool place(const reader *from, vertex *placed)
{
    gs_node_list *list = from->list;
    gs_node node = {placed->handle, .dependencies = from->outer->dependencies,
                    .dependency_count = from->outer->dependency_count, .first_nested = list->nodes.count,
                    .is_conditional = from->outer->is_conditional};
    if (gs_driver.cuGraphNodeGetType(node.handle, &node.type) != CUDA_SUCCESS)
        return false;
    node.shape = gs_hash_word(placed->position << 8 | node.type);
    if (placed->dependency_count) {
        node.dependencies = GS_NEW(&list->arena, size_t, placed->dependency_count);
        node.dependency_count = placed->dependency_count;
    }
    for (size_t i = 0; i < placed->dependency_count; i++) {
        const vertex *dependency = *slot_of(from, placed->dependencies[i]);
        node.dependencies[i] = dependency->index;
        node.shape = gs_hash_word(node.shape + dependency->position + 1);
    }
    if (!read_nested(from, &node))
        return false;
    placed->index = list->nodes.count;
    gs_node *added = GS_PUSH(&list->arena, list->nodes);
    memcpy(added, &node, offsetof(gs_node, work));
    if (read_work(added))
        return true;
    static atomic_bool gap_is_sent;
    added->why_lost = "the driver does not describe its node";
    if (node.type != CU_GRAPH_NODE_TYPE_KERNEL)
        gs_send_gap_once(&gap_is_sent, (gs_gap_event){.reason = "a graph has a node that gpusan cannot read",
                                                      .way = GS_WAY_UNCHECKED});
    return true;
}

static bool read_dependencies(gs_arena *scratch, vertex *found)
{
    enum { FIRST_ROOM = 2, GROWTH = 16 };
    found->is_found = true;
    for (size_t room = FIRST_ROOM;; room *= GROWTH) {
        found->dependencies = GS_NEW(scratch, CUgraphNode, room);
        found->dependency_count = room;
        if (gs_driver.cuGraphNodeGetDependencies_v2(found->handle, found->dependencies,
                                                    GS_NEW(scratch, CUgraphEdgeData, room), &found->dependency_count))
            return false;
        if (found->dependency_count < room)
            return true;
    }
}

/* A depth-first search. It does not recurse, since a chain can be as long as the graph. */
static bool place_with_dependencies(const reader *from, vertex *at)
{
    while (at) {
        if (!at->is_found && !read_dependencies(from->scratch, at))
            return false;
        if (at->visited_count == at->dependency_count) {
            if (!place(from, at))
                return false;
            at = at->dependent;
            continue;
        }
        vertex *next = *slot_of(from, at->dependencies[at->visited_count++]);
        if (!next)
            return false;
        if (!next->is_found) {
            next->dependent = at;
            at = next;
        }
    }
    return true;
}

static bool read_graph(gs_node_list *list, gs_arena *scratch, CUgraph graph, const gs_node *outer)
{
    reader from = {list, scratch, .outer = outer};
    if (gs_driver.cuGraphGetNodes(graph, NULL, &from.count) != CUDA_SUCCESS)
        return false;
    CUgraphNode *handles = GS_NEW(scratch, CUgraphNode, from.count);
    if (from.count && gs_driver.cuGraphGetNodes(graph, handles, &from.count) != CUDA_SUCCESS)
        return false;
    vertex *vertices = GS_NEW(scratch, vertex, from.count);
    from.by_handle = GS_NEW(scratch, vertex *, 2 * from.count);
    for (size_t i = 0; i < from.count; i++) {
        vertices[i] = (vertex){handles[i], .position = i};
        *slot_of(&from, handles[i]) = &vertices[i];
    }
    /* Nodes are large, so the list should not have to grow. */
    if (!list->nodes.capacity)
        GS_RESERVE(&list->arena, list->nodes, from.count);
    for (size_t i = 0; i < from.count; i++)
        if (!vertices[i].is_found && !place_with_dependencies(&from, &vertices[i]))
            return false;
    return true;
}

static bool read_unless_exhausted(gs_node_list *list, gs_arena *scratch, CUgraph graph)
{
    if (setjmp(*scratch->on_exhausted))
        return false;
    return read_graph(list, scratch, graph, &(gs_node){0});
}

bool gs_node_list_read(gs_node_list *list, CUgraph graph)
{
    jmp_buf on_exhausted;
    gs_arena scratch = {.on_exhausted = &on_exhausted};
    list->arena.on_exhausted = &on_exhausted;
    bool is_read = read_unless_exhausted(list, &scratch, graph);
    list->arena.on_exhausted = NULL;
    gs_arena_release(&scratch);
    return is_read;
}

static void release_work(gs_node *node)
{
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL)
        release_kernel(&node->work.kernel);
    else if (gs_is_transfer_node(node->type))
        gs_text_release(&node->work.moves);
    if (gs_node_type_has_arrays(node->type))
        free(node->work.with_arrays);
}

void gs_node_move_work(gs_node *to, gs_node *from)
{
    release_work(to);
    to->work = from->work;
    from->type = CU_GRAPH_NODE_TYPE_EMPTY;
}

void gs_node_list_release(gs_node_list *list)
{
    GS_EACH (gs_node, node, list->nodes) {
        release_work(node);
        gs_captured_release(&node->inputs);
    }
    gs_arena_release(&list->arena);
    *list = (gs_node_list){0};
}

bool gs_nodes_have_shape(const gs_node *nodes, size_t count, const gs_node_list *list)
{
    for (size_t i = 0; count == list->nodes.count && i < count; i++)
        if (nodes[i].shape != list->nodes.items[i].shape || nodes[i].type != list->nodes.items[i].type)
            return false;
    return count == list->nodes.count;
}

bool gs_node_hides_order(const gs_node *node)
{
    return node->type == CU_GRAPH_NODE_TYPE_HOST || node->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP ||
           node->type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL || node->type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT ||
           is_unknown_type(node->type);
}
