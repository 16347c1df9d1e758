/* Turns PTX into a dependence graph. Its variables are the registers, the carry flag, and the .param variables by which
 * functions pass values. */
#include "instrument/ptx/analysis/dependence.h"

#include <string.h>

#include "instrument/dependence/repetition.h"
#include "instrument/ptx/analysis/accesses.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/analysis/tensor_copies.h"
#include "instrument/ptx/analysis/value.h"
#include "ptx/handover.h"

enum { CARRY_FLAG };

/* Where a function's blocks and registers start in the graph. */
typedef struct {
    uint32_t first_block, first_register;
} placement;

typedef struct {
    gs_rewrite_state *twin;
    gs_dependence_graph graph;
    gs_string_map placements, passed_variables;
    const gs_unit *unit;
    const placement *own;
    const gs_ptx_handover *handovers; /* the unit's, or NULL */
    gs_reading reading;               /* of the operand that is being visited */
} translator;

static bool is_listed(const char *name, const char *const *list, size_t count)
{
    size_t length = strcspn(name, ".");
    for (size_t i = 0; i < count; i++)
        if (strncmp(list[i], name, length) == 0 && !list[i][length])
            return true;
    return false;
}

/* Whether the result comes from the operands alone. */
static bool is_pure(const gs_ptx_statement *statement)
{
    static const char *const others[] = {
        "addc",  "subc", "madc", "mad24", "sad",  "dp4a", "dp2a",  "bfi",      "brev",  "bmsk",
        "szext", "fns",  "lop3", "shf",   "prmt", "cnot", "set",   "slct",     "sqrt",  "rsqrt",
        "rcp",   "sin",  "cos",  "lg2",   "ex2",  "tanh", "testp", "copysign", "elect",
    };
    gs_ptx_operation operation = statement->facts->operation;
    return operation == GS_PTX_OTHER ? is_listed(statement->text, others, GS_COUNT_OF(others))
                                     : operation <= GS_PTX_ISSPACEP;
}

static bool is_fixed_by_launch(const char *name)
{
    static const char *const special_registers[] = {
        "%tid",
        "%ntid",
        "%ctaid",
        "%nctaid",
        "%laneid",
        "%lanemask_eq",
        "%lanemask_le",
        "%lanemask_lt",
        "%lanemask_ge",
        "%lanemask_gt",
        "%clusterid",
        "%nclusterid",
        "%cluster_ctaid",
        "%cluster_nctaid",
        "%cluster_ctarank",
        "%cluster_nctarank",
        "%dynamic_smem_size",
        "%total_smem_size",
    };
    return name[0] != '%' || is_listed(name, special_registers, GS_COUNT_OF(special_registers));
}

static const gs_plan_parameter *kernel_parameter(const translator *at, const gs_ptx_variable *variable)
{
    const gs_ptx_variables *parameters = &at->twin->kernel->function->parameters;
    for (size_t i = 0; i < parameters->count; i++)
        if (parameters->items[i] == variable)
            return &at->twin->plan->parameters.items[i];
    return NULL;
}

/* For a .param variable, or a store that hands a value over. */
static uint32_t passed_variable(translator *at, const void *variable)
{
    gs_string_map_item *entry = gs_string_map_entry_at(at->twin->arena, &at->passed_variables, variable);
    if (!entry->value)
        entry->value = (void *)(uintptr_t)at->graph.variable_count++;
    return (uint32_t)(uintptr_t)entry->value;
}

static void write_leaf(const gs_ptx_operand *leaf, void *context)
{
    translator *at = context;
    if (leaf->kind == GS_PTX_REGISTER)
        gs_graph_write(&at->graph, at->own->first_register + leaf->reg->index);
}

static void read_register(translator *at, const gs_ptx_register *reg, gs_reading reading)
{
    if (reg)
        gs_graph_read(&at->graph, at->own->first_register + reg->index, reading);
}

