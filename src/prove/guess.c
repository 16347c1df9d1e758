/* Probes one trip with a variable in each carried slot, and sees how they changed and what was tested. */
#include "prove/guess.h"

#include "base/hash.h"

enum { MAX_GUESSES = 32, MAX_TESTS = 12 };

typedef struct {
    gs_proof *proof;
    gs_solver *solver;
    uint32_t header;
    gs_hypothesis *made;
    uint32_t first_inner;              /* variables from here on belong to the probe */
    const gs_linear **before, **after; /* by carried slot */
} probe;

void gs_forget_carried(gs_proof *proof, uint32_t header, gs_state *state)
{
    GS_EACH (const uint32_t, slot, proof->program->blocks.items[header].carried)
        state->slots[*slot] = (gs_held){0};
}

static const gs_linear *any_number(gs_solver *solver)
{
    return gs_new_variable(solver, gs_range_of_type((gs_integer_type){64, true}), GS_DOUBT_LOOP);
}

/* Returns the state that goes round again, or NULL. */
static const gs_state *run_probe(probe *at, gs_state *entry)
{
    gs_proof *proof = at->proof;
    gs_state *state = gs_fork_state(proof, entry);
    gs_forget_carried(proof, at->header, state);
    at->first_inner = (uint32_t)at->solver->variables.count;
    for (size_t i = 0; i < at->made->carried.count; i++) {
        const gs_carried *carried = &at->made->carried.items[i];
        const gs_linear *address = gs_terms_below(at->solver, carried->start, at->solver->address_count);
        if (carried->motion != GS_IS_LOST)
            state->slots[carried->slot].form = at->before[i] =
                gs_add(at->solver, gs_shift(at->solver, address, -address->constant), any_number(at->solver));
    }
    gs_departures departures = {0};
    gs_states again = {0};
    at->solver->is_probing = true;
    proof->newest_in_product = 0;
    gs_walk_trip(proof, at->header, state, &departures);
    GS_EACH (const gs_departure, way, departures)
        if (way->target == at->header)
            gs_admit(proof, &again, way->state, &proof->program->blocks.items[at->header].carried, 1);
    at->solver->is_probing = false;
    at->made->is_irregular = proof->newest_in_product >= at->first_inner;
    return again.items[0];
}

static uint32_t newest_variable(const gs_linear *form)
{
    return form->terms[form->count - 1].variable;
}

static void add_guess(const probe *at, const gs_linear *form, bool is_from_test, uint64_t habit)
{
    gs_hypothesis *made = at->made;
    if (!gs_is_number(at->solver, form) || !gs_is_below(form, at->first_inner) ||
        gs_is_below(form, newest_variable(made->trips)) || made->guesses.count == MAX_GUESSES ||
        at->proof->failed_guesses[at->header] & habit)
        return;
    GS_EACH (const gs_guess, known, made->guesses)
        if (gs_same_form(known->form, form))
            return;
    *GS_PUSH(&at->solver->arena, made->guesses) = (gs_guess){form, is_from_test, habit};
}

static void classify(const probe *at, size_t index)
{
    gs_carried *carried = &at->made->carried.items[index];
    const gs_linear *change = gs_subtract(at->solver, at->after[index], at->before[index]);
    bool is_pointer = gs_has_address(at->solver, carried->start);
    bool adds = gs_is_number(at->solver, change) && !gs_factor_of(change, newest_variable(at->before[index]));
    if (adds && !change->count && change->constant <= GS_MAX_FACTOR && change->constant >= -GS_MAX_FACTOR) {
        carried->motion = GS_COUNTS;
        carried->step = (int64_t)change->constant;
    } else if (adds && (is_pointer || gs_content(change) > 1)) {
        carried->motion = GS_STRIDES;
        carried->step = gs_content(change);
    } else if (is_pointer || !at->after[index] || gs_has_address(at->solver, at->after[index])) {
        carried->motion = GS_IS_LOST;
        at->made->is_irregular |= gs_has_address(at->solver, at->after[index]);
    }
    carried->cause = (gs_doubt)gs_max(GS_DOUBT_LOOP, gs_cause_of(at->solver, at->after[index]));
}

/* A slot that is set from counters, such as a 64-bit copy of one, counts with them. */
static void follow_counters(const probe *at, size_t index)
{
    gs_hypothesis *made = at->made;
    const gs_linear *rest = at->after[index];
    gs_wide step = 0;
    for (size_t i = 0; i < made->carried.count && rest; i++) {
        if (made->carried.items[i].motion != GS_COUNTS)
            continue;
        step += (gs_wide)gs_factor_of(rest, newest_variable(at->before[i])) * made->carried.items[i].step;
        rest = gs_substitute(at->solver, rest, newest_variable(at->before[i]), gs_constant(at->solver, 0));
    }
    if (step && step == (int32_t)step && gs_is_below(rest, at->first_inner)) {
        made->carried.items[index].motion = GS_COUNTS;
        made->carried.items[index].step = (int64_t)step;
    }
}

/* Guesses about one slot: that it only rises, only falls, stays positive, stays 0 or 1, stays below a limit, or
 * changes by a bounded amount in each trip. */
