/* Follows pointers forward through registers, spills and calls, until nothing changes. Where two could be meant, it
 * never guesses: the choice is made at run time, or the access is checked by its address. */
#include <string.h>

#include "instrument/sass/analysis/definitions.h"
#include "instrument/sass/analysis/passes.h"
#include "instrument/sass/analysis/values.h"

enum { FIRST_RESULT_REGISTER = 4, LAST_RESULT_REGISTER = 15, LARGEST_ROUNDING = 16 };

/* After a guarded write, a location has one value for each side of the guard. */
typedef struct {
    uint32_t guard;
    gs_word_value sides[2];
} guarded_value;

/* The same, as a block leaves it. */
typedef struct {
    uint32_t location, guard;
    gs_word_value sides[2];
} kept_sides;

typedef GS_VECTOR(kept_sides) sides_list;

/* Blocks keep the values of 64 locations at a time, and only where the kernel writes any. The rest never change. */
enum { GROUP = 64, GROUP_BYTES = GROUP * sizeof(gs_word_value) };

typedef struct {
    gs_sass_state *state;
    gs_word_values values;
    size_t words;
    GS_VECTOR(uint32_t) groups; /* that blocks keep: the first location of each */
    gs_word_value **at_ends;    /* of each block; NULL until it has been visited */
    gs_word_value *room;        /* for those */
    gs_word_value **at_starts;  /* of those that a later block leads to */
    uint64_t *written;          /* by each function, with its callees */
    sides_list *sides_at_ends;  /* by location */
    bool *is_arithmetic;        /* by original instruction, once one like it has been visited */
    gs_word_value *now;
    guarded_value *guarded;
    uint64_t *is_guarded; /* a bit for each location whose entry there holds in this block */
} origin_finder;

static bool has_sides(const origin_finder *finder, unsigned location, uint32_t guard)
{
    return gs_bits_have(finder->is_guarded, location) && finder->guarded[location].guard == guard >> 1;
}

static gs_word_value read_location(const origin_finder *finder, unsigned location, uint32_t guard)
{
    return guard && has_sides(finder, location, guard) ? finder->guarded[location].sides[guard & 1]
                                                       : finder->now[location];
}

static inline void write_location(origin_finder *finder, unsigned location, uint32_t guard, gs_word_value value)
{
    guarded_value *guarded = &finder->guarded[location];
    if (!guard) {
        gs_bits_remove(finder->is_guarded, location);
        finder->now[location] = value;
        return;
    }
    if (!has_sides(finder, location, guard))
        *guarded = (guarded_value){guard >> 1, {finder->now[location], finder->now[location]}};
    gs_bits_add(finder->is_guarded, location);
    guarded->sides[guard & 1] = value;
    /* In `is_valid ? p + i : NULL`, null may as well have the bounds of p, as it does if p is an input. */
    const gs_word_facts *facts = &finder->values.facts.items[value];
    bool is_or_null = facts->kind == GS_FROM_SHADOW && facts->id && guarded->sides[~guard & 1] == GS_WORD_CONSTANT;
    finder->now[location] = is_or_null ? value : gs_word_merge(&finder->values, guarded->sides[0], guarded->sides[1]);
}

/* The compiler knows how a variable is aligned, and so may round just the index. */
static bool is_lower_half_of_argument(origin_finder *finder, size_t index, gs_sass_operand constant)
{
    constant.value += (int32_t)sizeof(uint32_t);
    int input = constant.bank ? GS_NONE : gs_sass_input_of(finder->state, index, &constant);
    return input != GS_NONE && gs_word_of_input(&finder->values, (uint32_t)input) != GS_WORD_NUMBER;
}

