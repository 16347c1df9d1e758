/* Accesses, parameters and calls. What is read from memory can be any value of its type. */
#include "prove/ptx/lowering.h"
#include "ptx/idioms.h"

enum { MAX_WIDTH_BYTES = 32, MAX_PIECES = 4096, MAX_MASKS = 8 };

static bool is_plain_access(const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = statement->facts->operation;
    return operation == GS_PTX_LOAD || operation == GS_PTX_STORE || operation == GS_PTX_ATOMIC;
}

static const gs_ptx_operand *address_of(const gs_ptx_statement *access)
{
    return gs_ptx_operand_at(access, access->facts->has_no_result ? 0 : 1);
}

static uint32_t width_of(const gs_ptx_statement *access)
{
    return gs_ptx_last_type(access->text).bits / 8 * gs_ptx_lanes_of(access->text);
}

/* What a load or store moves in one lane. */
static const gs_ptx_operand *lane_of(const gs_ptx_statement *access, uint32_t lane)
{
    const gs_ptx_operand *data = gs_ptx_operand_at(access, access->facts->has_no_result ? 1 : 0);
    return data->kind == GS_PTX_VECTOR || gs_ptx_lanes_of(access->text) > 1 ? gs_ptx_item_at(data, lane) : data;
}

/* The parameter that the statement reads or writes at a constant place inside it, or NULL. */
static const gs_ptx_variable *parameter_of(const gs_lowering *at, uint64_t *offset)
{
    const gs_ptx_statement *statement = gs_lowered_statement(at);
    if (!is_plain_access(statement) || gs_ptx_space_of(statement->text) != GS_PTX_PARAM)
        return NULL;
    const gs_ptx_variable *variable = gs_ptx_variable_at(&at->flow, at->statement, address_of(statement), offset);
    bool is_inside = variable && variable->space == GS_PTX_PARAM && *offset < variable->size_bytes &&
                     variable->size_bytes - *offset >= width_of(statement);
    return is_inside ? variable : NULL;
}

static gs_passed *passed_in(gs_lowering *at, const gs_ptx_variable *variable)
{
    gs_string_map_item *entry = gs_string_map_entry_at(&at->scratch, &at->passed, variable);
    if (!entry->value)
        entry->value = GS_NEW(&at->scratch, gs_passed, 1);
    return entry->value;
}

static gs_piece *find_piece(const gs_passed *passed, int64_t offset, uint32_t bits)
{
    if (passed->is_untracked)
        return NULL;
    GS_EACH (gs_piece, piece, passed->pieces)
        if (piece->offset == offset && piece->bits == bits)
            return piece;
    return NULL;
}

static void add_piece(gs_lowering *at, gs_passed *passed, int64_t offset, uint32_t bits, bool is_stored)
{
    gs_piece *piece = find_piece(passed, offset, bits);
    passed->is_untracked |= !piece && passed->pieces.count == MAX_PIECES;
    if (passed->is_untracked)
        return;
    if (!piece) {
        piece = GS_PUSH(&at->scratch, passed->pieces);
        *piece = (gs_piece){offset, bits, gs_new_slot(at, bits), false};
    }
    piece->is_stored |= is_stored;
    GS_EACH (const gs_piece, other, passed->pieces)
        passed->is_untracked |= other != piece && (other->is_stored || piece->is_stored) &&
                                other->offset < offset + bits / 8 && offset < other->offset + other->bits / 8;
}

static void untrack(const gs_ptx_operand *leaf, void *context)
{
    if (leaf->kind == GS_PTX_VARIABLE && leaf->variable->space == GS_PTX_PARAM)
        passed_in(context, leaf->variable)->is_untracked = true;
}

