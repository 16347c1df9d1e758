/* Loops, by induction. A guess is kept if it holds on entry, and if a trip that starts with all the guesses ends with
 * it. Whatever a trip found under guesses that failed is thrown away. A loop that halves or doubles a constant has no
 * linear invariant, but few trips, so it is followed trip by trip. */
#include "prove/guess.h"

enum { MAX_FOLLOWED_TRIPS = 33, GUESSED_TRIPS = 16, MANY_TRIPS = 1 << 24 };

typedef struct {
    gs_proof *proof;
    gs_solver *solver;
    uint32_t header;
    gs_departures *exits;
    gs_hypothesis held;
} induction;

static gs_integer_type type_of(const induction *at, const gs_carried *carried)
{
    return (gs_integer_type){at->proof->program->slot_bits.items[carried->slot], true};
}

static bool has_own_variable(const gs_carried *carried)
{
    return carried->motion == GS_STRIDES || carried->motion == GS_WANDERS;
}

/* Instantiates the guess for this state, after that many trips. The state's GS_WANDERS slots must hold signed
 * numbers. */
static const gs_linear *claim(const induction *at, const gs_guess *guess, const gs_state *state, const gs_linear *trips)
{
    const gs_linear *form = gs_substitute(at->solver, guess->form, at->held.trips->terms[0].variable, trips);
    GS_EACH (const gs_carried, carried, at->held.carried)
        form = gs_substitute(at->solver, form, carried->stand_in->terms[0].variable,
                             has_own_variable(carried) ? state->slots[carried->slot].form : NULL);
    return form;
}

static void read_as_signed(const induction *at, gs_state *state)
{
    GS_EACH (const gs_carried, carried, at->held.carried) {
        gs_held *value = &state->slots[carried->slot];
        if (carried->motion == GS_WANDERS)
            value->form = gs_as_type(at->proof, &state->known, value->form, type_of(at, carried));
    }
}

static bool holds(const induction *at, const gs_guess *guess, const gs_state *state, const gs_linear *trips)
{
    return gs_is_not_negative(at->solver, state->known.facts, claim(at, guess, state, trips));
}

/* Returns whether any guess was dropped; on entry, only those from tests count. */
static bool drop_false_guesses(induction *at, const gs_state *state, const gs_linear *trips, bool is_entry)
{
    size_t kept = 0;
    bool has_dropped = false;
    GS_EACH (const gs_guess, guess, at->held.guesses) {
        if (holds(at, guess, state, trips)) {
            at->held.guesses.items[kept++] = *guess;
            continue;
        }
        has_dropped |= !is_entry || guess->is_from_test;
        at->proof->failed_guesses[at->header] |= is_entry ? 0 : guess->habit;
    }
    at->held.guesses.count = kept;
    return has_dropped;
}

static bool moves_as_guessed(const induction *at, const gs_carried *carried, const gs_state *state,
                             const gs_linear *trips)
{
    if (carried->motion != GS_COUNTS && carried->motion != GS_STRIDES)
        return true;
    gs_solver *solver = at->solver;
    const gs_linear *gain = gs_subtract(solver, state->slots[carried->slot].form, carried->start);
    if (!gs_is_number(solver, gain))
        return false;
    if (carried->motion == GS_STRIDES) {
        gs_interval counts = gs_range_of_type((gs_integer_type){64, true});
        const gs_linear *count = gs_divide_exactly(solver, gain, carried->step);
        return gs_is_within(gs_range_within(solver, state->known.facts, count, counts), counts);
    }
    gs_interval error = gs_range(solver, state->known.facts, gs_add_scaled(solver, gain, -carried->step, trips));
    return error.low == error.high && !(error.low % gs_power_of_two(type_of(at, carried).bits));
}

/* Returns whether the hypothesis had to be weakened. */
static bool refute(induction *at, gs_state *state, const gs_linear *trips)
{
    bool is_refuted = false;
    GS_EACH (gs_carried, carried, at->held.carried)
        if (!moves_as_guessed(at, carried, state, trips)) {
            bool may_wander = carried->motion == GS_COUNTS && gs_is_number(at->solver, carried->start);
            carried->motion = may_wander ? GS_WANDERS : GS_IS_LOST;
            is_refuted = true;
        }
    read_as_signed(at, state);
    return drop_false_guesses(at, state, trips, false) || is_refuted;
}

