/* Decides which of the listed accesses get a bounds check. Those that are safe in every launch get none. An access that
 * repeats an earlier one reuses its check, and loads from one base share a check of their lowest and highest bytes.
 *
 * Only accesses on one source line share, so that every faulty line is reported. When a shared check fails, each load
 * from global memory is judged alone, and those from shared memory go ahead unless the GPU would fault. */
#include <string.h>

#include "instrument/ptx/analysis/accesses.h"
#include "instrument/ptx/analysis/check_form.h"
#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/place.h"
#include "instrument/ptx/analysis/value.h"

enum {
    ON_CHIP_SINK_BYTES = 128,
    MAX_LIMITS = 96, /* each costs the host a little at every launch */
};

typedef struct {
    gs_rewrite_state *twin;
    gs_unit *unit;
    uint64_t *written_at; /* by register: 1 + the statement that last wrote it, in this walk */
    uint64_t stretch;     /* counts runs of code that execute together */
    size_t statement;
    gs_string_map open_groups, done;
} finder;

static void note_write(const gs_ptx_operand *leaf, void *context)
{
    finder *at = context;
    if (leaf->kind == GS_PTX_REGISTER)
        at->written_at[leaf->reg->index] = at->statement + 1;
}

/* Accesses with equal keys have the same address register, with the same contents, under the same guard. */
typedef struct {
    uint64_t base, base_version, guard, guard_version, stretch, place, shape, memory_operand;
    int64_t offset, used_offset, used_bytes;
} access_key;

static access_key key_of(const finder *at, const gs_check *check)
{
    const gs_ptx_statement *statement = gs_statement_of(at->unit, at->statement);
    bool is_register = check->base->kind == GS_PTX_REGISTER;
    return (access_key){
        .base = is_register ? (uintptr_t)check->base->reg : (uintptr_t)check->base,
        .base_version = is_register ? at->written_at[check->base->reg->index] : 0,
        .guard = (uintptr_t)statement->guard + statement->guard_is_negated,
        .guard_version = statement->guard ? at->written_at[statement->guard->index] : 0,
        .stretch = at->stretch,
        .place = gs_place_of(statement),
        .shape = (uint64_t)check->extent.width_bytes << 16 | check->space << 8 | check->access,
    };
}

/* A failed load is redirected, and its target must hold all the bytes of the loads that share its check. */
static int64_t widest_cover(const finder *at, const gs_check *check)
{
    const gs_origin *origin = check->value.origin;
    if (check->space == GS_PTX_PARAM)
        return (int64_t)origin->size_bytes;
    if (gs_is_immediate(check))
        return GS_SINK_HALF_BYTES;
    if (gs_space_of_object(check) == GS_PTX_LOCAL)
        return 0;
    if (origin && origin->alignment_bytes >= check->extent.width_bytes && origin->size_bytes > ON_CHIP_SINK_BYTES)
        return (int64_t)origin->size_bytes;
    return at->twin->variant.no_shared_sink ? 0 : ON_CHIP_SINK_BYTES;
}

static void cover(gs_check *check, const gs_member *member)
{
    gs_extent *extent = &check->extent;
    int64_t used_end = member->used_offset + member->used_bytes;
    int64_t end = member->offset + extent->width_bytes;
    if (check->members.count) {
        used_end = used_end > extent->low + extent->span_bytes ? used_end : extent->low + extent->span_bytes;
        end = end > extent->first_offset + check->covered_bytes ? end : extent->first_offset + check->covered_bytes;
    }
    if (!check->members.count || member->used_offset < extent->low)
        extent->low = member->used_offset;
    if (!check->members.count || member->offset < extent->first_offset)
        extent->first_offset = member->offset;
    extent->span_bytes = used_end - extent->low;
    check->covered_bytes = end - extent->first_offset;
}

static bool can_join(const finder *at, const gs_check *group, const gs_member *member)
{
    gs_check wider = *group;
    cover(&wider, member);
    return (member->offset - group->extent.first_offset) % group->extent.width_bytes == 0 &&
           wider.covered_bytes <= widest_cover(at, group);
}

