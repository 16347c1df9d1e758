/* Goes backward from each address through moves, sums and selections. What it arrives at may be a pointer: a word of
 * the parameters, the address of a variable, or a loaded word. An index is scaled on its way, so it is seldom among
 * them. This does not depend on the variant, so all twins of a kernel have the same inputs. */
#include <string.h>

#include "instrument/sass/analysis/definitions.h"
#include "instrument/sass/analysis/needs.h"
#include "instrument/sass/analysis/passes.h"
#include "plan/stand_in.h"

enum {
    POINTER_BYTES = 8,
    MAX_INPUTS = 128,
    RESERVED_BLOCK_BYTES = sizeof(gs_launch_header) + GS_SASS_MAX_LIMITS * sizeof(uint64_t),
};

#define VARIABLE_KEY (UINT64_C(1) << 32)

/* The parameter that holds all 8 bytes at this offset from the first, or GS_NONE. */
static int parameter_holding(const gs_kernel_code *kernel, int64_t offset)
{
    GS_EACH (const gs_code_parameter, parameter, kernel->parameters)
        if (offset >= parameter->offset && offset + POINTER_BYTES <= (int64_t)parameter->offset + parameter->size_bytes)
            return (int)(parameter - kernel->parameters.items);
    return GS_NONE;
}

static bool is_upper_half_of(const gs_code_reference *reference, size_t instruction, const gs_sass_operand *operand)
{
    if (operand->kind == GS_SASS_CONSTANT)
        return reference->is_in_bank && reference->bank == operand->bank &&
               reference->offset + sizeof(uint32_t) == (uint32_t)operand->value;
    return !reference->is_in_bank && reference->is_upper_half && reference->offset == gs_sass_offset_of(instruction);
}

/* A parameter's key is its offset plus 1, and a variable's tells its first reference. Anything else has 0. */
static uint64_t key_of(const gs_sass_state *state, size_t instruction, const gs_sass_operand *operand)
{
    const gs_kernel_code *kernel = state->flow.kernel;
    if (operand->kind == GS_SASS_CONSTANT && !operand->bank) {
        int64_t offset = (int64_t)operand->value - kernel->parameter_base - (int64_t)sizeof(uint32_t);
        return offset >= 0 && offset % POINTER_BYTES == 0 ? (uint64_t)offset + 1 : 0;
    }
    if (operand->kind != GS_SASS_CONSTANT && !state->has_variables_in_code)
        return 0;
    GS_EACH (const gs_code_reference, reference, kernel->references) {
        if (reference->kind != GS_REFERS_TO_VARIABLE || !is_upper_half_of(reference, instruction, operand))
            continue;
        GS_EACH (const gs_code_reference, first, kernel->references)
            if (first->kind == GS_REFERS_TO_VARIABLE && strcmp(first->name, reference->name) == 0)
                return VARIABLE_KEY + (uint64_t)(first - kernel->references.items);
    }
    return 0;
}

static int find_key(const gs_sass_state *state, uint64_t key)
{
    for (size_t i = 0; key && i < state->input_keys.count; i++)
        if (state->input_keys.items[i] == key)
            return (int)i;
    return GS_NONE;
}

int gs_sass_input_of(const gs_sass_state *state, size_t instruction, const gs_sass_operand *operand)
{
    return find_key(state, key_of(state, instruction, operand));
}

static void note_input(gs_sass_state *state, uint64_t key)
{
    const gs_kernel_code *kernel = state->flow.kernel;
    size_t count = state->input_keys.count;
    if (!key || find_key(state, key) != GS_NONE || count == MAX_INPUTS ||
        RESERVED_BLOCK_BYTES + (count + 1) * sizeof(gs_bounds) > kernel->max_block_bytes ||
        (key < VARIABLE_KEY && parameter_holding(kernel, (int64_t)key - 1) == GS_NONE))
        return;
    /* They are kept in the order of the parameters, since only the first have a tag. */
    GS_PUSH(state->arena, state->input_keys);
    for (; count > state->plan->inputs.count && state->input_keys.items[count - 1] > key; count--)
        state->input_keys.items[count] = state->input_keys.items[count - 1];
    state->input_keys.items[count] = key;
}