/* Builds the state at the start of an arbitrary trip. No loop makes 2^63 trips. */
static gs_state *any_trip(const induction *at, gs_state *entry, const gs_linear **trips)
{
    gs_solver *solver = at->solver;
    gs_state *state = gs_fork_state(at->proof, entry);
    gs_forget_carried(at->proof, at->header, state);
    *trips = gs_new_variable(solver, (gs_interval){0, INT64_MAX}, GS_DOUBT_LOOP);
    GS_EACH (const gs_carried, carried, at->held.carried) {
        const gs_linear **form = &state->slots[carried->slot].form;
        gs_integer_type type = carried->motion == GS_WANDERS ? type_of(at, carried) : (gs_integer_type){64, true};
        if (carried->motion == GS_IS_LOST && type_of(at, carried).bits != 64)
            continue;
        *form = carried->motion == GS_COUNTS ? *trips : gs_new_variable(solver, gs_range_of_type(type), carried->cause);
        if (carried->motion == GS_COUNTS || carried->motion == GS_STRIDES)
            *form = gs_add_scaled(solver, carried->start, carried->step, *form);
    }
    gs_doubt cause = GS_DOUBT_RANGE;
    GS_EACH (const gs_guess, guess, at->held.guesses) {
        gs_add_fact(solver, &state->known.facts, claim(at, guess, state, *trips), GS_NOT_NEGATIVE);
        const gs_linear *limit = gs_terms_below(solver, guess->form, at->held.trips->terms[0].variable);
        cause = (gs_doubt)gs_max(cause, gs_cause_of(solver, limit));
    }
    gs_wide most = gs_upper_bound(solver, state->known.facts, *trips);
    gs_variable *variable = &solver->variables.items[(*trips)->terms[0].variable];
    variable->range.high = gs_max(0, gs_min(most, INT64_MAX));
    variable->cause = most < INT64_MAX ? cause : GS_DOUBT_LOOP;
    return state;
}

static void keep_exits(const induction *at, const gs_departures *departures)
{
    GS_EACH (const gs_departure, way, *departures)
        if (way->target != at->header)
            *GS_PUSH(&at->solver->arena, *at->exits) = *way;
}

static void induce(induction *at, gs_state *entry)
{
    gs_proof *proof = at->proof;
    size_t finding_count = proof->findings.count;
    uint64_t outer_trips = proof->trips;
    gs_departures departures;
    for (bool is_refuted = true; is_refuted;) {
        const gs_linear *trips = NULL;
        gs_state *state = any_trip(at, entry, &trips);
        gs_wide most = gs_rough_range(at->solver, trips).high + 1;
        proof->trips = (uint64_t)gs_min(outer_trips * (most < MANY_TRIPS ? most : GUESSED_TRIPS), INT32_MAX);
        proof->findings.count = finding_count;
        departures = (gs_departures){0};
        gs_walk_trip(proof, at->header, state, &departures);
        is_refuted = false;
        GS_EACH (const gs_departure, way, departures)
            if (way->target == at->header)
                is_refuted |= refute(at, way->state, gs_shift(at->solver, trips, 1));
    }
    proof->trips = outer_trips;
    keep_exits(at, &departures);
}

/* Returns the state that goes round again, or NULL. */
static gs_state *follow_one_trip(const induction *at, gs_state *state)
{
    gs_departures departures = {0};
    gs_states again = {0};
    gs_walk_trip(at->proof, at->header, state, &departures);
    keep_exits(at, &departures);
    GS_EACH (const gs_departure, way, departures)
        if (way->target == at->header)
            gs_admit(at->proof, &again, way->state, &at->proof->program->blocks.items[at->header].live, 1);
    return again.items[0];
}

static bool has_wandering_constant(const induction *at, const gs_state *state)
{
    GS_EACH (const gs_carried, carried, at->held.carried)
        if (carried->motion == GS_WANDERS && carried->cause < GS_DOUBT_LOADED_INDEX &&
            gs_is_constant(state->slots[carried->slot].form))
            return true;
    return false;
}

/* Returns whether a guess that came from a test is false on entry. */
static bool start(induction *at, gs_state *entry)
{
    at->held = gs_guess_about(at->proof, at->header, entry);
    read_as_signed(at, entry);
    return drop_false_guesses(at, entry, gs_constant(at->solver, 0), true);
}

void gs_walk_loop(gs_proof *proof, uint32_t header, gs_state *entry, gs_departures *exits)
{
    induction at = {.proof = proof, .solver = &proof->solver, .header = header, .exits = exits};
    if (proof->solver.is_probing) {
        gs_forget_carried(proof, header, entry);
        follow_one_trip(&at, entry);
        return;
    }
    if (start(&at, entry)) {
        entry = follow_one_trip(&at, entry);
        if (!entry)
            return;
        start(&at, entry);
    }
    if (proof->follows_trips && (at.held.is_irregular || has_wandering_constant(&at, entry))) {
        const gs_linear *trips = NULL;
        any_trip(&at, entry, &trips);
        gs_wide most = gs_rough_range(at.solver, trips).high;
        int followed = 0;
        while (entry && followed++ < MAX_FOLLOWED_TRIPS &&
               (most < MAX_FOLLOWED_TRIPS || (most == INT64_MAX && has_wandering_constant(&at, entry))))
            entry = follow_one_trip(&at, entry);
        if (!entry)
            return;
        if (followed > 1)
            start(&at, entry);
    }
    induce(&at, entry);
}