static gs_word_value read_term(origin_finder *finder, size_t index, const gs_sass_operand *term)
{
    gs_word_value value = GS_WORD_CONSTANT;
    if (term->kind == GS_SASS_REGISTER) {
        value = read_location(finder, term->reg, finder->state->flow.guards[index]);
    } else if (term->kind == GS_SASS_CONSTANT || finder->state->has_variables_in_code) {
        int input = gs_sass_input_of(finder->state, index, term);
        if (input != GS_NONE)
            value = gs_word_of_input(&finder->values, (uint32_t)input);
        else if (term->kind == GS_SASS_CONSTANT)
            value = is_lower_half_of_argument(finder, index, *term) ? GS_WORD_LOWER_HALF : GS_WORD_UNCLEAR;
    }
    return term->is_negated ? gs_word_negate(&finder->values, value) : value;
}

/* Code that is generated at run time may have an address built in. */
static gs_word_value read_address_term(origin_finder *finder, size_t index, const gs_sass_operand *term)
{
    gs_word_value value = read_term(finder, index, term);
    return value == GS_WORD_CONSTANT && term->kind == GS_SASS_IMMEDIATE && term->value > 0 ? GS_WORD_UNCLEAR : value;
}

static inline gs_word_value mix_operand(origin_finder *finder, size_t index, gs_word_value value,
                                        gs_sass_operand operand)
{
    if (operand.kind == GS_SASS_CONSTANT) {
        operand.value += (int32_t)((operand.count - 1) * sizeof(uint32_t));
        return gs_word_mix(&finder->values, value, read_term(finder, index, &operand));
    }
    for (unsigned count = operand.reg < GS_SASS_P0 ? gs_registers_in(&operand) : 0; count--; operand.reg++)
        if (finder->now[operand.reg] > GS_WORD_LOWER_HALF)
            value = gs_word_mix(&finder->values, value, read_term(finder, index, &operand));
    return value;
}

static gs_word_value product_of(origin_finder *finder, size_t index)
{
    const gs_sass_instruction *instruction = &finder->state->flow.instructions[index];
    gs_word_value value = mix_operand(finder, index, GS_WORD_NUMBER, instruction->sources[0]);
    return mix_operand(finder, index, value, instruction->sources[instruction->operation == GS_SASS_SHIFT_ADD ? 2 : 1]);
}

static unsigned pointer_in(origin_finder *finder, size_t index, const gs_sass_operand *operand)
{
    gs_word_value value = read_term(finder, index, operand);
    return finder->values.facts.items[value].rounding & GS_HAS_POINTER;
}

/* With its tag masked off, from another lane, or to the window of shared memory. */
static bool may_give_pointer(const gs_sass_instruction *instruction)
{
    return instruction->operation == GS_SASS_LOGIC || instruction->flags & GS_SASS_CROSSES_LANES ||
           instruction->operation == GS_SASS_READ_SPECIAL;
}

static bool reads_pointer(const origin_finder *finder, size_t index)
{
    bool is_found = false;
    GS_EACH_READ (reg, finder->state->flow.registers[index])
        is_found |= finder->now[*reg] > GS_WORD_LOWER_HALF;
    return is_found;
}

/* A stand-in's model knows where a mask gives a pointer, so there a masked number stays one. */
static gs_word_value computed_value(origin_finder *finder, size_t index)
{
    const gs_sass_instruction *instruction = &finder->state->flow.instructions[index];
    if (instruction->access_count)
        return GS_WORD_NUMBER;
    bool is_logic = instruction->operation == GS_SASS_LOGIC;
    /* A table that makes ones from zeroes is a complement, which can start a subtraction. */
    bool is_complement = is_logic && instruction->detail & 1;
    gs_word_value value = GS_WORD_NUMBER;
    for (size_t i = 0; i < instruction->source_count; i++) {
        gs_sass_operand source = instruction->sources[i];
        bool is_plain_number =
            source.kind == GS_SASS_REGISTER && source.count == 1 && finder->now[source.reg] <= GS_WORD_UNCLEAR;
        if (is_plain_number || source.kind == GS_SASS_IMMEDIATE)
            continue;
        source.is_negated |= is_complement;
        value = mix_operand(finder, index, value, source);
    }
    if (!may_give_pointer(instruction))
        return value;
    gs_word_facts facts = finder->values.facts.items[value];
    const gs_sass_operand *mask = &instruction->sources[1];
    if (is_logic && mask->kind == GS_SASS_IMMEDIATE && mask->value >= -LARGEST_ROUNDING &&
        mask->value < LARGEST_ROUNDING)
        facts.rounding =
            mask->value < 0 ? GS_IS_ROUNDED_DOWN | pointer_in(finder, index, instruction->sources) : GS_HAS_LOW_BITS;
    if (is_complement)
        facts.doubts = GS_HAS_SUBTRAHEND;
    else if (!is_logic || !finder->state->variant->stand_in || reads_pointer(finder, index))
        facts.kind = GS_FROM_UNCLEAR;
    return gs_word_value_for(&finder->values, facts);
}

