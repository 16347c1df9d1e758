/* The numbers that have changed between launches are tried three ways: as any value, as staying within the range
 * seen so far, and as moving on in step with each other. Each try is a whole proof. */
#include "prove/widen.h"

#include <stdlib.h>

#include "prove/proof.h"

enum { EFFORT_OF_WIDENING = 2000000, FIRST_RUN = 64, LONGEST_RUN = 1 << 24, RUN_GROWTH = 16, RUN_PRECISION = 32 };

enum { EFFORT_OF_FINDING_OFFSETS = 4000, EFFORT_OF_OFFSETS = 30000, USUAL_GRID = 1024, USUAL_OFFSET = 8192 };

typedef struct {
    gs_widener *widener;
    const gs_verdict *exact;
    const gs_launch_value *launch, *earlier;
    gs_premise *premises;
    int64_t effort_left;
} search;

bool gs_same_numbers(const gs_prover *prover, const gs_launch_value *a, const gs_launch_value *b)
{
    for (size_t i = 0; i < gs_prover_value_count(prover); i++)
        if (a[i].is_pointer != b[i].is_pointer || (!a[i].is_pointer && a[i].number != b[i].number))
            return false;
    return true;
}

/* Whether the proof depends on the number's own value. */
static bool matters(const search *at, size_t i)
{
    const gs_premise *premise = &at->exact->premises[i];
    return premise->kind == GS_A_NUMBER && premise->high == at->launch[i].number;
}

static bool has_varied(const search *at, size_t i)
{
    return matters(at, i) && at->widener->seen[i].low != at->widener->seen[i].high;
}

static gs_wide last_step(const search *at, size_t i)
{
    return matters(at, i) && !at->earlier[i].is_pointer ? (gs_wide)at->launch[i].number - at->earlier[i].number : 0;
}

static gs_interval possible_values(const search *at, size_t i)
{
    if (i < GS_VALUE_WORDS)
        return (gs_interval){0, INT32_MAX};
    unsigned bits = 8 * at->widener->prover->words.items[i - GS_VALUE_WORDS].size_bytes;
    return gs_range_of_type((gs_integer_type){bits, true});
}

static void start_over(const search *at)
{
    for (size_t i = 0; i < at->exact->value_count; i++)
        at->premises[i] = gs_premise_of(at->launch, at->exact->value_count, i);
}

/* Returns NULL unless the verdict covers the launch, and leaves no more in doubt than the exact one. */
static gs_verdict *prove_as_well(gs_goal *goal, const gs_launch_value *launch, const gs_verdict *exact)
{
    gs_verdict *verdict = gs_prove_goal(goal);
    bool is_as_good = verdict && gs_verdict_covers(verdict, launch);
    for (size_t i = 0; is_as_good && i < verdict->obligation_count; i++)
        is_as_good = !verdict->doubts[i] || exact->doubts[i];
    if (is_as_good)
        verdict->thread_instructions = exact->thread_instructions;
    else
        free(verdict);
    return is_as_good ? verdict : NULL;
}

static bool attempt(search *at, int64_t last_t)
{
    gs_goal goal = {at->widener->prover, at->premises, last_t, .effort_left = at->effort_left};
    gs_verdict *verdict = prove_as_well(&goal, at->launch, at->exact);
    at->effort_left = goal.effort_left;
    if (verdict)
        at->widener->take(verdict, at->widener->context);
    return verdict;
}

/* With `is_free`, an argument keeps only its sign, and the launch may be smaller, or larger if it has just grown. */
static bool in_ranges(search *at, bool is_free)
{
    start_over(at);
    for (size_t i = 0; i < at->exact->value_count; i++) {
        gs_interval range = {at->widener->seen[i].low, at->widener->seen[i].high};
        if (i < GS_VALUE_WORDS && is_free)
            range = (gs_interval){0, range.high * (last_step(at, i) > 0 ? RUN_GROWTH : 1)};
        else if (is_free)
            range = (gs_interval){range.low < 0 ? possible_values(at, i).low : 0, possible_values(at, i).high};
        if (has_varied(at, i))
            at->premises[i] = (gs_premise){GS_A_NUMBER, .low = (int64_t)range.low, .high = (int64_t)range.high};
    }
    return attempt(at, 0);
}

