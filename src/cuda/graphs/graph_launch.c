#include "cuda/graphs/graph_launch.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/bounds/arguments.h"
#include "cuda/context/modules.h"
#include "cuda/faults/faults.h"
#include "cuda/faults/process.h"
#include "cuda/graphs/graph_constants.h"
#include "cuda/graphs/graph_guard.h"
#include "cuda/graphs/graph_inputs.h"
#include "cuda/graphs/graph_races.h"
#include "cuda/graphs/graph_repeats.h"
#include "cuda/graphs/graph_replacement.h"
#include "cuda/graphs/graphs.h"
#include "cuda/kernels/function_addresses.h"
#include "cuda/launch/async_free_races.h"
#include "cuda/launch/kernel_families.h"
#include "cuda/launch/launch_waiters.h"
#include "cuda/launch/machine_code_launch.h"
#include "cuda/launch/tensor_maps.h"
#include "cuda/memory/copies.h"
#include "cuda/memory/graph_memory.h"
#include "cuda/memory/memory.h"
#include "cuda/objects/serials.h"
#include "events/sender.h"
#include "runtime/selection.h"
#include "runtime/send_error.h"
#include "runtime/stats.h"

static void keep_bounds(const gs_launch *launch, const char *name, const gs_plan *plan, const gs_bounds *bounds)
{
    gs_kernel_node *kernel = &((const gs_node_target *)launch->node)->node->work.kernel;
    free(kernel->bounds);
    kernel->bounds = calloc(plan->inputs.count + 1, sizeof *bounds);
    if (kernel->bounds) {
        memcpy(kernel->bounds, bounds, plan->inputs.count * sizeof *bounds);
        kernel->name = name;
        kernel->plan = plan;
        kernel->watch = launch->watch;
        kernel->has_more_registers = launch->has_more_registers;
        kernel->has_failed = launch->has_failed;
        kernel->constants = *launch->constants;
        kernel->snapshot = launch->snapshots->last;
        kernel->is_followed = false;
    }
}

static bool has_present_bounds(const gs_kernel_node *kernel, bool has_pageable_access)
{
    if (kernel->lowest_address != gs_lowest_address(has_pageable_access))
        return false;
    for (size_t i = 0; i < kernel->plan->inputs.count; i++) {
        gs_bounds present = kernel->bounds[i];
        if (kernel->plan->inputs.items[i].variable)
            continue;
        gs_arguments_find_blocks(&present, 1, has_pageable_access);
        if (kernel->plan->inputs.items[i].is_in_table)
            gs_table_words_find_allocations(&present, 1, has_pageable_access);
        else
            gs_argument_find_allocation(&present, has_pageable_access);
        if (kernel->plan->polls)
            gs_argument_allow_growth(&present);
        if (present.base != kernel->bounds[i].base || present.size_bytes != kernel->bounds[i].size_bytes)
            return false;
    }
    return true;
}

static bool has_present_tensor_limits(const gs_kernel_node *kernel)
{
    gs_tensor_limits limits[GS_MAX_TENSOR_LIMITS];
    return !kernel->plan->tensor_limits_offset &&
           !gs_tensor_maps_find_limits(kernel->name, kernel->plan, kernel->original.kernelParams, limits);
}

static void refresh_kernel(gs_graph_exec *exec, gs_node *node)
{
    gs_kernel_node *kernel = &node->work.kernel;
    const gs_context *context = gs_context_find(kernel->original.ctx);
    bool has_pageable_access = context && context->device.has_pageable_access;
    gs_launch launch = gs_launch_of_node(kernel);
    if (!kernel->is_prepared || gs_selection_counts_launches() ||
        (kernel->plan && !(has_present_bounds(kernel, has_pageable_access) && has_present_tensor_limits(kernel)))) {
        launch.launcher = gs_graph_exec_store;
        launch.observer = keep_bounds;
        launch.captured_blocks = &node->inputs;
        launch.room = exec->waiting.present_room;
        launch.node = &(gs_node_target){exec, node};
        launch.snapshots = &exec->snapshots;
        exec->snapshots.last = (gs_snapshot){0};
        kernel->is_prepared = true;
        kernel->lowest_address = gs_lowest_address(has_pageable_access);
        kernel->plan = NULL;
        kernel->noted_until = 0;
        gs_driver_scope scope = gs_driver_scope_enter(kernel->original.ctx);
        uint32_t date = gs_last_launch_serial(); /* a watch from before this is borrowed */
        gs_way way = kernel->way = gs_launch_prepare(&launch, &kernel->is_partial);
        kernel->is_watched = kernel->plan && kernel->watch.inputs && gs_precedes_launch(date, kernel->watch.serial);
        if (!kernel->plan)
            gs_graph_exec_restore(exec, node);
        if (way == GS_WAY_GUARDED)
            kernel->way = way;
        gs_driver_scope_leave(scope);
    }
}