static gs_check *start_check(const finder *at, const gs_check *alone)
{
    gs_check *check = memcpy(GS_NEW(at->twin->arena, gs_check, 1), alone, sizeof *alone);
    check->number = at->unit->checks.count;
    *GS_PUSH(at->twin->arena, at->unit->checks) = check;
    return check;
}

static gs_check *join_or_start(finder *at, const gs_check *alone, const gs_member *member)
{
    gs_arena *arena = at->twin->arena;
    bool may_share = alone->access == GS_ACCESS_READ && !alone->value.masked_widths;
    access_key key = key_of(at, alone);
    gs_string_map_item *open = may_share ? gs_string_map_entry(arena, &at->open_groups, &key, sizeof key) : NULL;
    gs_check *check = open ? open->value : NULL;
    if (!check || !can_join(at, check, member))
        check = start_check(at, alone);
    if (open)
        open->value = check;
    cover(check, member);
    *GS_PUSH(arena, check->members) = *member;
    return check;
}

/* The entry holds the check that has made the same test before this statement, or NULL. */
static gs_string_map_item *earlier_check(finder *at, const gs_check *alone, const gs_member *member)
{
    const gs_ptx_flow *flow = &at->unit->flow;
    access_key key = key_of(at, alone);
    key.offset = member->offset;
    key.used_offset = member->used_offset;
    key.used_bytes = member->used_bytes;
    if (alone->memory_operand)
        key.memory_operand = (uint64_t)alone->memory_operand->row_bytes << 16 | alone->memory_operand->lanes << 8 |
                             (alone->memory_operand->kind + 1);
    /* A register that is written once still holds what a dominating check saw, but its object may be freed since. */
    if (alone->base->kind == GS_PTX_REGISTER && !key.guard && !at->twin->frees &&
        gs_ptx_sole_writer(flow, alone->base->reg, at->statement))
        key.stretch = 0;
    gs_string_map_item *earlier = gs_string_map_entry(at->twin->arena, &at->done, &key, sizeof key);
    const gs_check *check = earlier->value;
    if (check && !gs_ptx_dominates(flow, check->members.items[0].statement, at->statement))
        earlier->value = NULL;
    return earlier;
}

static gs_check *check_plain_access(finder *at, const gs_check *alone, const gs_member *member)
{
    gs_string_map_item *earlier = earlier_check(at, alone, member);
    if (!earlier->value)
        earlier->value = join_or_start(at, alone, member);
    return earlier->value;
}

static gs_check *check_memory_operand(finder *at, const gs_check *alone, const gs_member *member)
{
    const gs_ptx_memory_operand *memory_operand = alone->memory_operand;
    /* An unrolled loop goes over the same tiles again and again. */
    gs_string_map_item *earlier = NULL;
    if (memory_operand->kind <= GS_OPERAND_MATRIX && !memory_operand->count && !memory_operand->is_spared)
        earlier = earlier_check(at, alone, member);
    if (earlier && earlier->value)
        return earlier->value;
    gs_check *check = start_check(at, alone);
    cover(check, member);
    *GS_PUSH(at->twin->arena, check->members) = *member;
    if (memory_operand->kind == GS_OPERAND_MATRIX)
        check->covered_bytes = memory_operand->row_bytes;
    if (earlier)
        earlier->value = check;
    return check;
}

static void visit_access(finder *at, const gs_memory_access *access)
{
    gs_check alone;
    if (!gs_choose_check_form(at->twin, at->unit, access, &alone) || gs_is_always_safe(&alone, &access->bytes))
        return;
    gs_note *note = &at->unit->notes[at->statement];
    if (access->memory_operand)
        note->memory_operands->checks[access->memory_operand - note->memory_operands->items] =
            check_memory_operand(at, &alone, &access->bytes);
    else
        note->check = check_plain_access(at, &alone, &access->bytes);
}