static uint64_t key_of_input(const gs_kernel_code *kernel, const gs_plan_input *input)
{
    if (!input->variable && input->parameter < kernel->parameters.count)
        return (uint64_t)kernel->parameters.items[input->parameter].offset + input->offset_in_parameter + 1;
    GS_EACH (const gs_code_reference, first, kernel->references)
        if (input->variable && first->kind == GS_REFERS_TO_VARIABLE && strcmp(first->name, input->variable) == 0)
            return VARIABLE_KEY + (uint64_t)(first - kernel->references.items);
    return 0;
}

/* A stand-in's inputs start with its model's. */
static void take_inputs(gs_sass_state *state, const gs_plan *model)
{
    GS_EACH (const gs_plan_input, input, model->inputs) {
        *GS_PUSH(state->arena, state->input_keys) = key_of_input(state->flow.kernel, input);
        *GS_PUSH(&state->plan->arena, state->plan->inputs) = *input;
    }
}

static void step_back(gs_sass_state *state, size_t index, gs_needs *needs)
{
    const gs_sass_instruction *instruction = &state->flow.instructions[index];
    gs_sass_step *step = &state->steps[index];
    uint32_t guard = state->flow.guards[index];
    bool writes_needed = state->stack_words && instruction->operation == GS_SASS_STORE;
    GS_EACH_WRITTEN (reg, state->flow.registers[index])
        writes_needed |= gs_bits_have(needs->bits, *reg);

    gs_definition definitions[GS_MAX_DEFINITIONS];
    size_t count = writes_needed ? gs_definitions_of(state, index, definitions) : 0;
    for (size_t word = 0; word < count; word++)
        step->address_words |= gs_supply(needs, definitions[word].location, guard) << word;
    for (size_t i = count > 0; writes_needed && i < instruction->result_count; i++)
        for (unsigned k = 0; k < gs_registers_in(&instruction->results[i]); k++)
            gs_supply(needs, instruction->results[i].reg + k, guard);
    for (size_t word = 0; word < count; word++) {
        for (size_t i = 0; i < definitions[word].term_count && step->address_words >> word & 1; i++) {
            const gs_sass_operand *term = &definitions[word].terms[i];
            if (term->kind != GS_SASS_REGISTER)
                note_input(state, key_of(state, index, term));
            else if (!gs_sass_is_fixed(term->reg) && !term->is_negated)
                gs_need(needs, term->reg, guard);
        }
    }
    for (size_t i = 0; i < step->check_count; i++) {
        gs_definition upper = gs_address_half(step->checks[i].access, true);
        for (size_t k = 0; k < upper.term_count; k++)
            gs_need(needs, upper.terms[k].reg, guard);
    }
}

/* Most blocks have nothing to do with addresses. */
static void walk_back(void *context, const gs_sass_block *block, gs_needs *needs)
{
    gs_sass_state *state = context;
    bool matters = state->stack_words || gs_bits_overlap(needs->bits, block->written.bits, GS_REGISTER_SET_WORDS);
    for (size_t i = block->end; i-- > block->first;) {
        matters |= state->steps[i].check_count;
        if (matters)
            step_back(state, i, needs);
    }
}

static gs_plan_input parameter_input(const gs_kernel_code *kernel, int parameter, uint32_t offset)
{
    return (gs_plan_input){.parameter = (uint32_t)parameter,
                           .offset_in_parameter = offset - kernel->parameters.items[parameter].offset};
}

static gs_plan_input input_for(const gs_sass_state *state, uint64_t key)
{
    const gs_kernel_code *kernel = state->flow.kernel;
    if (key < VARIABLE_KEY)
        return parameter_input(kernel, parameter_holding(kernel, (int64_t)key - 1), (uint32_t)key - 1);
    const gs_code_reference *variable = &kernel->references.items[key - VARIABLE_KEY];
    return (gs_plan_input){.variable = gs_arena_strndup(&state->plan->arena, variable->name, strlen(variable->name)),
                           .variable_bytes = variable->size_bytes,
                           .has_own_copy = variable->name[0] == '$'};
}

