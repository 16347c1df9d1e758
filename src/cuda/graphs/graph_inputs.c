#include "cuda/graphs/graph_inputs.h"

#include <string.h>

#include "base/hash.h"
#include "cuda/launch/captured_calls.h"
#include "cuda/objects/suballocations.h"
#include "runtime/python_frames.h"
#include "runtime/send_error.h"

/* torch.compile compares the addresses of a graph's inputs before each replay. It rightly replays one whose inputs have
 * been replaced by other tensors in the same places, and it keeps inputs in a pool of its own without any tensor. Only
 * Python's frames tell its graphs from others, and they may be unreadable, or too many to keep. */
static bool may_be_made_by_torch_compile(void)
{
    static atomic_bool gap_is_sent;
    gs_arena arena = {0};
    gs_host_stack stack = gs_stack_resolve(gs_stack_capture_briefly(), &arena);
    bool is_found = false;
    bool is_unknown = gs_python_interpreter();
    for (size_t i = 0; i < stack.count && !is_found; i++) {
        const char *file = stack.frames[i].role == GS_OWN_FRAME ? stack.frames[i].source.file : NULL;
        is_unknown &= !file;
        is_found = file && strstr(file, "/torch/_inductor/");
    }
    gs_arena_release(&arena);
    if (is_unknown)
        gs_send_gap_once(&gap_is_sent,
                         (gs_gap_event){.reason = "the inputs of a graph were not followed, since its stack has no "
                                                  "lines of Python and torch.compile may have made it",
                                        .way = GS_WAY_CHECKED});
    return is_found || is_unknown;
}

/* Its plan is not made yet, so any word may be a pointer. */
static void take_arguments(gs_node *node)
{
    const gs_kernel_node *kernel = &node->work.kernel;
    for (size_t offset = 0; offset + sizeof(uint64_t) <= kernel->argument_bytes; offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)kernel->original.kernelParams[0] + offset, sizeof word);
        gs_captured_add(&node->inputs, word);
    }
}

static void take_node(const gs_graph_exec *exec, gs_node *node)
{
    gs_captured_release(&node->inputs);
    node->dropped_inputs = 0;
    if (!exec->inputs.are_followed)
        return;
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL)
        take_arguments(node);
    for (size_t i = 0; gs_is_transfer_node(node->type) && i < gs_move_count(&node->work.moves); i++) {
        gs_captured_add(&node->inputs, gs_box_start(&gs_move_at(&node->work.moves, i)->from));
        gs_captured_add(&node->inputs, gs_box_start(&gs_move_at(&node->work.moves, i)->to));
    }
}

void gs_graph_inputs_take(gs_graph_exec *exec, CUgraph graph)
{
    gs_graph_inputs *inputs = &exec->inputs;
    if (!inputs->is_decided && gs_suballocations_exist()) {
        inputs->is_decided = true;
        inputs->are_followed = !may_be_made_by_torch_compile();
    }
    gs_captured_calls_release(&inputs->calls);
    if (!inputs->are_followed)
        return;
    inputs->calls = gs_captured_calls_of(graph);
    inputs->has_freed = true;
    GS_EACH (gs_node, node, exec->list.nodes)
        take_node(exec, node);
}

/* The node may have been a library's. */
void gs_graph_inputs_note_change(gs_graph_exec *exec)
{
    gs_captured_calls_release(&exec->inputs.calls);
    exec->inputs.has_freed = true;
}

void gs_graph_inputs_retake(gs_graph_exec *exec, gs_node *node)
{
    gs_graph_inputs_note_change(exec);
    for (gs_node *changed = &exec->list.nodes.items[node->first_nested]; changed <= node; changed++)
        take_node(exec, changed);
}

static void report(const gs_object *dropped, const gs_captured_call *use)
{
    gs_race race = {*dropped, gs_stack_capture_briefly(), GS_DROPPED_INPUT_NOTE, .captured = use->stack};
    gs_suballocations_find(use->address, &race.reuse.block);
    gs_race_send(&race, (gs_error_event){.access = use->access,
                                         .size_bytes = use->size_bytes,
                                         .count = 1,
                                         .has_address = true,
                                         .address = use->address,
                                         .call = use->call});
}

