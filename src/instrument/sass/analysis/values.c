#include "instrument/sass/analysis/values.h"

#include "plan/stand_in.h"

#include "base/hash.h"

enum { MAX_VALUES = 4096, HASH_PLACES = 2 * MAX_VALUES, INPUT_BITS = 48, ROOT_BITS = 64 - INPUT_BITS };

static bool are_equal(const gs_word_facts *a, const gs_word_facts *b)
{
    return a->kind == b->kind && a->rounding == b->rounding && a->doubts == b->doubts && a->id == b->id &&
           a->pointers == b->pointers && a->subtracted == b->subtracted;
}

/* The last value knows nothing, and stands in for all that find no room. */
gs_word_value gs_word_value_for(gs_word_values *values, gs_word_facts facts)
{
    if (values->facts.count >= MAX_VALUES - 1)
        facts =
            (gs_word_facts){GS_FROM_UNCLEAR, UINT8_MAX, UINT8_MAX, .pointers = UINT64_MAX, .subtracted = UINT64_MAX};
    uint64_t hash =
        gs_hash_step((uint64_t)facts.id << 24 | facts.doubts << 16 | facts.rounding << 8 | facts.kind, facts.pointers);
    size_t place = gs_hash_word(gs_hash_step(hash, facts.subtracted)) % HASH_PLACES;
    for (; values->by_hash[place]; place = (place + 1) % HASH_PLACES)
        if (are_equal(&values->facts.items[values->by_hash[place] - 1], &facts))
            return values->by_hash[place] - 1;
    *GS_PUSH(values->state->arena, values->facts) = facts;
    values->by_hash[place] = (gs_word_value)values->facts.count;
    return values->by_hash[place] - 1;
}

void gs_word_values_begin(gs_word_values *values, gs_sass_state *state)
{
    *values = (gs_word_values){state, .by_hash = GS_NEW(state->arena, gs_word_value, HASH_PLACES)};
    gs_word_value_for(values, (gs_word_facts){.kind = GS_FROM_CONSTANT});
    gs_word_value_for(values, (gs_word_facts){.kind = GS_FROM_NUMBER});
    gs_word_value_for(values, (gs_word_facts){.kind = GS_FROM_UNCLEAR});
    gs_word_value_for(values, (gs_word_facts){GS_FROM_UNCLEAR, .rounding = GS_HAS_POINTER});
}

gs_word_value gs_word_of_input(gs_word_values *values, uint32_t input)
{
    const gs_sass_state *state = values->state;
    const gs_stand_in_request *stand_in = state->variant->stand_in;
    bool is_no_pointer =
        stand_in ? input >= stand_in->model->inputs.count : state->variant->by_address >> (input < 63 ? input : 63) & 1;
    if (!state->plan->inputs.items[input].variable && is_no_pointer)
        return GS_WORD_NUMBER;
    return gs_word_value_for(
        values, (gs_word_facts){GS_FROM_INPUT, .id = input, .pointers = UINT64_C(1) << input % INPUT_BITS});
}

gs_word_value gs_word_of_root(gs_word_values *values, const gs_pointer_write *write)
{
    uint64_t bit = UINT64_C(1) << (INPUT_BITS + write->root % ROOT_BITS);
    if (!write->is_root)
        return GS_WORD_UNCLEAR;
    return gs_word_value_for(values, (gs_word_facts){GS_FROM_ROOT, .id = write->root, .pointers = bit});
}

static void ask_host(const gs_sass_state *state, uint64_t pointers)
{
    for (size_t i = 0; i < state->input_keys.count; i++)
        state->plan->inputs.items[i].may_be_offset |=
            !state->plan->inputs.items[i].variable && pointers >> i % INPUT_BITS & 1;
}

/* The host has seen that an input is a pointer, so whatever is added to one is an offset. */
static int rank_in_sum(const gs_word_facts *facts)
{
    return facts->kind == GS_FROM_INPUT ? 3 : facts->kind > GS_FROM_INPUT ? 2 : facts->kind;
}

static uint8_t rounding_of_sum(uint8_t a, uint8_t b)
{
    uint8_t of_pointers = (a & GS_HAS_POINTER ? a : 0) | (b & GS_HAS_POINTER ? b : 0);
    return (of_pointers ? of_pointers : a | b) & ~GS_HAS_LOW_BITS;
}

gs_word_value gs_word_add(gs_word_values *values, gs_word_value a, gs_word_value b, bool reaches_address)
{
    if (a == GS_WORD_CONSTANT || b == GS_WORD_CONSTANT || (a == GS_WORD_NUMBER && b == GS_WORD_NUMBER))
        return a | b;
    const gs_word_facts *first = &values->facts.items[a];
    const gs_word_facts *second = &values->facts.items[b];
    bool is_first = rank_in_sum(first) >= rank_in_sum(second);
    gs_word_facts sum = is_first ? *first : *second;
    const gs_word_facts *other = is_first ? second : first;
    sum.subtracted |= other->subtracted;
    sum.rounding = rounding_of_sum(first->rounding, second->rounding);
    bool has_rival = other->kind > GS_FROM_NUMBER;
    sum.doubts |= other->doubts | (has_rival ? GS_HAS_RIVAL : 0);
    /* In a + (b - a), the sum's pointer cancels. */
    bool may_cancel = sum.pointers & sum.subtracted || (sum.doubts & GS_HAS_RIVAL && sum.doubts & GS_HAS_SUBTRAHEND);
    if ((has_rival || may_cancel) && reaches_address)
        ask_host(values->state, sum.pointers | other->pointers);
    if (may_cancel || (has_rival && rank_in_sum(other) == rank_in_sum(&sum)))
        sum = (gs_word_facts){GS_FROM_UNCLEAR, sum.rounding, sum.doubts, .pointers = sum.pointers | other->pointers,
                              .subtracted = first->subtracted | second->subtracted};
    return gs_word_value_for(values, sum);
}

