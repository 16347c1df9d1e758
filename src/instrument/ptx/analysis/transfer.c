/* PTX does not say which integers are pointers. A result keeps an origin only where just one operand can have given
 * it; otherwise it is lost, and its accesses are checked by their own addresses. */
#include "instrument/ptx/analysis/transfer.h"

#include <string.h>

#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/passing.h"

/* Masks that round an address change no higher bit than this. */
enum { LARGEST_ALIGNMENT = 1 << 16, WORD_BYTES = 8 };

typedef struct {
    gs_rewrite_state *twin;
    const gs_unit *unit;
    size_t index;
    const gs_ptx_statement *statement;
    const gs_ptx_register *result;
    gs_ptx_type type;
    gs_value a, b; /* operands 1 and 2 */
} instruction;

static gs_difference either_difference(gs_value a, gs_value b)
{
    return a.difference | b.difference;
}

static gs_difference divided(gs_difference difference)
{
    return difference ? difference | GS_DIVIDED_DIFFERENCE : GS_NO_DIFFERENCE;
}

/* A difference that is scaled by an element's size is an index, as in a[end - start], unless it was divided first. */
static gs_difference scaled(gs_difference difference, gs_value_range factor)
{
    if (!gs_value_range_is_exact(factor) || !gs_value_range_is_within(factor, -LARGEST_ALIGNMENT, LARGEST_ALIGNMENT))
        return divided(difference); /* an exact division is a multiplication by a huge number */
    return factor.low > 1 && !(difference & GS_DIVIDED_DIFFERENCE) ? GS_NO_DIFFERENCE : difference;
}

static gs_step number(gs_value_range known, gs_difference difference)
{
    if (gs_value_range_is_within(known, -WORD_BYTES * 32, WORD_BYTES * 32))
        difference = GS_NO_DIFFERENCE; /* a masked difference only aligns a pointer */
    return (gs_step){.value = {.kind = GS_NUMBER, .range = known, .difference = difference}};
}

static gs_value_range range_in(gs_value value)
{
    return value.kind == GS_NUMBER ? value.range : (gs_value_range){0};
}

static gs_step lost(gs_value a, gs_value b)
{
    return (gs_step){.value = {.kind = GS_LOST,
                               .difference = either_difference(a, b),
                               .is_sure = a.is_sure || b.is_sure,
                               .may_be_on_chip = a.may_be_on_chip || b.may_be_on_chip,
                               .may_be_variable = a.may_be_variable || b.may_be_variable,
                               .masked_widths = a.masked_widths | b.masked_widths}};
}

static gs_step carried(gs_value value, size_t pointer_operand)
{
    return (gs_step){.value = value, .source = GS_BOUNDS_CARRIED, .pointer_operand = pointer_operand};
}

static gs_step opaque(const instruction *at)
{
    return (gs_step){.value = gs_opaque_value(at->result)};
}

/* An iterator adds and subtracts its strides, which are arguments too. The host makes sure that they are no pointers,
 * and else asks for a variant that checks by address. */
static bool take_for_number(const gs_rewrite_state *twin, gs_value value)
{
    if (!twin->trusts_accesses || twin->inputs_are_final || value.kind != GS_FIXED || value.is_sure ||
        value.origin->kind != GS_ORIGIN_ARGUMENT || value.origin->is_converted)
        return false;
    return value.origin->is_subtracted = true;
}

static gs_value negated(const instruction *at, gs_value value)
{
    gs_difference difference = value.difference;
    if (gs_may_be_pointer(&value) && !take_for_number(at->twin, value))
        difference |= value.may_be_on_chip || value.may_be_variable ? GS_SHORT_DIFFERENCE : GS_DIFFERENCE;
    return number(gs_value_range_negate(range_in(value)), difference).value;
}

static gs_step moved(gs_value pointer, size_t pointer_operand, gs_value distance)
{
    if (distance.difference)
        return lost(pointer, distance);
    gs_value_range by = range_in(distance);
    if (pointer.kind == GS_FIXED)
        pointer.range = gs_value_range_add(pointer.range, by);
    /* p - (p & 3) rounds down as p & ~3 does. A step back by a whole word or more does not round to that word. */
    if (!gs_value_range_is_within(by, 1 - WORD_BYTES, 0))
        pointer.masked_widths = 0;
    for (int width = 2; width <= WORD_BYTES && !gs_value_range_is_exact(by); width *= 2)
        pointer.masked_widths |= gs_value_range_is_within(by, 1 - width, 0) ? width : 0;
    return carried(pointer, pointer_operand);
}

