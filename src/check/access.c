#include "check/access.h"

#include "check/origin.h"
#include "check/transfer.h"

enum { MAX_CHAIN = 16, MAX_SCALE = 1 << 30, MAX_WIDTH_BYTES = 32 };

static bool is_unused(const gs_unit *unit, const gs_ptx_operand *lane)
{
    return lane->kind != GS_PTX_REGISTER || !unit->flow.usage[lane->reg->index].read_count;
}

/* The compiler reads three floats with one four-lane load. */
static void drop_unused_lanes(const gs_unit *unit, const gs_ptx_statement *load, gs_member *member)
{
    const gs_ptx_operand *lanes = gs_ptx_destination(load);
    if (!lanes || lanes->kind != GS_PTX_VECTOR || lanes->count != gs_ptx_lanes_of(load->text))
        return;
    uint32_t lane_bytes = member->used_bytes / lanes->count;
    uint32_t first = 0;
    uint32_t end = lanes->count;
    while (end > first + 1 && is_unused(unit, &lanes->items[end - 1]))
        end--;
    while (first + 1 < end && is_unused(unit, &lanes->items[first]))
        first++;
    member->used_offset += (int64_t)first * lane_bytes;
    member->used_bytes = (end - first) * lane_bytes;
}

static bool skip(gs_twin *twin, const char *reason)
{
    gs_note_gap(twin, reason);
    return false;
}

static bool choose_form(gs_twin *twin, gs_check *check)
{
    gs_value *value = &check->value;
    bool wants_relative = gs_is_on_chip(check->space);
    if (check->base->kind == GS_PTX_VARIABLE && check->space == GS_PTX_GENERIC)
        value->is_relative = false;
    bool agrees = value->is_relative == wants_relative;
    if (value->kind == GS_FIXED && check->space != GS_PTX_GENERIC)
        agrees &= wants_relative ? value->origin->space == check->space : !gs_is_on_chip(value->origin->space);
    if (agrees && (value->kind == GS_FIXED || value->kind == GS_VARYING)) {
        check->form = value->kind == GS_FIXED ? GS_FORM_OFFSET : GS_FORM_VARYING;
        return true;
    }
    value->kind = GS_LOST;
    value->origin = NULL;
    if (check->space == GS_PTX_LOCAL)
        return skip(twin, "some of its accesses to local memory cannot be traced to an array, and are not checked");
    if (check->space == GS_PTX_SHARED)
        gs_note_gap(twin, "some of its accesses to shared memory cannot be traced to an array, and are checked only "
                          "against the block's shared memory as a whole");
    check->form = wants_relative ? GS_FORM_WINDOW : GS_FORM_LOOKUP;
    return true;
}

static bool has_usual_address(gs_twin *twin, const gs_ptx_operand *address, gs_ptx_space space)
{
    const gs_ptx_operand *base = gs_ptx_item_at(address, 0);
    if (address->kind != GS_PTX_ADDRESS || address->count != 1 || address->suffix || base->suffix || base->prefix ||
        address->value < INT32_MIN || address->value > INT32_MAX)
        return false;
    if (base->kind == GS_PTX_REGISTER)
        return base->reg->bits == 64 || (base->reg->bits == 32 && gs_is_on_chip(space));
    return base->kind == GS_PTX_INTEGER || (base->kind == GS_PTX_VARIABLE && gs_variable_origin(twin, base->variable));
}

bool gs_describe_access(gs_twin *twin, const gs_unit *unit, size_t statement, gs_check *check, gs_member *member)
{
    const gs_ptx_statement *instruction = gs_statement_of(unit, statement);
    gs_ptx_operation operation = gs_ptx_operation_of(instruction);
    if (operation != GS_PTX_LOAD && operation != GS_PTX_STORE && operation != GS_PTX_ATOMIC)
        return false;
    gs_ptx_space space = gs_ptx_space_of(instruction->text);
    if (space == GS_PTX_PARAM)
        return false;
    if (space == GS_PTX_CLUSTER)
        return skip(twin, "its accesses to a cluster's shared memory are not checked");
    const gs_ptx_operand *address = gs_ptx_operand_at(instruction, gs_address_position(instruction));
    uint32_t width = gs_ptx_last_type(instruction->text).bits / 8 * gs_ptx_lanes_of(instruction->text);
    if (!width || width > MAX_WIDTH_BYTES || space > GS_PTX_PARAM || !has_usual_address(twin, address, space))
        return skip(twin, "some of its accesses have an unfamiliar form, and are not checked");

    *check = (gs_check){.base = address->items,
                        .value = gs_value_of(twin, unit, address->items),
                        .space = space,
                        .access = operation == GS_PTX_STORE ? GS_ACCESS_WRITE : GS_ACCESS_ATOMIC,
                        .extent.width_bytes = width,
                        .limit = GS_NONE};
    *member = (gs_member){statement, address->value, address->value, width};
    if (operation == GS_PTX_LOAD) {
        check->access = GS_ACCESS_READ;
        drop_unused_lanes(unit, instruction, member);
    }
    check->value.is_masked |= twin->masked_pointers_travel && check->value.kind != GS_FIXED;
    check->value.is_masked &= !address->value && width <= sizeof(uint64_t);
    return choose_form(twin, check);
}

