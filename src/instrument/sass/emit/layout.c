#include "instrument/sass/emit/layout.h"

#include "sass/builder.h"

enum {
    MAX_UNPATCHED_IN_RUN = 48,
    /* Copying this many is cheaper than branching back and out again. */
    MAX_UNPATCHED_IN_STRETCH = 256,
    /* Unless they keep sources for each other, as dense arithmetic does. Copies do not. */
    MAX_REUSES = 16,
};

static gs_code_ranges find_runs(const gs_sass_state *state)
{
    gs_code_ranges runs = {0};
    gs_code_range *open = NULL;
    for (uint32_t i = 0; i < state->flow.count; i++) {
        if (open &&
            (state->flow.block_of[i] != state->flow.block_of[open->first] || i > open->end + MAX_UNPATCHED_IN_RUN))
            open = NULL;
        if (state->steps[i].is_patched) {
            if (!open)
                *(open = GS_PUSH(state->arena, runs)) = (gs_code_range){.first = i};
            open->end = i + 1;
        }
        if (open && state->flow.instructions[i].flags & GS_SASS_IS_PINNED)
            open = NULL;
    }
    return runs;
}

/* How many instructions are worth copying, from `start` on in that direction, and at most `most`. */
static uint32_t count_copyable(const gs_sass_state *state, uint32_t start, int direction, uint32_t most)
{
    uint32_t count = 0;
    for (unsigned reuses = 0; count < most && count < MAX_UNPATCHED_IN_STRETCH; count++) {
        size_t index = start + (size_t)direction * count;
        const gs_sass_instruction *instruction = &state->flow.instructions[index];
        reuses += gs_sass_field(instruction->word, GS_SASS_REUSE_BIT, GS_SASS_REUSE_BITS) != 0;
        if (reuses > MAX_REUSES || !gs_sass_can_move(instruction) || !gs_block_holding(state, index)->is_reachable)
            break;
    }
    return count;
}

/* Takes in the loops that overlap the stretch, as far as they lie in `room`. */
static void close_loops(const gs_sass_state *state, gs_code_range *stretch, gs_code_range room)
{
    gs_code_range core = *stretch;
    uint32_t first = core.first - count_copyable(state, core.first - 1, -1, core.first - room.first);
    uint32_t end = core.end + count_copyable(state, core.end, 1, room.end - core.end);
    for (uint32_t i = core.first; i < end; i++) {
        const gs_sass_instruction *branch = &state->flow.instructions[i];
        uint32_t target = (uint32_t)branch->target / GS_SASS_WORD_BYTES;
        if (branch->operation != GS_SASS_BRANCH || target < first || target >= core.end || target > i)
            continue;
        stretch->first = target < stretch->first ? target : stretch->first;
        stretch->end = i < stretch->end ? stretch->end : i + 1;
    }
}

gs_code_layout gs_lay_out_code(const gs_sass_state *state)
{
    gs_code_layout layout = {find_runs(state), {0}};
    gs_code_range *open = NULL;
    GS_EACH (const gs_code_range, run, layout.runs) {
        if (!open || count_copyable(state, open->end, 1, run->first - open->end) < run->first - open->end)
            *(open = GS_PUSH(state->arena, layout.stretches)) = *run;
        open->end = run->end;
    }
    gs_code_range *stretches = layout.stretches.items;
    for (size_t i = 0; i < layout.stretches.count; i++) {
        uint32_t end = i + 1 < layout.stretches.count ? stretches[i + 1].first : (uint32_t)state->flow.count;
        close_loops(state, &stretches[i], (gs_code_range){i ? stretches[i - 1].end : 0, end});
    }
    return layout;
}
