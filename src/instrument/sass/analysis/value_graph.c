/* The graph's variables are the predicates, and those registers and spilled words that the code uses. Its first blocks
 * are the flow's. */
#include "instrument/sass/analysis/value_graph.h"

#include <string.h>

#include "instrument/sass/analysis/constants.h"
#include "instrument/sass/analysis/definitions.h"
#include "instrument/sass/analysis/modifiers.h"

enum {
    PREDICATES_IN_FILE = GS_SASS_PT - GS_SASS_P0,
    FIRST_RESULT = 4, /* of a function of the driver's, which returns at most a pair */
    OPCODE_BITS = 9,
    CALL_ABSOLUTE = 0x143,
    BRANCH_MODE_BIT = 32,
    BRANCH_IF_DIVERGENT = 2, /* and the next is if convergent */
    PERMUTATION_MODE_BIT = 72,
};

/* The fields of ISETP. Its relation has the bits of gs_word_test.orders. */
enum { IS_EXTENDED_BIT = 72, IS_SIGNED_BIT = 73, COMBINATION_BIT = 74, RELATION_BIT = 76, BY_AND = 0, BY_OR = 1 };

typedef struct {
    const gs_sass_state *state;
    gs_instruction_marker *mark;
    gs_dependence_graph graph;
    gs_constant_reader constants;
    gs_index_tracer pointer_tracer; /* with a limit on effort of its own */
    uint16_t *variables;            /* by location; 0 until it is used */
    uint32_t *known_steps;          /* by original instruction: a step that serves for its like, from 1 */
    bool has_code_pointers, only_asserts;
    const gs_sass_instruction *instruction;
    uint8_t guard;
} translator;

static uint32_t variable_of(translator *at, unsigned location)
{
    if (location >= GS_SASS_P0 && location < GS_SASS_REGISTERS)
        return location < GS_SASS_UP0 ? location - GS_SASS_P0 : location - GS_SASS_UP0 + PREDICATES_IN_FILE;
    if (!at->variables[location])
        at->variables[location] = (uint16_t)at->graph.variable_count++;
    return at->variables[location];
}

static void write_operand(translator *at, const gs_sass_operand *result)
{
    for (unsigned i = 0, count = gs_registers_in(result); i < count; i++)
        gs_graph_write(&at->graph, variable_of(at, result->reg + i));
}

static void read_operand(translator *at, const gs_sass_operand *source, gs_reading reading)
{
    if (source->is_negated && (reading == GS_READ_COPY || reading == GS_READ_ADDEND))
        reading = GS_READ_BITWISE;
    if (source->kind == GS_SASS_CONSTANT) {
        gs_read_constant(&at->constants, at->instruction, source, reading);
        reading = GS_READ_WHOLE;
    }
    for (unsigned i = 0, count = gs_registers_in(source); i < count; i++)
        gs_graph_read(&at->graph, variable_of(at, source->reg + i), reading);
}

/* Whether the address is just the input that it is checked against, plus the instruction's offset. */
static bool is_direct(translator *at, const gs_sass_check *check)
{
    const gs_plan *plan = at->state->plan;
    const gs_sass_access *access = check->access;
    if (check->source.kind != GS_FROM_INPUT || !gs_is_argument(&plan->inputs.items[check->source.id]) ||
        gs_registers_in(&access->base) != 2 || gs_registers_in(&access->uniform))
        return false;
    uint32_t offset = gs_packed_offset_of(plan, check->source.id);
    size_t index = (size_t)(at->instruction - at->state->flow.instructions);
    return gs_holds_parameter_word(&at->pointer_tracer, index, access->base.reg, offset) &&
           gs_holds_parameter_word(&at->pointer_tracer, index, access->base.reg + 1U, offset + sizeof(uint32_t));
}

static void add_check(translator *at, gs_sass_check *check)
{
    const gs_sass_access *access = check->access;
    check->graph_step = (uint32_t)at->graph.steps.count;
    gs_reading reading = access->space == GS_SPACE_GLOBAL ? GS_READ_ADDRESS : GS_READ_WHOLE;
    gs_graph_add_step(&at->graph, GS_STEP_IS_CHECKED, at->guard);
    if (!is_direct(at, check))
        read_operand(at, &access->base, reading);
    read_operand(at, &access->uniform, reading);
    read_operand(at, &access->condition, GS_READ_WHOLE);
    read_operand(at, &access->length, GS_READ_WHOLE);
}

/* In its uniform version too. */
static bool has_name(const gs_sass_instruction *instruction, const char *name)
{
    const char *own = instruction->name + (instruction->name[0] == 'U');
    return own[0] == name[0] && strcmp(own, name) == 0;
}