static void read_leaf(const gs_ptx_operand *leaf, void *context)
{
    translator *at = context;
    if (leaf->kind == GS_PTX_REGISTER)
        read_register(at, leaf->reg, leaf->prefix || leaf->suffix ? GS_READ_WHOLE : at->reading);
    else if (leaf->kind == GS_PTX_NAME && !is_fixed_by_launch(leaf->name))
        gs_graph_mark(&at->graph, GS_STEP_VARIES);
    else if (leaf->kind == GS_PTX_NAME && (strstr(leaf->name, "%tid") || strstr(leaf->name, "%lane")))
        gs_graph_mark(&at->graph, GS_STEP_DIFFERS_BY_LANE);
}

static void read_operand(translator *at, const gs_ptx_operand *operand, gs_reading reading)
{
    at->reading = reading;
    gs_ptx_each_leaf(operand, read_leaf, at);
}

static void add_check(translator *at, const gs_ptx_statement *statement, const gs_check *check)
{
    if (!check)
        return;
    gs_graph_add_step(&at->graph, GS_STEP_IS_CHECKED, GS_NO_LITERAL);
    read_register(at, statement->guard, GS_READ_WHOLE);
    const gs_value *value = &check->value;
    bool is_direct =
        value->kind == GS_FIXED && value->origin->kind == GS_ORIGIN_ARGUMENT && gs_value_range_is_exact(value->range);
    if (!is_direct)
        read_operand(at, check->base, gs_is_immediate(check) ? GS_READ_ADDRESS : GS_READ_WHOLE);
    if (!check->memory_operand)
        return;
    read_register(at, check->memory_operand->count, GS_READ_WHOLE);
    if (check->memory_operand->is_spared)
        read_operand(at, check->memory_operand->is_spared, GS_READ_WHOLE);
}

static bool is_zero(const gs_ptx_operand *operand)
{
    return operand->kind == GS_PTX_INTEGER && !operand->value;
}

static gs_reading reading_of(const gs_ptx_statement *statement, size_t position)
{
    const char *opcode = statement->text;
    gs_ptx_type type = gs_ptx_last_type(opcode);
    const gs_ptx_operand *other = gs_ptx_operand_at(statement, position == 1 ? 2 : 1);
    gs_ptx_type result = gs_ptx_first_type(opcode);
    if (type.bits < 16 || type.family == 'f' || result.family == 'f' || gs_ptx_has_modifier(opcode, ".sat") ||
        gs_ptx_has_modifier(opcode, ".cc") || gs_ptx_has_items(&statement->operands[0]) ||
        gs_ptx_has_items(&statement->operands[position]))
        return GS_READ_WHOLE;
    gs_reading addend = type.bits == 64 || gs_ptx_has_modifier(opcode, ".wide") ? GS_READ_ADDEND : GS_READ_BITWISE;
    switch (statement->facts->operation) {
    case GS_PTX_MOV:
    case GS_PTX_CVTA:
    case GS_PTX_SELP:
        return type.bits == 64 && position < 3 ? GS_READ_COPY : GS_READ_BITWISE;
    case GS_PTX_ADD:
        return addend;
    case GS_PTX_MAD:
        return position == 3 ? addend : GS_READ_WHOLE;
    case GS_PTX_AND:
        return other->kind == GS_PTX_INTEGER ? gs_reading_under_mask((uint64_t)other->value, type.bits)
                                             : GS_READ_BITWISE;
    case GS_PTX_SUB:
    case GS_PTX_NEG:
    case GS_PTX_NOT:
    case GS_PTX_OR:
    case GS_PTX_XOR:
    case GS_PTX_CVT:
        return GS_READ_BITWISE;
    case GS_PTX_SETP:
        return type.bits == 64 && is_zero(other) &&
                       (gs_ptx_has_modifier(opcode, ".eq") || gs_ptx_has_modifier(opcode, ".ne"))
                   ? GS_READ_NULL_TEST
                   : GS_READ_WHOLE;
    default:
        return GS_READ_WHOLE;
    }
}

