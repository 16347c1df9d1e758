#include "instrument/ptx/analysis/escapes.h"

#include <string.h>

#include "instrument/ptx/analysis/accesses.h"
#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/analysis/transfer.h"

enum { MAX_MOVES = 4 };

static bool has_location(gs_rewrite_state *twin, const gs_ptx_statement *statement)
{
    gs_ptx_space space = gs_ptx_space_of(statement->text);
    const gs_ptx_operand *address = gs_ptx_operand_at(statement, gs_address_position(statement));
    const gs_ptx_operand *base = gs_ptx_item_at(address, 0);
    bool has_base =
        base->kind == GS_PTX_REGISTER || (base->kind == GS_PTX_VARIABLE && gs_variable_origin(twin, base->variable));
    return address->kind == GS_PTX_ADDRESS && has_base &&
           (space == GS_PTX_GENERIC || space == GS_PTX_GLOBAL || gs_is_on_chip(space));
}

bool gs_moves_pointers(gs_rewrite_state *twin, const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (operation != GS_PTX_LOAD && operation != GS_PTX_STORE)
        return false;
    gs_ptx_type type = gs_ptx_last_type(statement->text);
    return type.bits == 64 && type.family != 'f' && has_location(twin, statement);
}

static bool is_generic_on_chip(gs_value value)
{
    return gs_may_be_pointer(&value) && value.may_be_on_chip && !value.is_relative;
}

/* Leaves out virtual tables, since every constructor would then store bounds. */
static bool can_keep_bounds_of(const gs_ptx_variable *variable)
{
    return gs_stays_in_original(variable) && variable->size_bytes < GS_STORED_OBJECT_BYTES &&
           strncmp(variable->name, "_ZT", strlen("_ZT")) != 0;
}

static bool may_point_to_variable(const gs_rewrite_state *twin, gs_value value)
{
    if (value.kind == GS_FIXED)
        return value.origin->kind == GS_ORIGIN_ORIGINAL && can_keep_bounds_of(value.origin->variable);
    if (value.kind != GS_VARYING || !value.may_be_variable || !value.may_be_global)
        return false;
    GS_EACH (const gs_ptx_variable *, variable, twin->variables)
        if (can_keep_bounds_of(*variable))
            return true;
    return false;
}

static bool may_store_bounds(gs_rewrite_state *twin, const gs_unit *unit, size_t statement, size_t lane)
{
    const gs_ptx_statement *store = gs_statement_of(unit, statement);
    if (gs_ptx_operation_of(store) != GS_PTX_STORE || !gs_moves_pointers(twin, store))
        return false;
    const gs_ptx_operand *stored = gs_lane_at(store, lane);
    gs_value value = gs_value_of(twin, unit, stored);
    return stored->kind == GS_PTX_REGISTER && gs_may_be_pointer(&value) && !value.is_relative &&
           (value.kind != GS_FIXED || value.may_be_on_chip || may_point_to_variable(twin, value));
}

bool gs_must_store_bounds(gs_rewrite_state *twin, const gs_unit *unit, size_t statement, size_t lane)
{
    return twin->plan->stores_bounds && may_store_bounds(twin, unit, statement, lane);
}

static bool is_holder(const gs_escapes *escapes, const gs_origin *origin)
{
    for (size_t i = 0; i < escapes->holder_count; i++)
        if (escapes->holders[i] == origin)
            return true;
    return false;
}

static void note_holder(gs_escapes *escapes, gs_value target)
{
    if (target.kind == GS_FIXED && is_holder(escapes, target.origin))
        return;
    if (target.kind == GS_FIXED && target.origin->space == GS_PTX_SHARED && !target.origin->is_unreliable &&
        escapes->holder_count < GS_MOST_HOLDERS)
        escapes->holders[escapes->holder_count++] = target.origin;
    else
        escapes->has_other_holders = true;
}

static bool prepares_external_call(const gs_rewrite_state *twin, const gs_unit *unit, size_t statement)
{
    for (size_t i = statement; i < unit->flow.block_of[statement]->end; i++)
        if (gs_ptx_operation_of(gs_statement_of(unit, i)) == GS_PTX_CALL)
            return !gs_unit_called_by(twin, gs_statement_of(unit, i));
    return false;
}