bool gs_is_always_safe(const gs_check *check, const gs_member *member)
{
    if (check->form != GS_FORM_OFFSET)
        return false;
    const gs_origin *origin = check->value.origin;
    uint32_t width = check->extent.width_bytes;
    uint32_t phase = 0;
    gs_number start = gs_number_add(check->value.number, gs_number_exactly(member->offset));
    gs_number used = gs_number_add(check->value.number, gs_number_exactly(member->used_offset));
    return gs_number_is_within(used, 0, (int64_t)origin->size_bytes - member->used_bytes) &&
           origin->alignment_bytes >= width && gs_number_residue(start, width, &phase) && !phase;
}

/* A walk back from an address, through instructions that are sure to have made it. */
typedef struct {
    gs_twin *twin;
    const gs_unit *unit;
    size_t use;
    gs_indexing indexing;
} trail;

static const gs_ptx_statement *step_back(trail *walk, const gs_ptx_operand *operand)
{
    if (operand->kind != GS_PTX_REGISTER || operand->reg->bits != 64 || operand->suffix || operand->prefix)
        return NULL;
    const gs_ptx_statement *writer = gs_ptx_sole_writer(&walk->unit->flow, operand->reg, walk->use);
    if (writer)
        walk->use = (size_t)(writer - walk->unit->function->statements.items);
    return writer;
}

static bool scale_by(trail *walk, const gs_ptx_operand *factor, bool is_shift)
{
    if (factor->kind != GS_PTX_INTEGER || factor->value < 0 || factor->value > (is_shift ? 30 : MAX_SCALE))
        return false;
    walk->indexing.scale *= is_shift ? INT64_C(1) << factor->value : factor->value;
    return walk->indexing.scale > 0 && walk->indexing.scale <= MAX_SCALE;
}

/* mul.wide, mad.wide or cvt, with a 32-bit register as operand 1. */
static bool widens_index(trail *walk, const gs_ptx_statement *writer)
{
    gs_ptx_type from = gs_ptx_last_type(writer->text);
    const gs_ptx_operand *index = gs_ptx_operand_at(writer, 1);
    if (from.bits != 32 || from.family == 'f' || index->kind != GS_PTX_REGISTER || index->reg->bits != 32 ||
        index->suffix || index->prefix)
        return false;
    walk->indexing.is_signed = from.family == 's';
    if (writer->facts->operation == GS_PTX_CVT)
        return !gs_ptx_has_modifier(writer->text, ".sat") && gs_ptx_first_type(writer->text).family != 'f';
    return gs_ptx_has_modifier(writer->text, ".wide") && scale_by(walk, gs_ptx_operand_at(writer, 2), false);
}

static bool find_index(trail *walk, const gs_ptx_operand *offset)
{
    const gs_ptx_statement *writer = step_back(walk, offset);
    if (writer && writer->facts->operation == GS_PTX_SHL && scale_by(walk, gs_ptx_operand_at(writer, 2), true))
        writer = step_back(walk, gs_ptx_operand_at(writer, 1));
    return writer && (writer->facts->operation == GS_PTX_MUL || writer->facts->operation == GS_PTX_CVT) &&
           widens_index(walk, writer);
}

static bool take_fixed_pointer(trail *walk, const gs_ptx_operand *operand, const gs_origin *origin)
{
    gs_value value = gs_value_of(walk->twin, walk->unit, operand);
    if (value.kind != GS_FIXED || value.origin != origin || !gs_number_is_exact(value.number) ||
        !gs_number_is_within(value.number, INT32_MIN, INT32_MAX))
        return false;
    walk->indexing.bias += value.number.low;
    return true;
}

static bool find_indexing(trail *walk, const gs_ptx_operand *address, const gs_origin *origin)
{
    for (int steps = 0; steps < MAX_CHAIN; steps++) {
        const gs_ptx_statement *writer = step_back(walk, address);
        if (!writer)
            return false;
        const gs_ptx_operand *a = gs_ptx_operand_at(writer, 1);
        const gs_ptx_operand *b = gs_ptx_operand_at(writer, 2);
        gs_ptx_operation operation = writer->facts->operation;
        if (operation == GS_PTX_MAD)
            return take_fixed_pointer(walk, gs_ptx_operand_at(writer, 3), origin) && widens_index(walk, writer);
        if (operation == GS_PTX_ADD && b->kind == GS_PTX_INTEGER && b->value == (int32_t)b->value)
            walk->indexing.bias += b->value;
        else if (operation == GS_PTX_ADD)
            return take_fixed_pointer(walk, a, origin) ? find_index(walk, b)
                                                       : take_fixed_pointer(walk, b, origin) && find_index(walk, a);
        else if (operation != GS_PTX_MOV && operation != GS_PTX_CVTA)
            return false;
        address = a;
    }
    return false;
}

void gs_try_index_form(gs_twin *twin, const gs_unit *unit, gs_check *check)
{
    trail walk = {twin, unit, check->members.items[0].statement, {.scale = 1}};
    if (!find_indexing(&walk, check->base, check->value.origin) || walk.indexing.scale % check->extent.width_bytes)
        return;
    check->form = GS_FORM_INDEX;
    check->indexing = walk.indexing;
    check->index_statement = walk.use;
}