static gs_step sum(gs_value a, size_t a_operand, gs_value b, size_t b_operand)
{
    if (a.kind == GS_NUMBER && b.kind == GS_NUMBER)
        return number(gs_value_range_add(a.range, b.range), either_difference(a, b));
    if (b.kind == GS_NUMBER || (a.is_sure && !b.is_sure))
        return moved(a, a_operand, b);
    if (a.kind == GS_NUMBER || (b.is_sure && !a.is_sure))
        return moved(b, b_operand, a);
    return lost(a, b);
}

static gs_step subtract(const instruction *at)
{
    gs_value a = at->a;
    gs_value b = at->b;
    if (a.kind == GS_FIXED && b.kind == GS_FIXED && a.origin == b.origin && a.is_relative == b.is_relative)
        return number(gs_value_range_add(a.range, gs_value_range_negate(b.range)), GS_NO_DIFFERENCE);
    return sum(a, 1, negated(at, b), 2);
}

static bool is_negative(gs_value value)
{
    return value.kind == GS_NUMBER && gs_value_range_is_within(value.range, INT64_MIN, -1);
}

static gs_value product(const instruction *at)
{
    gs_value_range a = range_in(at->a);
    gs_value_range b = range_in(at->b);
    gs_difference difference = either_difference(at->a, at->b);
    if (is_negative(at->b) && !difference)
        difference = negated(at, at->a).difference;
    if (gs_ptx_has_modifier(at->statement->text, ".hi"))
        return number((gs_value_range){0}, divided(difference)).value;
    if (gs_ptx_has_modifier(at->statement->text, ".wide")) {
        a = gs_value_range_as(a, at->type);
        b = gs_value_range_as(b, at->type);
    }
    return number(gs_value_range_multiply(a, b), scaled(difference, b)).value;
}

static gs_step computed(const instruction *at)
{
    gs_ptx_operation operation = at->statement->facts->operation;
    gs_difference difference = either_difference(at->a, at->b);
    if (operation == GS_PTX_SHL)
        difference =
            scaled(difference, gs_value_range_apply(operation, at->type, gs_value_range_exactly(1), range_in(at->b)));
    else if (operation == GS_PTX_SHR)
        difference = divided(difference);
    return number(gs_value_range_apply(operation, at->type, range_in(at->a), range_in(at->b)), difference);
}

static gs_step bitwise(const instruction *at)
{
    if (at->a.kind == GS_NUMBER && at->b.kind == GS_NUMBER)
        return computed(at);
    size_t pointer_operand = at->a.kind == GS_NUMBER ? 2 : 1;
    gs_value pointer = pointer_operand == 1 ? at->a : at->b;
    gs_value other = pointer_operand == 1 ? at->b : at->a;
    gs_value_range mask = gs_value_range_as(range_in(other), (gs_ptx_type){at->type.bits, 's'});
    gs_ptx_operation operation = at->statement->facts->operation;
    bool is_and = operation == GS_PTX_AND;

    if (is_and && gs_value_range_is_within(mask, 0, LARGEST_ALIGNMENT))
        return computed(at);
    if (is_and && gs_value_range_is_within(mask, -LARGEST_ALIGNMENT, -1)) {
        pointer.range = (gs_value_range){0};
        pointer.masked_widths = mask.low >= -WORD_BYTES ? GS_ANY_WORD : 0;
        return carried(pointer, pointer_operand);
    }
    if (operation == GS_PTX_OR && gs_value_range_is_within(mask, 0, LARGEST_ALIGNMENT)) {
        gs_value_range added = gs_value_range_apply(GS_PTX_AND, at->type, (gs_value_range){0}, mask);
        pointer.range = gs_value_range_add(pointer.range, added);
        return carried(pointer, pointer_operand);
    }
    return lost(at->a, at->b);
}

static gs_step extreme(const instruction *at)
{
    if (at->a.kind == GS_NUMBER && at->b.kind == GS_NUMBER)
        return computed(at);
    gs_value joined = gs_join_values(at->a, at->b);
    return joined.kind == GS_FIXED ? carried(joined, 1) : lost(at->a, at->b);
}