static bool may_hold_pointer(const gs_unit *unit, size_t load)
{
    if (gs_ptx_space_of(gs_statement_of(unit, load)->text) != GS_PTX_PARAM)
        return true;
    uint64_t offset = 0;
    const gs_ptx_variable *parameter = gs_parameter_read_by(unit, load, &offset);
    return !parameter || parameter->size_bytes >= sizeof(uint64_t);
}

static bool may_be_loaded(const gs_unit *unit, const gs_ptx_operand *piece, int steps_left)
{
    if (piece->kind != GS_PTX_REGISTER)
        return false;
    GS_EACH (const size_t, index, unit->flow.usage[piece->reg->index].writers) {
        const gs_ptx_statement *writer = gs_statement_of(unit, *index);
        gs_ptx_operation operation = gs_ptx_operation_of(writer);
        if (operation == GS_PTX_LOAD && may_hold_pointer(unit, *index))
            return true;
        bool hands_on =
            operation == GS_PTX_MOV || operation == GS_PTX_CVT || operation == GS_PTX_SELP || operation == GS_PTX_OR;
        for (size_t i = 1; hands_on && i < writer->operand_count && i < 3; i++)
            if (!steps_left || may_be_loaded(unit, &writer->operands[i], steps_left - 1))
                return true;
    }
    return false;
}

static bool may_swap_pointer(gs_rewrite_state *twin, const gs_ptx_statement *statement)
{
    return gs_ptx_operation_of(statement) == GS_PTX_ATOMIC && gs_ptx_last_type(statement->text).bits >= 64 &&
           (gs_ptx_has_modifier(statement->text, ".exch") || gs_ptx_has_modifier(statement->text, ".cas")) &&
           has_location(twin, statement);
}

static bool is_small_float(const gs_ptx_statement *store)
{
    gs_ptx_type type = gs_ptx_last_type(store->text);
    return type.family == 'f' && type.bits * gs_lane_count(store) < 64;
}

/* memcpy moves bytes, a struct may move as words, and a union as a double. */
bool gs_must_wipe_bounds(gs_rewrite_state *twin, const gs_unit *unit, size_t statement)
{
    const gs_ptx_statement *store = gs_statement_of(unit, statement);
    if (twin->plan->stores_bounds && may_swap_pointer(twin, store))
        return true;
    if (!twin->plan->stores_bounds || gs_ptx_operation_of(store) != GS_PTX_STORE || is_small_float(store) ||
        !has_location(twin, store))
        return false;
    gs_value target = gs_value_of(twin, unit, gs_ptx_item_at(store->operands, 0));
    if (target.kind == GS_FIXED && (target.origin->kind == GS_ORIGIN_ARGUMENT ||
                                    (target.origin->size_bytes && target.origin->size_bytes < sizeof(uint64_t))))
        return false;
    if (target.kind == GS_FIXED && !target.origin->is_unreliable && !twin->escapes.has_other_holders &&
        !is_holder(&twin->escapes, target.origin))
        return false;
    for (size_t lane = 0; lane < gs_lane_count(store); lane++) {
        const gs_ptx_operand *piece = gs_lane_at(store, lane);
        gs_value value = gs_value_of(twin, unit, piece);
        if (!(gs_moves_pointers(twin, store) && gs_may_be_pointer(&value)) && may_be_loaded(unit, piece, MAX_MOVES))
            return true;
    }
    return false;
}

