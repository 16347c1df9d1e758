/* Making graphs, and asking about them. */
#include "driver/graphs.h"

#include <stdlib.h>
#include <string.h>

#include "device/memory.h"
#include "device/numbers.h"
#include "driver/modules.h"
#include "driver/streams.h"

CUgraphNode add_node(CUgraph graph, node_work work, const CUgraphNode *dependencies, size_t count)
{
    CUgraphNode node = vm_zeroed(1, sizeof *node);
    *node = (struct CUgraphNode_st){work, vm_zeroed(count + 1, sizeof(CUgraphNode)), .dependency_count = count};
    for (size_t i = 0; i < count; i++)
        node->dependencies[i] = dependencies[i];
    *(graph->last ? &graph->last->next : &graph->first) = node;
    return graph->last = node;
}

void capture(CUgraph graph, node_work work)
{
    CUgraphNode last = graph->last;
    add_node(graph, work, &last, last != NULL);
}

node_work copy_work(const node_work *work)
{
    node_work copy = *work;
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        size_t size_bytes = work->kernel.launch.kernel->parameter_bytes;
        copy.kernel.launch.parameters =
            memcpy(vm_zeroed(size_bytes + 1, 1), work->kernel.launch.parameters, size_bytes);
    } else if (work->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        copy.child = copy_graph(work->child);
    }
    return copy;
}

void release_work(node_work *work)
{
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL)
        free(work->kernel.launch.parameters);
    else if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        release_graph(work->child);
}

CUgraph copy_graph(CUgraph graph)
{
    CUgraph copy = vm_zeroed(1, sizeof *copy);
    set_user_object(copy, graph->user_object);
    for (CUgraphNode node = graph->first; node; node = node->next) {
        CUgraphNode added = add_node(copy, copy_work(&node->work), node->dependencies, node->dependency_count);
        added->source = node;
        for (size_t i = 0; i < added->dependency_count; i++) {
            CUgraphNode match = copy->first;
            while (match->source != node->dependencies[i])
                match = match->next;
            added->dependencies[i] = match;
        }
    }
    return copy;
}

void release_graph(CUgraph graph)
{
    set_user_object(graph, NULL);
    for (CUgraphNode node = graph->first, next; node; node = next) {
        next = node->next;
        release_work(&node->work);
        free(node->dependencies);
        free(node);
    }
    free(graph);
}