static gs_pointer_source source_of(const origin_finder *finder, gs_word_value value, unsigned location)
{
    const gs_word_facts *facts = &finder->values.facts.items[value];
    return facts->kind == GS_FROM_SHADOW ? (gs_pointer_source){GS_FROM_SHADOW, location, (uint8_t)facts->id}
                                         : (gs_pointer_source){facts->kind, .id = facts->id};
}

static gs_word_value sum_of(origin_finder *finder, size_t index, const gs_definition *definition,
                            gs_pointer_write *write)
{
    gs_word_value sum = definition->has_product ? product_of(finder, index) : GS_WORD_CONSTANT;
    unsigned shadowed = 0;
    for (size_t i = 0; i < definition->term_count; i++) {
        gs_word_value term = (write ? read_address_term : read_term)(finder, index, &definition->terms[i]);
        if (finder->values.facts.items[term].kind == GS_FROM_SHADOW)
            shadowed = definition->terms[i].reg;
        sum = gs_word_add(&finder->values, sum, term, write);
    }
    if (write)
        write->sources[0] = source_of(finder, sum, shadowed);
    return sum;
}

static gs_word_value defined_value(origin_finder *finder, size_t index, const gs_definition *definition,
                                   gs_pointer_write *write)
{
    if (definition->kind == GS_DEFINED_BY_SUM)
        return sum_of(finder, index, definition, write);
    if (definition->kind != GS_DEFINED_BY_SELECTION) {
        gs_word_value value = write ? gs_word_of_root(&finder->values, write) : GS_WORD_NUMBER;
        if (write)
            write->sources[0] = source_of(finder, value, 0);
        return value;
    }
    gs_word_value choices[2];
    for (size_t i = 0; i < 2; i++) {
        choices[i] = (write ? read_address_term : read_term)(finder, index, &definition->terms[i]);
        if (write)
            write->sources[i] = source_of(finder, choices[i], definition->terms[i].reg);
    }
    return gs_word_merge(&finder->values, choices[0], choices[1]);
}

static void describe_checks(origin_finder *finder, size_t index)
{
    const gs_sass_step *step = &finder->state->steps[index];
    for (gs_sass_check *check = step->checks; check < step->checks + step->check_count; check++) {
        gs_definition upper = gs_address_half(check->access, true);
        gs_definition lower = gs_address_half(check->access, false);
        gs_pointer_write address = {0};
        gs_word_value whole = sum_of(finder, index, &upper, &address);
        check->source = address.sources[0];
        check->objects = gs_objects_among(&finder->values, whole);
        gs_word_value value = sum_of(finder, index, &lower, NULL);
        check->is_rounded =
            check->access->access != GS_ACCESS_WRITE && finder->values.facts.items[value].rounding & GS_IS_ROUNDED_DOWN;
    }
}

/* Most instructions of a large kernel make numbers from numbers. */
static bool step_over_arithmetic(origin_finder *finder, size_t index)
{
    const gs_sass_flow *flow = &finder->state->flow;
    if (!finder->is_arithmetic[flow->originals[index]] || reads_pointer(finder, index))
        return false;
    GS_EACH_WRITTEN (reg, flow->registers[index])
        if (*reg < GS_SASS_P0)
            write_location(finder, *reg, flow->guards[index], GS_WORD_NUMBER);
    return true;
}

