/* Checks that would give the same report share a site. A failure in global memory is reported at once. For any other
 * access the thread must not branch, so it keeps the failure in registers until it ends. Each site gets its own record
 * while registers last. Those in loops come first, since such a record is also the cheapest to update. The rest have
 * one bit each, and share one record. */
#include <string.h>

#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/place.h"

enum { RECORD_REGISTERS = 20 };

static gs_space reported_space(gs_ptx_space space)
{
    switch (space) {
    case GS_PTX_SHARED:
        return GS_SPACE_SHARED;
    case GS_PTX_LOCAL:
    case GS_PTX_PARAM:
        return GS_SPACE_LOCAL;
    case GS_PTX_CONST:
        return GS_SPACE_CONSTANT;
    default:
        return GS_SPACE_GLOBAL;
    }
}

static unsigned words_to_keep(const gs_check *check)
{
    bool is_wide = check->form != GS_FORM_INDEX && !gs_is_on_chip(check->space);
    unsigned words = 1U << GS_KEEP_EVIDENCE_LOW | (unsigned)is_wide << GS_KEEP_EVIDENCE_HIGH;
    words |= (unsigned)(check->memory_operand && check->memory_operand->count) << GS_KEEP_LENGTH;
    if (check->form != GS_FORM_VARYING && check->form != GS_FORM_LOOKUP)
        return words;
    if (!is_wide)
        return words | 1U << GS_KEEP_SIZE_LOW;
    return words | 1U << GS_KEEP_BASE_LOW | 1U << GS_KEEP_BASE_HIGH | 1U << GS_KEEP_SIZE_LOW | 1U << GS_KEEP_SIZE_HIGH;
}

static gs_site describe(gs_rewrite_state *twin, const gs_check *check)
{
    const gs_origin *origin = check->value.origin;
    gs_site site = {.form = check->form,
                    .space = reported_space(origin ? origin->space : check->space),
                    .access = check->access,
                    .extent = check->extent,
                    .indexing = check->indexing,
                    .kept_words = words_to_keep(check),
                    .input = origin ? origin->input : GS_NONE,
                    .limit = check->limit,
                    .object_bytes = origin ? origin->size_bytes : 0,
                    .is_immediate = gs_is_immediate(check),
                    .is_dynamic_shared = origin && origin->kind == GS_ORIGIN_DYNAMIC_SHARED};
    /* Only an index needs the constant offset; other evidence has it added in. */
    if (check->form != GS_FORM_INDEX) {
        site.extent.first_offset -= site.extent.low;
        site.extent.low = 0;
    }
    GS_EACH (const gs_member, member, check->members)
        *GS_PUSH(twin->arena, site.members) =
            (gs_site_member){member->used_offset - check->extent.low, member->used_bytes};
    return site;
}

static bool is_alike(const gs_site *a, const gs_site *b)
{
    if (a->form != b->form || a->space != b->space || a->access != b->access || a->kept_words != b->kept_words ||
        a->limit != b->limit || a->members.count != b->members.count ||
        !gs_same_shape(&a->extent, &a->indexing, &b->extent, &b->indexing))
        return false;
    for (size_t i = 0; i < a->members.count; i++)
        if (a->members.items[i].offset != b->members.items[i].offset ||
            a->members.items[i].size_bytes != b->members.items[i].size_bytes)
            return false;
    return true;
}

static void move_into_plan(gs_rewrite_state *twin, const gs_unit *unit, const gs_check *check, gs_site *site)
{
    gs_arena *arena = &twin->plan->arena;
    gs_site drafted = *site;
    site->members.count = site->members.capacity = 0;
    GS_EACH (const gs_site_member, member, drafted.members)
        *GS_PUSH(arena, site->members) = *member;
    const gs_origin *origin = check->value.origin;
    if (origin && origin->kind != GS_ORIGIN_ARGUMENT && !gs_is_frame(origin->variable) &&
        origin->variable->space != GS_PTX_PARAM)
        site->variable = gs_arena_printf(arena, "%s", origin->variable->source_name);
    gs_locate_site(twin, unit, gs_statement_of(unit, check->members.items[0].statement), site);
}