static void guess_about_slot(const probe *at, size_t index)
{
    gs_solver *solver = at->solver;
    const gs_carried *carried = &at->made->carried.items[index];
    const gs_linear *value = carried->stand_in;
    const gs_linear *gain = gs_subtract(solver, value, carried->start);
    const gs_linear *after = at->after[index];
    gs_interval change = gs_rough_range(solver, gs_subtract(solver, after, at->before[index]));
    gs_interval range = gs_rough_range(solver, after);
    gs_interval modest = {INT32_MIN / 2, INT32_MAX / 2};
    bool is_flag = gs_is_constant(carried->start) && (carried->start->constant == 0 || carried->start->constant == 1);
    const gs_linear *forms[] = {
        gain,
        gs_scale(solver, -1, gain),
        value,
        gs_shift(solver, value, -1),
        is_flag ? gs_shift(solver, gs_scale(solver, -1, value), 1) : NULL,
        gs_is_within(range, modest) ? gs_shift(solver, gs_scale(solver, -1, value), range.high) : NULL,
        gs_is_within(change, modest) ? gs_add_scaled(solver, gain, -change.low, at->made->trips) : NULL,
        gs_is_within(change, modest) ? gs_add_scaled(solver, gs_scale(solver, -1, gain), change.high, at->made->trips)
                                     : NULL,
    };
    for (size_t i = 0; i < GS_COUNT_OF(forms); i++)
        add_guess(at, forms[i], false, UINT64_C(1) << (index * GS_COUNT_OF(forms) + i) % 64);
}

/* Restates a test of the probe as it looks from the start of the next trip. */
static const gs_linear *one_trip_later(const probe *at, const gs_linear *form)
{
    gs_solver *solver = at->solver;
    const gs_hypothesis *made = at->made;
    for (size_t i = 0; i < made->carried.count; i++) {
        const gs_carried *carried = &made->carried.items[i];
        const gs_linear *after = at->after[i];
        if (carried->motion == GS_COUNTS || carried->motion == GS_IS_LOST || gs_is_below(after, at->first_inner))
            continue;
        int64_t in_test = gs_factor_of(form, newest_variable(after));
        int64_t in_value = gs_factor_of(after, newest_variable(after));
        if (in_test && !(in_test % in_value))
            form = gs_add_scaled(solver, form, in_test / in_value, gs_subtract(solver, carried->stand_in, after));
    }
    for (size_t i = 0; i < made->carried.count; i++) {
        const gs_carried *carried = &made->carried.items[i];
        if (carried->motion != GS_COUNTS)
            continue;
        const gs_linear *value =
            gs_add_scaled(solver, carried->start, carried->step, gs_shift(solver, made->trips, -1));
        const gs_linear *address = gs_terms_below(solver, at->before[i], solver->address_count);
        form = gs_substitute(solver, form, newest_variable(at->before[i]), gs_subtract(solver, value, address));
    }
    return form;
}

/* For a != test, guesses that the counter is still on the side of its end value that it started from. */
static void guess_from_test(const probe *at, const gs_fact *test)
{
    const gs_linear *form = one_trip_later(at, test->form);
    int64_t direction = gs_factor_of(form, newest_variable(at->made->trips));
    if (test->kind == GS_NOT_NEGATIVE)
        add_guess(at, form, true, 0);
    else if (test->kind == GS_NOT_ZERO && direction)
        add_guess(at, gs_shift(at->solver, gs_scale(at->solver, direction < 0 ? 1 : -1, form), -1), true, 0);
}

gs_hypothesis gs_guess_about(gs_proof *proof, uint32_t header, gs_state *entry)
{
    gs_solver *solver = &proof->solver;
    gs_hypothesis made = {.trips = any_number(solver)};
    GS_EACH (const uint32_t, slot, proof->program->blocks.items[header].carried) {
        bool is_known = proof->program->slot_bits.items[*slot] > 1 && entry->slots[*slot].form;
        gs_carried carried = {*slot, is_known ? entry->slots[*slot].form : NULL, is_known ? GS_WANDERS : GS_IS_LOST,
                              .cause = GS_DOUBT_LOOP, .stand_in = any_number(solver)};
        *GS_PUSH(&solver->arena, made.carried) = carried;
    }
    probe at = {proof, solver, header, &made, .before = GS_NEW(&solver->arena, const gs_linear *, made.carried.count)};
    at.after = GS_NEW(&solver->arena, const gs_linear *, made.carried.count);
    const gs_state *again = run_probe(&at, entry);
    for (size_t i = 0; i < made.carried.count; i++) {
        gs_carried *carried = &made.carried.items[i];
        if (!at.before[i])
            carried->motion = GS_IS_LOST;
        if (carried->motion != GS_IS_LOST) {
            at.after[i] = again ? again->slots[carried->slot].form : at.before[i];
            classify(&at, i);
        }
    }
    for (size_t i = 0; i < made.carried.count; i++)
        if (made.carried.items[i].motion == GS_WANDERS)
            follow_counters(&at, i);
    const gs_fact *test = again ? again->known.facts : NULL;
    for (int i = 0; test && test != entry->known.facts && i < MAX_TESTS; test = test->older, i++)
        guess_from_test(&at, test);
    /* Guesses are few. Those about slots that start as constants, such as a pipeline's stages, come first. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < made.carried.count; i++) {
            const gs_carried *carried = &made.carried.items[i];
            if ((carried->motion == GS_STRIDES || carried->motion == GS_WANDERS) &&
                gs_is_constant(carried->start) == (round == 0))
                guess_about_slot(&at, i);
        }
    }
    return made;
}