void gs_find_passed_pieces(gs_lowering *at)
{
    const gs_ptx_statement *statement = gs_lowered_statement(at);
    uint64_t offset = 0;
    const gs_ptx_variable *variable = parameter_of(at, &offset);
    uint32_t bits = gs_ptx_last_type(statement->text).bits;
    if (variable && bits >= 8 && bits <= 64) {
        for (uint32_t lane = 0; lane < gs_ptx_lanes_of(statement->text); lane++)
            add_piece(at, passed_in(at, variable), (int64_t)offset + lane * bits / 8, bits,
                      statement->facts->operation != GS_PTX_LOAD);
    } else if (statement->facts->operation != GS_PTX_CALL) {
        for (size_t i = 0; i < statement->operand_count; i++)
            gs_ptx_each_leaf(&statement->operands[i], untrack, at);
    }
}

static bool only_waits(const gs_ptx_statement *statement)
{
    return gs_ptx_has_modifier(statement->text, ".commit_group") ||
           gs_ptx_has_modifier(statement->text, ".wait_group") || gs_ptx_has_modifier(statement->text, ".wait_all");
}

bool gs_is_obligation(const gs_lowering *at)
{
    const gs_ptx_statement *statement = gs_lowered_statement(at);
    uint64_t offset = 0;
    switch (statement->facts->operation) {
    case GS_PTX_HINT:
    case GS_PTX_BRANCH:
    case GS_PTX_INDEXED_BRANCH:
    case GS_PTX_CALL:
    case GS_PTX_RETURN:
    case GS_PTX_EXIT:
    case GS_PTX_TRAP:
        return false;
    default:
        for (size_t i = 0; i < statement->operand_count; i++)
            if (statement->operands[i].kind == GS_PTX_ADDRESS)
                return !parameter_of(at, &offset);
        return statement->facts->operation > GS_PTX_ISSPACEP && !only_waits(statement);
    }
}

bool gs_is_copy_of(const gs_ptx_statement *statement, gs_ptx_memory_operand_kind kind)
{
    gs_ptx_memory_operand operands[GS_PTX_MAX_MEMORY_OPERANDS];
    return gs_ptx_memory_operands_of(statement, operands) && operands[0].kind == kind;
}

static gs_proof_source kernel_word(gs_lowering *at, gs_parameter_word wanted)
{
    gs_prover *prover = at->prover;
    size_t index = 0;
    while (index < prover->words.count && (prover->words.items[index].parameter != wanted.parameter ||
                                           prover->words.items[index].offset != wanted.offset ||
                                           prover->words.items[index].size_bytes != wanted.size_bytes))
        index++;
    if (index == prover->words.count)
        *GS_PUSH(at->arena, prover->words) = wanted;
    return (gs_proof_source){.kind = GS_FROM_LAUNCH, .index = GS_VALUE_WORDS + (uint32_t)index};
}

static gs_proof_source parameter_source(gs_lowering *at, const gs_ptx_variable *variable, uint64_t offset,
                                        uint32_t bits)
{
    const gs_piece *piece = find_piece(passed_in(at, variable), (int64_t)offset, bits);
    for (size_t i = 0; at->function->is_kernel && i < at->function->parameters.count; i++)
        if (at->function->parameters.items[i] == variable)
            return kernel_word(at, (gs_parameter_word){(uint32_t)i, (uint32_t)offset, bits / 8});
    return piece ? gs_slot_source(piece->slot) : (gs_proof_source){0};
}

