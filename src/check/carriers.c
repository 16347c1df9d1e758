/* Finds the registers that must have bounds beside them: each varying pointer that a check reads, and, backwards,
 * every varying pointer that it was made from. */
#include "check/origin.h"
#include "check/transfer.h"

typedef struct {
    gs_twin *twin;
    gs_unit *unit;
    GS_VECTOR(const gs_ptx_register *) pending;
    const gs_ptx_register *current;
    size_t writer;
} search;

static void require_value(search *at, gs_value value, const gs_ptx_operand *operand)
{
    if (value.kind == GS_FIXED)
        gs_require_input(at->twin, value.origin);
    if (value.kind == GS_VARYING && operand->kind == GS_PTX_REGISTER && !at->unit->needs_bounds[operand->reg->index]) {
        at->unit->needs_bounds[operand->reg->index] = true;
        *GS_PUSH(at->twin->arena, at->pending) = operand->reg;
    }
}

static void require_operand(search *at, const gs_ptx_operand *operand)
{
    require_value(at, gs_value_of(at->twin, at->unit, operand), operand);
}

static void require_sources(const gs_ptx_operand *result, void *context)
{
    search *at = context;
    if (result->kind != GS_PTX_REGISTER || result->reg != at->current)
        return;
    const gs_ptx_statement *writer = gs_statement_of(at->unit, at->writer);
    gs_step step = gs_transfer(at->twin, at->unit, at->writer, result);
    if (step.value.kind == GS_FIXED) {
        require_value(at, step.value, result);
    } else if (step.source == GS_BOUNDS_CARRIED) {
        require_operand(at, gs_ptx_operand_at(writer, step.carrier));
    } else if (step.source == GS_BOUNDS_SELECTED) {
        require_operand(at, gs_ptx_operand_at(writer, 1));
        require_operand(at, gs_ptx_operand_at(writer, 2));
    }
}

void gs_find_carriers(gs_twin *twin, gs_unit *unit)
{
    unit->needs_bounds = GS_NEW(twin->arena, bool, unit->function->registers.count);
    search at = {.twin = twin, .unit = unit};
    GS_EACH (gs_check *, check, unit->checks)
        if ((*check)->form == GS_FORM_VARYING)
            require_operand(&at, (*check)->base);
    while (at.pending.count) {
        at.current = at.pending.items[--at.pending.count];
        GS_EACH (const size_t, writer, unit->flow.usage[at.current->index].writers) {
            at.writer = *writer;
            if (unit->flow.block_of[*writer]->is_reachable)
                gs_ptx_each_leaf(gs_ptx_destination(gs_statement_of(unit, *writer)), require_sources, &at);
        }
    }
}