static bool compares_integers(const gs_sass_instruction *instruction)
{
    return instruction->results[0].reg >= GS_SASS_P0 && instruction->operation == GS_SASS_OTHER &&
           has_name(instruction, "ISETP");
}

static bool tests_for_null(const gs_sass_instruction *instruction)
{
    uint64_t orders = gs_sass_field(instruction->word, RELATION_BIT, 3);
    return (orders == GS_IS_EQUAL || orders == (GS_IS_BELOW | GS_IS_ABOVE)) &&
           (gs_is_zero_register(&instruction->sources[0]) || gs_is_zero_register(&instruction->sources[1])) &&
           compares_integers(instruction);
}

/* Only a comparison of one word with a constant is noted. */
static void note_comparison(translator *at)
{
    const gs_sass_instruction *instruction = at->instruction;
    const gs_sass_operand *sources = instruction->sources;
    bool is_swapped = gs_is_zero_register(&sources[0]);
    const gs_sass_operand *word = &sources[is_swapped];
    const gs_sass_operand *constant = &sources[!is_swapped];
    bool is_followed = gs_registers_in(word) || (word->kind == GS_SASS_CONSTANT && !word->bank &&
                                                 word->value >= (int32_t)at->state->flow.kernel->parameter_base);
    if (!is_followed || word->count != 1 || (!gs_is_zero_register(constant) && constant->kind != GS_SASS_IMMEDIATE) ||
        !gs_registers_in(instruction->results) || gs_sass_field(instruction->word, IS_EXTENDED_BIT, 1))
        return;
    uint8_t orders = (uint8_t)gs_sass_field(instruction->word, RELATION_BIT, 3);
    if (is_swapped && !(orders & GS_IS_BELOW) != !(orders & GS_IS_ABOVE))
        orders ^= GS_IS_BELOW | GS_IS_ABOVE;
    uint64_t combination = gs_sass_field(instruction->word, COMBINATION_BIT, 2);
    bool is_alone = gs_sass_is_fixed(sources[2].reg) && combination == (sources[2].is_negated ? BY_OR : BY_AND);
    gs_word_test test = {gs_is_zero_register(constant) ? 0 : (uint32_t)constant->value, orders,
                         gs_sass_field(instruction->word, IS_SIGNED_BIT, 1)};
    gs_graph_compare(&at->graph,
                     (gs_graph_comparison){test, is_alone || combination == BY_AND, is_alone || combination == BY_OR});
}

/* Moves and additions are often multiplications by 0 or 1. */
static gs_reading reading_in_product(const gs_sass_instruction *instruction, size_t position)
{
    const gs_sass_operand *factor = &instruction->sources[1];
    if (gs_only_copies(instruction))
        return GS_READ_COPY;
    if (instruction->sources[2].count > instruction->results[0].count)
        return GS_READ_WHOLE;
    return position >= 2 || (factor->kind == GS_SASS_IMMEDIATE && factor->value == 1) ? GS_READ_ADDEND : GS_READ_WHOLE;
}

/* A flag is often kept in the low half of a register, whose upper half is left as it was. */
static gs_reading reading_in_permutation(uint32_t selector, unsigned source)
{
    bool reaches_low_half = false;
    bool reads_upper_half = false;
    for (unsigned byte = 0; byte < sizeof(uint32_t); byte++, selector >>= 4) {
        reaches_low_half |= (selector >> 2 & 1) == source && byte < 2;
        reads_upper_half |= (selector >> 2 & 1) == source && selector & 2;
    }
    return !reaches_low_half ? GS_READ_FOR_UPPER_HALF : reads_upper_half ? GS_READ_WHOLE : GS_READ_LOW_HALF;
}

static bool is_plain_permutation(const gs_sass_instruction *instruction)
{
    return instruction->sources[1].kind == GS_SASS_IMMEDIATE && has_name(instruction, "PRMT") &&
           !gs_sass_field(instruction->word, PERMUTATION_MODE_BIT, 3);
}