/* `variable` is NULL for a load from memory, or an atomic. */
static void lower_loaded_lanes(gs_lowering *at, const gs_ptx_variable *variable, uint64_t offset)
{
    const gs_ptx_statement *load = gs_lowered_statement(at);
    gs_ptx_type type = gs_ptx_last_type(load->text);
    gs_forget_results(at);
    if (type.family == 'f' || type.bits < 8 || type.bits > 64 || !gs_ptx_destination(load))
        return;
    for (uint32_t lane = 0; lane < gs_ptx_lanes_of(load->text); lane++) {
        const gs_ptx_operand *result = lane_of(load, lane);
        uint32_t slot = gs_slot_of(at, result);
        if (slot == GS_NO_SLOT || result->reg->bits < type.bits)
            continue;
        gs_operation operation = {GS_DO_LOAD, (uint16_t)type.bits, .is_signed = type.family == 's'};
        if (variable) {
            operation.action = result->reg->bits > type.bits ? GS_DO_EXTEND : GS_DO_MOVE;
            operation.a = parameter_source(at, variable, offset + lane * type.bits / 8, type.bits);
        } else if (result->reg->bits == type.bits && type.bits >= 32) {
            operation.is_signed = true; /* the same bits either way, and most indices are int */
        }
        gs_lower_result(at, slot, gs_lower_step(at, result->reg->bits, operation));
    }
}

static void lower_stored_lanes(gs_lowering *at, const gs_ptx_variable *variable, uint64_t offset)
{
    const gs_ptx_statement *store = gs_lowered_statement(at);
    gs_ptx_type type = gs_ptx_last_type(store->text);
    for (uint32_t lane = 0; lane < gs_ptx_lanes_of(store->text); lane++) {
        const gs_piece *piece = find_piece(passed_in(at, variable), (int64_t)offset + lane * type.bits / 8, type.bits);
        if (piece)
            gs_lower_result(at, piece->slot,
                            type.family == 'f' ? (gs_proof_source){0}
                                               : gs_number_source(at, lane_of(store, lane), type.bits));
    }
}

/* A matrix lies inside an object if its first and last rows do. `row` is the access to the first. */
static void add_last_row(gs_lowering *at, const gs_ptx_memory_operand *matrix, gs_operation row, uint16_t bits)
{
    enum { STRIDE_BEYOND_ANY_CHIP = 1 << 20 };
    gs_proof_source distance = gs_constant_source((int64_t)(matrix->size_bytes - matrix->row_bytes));
    if (matrix->count) {
        gs_proof_source stride = gs_number_source(at, gs_ptx_operand_at(gs_lowered_statement(at), 2), 32);
        /* Either keeps the product from wrapping. */
        gs_operation taming = {bits == 64 ? GS_DO_EXTEND : GS_DO_MIN, 32, .a = stride,
                               .b = gs_constant_source(STRIDE_BEYOND_ANY_CHIP)};
        gs_operation product = {GS_DO_MULTIPLY, bits, .a = gs_lower_step(at, bits, taming),
                                .b = gs_constant_source(matrix->bits_per_count / 8)};
        distance = gs_lower_step(at, bits, product);
    }
    row.a = gs_lower_step(at, bits, (gs_operation){GS_DO_ADD, bits, .a = row.a, .b = distance});
    row.bits = 8;
    *GS_PUSH(at->arena, at->block->operations) = row;
}

static bool is_modelled_matrix(const gs_ptx_memory_operand *touch)
{
    return touch->kind == GS_OPERAND_MATRIX && touch->size_bytes <= INT32_MAX &&
           (!touch->count || touch->bits_per_count % 8 == 0);
}

static void add_access(gs_lowering *at, const gs_ptx_memory_operand *touch, gs_proof_source condition)
{
    const gs_ptx_operand *address = gs_ptx_operand_at(gs_lowered_statement(at), touch->position);
    bool is_source = touch->position && gs_is_copy_of(gs_lowered_statement(at), GS_OPERAND_PIECE);
    gs_operation access = {GS_DO_ACCESS, .space = touch->space, .result = GS_NO_SLOT,
                           .index = at->obligation_of[at->statement] - is_source, .c = condition};
    uint32_t alignment = touch->alignment_bytes;
    bool is_matrix = is_modelled_matrix(touch) && touch->size_bytes;
    if ((is_matrix || touch->size_bytes <= MAX_WIDTH_BYTES) && alignment && !(alignment & (alignment - 1)) &&
        address->kind == GS_PTX_ADDRESS && address->count == 1 && !address->suffix &&
        address->value == (int32_t)address->value) {
        bool is_near = access.space == GS_PTX_SHARED || access.space == GS_PTX_LOCAL;
        access.bits = (uint16_t)(8 * alignment);
        access.size_bytes = (uint16_t)(is_matrix ? touch->row_bytes : touch->size_bytes);
        access.a = gs_number_source(at, address->items, is_near ? 32 : 64);
        access.b = gs_constant_source(address->value);
        if (access.a.kind == GS_FROM_OBJECT && access.space == GS_PTX_GENERIC)
            access.a.index = gs_address_of(access.a.index / 2, true);
        if (is_matrix)
            add_last_row(at, touch, access, is_near ? 32 : 64);
    }
    *GS_PUSH(at->arena, at->block->operations) = access;
}

