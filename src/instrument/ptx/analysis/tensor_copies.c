#include "instrument/ptx/analysis/tensor_copies.h"

#include <string.h>

#include "instrument/ptx/analysis/place.h"
#include "instrument/ptx/analysis/value.h"

static bool is_number(const gs_ptx_operand *operand, uint32_t bits)
{
    return operand->kind == GS_PTX_INTEGER || (operand->kind == GS_PTX_REGISTER && operand->reg->bits == bits &&
                                               !operand->prefix && !operand->suffix && !operand->value);
}

/* In the other modes, the coordinates are not those of a box's corner. */
static bool names_box(const gs_ptx_statement *copy, const gs_ptx_operand *tensor)
{
    if (strstr(copy->text, ".im2col") || strstr(copy->text, ".tile::") || tensor->kind != GS_PTX_ADDRESS ||
        tensor->count != 2 || tensor->value || !is_number(&tensor->items[0], 64))
        return false;
    const gs_ptx_operand *corner = &tensor->items[1];
    bool is_plain = corner->kind == GS_PTX_VECTOR && corner->count <= GS_MAX_TENSOR_RANK;
    for (size_t i = 0; is_plain && i < corner->count; i++)
        is_plain = is_number(&corner->items[i], 32);
    return is_plain;
}

static bool is_location(const gs_ptx_operand *address)
{
    return address->kind == GS_PTX_ADDRESS && address->count == 1 &&
           (address->items->kind == GS_PTX_REGISTER || address->items->kind == GS_PTX_VARIABLE);
}

gs_map_step gs_map_step_of(const gs_ptx_statement *statement)
{
    const char *opcode = statement->text;
    if (statement->kind != GS_PTX_INSTRUCTION || !strstr(opcode, "tensormap") ||
        !is_location(gs_ptx_operand_at(statement, 0)))
        return GS_LEAVES_MAPS;
    const gs_ptx_operand *second = gs_ptx_operand_at(statement, 1);
    if (gs_ptx_has_modifier(opcode, ".replace"))
        return gs_ptx_has_modifier(opcode, ".global_address") && is_number(second, 64) ? GS_SETS_MAP_ADDRESS
                                                                                       : GS_SETS_MAP_FIELD;
    if (gs_ptx_has_modifier(opcode, ".cp_fenceproxy"))
        return is_location(second) ? GS_PUBLISHES_MAP : GS_LEAVES_MAPS;
    return gs_ptx_has_modifier(opcode, ".acquire") ? GS_ACQUIRES_MAP : GS_LEAVES_MAPS;
}

static bool is_copy(const gs_memory_operands *operands)
{
    return operands && operands->items[0].kind == GS_OPERAND_BOX;
}

/* Each map is set field by field, unless one of these is set less often than an address. */
static bool sets_every_field(const gs_rewrite_state *twin, size_t addresses)
{
    static const char *const fields[] = {".rank", ".elemtype", ".box_dim", ".global_dim", ".element_stride"};
    for (size_t k = 0; k < GS_COUNT_OF(fields); k++) {
        size_t count = 0;
        GS_EACH (gs_unit *, unit, twin->units)
            GS_EACH (const gs_ptx_statement, statement, (*unit)->function->statements)
                count += gs_map_step_of(statement) && gs_ptx_has_modifier(statement->text, fields[k]);
        if (count < addresses)
            return false;
    }
    return true;
}

