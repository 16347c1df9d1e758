/* Forking and joining paths. States are kept apart while there is room, since an unrolled loop and the loop for its
 * remainder are safe only path by path. Any more are merged, never dropped. */
#include <string.h>

#include "prove/proof.h"

enum { MAX_FACTS_TRIED = 12 };

/* One of two values, with the facts that hold when it is the one. */
typedef struct {
    const gs_linear *form;
    const gs_fact *facts;
} choice;

static gs_interval range_of_either(gs_solver *solver, const choice *choices, const gs_linear *from)
{
    gs_interval a = gs_range(solver, choices[0].facts, gs_subtract(solver, choices[0].form, from));
    gs_interval b = gs_range(solver, choices[1].facts, gs_subtract(solver, choices[1].form, from));
    return (gs_interval){gs_min(a.low, b.low), gs_max(a.high, b.high)};
}

/* The result may depend only on the variables below `common`, which both choices have. */
static const gs_linear *either(gs_solver *solver, const choice *choices, uint32_t common)
{
    const gs_linear *difference = gs_subtract(solver, choices[0].form, choices[1].form);
    if (!gs_is_number(solver, difference))
        return NULL;
    const gs_linear *base =
        gs_terms_below(solver, choices[0].form, solver->is_probing ? common : solver->address_count);
    int64_t unit = gs_gcd(gs_content(difference), gs_content(gs_subtract(solver, choices[0].form, base)));
    gs_doubt cause = (gs_doubt)gs_max(gs_cause_of(solver, choices[0].form), gs_cause_of(solver, choices[1].form));
    const gs_linear *offset = gs_new_multiple(solver, unit ? unit : 1, range_of_either(solver, choices, base), cause);
    const gs_linear *result = gs_add(solver, base, offset);
    const gs_linear *previous = NULL;
    for (int i = 0; i < 2 && result && offset->count && !solver->is_probing; i++) {
        const gs_linear *anchor = gs_terms_below(solver, choices[i].form, common);
        if (anchor->count == base->count || gs_is_constant(gs_subtract(solver, anchor, previous)))
            continue;
        gs_interval distance = range_of_either(solver, choices, anchor);
        gs_define(solver, offset, gs_shift(solver, gs_subtract(solver, result, anchor), -distance.low));
        gs_define(solver, offset, gs_shift(solver, gs_subtract(solver, anchor, result), distance.high));
        previous = anchor;
    }
    return result;
}

static gs_held join_numbers(gs_solver *solver, const gs_held *values, const gs_fact *const *facts, uint32_t common)
{
    gs_held result = {.form = values[0].form, .zeros = values[0].zeros & values[1].zeros};
    if (!gs_same_form(values[0].form, values[1].form))
        result.form = either(solver, (choice[]){{values[0].form, facts[0]}, {values[1].form, facts[1]}}, common);
    return result;
}

/* Ties the condition's facts to `flag`: each holds in full when the flag is 1, and is loosened to what holds anyway
 * when it is 0. */
static void tie_to_flag(gs_solver *solver, const gs_linear *made, const gs_linear *flag, const gs_fact *const *facts,
                        const gs_fact *before, uint32_t common)
{
    for (const gs_fact *fact = facts[0]; fact != before; fact = fact->older)
        for (int sign = 1; sign >= (fact->kind == GS_ZERO ? -1 : 1) && gs_is_below(fact->form, common); sign -= 2) {
            const gs_linear *form = gs_scale(solver, sign, fact->form);
            gs_wide low = gs_min(0, gs_range_within(solver, facts[1], form, (gs_interval){0, GS_UNBOUNDED}).low);
            gs_define(solver, made, gs_shift(solver, gs_add_scaled(solver, form, low, flag), -low));
        }
}

/* For a probe: a value that is reset to 0 at a limit, like a pipeline's stage, probably stays below that limit.
 * Returns the limit, or 0 if this is no such value. */
static gs_wide limit_of_cycle(const gs_condition *condition, const gs_linear *a, const gs_linear *b)
{
    const gs_linear *start = gs_is_constant(a) ? a : b;
    if (!condition || !condition->a || !gs_is_constant(start) || start->constant)
        return 0;
    const gs_linear *limit = gs_is_constant(condition->a) ? condition->a : condition->b;
    return gs_is_constant(limit) && limit->constant > 0 ? limit->constant - (limit == condition->b) : 0;
}

gs_held gs_select(gs_proof *proof, gs_known *known, const gs_condition *condition, gs_held a, gs_held b)
{
    uint32_t common = (uint32_t)proof->solver.variables.count;
    gs_known if_true = *known;
    gs_known if_false = *known;
    if (!gs_assume(proof, &if_true, condition, true))
        return b;
    if (!gs_assume(proof, &if_false, condition, false))
        return a;
    gs_solver *solver = &proof->solver;
    gs_wide limit = solver->is_probing ? limit_of_cycle(condition, a.form, b.form) : 0;
    if (limit)
        return (gs_held){.form = gs_new_variable(solver, (gs_interval){0, limit}, GS_DOUBT_LOOP)};
    const gs_fact *facts[] = {if_true.facts, if_false.facts, if_true.facts};
    const gs_linear *difference = gs_subtract(solver, a.form, b.form);
    if (!gs_is_constant(difference) || !difference->constant || solver->is_probing)
        return join_numbers(solver, (gs_held[]){a, b}, facts, common);
    const gs_linear *flag = gs_new_variable(solver, (gs_interval){0, 1}, GS_NO_DOUBT);
    tie_to_flag(solver, flag, flag, facts, known->facts, common);
    tie_to_flag(solver, flag, gs_shift(solver, gs_scale(solver, -1, flag), 1), facts + 1, known->facts, common);
    return (gs_held){.form = gs_add_scaled(solver, b.form, difference->constant, flag), .zeros = a.zeros & b.zeros};
}