/* Objects that the node reaches through memory may have changed, though its arguments' have not. */
static void renew_snapshot(gs_graph_exec *exec, gs_kernel_node *kernel)
{
    if (!kernel->plan || !kernel->is_replaced || !kernel->snapshot.plan)
        return;
    gs_snapshots_take(&exec->snapshots, gs_context_find(kernel->original.ctx), kernel->snapshot.plan);
    kernel->is_prepared &= gs_is_same_snapshot(&kernel->snapshot, &exec->snapshots.last);
}

static void note_lost_kernel(gs_node *node)
{
    gs_kernel_node *kernel = &node->work.kernel;
    bool is_kernel_handle;
    if (kernel->loss_is_noted)
        return;
    kernel->loss_is_noted = true;
    const gs_function *function = gs_modules_find_function(kernel->handle, &is_kernel_handle);
    gs_send_gap((gs_gap_event){function ? function->name : NULL, node->why_lost, .way = GS_WAY_UNCHECKED});
}

/* Returns whether the copy or fill is safe. A faulty one is disabled, since it would be refused outside a graph. */
static bool check_transfer(const gs_graph_exec *exec, gs_node *node, CUstream stream)
{
    gs_transfer transfer = {"cuGraphLaunch", .stream = stream};
    transfer.skips_blocks = node->dropped_inputs || (exec->inputs.is_decided && !exec->inputs.are_followed);
    bool is_safe = gs_check_moves(&transfer, &node->work.moves);
    if (node->is_defused == is_safe)
        gs_driver.cuGraphNodeSetEnabled(exec->handle, node->handle, is_safe);
    node->is_defused = !is_safe;
    return is_safe;
}

/* Returns whether the node must be prepared again, because its watchpoints are valid for only one launch. */
static bool note_uses(gs_kernel_node *kernel, CUstream stream)
{
    if (!kernel->plan) {
        bool is_kernel_handle;
        if (gs_may_meet_other_streams(gs_modules_find_function(kernel->handle, &is_kernel_handle)))
            gs_order_run_opaque(stream);
        return false;
    }
    gs_launch launch = gs_launch_of_node(kernel);
    gs_uses_note_launch(stream, &launch, kernel->name, kernel->plan, kernel->bounds);
    kernel->is_prepared &= !kernel->is_watched;
    return kernel->is_watched;
}

static void note_conditional_work(void)
{
    static atomic_bool gap_is_sent;
    if (gs_has_stream_ordered_memory && !gs_sender_settings()->ignores_racing_free)
        gs_send_gap_once(
            &gap_is_sent,
            (gs_gap_event){.reason = "work in a conditional node is not compared with frees of stream-ordered memory",
                           .way = GS_WAY_CHECKED});
}

/* A new module may bring function pointers that a twin does not know. */
static void note_new_modules(gs_graph_exec *exec)
{
    uint64_t serial = gs_modules_last_serial();
    if (exec->last_module_serial == serial)
        return;
    exec->last_module_serial = serial;
    GS_EACH (gs_node, node, exec->list.nodes) {
        gs_kernel_node *kernel = &node->work.kernel;
        if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && kernel->plan && gs_calls_through_pointers(kernel->plan)) {
            kernel->is_prepared = false;
            exec->is_changed = true;
        }
    }
}

