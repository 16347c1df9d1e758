#include "ptx/handover.h"

#include <string.h>

#include "ptx/idioms.h"

enum { HANDOVER_BARRIER = 1, MOST_WARPS = 32 };

typedef struct {
    uint64_t offset, size_bytes; /* in Triton's shared memory; no bytes if the place is not known */
} span;

typedef struct {
    gs_arena *arena;
    const gs_ptx_flow *flow;
    gs_ptx_handover *found;
    bool *is_visited; /* by block */
} finder;

static const gs_ptx_statement *statement_at(const finder *at, size_t index)
{
    return &at->flow->function->statements.items[index];
}

static bool is_shared_access(const gs_ptx_statement *statement, gs_ptx_operation operation)
{
    return gs_ptx_operation_of(statement) == operation && gs_ptx_space_of(statement->text) == GS_PTX_SHARED;
}

static bool is_meeting(const gs_ptx_statement *statement)
{
    return strcmp(statement->text, "barrier.sync") == 0 && !statement->guard && statement->operand_count == 1 &&
           statement->operands[0].kind == GS_PTX_INTEGER && statement->operands[0].value == HANDOVER_BARRIER;
}

static span span_at(const finder *at, size_t use, const gs_ptx_operand *address, uint64_t size_bytes)
{
    uint64_t offset = 0;
    const gs_ptx_variable *variable = gs_ptx_variable_at(at->flow, use, address, &offset);
    return variable && strcmp(variable->source_name, "global_smem") == 0 ? (span){offset, size_bytes} : (span){0};
}

static span span_of(const finder *at, size_t index)
{
    const gs_ptx_statement *access = statement_at(at, index);
    return span_at(at, index, gs_ptx_operand_at(access, access->facts->has_no_result ? 0 : 1),
                   (uint64_t)gs_ptx_last_type(access->text).bits / 8 * gs_ptx_lanes_of(access->text));
}

static const gs_ptx_statement *writer_of(const finder *at, const gs_ptx_operand *operand, size_t use)
{
    return operand->kind == GS_PTX_REGISTER ? gs_ptx_sole_writer(at->flow, operand->reg, use) : NULL;
}

/* A warp's task is a byte in an array. The index is the warp's number, which a shuffle has made uniform. */
static span span_of_tasks(const finder *at, size_t index)
{
    const gs_ptx_statement *load = statement_at(at, index);
    if (!is_shared_access(load, GS_PTX_LOAD) || gs_ptx_last_type(load->text).bits != 8)
        return (span){0};
    const gs_ptx_operand *address = gs_ptx_operand_at(load, 1);
    const gs_ptx_statement *sum = writer_of(at, gs_ptx_item_at(address, 0), index);
    if (!sum || sum->facts->operation != GS_PTX_ADD || sum->operand_count != 3)
        return (span){0};
    size_t use = (size_t)(sum - statement_at(at, 0));
    const gs_ptx_statement *warp = writer_of(at, &sum->operands[2], use);
    gs_ptx_operand array = {GS_PTX_ADDRESS, .count = 1, .value = address->value, .items = &sum->operands[1]};
    return warp && gs_ptx_is_named(warp, "shfl") ? span_at(at, use, &array, MOST_WARPS) : (span){0};
}

static void receive(const finder *at, size_t load, span read)
{
    for (size_t i = 0; read.size_bytes && i < at->flow->function->statements.count; i++) {
        span written = is_shared_access(statement_at(at, i), GS_PTX_STORE) ? span_of(at, i) : (span){0};
        if (written.size_bytes && written.offset < read.offset + read.size_bytes &&
            read.offset < written.offset + written.size_bytes) {
            at->found[i].is_sent = true;
            *GS_PUSH(at->arena, at->found[load].senders) = i;
        }
    }
}

/* Returns whether the block goes on without a barrier. */
static bool receive_arguments(const finder *at, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        if (gs_ptx_is_named(statement_at(at, i), "barrier") || gs_ptx_is_named(statement_at(at, i), "bar"))
            return false;
        if (is_shared_access(statement_at(at, i), GS_PTX_LOAD))
            receive(at, i, span_of(at, i));
    }
    return true;
}

static void receive_task(const finder *at, size_t load, span tasks)
{
    receive(at, load, tasks);
    gs_ptx_blocks passed = {0};
    if (receive_arguments(at, load + 1, at->flow->block_of[load]->end))
        *GS_PUSH(at->arena, passed) = at->flow->block_of[load];
    for (size_t i = 0; i < passed.count; i++) {
        GS_EACH (gs_ptx_block *, next, passed.items[i]->successors) {
            if (!at->is_visited[(*next)->index] && receive_arguments(at, (*next)->first, (*next)->end))
                *GS_PUSH(at->arena, passed) = *next;
            at->is_visited[(*next)->index] = true;
        }
    }
}

const gs_ptx_handover *gs_ptx_find_handovers(gs_arena *arena, const gs_ptx_flow *flow)
{
    finder at = {.arena = arena, .flow = flow};
    size_t count = flow->function->statements.count;
    bool has_just_met = false;
    for (size_t i = 0; i < count; i++) {
        if (statement_at(&at, i)->kind != GS_PTX_INSTRUCTION)
            continue;
        span tasks = has_just_met ? span_of_tasks(&at, i) : (span){0};
        has_just_met = is_meeting(statement_at(&at, i));
        if (!tasks.size_bytes)
            continue;
        if (!at.found) {
            at.found = GS_NEW(arena, gs_ptx_handover, count);
            at.is_visited = GS_NEW(arena, bool, flow->blocks.count);
        }
        receive_task(&at, i, tasks);
    }
    return at.found;
}
