/* One proof, from its premises to its verdict. */
#include <stdlib.h>
#include <string.h>

#include "prove/proof.h"

/* A unit of effort takes about 0.1 us. */
enum { EFFORT_OF_WALK = 200000, EFFORT_OF_QUICK_PROOF = 50000, MAX_WORKING_BYTES = 64 << 20, LARGEST_ALIGNMENT = 256 };

const char *gs_doubt_text(gs_doubt doubt)
{
    static const char *const texts[] = {
        [GS_NO_DOUBT] = "it is proved",
        [GS_DOUBT_RANGE] = "for all that the arguments show, it could leave its object",
        [GS_DOUBT_ALIGNMENT] = "it could be misaligned",
        [GS_DOUBT_LOOP] = "no bound was found for its loop",
        [GS_DOUBT_ARITHMETIC] = "its address is not linear",
        [GS_DOUBT_LOADED_INDEX] = "its address depends on a value read from memory",
        [GS_DOUBT_LOADED_POINTER] = "its pointer is read from memory",
        [GS_DOUBT_OBJECT] = "its pointer is to no object of known size",
        [GS_DOUBT_INSTRUCTION] = "the prover does not model its instruction",
        [GS_DOUBT_EFFORT] = "the proof would take too long",
    };
    return texts[doubt];
}

static void make_values(gs_proof *proof)
{
    gs_solver *solver = &proof->solver;
    gs_make_addresses(proof);
    const gs_linear *t = gs_new_variable(solver, (gs_interval){0, proof->goal->last_t}, GS_NO_DOUBT);
    for (size_t i = 0; i < gs_prover_value_count(proof->prover); i++) {
        const gs_premise *premise = &proof->premises[i];
        gs_interval range = {premise->low, premise->high};
        bool is_block = i >= GS_VALUE_BLOCK && i < GS_VALUE_DYNAMIC_SHARED;
        if (is_block && proof->program->required_block[0])
            proof->values[i] = gs_constant(solver, proof->program->required_block[i - GS_VALUE_BLOCK]);
        else if (premise->kind == GS_A_POINTER)
            proof->values[i] = gs_address_form(proof, gs_address_of(gs_argument_object(proof->program, i), true), 0);
        else if (premise->kind == GS_AN_END)
            proof->values[i] = gs_address_form(
                proof, gs_address_of(gs_argument_object(proof->program, premise->start), true), premise->low);
        else if (premise->kind == GS_A_NUMBER)
            proof->values[i] = gs_add_scaled(solver, gs_new_variable(solver, range, GS_NO_DOUBT), premise->step, t);
    }
    for (size_t i = 0; i < gs_prover_value_count(proof->prover); i++)
        proof->was_read[proof->premises[i].start] |= proof->premises[i].kind == GS_AN_END;
    proof->first_thread_variable = (uint32_t)solver->variables.count;
    for (size_t i = 0; i < GS_COUNT_OF(proof->thread); i++) {
        const gs_linear *last = gs_shift(solver, proof->values[i], -1);
        gs_wide highest = gs_max(0, gs_min(gs_rough_range(solver, last).high, UINT32_MAX));
        proof->thread[i] = gs_new_variable(solver, (gs_interval){0, highest}, GS_NO_DOUBT);
        gs_define(solver, proof->thread[i], gs_subtract(solver, last, proof->thread[i]));
    }
}

static bool try_walk(gs_proof *proof)
{
    gs_solver *solver = &proof->solver;
    const gs_program *program = proof->program;
    jmp_buf on_giving_up;
    solver->on_giving_up = solver->arena.on_exhausted = &on_giving_up;
    if (setjmp(on_giving_up))
        return false;
    proof->locals = GS_NEW(&solver->arena, gs_held, program->slot_bits.count);
    proof->waiting = GS_NEW(&solver->arena, gs_states, program->blocks.count);
    proof->block_trips = GS_NEW(&solver->arena, uint64_t, program->blocks.count);
    proof->failed_guesses = GS_NEW(&solver->arena, uint64_t, program->blocks.count);
    make_values(proof);
    gs_state *state = gs_arena_alloc(&solver->arena, 1, sizeof *state + program->state_slots * sizeof(gs_held));
    state->fork = GS_NEW(&solver->arena, gs_fork, 1);
    gs_walk_routine(proof, &program->routines.items[program->routines.count - 1], state);
    return true;
}

static gs_verdict *new_verdict(const gs_goal *goal)
{
    size_t values = gs_prover_value_count(goal->prover);
    size_t obligations = goal->prover->obligations.count;
    size_t demands = goal->sample ? GS_MAX_DEMANDS : 0;
    gs_verdict *verdict =
        calloc(1, sizeof *verdict + values * sizeof(gs_premise) + demands * sizeof(gs_demand) + obligations);
    if (!verdict)
        return NULL;
    *verdict = (gs_verdict){values, obligations, (gs_premise *)(verdict + 1), goal->last_t, .thread_instructions = 1};
    verdict->demands = (gs_demand *)(verdict->premises + values);
    verdict->doubts = (uint8_t *)(verdict->demands + demands);
    memcpy(verdict->premises, goal->premises, values * sizeof(gs_premise));
    return verdict;
}