/* Finds about the longest run that can be proved. */
static bool in_step(search *at)
{
    gs_wide too_long = LONGEST_RUN + 1;
    bool moves = false;
    start_over(at);
    for (size_t i = 0; i < at->exact->value_count; i++) {
        gs_wide step = last_step(at, i);
        gs_interval range = possible_values(at, i);
        if (step != (int32_t)step)
            return false;
        at->premises[i].step = (int64_t)step;
        moves |= step != 0;
        if (step)
            too_long = gs_min(too_long, ((step > 0 ? range.high : range.low) - at->launch[i].number) / step + 1);
    }
    gs_wide proved = 0;
    for (gs_wide run = gs_min(FIRST_RUN, too_long - 1); moves && run > proved + proved / RUN_PRECISION;) {
        *(attempt(at, (int64_t)run) ? &proved : &too_long) = run;
        run = proved ? gs_min(proved * RUN_GROWTH, (proved + too_long) / 2) : run / 4;
    }
    return proved;
}

/* Returns whether the launch lies among those seen before. */
static bool note_numbers(const search *at)
{
    gs_widener *widener = at->widener;
    bool is_among = widener->has_seen;
    for (size_t i = 0; i < at->exact->value_count; i++) {
        int64_t number = at->launch[i].number;
        int64_t before = (int64_t)(number - last_step(at, i));
        if (!widener->has_seen)
            widener->seen[i].low = widener->seen[i].high = before;
        widener->seen[i].low = (int64_t)gs_min(widener->seen[i].low, before);
        widener->seen[i].high = (int64_t)gs_max(widener->seen[i].high, before);
        is_among &= !matters(at, i) || (number >= widener->seen[i].low && number <= widener->seen[i].high);
        widener->seen[i].low = (int64_t)gs_min(widener->seen[i].low, number);
        widener->seen[i].high = (int64_t)gs_max(widener->seen[i].high, number);
    }
    widener->has_seen = true;
    return is_among;
}

bool gs_prove_widely(gs_widener *widener, const gs_launch_value *launch, const gs_launch_value *earlier,
                     const gs_verdict *exact)
{
    gs_premise premises[exact->value_count];
    search at = {widener, exact, launch, earlier, premises, EFFORT_OF_WIDENING};
    bool is_among = note_numbers(&at);
    bool any_has_varied = false;
    for (size_t i = 0; i < exact->value_count; i++)
        any_has_varied |= has_varied(&at, i);
    return any_has_varied && (in_ranges(&at, true) || (is_among && in_ranges(&at, false)) || in_step(&at) ||
                              (!is_among && in_ranges(&at, false)));
}

/* Returns whether any argument is left to vary. */
static bool loosen(gs_premise *premises, const gs_launch_value *launch, const gs_verdict *exact, const bool *is_pivotal)
{
    bool any_varies = false;
    for (size_t i = 0; i < exact->value_count; i++) {
        int64_t number = launch[i].number;
        premises[i] = gs_premise_of(launch, exact->value_count, i);
        if (exact->premises[i].kind != GS_A_NUMBER || is_pivotal[i] || (i >= GS_VALUE_BLOCK && i < GS_VALUE_WORDS) ||
            number < 0 || number > INT32_MAX / 4)
            continue;
        premises[i].low = 0;
        premises[i].high = (int64_t)gs_max(2 * (gs_wide)number, i < GS_VALUE_WORDS ? USUAL_GRID : USUAL_OFFSET);
        any_varies |= i >= GS_VALUE_WORDS;
    }
    return any_varies;
}

gs_verdict *gs_prove_for_any_offset(const gs_prover *prover, const gs_launch_value *launch, const gs_verdict *exact)
{
    gs_premise premises[exact->value_count];
    bool is_pivotal[GS_MAX_LAUNCH_VALUES] = {false};
    gs_goal goal = {prover, premises, .sample = launch, .is_pivotal = is_pivotal,
                    .effort_left = EFFORT_OF_FINDING_OFFSETS};
    if (exact->doubt_count == exact->obligation_count || !loosen(premises, launch, exact, is_pivotal))
        return NULL;
    free(gs_prove_goal(&goal));
    goal = (gs_goal){prover, premises, .sample = launch, .effort_left = EFFORT_OF_OFFSETS};
    if (!loosen(premises, launch, exact, is_pivotal))
        return NULL;
    gs_verdict *for_any_grid = prove_as_well(&goal, launch, exact);
    for (size_t axis = GS_VALUE_GRID; axis < GS_VALUE_BLOCK; axis++)
        premises[axis].low = premises[axis].high = launch[axis].number;
    return for_any_grid ? for_any_grid : prove_as_well(&goal, launch, exact);
}
