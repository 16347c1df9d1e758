#include "instrument/ptx/analysis/value.h"

#include <string.h>

#include "instrument/ptx/analysis/origin.h"
#include "ptx/idioms.h"

bool gs_may_be_pointer(const gs_value *value)
{
    return value->kind >= GS_FIXED;
}

bool gs_same_value(const gs_value *a, const gs_value *b)
{
    return a->kind == b->kind && a->difference == b->difference && a->origin == b->origin &&
           gs_value_range_equals(a->range, b->range) && a->is_sure == b->is_sure && a->is_relative == b->is_relative &&
           a->may_be_on_chip == b->may_be_on_chip && a->may_be_global == b->may_be_global &&
           a->may_be_variable == b->may_be_variable && a->masked_widths == b->masked_widths;
}

gs_value gs_opaque_value(const gs_ptx_register *reg)
{
    return reg->bits == 64 ? (gs_value){.kind = GS_VARYING, .may_be_global = true} : (gs_value){.kind = GS_NUMBER};
}

static gs_value address_of(gs_rewrite_state *twin, const gs_ptx_operand *variable)
{
    gs_origin *origin = gs_variable_origin(twin, variable->variable);
    if (!origin || origin->is_unreliable)
        return (gs_value){.kind = GS_LOST,
                          .is_sure = true,
                          .may_be_on_chip = origin && gs_is_on_chip(origin->space),
                          .may_be_variable = origin != NULL};
    bool is_on_chip = gs_is_on_chip(origin->space);
    return (gs_value){.kind = GS_FIXED,
                      .origin = origin,
                      .range = gs_value_range_exactly(variable->value),
                      .is_sure = true,
                      .is_relative = is_on_chip,
                      .may_be_on_chip = is_on_chip,
                      .may_be_global = !is_on_chip,
                      .may_be_variable = true};
}

static gs_value_range special_register(const char *name)
{
    if (strcmp(name, "%tid") == 0)
        return gs_value_range_between(0, 1023);
    return strcmp(name, "%laneid") == 0 ? gs_value_range_between(0, 31) : (gs_value_range){0};
}

gs_value gs_value_of(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_operand *operand)
{
    gs_value unknown = {.kind = GS_NUMBER};
    if (operand->prefix)
        return unknown;
    switch (operand->kind) {
    case GS_PTX_REGISTER:
        if (operand->suffix || operand->value)
            return (gs_value){.kind = GS_LOST};
        return unit->values[operand->reg->index];
    case GS_PTX_INTEGER:
        return (gs_value){.kind = GS_NUMBER, .range = gs_value_range_exactly(operand->value)};
    case GS_PTX_VARIABLE:
        return address_of(twin, operand);
    case GS_PTX_NAME:
        return (gs_value){.kind = GS_NUMBER, .range = special_register(operand->name)};
    default:
        return unknown;
    }
}

gs_value gs_join_values(gs_value a, gs_value b)
{
    if (a.kind == GS_UNSET || b.kind == GS_UNSET)
        return a.kind == GS_UNSET ? b : a;
    gs_value joined = {.difference = a.difference | b.difference,
                       .is_sure = a.is_sure || b.is_sure,
                       .is_relative = a.is_relative && b.is_relative,
                       .may_be_on_chip = a.may_be_on_chip || b.may_be_on_chip,
                       .may_be_global = a.may_be_global || b.may_be_global,
                       .may_be_variable = a.may_be_variable || b.may_be_variable,
                       .masked_widths = a.masked_widths | b.masked_widths};
    if (a.kind == GS_LOST || b.kind == GS_LOST || a.is_relative != b.is_relative) {
        joined.kind = GS_LOST;
    } else if (a.kind == b.kind && a.kind != GS_VARYING && a.origin == b.origin) {
        joined.kind = a.kind;
        joined.origin = a.origin;
        joined.range = gs_value_range_join(a.range, b.range);
    } else {
        joined.kind = joined.difference ? GS_LOST : GS_VARYING;
        joined.may_be_global |= a.kind == GS_NUMBER || b.kind == GS_NUMBER;
    }
    return joined;
}

const gs_ptx_variable *gs_parameter_read_by(const gs_unit *unit, size_t load, uint64_t *offset)
{
    const gs_ptx_statement *statement = gs_statement_of(unit, load);
    const gs_ptx_operand *address = gs_ptx_operand_at(statement, gs_ptx_operation_of(statement) != GS_PTX_STORE);
    return gs_ptx_variable_at(&unit->flow, load, address, offset);
}
