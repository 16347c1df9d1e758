/* Bounds that are known only at run time are kept in slots on the stack. A root has a slot, which serves everything
 * that is derived from it. A location that can hold one of several pointers has one too, which every write to it
 * updates. What is derived from a merge uses that location's, unless it is overwritten too soon. Only the updates that
 * a check needs are made, and slots that are never needed together share their place. */
#include <string.h>

#include "instrument/sass/analysis/needs.h"
#include "instrument/sass/analysis/passes.h"

/* With these, a twin's stack stays near the usual limit of 1 KiB. */
enum { MAX_SLOTS = 48 };
enum { MAX_ROUNDS = 4 };

typedef struct {
    uint32_t first, end; /* instructions; `end` is 0 if it is never needed */
} slot_life;

/* Needs are kept for each slot's key, and after those for each merge. */
typedef struct {
    gs_sass_state *state;
    size_t key_count;
    slot_life *lives;
    bool *may_use_slots;                /* by function */
    bool is_overwritten[UINT8_MAX + 1]; /* by merge, from 1 */
    bool must_start_again;
} slot_finder;

static void lengthen(slot_life *life, size_t index)
{
    if (!life->end || index < life->first)
        life->first = (uint32_t)index;
    if (index >= life->end)
        life->end = (uint32_t)index + 1;
}

static size_t key_of_need(const slot_finder *finder, size_t need)
{
    const gs_sass_state *state = finder->state;
    return need < finder->key_count ? need : state->root_count + state->merges[need - finder->key_count].location;
}

static size_t need_of(const slot_finder *finder, gs_pointer_source source)
{
    return source.merge && !finder->is_overwritten[source.merge] ? finder->key_count + source.merge - 1
                                                                 : gs_slot_key(finder->state, source);
}

static void need_source(slot_finder *finder, size_t index, gs_needs *needs, gs_pointer_source source)
{
    if (!gs_is_in_slot(source))
        return;
    gs_need(needs, need_of(finder, source), finder->state->flow.guards[index]);
    lengthen(&finder->lives[key_of_need(finder, need_of(finder, source))], index);
}

/* Before a merge, what it needs is needed of its location. */
static void pass_merges(slot_finder *finder, size_t index, bool is_before, gs_needs *needs)
{
    const gs_sass_state *state = finder->state;
    for (size_t i = 0; state->steps[index].has_merge && i < state->merge_count; i++) {
        size_t need = finder->key_count + i;
        if (state->merges[i].instruction == index && state->merges[i].is_before == is_before &&
            gs_supply(needs, need, 0))
            gs_need(needs, key_of_need(finder, need), 0);
    }
}

static void note_overwritten(slot_finder *finder, const gs_pointer_write *write, const gs_needs *needs)
{
    const gs_sass_state *state = finder->state;
    size_t key = state->root_count + write->location;
    if (!write->is_selection && !write->is_root && gs_is_in_slot(write->sources[0]) &&
        key_of_need(finder, need_of(finder, write->sources[0])) == key)
        return;
    for (size_t i = 0; i < state->merge_count; i++)
        if (state->merges[i].location == write->location && gs_bits_have(needs->bits, finder->key_count + i))
            finder->must_start_again = finder->is_overwritten[i + 1] = true;
}

static bool supply(slot_finder *finder, size_t index, gs_needs *needs, uint32_t key)
{
    bool is_needed = gs_supply(needs, key, finder->state->flow.guards[index]);
    if (is_needed)
        lengthen(&finder->lives[key], index);
    return is_needed;
}

static void note_all(slot_finder *finder, size_t index, const gs_needs *needs)
{
    GS_EACH_BIT(need, needs->bits, needs->words)
    lengthen(&finder->lives[key_of_need(finder, need)], index);
}

static void step_back(slot_finder *finder, size_t index, gs_needs *needs)
{
    const gs_sass_state *state = finder->state;
    const gs_sass_step *step = &state->steps[index];
    pass_merges(finder, index, false, needs);
    for (gs_pointer_write *write = step->writes; write < step->writes + step->write_count; write++) {
        write->writes_shadow |= supply(finder, index, needs, state->root_count + write->location);
        if (write->writes_shadow)
            note_overwritten(finder, write, needs);
        if (!write->is_root || !supply(finder, index, needs, write->root))
            continue;
        /* Threads that skip a guarded root never ask for its bounds. */
        gs_bits_remove(needs->bits, write->root);
        write->writes_root = true;
    }
    for (const gs_pointer_write *write = step->writes; write < step->writes + step->write_count; write++)
        for (size_t i = 0; write->writes_shadow && !write->is_root && i <= write->is_selection; i++)
            need_source(finder, index, needs, write->sources[i]);
    for (size_t i = 0; i < step->check_count; i++)
        if (step->checks[i].is_checked)
            need_source(finder, index, needs, step->checks[i].source);
}