static void step_forward(origin_finder *finder, size_t index)
{
    const gs_sass_instruction *instruction = &finder->state->flow.instructions[index];
    const gs_sass_step *step = &finder->state->steps[index];
    uint32_t guard = finder->state->flow.guards[index];
    describe_checks(finder, index);
    gs_definition definitions[GS_MAX_DEFINITIONS];
    gs_word_value values[GS_MAX_DEFINITIONS];
    size_t count = gs_definitions_of(finder->state, index, definitions);
    for (size_t word = 0, written = 0; word < count; word++)
        values[word] = defined_value(finder, index, &definitions[word],
                                     step->address_words >> word & 1 ? &step->writes[written++] : NULL);
    for (size_t word = 0; word + 1 < count; word += 2)
        if (definitions[word].kind >= GS_DEFINED_BY_LOAD && (step->address_words >> word & 3) == 2)
            values[word] = GS_WORD_LOWER_HALF;
    finder->is_arithmetic[finder->state->flow.originals[index]] =
        !count && !instruction->access_count && !finder->state->flow.registers[index].reads_constant &&
        !may_give_pointer(instruction);
    for (size_t i = count > 0; i < instruction->result_count; i++) {
        const gs_sass_operand *result = &instruction->results[i];
        unsigned registers = result->reg < GS_SASS_P0 ? gs_registers_in(result) : 0;
        gs_word_value value = registers ? computed_value(finder, index) : 0;
        for (unsigned k = 0; k < registers; k++)
            write_location(finder, result->reg + k, guard, value);
    }
    for (size_t word = 0; word < count; word++) {
        const gs_definition *definition = &definitions[word];
        write_location(finder, definition->location, guard, values[word]);
        bool chooses = guard ? definition->term_count == 1 && definition->terms[0].kind == GS_SASS_CONSTANT &&
                                   !definition->has_product
                             : definition->kind == GS_DEFINED_BY_SELECTION;
        gs_word_value *now = &finder->now[definition->location];
        if (chooses && step->address_words >> word & 1)
            *now = gs_word_of_merge(&finder->values, *now,
                                    (gs_pointer_merge){(uint32_t)index, definition->location, false});
    }
}

static void find_written(origin_finder *finder)
{
    const gs_sass_state *state = finder->state;
    const gs_sass_flow *flow = &state->flow;
    finder->written = GS_NEW(state->arena, uint64_t, finder->words * flow->function_count);
    GS_EACH (const gs_sass_block, block, flow->blocks) {
        uint64_t *written = finder->written + finder->words * block->function;
        if (!block->function || !block->is_reachable)
            continue;
        gs_definition spills[GS_MAX_DEFINITIONS];
        for (size_t i = block->first; i < block->end && state->stack_words; i++)
            for (size_t k = flow->instructions[i].operation == GS_SASS_STORE ? gs_definitions_of(state, i, spills) : 0;
                 k--;)
                gs_bits_add(written, spills[k].location);
        gs_bits_add_all(written, block->written.bits, GS_REGISTER_SET_WORDS);
        for (unsigned reg = FIRST_RESULT_REGISTER; block->calls_outside && reg <= LAST_RESULT_REGISTER; reg++)
            gs_bits_add(written, reg);
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        GS_EACH (const gs_sass_block, block, flow->blocks)
            GS_EACH (const gs_sass_edge, edge, block->successors)
                if (edge->kind == GS_EDGE_CALL)
                    has_grown |= gs_bits_add_all(
                        finder->written + finder->words * block->function,
                        finder->written + finder->words * flow->blocks.items[edge->to].function, finder->words);
    }
}

static const uint64_t *written_in(const origin_finder *finder, uint32_t block)
{
    return finder->written + finder->words * finder->state->flow.blocks.items[block].function;
}