node_work allocation_work(size_t size_bytes)
{
    CUdeviceptr address = vm_host_addresses(vm_round_up(size_bytes, VM_PAGE_BYTES), 0);
    return (node_work){CU_GRAPH_NODE_TYPE_MEM_ALLOC, .memory = {.bytesize = size_bytes, .dptr = address}};
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    IN_STREAM(stream);
    (void)mode;
    set_captured_graph(stream, vm_zeroed(1, sizeof(struct CUgraph_st)));
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                   const CUgraphNode **last, const CUgraphEdgeData **edges, size_t *count)
{
    static const CUgraphEdgeData plain;
    IN_CONTEXT();
    CUgraph captured = captured_graph(stream);
    *status = captured ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    if (id)
        *id = (uintptr_t)captured;
    if (graph)
        *graph = captured;
    if (last)
        *last = captured ? &captured->last : NULL;
    if (edges)
        *edges = &plain;
    if (count)
        *count = captured && captured->last;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    IN_CONTEXT();
    *graph = captured_graph(stream);
    set_captured_graph(stream, NULL);
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    *graph = vm_zeroed(1, sizeof **graph);
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
    *clone = copy_graph(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    release_graph(graph);
    return CUDA_SUCCESS;
}

#define NEW_NODE CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count

static CUresult added(NEW_NODE, node_work work)
{
    *node = add_node(graph, work, dependencies, count);
    return CUDA_SUCCESS;
}

node_work operation_work(unsigned count, const CUstreamBatchMemOpParams *operations)
{
    if (count != 1 || operations->operation != CU_STREAM_MEM_OP_WRITE_VALUE_32)
        vm_stop("a node of memory operations is modelled only with one write of 32 bits");
    return (node_work){CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, .operation = *operations};
}

CUresult cuGraphAddMemsetNode(NEW_NODE, const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context)
{
    return added(node, graph, dependencies, count,
                 (node_work){CU_GRAPH_NODE_TYPE_MEMSET, .fill = *fill, .device = context->device});
}

CUresult cuGraphAddBatchMemOpNode(NEW_NODE, const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch)
{
    return added(node, graph, dependencies, count, operation_work(batch->count, batch->paramArray));
}

CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS *batch)
{
    *batch = (CUDA_BATCH_MEM_OP_NODE_PARAMS){.count = 1, .paramArray = &node->work.operation};
    return node->work.type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphAddKernelNode(NEW_NODE, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    IN_CONTEXT();
    node_work work;
    CUresult result = kernel_node_work(kernel, &work);
    return result ? result : added(node, graph, dependencies, count, work);
}

CUresult kernel_node_work(const CUDA_KERNEL_NODE_PARAMS *kernel, node_work *work)
{
    if (kernel->extra)
        vm_stop("a node with its arguments in one buffer is not modelled");
    vm_launch launch = {.grid = {kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ},
                        .block = {kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ},
                        .dynamic_shared_bytes = kernel->sharedMemBytes};
    *work = (node_work){CU_GRAPH_NODE_TYPE_KERNEL,
                        .kernel = {launch, kernel->func ? kernel->func : (CUfunction)kernel->kern}};
    return prepare_kernel(&work->kernel, kernel->kernelParams);
}

CUresult cuGraphAddMemcpyNode(NEW_NODE, const CUDA_MEMCPY3D *copy, CUcontext context)
{
    IN_CONTEXT();
    CUresult result = check_copy(copy, context->device);
    return result ? result
                  : added(node, graph, dependencies, count,
                          (node_work){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *copy, .device = context->device});
}

CUresult cuGraphAddNode_v3(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges,
                           size_t count, CUgraphNodeParams *made)
{
    IN_CONTEXT();
    if (edges || (int)made->type != GS_NODE_TYPE_MEMCPY_BATCH)
        vm_stop("cuGraphAddNode_v3 is modelled only for batches of copies");
    node_work work = {made->type, .device = current_context()->device};
    memcpy(&work.batch, made->reserved1, sizeof work.batch);
    return added(node, graph, after, count, work);
}

CUresult cuGraphNodeGetParams(CUgraphNode node, CUgraphNodeParams *work)
{
    if ((int)node->work.type != GS_NODE_TYPE_MEMCPY_BATCH)
        vm_stop("cuGraphNodeGetParams is modelled only for batches of copies");
    *work = (CUgraphNodeParams){.type = node->work.type};
    memcpy(work->reserved1, &node->work.batch, sizeof node->work.batch);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddChildGraphNode(NEW_NODE, CUgraph child)
{
    return added(node, graph, dependencies, count, (node_work){CU_GRAPH_NODE_TYPE_GRAPH, .child = copy_graph(child)});
}

CUresult cuGraphAddMemAllocNode(NEW_NODE, CUDA_MEM_ALLOC_NODE_PARAMS *memory)
{
    node_work work = allocation_work(memory->bytesize);
    memory->dptr = work.memory.dptr;
    return added(node, graph, dependencies, count, work);
}

CUresult cuGraphAddMemFreeNode(NEW_NODE, CUdeviceptr address)
{
    return added(node, graph, dependencies, count, (node_work){CU_GRAPH_NODE_TYPE_MEM_FREE, .memory.dptr = address});
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    size_t found = 0;
    for (CUgraphNode node = graph->first; node && (!nodes || found < *count); node = node->next, found++)
        if (nodes)
            nodes[found] = node;
    *count = found;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *dependencies, CUgraphEdgeData *edges,
                                       size_t *count)
{
    if (!dependencies || *count > node->dependency_count)
        *count = node->dependency_count;
    for (size_t i = 0; dependencies && i < *count; i++) {
        dependencies[i] = node->dependencies[i];
        if (edges)
            edges[i] = (CUgraphEdgeData){0};
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    *type = node->work.type;
    return CUDA_SUCCESS;
}

/* The list of pointers lasts until the thread's next call. */
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *kernel)
{
    static _Thread_local void **arguments;
    if (node->work.type != CU_GRAPH_NODE_TYPE_KERNEL)
        return CUDA_ERROR_INVALID_VALUE;
    const vm_launch *launch = &node->work.kernel.launch;
    function *launched = function_behind(node->work.kernel.handle);
    free(arguments);
    arguments = vm_zeroed(launch->kernel->parameters.count + 1, sizeof *arguments);
    for (size_t i = 0; i < launch->kernel->parameters.count; i++)
        arguments[i] = launch->parameters + launch->kernel->parameters.items[i].offset;
    *kernel = (CUDA_KERNEL_NODE_PARAMS){(CUfunction)&launched->as_function,
                                        launch->grid[0],
                                        launch->grid[1],
                                        launch->grid[2],
                                        launch->block[0],
                                        launch->block[1],
                                        launch->block[2],
                                        launch->dynamic_shared_bytes,
                                        arguments,
                                        .kern = (CUkernel)&launched->as_kernel,
                                        .ctx = current_context()};
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID attribute, CUkernelNodeAttrValue *value)
{
    *value = (CUkernelNodeAttrValue){0};
    if (attribute == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        value->cooperative = node->work.kernel.launch.is_cooperative;
    else if (attribute != CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
        vm_stop("unknown attribute %d of a node", (int)attribute);
    return CUDA_SUCCESS;
}

#define GETTER(name, kind, answer_type, field)                                                                         \
    CUresult name(CUgraphNode node, answer_type(*answer))                                                              \
    {                                                                                                                  \
        *answer = node->work.field;                                                                                    \
        return node->work.type == (kind) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;                                    \
    }

GETTER(cuGraphMemcpyNodeGetParams, CU_GRAPH_NODE_TYPE_MEMCPY, CUDA_MEMCPY3D, copy)
GETTER(cuGraphMemsetNodeGetParams, CU_GRAPH_NODE_TYPE_MEMSET, CUDA_MEMSET_NODE_PARAMS, fill)
GETTER(cuGraphMemAllocNodeGetParams, CU_GRAPH_NODE_TYPE_MEM_ALLOC, CUDA_MEM_ALLOC_NODE_PARAMS, memory)
GETTER(cuGraphMemFreeNodeGetParams, CU_GRAPH_NODE_TYPE_MEM_FREE, CUdeviceptr, memory.dptr)
GETTER(cuGraphChildGraphNodeGetGraph, CU_GRAPH_NODE_TYPE_GRAPH, CUgraph, child)

#define SETTER(name, kind, work_type, field)                                                                           \
    CUresult name(CUgraphNode node, const work_type *work)                                                             \
    {                                                                                                                  \
        if (node->work.type != (kind))                                                                                 \
            return CUDA_ERROR_INVALID_VALUE;                                                                           \
        node->work.field = *work;                                                                                      \
        return CUDA_SUCCESS;                                                                                           \
    }

SETTER(cuGraphMemcpyNodeSetParams, CU_GRAPH_NODE_TYPE_MEMCPY, CUDA_MEMCPY3D, copy)
SETTER(cuGraphMemsetNodeSetParams, CU_GRAPH_NODE_TYPE_MEMSET, CUDA_MEMSET_NODE_PARAMS, fill)