/* Only a comparison of one word with a constant is noted. */
static void note_comparison(translator *at, const gs_ptx_statement *setp)
{
    static const struct {
        const char *modifier;
        uint8_t orders;
    } relations[] = {{".eq", GS_IS_EQUAL}, {".ne", GS_IS_BELOW | GS_IS_ABOVE},
                     {".lt", GS_IS_BELOW}, {".le", GS_IS_BELOW | GS_IS_EQUAL},
                     {".gt", GS_IS_ABOVE}, {".ge", GS_IS_ABOVE | GS_IS_EQUAL}};
    gs_ptx_type type = gs_ptx_last_type(setp->text);
    const gs_ptx_operand *word = gs_ptx_operand_at(setp, 1);
    const gs_ptx_operand *constant = gs_ptx_operand_at(setp, 2);
    if (setp->guard || setp->operand_count != 3 || setp->operands[0].kind != GS_PTX_REGISTER || type.bits != 32 ||
        type.family == 'f' || word->kind != GS_PTX_REGISTER || word->prefix || word->suffix ||
        constant->kind != GS_PTX_INTEGER || constant->prefix)
        return;
    for (size_t i = 0; i < GS_COUNT_OF(relations); i++)
        if (gs_ptx_has_modifier(setp->text, relations[i].modifier))
            gs_graph_compare(&at->graph,
                             (gs_graph_comparison){
                                 {(uint32_t)constant->value, relations[i].orders, type.family == 's'}, true, true});
}

static bool is_integer(const gs_ptx_statement *statement, size_t position, int32_t value)
{
    const gs_ptx_operand *operand = gs_ptx_operand_at(statement, position);
    return operand->kind == GS_PTX_INTEGER && (int32_t)operand->value == value;
}

/* Of the first lane's value to the whole warp. */
static bool is_broadcast(const gs_ptx_statement *statement)
{
    enum { LAST_LANE = 31 };
    return gs_ptx_is_named(statement, "shfl.sync.idx") && is_integer(statement, 2, 0) &&
           is_integer(statement, 3, LAST_LANE) && is_integer(statement, 4, -1);
}

static void add_computation(translator *at, const gs_ptx_statement *statement)
{
    static const char *const lane_crossers[] = {"shfl", "vote"};
    static const char *const carry_readers[] = {"addc", "subc", "madc"};
    bool is_other = statement->facts->operation == GS_PTX_OTHER;
    bool crosses =
        is_other && !statement->guard && is_listed(statement->text, lane_crossers, GS_COUNT_OF(lane_crossers));
    unsigned flags = crosses              ? GS_STEP_CROSSES_LANES | GS_STEP_NEEDS_ALL_LANES
                     : is_pure(statement) ? 0
                                          : GS_STEP_VARIES;
    gs_graph_add_step(&at->graph, flags, GS_NO_LITERAL);
    if (crosses && is_broadcast(statement))
        gs_graph_mark(&at->graph, GS_STEP_BROADCASTS);
    else if (crosses || gs_starts_with(statement->text, "elect"))
        gs_graph_mark(&at->graph, GS_STEP_DIFFERS_BY_LANE);
    gs_ptx_each_leaf(gs_ptx_destination(statement), write_leaf, at);
    if (flags & GS_STEP_VARIES)
        return;
    if (statement->facts->operation == GS_PTX_SETP)
        note_comparison(at, statement);
    if (gs_ptx_has_modifier(statement->text, ".cc"))
        gs_graph_write(&at->graph, CARRY_FLAG);
    if (is_other && is_listed(statement->text, carry_readers, GS_COUNT_OF(carry_readers)))
        gs_graph_read(&at->graph, CARRY_FLAG, GS_READ_WHOLE);
    read_register(at, statement->guard, GS_READ_WHOLE);
    for (size_t i = 1; i < statement->operand_count; i++)
        read_operand(at, &statement->operands[i], reading_of(statement, i));
}

static void add_varying(translator *at, uint32_t variable)
{
    gs_graph_add_step(&at->graph, GS_STEP_VARIES, GS_NO_LITERAL);
    gs_graph_write(&at->graph, variable);
}

