/* A call of __assertfail names it by a relocation, or else loads its address from a constant bank. */
#include <string.h>

#include "instrument/sass/analysis/passes.h"

typedef enum { CALLS_OTHER, CALLS_ASSERT, CALLS_UNKNOWN } callee;

static callee callee_named(const gs_code_reference *reference)
{
    bool is_assert =
        reference->kind == GS_REFERS_TO_OTHER && reference->name && strcmp(reference->name, "__assertfail") == 0;
    return is_assert ? CALLS_ASSERT : CALLS_OTHER;
}

/* Looks back from *index, and leaves it there. Returns NULL unless just one instruction can have written the register.
 */
static const gs_sass_instruction *writer_of(const gs_sass_flow *flow, size_t *index, unsigned reg)
{
    const gs_sass_block *block = &flow->blocks.items[flow->block_of[*index]];
    for (;;) {
        if (*index == block->first) {
            const gs_sass_edge *edge = block->predecessors.items;
            if (block->predecessors.count != 1 || edge->from >= edge->to ||
                (edge->kind != GS_EDGE_PLAIN && edge->kind != GS_EDGE_OVER_CALL))
                return NULL;
            block = &flow->blocks.items[edge->from];
            *index = block->end;
        }
        --*index;
        GS_EACH_WRITTEN (written, flow->registers[*index])
            if (*written == reg)
                return flow->guards[*index] ? NULL : &flow->instructions[*index];
    }
}

static bool find_number(const gs_sass_flow *flow, size_t index, unsigned reg, int32_t *number)
{
    *number = 0;
    if (gs_sass_is_fixed(reg))
        return true;
    const gs_sass_instruction *writer = writer_of(flow, &index, reg);
    if (!writer || writer->operation != GS_SASS_MOVE || writer->sources->kind != GS_SASS_IMMEDIATE)
        return false;
    *number = writer->sources->value;
    return true;
}

/* Of the relocation in an instruction, or at an offset in a bank. */
static callee callee_at(const gs_kernel_code *kernel, const gs_sass_operand *constant, uint32_t offset)
{
    GS_EACH (const gs_code_reference, reference, kernel->references)
        if (reference->offset == offset && reference->is_in_bank == (constant != NULL) &&
            (!constant || reference->bank == constant->bank))
            return callee_named(reference);
    return CALLS_UNKNOWN;
}

static callee callee_of(const gs_sass_flow *flow, size_t index)
{
    for (const gs_sass_instruction *at = &flow->instructions[index]; at;) {
        const gs_sass_operand *source = at->sources;
        callee found = callee_at(flow->kernel, NULL, gs_sass_offset_of(index));
        int32_t distance;
        if (found != CALLS_UNKNOWN || (at->operation != GS_SASS_CALL && at->operation != GS_SASS_MOVE))
            return found;
        if (source->kind == GS_SASS_CONSTANT)
            return find_number(flow, index, source->reg, &distance)
                       ? callee_at(flow->kernel, source, (uint32_t)source->value + (uint32_t)distance)
                       : CALLS_UNKNOWN;
        at = source->kind == GS_SASS_REGISTER ? writer_of(flow, &index, source->reg) : NULL;
    }
    return CALLS_UNKNOWN;
}

static void add_abort(gs_sass_state *state, size_t index, bool is_trap)
{
    uint32_t offset = gs_sass_offset_of(index);
    gs_abort abort = {gs_kernel_code_source(&state->plan->arena, state->flow.kernel, offset), 0, offset, is_trap};
    gs_sass_step *step = &state->steps[index];
    step->abort = (uint16_t)gs_plan_add_abort(state->plan, abort);
    step->is_patched |= step->abort != 0;
}

void gs_sass_find_aborts(gs_sass_state *state)
{
    enum { OPCODE_BITS = 9, BREAKPOINT = 0x15c };
    const gs_sass_flow *flow = &state->flow;
    bool asserts = false;
    GS_EACH (const gs_code_reference, reference, flow->kernel->references)
        asserts |= callee_named(reference) == CALLS_ASSERT;
    state->plan->has_unmarked_aborts = flow->kernel->calls_original_code;
    GS_EACH (const gs_sass_block, block, flow->blocks) {
        if (!block->is_reachable)
            continue;
        /* The first instruction of all is the twin's prologue. */
        for (size_t i = block->first + !block->first; i < block->end; i++)
            if (gs_sass_field(flow->instructions[i].word, 0, OPCODE_BITS) == BREAKPOINT)
                add_abort(state, i, true);
        callee found = asserts && block->calls_outside ? callee_of(flow, block->end - 1) : CALLS_OTHER;
        if (found == CALLS_ASSERT)
            add_abort(state, block->end - 1, false);
        state->plan->has_unmarked_aborts |= found == CALLS_UNKNOWN;
    }
}
