/* How long a warp can go on without a value that it loads. PTX often uses one at once, but the assembler moves the
 * independent loads of straight code ahead of such arithmetic. So a value counts as needed by the first record that
 * depends on it, by the next barrier or fence, and at the latest when the straight code ends. */
#include "instrument/ptx/record/steps.h"

typedef struct {
    const gs_unit *unit;
    gs_need *needs;
    size_t end;
    uint32_t record;
    bool is_read;
} search;

static void take_result(const gs_ptx_operand *leaf, void *context)
{
    search *at = context;
    if (leaf->kind != GS_PTX_REGISTER)
        return;
    const gs_need *need = &at->needs[leaf->reg->index];
    at->is_read |= at->unit->flow.usage[leaf->reg->index].read_count > 0;
    if (need->end == at->end && need->record > at->record)
        at->record = need->record;
}

static void require(const gs_ptx_operand *leaf, void *context)
{
    search *at = context;
    gs_need *need = leaf->kind == GS_PTX_REGISTER ? &at->needs[leaf->reg->index] : NULL;
    if (need && (need->end != at->end || need->record < at->record))
        *need = (gs_need){at->end, at->record};
}

void gs_find_uses(const gs_unit *unit, size_t first, size_t end, gs_record_step *steps, gs_need *needs)
{
    uint32_t records = 0;
    uint32_t barrier = 0;
    for (size_t i = end; i-- > first;) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        if (statement->kind != GS_PTX_INSTRUCTION)
            continue;
        search at = {unit, needs, end, barrier, false};
        const gs_ptx_operand *result = gs_ptx_destination(statement);
        if (result)
            gs_ptx_each_leaf(result, take_result, &at);
        if (steps[i].is_recorded) {
            gs_raw_instruction *instruction = &steps[i].instruction;
            uint32_t distance = ++records - at.record;
            if (at.is_read && gs_trace_is_access(instruction->kind))
                instruction->use = distance < UINT8_MAX ? (uint8_t)distance : UINT8_MAX;
            if (instruction->kind == GS_TRACE_BARRIER || instruction->kind == GS_TRACE_FENCE)
                barrier = records;
            at.record = records;
        }
        for (size_t k = result != NULL; k < statement->operand_count; k++)
            gs_ptx_each_leaf(&statement->operands[k], require, &at);
        if (statement->guard)
            require(&(gs_ptx_operand){.kind = GS_PTX_REGISTER, .reg = statement->guard}, &at);
    }
}
