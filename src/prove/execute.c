/* What a block's operations do to one state. */
#include <string.h>

#include "prove/proof.h"

static gs_held *slot_in(const gs_proof *proof, const gs_state *state, uint32_t slot)
{
    return slot < proof->program->state_slots ? (gs_held *)&state->slots[slot] : &proof->locals[slot];
}

static gs_held number_from(gs_proof *proof, const gs_state *state, gs_proof_source source)
{
    switch (source.kind) {
    case GS_FROM_SLOT:
        return *slot_in(proof, state, source.index);
    case GS_FROM_CONSTANT:
        return (gs_held){.form = gs_constant(&proof->solver, source.constant)};
    case GS_FROM_LAUNCH:
    case GS_FROM_THREAD:
        (source.kind == GS_FROM_LAUNCH ? proof->was_read : proof->bounds_threads)[source.index] = true;
        return (gs_held){.form =
                             source.kind == GS_FROM_LAUNCH ? proof->values[source.index] : proof->thread[source.index]};
    case GS_FROM_OBJECT:
        return (gs_held){.form = gs_address_form(proof, source.index, source.constant)};
    default:
        return (gs_held){0};
    }
}

/* An unknown register gets a variable when it is first used, so that what is learnt about it is kept. */
static gs_held operand_from(gs_proof *proof, const gs_state *state, gs_proof_source source)
{
    gs_held *held = source.kind == GS_FROM_SLOT ? slot_in(proof, state, source.index) : NULL;
    if (held && !held->form) {
        gs_integer_type type = {proof->program->slot_bits.items[source.index], true};
        held->form = gs_new_variable(&proof->solver, gs_range_of_type(type), GS_DOUBT_ARITHMETIC);
    }
    return number_from(proof, state, source);
}

const gs_condition *gs_condition_from(gs_proof *proof, const gs_state *state, gs_proof_source source)
{
    if (source.kind == GS_FROM_CONSTANT)
        return gs_truth((source.constant != 0) != source.is_negated);
    const gs_condition *condition = source.kind == GS_FROM_SLOT ? slot_in(proof, state, source.index)->condition : NULL;
    return source.is_negated ? gs_negation(proof, condition) : condition;
}

static gs_held new_truth(gs_proof *proof, const gs_state *state, const gs_operation *operation)
{
    if (operation->action == GS_DO_COPY_TRUTH)
        return (gs_held){.condition = gs_condition_from(proof, state, operation->a)};
    if (operation->action == GS_DO_BOTH)
        return (gs_held){.condition = gs_both(proof, gs_condition_from(proof, state, operation->a),
                                              gs_condition_from(proof, state, operation->b))};
    const gs_linear *a = operand_from(proof, state, operation->a).form;
    const gs_linear *b = operand_from(proof, state, operation->b).form;
    return (gs_held){.condition = gs_comparison_of(proof, operation->action == GS_DO_LESS ? GS_IS_LESS : GS_IS_EQUAL,
                                                   (gs_integer_type){operation->bits, operation->is_signed}, a, b)};
}

static const gs_linear *new_form(gs_proof *proof, gs_state *state, const gs_operation *operation, const gs_linear *a,
                                 const gs_linear *b)
{
    gs_solver *solver = &proof->solver;
    gs_integer_type type = {operation->bits, operation->is_signed};
    switch (operation->action) {
    case GS_DO_LOAD:
        return gs_new_variable(solver, gs_range_of_type(type), GS_DOUBT_LOADED_INDEX);
    case GS_DO_UP_TO:
        return gs_new_variable(solver, (gs_interval){0, operation->a.constant}, GS_DOUBT_ARITHMETIC);
    case GS_DO_ADD:
        return gs_add(solver, a, b);
    case GS_DO_SUBTRACT:
        return gs_subtract(solver, a, b);
    case GS_DO_TO_GENERIC:
    case GS_DO_FROM_GENERIC:
        return gs_change_space(proof, &state->known, operation, a);
    case GS_DO_START_SLOT:
        for (uint32_t is_generic = 0; is_generic < 2 && b; is_generic++)
            if (gs_same_form(a, gs_address_form(proof, operation->c.index + is_generic, 0)))
                return gs_address_form(proof, operation->b.index + is_generic, 0);
        return NULL;
    default:
        return gs_calculate(proof, &state->known, operation->action, type, a, b);
    }
}