static void find_groups(origin_finder *finder)
{
    const gs_sass_state *state = finder->state;
    uint64_t *written = GS_NEW(state->arena, uint64_t, finder->words);
    gs_bits_add(written, FIRST_RESULT_REGISTER);
    GS_EACH (const gs_sass_block, block, state->flow.blocks)
        gs_bits_add_all(written, block->written.bits, GS_REGISTER_SET_WORDS);
    written[GS_SASS_P0 / GROUP] &= (UINT64_C(1) << GS_SASS_P0 % GROUP) - 1;
    for (size_t location = GS_SASS_REGISTERS; location < gs_location_count(state); location++)
        gs_bits_add(written, location);
    for (uint32_t word = 0; word < finder->words; word++)
        if (written[word])
            *GS_PUSH(state->arena, finder->groups) = word * GROUP;
}

static void keep_values(const origin_finder *finder, gs_word_value *kept)
{
    for (size_t i = 0; i < finder->groups.count; i++)
        memcpy(kept + i * GROUP, finder->now + finder->groups.items[i], GROUP_BYTES);
}

static void take_values(origin_finder *finder, const gs_word_value *kept)
{
    for (size_t i = 0; i < finder->groups.count; i++)
        memcpy(finder->now + finder->groups.items[i], kept + i * GROUP, GROUP_BYTES);
}

/* A bit for each location of a kept group that has another value now. Few do, so this compares many at a time. */
static uint64_t differences(const origin_finder *finder, const gs_word_value *kept, size_t group)
{
    enum { BYTE_BITS = 8 };
    const uint64_t gathers_low_bits = UINT64_C(0x0102040810204080);
    const gs_word_value *now = finder->now + finder->groups.items[group];
    uint8_t differs[GROUP];
    for (size_t i = 0; i < GROUP; i++)
        differs[i] = now[i] != kept[group * GROUP + i];
    uint64_t all = 0;
    for (size_t i = 0; i < GROUP; i += BYTE_BITS) {
        uint64_t bytes;
        memcpy(&bytes, differs + i, sizeof bytes);
        all |= bytes * gathers_low_bits >> (GROUP - BYTE_BITS) << i;
    }
    return all;
}

/* Words of the stack always count as live. */
static uint64_t stack_in(uint32_t first)
{
    return first >= GS_SASS_REGISTERS          ? UINT64_MAX
           : first + GROUP > GS_SASS_REGISTERS ? UINT64_MAX << GS_SASS_REGISTERS % GROUP
                                               : 0;
}

static uint64_t live_in(const origin_finder *finder, size_t block, uint32_t first)
{
    return stack_in(first) | (first < GS_SASS_REGISTERS ? finder->state->live[block].bits[first / GROUP] : 0);
}

static void merge_live(origin_finder *finder, uint32_t block, const gs_word_value *kept)
{
    const gs_sass_block *entered = &finder->state->flow.blocks.items[block];
    bool is_forward = gs_sass_is_entered_forward(entered);
    for (size_t group = 0; group < finder->groups.count; group++) {
        uint32_t first = finder->groups.items[group];
        for (uint64_t left = differences(finder, kept, group) & live_in(finder, block, first); left; left &= left - 1) {
            size_t i = (size_t)__builtin_ctzll(left);
            gs_word_value *now = &finder->now[first + i];
            *now = gs_word_merge(&finder->values, *now, kept[group * GROUP + i]);
            if (is_forward)
                *now = gs_word_of_merge(&finder->values, *now,
                                        (gs_pointer_merge){entered->first, (uint16_t)(first + i), true});
        }
    }
}