/* Through its address, a function can change its parameter as it does any local memory. */
static void note_addresses_taken(translator *at, const gs_ptx_statement *statement)
{
    for (size_t i = 1; i < statement->operand_count; i++) {
        const gs_ptx_operand *source = &statement->operands[i];
        if (source->kind == GS_PTX_VARIABLE && source->variable->space == GS_PTX_PARAM &&
            !kernel_parameter(at, source->variable))
            add_varying(at, passed_variable(at, source->variable));
    }
}

/* Each lane has a step of its own, since a seed may be loaded along with a size. */
static void add_parameter_load(translator *at, size_t index)
{
    const gs_ptx_statement *load = gs_statement_of(at->unit, index);
    uint64_t offset = 0;
    const gs_ptx_variable *variable = gs_parameter_read_by(at->unit, index, &offset);
    const gs_check *check = variable ? NULL : at->unit->notes[index].check;
    const gs_plan_parameter *parameter = kernel_parameter(at, check ? check->value.origin->variable : variable);
    uint32_t lane_bytes = gs_ptx_last_type(load->text).bits / 8;
    for (size_t lane = 0; lane < gs_lane_count(load); lane++, offset += lane_bytes) {
        gs_graph_add_step(&at->graph, parameter && variable ? GS_STEP_COPIES : 0, GS_NO_LITERAL);
        gs_ptx_each_leaf(gs_lane_at(load, lane), write_leaf, at);
        read_register(at, load->guard, GS_READ_WHOLE);
        if (!variable)
            read_operand(at, gs_ptx_operand_at(load, 1), GS_READ_WHOLE);
        if (parameter && !variable)
            gs_graph_read_parameters(&at->graph, parameter->offset, parameter->size_bytes, GS_READ_WHOLE);
        else if (parameter && lane_bytes && offset < parameter->size_bytes)
            gs_graph_read_parameters(&at->graph, parameter->offset + (uint32_t)offset, lane_bytes,
                                     lane_bytes == sizeof(uint64_t) ? GS_READ_COPY : GS_READ_BITWISE);
        else if (variable && !parameter)
            gs_graph_read(&at->graph, passed_variable(at, variable), GS_READ_COPY);
        else
            gs_graph_mark(&at->graph, GS_STEP_VARIES);
    }
}

/* One through a register has had its variable's address taken. */
static void add_parameter_store(translator *at, size_t index)
{
    const gs_ptx_statement *store = gs_statement_of(at->unit, index);
    uint64_t offset = 0;
    const gs_ptx_variable *variable = gs_parameter_read_by(at->unit, index, &offset);
    if (!variable)
        return;
    gs_graph_add_step(&at->graph, 0, GS_NO_LITERAL);
    gs_graph_write(&at->graph, passed_variable(at, variable));
    read_register(at, store->guard, GS_READ_WHOLE);
    read_operand(at, gs_ptx_operand_at(store, 1), GS_READ_COPY);
}

static void add_handover(translator *at, size_t index)
{
    const gs_ptx_statement *access = gs_statement_of(at->unit, index);
    gs_graph_add_step(&at->graph, 0, GS_NO_LITERAL);
    if (at->handovers[index].is_sent)
        gs_graph_write(&at->graph, passed_variable(at, access));
    else
        gs_ptx_each_leaf(gs_ptx_destination(access), write_leaf, at);
    read_register(at, access->guard, GS_READ_WHOLE);
    read_operand(at, gs_ptx_operand_at(access, 1), GS_READ_WHOLE);
    GS_EACH (const size_t, sender, at->handovers[index].senders)
        gs_graph_read(&at->graph, passed_variable(at, gs_statement_of(at->unit, *sender)), GS_READ_WHOLE);
}

static bool is_parameter_variable(const gs_ptx_operand *operand)
{
    return operand->kind == GS_PTX_VARIABLE && operand->variable->space == GS_PTX_PARAM;
}