typedef GS_VECTOR(gs_site_use *) site_list;

static void find_site(gs_rewrite_state *twin, gs_unit *unit, gs_string_map *by_place, site_list *all, gs_check *check)
{
    size_t statement = check->members.items[0].statement;
    uint64_t key[] = {gs_place_of(gs_statement_of(unit, statement)), (uintptr_t)check->value.origin};
    gs_string_map_item *entry = gs_string_map_entry(twin->arena, by_place, key, sizeof key);
    if (!entry->value)
        entry->value = GS_NEW(twin->arena, site_list, 1);
    site_list *candidates = entry->value;
    gs_site site = describe(twin, check);
    GS_EACH (gs_site_use *, candidate, *candidates)
        if (is_alike(&(*candidate)->site, &site))
            check->site = *candidate;
    if (!check->site) {
        move_into_plan(twin, unit, check, &site);
        check->site = GS_NEW(twin->arena, gs_site_use, 1);
        check->site->site = site;
        *GS_PUSH(twin->arena, *candidates) = check->site;
        *GS_PUSH(twin->arena, *all) = check->site;
    }
    uint32_t depth = unit->flow.block_of[statement]->loop_depth;
    if (check->site->weight < depth)
        check->site->weight = depth;
}

static void give_out_records(const site_list *all)
{
    uint32_t deepest = 0;
    GS_EACH (gs_site_use *, use, *all)
        deepest = deepest > (*use)->weight ? deepest : (*use)->weight;
    int registers_left = RECORD_REGISTERS;
    for (uint32_t depth = deepest + 1; depth-- > 0;)
        GS_EACH (gs_site_use *, use, *all) {
            if ((*use)->weight != depth || (*use)->site.is_immediate)
                continue;
            int needed = __builtin_popcount((*use)->site.kept_words);
            (*use)->is_pooled = needed > registers_left;
            registers_left -= (*use)->is_pooled ? 0 : needed;
        }
}

static void number_sites(gs_rewrite_state *twin, gs_unit *unit, const site_list *all, bool pooled, bool immediate)
{
    GS_EACH (gs_site_use *, use, *all)
        if ((*use)->is_pooled == pooled && (*use)->site.is_immediate == immediate) {
            (*use)->number = (uint32_t)twin->plan->sites.count;
            *GS_PUSH(&twin->plan->arena, twin->plan->sites) = (*use)->site;
            *GS_PUSH(twin->arena, unit->sites) = *use;
        }
}

/* With a call, ptxas serialises wgmma, and can crash on setmaxnreg. */
static bool has_warpgroup_code(const gs_unit *unit)
{
    GS_EACH (const gs_ptx_statement, statement, unit->function->statements)
        if (statement->kind == GS_PTX_INSTRUCTION &&
            (strstr(statement->text, "setmaxnreg") || strstr(statement->text, "wgmma")))
            return true;
    return false;
}

void gs_assign_sites(gs_rewrite_state *twin, gs_unit *unit)
{
    twin->inlines_handlers |= has_warpgroup_code(unit);
    gs_string_map by_place = {0};
    site_list all = {0};
    GS_EACH (gs_check *, check, unit->checks)
        find_site(twin, unit, &by_place, &all, *check);
    give_out_records(&all);
    number_sites(twin, unit, &all, false, false);
    unit->first_pooled_site = unit->sites.count;
    number_sites(twin, unit, &all, true, false);
    unit->first_immediate_site = unit->sites.count;
    number_sites(twin, unit, &all, false, true);
    GS_EACH (gs_check *, check, unit->checks) {
        if (!gs_is_immediate(*check))
            continue;
        const gs_value *value = &(*check)->value;
        twin->has_immediate_sites = true;
        twin->may_fail_on_chip |= (*check)->space == GS_PTX_GENERIC && (*check)->form == GS_FORM_VARYING &&
                                  (value->may_be_on_chip || twin->plan->stores_bounds);
        unit->notes_uses |= (*check)->form == GS_FORM_VARYING ? twin->carries_tags : gs_tag_of(value->origin) != 0;
    }
}
