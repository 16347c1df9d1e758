#include "cuda/graphs/graph_waiters.h"

#include "cuda/kernels/stack_room.h"
#include "cuda/launch/foreign_events.h"
#include "cuda/launch/launch_waiters.h"

static bool is_chain(const gs_node_list *list)
{
    for (size_t i = 1; i < list->nodes.count; i++) {
        const gs_node *node = &list->nodes.items[i];
        bool follows_last = false;
        for (size_t k = 0; k < node->dependency_count; k++)
            follows_last |= node->dependencies[k] == i - 1;
        if (!follows_last)
            return false;
    }
    return true;
}

static bool is_waiting_node(const gs_node *node, const gs_context *context, gs_waiter *waiter)
{
    if (node->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) {
        *waiter = (gs_waiter){.kind = GS_WAITER_STREAM_WAIT};
        return gs_event_is_foreign(node->work.event, context);
    }
    if (node->type != CU_GRAPH_NODE_TYPE_KERNEL) {
        *waiter = (gs_waiter){GS_WAITER_STREAM_WAIT, .may_wait_for_host = true};
        return gs_node_hides_order(node);
    }
    if (gs_node_is_scan(node))
        return false;
    gs_launch launch = gs_launch_of_node(&node->work.kernel);
    *waiter = gs_waiter_of_kernel(&context->device, &launch.config, NULL, NULL, 0);
    return node->why_lost || node->work.kernel.original.ctx != context->handle || gs_launch_is_waiter(&launch, waiter);
}

static void note_context(gs_graph_waiting *waiting, CUcontext handle, const gs_context *context)
{
    handle = gs_context_primary_of(handle);
    bool is_known = handle == context->handle;
    for (unsigned i = 0; i < waiting->other_count; i++)
        is_known |= waiting->others[i] == handle;
    if (!is_known && waiting->other_count < GS_MAX_CONTEXTS)
        waiting->others[waiting->other_count++] = handle;
}

/* Returns the room that the graph's own waiters leave to its other nodes. Disabled ones count, as they may be enabled.
 */
static gs_room survey(gs_graph_waiting *waiting, const gs_node_list *list, const gs_context *context)
{
    bool runs_in_turn = is_chain(list);
    gs_waiter all = {.kind = GS_WAITER_OPAQUE, .ends_by_itself = true};
    uint64_t blocks = 0;
    bool takes_registers = false;
    waiting->is_waiter = false;
    waiting->other_count = 0;
    GS_EACH (const gs_node, node, list->nodes) {
        gs_waiter one;
        if (!is_waiting_node(node, context, &one))
            continue;
        waiting->is_waiter = true;
        if (node->type == CU_GRAPH_NODE_TYPE_KERNEL)
            note_context(waiting, node->work.kernel.original.ctx, context);
        all.kind = all.kind == GS_WAITER_POLLING || one.kind == GS_WAITER_OPAQUE ? all.kind : one.kind;
        all.may_wait_for_host |= one.may_wait_for_host;
        all.ends_by_itself &= one.ends_by_itself;
        all.is_register_bound |= one.is_register_bound;
        /* NVIDIA's kernels do not wait for a program's own, and many graphs have some. */
        takes_registers |= one.is_register_bound && one.is_programs_own && one.blocks;
        blocks = !runs_in_turn ? blocks + one.blocks : one.blocks > blocks ? one.blocks : blocks;
    }
    all.blocks = blocks < UINT32_MAX ? (uint32_t)blocks : UINT32_MAX;
    waiting->waiter = all;
    if (runs_in_turn || !gs_blocks_crowd(&context->device, blocks))
        return GS_ROOM_AMPLE;
    return takes_registers ? GS_ROOM_EXACT : GS_ROOM_SCARCE;
}

static bool has_twin(const gs_kernel_node *kernel)
{
    return kernel->is_replaced;
}

static bool has_larger_twin(const gs_kernel_node *kernel)
{
    return kernel->is_replaced && kernel->has_more_registers;
}

static bool has_no_plan(const gs_kernel_node *kernel)
{
    return !kernel->plan;
}

static void unprepare(gs_node_list *list, bool is_chosen(const gs_kernel_node *), bool *is_changed)
{
    GS_EACH (gs_node, node, list->nodes) {
        gs_kernel_node *kernel = &node->work.kernel;
        if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && is_chosen(kernel)) {
            kernel->is_prepared = false;
            *is_changed = true;
        }
    }
}

void gs_graph_waiting_begin(gs_graph_waiting *waiting, gs_node_list *list, bool *is_changed, gs_context *context,
                            CUstream stream)
{
    /* A node keeps the stack limit that was in force when its parameters were set. */
    gs_stack_hold();
    if (waiting->stack_generation != gs_stack_generation())
        unprepare(list, has_twin, is_changed);
    waiting->stack_generation = gs_stack_generation();
    waiting->present_room = waiting->room;
    if (!context)
        return;
    waiting->timeouts = gs_waiters_timeouts(context);
    gs_room inside = *is_changed ? survey(waiting, list, context) : GS_ROOM_AMPLE;
    gs_room outside = waiting->room < GS_ROOM_EXACT ? gs_waiters_room(context, stream) : GS_ROOM_AMPLE;
    /* A shortage of registers lasts only a moment, but nodes are prepared for many launches. */
    gs_room room = outside > GS_ROOM_SCARCE ? GS_ROOM_SCARCE : outside;
    room = inside > room ? inside : room;
    if (room > waiting->room) {
        waiting->room = room;
        unprepare(list, has_twin, is_changed);
    }
    waiting->present_room = outside > waiting->room ? outside : waiting->room;
    if (waiting->present_room == GS_ROOM_SCARCE_IN_REGISTERS)
        unprepare(list, has_larger_twin, is_changed);
}

void gs_graph_waiting_launch(gs_graph_waiting *waiting, gs_node_list *list, bool *is_changed, gs_context *context,
                             CUstream stream)
{
    if (context && waiting->timeouts != gs_waiters_timeouts(context))
        unprepare(list, has_no_plan, is_changed);
    bool (*is_large)(const gs_kernel_node *) = waiting->room < GS_ROOM_SCARCE ? has_twin : has_larger_twin;
    waiting->has_large_twins = false;
    GS_EACH (const gs_node, node, list->nodes)
        waiting->has_large_twins |= node->type == CU_GRAPH_NODE_TYPE_KERNEL && is_large(&node->work.kernel);
    if (!context) {
        waiting->queue = gs_launch_begin_unread(stream, NULL);
        return;
    }
    waiting->queue = waiting->is_waiter ? gs_launch_begin_waiter(context, stream, waiting->waiter) : NULL;
    for (unsigned i = 0; i < waiting->other_count; i++)
        waiting->other_queues[i] = gs_launch_begin_waiter(gs_context_find(waiting->others[i]), stream,
                                                          (gs_waiter){GS_WAITER_OPAQUE, .home = context->handle});
}

void gs_graph_waiting_end(gs_graph_waiting *waiting, gs_context *context, CUstream stream)
{
    for (unsigned i = 0; context && i < waiting->other_count; i++)
        gs_waiter_end(waiting->other_queues[i]);
    gs_waiter_end(waiting->queue);
    if (context && waiting->has_large_twins)
        gs_waiters_note_large_twin(context, stream);
    gs_stack_unhold();
}
