/* Launches, and graphs, which are lists of captured launches. */
#include <stdlib.h>
#include <string.h>

#include "device/launch.h"
#include "driver/modules.h"
#include "driver/streams.h"

/* A CUgraphExec is one of these too. */
struct CUgraph_st {
    GS_VECTOR(vm_launch) nodes;
    gs_arena arena;
};

/* A fault shows only at the next call. */
static void run(vm_launch launch)
{
    static const CUresult errors[] = {[VM_FINISHED] = CUDA_SUCCESS,
                                      [VM_BAD_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
                                      [VM_MISALIGNED] = CUDA_ERROR_MISALIGNED_ADDRESS,
                                      [VM_TRAPPED] = CUDA_ERROR_LAUNCH_FAILED,
                                      [VM_ASSERTED] = CUDA_ERROR_ASSERT};
    launch.stack_limit_bytes = primary_context.stack_limit_bytes;
    launch.heap_limit_bytes = primary_context.heap_limit_bytes;
    if (primary_context.fatal_error == CUDA_SUCCESS)
        primary_context.fatal_error = errors[vm_run(&launch)];
}

static void add_node(CUgraph graph, vm_launch launch)
{
    size_t size_bytes = launch.kernel->parameter_bytes;
    launch.parameters = memcpy(gs_arena_alloc(&graph->arena, size_bytes + 1, 1), launch.parameters, size_bytes);
    *GS_PUSH(&graph->arena, graph->nodes) = launch;
}

static CUresult submit(vm_launch launch, CUfunction handle, CUstream stream, void *const *arguments)
{
    IN_CONTEXT();
    const function *launched = function_behind(handle);
    uint64_t threads = (uint64_t)launch.block[0] * launch.block[1] * launch.block[2];
    uint64_t blocks = (uint64_t)launch.grid[0] * launch.grid[1] * launch.grid[2];
    launch.kernel = launched->code;
    if (!blocks || !threads || threads > launched->max_threads ||
        launch.dynamic_shared_bytes > launched->max_dynamic_shared_bytes ||
        (launch.kernel->parameters.count && !arguments))
        return CUDA_ERROR_INVALID_VALUE;
    if (launch.is_cooperative &&
        blocks > MULTIPROCESSORS * resident_blocks(launched, (uint32_t)threads, launch.dynamic_shared_bytes))
        return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;

    launch.parameters = vm_zeroed(launch.kernel->parameter_bytes, 1);
    for (size_t i = 0; arguments && i < launch.kernel->parameters.count; i++) {
        const vm_slot *parameter = &launch.kernel->parameters.items[i];
        memcpy(launch.parameters + parameter->offset, arguments[i], parameter->variable->size_bytes);
    }
    if (captured_graph(stream))
        add_node(captured_graph(stream), launch);
    else
        run(launch);
    free(launch.parameters);
    return CUDA_SUCCESS;
}

#define SHAPE_PARAMETERS                                                                                               \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,           \
        unsigned shared_bytes
#define SHAPE                                                                                                          \
    .grid = {grid_x, grid_y, grid_z}, .block = {block_x, block_y, block_z}, .dynamic_shared_bytes = shared_bytes

CUresult cuLaunchKernel(CUfunction handle, SHAPE_PARAMETERS, CUstream stream, void **arguments, void **extra)
{
    if (extra)
        vm_stop("a launch with its arguments in one buffer is not modelled");
    return submit((vm_launch){SHAPE}, handle, stream, arguments);
}

CUresult cuLaunchCooperativeKernel(CUfunction handle, SHAPE_PARAMETERS, CUstream stream, void **arguments)
{
    return submit((vm_launch){SHAPE, .is_cooperative = true}, handle, stream, arguments);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    IN_STREAM(stream);
    (void)mode;
    set_captured_graph(stream, vm_zeroed(1, sizeof(struct CUgraph_st)));
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    IN_CONTEXT();
    *graph = captured_graph(stream);
    set_captured_graph(stream, NULL);
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags)
{
    IN_CONTEXT();
    if (flags)
        vm_stop("instantiating a graph with flags is not modelled");
    CUgraph copy = vm_zeroed(1, sizeof *copy);
    GS_EACH (const vm_launch, node, graph->nodes)
        add_node(copy, *node);
    *executable = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    IN_STREAM(stream);
    GS_EACH (const vm_launch, node, ((CUgraph)executable)->nodes)
        run(*node);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    gs_arena_release(&graph->arena);
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    return cuGraphDestroy((CUgraph)executable);
}