static gs_reading reading_of(const gs_sass_instruction *instruction, size_t position)
{
    const gs_sass_operand *sources = instruction->sources;
    switch (instruction->operation) {
    case GS_SASS_MOVE:
        return position ? GS_READ_WHOLE : GS_READ_COPY;
    case GS_SASS_SELECT:
        return position < 2 ? GS_READ_COPY : GS_READ_WHOLE;
    case GS_SASS_ADD:
        return GS_READ_ADDEND;
    case GS_SASS_MULTIPLY_ADD:
        return reading_in_product(instruction, position);
    case GS_SASS_SHIFT_ADD:
        return position == 1 || position >= 3 ? GS_READ_ADDEND : GS_READ_WHOLE;
    case GS_SASS_LOGIC:
        if (position == 0 && gs_is_masking(instruction))
            return gs_reading_under_mask((uint32_t)sources[1].value, 32);
        return position < 3 ? GS_READ_BITWISE : GS_READ_WHOLE;
    default:
        if (is_plain_permutation(instruction))
            return reading_in_permutation((uint32_t)sources[1].value, position != 0);
        return position < 2 && tests_for_null(instruction) ? GS_READ_NULL_TEST : GS_READ_WHOLE;
    }
}

/* Each word has a step of its own, since a seed may be loaded along with a size. */
static void add_copies(translator *at, const gs_definition *words, size_t count)
{
    for (const gs_definition *word = words; word < words + count; word++) {
        gs_graph_add_step(&at->graph, word->has_product ? 0 : GS_STEP_COPIES, at->guard);
        gs_graph_write(&at->graph, variable_of(at, word->location));
        read_operand(at, word->terms, GS_READ_COPY);
        /* A narrow spill leaves the rest of its word. */
        if (word->has_product)
            gs_graph_read(&at->graph, variable_of(at, word->location), GS_READ_WHOLE);
    }
}

/* Returns false unless it is a wide move, a spill or a refill. */
static bool add_as_copies(translator *at, size_t index)
{
    const gs_sass_instruction *instruction = at->instruction;
    bool is_local = instruction->access_count && instruction->accesses[0].space == GS_SPACE_LOCAL;
    if (!is_local && (instruction->operation != GS_SASS_MOVE || instruction->results[0].count == 1))
        return false;
    gs_definition words[GS_MAX_DEFINITIONS];
    size_t count = gs_definitions_of(at->state, index, words);
    if (!count || words->kind != GS_DEFINED_BY_SUM)
        return false;
    add_copies(at, words, count);
    return true;
}

/* P2R and R2P name all predicates, but move only those in a mask. */
static bool add_as_packing(translator *at)
{
    const gs_sass_instruction *instruction = at->instruction;
    bool packs = instruction->sources[0].count == PREDICATES_IN_FILE;
    const gs_sass_operand *file = packs ? instruction->sources : instruction->results;
    const gs_sass_operand *mask = &instruction->sources[1 + packs];
    if (file->count != PREDICATES_IN_FILE || file->reg < GS_SASS_P0 || mask->kind != GS_SASS_IMMEDIATE)
        return false;
    gs_graph_add_step(&at->graph, 0, at->guard);
    if (packs)
        write_operand(at, instruction->results);
    for (unsigned i = 0; i < PREDICATES_IN_FILE; i++) {
        if (mask->value >> i & 1 && packs)
            gs_graph_read(&at->graph, variable_of(at, file->reg + i), GS_READ_WHOLE);
        else if (mask->value >> i & 1)
            gs_graph_write(&at->graph, variable_of(at, file->reg + i));
    }
    read_operand(at, &instruction->sources[packs], GS_READ_WHOLE);
    return true;
}

/* The compiler also votes just to move a predicate into a uniform one. It is a vote's mask that shows which threads are
 * active. */
static bool only_votes(const gs_sass_instruction *instruction)
{
    return !gs_registers_in(instruction->results) && strncmp(instruction->name, "VOTE", strlen("VOTE")) == 0;
}

/* The decoder lists PLOP3's third source in both files, if it is a uniform one. */
static bool is_read(const gs_sass_instruction *instruction, size_t position)
{
    const gs_sass_operand *source = &instruction->sources[position];
    return (source->kind == GS_SASS_CONSTANT || gs_registers_in(source)) &&
           !(position == 2 && instruction->source_count == 4 && source[1].reg >= GS_SASS_UP0 &&
             has_name(instruction, "PLOP3"));
}

static void add_computation(translator *at, const gs_sass_check *check)
{
    const gs_sass_instruction *instruction = at->instruction;
    bool varies = instruction->flags & GS_SASS_VARIES && !only_votes(instruction);
    unsigned flags = varies ? GS_STEP_VARIES : instruction->flags & GS_SASS_CROSSES_LANES ? GS_STEP_CROSSES_LANES : 0;
    gs_graph_add_step(&at->graph, flags | (gs_only_copies(instruction) ? GS_STEP_COPIES : 0), at->guard);
    if (check && check->is_checked)
        gs_graph_load_through(&at->graph, at->state->plan, check->objects);
    if (compares_integers(instruction))
        note_comparison(at);
    for (size_t i = 0; i < instruction->result_count; i++)
        write_operand(at, &instruction->results[i]);
    for (size_t i = 0; i < instruction->source_count && !varies; i++)
        if (is_read(instruction, i))
            read_operand(at, &instruction->sources[i], reading_of(instruction, i));
}