static void take_written(origin_finder *finder, uint32_t end, bool merges)
{
    for (size_t group = 0; group < finder->groups.count; group++) {
        uint32_t first = finder->groups.items[group];
        for (uint64_t left = written_in(finder, end)[first / GROUP]; left; left &= left - 1) {
            size_t i = (size_t)__builtin_ctzll(left);
            gs_word_value value = finder->at_ends[end][group * GROUP + i];
            /* The next call would overwrite a root's slot, so the bounds move to the location's own. */
            if (finder->values.facts.items[value].kind == GS_FROM_ROOT)
                value = gs_word_merge(&finder->values, value, GS_WORD_CONSTANT);
            finder->now[first + i] = merges ? gs_word_merge(&finder->values, finder->now[first + i], value) : value;
        }
    }
}

/* What a callee writes comes back with its return. The rest goes around it, so that its callers do not mix. */
static bool return_from_call(origin_finder *finder, const gs_sass_block *block, const gs_sass_block *caller)
{
    bool has_returned = caller->calls_outside;
    for (unsigned reg = FIRST_RESULT_REGISTER; caller->calls_outside && reg <= LAST_RESULT_REGISTER; reg++)
        finder->now[reg] = GS_WORD_UNCLEAR;
    GS_EACH (const gs_sass_edge, edge, block->predecessors) {
        if (edge->kind != GS_EDGE_RETURN || !finder->at_ends[edge->from])
            continue;
        take_written(finder, edge->from, has_returned);
        has_returned = true;
    }
    return has_returned;
}

/* Returns false if nothing has reached the block yet. */
static bool enter_block(origin_finder *finder, uint32_t index)
{
    const gs_sass_flow *flow = &finder->state->flow;
    const gs_sass_block *block = &flow->blocks.items[index];
    bool is_reached = !index;
    bool closes_cycle = false;
    GS_EACH (const gs_sass_edge, edge, block->predecessors) {
        if (edge->kind == GS_EDGE_OVER_CALL && finder->at_ends[edge->from]) {
            take_values(finder, finder->at_ends[edge->from]);
            is_reached = return_from_call(finder, block, &flow->blocks.items[edge->from]);
        }
    }
    GS_EACH (const gs_sass_edge, edge, block->predecessors) {
        closes_cycle |= edge->from >= index;
        if (edge->kind >= GS_EDGE_RETURN || !finder->at_ends[edge->from])
            continue;
        if (is_reached)
            merge_live(finder, index, finder->at_ends[edge->from]);
        else
            take_values(finder, finder->at_ends[edge->from]);
        is_reached = true;
    }
    if (!is_reached || !closes_cycle)
        return is_reached;
    /* Here the values may only grow vaguer, so that the search ends. */
    if (finder->at_starts[index])
        merge_live(finder, index, finder->at_starts[index]);
    else
        finder->at_starts[index] = gs_arena_alloc(finder->state->arena, finder->groups.count, GROUP_BYTES);
    keep_values(finder, finder->at_starts[index]);
    return true;
}

/* Returns false if the list has no sides for the same location and guard. */
static bool merge_sides(origin_finder *finder, kept_sides *merged, const sides_list *list)
{
    GS_EACH (const kept_sides, other, *list) {
        if (other->location != merged->location || other->guard != merged->guard)
            continue;
        for (size_t i = 0; i < 2; i++)
            merged->sides[i] = gs_word_merge(&finder->values, merged->sides[i], other->sides[i]);
        return true;
    }
    return false;
}

/* The compiler may work out an address under a guard, and use it some branches later. */
static void take_sides(origin_finder *finder, const gs_sass_block *block)
{
    if (!gs_sass_is_entered_forward(block))
        return;
    GS_EACH (const kept_sides, first, finder->sides_at_ends[block->predecessors.items[0].from]) {
        kept_sides merged = *first;
        bool is_kept =
            gs_bits_have(finder->state->live[block - finder->state->flow.blocks.items].bits, first->location);
        for (size_t i = 1; i < block->predecessors.count && is_kept; i++)
            is_kept = merge_sides(finder, &merged, &finder->sides_at_ends[block->predecessors.items[i].from]);
        if (!is_kept)
            continue;
        finder->guarded[first->location] = (guarded_value){merged.guard, {merged.sides[0], merged.sides[1]}};
        gs_bits_add(finder->is_guarded, first->location);
    }
}