/* The code does not show where an array in the parameters ends. And an index may also choose between plain
 * parameters. So the table has every word that could be a pointer. */
static void add_table(gs_sass_state *state)
{
    const gs_kernel_code *kernel = state->flow.kernel;
    gs_plan *plan = state->plan;
    uint32_t start = UINT32_MAX;
    uint32_t end = 0;
    GS_EACH (const gs_code_parameter, parameter, kernel->parameters) {
        if (parameter->size_bytes < POINTER_BYTES || parameter->offset % POINTER_BYTES)
            continue;
        start = start < parameter->offset ? start : parameter->offset;
        end = parameter->offset + parameter->size_bytes;
    }
    uint32_t words = end > start ? (end - start) / POINTER_BYTES : 0;
    if (RESERVED_BLOCK_BYTES + (plan->inputs.count + words) * sizeof(gs_bounds) > kernel->max_block_bytes)
        return;
    state->table.first_input = (uint32_t)plan->inputs.count;
    state->table.word_count = words;
    state->table.offset = kernel->parameter_base + start;
    for (uint32_t i = 0; i < words; i++) {
        /* A word of padding or small parameters only keeps its place. */
        uint32_t offset = start + i * POINTER_BYTES;
        offset = parameter_holding(kernel, offset) == GS_NONE ? start : offset;
        gs_plan_input *input = GS_PUSH(&plan->arena, plan->inputs);
        *input = parameter_input(kernel, parameter_holding(kernel, offset), offset);
        input->is_in_table = true;
    }
}

static bool overwrites_guard(const gs_sass_instruction *instruction)
{
    for (size_t i = 0; i < instruction->result_count; i++)
        if (gs_registers_in(&instruction->results[i]) && instruction->results[i].reg == instruction->guard.reg)
            return true;
    return false;
}

static void list_writes(gs_sass_state *state, size_t index, bool *has_tried_table)
{
    const gs_sass_instruction *instruction = &state->flow.instructions[index];
    gs_sass_step *step = &state->steps[index];
    gs_definition definitions[GS_MAX_DEFINITIONS];
    size_t count = gs_definitions_of(state, index, definitions);
    step->writes = GS_NEW(state->arena, gs_pointer_write, (size_t)__builtin_popcount(step->address_words));
    for (size_t word = 0; word < count; word++) {
        if (!(step->address_words >> word & 1))
            continue;
        gs_definition_kind kind = definitions[word].kind;
        if (kind == GS_DEFINED_BY_TABLE && !*has_tried_table)
            add_table(state);
        *has_tried_table |= kind == GS_DEFINED_BY_TABLE;
        gs_pointer_write *write = &step->writes[step->write_count++];
        *write = (gs_pointer_write){definitions[word].location, (uint8_t)word, state->root_count,
                                    .is_selection = kind == GS_DEFINED_BY_SELECTION,
                                    .is_from_table = kind == GS_DEFINED_BY_TABLE && state->table.word_count};
        /* To look a pointer up, both its halves must be there. */
        bool is_loaded = (kind == GS_DEFINED_BY_LOAD || kind == GS_DEFINED_BY_TABLE) && word % 2;
        write->is_root = (write->is_from_table || is_loaded) && !(instruction->flags & GS_SASS_IS_PINNED) &&
                         !overwrites_guard(instruction);
        state->root_count += write->is_root;
    }
}

void gs_sass_find_inputs(gs_sass_state *state)
{
    GS_EACH (const gs_code_reference, reference, state->flow.kernel->references)
        state->has_variables_in_code |= reference->kind == GS_REFERS_TO_VARIABLE && !reference->is_in_bank;
    if (state->variant->stand_in)
        take_inputs(state, state->variant->stand_in->model);
    gs_solve_needs(state->arena, &state->flow, gs_location_count(state), walk_back, state);
    for (size_t i = state->plan->inputs.count; i < state->input_keys.count; i++)
        *GS_PUSH(&state->plan->arena, state->plan->inputs) = input_for(state, state->input_keys.items[i]);
    bool has_tried_table = false;
    for (size_t i = 0; i < state->flow.count; i++)
        if (state->steps[i].address_words)
            list_writes(state, i, &has_tried_table);
}