static void visit_store(gs_rewrite_state *twin, const gs_unit *unit, size_t index)
{
    const gs_ptx_statement *store = gs_statement_of(unit, index);
    gs_ptx_space space = gs_ptx_space_of(store->text);
    gs_escapes *escapes = &twin->escapes;
    for (size_t lane = 0; lane < gs_lane_count(store); lane++) {
        gs_value value = gs_value_of(twin, unit, gs_lane_at(store, lane));
        if (may_store_bounds(twin, unit, index, lane))
            note_holder(escapes, gs_value_of(twin, unit, gs_ptx_item_at(store->operands, 0)));
        escapes->of_variables |= may_point_to_variable(twin, value) && gs_moves_pointers(twin, store);
        if (!is_generic_on_chip(value) || gs_word_at(unit, index, lane))
            continue;
        if (gs_moves_pointers(twin, store) && value.kind != GS_LOST)
            escapes->to_memory = true;
        else if (space != GS_PTX_PARAM || !prepares_external_call(twin, unit, index))
            escapes->untraced = true;
        gs_value target = gs_value_of(twin, unit, gs_ptx_item_at(store->operands, 0));
        bool stays_on_chip = target.may_be_on_chip && !target.may_be_global;
        twin->plan->leaves_stack_pointers |= !stays_on_chip && (space == GS_PTX_GENERIC || space == GS_PTX_GLOBAL);
    }
}

/* Shifts, shuffles, atomics and the like can carry a pointer where its bounds do not follow. */
static bool takes_pointer_apart(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    bool splits = operation == GS_PTX_MOV && gs_ptx_has_items(gs_ptx_operand_at(statement, 0));
    if (!splits && operation != GS_PTX_SHR && operation != GS_PTX_ATOMIC)
        return false;
    for (size_t i = 1; i < statement->operand_count; i++)
        if (is_generic_on_chip(gs_value_of(twin, unit, &statement->operands[i])))
            return true;
    return false;
}

static bool makes_stack_pointer(const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    return operation == GS_PTX_CVTA && !gs_ptx_has_modifier(statement->text, ".to") &&
           (gs_ptx_space_of(statement->text) == GS_PTX_LOCAL || gs_ptx_space_of(statement->text) == GS_PTX_PARAM);
}

static bool may_be_on_stack(gs_value value)
{
    return gs_may_be_pointer(&value) && value.may_be_on_chip && (!value.origin || value.origin->space == GS_PTX_LOCAL);
}

static bool measures_stack(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_statement *statement)
{
    if (gs_ptx_operation_of(statement) != GS_PTX_SUB || statement->operand_count != 3 || twin->units.count == 1)
        return false;
    gs_value to = gs_value_of(twin, unit, &statement->operands[1]);
    gs_value from = gs_value_of(twin, unit, &statement->operands[2]);
    return may_be_on_stack(to) && may_be_on_stack(from) && (!to.origin || to.origin != from.origin);
}

void gs_find_escapes(gs_rewrite_state *twin)
{
    twin->escapes = (gs_escapes){0};
    GS_EACH (gs_unit *, each, twin->units) {
        const gs_unit *unit = *each;
        for (size_t i = 0; i < unit->function->statements.count; i++) {
            const gs_ptx_statement *statement = gs_statement_of(unit, i);
            if (gs_ptx_operation_of(statement) == GS_PTX_STORE)
                visit_store(twin, unit, i);
            twin->escapes.untraced |= takes_pointer_apart(twin, unit, statement);
            /* A parameter is copied to the stack without a store, so nothing clears stale bounds at that location. */
            twin->escapes.untraced |= gs_parameter_copied_by(unit, statement) != NULL;
            twin->escapes.as_distance |= measures_stack(twin, unit, statement);
            twin->plan->has_stack_pointers |= makes_stack_pointer(statement);
        }
    }
}

void gs_find_mortal_slots(gs_rewrite_state *twin, gs_unit *unit)
{
    if (unit == twin->kernel || !twin->plan->stores_bounds)
        return;
    for (size_t i = 0; i < unit->function->registers.count; i++) {
        const gs_value *value = &unit->values[i];
        if (value->kind != GS_FIXED || value->origin->space != GS_PTX_LOCAL)
            continue;
        bool is_listed = false;
        GS_EACH (const gs_origin *, slot, unit->mortal_slots)
            is_listed |= (*slot)->variable == value->origin->variable && (*slot)->offset == value->origin->offset;
        if (!is_listed && twin->plan->has_stack_pointers && !value->origin->variable->is_module_level)
            *GS_PUSH(twin->arena, unit->mortal_slots) = value->origin;
    }
    twin->tracks_frames |= unit->mortal_slots.count > 0;
}