static bool has_room_for_limit(const gs_rewrite_state *twin)
{
    size_t count = twin->plan->limits.count;
    size_t inputs_at_most = twin->origins.count;
    return count < MAX_LIMITS &&
           twin->plan->block_offset + gs_input_offset(inputs_at_most) + (count + 1) * sizeof(uint64_t) <=
               GS_USUAL_PARAMETER_BYTES;
}

/* Only a kernel gets limits from the host, since only there is reading them free. */
static int limit_for(gs_rewrite_state *twin, const gs_check *check, uint32_t phase)
{
    gs_limit wanted = {.input = check->value.origin->input, .extent = check->extent, .indexing = check->indexing};
    wanted.extent.first_offset = phase;
    if (check->tests_alignment)
        wanted.extent.width_bytes = 1;
    if (check->form != GS_FORM_INDEX)
        wanted.extent.low = 0;
    gs_plan *plan = twin->plan;
    GS_EACH (gs_limit, limit, plan->limits)
        if (limit->input == wanted.input &&
            gs_same_shape(&limit->extent, &limit->indexing, &wanted.extent, &wanted.indexing))
            return (int)(limit - plan->limits.items);
    if (!has_room_for_limit(twin))
        return GS_NONE;
    *GS_PUSH(&plan->arena, plan->limits) = wanted;
    return (int)plan->limits.count - 1;
}

static void finish_fixed(gs_rewrite_state *twin, gs_unit *unit, gs_check *check)
{
    gs_origin *origin = check->value.origin;
    uint32_t width = check->extent.width_bytes;
    uint32_t phase = 0;
    gs_value_range start = gs_value_range_add(check->value.range, gs_value_range_exactly(check->extent.first_offset));
    bool knows_phase = gs_value_range_residue(start, width, &phase);
    gs_require_input(twin, origin);
    if (check->memory_operand && check->memory_operand->count)
        return;
    if (gs_comes_from_host(origin) && unit == twin->kernel) {
        gs_check by_host = *check;
        by_host.tests_alignment = !knows_phase;
        if (knows_phase)
            gs_try_index_form(twin, unit, &by_host);
        by_host.limit = limit_for(twin, &by_host, knows_phase ? phase : 0);
        if (by_host.limit != GS_NONE) {
            *check = by_host;
            return;
        }
    }
    if (knows_phase && !phase && origin->alignment_bytes >= width) {
        check->tests_alignment = false;
        if (origin->kind == GS_ORIGIN_VARIABLE)
            gs_try_index_form(twin, unit, check);
    }
}

static void finish(gs_rewrite_state *twin, gs_unit *unit, gs_check *check)
{
    gs_extent *extent = &check->extent;
    check->tests_alignment = extent->width_bytes > 1;
    if (check->value.masked_widths) {
        extent->low = extent->width_bytes - 1;
        extent->span_bytes = 2 - (int64_t)extent->width_bytes;
    }
    if (check->form == GS_FORM_OFFSET)
        finish_fixed(twin, unit, check);
    if (check->form == GS_FORM_INDEX)
        unit->notes[check->index_statement].keeps_index = true;
}

void gs_find_checks(gs_rewrite_state *twin, gs_unit *unit)
{
    const gs_ptx_function *function = unit->function;
    unit->checks.count = 0;
    finder at = {.twin = twin, .unit = unit, .written_at = GS_NEW(twin->arena, uint64_t, function->registers.count)};
    GS_EACH (gs_ptx_block *, block, unit->flow.order) {
        at.stretch++;
        for (at.statement = (*block)->first; at.statement < (*block)->end; at.statement++) {
            const gs_ptx_statement *statement = gs_statement_of(unit, at.statement);
            for (uint32_t i = 0; i < unit->notes[at.statement].access_count; i++)
                visit_access(&at, &gs_accesses_of(unit, at.statement)[i]);
            if (gs_ptx_destination(statement))
                gs_ptx_each_leaf(gs_ptx_destination(statement), note_write, &at);
            if (gs_ptx_operation_of(statement) == GS_PTX_CALL)
                at.stretch++;
        }
    }
    GS_EACH (gs_check *, check, unit->checks)
        finish(twin, unit, *check);
}
