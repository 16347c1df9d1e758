/* Notes the accesses that a twin makes without an exact check, so that the summary can say so. */
#include <string.h>

#include "instrument/ptx/analysis/passes.h"

static bool has_address(const gs_ptx_statement *statement)
{
    for (size_t i = 0; i < statement->operand_count; i++)
        if (statement->operands[i].kind == GS_PTX_ADDRESS)
            return true;
    return false;
}

static void note_unchecked_instruction(gs_rewrite_state *twin, const gs_ptx_statement *statement)
{
    gs_ptx_memory_operand memory_operands[GS_PTX_MAX_MEMORY_OPERANDS];
    if (gs_ptx_memory_operands_of(statement, memory_operands)) {
        if (memory_operands[0].kind == GS_OPERAND_BOX)
            gs_note_gap(twin, "its tensor copies are checked in shared memory only where they start");
        return;
    }
    const gs_ptx_facts *facts = statement->facts;
    bool uses_descriptors = facts->name && strcmp(facts->name, "wgmma.mma_async") == 0;
    bool is_unchecked = facts->operation == GS_PTX_SPECIAL_ACCESS || !facts->name;
    if (!uses_descriptors && !(is_unchecked && has_address(statement)))
        return;
    const char *name = facts->name ? facts->name : statement->text;
    int length = (int)(facts->name ? strlen(name) : strcspn(name, "."));
    gs_note_gap(twin, gs_arena_printf(twin->arena, "its %.*s instructions are not checked", length, name));
}

static bool takes_address_of_parameter(const gs_ptx_statement *statement)
{
    return gs_ptx_operation_of(statement) == GS_PTX_CVTA && gs_ptx_space_of(statement->text) == GS_PTX_PARAM;
}

void gs_find_gaps(gs_rewrite_state *twin)
{
    bool on_chip_pointers_travel = twin->escapes.untraced;
    bool looks_up_generic = false;
    bool parameters_travel = false;
    GS_EACH (gs_unit *, each, twin->units) {
        const gs_unit *unit = *each;
        for (size_t i = 0; i < unit->function->statements.count; i++) {
            if (gs_statement_of(unit, i)->kind == GS_PTX_INSTRUCTION)
                note_unchecked_instruction(twin, gs_statement_of(unit, i));
            parameters_travel |= takes_address_of_parameter(gs_statement_of(unit, i));
        }
        GS_EACH (gs_check *, check, unit->checks) {
            const gs_value *value = &(*check)->value;
            bool is_lost = (*check)->form == GS_FORM_LOOKUP;
            if ((*check)->space != GS_PTX_GENERIC)
                continue;
            looks_up_generic |= is_lost || ((*check)->form == GS_FORM_VARYING && value->may_be_global);
            on_chip_pointers_travel |= is_lost && value->may_be_on_chip;
        }
    }
    if (parameters_travel && looks_up_generic)
        gs_note_gap(twin, "reads through a pointer to one of its __grid_constant__ parameters are not checked");
    if (on_chip_pointers_travel && looks_up_generic)
        gs_note_gap(twin, "some of its shared or local pointers cannot be traced, and are not checked");
}