gs_state *gs_fork_state(gs_proof *proof, gs_state *state)
{
    gs_solver *solver = &proof->solver;
    gs_fork *fork = GS_NEW(&solver->arena, gs_fork, 1);
    *fork = (gs_fork){state->fork, state->fork->depth + 1, (uint32_t)solver->variables.count};
    state->fork = fork;
    size_t size_bytes = sizeof *state + proof->program->state_slots * sizeof(gs_held);
    gs_spend(solver, 1 + proof->program->state_slots / 16);
    return memcpy(gs_arena_alloc(&solver->arena, 1, size_bytes), state, size_bytes);
}

/* These three find the newest item that two lists share. */
static const gs_fork *common_fork(const gs_fork *a, const gs_fork *b)
{
    while (a != b) {
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a;
}

static const gs_fact *common_facts(const gs_fact *a, const gs_fact *b)
{
    while (a && b && a != b) {
        if (a->depth > b->depth)
            a = a->older;
        else
            b = b->older;
    }
    return a && b ? a : NULL;
}

static const gs_naming *common_namings(const gs_naming *a, const gs_naming *b)
{
    while (a && b && a != b) {
        if (a->depth > b->depth)
            a = a->older;
        else
            b = b->older;
    }
    return a && b ? a : NULL;
}

/* Each path's own facts are kept as far as they hold on the other too, loosened if need be. */
static const gs_fact *join_facts(gs_solver *solver, const gs_fact *const *facts, uint32_t common)
{
    const gs_fact *shared = common_facts(facts[0], facts[1]);
    const gs_fact *joined = shared;
    for (int i = 0; i < 2 && !solver->is_probing && facts[0] != shared && facts[1] != shared; i++) {
        int tried = 0;
        for (const gs_fact *fact = facts[i]; fact != shared && tried < MAX_FACTS_TRIED; fact = fact->older, tried++) {
            if (!gs_is_below(fact->form, common))
                continue;
            gs_interval wanted = {0, GS_UNBOUNDED};
            gs_wide low = gs_min(0, gs_range_within(solver, facts[!i], fact->form, wanted).low);
            if (low > gs_range_within(solver, joined, fact->form, wanted).low)
                gs_add_fact(solver, &joined, gs_shift(solver, fact->form, -low), GS_NOT_NEGATIVE);
        }
    }
    return joined;
}

static bool is_alike(const gs_proof *proof, uint32_t slot, gs_held a, gs_held b)
{
    if (proof->program->slot_bits.items[slot] == 1)
        return a.condition == b.condition;
    return a.form == b.form || gs_same_form(a.form, b.form);
}

/* Slots that are not live keep stale values, which nothing reads. Those of the callers are the same in both. */
static void merge(gs_proof *proof, gs_state *into, const gs_state *other, const gs_indices *live)
{
    gs_solver *solver = &proof->solver;
    const gs_fact *facts[] = {into->known.facts, other->known.facts};
    into->fork = common_fork(into->fork, other->fork);
    uint32_t common = into->fork->variable_count;
    GS_EACH (const uint32_t, slot, *live) {
        gs_held values[] = {into->slots[*slot], other->slots[*slot]};
        if (proof->program->slot_bits.items[*slot] != 1)
            into->slots[*slot] = join_numbers(solver, values, facts, common);
        else if (values[0].condition != values[1].condition)
            into->slots[*slot].condition = NULL;
    }
    into->known.facts = join_facts(solver, facts, common);
    into->known.namings = common_namings(into->known.namings, other->known.namings);
}

static size_t count_differences(const gs_proof *proof, const gs_state *a, const gs_state *b, const gs_indices *live)
{
    size_t count = 0;
    GS_EACH (const uint32_t, slot, *live)
        count += !is_alike(proof, *slot, a->slots[*slot], b->slots[*slot]);
    return count;
}

void gs_admit(gs_proof *proof, gs_states *states, gs_state *state, const gs_indices *live, uint32_t most)
{
    gs_state *nearest = NULL;
    size_t fewest = SIZE_MAX;
    gs_spend(&proof->solver, (int64_t)(states->count * live->count / 8));
    for (uint32_t i = 0; i < states->count; i++) {
        size_t differences = count_differences(proof, states->items[i], state, live);
        if (differences <= fewest) {
            nearest = states->items[i];
            fewest = differences;
        }
    }
    if (nearest && (!fewest || states->count >= most || proof->solver.is_probing))
        merge(proof, nearest, state, live);
    else
        states->items[states->count++] = state;
}