/* Returns whether they have changed. */
static bool keep_sides(origin_finder *finder, uint32_t index)
{
    sides_list *list = &finder->sides_at_ends[index];
    size_t count = 0;
    bool has_changed = false;
    GS_EACH_BIT(reg, finder->is_guarded, GS_REGISTER_SET_WORDS)
    {
        const guarded_value *guarded = &finder->guarded[reg];
        if (reg >= GS_SASS_URZ || guarded->sides[0] == guarded->sides[1])
            continue;
        kept_sides kept = {(uint32_t)reg, guarded->guard, {guarded->sides[0], guarded->sides[1]}};
        if (count == list->count)
            *GS_PUSH(finder->state->arena, *list) = (kept_sides){0};
        has_changed |= memcmp(&list->items[count], &kept, sizeof kept) != 0;
        list->items[count++] = kept;
    }
    has_changed |= count != list->count;
    list->count = count;
    return has_changed;
}

/* Keeps the block's values, and returns whether any that is still needed has changed. */
static bool leave_block(origin_finder *finder, uint32_t index)
{
    const gs_sass_state *state = finder->state;
    gs_word_value *before = finder->at_ends[index];
    bool has_changed = keep_sides(finder, index) || !before;
    for (size_t group = 0; group < finder->groups.count && !has_changed; group++) {
        uint32_t first = finder->groups.items[group];
        uint64_t live = stack_in(first);
        GS_EACH (const gs_sass_edge, edge, state->flow.blocks.items[index].successors)
            live |= live_in(finder, edge->to, first);
        has_changed = differences(finder, before, group) & live;
    }
    finder->at_ends[index] = finder->room + index * finder->groups.count * GROUP;
    keep_values(finder, finder->at_ends[index]);
    return has_changed;
}

__attribute__((flatten)) void gs_sass_find_origins(gs_sass_state *state)
{
    const gs_sass_flow *flow = &state->flow;
    size_t locations = gs_location_count(state);
    origin_finder finder = {state,
                            .words = (locations + 63) / 64,
                            .at_ends = GS_NEW(state->arena, gs_word_value *, flow->blocks.count),
                            .at_starts = GS_NEW(state->arena, gs_word_value *, flow->blocks.count),
                            .sides_at_ends = GS_NEW(state->arena, sides_list, flow->blocks.count),
                            .now = GS_NEW(state->arena, gs_word_value, locations + GROUP),
                            .guarded = GS_NEW(state->arena, guarded_value, locations)};
    finder.is_arithmetic = GS_NEW(state->arena, bool, flow->count);
    finder.is_guarded = GS_NEW(state->arena, uint64_t, finder.words);
    gs_word_values_begin(&finder.values, state);
    find_written(&finder);
    find_groups(&finder);
    finder.room = gs_arena_alloc_unzeroed(state->arena, flow->blocks.count * finder.groups.count, GROUP_BYTES);
    bool *is_waiting = GS_NEW(state->arena, bool, flow->blocks.count);
    is_waiting[0] = true;
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        for (uint32_t index = 0; index < flow->blocks.count; index++) {
            const gs_sass_block *block = &flow->blocks.items[index];
            if (!is_waiting[index])
                continue;
            is_waiting[index] = false;
            if (!enter_block(&finder, index))
                continue;
            memset(finder.is_guarded, 0, finder.words * sizeof *finder.is_guarded);
            take_sides(&finder, block);
            for (size_t i = block->first; i < block->end; i++)
                if (!step_over_arithmetic(&finder, i))
                    step_forward(&finder, i);
            if (!leave_block(&finder, index))
                continue;
            GS_EACH (const gs_sass_edge, edge, block->successors) {
                is_waiting[edge->to] = true;
                goes_on |= edge->to <= index;
            }
        }
    }
}
