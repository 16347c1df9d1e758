#include "instrument/ptx/analysis/check_form.h"

#include "instrument/ptx/analysis/parameters.h"
#include "instrument/ptx/analysis/value.h"
#include "ptx/idioms.h"

enum { MAX_CHAIN = 16, MAX_SCALE = 1 << 30 };

static bool skip(gs_rewrite_state *twin, const char *reason)
{
    gs_note_gap(twin, reason);
    return false;
}

static bool choose_form(gs_rewrite_state *twin, gs_check *check)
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
    if (!wants_relative && value->may_be_variable && !value->may_be_on_chip)
        gs_note_gap(
            twin, "some of its accesses to __device__ or __constant__ variables cannot be traced, and are not checked");
    if (check->space == GS_PTX_SHARED)
        gs_note_gap(twin, "some of its accesses to shared memory cannot be traced to an array, and are checked only "
                          "against the block's shared memory as a whole");
    check->form = wants_relative ? GS_FORM_WINDOW : GS_FORM_LOOKUP;
    return true;
}

/* A struct parameter that is indexed where it lies is one object. */
static bool choose_parameter(gs_rewrite_state *twin, const gs_unit *unit, gs_check *check)
{
    gs_origin *origin = gs_indexed_parameter(twin, unit, check->base);
    check->value = (gs_value){.kind = GS_FIXED, .origin = origin};
    check->form = GS_FORM_OFFSET;
    return origin || skip(twin, "it indexes an array in one of its parameters, which is not checked");
}

bool gs_choose_check_form(gs_rewrite_state *twin, const gs_unit *unit, const gs_memory_access *access, gs_check *check)
{
    if (!access->base)
        return skip(twin, "some of its accesses have an unfamiliar form, and are not checked");
    *check = (gs_check){.base = access->base,
                        .value = access->value,
                        .space = access->space,
                        .access = access->kind,
                        .extent.width_bytes = access->width_bytes,
                        .limit = GS_NONE,
                        .memory_operand = access->memory_operand};
    if (access->space == GS_PTX_PARAM)
        return choose_parameter(twin, unit, check);
    if (check->value.kind != GS_FIXED)
        check->value.masked_widths |= twin->travelling_masks;
    check->value.masked_widths &= access->memory_operand || access->bytes.offset ? 0 : access->width_bytes;
    return choose_form(twin, check);
}

bool gs_is_always_safe(const gs_check *check, const gs_member *member)
{
    if (check->form != GS_FORM_OFFSET || (check->memory_operand && check->memory_operand->count))
        return false;
    const gs_origin *origin = check->value.origin;
    uint32_t width = check->extent.width_bytes;
    uint32_t phase = 0;
    gs_value_range start = gs_value_range_add(check->value.range, gs_value_range_exactly(member->offset));
    gs_value_range used = gs_value_range_add(check->value.range, gs_value_range_exactly(member->used_offset));
    return gs_value_range_is_within(used, 0, (int64_t)origin->size_bytes - member->used_bytes) &&
           origin->alignment_bytes >= width && gs_value_range_residue(start, width, &phase) && !phase;
}

/* A walk back from an address, through registers that have only one writer. */
typedef struct {
    gs_rewrite_state *twin;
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
    if (value.kind != GS_FIXED || value.origin != origin || !gs_value_range_is_exact(value.range) ||
        !gs_value_range_is_within(value.range, INT32_MIN, INT32_MAX))
        return false;
    walk->indexing.bias += value.range.low;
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

void gs_try_index_form(gs_rewrite_state *twin, const gs_unit *unit, gs_check *check)
{
    trail walk = {twin, unit, check->members.items[0].statement, {.scale = 1}};
    if (!find_indexing(&walk, check->base, check->value.origin) || walk.indexing.scale % check->extent.width_bytes)
        return;
    check->form = GS_FORM_INDEX;
    check->indexing = walk.indexing;
    check->index_statement = walk.use;
}
