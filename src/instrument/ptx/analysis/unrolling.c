/* ptxas unrolls a short loop of loads so that many are in flight at once. Checks make the loop too long for that, and
 * a kernel with few threads then spends its time waiting. This pass finds those loops, for the twin to unroll. */
#include "instrument/ptx/analysis/passes.h"

enum { LONGEST_BODY = 48, LOADS_IN_FLIGHT = 32, MOST_COPIES = 4 };

typedef struct {
    const gs_unit *unit;
    const gs_ptx_block *block;
} body;

/* Returns NULL if the loop does not write the register, and `several` unless one plain instruction does. */
static const gs_ptx_statement several = {.kind = GS_PTX_DIRECTIVE};

static const gs_ptx_statement *writer_in(const body *loop, const gs_ptx_register *reg)
{
    const gs_ptx_statement *found = NULL;
    GS_EACH (const size_t, index, loop->unit->flow.usage[reg->index].writers)
        if (loop->unit->flow.block_of[*index] == loop->block) {
            const gs_ptx_statement *writer = gs_statement_of(loop->unit, *index);
            found = found || writer->guard ? &several : writer;
        }
    return found;
}

/* add counter, counter, step;  ...  setp p, counter, bound;  @p bra */
static bool find_counter(const body *loop, const gs_ptx_statement *branch, gs_unrolling *unrolling)
{
    const gs_ptx_statement *test = writer_in(loop, branch->guard);
    if (!test || gs_ptx_operation_of(test) != GS_PTX_SETP || test->operand_count != 3 ||
        !gs_ptx_is_plain_register(&test->operands[0]) || !gs_ptx_is_plain_register(&test->operands[1]))
        return false;
    const gs_ptx_register *counter = test->operands[1].reg;
    const gs_ptx_operand *bound = &test->operands[2];
    const gs_ptx_statement *add = writer_in(loop, counter);
    if (!add || gs_ptx_operation_of(add) != GS_PTX_ADD || add > test || add->operand_count != 3 ||
        gs_ptx_last_type(add->text).family == 'f' || gs_ptx_has_modifier(add->text, ".sat") ||
        !gs_ptx_is_plain_register(&add->operands[1]) || add->operands[1].reg != counter ||
        add->operands[2].kind != GS_PTX_INTEGER || (counter->bits != 32 && counter->bits != 64))
        return false;
    unrolling->test = test;
    unrolling->step = add->operands[2].value;
    return bound->kind == GS_PTX_INTEGER || (gs_ptx_is_plain_register(bound) && !writer_in(loop, bound->reg));
}

/* Returns 0 unless the body does nothing but compute and load. */
static uint32_t count_global_loads(const body *loop)
{
    uint32_t loads = 0;
    for (size_t i = loop->block->first; i + 1 < loop->block->end; i++) {
        const gs_ptx_statement *statement = gs_statement_of(loop->unit, i);
        gs_ptx_operation operation = gs_ptx_operation_of(statement);
        const gs_check *check = loop->unit->notes[i].check;
        if (statement->kind != GS_PTX_LABEL_HERE && (operation == GS_PTX_OTHER || operation > GS_PTX_LOAD))
            return 0;
        loads += check && !gs_is_on_chip(check->space);
    }
    return loads;
}

void gs_find_unrollings(gs_rewrite_state *twin, gs_unit *unit)
{
    GS_EACH (gs_ptx_block *, block, unit->flow.order) {
        body loop = {unit, *block};
        if (loop.block->loop.count != 1 || loop.block->end - loop.block->first > LONGEST_BODY)
            continue;
        const gs_ptx_statement *branch = gs_statement_of(unit, loop.block->end - 1);
        gs_unrolling unrolling = {0};
        uint32_t loads = count_global_loads(&loop);
        if (!loads || gs_ptx_operation_of(branch) != GS_PTX_BRANCH || !branch->guard ||
            !find_counter(&loop, branch, &unrolling))
            continue;
        unrolling.copies = LOADS_IN_FLIGHT / loads < MOST_COPIES ? LOADS_IN_FLIGHT / loads : MOST_COPIES;
        if (unrolling.copies > 1)
            *(unit->notes[loop.block->first].unrolling = GS_NEW(twin->arena, gs_unrolling, 1)) = unrolling;
    }
}