static gs_step convert(const instruction *at)
{
    gs_ptx_type to = gs_ptx_first_type(at->statement->text);
    gs_ptx_type from = gs_ptx_last_type(at->statement->text);
    if (to.family == 'f' || from.family == 'f')
        return number((gs_value_range){0}, GS_NO_DIFFERENCE);
    bool keeps_pointer = to.bits >= 32 && from.bits >= 32 && (to.bits == from.bits || at->a.is_relative);
    if (gs_may_be_pointer(&at->a) && keeps_pointer)
        return carried(at->a, 1);
    /* The low half of a variable's address is no pointer, but may be subtracted from another such half. */
    if (gs_may_be_pointer(&at->a) && (at->a.may_be_on_chip || at->a.may_be_variable)) {
        gs_value half = at->a;
        half.is_sure = false;
        return half.kind == GS_FIXED && to.bits == 32 ? carried(half, 1) : lost(half, half);
    }
    bool is_cut_off = to.bits < 64 && !(at->a.difference & GS_SHORT_DIFFERENCE);
    gs_difference difference = is_cut_off ? GS_NO_DIFFERENCE : at->a.difference;
    return number(gs_value_range_as(gs_value_range_as(range_in(at->a), from), to), difference);
}

static gs_step convert_space(const instruction *at)
{
    gs_ptx_space space = gs_space_of_objects(gs_ptx_space_of(at->statement->text));
    gs_value value = at->a;
    value.is_sure = true;
    if (value.kind == GS_FIXED)
        value.origin->is_converted = true;
    bool fits;
    if (gs_is_on_chip(space)) {
        bool to_relative = gs_ptx_has_modifier(at->statement->text, ".to");
        fits = value.is_relative != to_relative && (to_relative || !value.may_be_global) &&
               (value.kind != GS_FIXED || value.origin->space == space);
        value.is_relative = to_relative;
        value.may_be_on_chip = true;
        value.may_be_global = false;
    } else {
        fits = space != GS_PTX_PARAM && !value.is_relative;
    }
    if (!fits || (value.kind != GS_FIXED && value.kind != GS_VARYING))
        return lost(value, value);
    return carried(value, 1);
}

/* The same object, in another block. */
static gs_step map_address(const instruction *at)
{
    gs_value value = at->a;
    at->twin->maps_addresses = true;
    if (value.kind != GS_FIXED && value.kind != GS_VARYING)
        return lost(value, value);
    value.kind = GS_VARYING;
    value.origin = NULL;
    value.range = (gs_value_range){0};
    return carried(value, 1);
}

static gs_step add(const instruction *at)
{
    uint64_t offset = 0;
    const gs_origin *frame = at->a.origin;
    if (at->a.kind != GS_FIXED || !gs_is_frame(frame->variable) || !gs_starts_slot(at->statement, &offset) ||
        offset >= frame->size_bytes)
        return sum(at->a, 1, at->b, 2);
    uint64_t end = frame->size_bytes;
    GS_EACH (const uint64_t, start, at->unit->slot_offsets)
        if (*start > offset && *start < end)
            end = *start;
    gs_value slot = at->a;
    slot.origin = gs_slot_origin(at->twin, frame->variable, offset, end - offset);
    if (slot.origin->is_unreliable)
        return sum(at->a, 1, at->b, 2);
    return (gs_step){.value = slot, .source = GS_BOUNDS_OF_ORIGIN};
}

static bool is_kernel_parameter(const gs_unit *unit, const gs_ptx_variable *variable)
{
    GS_EACH (const gs_ptx_variable *, parameter, unit->function->parameters)
        if (*parameter == variable)
            return true;
    return false;
}

static gs_step load(const instruction *at, size_t lane)
{
    const gs_word *word =
        gs_ptx_space_of(at->statement->text) == GS_PTX_PARAM ? gs_word_at(at->unit, at->index, lane) : NULL;
    if (at->type.bits != 64 || at->type.family == 'f')
        return number(gs_value_range_as((gs_value_range){0}, at->type),
                      word ? word->value.difference : GS_NO_DIFFERENCE);
    if (word)
        return (gs_step){.value = word->value, .source = GS_BOUNDS_PASSED};
    if (!at->unit->function->is_kernel || gs_ptx_space_of(at->statement->text) != GS_PTX_PARAM)
        return opaque(at);
    uint64_t offset = 0;
    const gs_ptx_variable *parameter = gs_parameter_read_by(at->unit, at->index, &offset);
    offset += lane * WORD_BYTES;
    if (!parameter || !is_kernel_parameter(at->unit, parameter) || offset >= parameter->size_bytes ||
        parameter->size_bytes - offset < WORD_BYTES)
        return opaque(at);
    gs_origin *origin = gs_argument_origin(at->twin, parameter, offset);
    gs_value value = {.kind = GS_FIXED,
                      .origin = origin,
                      .range = gs_value_range_exactly(0),
                      .is_sure = parameter->is_pointer || (at->twin->trusts_accesses && origin->is_accessed),
                      .may_be_global = true};
    if (value.origin->is_unreliable)
        return at->twin->variant.looks_up_arguments ? opaque(at) : lost(value, value);
    return (gs_step){.value = value, .source = GS_BOUNDS_OF_ORIGIN};
}