void gs_survey_tensor_maps(gs_rewrite_state *twin)
{
    size_t counts[GS_ACQUIRES_MAP + 1] = {0};
    bool has_untraced_address = false;
    GS_EACH (gs_unit *, unit, twin->units) {
        for (size_t i = 0; i < (*unit)->function->statements.count; i++) {
            const gs_ptx_statement *statement = gs_statement_of(*unit, i);
            gs_map_step step = gs_map_step_of(statement);
            counts[step]++;
            twin->plan->copies_tensors |= is_copy((*unit)->notes[i].memory_operands);
            has_untraced_address |=
                step == GS_SETS_MAP_ADDRESS && gs_value_of(twin, *unit, &statement->operands[1]).kind != GS_FIXED;
        }
    }
    size_t addresses = counts[GS_SETS_MAP_ADDRESS];
    bool builds = addresses || counts[GS_SETS_MAP_FIELD] || counts[GS_PUBLISHES_MAP];
    if (builds && !twin->plan->copies_tensors)
        gs_note_gap(twin, "it builds tensor maps for other kernels, whose copies are checked only if they have PTX "
                          "and acquire the maps with fence.proxy.tensormap");
    bool are_followed = twin->plan->copies_tensors && (builds || counts[GS_ACQUIRES_MAP]);
    twin->plan->stores_map_bounds = are_followed && addresses;
    twin->maps = (gs_map_uses){.are_followed = are_followed,
                               .are_acquired = counts[GS_ACQUIRES_MAP],
                               .are_looked_up = !addresses || has_untraced_address,
                               .are_built_whole = addresses && sets_every_field(twin, addresses)};
}

static uint32_t add_site(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_statement *statement, gs_site site)
{
    site.input = site.limit = GS_NONE;
    gs_locate_site(twin, unit, statement, &site);
    *GS_PUSH(&twin->plan->arena, twin->plan->sites) = site;
    return (uint32_t)twin->plan->sites.count - 1;
}

static void find_copy(gs_rewrite_state *twin, gs_unit *unit, const gs_ptx_statement *copy, gs_memory_operands *found)
{
    bool loads = found->items[0].position == 0;
    const gs_ptx_operand *tensor = gs_ptx_operand_at(copy, loads);
    if (!names_box(copy, tensor)) {
        gs_note_gap(twin, GS_UNCHECKED_TENSOR_COPY);
        return;
    }
    gs_access update = gs_ptx_has_modifier(copy->text, ".reduce") ? GS_ACCESS_ATOMIC : GS_ACCESS_WRITE;
    gs_site site = {.form = GS_FORM_VARYING,
                    .space = GS_SPACE_GLOBAL,
                    .access = loads ? GS_ACCESS_READ : update,
                    .kept_words = (1U << GS_KEEP_COUNT) - 1,
                    .is_immediate = true,
                    .names_input = twin->maps.are_followed};
    *GS_PUSH(&twin->plan->arena, site.members) = (gs_site_member){0, 1};
    gs_site_use *use = GS_NEW(twin->arena, gs_site_use, 1);
    use->number = add_site(twin, unit, copy, site);
    use->site = twin->plan->sites.items[use->number];
    *GS_PUSH(twin->arena, unit->sites) = use;
    found->tensor = tensor;
    found->tensor_site = use;
    twin->has_immediate_sites = true;
    unit->notes_uses |= twin->plan->stores_map_bounds;
}

/* A function's immediate sites have consecutive numbers, so those of the copies come first. */
void gs_find_tensor_copies(gs_rewrite_state *twin, gs_unit *unit)
{
    size_t count = unit->function->statements.count;
    for (size_t i = 0; i < count && (twin->variant.checks_tensors || twin->maps.are_followed); i++)
        if (is_copy(unit->notes[i].memory_operands))
            find_copy(twin, unit, gs_statement_of(unit, i), unit->notes[i].memory_operands);
    for (size_t i = 0; i < count && twin->maps.are_followed; i++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        gs_note *note = &unit->notes[i];
        note->has_map_step = gs_map_step_of(statement) && unit->flow.block_of[i]->is_reachable;
        unit->needs_block |= note->has_map_step;
        if (note->has_map_step && gs_map_step_of(statement) == GS_ACQUIRES_MAP)
            note->map_site = add_site(twin, unit, statement, (gs_site){.cause = GS_CAUSE_UNKNOWN_MAP});
    }
}