static gs_held new_number(gs_proof *proof, gs_state *state, const gs_operation *operation)
{
    gs_integer_type type = {operation->bits, operation->is_signed};
    if (operation->action == GS_DO_MOVE)
        return number_from(proof, state, operation->a);
    gs_held a = operand_from(proof, state, operation->a);
    gs_held b = operand_from(proof, state, operation->b);
    if (operation->action == GS_DO_SELECT)
        return gs_select(proof, &state->known, gs_condition_from(proof, state, operation->c), a, b);
    if (operation->action >= GS_DO_AND && operation->action <= GS_DO_SHIFT_RIGHT)
        return gs_bitwise(proof, &state->known, operation->action, type, a, b);
    if (operation->action != GS_DO_EXTEND)
        return (gs_held){.form = new_form(proof, state, operation, a.form, b.form)};
    uint64_t possible = ~a.zeros & UINT64_MAX >> (64 - type.bits);
    return (gs_held){.form = gs_as_type(proof, &state->known, a.form, type),
                     .zeros = type.is_signed && possible >> (type.bits - 1) ? 0 : ~possible};
}

static void access(gs_proof *proof, const gs_state *state, const gs_operation *operation)
{
    gs_known known = state->known;
    if (proof->solver.is_probing || !gs_assume(proof, &known, gs_condition_from(proof, state, operation->c), true))
        return;
    const gs_linear *base = number_from(proof, state, operation->a).form;
    gs_judge_access(proof, &known, operation, gs_shift(&proof->solver, base, operation->b.constant));
}

static void clear_slots(gs_state *state, const gs_routine *routine)
{
    memset(state->slots + routine->first_slot, 0, (routine->end_slot - routine->first_slot) * sizeof(gs_held));
}

static bool call(gs_proof *proof, gs_state *state, const gs_call *made)
{
    const gs_routine *callee = &proof->program->routines.items[made->routine];
    gs_state *inside = gs_fork_state(proof, state);
    clear_slots(inside, callee);
    GS_EACH (const gs_handover, argument, made->arguments)
        *slot_in(proof, inside, argument->to) = *slot_in(proof, state, argument->from);
    inside = gs_walk_routine(proof, callee, inside);
    if (!inside || made->is_guarded)
        return made->is_guarded;
    state->known = inside->known;
    state->fork = inside->fork;
    GS_EACH (const gs_handover, result, made->results) {
        gs_held value = inside->slots[result->from];
        *slot_in(proof, state, result->to) =
            gs_points_into_frame(proof, value.form, made->routine) ? (gs_held){0} : value;
    }
    return true;
}

bool gs_execute(gs_proof *proof, gs_state *state, const gs_basic_block *block)
{
    gs_spend(&proof->solver, 1 + (int64_t)block->operations.count);
    GS_EACH (const gs_operation, operation, block->operations) {
        gs_held result = {0};
        if (operation->action == GS_DO_CALL && !call(proof, state, &proof->program->calls.items[operation->index]))
            return false;
        if (operation->action == GS_DO_ACCESS)
            access(proof, state, operation);
        if (operation->result == GS_NO_SLOT)
            continue;
        unsigned bits = proof->program->slot_bits.items[operation->result];
        if (operation->action >= GS_DO_COPY_TRUTH)
            result = new_truth(proof, state, operation);
        else if (operation->action != GS_DO_FORGET)
            result = new_number(proof, state, operation);
        if (bits > 1 && gs_is_constant(result.form))
            result.form = gs_as_type(proof, &state->known, result.form, (gs_integer_type){bits, true});
        *slot_in(proof, state, operation->result) = result;
    }
    return true;
}