/* Applies the graph's allocations and frees to the object table in node order, and checks each node on the way. */
static void rehearse(gs_graph_exec *exec, CUstream stream)
{
    uint64_t version = gs_objects_version();
    bool is_stale = exec->is_changed || exec->objects_version != version;
    bool must_repeat = false;
    GS_EACH (gs_node, node, exec->list.nodes) {
        bool is_transfer = gs_is_transfer_node(node->type);
        if (gs_has_stream_ordered_memory || is_transfer)
            gs_order_enqueue(stream);
        if (node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
            gs_order_start();
            gs_graph_memory_allocate(node->work.memory.base, node->work.memory.size_bytes);
            is_stale = true;
        } else if (node->type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
            if (exec->is_changed)
                gs_graph_report_races(&exec->list, node);
            gs_graph_memory_free(node->work.memory.base, stream);
            is_stale = true;
        } else if (node->is_disabled || gs_node_is_scan(node)) {
            continue;
        } else if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && node->why_lost) {
            note_lost_kernel(node);
        } else if (node->type == CU_GRAPH_NODE_TYPE_KERNEL) {
            renew_snapshot(exec, &node->work.kernel);
            if (is_stale || !node->work.kernel.is_prepared || gs_selection_counts_launches())
                refresh_kernel(exec, node);
            if (gs_order_is_followed && !node->is_conditional)
                must_repeat |= note_uses(&node->work.kernel, stream);
        } else if (is_transfer && !node->why_lost && !node->is_conditional && (is_stale || gs_order_is_followed)) {
            must_repeat |= !check_transfer(exec, node, stream);
        }
        if (node->is_conditional)
            note_conditional_work();
    }
    exec->is_changed = must_repeat;
    exec->objects_version = version;
}

static void refresh_constants(gs_graph_exec *exec, gs_context *context, CUstream stream)
{
    if (gs_graph_refresh_constants(&exec->list, context, stream))
        return;
    GS_EACH (gs_node, node, exec->list.nodes)
        if (gs_node_is_running_kernel(node) && !node->why_lost && node->work.kernel.constants_obstacle &&
            node->work.kernel.is_replaced)
            refresh_kernel(exec, node);
}

/* To the streams around it, a graph is one piece of work: all its waits come first, and all its signals last. */
static void follow_order(const gs_graph_exec *exec, CUstream stream, bool is_start)
{
    if (is_start)
        gs_order_wait(stream, gs_graph_last_launch(exec->programs_handle));
    GS_EACH (const gs_node, node, exec->list.nodes) {
        if (node->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT && is_start)
            gs_order_wait(stream, node->work.event);
        else if (node->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD && !is_start)
            gs_order_record(node->work.event, stream);
        if (!gs_node_hides_order(node))
            continue;
        if (is_start)
            gs_order_wait_unseen(stream);
        else
            gs_order_signal_unseen(stream);
    }
    if (!is_start)
        gs_order_record(gs_graph_last_launch(exec->programs_handle), stream);
}

static const gs_plan *plan_in(const gs_node *node, const gs_context *context)
{
    return gs_node_is_running_kernel(node) && !node->why_lost && node->work.kernel.original.ctx == context->handle
               ? node->work.kernel.plan
               : NULL;
}

static void begin_launch(gs_graph_exec *exec, gs_context *context)
{
    bool uses_table = false;
    bool has_unchecked = false;
    GS_EACH (const gs_node, node, exec->list.nodes) {
        const gs_plan *plan = plan_in(node, context);
        uses_table |= plan && plan->uses_table;
        has_unchecked |= !plan && gs_node_is_running_kernel(node) && node->work.kernel.original.ctx == context->handle;
    }
    bool has_table = gs_context_begin_launch(context, uses_table) &&
                     (context != exec->snapshots.context || gs_snapshots_send(&exec->snapshots));
    if (has_unchecked || !has_table)
        gs_launch_note_unchecked(context);
    if (has_table)
        return;
    GS_EACH (gs_node, node, exec->list.nodes) {
        if (plan_in(node, context) && node->work.kernel.plan->uses_table) {
            gs_graph_exec_restore(exec, node);
            node->work.kernel.is_prepared = false;
            exec->is_changed = true;
        }
    }
}

