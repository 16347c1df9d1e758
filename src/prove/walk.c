/* Takes states through a routine's blocks, or a loop's, in reverse post-order. An inner loop counts as one block. */
#include "prove/proof.h"

/* An unrolled loop's remainder arrives in up to four ways. */
enum { MAX_STATES_AT_LOOP = 4 };

/* Each loop or call takes about 1 KiB of the stack of a thread of the program's. */
enum { MAX_NESTING = 32 };

typedef struct {
    gs_proof *proof;
    uint32_t loop; /* or GS_NO_LOOP */
    gs_departures *departures;
} region;

static void send(const region *at, uint32_t target, gs_state *state)
{
    gs_proof *proof = at->proof;
    if (target == GS_TO_CALLER || target == at->loop || !gs_is_in_loop(proof->program, target, at->loop)) {
        *GS_PUSH(&proof->solver.arena, *at->departures) = (gs_departure){target, state};
        return;
    }
    const gs_basic_block *block = &proof->program->blocks.items[target];
    uint32_t most = (uint32_t)gs_min(proof->max_states, block->loop == target ? MAX_STATES_AT_LOOP : GS_MAX_STATES);
    gs_admit(proof, &proof->waiting[target], state, &block->live, most);
}

/* Whether the edge leads straight to the kernel's end, so that nothing is left to prove there. */
static bool only_ends(const gs_program *program, uint32_t from, uint32_t target)
{
    if (target == GS_TO_CALLER)
        return from >= program->routines.items[program->routines.count - 1].first_block;
    const gs_basic_block *block = &program->blocks.items[target];
    return !block->operations.count &&
           (!block->edges.count || (block->edges.count == 1 && block->edges.items[0].target == GS_TO_CALLER &&
                                    only_ends(program, target, GS_TO_CALLER)));
}

static void run_block(const region *at, uint32_t index, gs_state *state)
{
    gs_proof *proof = at->proof;
    const gs_basic_block *block = &proof->program->blocks.items[index];
    if (!proof->solver.is_probing && proof->block_trips[index] < proof->trips)
        proof->block_trips[index] = proof->trips;
    if (!gs_execute(proof, state, block))
        return;
    GS_EACH (const gs_edge, edge, block->edges) {
        if (only_ends(proof->program, index, edge->target))
            continue;
        gs_state *onward = edge + 1 < block->edges.items + block->edges.count ? gs_fork_state(proof, state) : state;
        if (gs_assume(proof, &onward->known, gs_condition_from(proof, state, edge->condition), true))
            send(at, edge->target, onward);
    }
}

static void run_blocks(const region *at, uint32_t first, uint32_t end)
{
    gs_proof *proof = at->proof;
    gs_spend(&proof->solver, (end - first) / 8);
    for (uint32_t index = first; index < end; index++) {
        if (!proof->waiting[index].count || !gs_is_in_loop(proof->program, index, at->loop))
            continue;
        gs_states arrived = proof->waiting[index];
        proof->waiting[index].count = 0;
        for (uint32_t i = 0; i < arrived.count; i++) {
            gs_departures exits = {0};
            if (proof->program->blocks.items[index].loop == index)
                gs_walk_loop(proof, index, arrived.items[i], &exits);
            else
                run_block(at, index, arrived.items[i]);
            GS_EACH (const gs_departure, exit, exits)
                send(at, exit->target, exit->state);
        }
    }
}

static void run_region(const region *at, uint32_t first, uint32_t end, gs_state *state)
{
    gs_proof *proof = at->proof;
    if (++proof->nesting > MAX_NESTING)
        longjmp(*proof->solver.on_giving_up, 1);
    run_block(at, first, state);
    run_blocks(at, first + 1, end);
    proof->nesting--;
}

void gs_walk_trip(gs_proof *proof, uint32_t header, gs_state *state, gs_departures *departures)
{
    region at = {proof, header, departures};
    run_region(&at, header, proof->program->blocks.items[header].last_block + 1, state);
}

gs_state *gs_walk_routine(gs_proof *proof, const gs_routine *routine, gs_state *state)
{
    gs_departures returns = {0};
    region at = {proof, GS_NO_LOOP, &returns};
    run_region(&at, routine->first_block, routine->end_block, state);
    gs_states merged = {0};
    GS_EACH (const gs_departure, way, returns)
        gs_admit(proof, &merged, way->state, &routine->results, 1);
    return merged.items[0];
}