/* Weakens the premises, so that the verdict covers more launches: a value that was never read may be anything, there
 * may be fewer threads, and an object need only be large enough for the accesses that were proved. */
static void weaken_premises(const gs_proof *proof, gs_verdict *verdict)
{
    const gs_program *program = proof->program;
    for (size_t i = 0; i < verdict->value_count; i++) {
        gs_premise *premise = &verdict->premises[i];
        if (premise->kind == GS_A_POINTER)
            *premise = (gs_premise){GS_A_POINTER, .alignment_bytes = (uint64_t)gs_max(1, proof->needed_alignment[i])};
        bool bounds_threads = i < GS_COUNT_OF(proof->bounds_threads) && proof->bounds_threads[i];
        if (!proof->was_read[i] && bounds_threads && !premise->step && !verdict->demand_count)
            premise->low = 0;
        if (!proof->was_read[i] && !bounds_threads)
            *premise = (gs_premise){i == GS_VALUE_DYNAMIC_SHARED ? GS_A_NUMBER : GS_ANYTHING, .high = INT64_MAX};
    }
    GS_EACH (const gs_proof_finding, finding, proof->findings) {
        if (verdict->doubts[finding->obligation] || finding->demands)
            continue;
        if (finding->object >= program->objects.count) {
            gs_premise *pointer = &verdict->premises[finding->object - program->objects.count];
            pointer->bytes_before = (uint64_t)gs_max(pointer->bytes_before, -finding->bytes.low);
            pointer->bytes_after = (uint64_t)gs_max(pointer->bytes_after, finding->bytes.high);
        } else if (!program->objects.items[finding->object].size_bytes && !proof->was_read[GS_VALUE_DYNAMIC_SHARED]) {
            gs_premise *dynamic = &verdict->premises[GS_VALUE_DYNAMIC_SHARED];
            dynamic->low = (int64_t)gs_max(dynamic->low, finding->bytes.high);
        }
    }
}

/* An access that no state reached cannot happen. */
static void sum_up(const gs_proof *proof, gs_verdict *verdict)
{
    GS_EACH (const gs_proof_finding, finding, proof->findings) {
        uint8_t *doubt = &verdict->doubts[finding->obligation];
        gs_doubt found = finding->doubt;
        if (!found && finding->demands &&
            !(gs_add_demand(verdict, finding->demands) && gs_add_demand(verdict, finding->demands + 1)))
            found = GS_DOUBT_EFFORT;
        verdict->doubt_count += found && !*doubt;
        *doubt = (uint8_t)gs_max(*doubt, found);
    }
    for (size_t i = 0; i < proof->program->blocks.count; i++)
        verdict->thread_instructions += proof->block_trips[i] * proof->program->blocks.items[i].instruction_count;
    weaken_premises(proof, verdict);
}

/* A kernel with many accesses needs more work, and its twin takes longer to compile. */
static int64_t effort_of_walk(const gs_prover *prover)
{
    enum { OBLIGATIONS_PER_SHARE = 100, MOST_SHARES = 4 };
    return EFFORT_OF_WALK * (int64_t)gs_min(gs_max(prover->obligations.count / OBLIGATIONS_PER_SHARE, 1), MOST_SHARES);
}

/* A proof that is too much work is tried again with all paths merged. */
gs_verdict *gs_prove_goal(gs_goal *goal)
{
    gs_verdict *verdict = new_verdict(goal);
    gs_proof *proof = verdict ? malloc(sizeof *proof) : NULL;
    bool is_done = false;
    for (int attempt = 0; proof && !is_done && attempt < 2 && goal->effort_left > 0 && !goal->prover->is_abandoned;
         attempt++) {
        int64_t effort = (int64_t)gs_min(goal->effort_left, effort_of_walk(goal->prover));
        *proof = (gs_proof){.solver = {.arena.limit_bytes = MAX_WORKING_BYTES, .effort_left = effort},
                            .goal = goal,
                            .prover = goal->prover,
                            .program = goal->prover->program,
                            .premises = goal->premises,
                            .max_states = attempt ? 1 : GS_MAX_STATES,
                            .follows_trips = !attempt,
                            .trips = 1};
        is_done = try_walk(proof);
        if (is_done)
            sum_up(proof, verdict);
        goal->effort_left -= effort - proof->solver.effort_left;
        gs_arena_release(&proof->solver.arena);
    }
    free(proof);
    if (verdict && !is_done) {
        verdict->doubt_count = verdict->obligation_count;
        memset(verdict->doubts, GS_DOUBT_EFFORT, verdict->obligation_count);
    }
    return verdict;
}