static void count_launch(const gs_node *node)
{
    const gs_kernel_node *kernel = &node->work.kernel;
    gs_way way = node->why_lost ? GS_WAY_UNCHECKED : kernel->way;
    bool is_kernel_handle;
    gs_count_launch(way);
    bool has_machine_code_plan = !node->why_lost && kernel->plan && kernel->plan->is_machine_code;
    gs_context *context = has_machine_code_plan ? gs_context_find(kernel->original.ctx) : NULL;
    if (context)
        gs_note_machine_code_launch(context, kernel->name, kernel->plan);
    if (gs_sender_settings()->stats) {
        const gs_function *function = gs_modules_find_function(kernel->handle, &is_kernel_handle);
        gs_stats_count(function ? function->name : NULL, way, way == GS_WAY_CHECKED && kernel->is_partial);
    }
}

static CUresult launch_known(gs_graph_exec *exec, gs_context *current, CUstream stream)
{
    follow_order(exec, stream, true);
    gs_graph_follow_predecessor(exec, stream);
    gs_graph_repeats_settle(exec);
    gs_graph_waiting_begin(&exec->waiting, &exec->list, &exec->is_changed, current, stream);
    note_new_modules(exec);
    gs_graph_inputs_check(exec);
    exec->snapshots = (gs_snapshot_lease){current, .stream = stream};
    rehearse(exec, stream);
    gs_queuing queuing = {.stream = stream};
    if (gs_pool_races_are_followed && exec->inputs.are_followed) {
        gs_order_enqueue(stream);
        queuing.moment = gs_order_now(stream);
    }
    refresh_constants(exec, current, stream);
    gs_graph_waiting_launch(&exec->waiting, &exec->list, &exec->is_changed, current, stream);
    gs_context *contexts[GS_MAX_CONTEXTS];
    size_t count = 0;
    for (gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context))
        begin_launch(exec, contexts[count++] = context);
    follow_order(exec, stream, false);
    CUresult result = current ? gs_graph_start_guarded(exec, current, stream) : gs_graph_start(exec->handle, stream);
    gs_snapshots_give_back(&exec->snapshots);
    while (count)
        gs_context_end_launch(contexts[--count]);
    gs_graph_waiting_end(&exec->waiting, current, stream);
    if (queuing.moment.tick && result == CUDA_SUCCESS)
        gs_graph_inputs_note_uses(exec, &queuing);
    if (current && result == CUDA_SUCCESS)
        gs_graph_repeats_follow(exec, current, stream);
    GS_EACH (const gs_node, node, exec->list.nodes)
        if (result == CUDA_SUCCESS && gs_node_is_running_kernel(node))
            count_launch(node);
    return result;
}

static CUresult launch_unknown(CUgraphExec handle, CUstream stream)
{
    static atomic_bool gap_is_sent;
    gs_waiter_queue *queue = gs_launch_begin_unread(stream, NULL);
    CUresult result = gs_graph_start(handle, stream);
    gs_waiter_end(queue);
    if (result == CUDA_SUCCESS) {
        gs_order_give_up();
        gs_launch_count_unchecked();
        gs_send_gap_once(&gap_is_sent,
                         (gs_gap_event){.reason = "the driver does not describe a graph that was launched",
                                        .way = GS_WAY_UNCHECKED});
    }
    return result;
}

CUresult gs_graph_launch(CUgraphExec handle, CUstream stream)
{
    gs_faults_drain();
    if (gs_driver_is_capturing(stream))
        return gs_faults_after_wait("cuGraphLaunch", gs_driver.cuGraphLaunch(gs_graph_running_handle(handle), stream));
    gs_context *context = gs_context_current();
    CUcontext streams_context;
    if (context && (gs_driver.cuStreamGetCtx(stream, &streams_context) || streams_context != context->handle))
        context = NULL;
    gs_graph_exec *exec = gs_graph_exec_lock(handle);
    CUresult result = exec ? launch_known(exec, context, stream) : launch_unknown(handle, stream);
    if (exec)
        gs_graph_exec_unlock(exec);
    if (result != CUDA_SUCCESS)
        return gs_faults_after_wait("cuGraphLaunch", result);
    gs_process_watch_faults();
    gs_launch_await_if_asked("cuGraphLaunch", context, stream);
    return result;
}