static void report_box(const gs_object *dropped, const gs_box *box, gs_access access)
{
    uint64_t address = gs_box_start(box);
    uint64_t size_bytes = box->width_bytes * box->height * box->depth;
    if (size_bytes && gs_object_holds(dropped, address))
        report(dropped, &(gs_captured_call){"cuGraphLaunch", access, .address = address, .size_bytes = size_bytes});
}

static void report_transfer(const gs_node *node, const gs_object *dropped)
{
    for (size_t i = 0; i < gs_move_count(&node->work.moves); i++) {
        report_box(dropped, &gs_move_at(&node->work.moves, i)->from, GS_ACCESS_READ);
        report_box(dropped, &gs_move_at(&node->work.moves, i)->to, GS_ACCESS_WRITE);
    }
}

static bool may_be_given(const gs_kernel_node *kernel, const gs_object *block)
{
    for (size_t i = 0; kernel->plan && i < kernel->plan->inputs.count; i++)
        if (gs_object_holds(block, kernel->bounds[i].pointer))
            return true;
    return !kernel->is_prepared || (kernel->plan && kernel->plan->copies_tensors);
}

static void check_node(gs_graph_exec *exec, gs_node *node)
{
    bool is_kernel = node->type == CU_GRAPH_NODE_TYPE_KERNEL;
    uint64_t dropped_inputs = 0;
    for (size_t i = 0; i < gs_captured_count(&node->inputs); i++) {
        const gs_captured_block *block = gs_captured_at(&node->inputs, i);
        gs_object dropped;
        bool is_dropped = gs_captured_block_is_dropped(block, &dropped);
        if (!gs_captured_block_was_freed(block) || (is_kernel && !may_be_given(&node->work.kernel, &dropped)))
            continue;
        exec->inputs.has_freed = true;
        dropped_inputs ^= is_dropped ? gs_hash_word(i + 1) : 0;
        if (is_dropped && !is_kernel && !node->is_conditional)
            report_transfer(node, &dropped);
    }
    if (is_kernel && dropped_inputs != node->dropped_inputs) {
        node->work.kernel.is_prepared = false;
        exec->is_changed = true;
    }
    node->dropped_inputs = dropped_inputs;
}

void gs_graph_inputs_check(gs_graph_exec *exec)
{
    gs_graph_inputs *inputs = &exec->inputs;
    uint64_t drop_count = gs_captured_blocks_drop_count();
    if (!inputs->are_followed || (!inputs->has_freed && inputs->drop_count == drop_count))
        return;
    inputs->has_freed = false;
    inputs->drop_count = drop_count;
    GS_EACH (gs_node, node, exec->list.nodes)
        if (!node->why_lost && !node->is_disabled)
            check_node(exec, node);
    for (size_t i = 0; i < gs_captured_call_count(&inputs->calls); i++) {
        const gs_captured_call *call = gs_captured_call_at(&inputs->calls, i);
        gs_object dropped;
        inputs->has_freed |= gs_captured_block_was_freed(call->block);
        if (gs_captured_block_is_dropped(call->block, &dropped))
            report(&dropped, call);
    }
}

void gs_graph_inputs_note_uses(const gs_graph_exec *exec, gs_queuing *queuing)
{
    GS_EACH (const gs_node, node, exec->list.nodes) {
        const gs_kernel_node *kernel = &node->work.kernel;
        if (!node->inputs.length || !gs_node_is_running_kernel(node) || node->why_lost || node->is_conditional ||
            !kernel->plan)
            continue;
        gs_launch launch = gs_launch_of_node(kernel);
        gs_pool_races_note_launch(queuing, &launch, kernel->name, kernel->plan, kernel->bounds);
    }
    for (size_t i = 0; i < gs_captured_call_count(&exec->inputs.calls); i++) {
        const gs_captured_call *call = gs_captured_call_at(&exec->inputs.calls, i);
        if (!gs_captured_block_was_freed(call->block))
            gs_pool_races_note_range(queuing,
                                     &(gs_use){.call = call->call, call->access, call->address, call->size_bytes});
    }
}