static unsigned branch_mode(const gs_sass_instruction *instruction)
{
    return instruction->operation == GS_SASS_BRANCH ? (unsigned)gs_sass_field(instruction->word, BRANCH_MODE_BIT, 2)
                                                    : 0;
}

/* The literal that holds when a change of flow does not happen, if one predicate alone decides that. */
static uint32_t literal_if_passed(translator *at)
{
    const gs_sass_instruction *instruction = at->instruction;
    uint32_t literal = at->guard;
    for (size_t i = 0; i < instruction->source_count; i++) {
        const gs_sass_operand *source = &instruction->sources[i];
        if (source->reg < GS_SASS_P0 || (gs_sass_is_fixed(source->reg) && !source->is_negated))
            continue;
        if (literal || gs_sass_is_fixed(source->reg))
            return GS_NO_LITERAL;
        literal = gs_literal_of(variable_of(at, source->reg), source->is_negated);
    }
    /* BRA.U is taken only if all threads take it. */
    bool is_uniform = literal && gs_predicate_of(literal) >= PREDICATES_IN_FILE;
    return literal && branch_mode(instruction) <= is_uniform ? literal ^ 1 : GS_NO_LITERAL;
}

static uint32_t literal_if_taken(translator *at)
{
    uint32_t passed = literal_if_passed(at);
    return passed ? passed ^ 1 : at->guard;
}

/* The address that a call or a return goes to is left out: its edges stand for it. */
static void add_branch(translator *at, unsigned flags)
{
    const gs_sass_instruction *instruction = at->instruction;
    flags |= branch_mode(instruction) >= BRANCH_IF_DIVERGENT ? GS_STEP_VARIES : 0;
    gs_graph_add_step(&at->graph, GS_STEP_BRANCHES | flags, GS_NO_LITERAL);
    read_operand(at, &instruction->guard, GS_READ_WHOLE);
    for (size_t i = 0; i < instruction->source_count; i++)
        if (instruction->sources[i].reg >= GS_SASS_P0 || instruction->operation == GS_SASS_INDIRECT_BRANCH)
            read_operand(at, &instruction->sources[i], GS_READ_WHOLE);
}

static void link_to(translator *at, uint32_t target, uint32_t literal)
{
    gs_graph_add_edge(&at->graph, (gs_graph_edge){target, .literal = literal});
}

/* An exit or a trap may lie in the middle of one of the flow's blocks. */
static void add_ending(translator *at)
{
    uint32_t rest = gs_graph_add_blocks(&at->graph, 1);
    add_branch(at, 0);
    if (at->instruction->operation == GS_SASS_EXIT)
        link_to(at, GS_TO_EXIT, GS_NO_LITERAL);
    if (at->instruction->flags & GS_SASS_IS_CONDITIONAL)
        link_to(at, rest, literal_if_passed(at));
    gs_graph_open_block(&at->graph, rest);
}

static bool changes_flow(const gs_sass_instruction *instruction)
{
    return instruction->operation >= GS_SASS_BRANCH && instruction->operation <= GS_SASS_RETURN;
}

static void add_instruction(translator *at, size_t index)
{
    const gs_sass_instruction *instruction = at->instruction = &at->state->flow.instructions[index];
    const gs_sass_step *step = &at->state->steps[index];
    bool is_fixed = gs_sass_is_fixed(instruction->guard.reg);
    at->guard = is_fixed
                    ? GS_NO_LITERAL
                    : (uint8_t)gs_literal_of(variable_of(at, instruction->guard.reg), instruction->guard.is_negated);
    if (is_fixed && instruction->guard.is_negated)
        return;
    for (size_t i = 0; i < step->check_count; i++)
        if (step->checks[i].is_checked)
            add_check(at, &step->checks[i]);
    unsigned marks = at->mark ? at->mark(instruction) : 0;
    if (marks)
        gs_graph_add_step(&at->graph, marks, GS_NO_LITERAL);
    if (instruction->operation == GS_SASS_EXIT || instruction->operation == GS_SASS_TRAP) {
        add_ending(at);
    } else if (!add_as_copies(at, index) && instruction->result_count && !add_as_packing(at)) {
        add_computation(at, step->check_count ? step->checks : NULL);
        const gs_sass_flow *flow = &at->state->flow;
        if (!marks && !instruction->access_count && !changes_flow(instruction) &&
            !flow->registers[index].reads_constant && !compares_integers(instruction))
            at->known_steps[flow->originals[index]] = (uint32_t)at->graph.steps.count;
    }
}