static void pass_arguments(translator *at, const gs_ptx_statement *call, const gs_ptx_function *callee)
{
    const gs_ptx_operand *arguments = gs_arguments_of(call);
    for (size_t i = 0; arguments && i < callee->parameters.count; i++) {
        const gs_ptx_operand *argument = gs_ptx_item_at(arguments, i);
        gs_graph_add_step(&at->graph, 0, GS_NO_LITERAL);
        gs_graph_write(&at->graph, passed_variable(at, callee->parameters.items[i]));
        if (is_parameter_variable(argument) && !kernel_parameter(at, argument->variable))
            gs_graph_read(&at->graph, passed_variable(at, argument->variable), GS_READ_COPY);
        else if (argument->kind == GS_PTX_VARIABLE)
            gs_graph_mark(&at->graph, GS_STEP_VARIES);
        else
            read_operand(at, argument, GS_READ_COPY);
    }
}

/* `callee` is NULL for a function of the driver's. */
static void pass_results(translator *at, const gs_ptx_statement *call, const gs_ptx_function *callee)
{
    const gs_ptx_operand *results = gs_ptx_destination(call);
    for (size_t i = 0; results && i < results->count; i++) {
        bool is_known = callee && i < callee->results.count && callee->results.items[i]->space == GS_PTX_PARAM;
        gs_graph_add_step(&at->graph, is_known ? 0 : GS_STEP_VARIES, GS_NO_LITERAL);
        if (is_parameter_variable(&results->items[i]))
            gs_graph_write(&at->graph, passed_variable(at, results->items[i].variable));
        gs_ptx_each_leaf(&results->items[i], write_leaf, at);
        if (is_known)
            gs_graph_read(&at->graph, passed_variable(at, callee->results.items[i]), GS_READ_COPY);
    }
}

static void add_branch(translator *at, const gs_ptx_statement *statement)
{
    gs_graph_add_step(&at->graph, GS_STEP_BRANCHES, GS_NO_LITERAL);
    read_register(at, statement->guard, GS_READ_WHOLE);
    if (statement->facts->operation == GS_PTX_INDEXED_BRANCH)
        read_operand(at, gs_ptx_operand_at(statement, 0), GS_READ_WHOLE);
}

static void link_to(translator *at, uint32_t target)
{
    gs_graph_add_edge(&at->graph, (gs_graph_edge){.target = target});
}

static const placement *placement_of(const translator *at, const gs_unit *unit)
{
    return gs_string_map_get_at(&at->placements, unit);
}

/* The call gets a block of its own, and the rest of its block another. */
static void add_call(translator *at, const gs_ptx_statement *call)
{
    const gs_unit *callee = gs_unit_called_by(at->twin, call);
    uint32_t own = gs_graph_add_blocks(&at->graph, 2);
    add_branch(at, call);
    link_to(at, own);
    if (call->guard)
        link_to(at, own + 1);
    gs_graph_open_block(&at->graph, own);
    if (callee)
        pass_arguments(at, call, callee->function);
    pass_results(at, call, callee ? callee->function : NULL);
    if (callee || !gs_external_may_stop(gs_ptx_callee(call)->function))
        gs_graph_add_edge(&at->graph,
                          (gs_graph_edge){own + 1, .callee = callee ? placement_of(at, callee)->first_block : 0});
    gs_graph_open_block(&at->graph, own + 1);
}

/* A check of a tensor copy reads its map. That repeats if every field of it comes from an operand that does. */
static void add_map_use(translator *at, const gs_ptx_statement *statement, const gs_ptx_operand *tensor)
{
    uint32_t contents = at->graph.variable_count++;
    if (!at->twin->maps.are_built_whole)
        add_varying(at, contents);
    gs_graph_add_step(&at->graph, GS_STEP_IS_CHECKED, GS_NO_LITERAL);
    gs_graph_read(&at->graph, contents, GS_READ_WHOLE);
    read_register(at, statement->guard, GS_READ_WHOLE);
    const gs_ptx_operand *operands = tensor ? tensor->items : statement->operands;
    bool sets_address = gs_map_step_of(statement) == GS_SETS_MAP_ADDRESS;
    for (size_t i = 0; i < (tensor ? tensor->count : statement->operand_count); i++)
        read_operand(at, &operands[i], !i || sets_address ? GS_READ_ADDRESS : GS_READ_WHOLE);
}

