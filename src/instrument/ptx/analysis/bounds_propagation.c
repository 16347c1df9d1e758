/* Finds the registers and words that must have bounds beside them: each varying pointer that is checked, freed or put
 * into a tensor map, and, backwards and across calls, every varying pointer that it was made from. */
#include "instrument/ptx/analysis/call_sites.h"
#include "instrument/ptx/analysis/escapes.h"
#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/analysis/polling.h"
#include "instrument/ptx/analysis/tensor_copies.h"
#include "instrument/ptx/analysis/transfer.h"

typedef struct {
    gs_unit *unit;
    const gs_ptx_register *reg;
} bounded_register;

typedef struct {
    gs_rewrite_state *twin;
    GS_VECTOR(bounded_register) pending;
    bounded_register current;
    size_t writer;
    bool reads_pointers; /* from memory whose stores may have saved their bounds */
} search;

static void require_origin(const search *at, gs_origin *origin)
{
    gs_require_input(at->twin, origin);
    at->twin->carries_tags |= gs_tag_of(origin) != 0;
}

static void require_operand(search *at, gs_unit *unit, const gs_ptx_operand *operand)
{
    gs_value value = gs_value_of(at->twin, unit, operand);
    if (value.kind == GS_FIXED)
        require_origin(at, value.origin);
    if (value.kind == GS_VARYING && operand->kind == GS_PTX_REGISTER && !unit->needs_bounds[operand->reg->index]) {
        unit->needs_bounds[operand->reg->index] = unit->needs_block = true;
        *GS_PUSH(at->twin->arena, at->pending) = (bounded_register){unit, operand->reg};
    }
}

static void require_word(search *at, gs_word *word)
{
    if (word->needs_bounds)
        return;
    word->needs_bounds = true;
    at->twin->uses_thread_memory |= word->is_result;
    GS_EACH (const gs_lane_position, place, word->suppliers) {
        place->unit->needs_block = true;
        if (place->unit->flow.block_of[place->statement]->is_reachable)
            require_operand(at, place->unit, gs_lane_at(gs_statement_of(place->unit, place->statement), place->lane));
    }
}

static void require_sources(const gs_ptx_operand *result, void *context)
{
    search *at = context;
    gs_unit *unit = at->current.unit;
    if (result->kind != GS_PTX_REGISTER || result->reg != at->current.reg)
        return;
    const gs_ptx_statement *writer = gs_statement_of(unit, at->writer);
    gs_step step = gs_transfer(at->twin, unit, at->writer, result);
    if (step.value.kind == GS_FIXED) {
        require_origin(at, step.value.origin);
    } else if (step.source == GS_BOUNDS_CARRIED) {
        require_operand(at, unit, gs_ptx_operand_at(writer, step.pointer_operand));
    } else if (step.source == GS_BOUNDS_SELECTED) {
        require_operand(at, unit, gs_ptx_operand_at(writer, 1));
        require_operand(at, unit, gs_ptx_operand_at(writer, 2));
    } else if (step.source == GS_BOUNDS_PASSED && step.value.kind == GS_VARYING) {
        require_word(at, gs_word_at(unit, at->writer, step.lane));
    } else {
        at->reads_pointers |= gs_moves_pointers(at->twin, writer);
    }
}

static void follow_pending(search *at)
{
    while (at->pending.count) {
        at->current = at->pending.items[--at->pending.count];
        const gs_unit *unit = at->current.unit;
        GS_EACH (const size_t, writer, unit->flow.usage[at->current.reg->index].writers) {
            at->writer = *writer;
            if (unit->flow.block_of[*writer]->is_reachable)
                gs_ptx_each_leaf(gs_ptx_destination(gs_statement_of(unit, *writer)), require_sources, at);
        }
    }
}

static void require_stored(search *at, gs_unit *unit)
{
    for (size_t i = 0; i < unit->function->statements.count; i++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        unit->needs_block |= gs_moves_pointers(at->twin, statement) || gs_must_wipe_bounds(at->twin, unit, i);
        for (size_t lane = 0; statement->kind == GS_PTX_INSTRUCTION && lane < gs_lane_count(statement); lane++)
            if (gs_must_store_bounds(at->twin, unit, i, lane))
                require_operand(at, unit, gs_lane_at(statement, lane));
    }
}

static void require_freed(search *at, gs_unit *unit)
{
    for (size_t i = 0; at->twin->frees && i < unit->function->statements.count; i++) {
        const gs_ptx_operand *freed = gs_freed_by(at->twin, unit, i);
        if (freed && gs_value_of(at->twin, unit, freed).kind == GS_VARYING)
            require_operand(at, unit, freed);
    }
}

static void require_map_addresses(search *at, gs_unit *unit)
{
    for (size_t i = 0; at->twin->plan->stores_map_bounds && i < unit->function->statements.count; i++)
        if (gs_map_step_of(gs_statement_of(unit, i)) == GS_SETS_MAP_ADDRESS)
            require_operand(at, unit, &gs_statement_of(unit, i)->operands[1]);
}

void gs_propagate_bounds(gs_rewrite_state *twin)
{
    search at = {.twin = twin};
    twin->heap_stands_still =
        !twin->allocates && !twin->frees && !gs_blocks_can_poll(twin, twin->kernel, &twin->kernel->flow.order);
    GS_EACH (gs_unit *, unit, twin->units) {
        (*unit)->needs_bounds = GS_NEW(twin->arena, bool, (*unit)->function->registers.count);
        GS_EACH (gs_word *, word, (*unit)->words)
            (*word)->needs_bounds = false;
    }
    GS_EACH (gs_unit *, unit, twin->units) {
        GS_EACH (gs_check *, check, (*unit)->checks)
            if ((*check)->form == GS_FORM_VARYING)
                require_operand(&at, *unit, (*check)->base);
        require_freed(&at, *unit);
        require_map_addresses(&at, *unit);
    }
    follow_pending(&at);
    twin->plan->stores_bounds = at.reads_pointers && (twin->escapes.to_memory || twin->escapes.of_variables);
    if (!twin->plan->stores_bounds)
        return;
    GS_EACH (gs_unit *, unit, twin->units)
        require_stored(&at, *unit);
    follow_pending(&at);
}
