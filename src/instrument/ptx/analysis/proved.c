#include "instrument/ptx/analysis/proved.h"

typedef void check_visitor(gs_check **check, bool *is_needed);

static void each_check_of(gs_note *note, check_visitor *visit, bool *is_needed)
{
    if (note->check)
        visit(&note->check, is_needed);
    for (size_t i = 0; note->memory_operands && i < note->memory_operands->count; i++)
        if (note->memory_operands->checks[i])
            visit(&note->memory_operands->checks[i], is_needed);
}

static void keep(gs_check **check, bool *is_needed)
{
    is_needed[(*check)->number] = true;
}

static void drop_if_needless(gs_check **check, bool *is_needed) // NOLINT(readability-non-const-parameter)
{
    if (!is_needed[(*check)->number])
        *check = NULL;
}

static void drop_checks(gs_rewrite_state *twin, gs_unit *unit)
{
    const gs_proved *proved = twin->variant.proved;
    size_t statements = unit->function->statements.count;
    bool *is_needed = GS_NEW(twin->arena, bool, unit->checks.count);
    for (size_t i = 0; i < statements; i++) {
        gs_memory_operands *sides = unit->notes[i].memory_operands;
        if ((!unit->notes[i].check && !sides) || proved->includes(proved, unit->function->name, i))
            continue;
        if (!sides || sides->items[0].kind != GS_OPERAND_PIECE || !proved->includes_destination ||
            !proved->includes_destination(proved, unit->function->name, i))
            each_check_of(&unit->notes[i], keep, is_needed);
        else if (sides->checks[1])
            keep(&sides->checks[1], is_needed);
    }
    for (size_t i = 0; i < statements; i++) {
        gs_note *note = &unit->notes[i];
        bool is_matrix = note->memory_operands && note->memory_operands->items[0].kind == GS_OPERAND_MATRIX;
        const gs_check *check = is_matrix ? note->memory_operands->checks[0] : note->check;
        if (check && !is_needed[check->number])
            note->proved_tag = gs_tag_of(check->value.origin);
        each_check_of(note, drop_if_needless, is_needed);
    }
    size_t kept = 0;
    GS_EACH (gs_check *, check, unit->checks)
        if (is_needed[(*check)->number]) {
            (*check)->number = kept;
            unit->checks.items[kept++] = *check;
        }
    unit->checks.count = kept;
}

/* A proved access still shows that its pointer leads into its own object. The remaining checks need that to tell an
 * overflow from a biased pointer, so the access keeps its tag. */
void gs_drop_proved_checks(gs_rewrite_state *twin)
{
    uint32_t checked_tags = 0;
    uint32_t carried_tags = twin->carries_tags ? UINT32_MAX : 0;
    GS_EACH (gs_unit *, unit, twin->units) {
        drop_checks(twin, *unit);
        GS_EACH (gs_check *, check, (*unit)->checks)
            if (gs_is_immediate(*check))
                checked_tags |= (*check)->form == GS_FORM_VARYING ? carried_tags : gs_tag_of((*check)->value.origin);
    }
    GS_EACH (gs_unit *, unit, twin->units)
        for (size_t i = 0; i < (*unit)->function->statements.count; i++)
            (*unit)->notes_uses |= ((*unit)->notes[i].proved_tag &= checked_tags) != 0;
}