/* A failed assertion ends the launch as a trap does. */
static void call_driver(translator *at, uint32_t next)
{
    uint32_t own = gs_graph_add_blocks(&at->graph, 1);
    link_to(at, own, at->guard);
    gs_graph_open_block(&at->graph, own);
    gs_graph_add_step(&at->graph, GS_STEP_VARIES, GS_NO_LITERAL);
    write_operand(at, &(gs_sass_operand){GS_SASS_REGISTER, .count = 2, .reg = FIRST_RESULT});
    if (!at->only_asserts && next < at->state->flow.blocks.count)
        link_to(at, next, GS_NO_LITERAL);
}

static void add_block(translator *at, uint32_t number)
{
    const gs_sass_flow *flow = &at->state->flow;
    const gs_sass_block *block = &flow->blocks.items[number];
    gs_graph_open_block(&at->graph, number);
    for (size_t i = block->first; i < block->end; i++) {
        uint32_t known = at->known_steps[flow->originals[i]];
        if (known)
            gs_graph_repeat_step(&at->graph, known - 1);
        else
            add_instruction(at, i);
    }
    const gs_sass_instruction *last = at->instruction = &flow->instructions[block->end - 1];
    bool calls_driver =
        block->calls_outside && !at->has_code_pointers && gs_sass_field(last->word, 0, OPCODE_BITS) == CALL_ABSOLUTE;
    if (changes_flow(last))
        add_branch(at, block->calls_outside && !calls_driver ? GS_STEP_VARIES : 0);
    GS_EACH (const gs_sass_edge, edge, block->successors) {
        bool is_passing = edge->to == number + 1;
        bool is_taken = !is_passing || last->operation == GS_SASS_INDIRECT_BRANCH ||
                        (last->flags & GS_SASS_HAS_TARGET && (uint32_t)last->target == gs_sass_offset_of(block->end));
        uint32_t literal = GS_NO_LITERAL;
        if (changes_flow(last) && is_passing != is_taken)
            literal = is_taken ? literal_if_taken(at) : literal_if_passed(at);
        if (edge->kind == GS_EDGE_PLAIN)
            link_to(at, edge->to, literal);
        else if (edge->kind == GS_EDGE_CALL && !calls_driver && number + 1 < flow->blocks.count)
            gs_graph_add_edge(&at->graph, (gs_graph_edge){number + 1, edge->to, at->guard});
    }
    if (last->operation == GS_SASS_RETURN)
        link_to(at, GS_TO_RETURN, at->guard);
    if (block->calls_outside)
        call_driver(at, number + 1);
}

__attribute__((flatten)) gs_dependence_graph gs_sass_value_graph(const gs_sass_state *state,
                                                                 gs_instruction_marker *mark)
{
    const gs_sass_flow *flow = &state->flow;
    translator at = {state,
                     mark,
                     {state->arena, GS_TRACKED_PREDICATES, .reuses_variables = true},
                     {.tracer = {.state = state, .graph = &at.graph}},
                     {.state = state},
                     GS_NEW(state->arena, uint16_t, gs_location_count(state)),
                     GS_NEW(state->arena, uint32_t, flow->count),
                     .only_asserts = !flow->kernel->calls_original_code};
    GS_EACH (const gs_code_reference, reference, flow->kernel->references) {
        at.has_code_pointers |= reference->kind == GS_REFERS_TO_CODE;
        at.only_asserts &=
            reference->kind != GS_REFERS_TO_OTHER || (reference->name && strcmp(reference->name, "__assertfail") == 0);
    }
    /* Without room set aside, growing would copy and touch as much again. */
    GS_RESERVE(state->arena, at.graph.steps, 2 * flow->count);
    GS_RESERVE(state->arena, at.graph.operands, 6 * flow->count);
    GS_RESERVE(state->arena, at.graph.blocks, 2 * flow->blocks.count);
    GS_RESERVE(state->arena, at.graph.edges, 3 * flow->blocks.count);
    gs_graph_add_blocks(&at.graph, flow->blocks.count);
    for (uint32_t block = 0; block < flow->blocks.count; block++)
        if (flow->blocks.items[block].is_reachable)
            add_block(&at, block);
    at.graph.variable_count += -at.graph.variable_count % GS_VARIABLE_GROUP;
    return at.graph;
}