/* A masked copy reads selp(size, 0, mask) bytes, and that size may be masked in turn. Returns all the masks together,
 * if the count is such a thing. */
static gs_proof_source mask_of_copy(gs_lowering *at, const gs_ptx_memory_operand *source)
{
    gs_proof_source all = {0};
    const gs_ptx_register *count = source->count;
    for (size_t use = at->statement, depth = 0; depth < MAX_MASKS; depth++) {
        const gs_ptx_statement *choice = gs_ptx_sole_writer(&at->flow, count, use);
        if (!choice || choice->facts->operation != GS_PTX_SELP || choice->operand_count != 4 ||
            choice->operands[2].kind != GS_PTX_INTEGER || choice->operands[2].value)
            break;
        use = (size_t)(choice - at->function->statements.items);
        gs_proof_source mask = gs_truth_source(at, &choice->operands[3]);
        if (mask.kind != GS_FROM_SLOT || !gs_ptx_sole_writer(&at->flow, choice->operands[3].reg, use))
            break;
        all = depth ? gs_lower_step(at, 1, (gs_operation){GS_DO_BOTH, .a = all, .b = mask}) : mask;
        const gs_ptx_operand *size = &choice->operands[1];
        if (size->kind == GS_PTX_INTEGER && (uint64_t)size->value <= source->alignment_bytes)
            return all;
        if (size->kind != GS_PTX_REGISTER || size->prefix || size->suffix)
            break;
        count = size->reg;
    }
    return (gs_proof_source){0};
}

/* An operand with a size of 0 is one that is not modelled. */
static void lower_touch(gs_lowering *at, gs_ptx_memory_operand touch)
{
    gs_proof_source condition = gs_guard_source(at, gs_lowered_statement(at));
    gs_proof_source mask =
        touch.kind == GS_OPERAND_PIECE && touch.count ? mask_of_copy(at, &touch) : (gs_proof_source){0};
    if (mask.kind == GS_FROM_SLOT) {
        touch.size_bytes = touch.alignment_bytes;
        condition = gs_lower_step(at, 1, (gs_operation){GS_DO_BOTH, .a = condition, .b = mask});
    } else if (!is_modelled_matrix(&touch) &&
               (touch.count || (touch.kind > GS_OPERAND_ROW && touch.kind < GS_OPERAND_BOX))) {
        touch.size_bytes = 0;
    }
    /* A block's own shared memory is a part of its cluster's. */
    if (touch.space == GS_PTX_CLUSTER && touch.kind >= GS_OPERAND_BOX)
        touch.space = GS_PTX_SHARED;
    add_access(at, &touch, condition);
}