/* The argument that a load goes through, or that its pointer was loaded through; or NULL. If that argument is null, a
 * clean launch makes neither load. */
static const gs_origin *argument_behind(const gs_unit *unit, size_t load)
{
    const gs_check *check = unit->notes[load].check;
    if (!check || check->value.kind == GS_FIXED)
        return check ? check->value.origin : NULL;
    const gs_ptx_statement *writer =
        check->base->kind == GS_PTX_REGISTER ? gs_ptx_sole_writer(&unit->flow, check->base->reg, load) : NULL;
    if (writer && gs_ptx_operation_of(writer) == GS_PTX_CVTA && writer->operands[1].kind == GS_PTX_REGISTER)
        writer = gs_ptx_sole_writer(&unit->flow, writer->operands[1].reg,
                                    (size_t)(writer - unit->function->statements.items));
    bool is_loaded = writer && gs_ptx_operation_of(writer) == GS_PTX_LOAD && !writer->guard;
    check = is_loaded ? unit->notes[writer - unit->function->statements.items].check : NULL;
    return check && check->value.kind == GS_FIXED ? check->value.origin : NULL;
}

static void add_instruction(translator *at, size_t index)
{
    const gs_ptx_statement *statement = gs_statement_of(at->unit, index);
    const gs_note *note = &at->unit->notes[index];
    add_check(at, statement, note->check);
    for (size_t i = 0; note->memory_operands && i < note->memory_operands->count; i++)
        add_check(at, statement, note->memory_operands->checks[i]);
    const gs_ptx_operand *tensor = note->memory_operands ? note->memory_operands->tensor : NULL;
    if (tensor || note->has_map_step)
        add_map_use(at, statement, tensor);
    note_addresses_taken(at, statement);
    gs_ptx_operation operation = statement->facts->operation;
    bool is_passing =
        (operation == GS_PTX_LOAD || operation == GS_PTX_STORE) && gs_ptx_space_of(statement->text) == GS_PTX_PARAM;
    if (is_passing)
        (operation == GS_PTX_LOAD ? add_parameter_load : add_parameter_store)(at, index);
    else if (at->handovers && (at->handovers[index].is_sent || at->handovers[index].senders.count))
        add_handover(at, index);
    else if (operation == GS_PTX_CALL)
        add_call(at, statement);
    else if (operation >= GS_PTX_BRANCH)
        add_branch(at, statement);
    else if (gs_ptx_destination(statement))
        add_computation(at, statement);
    const gs_origin *origin = operation == GS_PTX_LOAD && !is_passing ? argument_behind(at->unit, index) : NULL;
    if (origin && (unsigned)origin->input < GS_TAGGED_INPUTS && gs_ptx_destination(statement))
        gs_graph_load_through(&at->graph, at->twin->plan, UINT64_C(1) << origin->input);
}

/* Returns their count, and keeps the first one's index. */
static size_t count_instructions(const gs_unit *unit, const gs_ptx_block *block, size_t *first)
{
    size_t count = 0;
    for (size_t i = block->end; i-- > block->first;)
        if (gs_statement_of(unit, i)->kind == GS_PTX_INSTRUCTION && ++count)
            *first = i;
    return count;
}

static bool leads_straight_to(const gs_unit *unit, const gs_ptx_block *from, const gs_ptx_block *to)
{
    size_t first = 0;
    return from == to || (from->successors.count == 1 && from->successors.items[0] == to &&
                          count_instructions(unit, from, &first) == 1 &&
                          gs_ptx_operation_of(gs_statement_of(unit, first)) == GS_PTX_BRANCH);
}

static const gs_check *check_of_wait(const gs_unit *unit, size_t index)
{
    const gs_ptx_statement *statement = gs_statement_of(unit, index);
    const gs_memory_operands *operands = unit->notes[index].memory_operands;
    bool is_wait = operands && (gs_ptx_has_modifier(statement->text, ".try_wait") ||
                                gs_ptx_has_modifier(statement->text, ".test_wait"));
    return is_wait ? operands->checks[0] : NULL;
}

