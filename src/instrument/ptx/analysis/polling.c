#include "instrument/ptx/analysis/polling.h"

#include <string.h>

#include "base/text.h"

typedef struct {
    gs_rewrite_state *twin;
    gs_string_map visited;
    bool has_coherent_read, has_plain_read, has_fence;
} survey;

static bool has_any_modifier(const char *opcode, const char *const *modifiers)
{
    while (*modifiers && !gs_ptx_has_modifier(opcode, *modifiers))
        modifiers++;
    return *modifiers;
}

/* A plain load sees new values after one of these, and nanosleep shows that the author expects it to. */
static bool is_fence(const char *opcode)
{
    static const char *const wide_scopes[] = {".gl", ".gpu", ".sys", NULL};
    return gs_starts_with(opcode, "nanosleep") ||
           ((gs_starts_with(opcode, "membar") || gs_starts_with(opcode, "fence")) &&
            has_any_modifier(opcode, wide_scopes));
}

static void survey_read(survey *found, const gs_unit *unit, const gs_ptx_statement *read)
{
    static const char *const coherent[] = {".volatile", ".acquire", ".relaxed", ".cg", ".cv", NULL};
    const gs_ptx_operand *result = gs_ptx_destination(read);
    gs_ptx_space space = gs_ptx_space_of(read->text);
    if (!result || (result->kind == GS_PTX_REGISTER && !unit->flow.usage[result->reg->index].read_count) ||
        (space != GS_PTX_GLOBAL && space != GS_PTX_GENERIC) || gs_ptx_has_modifier(read->text, ".nc"))
        return;
    found->has_plain_read = true;
    found->has_coherent_read |= gs_ptx_operation_of(read) != GS_PTX_LOAD || has_any_modifier(read->text, coherent);
}

static void survey_blocks(survey *found, const gs_unit *unit, const gs_ptx_blocks *blocks);

static void survey_statement(survey *found, const gs_unit *unit, const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (operation == GS_PTX_LOAD || operation == GS_PTX_ATOMIC || gs_starts_with(statement->text, "multimem.ld"))
        survey_read(found, unit, statement);
    found->has_fence |= is_fence(statement->text);
    const gs_unit *callee = operation == GS_PTX_CALL ? gs_unit_called_by(found->twin, statement) : NULL;
    if (callee && gs_string_map_add_address(found->twin->arena, &found->visited, callee))
        survey_blocks(found, callee, &callee->flow.order);
}

static void survey_blocks(survey *found, const gs_unit *unit, const gs_ptx_blocks *blocks)
{
    GS_EACH (gs_ptx_block *, block, *blocks)
        for (size_t i = (*block)->first; i < (*block)->end && !found->has_coherent_read; i++)
            if (gs_statement_of(unit, i)->kind == GS_PTX_INSTRUCTION)
                survey_statement(found, unit, gs_statement_of(unit, i));
}

bool gs_blocks_can_poll(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_blocks *blocks)
{
    survey found = {.twin = twin};
    survey_blocks(&found, unit, blocks);
    return found.has_coherent_read || (found.has_plain_read && found.has_fence);
}