static void lower_access(gs_lowering *at)
{
    const gs_ptx_statement *statement = gs_lowered_statement(at);
    gs_ptx_memory_operand touches[GS_PTX_MAX_MEMORY_OPERANDS] = {0};
    size_t count = gs_ptx_memory_operands_of(statement, touches);
    if (!count)
        touches[count++] = (gs_ptx_memory_operand){.position = !statement->facts->has_no_result,
                                                   .space = gs_ptx_space_of(statement->text),
                                                   .alignment_bytes = width_of(statement),
                                                   .size_bytes = is_plain_access(statement) ? width_of(statement) : 0};
    for (size_t i = 0; i < count; i++)
        lower_touch(at, touches[i]);
    if (gs_is_copy_of(statement, GS_OPERAND_BOX))
        *GS_PUSH(at->arena, at->block->operations) =
            (gs_operation){GS_DO_ACCESS, .result = GS_NO_SLOT, .index = at->obligation_of[at->statement] - 1,
                           .c = gs_guard_source(at, statement)};
}

void gs_lower_memory(gs_lowering *at)
{
    const gs_ptx_statement *statement = gs_lowered_statement(at);
    uint64_t offset = 0;
    const gs_ptx_variable *variable = parameter_of(at, &offset);
    if (gs_is_obligation(at))
        lower_access(at);
    if (!is_plain_access(statement))
        gs_forget_results(at);
    else if (statement->facts->operation != GS_PTX_STORE)
        lower_loaded_lanes(at, statement->facts->operation == GS_PTX_LOAD ? variable : NULL, offset);
    else if (variable)
        lower_stored_lanes(at, variable, offset);
}

static const gs_passed *tracked(gs_lowering *at, const gs_ptx_variable *variable)
{
    static const gs_passed nothing;
    return variable && !passed_in(at, variable)->is_untracked ? passed_in(at, variable) : &nothing;
}

static const gs_ptx_variable *variable_in(const gs_ptx_operand *list, size_t position)
{
    const gs_ptx_operand *item = gs_ptx_item_at(list, position);
    return item->kind == GS_PTX_VARIABLE && !item->value ? item->variable : NULL;
}

static void pair_up(gs_lowering *at, gs_call *call, bool is_result, const gs_ptx_variable *to,
                    const gs_ptx_variable *from)
{
    GS_EACH (const gs_piece, piece, tracked(at, to)->pieces) {
        const gs_piece *source = find_piece(tracked(at, from), piece->offset, piece->bits);
        if (source && is_result)
            *GS_PUSH(at->arena, call->results) = (gs_handover){piece->slot, source->slot};
        else if (source)
            *GS_PUSH(at->arena, call->arguments) = (gs_handover){piece->slot, source->slot};
    }
}

static void forget_returned(const gs_ptx_operand *leaf, void *context)
{
    gs_lowering *at = context;
    if (leaf->kind == GS_PTX_VARIABLE)
        GS_EACH (const gs_piece, piece, passed_in(at, leaf->variable)->pieces)
            *GS_PUSH(at->arena, at->block->operations) = (gs_operation){GS_DO_FORGET, .result = piece->slot};
}

void gs_lower_call(gs_lowering *at)
{
    const gs_ptx_statement *statement = gs_lowered_statement(at);
    const gs_ptx_operand *results = gs_ptx_destination(statement);
    const gs_ptx_function *function = gs_function_called(statement);
    gs_forget_results(at);
    if (results)
        gs_ptx_each_leaf(results, forget_returned, at);
    gs_call call = {.routine = gs_routine_called(at), .is_guarded = statement->guard};
    if (call.routine == GS_NO_ROUTINE)
        return;
    const gs_ptx_operand *arguments = gs_ptx_operand_at(statement, results ? 2 : 1);
    for (size_t i = 0; i < function->parameters.count; i++)
        pair_up(at, &call, false, function->parameters.items[i], variable_in(arguments, i));
    for (size_t i = 0; results && !call.is_guarded && i < function->results.count; i++)
        pair_up(at, &call, true, variable_in(results, i), function->results.items[i]);
    *GS_PUSH(at->arena, at->block->operations) =
        (gs_operation){GS_DO_CALL, .result = GS_NO_SLOT, .index = (uint32_t)at->program->calls.count};
    *GS_PUSH(at->arena, at->program->calls) = call;
}
