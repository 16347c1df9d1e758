#include "cuda/graphs/graph_repeats.h"

#include "cuda/faults/faults.h"
#include "runtime/selection.h"

static gs_kernel_node *candidate_in(gs_node *node)
{
    gs_kernel_node *kernel = &node->work.kernel;
    bool is_candidate = gs_node_is_running_kernel(node) && !node->is_conditional && !node->why_lost &&
                        kernel->is_prepared && kernel->plan && kernel->has_failed;
    return is_candidate ? kernel : NULL;
}

/* A kernel that may abort gets a twin with no checks instead. */
static void put_original_back(gs_graph_exec *exec, gs_node *node)
{
    gs_kernel_node *kernel = &node->work.kernel;
    const gs_plan *plan = kernel->plan;
    gs_driver_scope scope = gs_driver_scope_enter(kernel->original.ctx);
    gs_graph_exec_restore(exec, node);
    if (gs_may_abort(plan) && !gs_selection_counts_launches()) {
        gs_launch launch = gs_launch_of_node(kernel);
        launch.launcher = gs_graph_exec_store;
        launch.node = &(gs_node_target){exec, node};
        launch.room = exec->waiting.present_room;
        launch.has_finished_clean = true;
        gs_launch_prepare(&launch, &kernel->is_partial);
    }
    kernel->noted_until = 0;
    gs_driver_scope_leave(scope);
    kernel->plan = plan;
    kernel->way = GS_WAY_PROVED;
}

void gs_graph_repeats_settle(gs_graph_exec *exec)
{
    bool is_due = exec->event && gs_driver_has_passed(exec->event);
    if (is_due) {
        gs_graph_exec_drop_event(exec);
        gs_faults_drain();
    }
    GS_EACH (gs_node, node, exec->list.nodes) {
        gs_kernel_node *kernel = candidate_in(node);
        if (kernel && !gs_faults_are_absent(kernel->has_failed)) {
            kernel->has_failed = NULL;
            kernel->is_prepared = kernel->way != GS_WAY_PROVED;
            exec->is_changed |= !kernel->is_prepared;
        } else if (kernel && is_due && kernel->is_followed && kernel->way == GS_WAY_CHECKED) {
            put_original_back(exec, node);
        }
    }
}

/* A node's first run gets no event, since many graphs are changed before each launch. */
void gs_graph_repeats_follow(gs_graph_exec *exec, const gs_context *context, CUstream stream)
{
    if (exec->event)
        return;
    bool wants_event = false;
    GS_EACH (gs_node, node, exec->list.nodes) {
        gs_kernel_node *kernel = candidate_in(node);
        if (kernel && kernel->way == GS_WAY_CHECKED) {
            wants_event |= kernel->is_followed;
            kernel->is_followed = true;
        }
    }
    exec->event_context = context->handle;
    exec->event = wants_event ? gs_driver_mark_stream(stream) : NULL;
}