static void find_users(slot_finder *finder)
{
    const gs_sass_state *state = finder->state;
    finder->may_use_slots = GS_NEW(state->arena, bool, state->flow.function_count);
    GS_EACH (const gs_sass_block, block, state->flow.blocks) {
        bool *may_use = &finder->may_use_slots[block->function];
        for (size_t i = block->first; i < block->end; i++)
            *may_use |= state->steps[i].write_count || state->steps[i].check_count;
        GS_EACH (const gs_sass_edge, edge, block->successors)
            *may_use |= edge->kind == GS_EDGE_CALL;
    }
}

/* Each caller's needs go around its call. Through a routine that many share, such as for division, they would reach the
 * others too. Those would then look up whatever they had loaded into the same register. */
static bool starts_routine_without_slots(const slot_finder *finder, const gs_sass_block *block)
{
    GS_EACH (const gs_sass_edge, edge, block->predecessors)
        if (edge->kind != GS_EDGE_CALL)
            return false;
    return !finder->may_use_slots[block->function];
}

static void walk_back(void *context, const gs_sass_block *block, gs_needs *needs)
{
    note_all(context, block->end - 1, needs);
    for (size_t i = block->end; i-- > block->first;)
        step_back(context, i, needs);
    pass_merges(context, block->first, true, needs);
    note_all(context, block->first, needs);
    if (starts_routine_without_slots(context, block))
        memset(needs->bits, 0, needs->words * sizeof *needs->bits);
}

static bool has_any_slot(const gs_sass_state *state)
{
    for (const gs_sass_step *step = state->steps; step < state->steps + state->flow.count; step++)
        for (size_t i = 0; i < step->check_count; i++)
            if (step->checks[i].is_checked && gs_is_in_slot(step->checks[i].source))
                return true;
    return false;
}

/* Each takes the first place where it meets none that is already there. */
static bool share_places(gs_sass_state *state, const slot_life *lives, size_t count)
{
    GS_VECTOR(slot_life) places[MAX_SLOTS] = {0};
    for (size_t key = 0; key < count; key++) {
        if (!lives[key].end)
            continue;
        uint32_t place = 0;
        for (bool is_taken = true; is_taken && place < MAX_SLOTS; place += is_taken) {
            is_taken = false;
            GS_EACH (const slot_life, other, places[place])
                is_taken |= other->first < lives[key].end && lives[key].first < other->end;
        }
        if (place == MAX_SLOTS)
            return false;
        *GS_PUSH(state->arena, places[place]) = lives[key];
        state->slot_of[key] = place;
        state->slot_count = place < state->slot_count ? state->slot_count : place + 1;
    }
    return true;
}

static void forget_updates(gs_sass_state *state)
{
    for (gs_sass_step *step = state->steps; step < state->steps + state->flow.count; step++)
        for (size_t i = 0; i < step->write_count; i++)
            step->writes[i].writes_root = step->writes[i].writes_shadow = false;
}

static void give_up_slots(gs_sass_state *state)
{
    state->slot_count = 0;
    state->has_given_up_slots = true;
    forget_updates(state);
    for (gs_sass_step *step = state->steps; step < state->steps + state->flow.count; step++)
        for (size_t i = 0; i < step->check_count; i++)
            if (gs_is_in_slot(step->checks[i].source))
                step->checks[i].source.kind = GS_FROM_UNCLEAR;
    gs_plan_note_gap(state->plan, "it keeps too many pointers to follow, so a jump from one object into another may be "
                                  "missed");
}

static void settle_source(const slot_finder *finder, gs_pointer_source *source)
{
    if (source->kind == GS_FROM_SHADOW)
        source->id = (uint32_t)key_of_need(finder, need_of(finder, *source)) - finder->state->root_count;
}

static void settle_sources(const slot_finder *finder)
{
    gs_sass_state *state = finder->state;
    state->slots_name_inputs = true;
    for (gs_sass_step *step = state->steps; step < state->steps + state->flow.count; step++) {
        for (size_t i = 0; i < step->check_count; i++)
            settle_source(finder, &step->checks[i].source);
        for (gs_pointer_write *write = step->writes; write < step->writes + step->write_count; write++) {
            for (size_t i = 0; (write->writes_root || write->writes_shadow) && i <= write->is_selection; i++) {
                settle_source(finder, &write->sources[i]);
                state->slots_name_inputs &= !write->is_root && write->sources[i].kind != GS_FROM_CONSTANT;
            }
        }
    }
}

void gs_sass_assign_slots(gs_sass_state *state)
{
    if (!has_any_slot(state))
        return;
    size_t count = state->root_count + gs_location_count(state);
    slot_finder finder = {state, count, .must_start_again = true};
    state->slot_of = GS_NEW(state->arena, uint32_t, count);
    find_users(&finder);
    for (unsigned round = 1; finder.must_start_again; round++) {
        if (round == MAX_ROUNDS)
            memset(finder.is_overwritten, true, sizeof finder.is_overwritten);
        forget_updates(state);
        finder.must_start_again = false;
        finder.lives = GS_NEW(state->arena, slot_life, count);
        gs_solve_needs(state->arena, &state->flow, count + state->merge_count, walk_back, &finder);
    }
    if (share_places(state, finder.lives, count))
        settle_sources(&finder);
    else
        give_up_slots(state);
}
