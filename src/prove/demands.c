/* Proofs for launches whose offsets and grid are not known yet. Such a number is a variable, and where it only
 * shifts an address, the room that the access needs is a linear function of it, called a demand, which each launch
 * must then meet. */
#include <string.h>

#include "prove/proof.h"

/* The launch value that the variable stands for, or GS_MAX_LAUNCH_VALUES. */
static size_t value_of(const gs_proof *proof, uint32_t variable)
{
    for (size_t i = 0; i < gs_prover_value_count(proof->prover); i++) {
        const gs_linear *value = proof->values[i];
        if (gs_is_number(&proof->solver, value) && value->count == 1 && !value->constant &&
            gs_factor_of(value, variable) == 1)
            return i;
    }
    return GS_MAX_LAUNCH_VALUES;
}

/* The form's terms in launch values, and its constant. */
static const gs_linear *launch_part(gs_proof *proof, const gs_linear *form)
{
    return gs_terms_below(&proof->solver, form, proof->first_thread_variable);
}

bool gs_is_met(const gs_demand *demand, const gs_launch_value *launch)
{
    gs_wide bytes = demand->constant;
    for (size_t i = 0; i < GS_DEMAND_TERMS; i++)
        bytes += (gs_wide)demand->factors[i] * launch[demand->numbers[i]].number;
    return bytes <= (demand->is_before ? launch[demand->pointer].bytes_before : launch[demand->pointer].bytes_after);
}

/* Builds a demand for room for the highest value of `bytes`. Returns whether the sample launch meets it. */
static bool demand_for(gs_proof *proof, const gs_known *known, const gs_linear *bytes, gs_demand *demand)
{
    const gs_linear *varying = launch_part(proof, bytes);
    if (!varying || varying->count > GS_DEMAND_TERMS)
        return false;
    gs_wide most = gs_range(&proof->solver, known->facts, gs_subtract(&proof->solver, bytes, varying)).high;
    most += varying->constant;
    *demand = (gs_demand){(int64_t)most, .pointer = demand->pointer, .is_before = demand->is_before};
    for (uint32_t i = 0; i < varying->count; i++) {
        size_t value = value_of(proof, varying->terms[i].variable);
        if (value == GS_MAX_LAUNCH_VALUES)
            return false;
        demand->numbers[i] = (uint8_t)value;
        demand->factors[i] = varying->terms[i].factor;
    }
    return most == demand->constant && gs_is_met(demand, proof->goal->sample);
}

/* A form that is at least as high, with the last block in place of any block. */
static const gs_linear *in_last_block(gs_proof *proof, const gs_linear *form)
{
    for (size_t axis = GS_VALUE_GRID; axis < GS_VALUE_BLOCK; axis++) {
        const gs_linear *block = proof->thread[axis];
        if (block && block->count && gs_factor_of(form, block->terms[0].variable) > 0)
            form = gs_substitute(&proof->solver, form, block->terms[0].variable,
                                 gs_shift(&proof->solver, proof->values[axis], -1));
    }
    return form;
}

const gs_demand *gs_demands_of(gs_proof *proof, const gs_known *known, const gs_linear *offset, size_t pointer,
                               uint32_t size_bytes)
{
    gs_solver *solver = &proof->solver;
    gs_demand *demands = GS_NEW(&solver->arena, gs_demand, 2);
    for (int side = 0; side < 2; side++) {
        const gs_linear *bytes = side ? gs_shift(solver, offset, size_bytes) : gs_scale(solver, -1, offset);
        demands[side] = (gs_demand){.pointer = (uint8_t)pointer, .is_before = !side};
        if (!demand_for(proof, known, bytes, &demands[side]) &&
            !demand_for(proof, known, in_last_block(proof, bytes), &demands[side]))
            return NULL;
    }
    return demands;
}

bool gs_add_demand(gs_verdict *verdict, const gs_demand *demand)
{
    for (gs_demand *known = verdict->demands; known < verdict->demands + verdict->demand_count; known++)
        if (known->pointer == demand->pointer && known->is_before == demand->is_before &&
            memcmp(known->factors, demand->factors, sizeof known->factors) == 0 &&
            memcmp(known->numbers, demand->numbers, sizeof known->numbers) == 0) {
            known->constant = (int64_t)gs_max(known->constant, demand->constant);
            return true;
        }
    if (verdict->demand_count == GS_MAX_DEMANDS)
        return false;
    verdict->demands[verdict->demand_count++] = *demand;
    return true;
}

void gs_note_pivotal(gs_proof *proof, const gs_linear *form)
{
    form = proof->goal->is_pivotal ? launch_part(proof, form) : NULL;
    for (uint32_t i = 0; form && i < form->count; i++)
        if (value_of(proof, form->terms[i].variable) != GS_MAX_LAUNCH_VALUES)
            proof->goal->is_pivotal[value_of(proof, form->terms[i].variable)] = true;
}

/* The form's absolute value in the sample launch, or -1 unless it is made of launch values alone. */
static gs_wide weight_of(const gs_proof *proof, const gs_linear *form)
{
    if (!gs_is_number(&proof->solver, form) || !gs_is_below(form, proof->first_thread_variable))
        return -1;
    gs_wide sum = form->constant;
    for (uint32_t i = 0; i < form->count; i++)
        if (value_of(proof, form->terms[i].variable) != GS_MAX_LAUNCH_VALUES)
            sum +=
                (gs_wide)form->terms[i].factor * proof->goal->sample[value_of(proof, form->terms[i].variable)].number;
    return gs_max(sum, -sum);
}

void gs_note_pivotal_factor(gs_proof *proof, const gs_linear *a, const gs_linear *b)
{
    if (!proof->goal->is_pivotal)
        return;
    if (weight_of(proof, a) >= weight_of(proof, b))
        gs_note_pivotal(proof, a);
    if (weight_of(proof, b) >= weight_of(proof, a))
        gs_note_pivotal(proof, b);
}