gs_word_value gs_word_mix(gs_word_values *values, gs_word_value a, gs_word_value b)
{
    if (a <= GS_WORD_LOWER_HALF && b <= GS_WORD_LOWER_HALF)
        return GS_WORD_NUMBER;
    const gs_word_facts *first = &values->facts.items[a];
    const gs_word_facts *second = &values->facts.items[b];
    uint64_t subtracted = first->subtracted | second->subtracted;
    return subtracted ? gs_word_value_for(values, (gs_word_facts){GS_FROM_NUMBER, .subtracted = subtracted})
                      : GS_WORD_NUMBER;
}

gs_word_value gs_word_negate(gs_word_values *values, gs_word_value a)
{
    gs_word_facts facts = values->facts.items[a];
    if (a == GS_WORD_CONSTANT)
        return a;
    return gs_word_value_for(values,
                             (gs_word_facts){GS_FROM_NUMBER,
                                             facts.rounding & GS_HAS_LOW_BITS ? GS_IS_ROUNDED_DOWN | GS_HAS_POINTER : 0,
                                             GS_HAS_SUBTRAHEND, .subtracted = facts.pointers | facts.subtracted});
}

/* A number may be a pointer that was put together in some other way. So it cannot take another's bounds. */
static gs_pointer_kind merged_kind(const gs_word_facts *low, const gs_word_facts *high)
{
    if ((low->kind == high->kind && low->id == high->id) || high->kind == GS_FROM_UNCLEAR)
        return high->kind;
    if (low->kind == GS_FROM_CONSTANT && high->kind <= GS_FROM_INPUT)
        return high->kind;
    return low->kind == GS_FROM_NUMBER ? GS_FROM_UNCLEAR : GS_FROM_SHADOW;
}

static gs_word_value merge_facts(gs_word_values *values, gs_word_value a, gs_word_value b)
{
    bool is_in_order = values->facts.items[a].kind <= values->facts.items[b].kind;
    const gs_word_facts *low = &values->facts.items[is_in_order ? a : b];
    const gs_word_facts *high = &values->facts.items[is_in_order ? b : a];
    gs_word_facts merged = {merged_kind(low, high), low->rounding | high->rounding, low->doubts | high->doubts,
                            .pointers = low->pointers | high->pointers,
                            .subtracted = low->subtracted | high->subtracted};
    bool is_one = merged.kind == GS_FROM_INPUT || merged.kind == GS_FROM_ROOT ||
                  (merged.kind == GS_FROM_SHADOW && low->kind == high->kind && low->id == high->id);
    merged.id = is_one ? high->id : 0;
    return gs_word_value_for(values, merged);
}

/* The same few pairs meet again and again. */
gs_word_value gs_word_merge(gs_word_values *values, gs_word_value a, gs_word_value b)
{
    if (a == b || (a | b) == GS_WORD_NUMBER)
        return a | b;
    gs_known_merge *known = &values->merges[(a * 37U + b) % GS_COUNT_OF(values->merges)];
    if (known->a != a || known->b != b || values->facts.count >= MAX_VALUES - 1)
        *known = (gs_known_merge){a, b, merge_facts(values, a, b)};
    return known->merged;
}

/* A callee may run again while what it has given is still in use, so only the kernel's own merges get a number. */
gs_word_value gs_word_of_merge(gs_word_values *values, gs_word_value merged, gs_pointer_merge place)
{
    gs_sass_state *state = values->state;
    gs_word_facts facts = values->facts.items[merged];
    if (facts.kind != GS_FROM_SHADOW || facts.id || gs_block_holding(state, place.instruction)->function)
        return merged;
    const gs_pointer_merge *known = state->merges;
    while (known < state->merges + state->merge_count &&
           (known->instruction != place.instruction || known->location != place.location ||
            known->is_before != place.is_before))
        known++;
    if (known == state->merges + GS_COUNT_OF(state->merges))
        return merged;
    if (known == state->merges + state->merge_count)
        state->merges[state->merge_count++] = place;
    state->steps[place.instruction].has_merge = true;
    facts.id = (uint32_t)(known - state->merges) + 1;
    return gs_word_value_for(values, facts);
}

uint64_t gs_objects_among(const gs_word_values *values, gs_word_value value)
{
    const gs_word_facts *facts = &values->facts.items[value];
    bool is_sure = facts->kind >= GS_FROM_INPUT && facts->kind <= GS_FROM_SHADOW && !(facts->doubts & GS_HAS_RIVAL) &&
                   !facts->subtracted && values->state->input_keys.count <= INPUT_BITS;
    uint64_t inputs = facts->pointers & ((UINT64_C(1) << INPUT_BITS) - 1);
    return is_sure ? inputs | (facts->pointers >> INPUT_BITS ? GS_LOADED_POINTER : 0) : 0;
}