/* CUTLASS tries a barrier, and waits for it only if that failed. The first try's check stands for the wait's. */
static bool has_been_tried(const gs_unit *unit, size_t wait)
{
    const gs_check *own = check_of_wait(unit, wait);
    if (!own || own->base->kind != GS_PTX_REGISTER || !gs_ptx_sole_writer(&unit->flow, own->base->reg, wait))
        return false;
    GS_EACH (gs_check *, each, unit->checks) {
        const gs_check *other = *each;
        size_t index = other->members.items[0].statement;
        if (other != own && other->base->kind == GS_PTX_REGISTER && other->base->reg == own->base->reg &&
            other->members.items[0].offset == own->members.items[0].offset && other->space == own->space &&
            other == check_of_wait(unit, index) && !gs_statement_of(unit, index)->guard &&
            gs_ptx_sole_writer(&unit->flow, own->base->reg, index) && gs_ptx_dominates(&unit->flow, index, wait))
            return true;
    }
    return false;
}

/* A loop that only asks a barrier until it says yes makes the same access in each trip, so one trip stands for it. */
static bool add_barrier_wait(translator *at, const gs_ptx_block *block)
{
    size_t first = 0;
    if (block->successors.count != 2 || count_instructions(at->unit, block, &first) != 2)
        return false;
    const char *opcode = gs_statement_of(at->unit, first)->text;
    bool is_wait = gs_ptx_has_modifier(opcode, ".try_wait") || gs_ptx_has_modifier(opcode, ".test_wait");
    for (size_t i = 0; is_wait && i < 2; i++) {
        if (leads_straight_to(at->unit, block->successors.items[i], block)) {
            if (has_been_tried(at->unit, first))
                add_computation(at, gs_statement_of(at->unit, first));
            else
                add_instruction(at, first);
            link_to(at, at->own->first_block + (uint32_t)block->successors.items[1 - i]->index);
            return true;
        }
    }
    return false;
}

static bool is_plain_register(const gs_ptx_operand *operand)
{
    return operand->kind == GS_PTX_REGISTER && !operand->prefix;
}

/* Ends the open block, whose targets are for a false predicate and a true one. A branch on two conditions becomes two
 * branches, so that each can make a case. */
static void link_by_predicate(translator *at, const gs_ptx_register *predicate, size_t use, const uint32_t targets[2])
{
    const gs_ptx_flow *flow = &at->unit->flow;
    const gs_ptx_statement *writer = gs_ptx_sole_writer(flow, predicate, use);
    gs_ptx_operation operation = writer && !writer->guard ? writer->facts->operation : GS_PTX_OTHER;
    const gs_ptx_register *first = predicate;
    const gs_ptx_register *second = NULL;
    size_t index = writer ? (size_t)(writer - at->unit->function->statements.items) : 0;
    if (operation == GS_PTX_NOT && is_plain_register(&writer->operands[1]) &&
        gs_ptx_sole_writer(flow, writer->operands[1].reg, index)) {
        link_by_predicate(at, writer->operands[1].reg, index, (uint32_t[]){targets[1], targets[0]});
        return;
    }
    if ((operation == GS_PTX_AND || operation == GS_PTX_OR) && is_plain_register(&writer->operands[1]) &&
        is_plain_register(&writer->operands[2]) && gs_ptx_sole_writer(flow, writer->operands[1].reg, index) &&
        gs_ptx_sole_writer(flow, writer->operands[2].reg, index)) {
        first = writer->operands[1].reg;
        second = writer->operands[2].reg;
    }
    uint32_t undecided = second ? gs_graph_add_blocks(&at->graph, 1) : 0;
    for (unsigned value = 0; value < 2; value++)
        gs_graph_add_edge(&at->graph,
                          (gs_graph_edge){second && value == (operation == GS_PTX_AND) ? undecided : targets[value],
                                          .literal = gs_literal_of(at->own->first_register + first->index, !value)});
    if (!second)
        return;
    gs_graph_open_block(&at->graph, undecided);
    gs_graph_add_step(&at->graph, GS_STEP_BRANCHES, GS_NO_LITERAL);
    read_register(at, predicate, GS_READ_WHOLE);
    for (unsigned value = 0; value < 2; value++)
        gs_graph_add_edge(
            &at->graph,
            (gs_graph_edge){targets[value], .literal = gs_literal_of(at->own->first_register + second->index, !value)});
}