static gs_step move(const instruction *at)
{
    const gs_ptx_operand *source = gs_ptx_operand_at(at->statement, 1);
    const gs_ptx_variable *parameter = gs_parameter_copied_by(at->unit, at->statement);
    gs_origin *copy = parameter ? gs_slot_origin(at->twin, parameter, 0, parameter->size_bytes) : NULL;
    if (!copy || copy->is_unreliable)
        return gs_ptx_has_items(source) ? opaque(at) : carried(at->a, 1);
    return (gs_step){.value = {.kind = GS_FIXED,
                               .origin = copy,
                               .range = gs_value_range_exactly(source->value),
                               .is_sure = true,
                               .is_relative = true,
                               .may_be_on_chip = true,
                               .may_be_variable = true},
                     .source = GS_BOUNDS_OF_ORIGIN};
}

static gs_step multiply_add(const instruction *at)
{
    gs_value addend = gs_value_of(at->twin, at->unit, gs_ptx_operand_at(at->statement, 3));
    return addend.kind == GS_UNSET ? (gs_step){0} : sum(addend, 3, product(at), 0);
}

static gs_step integer_operation(const instruction *at)
{
    switch (at->statement->facts->operation) {
    case GS_PTX_ADD:
        return add(at);
    case GS_PTX_SUB:
        return subtract(at);
    case GS_PTX_MUL:
        return (gs_step){.value = product(at)};
    case GS_PTX_MAD:
        return multiply_add(at);
    case GS_PTX_NEG:
        return (gs_step){.value = negated(at, at->a)};
    case GS_PTX_NOT:
        return sum(negated(at, at->a), 0, number(gs_value_range_exactly(-1), GS_NO_DIFFERENCE).value, 0);
    case GS_PTX_AND:
    case GS_PTX_OR:
    case GS_PTX_XOR:
        return bitwise(at);
    case GS_PTX_MIN:
    case GS_PTX_MAX:
        return extreme(at);
    case GS_PTX_SHL:
    case GS_PTX_SHR:
    case GS_PTX_REM:
        return computed(at);
    case GS_PTX_ARITHMETIC:
        return number((gs_value_range){0}, divided(either_difference(at->a, at->b)));
    case GS_PTX_MOV:
        return move(at);
    case GS_PTX_CVT:
        return convert(at);
    case GS_PTX_CVTA:
        return convert_space(at);
    case GS_PTX_MAPA:
        return map_address(at);
    default:
        return opaque(at);
    }
}

static bool has_unmodelled_form(const gs_ptx_statement *statement)
{
    bool is_ternary = statement->facts->operation == GS_PTX_MAD || statement->facts->operation == GS_PTX_SELP;
    return gs_ptx_has_modifier(statement->text, ".sat") || gs_ptx_has_modifier(statement->text, ".relu") ||
           statement->operand_count > (is_ternary ? 4 : 3);
}

gs_step gs_transfer(gs_rewrite_state *twin, const gs_unit *unit, size_t statement, const gs_ptx_operand *result)
{
    instruction at = {twin, unit, statement, gs_statement_of(unit, statement), result->reg, {0}, {0}, {0}};
    at.type = gs_ptx_last_type(at.statement->text);
    gs_ptx_operation operation = at.statement->facts->operation;
    const gs_ptx_operand *destination = gs_ptx_destination(at.statement);
    if (result->suffix)
        return (gs_step){.value = {.kind = GS_LOST}};
    if (operation == GS_PTX_LOAD && (result == destination || destination->kind == GS_PTX_VECTOR)) {
        size_t lane = result == destination ? 0 : (size_t)(result - destination->items);
        gs_step step = load(&at, lane);
        step.lane = lane;
        return step;
    }
    if (at.type.family == 'f' || at.type.family == 'p')
        return number((gs_value_range){0}, GS_NO_DIFFERENCE);
    if (result != destination || !at.type.bits || has_unmodelled_form(at.statement))
        return opaque(&at);

    at.a = gs_value_of(twin, unit, gs_ptx_operand_at(at.statement, 1));
    at.b = gs_value_of(twin, unit, gs_ptx_operand_at(at.statement, 2));
    if (operation == GS_PTX_SELP)
        return (gs_step){.value = gs_join_values(at.a, at.b), .source = GS_BOUNDS_SELECTED};
    bool is_modelled = operation > GS_PTX_OTHER && operation <= GS_PTX_MAPA;
    if (is_modelled && (at.a.kind == GS_UNSET || at.b.kind == GS_UNSET))
        return (gs_step){0};
    return integer_operation(&at);
}
