/* An address in a parameter never leaves its kernel, and is made only by moves, additions and selections. So a short
 * search backwards finds the parameter, and the values pass need not track it. */
#include "instrument/ptx/analysis/parameters.h"

enum { MAX_STEPS = 64 };

typedef struct {
    const gs_unit *unit;
    const gs_ptx_register *visited[MAX_STEPS];
    size_t visited_count;
    const gs_ptx_variable *parameter;
    bool is_unclear;
} search;

static bool passes_address_on(const gs_ptx_statement *writer)
{
    gs_ptx_operation operation = writer->facts->operation;
    return operation == GS_PTX_MOV || operation == GS_PTX_ADD || operation == GS_PTX_SUB || operation == GS_PTX_MAD ||
           operation == GS_PTX_SELP || operation == GS_PTX_OR;
}

static void follow(search *at, const gs_ptx_operand *operand)
{
    if (operand->kind == GS_PTX_VARIABLE) {
        at->is_unclear |= at->parameter && at->parameter != operand->variable;
        at->parameter = operand->variable;
    }
    if (operand->kind != GS_PTX_REGISTER || operand->reg->bits != 64)
        return;
    for (size_t i = 0; i < at->visited_count; i++)
        if (at->visited[i] == operand->reg)
            return;
    at->is_unclear |= at->visited_count == MAX_STEPS;
    if (at->is_unclear)
        return;
    at->visited[at->visited_count++] = operand->reg;
    GS_EACH (const size_t, index, at->unit->flow.usage[operand->reg->index].writers) {
        const gs_ptx_statement *writer = gs_statement_of(at->unit, *index);
        /* A generic address that is converted back could be any parameter's. */
        at->is_unclear |= writer->facts->operation == GS_PTX_CVTA;
        for (size_t i = 1; passes_address_on(writer) && i < writer->operand_count; i++)
            follow(at, &writer->operands[i]);
    }
}

gs_origin *gs_indexed_parameter(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_operand *address)
{
    search at = {.unit = unit};
    follow(&at, address);
    if (unit != twin->kernel || at.is_unclear || !at.parameter || at.parameter->space != GS_PTX_PARAM)
        return NULL;
    gs_string_map_item *entry = gs_string_map_entry_at(twin->arena, &twin->origins, at.parameter);
    if (!entry->value) {
        gs_origin *origin = entry->value = GS_NEW(twin->arena, gs_origin, 1);
        *origin = (gs_origin){.kind = GS_ORIGIN_VARIABLE,
                              .space = GS_PTX_PARAM,
                              .variable = at.parameter,
                              .size_bytes = at.parameter->size_bytes,
                              .alignment_bytes = at.parameter->alignment_bytes,
                              .input = GS_NONE};
    }
    return entry->value;
}