static void add_block(translator *at, const gs_ptx_block *block)
{
    gs_graph_open_block(&at->graph, at->own->first_block + (uint32_t)block->index);
    if (add_barrier_wait(at, block))
        return;
    for (size_t i = block->first; i < block->end; i++)
        if (gs_statement_of(at->unit, i)->kind == GS_PTX_INSTRUCTION)
            add_instruction(at, i);
    const gs_ptx_statement *last = gs_ptx_last_instruction(&at->unit->flow, block);
    gs_ptx_operation ending = last ? last->facts->operation : GS_PTX_OTHER;
    /* The first edge of a guarded branch is the one that passes it by. */
    bool has_literals = ending == GS_PTX_BRANCH && last->guard && block->successors.count == 2;
    if (has_literals) {
        const gs_ptx_block *const *successors = (const gs_ptx_block *const *)block->successors.items;
        uint32_t targets[] = {at->own->first_block + (uint32_t)successors[last->guard_is_negated]->index,
                              at->own->first_block + (uint32_t)successors[!last->guard_is_negated]->index};
        link_by_predicate(at, last->guard, (size_t)(last - at->unit->function->statements.items), targets);
    }
    for (size_t i = 0; !has_literals && i < block->successors.count; i++)
        link_to(at, at->own->first_block + (uint32_t)block->successors.items[i]->index);
    bool runs_off = block->index + 1 == at->unit->flow.blocks.count &&
                    (ending < GS_PTX_BRANCH || ending == GS_PTX_CALL || last->guard);
    if (ending == GS_PTX_EXIT)
        link_to(at, GS_TO_EXIT);
    if (ending == GS_PTX_RETURN || runs_off)
        link_to(at, GS_TO_RETURN);
}

/* Hand-written functions may have registers for parameters. Those are not followed. */
static void add_register_parameters(translator *at)
{
    const gs_ptx_function *function = at->unit->function;
    GS_EACH (const gs_ptx_variable *, parameter, function->parameters)
        for (size_t i = 0; (*parameter)->space == GS_PTX_REG && i < function->registers.count; i++)
            if (function->registers.items[i]->declaration == *parameter)
                add_varying(at, at->own->first_register + function->registers.items[i]->index);
}

static void place(translator *at, const gs_unit *unit)
{
    placement *own = GS_NEW(at->twin->arena, placement, 1);
    /* The entry comes before the function's own blocks. */
    *own = (placement){gs_graph_add_blocks(&at->graph, unit->flow.blocks.count + 1), at->graph.variable_count};
    at->graph.variable_count += (uint32_t)unit->function->registers.count;
    gs_string_map_entry_at(at->twin->arena, &at->placements, unit)->value = own;
}

static void add_function(translator *at, const gs_unit *unit)
{
    placement body = *placement_of(at, unit);
    at->unit = unit;
    at->own = &body;
    at->handovers = gs_ptx_find_handovers(at->twin->arena, &unit->flow);
    gs_graph_open_block(&at->graph, body.first_block++);
    add_register_parameters(at);
    link_to(at, body.first_block);
    GS_EACH (gs_ptx_block *, block, unit->flow.order)
        add_block(at, *block);
    at->own = NULL;
}

void gs_find_dependence(gs_rewrite_state *twin)
{
    /* Their twins check more than accesses. */
    if (twin->allocates || twin->frees || twin->dispatchers.count || twin->plan->recurs)
        return;
    translator at = {.twin = twin, .graph = {twin->arena, .variable_count = CARRY_FLAG + 1}};
    place(&at, twin->kernel);
    GS_EACH (gs_unit *, unit, twin->units)
        if (*unit != twin->kernel)
            place(&at, *unit);
    GS_EACH (gs_unit *, unit, twin->units)
        add_function(&at, *unit);
    gs_plan_repetition(twin->plan, &at.graph);
}
