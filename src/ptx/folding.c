#include "ptx/folding.h"

/* Keeps the search linear. nvcc makes about five blocks of one loop. */
enum { LONGEST_SPAN = 32, MOST_PASSES = 16 };

typedef struct {
    bool *varies; /* by register */
    bool reads_varying, has_changed;
} search;

static void note_read(const gs_ptx_operand *leaf, void *context)
{
    search *at = context;
    at->reads_varying |= leaf->kind == GS_PTX_REGISTER ? at->varies[leaf->reg->index] : leaf->kind != GS_PTX_INTEGER;
}

static void note_written(const gs_ptx_operand *leaf, void *context)
{
    search *at = context;
    if (leaf->kind == GS_PTX_REGISTER && !at->varies[leaf->reg->index])
        at->varies[leaf->reg->index] = at->has_changed = true;
}

static void visit(search *at, const gs_ptx_statement *statement)
{
    const gs_ptx_operand *result = gs_ptx_destination(statement);
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (!result)
        return;
    at->reads_varying = operation == GS_PTX_OTHER || operation > GS_PTX_CVT ||
                        (statement->guard && at->varies[statement->guard->index]);
    for (size_t i = 1; i < statement->operand_count && !at->reads_varying; i++)
        gs_ptx_each_leaf(&statement->operands[i], note_read, at);
    if (at->reads_varying)
        gs_ptx_each_leaf(result, note_written, at);
}

/* A register varies unless integers alone go into it. One that is wrongly left out only makes a span too long. */
static const bool *find_varying_registers(gs_arena *arena, const gs_ptx_flow *flow)
{
    search at = {GS_NEW(arena, bool, flow->function->registers.count), .has_changed = true};
    for (size_t i = 0; i < flow->function->registers.count; i++)
        at.varies[i] = flow->usage[i].writers.count == 0;
    for (int pass = 0; at.has_changed && pass < MOST_PASSES; pass++) {
        at.has_changed = false;
        GS_EACH (gs_ptx_block *, block, flow->order)
            for (size_t i = (*block)->first; i < (*block)->end; i++)
                visit(&at, &flow->function->statements.items[i]);
    }
    return at.varies;
}

static bool has_known_exit(const gs_ptx_flow *flow, const gs_ptx_block *block, const bool *varies)
{
    const gs_ptx_statement *last = gs_ptx_last_instruction(flow, block);
    return block->successors.count == 1 ||
           (block->successors.count == 2 && gs_ptx_operation_of(last) == GS_PTX_BRANCH && !varies[last->guard->index]);
}

/* A span is entered only at its first block and left only at its last, and each runs once. */
static size_t last_of_span(const gs_ptx_flow *flow, size_t first, const bool *varies)
{
    size_t found = first;
    size_t farthest_target = first;
    size_t farthest_source = first;
    bool has_choice = false;
    for (size_t next = first + 1; next < flow->blocks.count && next - first < LONGEST_SPAN; next++) {
        const gs_ptx_block *previous = flow->blocks.items[next - 1];
        if (!has_known_exit(flow, previous, varies))
            break;
        has_choice |= previous->successors.count > 1;
        GS_EACH (gs_ptx_block *, target, previous->successors) {
            if ((*target)->index <= first)
                return found;
            if (farthest_target < (*target)->index)
                farthest_target = (*target)->index;
        }
        GS_EACH (gs_ptx_block *, source, flow->blocks.items[next]->predecessors) {
            if ((*source)->index < first)
                return found;
            if (farthest_source < (*source)->index)
                farthest_source = (*source)->index;
        }
        if (has_choice && farthest_target == next && farthest_source < next)
            found = next;
    }
    return found;
}

const size_t *gs_ptx_find_foldable_spans(gs_arena *arena, const gs_ptx_flow *flow)
{
    const bool *varies = find_varying_registers(arena, flow);
    size_t *lasts = GS_NEW(arena, size_t, flow->blocks.count);
    for (size_t i = 0; i < flow->blocks.count; i++)
        lasts[i] = last_of_span(flow, i, varies);
    return lasts;
}