static bool is_pointer(const gs_launch_value *value)
{
    return value->is_pointer && value->number >= GS_LOWEST_POINTER;
}

gs_premise gs_premise_of(const gs_launch_value *launch, size_t count, size_t index)
{
    const gs_launch_value *value = &launch[index];
    uint64_t placement = (uint64_t)value->number | LARGEST_ALIGNMENT;
    if (is_pointer(value))
        return (gs_premise){GS_A_POINTER, .bytes_before = value->bytes_before, .bytes_after = value->bytes_after,
                            .alignment_bytes = placement & -placement};
    for (size_t i = GS_VALUE_WORDS; index >= GS_VALUE_WORDS && i < count && value->number > UINT32_MAX; i++)
        if (is_pointer(&launch[i]) && value->number >= launch[i].number &&
            (uint64_t)(value->number - launch[i].number) <= launch[i].bytes_after)
            return (gs_premise){GS_AN_END, .low = value->number - launch[i].number, .start = i};
    return (gs_premise){GS_A_NUMBER, .low = value->number, .high = value->number};
}

static gs_verdict *prove_with_effort(const gs_prover *prover, const gs_launch_value *launch, int64_t effort)
{
    gs_premise premises[gs_prover_value_count(prover)];

    for (size_t i = 0; i < gs_prover_value_count(prover); i++)
        premises[i] = gs_premise_of(launch, gs_prover_value_count(prover), i);
    return gs_prove_goal(&(gs_goal){prover, premises, .effort_left = effort});
}

gs_verdict *gs_prove_launch(const gs_prover *prover, const gs_launch_value *launch)
{
    return prove_with_effort(prover, launch, 2 * effort_of_walk(prover));
}

gs_verdict *gs_prove_launch_quickly(const gs_prover *prover, const gs_launch_value *launch)
{
    gs_verdict *verdict = prove_with_effort(prover, launch, EFFORT_OF_QUICK_PROOF);
    if (!verdict || !verdict->doubt_count || verdict->doubts[0] != GS_DOUBT_EFFORT)
        return verdict;
    free(verdict);
    return NULL;
}

uint64_t gs_prover_instruction_count(const gs_prover *prover)
{
    uint64_t count = 0;
    GS_EACH (const gs_basic_block, block, prover->program->blocks)
        count += block->instruction_count;
    return count;
}

static bool pointer_fits(const gs_premise *premise, const gs_launch_value *value)
{
    return is_pointer(value) && value->bytes_before >= premise->bytes_before &&
           value->bytes_after >= premise->bytes_after && !((uint64_t)value->number & (premise->alignment_bytes - 1));
}

bool gs_verdict_covers(const gs_verdict *verdict, const gs_launch_value *launch)
{
    gs_wide t = -1;
    for (size_t i = 0; i < verdict->value_count; i++) {
        const gs_premise *premise = &verdict->premises[i];
        if (premise->kind == GS_ANYTHING)
            continue;
        gs_wide number = launch[i].number;
        if (premise->kind == GS_A_POINTER && !pointer_fits(premise, &launch[i]))
            return false;
        if (premise->kind == GS_AN_END &&
            (launch[i].is_pointer || number - launch[premise->start].number != premise->low))
            return false;
        if (premise->kind != GS_A_NUMBER)
            continue;
        if (premise->step && t < 0) {
            t = (number - premise->low) / premise->step;
            if (t < 0 || t > verdict->last_t)
                return false;
        }
        number -= premise->step * t;
        if (number < premise->low || number > premise->high)
            return false;
    }
    for (size_t i = 0; i < verdict->demand_count; i++)
        if (!gs_is_met(&verdict->demands[i], launch))
            return false;
    return true;
}

/* Returns the statement's last obligation if that has no doubt, else SIZE_MAX. */
static size_t last_if_proved(const gs_prover *prover, const uint8_t *doubts, const char *function, size_t statement)
{
    const gs_obligation *all = prover->obligations.items;
    GS_EACH (const gs_obligation_span, span, prover->spans) {
        if (strcmp(all[span->first].function, function) != 0)
            continue;
        size_t low = span->first;
        for (size_t high = span->end; high - low > 1;) {
            size_t middle = (low + high) / 2;
            *(all[middle].statement <= statement ? &low : &high) = middle;
        }
        return all[low].statement == statement && !doubts[low] ? low : SIZE_MAX;
    }
    return SIZE_MAX;
}

bool gs_is_proved(const gs_prover *prover, const uint8_t *doubts, const char *function, size_t statement)
{
    size_t last = last_if_proved(prover, doubts, function, statement);
    return last != SIZE_MAX && !(last && prover->obligations.items[last - 1].is_source && doubts[last - 1]);
}

bool gs_is_proved_but_for_source(const gs_prover *prover, const uint8_t *doubts, const char *function, size_t statement)
{
    return last_if_proved(prover, doubts, function, statement) != SIZE_MAX;
}
