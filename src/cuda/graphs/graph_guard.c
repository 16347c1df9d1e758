#include "cuda/graphs/graph_guard.h"

#include "cuda/faults/faults.h"
#include "cuda/faults/marks.h"
#include "cuda/guard/guard.h"
#include "cuda/memory/memory.h"
#include "events/sender.h"

/* Each step launches the whole graph, so the time grows with the square of this. */
enum { MAX_STEPS = 2048 };

typedef struct {
    gs_graph_exec *exec;
    gs_context *context;
    CUstream stream;
    gs_stack_id stack;
    bool needs_beacon;
} replay;

CUresult gs_graph_start(CUgraphExec handle, CUstream stream)
{
    CUresult result;
    do
        result = gs_driver.cuGraphLaunch(handle, stream);
    while (gs_memory_made_room(result));
    return result;
}

static gs_role role_of(const gs_node *node)
{
    gs_way way = node->work.kernel.way;
    if (node->why_lost || way == GS_WAY_CHECKED || way == GS_WAY_PROVED)
        return GS_ROLE_TWIN;
    return way == GS_WAY_GUARDED ? GS_ROLE_GUARDED : GS_ROLE_LEFT_OUT;
}

static bool is_suspect(const gs_node *node, const gs_context *context)
{
    if (!gs_node_is_running_kernel(node))
        return false;
    const gs_kernel_node *kernel = &node->work.kernel;
    if (kernel->original.ctx == context->handle)
        return node->why_lost || kernel->way != GS_WAY_PROVED || (kernel->plan && gs_may_abort(kernel->plan));
    gs_guard_lose_track();
    return false;
}

static const gs_noted_launch *describe(replay *at, gs_node *node, uint64_t free_count)
{
    gs_kernel_node *kernel = &node->work.kernel;
    if (free_count >= kernel->noted_until || node->why_lost) {
        bool is_kernel_handle;
        gs_function *function = gs_modules_find_function(kernel->handle, &is_kernel_handle);
        gs_guard_describe(at->context, function ? kernel->handle : NULL, function, kernel->original.kernelParams, NULL,
                          role_of(node), &kernel->noted);
        kernel->noted.is_in_graph = true;
        kernel->noted.node_tag = gs_node_tag(kernel);
        kernel->noted.is_proved = !node->why_lost && kernel->way == GS_WAY_PROVED;
        kernel->noted.marks_aborts =
            !node->why_lost && kernel->is_replaced && kernel->plan && !kernel->plan->has_unmarked_aborts;
        kernel->noted_until = free_count + 1;
    }
    if (!at->stack)
        at->stack = gs_stack_capture_briefly();
    /* A node's mark is the same in every replay, so a beacon tells apart those that come from different lines. */
    if (kernel->noted.stack && kernel->noted.stack != at->stack && kernel->plan && gs_may_abort(kernel->plan))
        at->needs_beacon = true;
    kernel->noted.stack = at->stack;
    return &kernel->noted;
}

/* Launches the graph. The caller has disabled the nodes outside the range. */
static CUresult start_range(replay *at, gs_node *first, const gs_node *end)
{
    uint64_t free_count = gs_guard_free_count();
    const gs_noted_launch *guarded = NULL;
    for (gs_node *node = first; node != end; node++) {
        const gs_noted_launch *noted = is_suspect(node, at->context) ? describe(at, node, free_count) : NULL;
        if (!guarded && noted && noted->role == GS_ROLE_GUARDED)
            guarded = noted;
    }
    bool follows_check = guarded && gs_guard_before_launch(at->context, at->stream, guarded);
    gs_beacon beacon = at->needs_beacon ? gs_queue_beacon(&at->context->visited.mailbox, at->stream) : (gs_beacon){0};
    at->needs_beacon = false;
    CUresult result = gs_graph_start(at->exec->handle, at->stream);
    for (gs_node *node = first; node != end; node++) {
        if (is_suspect(node, at->context)) {
            node->work.kernel.noted.follows_check = follows_check;
            node->work.kernel.noted.beacon = beacon;
            follows_check = false;
            beacon.word = NULL;
            gs_guard_note_launch(at->context, at->stream, &node->work.kernel.noted, result);
        }
    }
    return result;
}

/* Only a chain of kernels, copies and fills can be run node by node: in a chain no kernel can be waiting for
 * another, and other kinds of node cannot be disabled. */
static bool can_step(const gs_node_list *list)
{
    bool has_guarded = false;
    for (size_t i = 0; i < list->nodes.count; i++) {
        const gs_node *node = &list->nodes.items[i];
        bool is_plain = node->type == CU_GRAPH_NODE_TYPE_KERNEL || gs_is_transfer_node(node->type);
        if (!is_plain || node->why_lost || (i && (node->dependency_count != 1 || node->dependencies[0] != i - 1)))
            return false;
        has_guarded |= gs_node_is_running_kernel(node) && node->work.kernel.way == GS_WAY_GUARDED;
    }
    return has_guarded && list->nodes.count > 1 && list->nodes.count <= MAX_STEPS;
}

/* Skips the nodes that the program or gpusan has disabled for other reasons. */
static bool set_enabled(const replay *at, const gs_node *first, const gs_node *end, bool is_enabled)
{
    bool is_set = true;
    for (const gs_node *node = first; node != end; node++)
        if (!node->is_disabled && !node->is_defused)
            is_set &= gs_driver.cuGraphNodeSetEnabled(at->exec->handle, node->handle, is_enabled) == CUDA_SUCCESS;
    return is_set;
}

/* Launches the graph once for each node, with the others disabled. If one takes too long, the rest go together. */
static CUresult step_through(replay *at, gs_node *first, const gs_node *end)
{
    for (gs_node *node = first; node != end; node++) {
        set_enabled(at, node, node + 1, true);
        CUresult result = start_range(at, node, node + 1);
        set_enabled(at, node, node + 1, false);
        if (result != CUDA_SUCCESS)
            return result;
        result = gs_guard_after_launch(at->context, at->stream);
        if (result == CUDA_ERROR_NOT_READY) {
            set_enabled(at, node + 1, end, true);
            return start_range(at, node + 1, end);
        }
        if (gs_faults_after_wait("cuGraphLaunch", result) != CUDA_SUCCESS)
            break;
    }
    return CUDA_SUCCESS;
}

CUresult gs_graph_start_guarded(gs_graph_exec *exec, gs_context *context, CUstream stream)
{
    replay at = {exec, context, .stream = stream};
    gs_node *first = exec->list.nodes.items;
    const gs_node *end = first ? first + exec->list.nodes.count : NULL;
    if (!first || !gs_sender_settings()->waits_for_launches || !can_step(&exec->list))
        return start_range(&at, first, end);
    bool are_disabled = set_enabled(&at, first, end, false);
    CUresult result = are_disabled ? step_through(&at, first, end) : CUDA_SUCCESS;
    set_enabled(&at, first, end, true);
    return are_disabled ? result : start_range(&at, first, end);
}
