#include "instrument/ptx/model.h"

#include "plan/stand_in.h"

static bool only_checks_accesses(const gs_rewrite_state *twin)
{
    const gs_plan *plan = twin->plan;
    return twin->units.count == 1 && !twin->may_land_in_heap && !twin->maps_addresses && !plan->stores_bounds &&
           !plan->leaves_stack_pointers && plan->inputs.count <= GS_MOST_MODEL_INPUTS;
}

/* Some sites are no access of the kernel's, such as the tensor of a map that it builds. */
static bool lists_every_site(gs_rewrite_state *twin, const gs_model *model)
{
    bool *is_listed = GS_NEW(twin->arena, bool, twin->plan->sites.count);
    size_t count = 0;
    GS_EACH (const gs_model_access, access, model->accesses) {
        count += !is_listed[access->site];
        is_listed[access->site] = true;
    }
    return count == twin->plan->sites.count;
}

static bool is_member(const gs_check *check, size_t statement)
{
    GS_EACH (const gs_member, member, check->members)
        if (member->statement == statement)
            return true;
    return false;
}

static bool is_plain(const gs_check *check)
{
    bool is_traced = check->value.origin || (gs_is_immediate(check) && !check->value.may_be_on_chip);
    bool is_small = !check->memory_operand || check->memory_operand->kind <= GS_OPERAND_ROW;
    return is_traced && is_small && !check->distance && !check->value.masked_widths;
}

static bool is_arm(const gs_ptx_block *block)
{
    while (block->dominator && block->predecessors.count == 1) {
        block = block->dominator;
        if (block->successors.count > 1)
            return true;
    }
    return false;
}

static bool is_latch(const gs_ptx_block *block)
{
    GS_EACH (gs_ptx_block *, successor, block->successors) {
        /* The way back may be a branch of its own. */
        const gs_ptx_block *next = *successor;
        const gs_ptx_block *after =
            next->successors.count == 1 && next->end - next->first == 1 ? next->successors.items[0] : next;
        if (block->tree_first - next->tree_first < next->tree_size ||
            block->tree_first - after->tree_first < after->tree_size)
            return true;
    }
    return false;
}

/* `firsts` has the latest access to each place that no other has covered. */
static bool is_reread(gs_rewrite_state *twin, gs_string_map *firsts, const gs_memory_access *access)
{
    const gs_ptx_flow *flow = &twin->kernel->flow;
    size_t index = access->bytes.statement;
    if (access->space != GS_PTX_SHARED || access->memory_operand || access->base->kind != GS_PTX_REGISTER ||
        !gs_ptx_sole_writer(flow, access->base->reg, index))
        return false;
    uint64_t key[] = {access->base->reg->index, (uint64_t)access->bytes.used_offset, access->bytes.used_bytes,
                      access->width_bytes};
    gs_string_map_item *entry = gs_string_map_entry(twin->arena, firsts, key, sizeof key);
    const gs_memory_access *first = entry->value;
    if (first && gs_ptx_dominates(flow, first->bytes.statement, index))
        return access->kind == GS_ACCESS_READ;
    if (!gs_statement_of(twin->kernel, index)->guard)
        entry->value = (void *)access;
    return false;
}

static uint32_t end_in_dynamic_memory(const gs_memory_access *access, const gs_check *check)
{
    const gs_origin *origin = check->value.origin;
    gs_value_range start = gs_value_range_add(check->value.range, gs_value_range_exactly(access->bytes.offset));
    bool is_constant = origin && origin->kind == GS_ORIGIN_DYNAMIC_SHARED && !access->memory_operand &&
                       gs_value_range_is_exact(start) && gs_value_range_is_within(start, 0, INT32_MAX) &&
                       start.low % access->width_bytes == 0 && origin->alignment_bytes >= access->width_bytes;
    return is_constant ? (uint32_t)start.low + access->width_bytes : 0;
}

static gs_model_access describe(const gs_unit *kernel, const gs_memory_access *access, const gs_check *check)
{
    const gs_member *bytes = &access->bytes;
    const gs_ptx_statement *statement = gs_statement_of(kernel, bytes->statement);
    const gs_ptx_block *block = kernel->flow.block_of[bytes->statement];
    const gs_ptx_memory_operand *operand = access->memory_operand;
    return (gs_model_access){.statement = (uint32_t)bytes->statement,
                             .ptx_line = statement->ptx_line,
                             .site = check->site->number,
                             .block = (uint32_t)block->index,
                             .width_bytes = (uint8_t)access->width_bytes,
                             .skipped_bytes = (uint8_t)(bytes->used_offset - bytes->offset),
                             .used_bytes =
                                 (uint8_t)(operand && operand->count ? access->width_bytes : bytes->used_bytes),
                             .lanes = operand ? (uint8_t)operand->lanes : 0,
                             .is_one_side = operand && operand->kind == GS_OPERAND_PIECE,
                             .is_plain = is_plain(check),
                             .is_repeat = !is_member(check, bytes->statement),
                             .end_bytes = end_in_dynamic_memory(access, check),
                             .is_conditional = statement->guard || is_arm(block)};
}

static void add_statement(gs_rewrite_state *twin, gs_model *model, gs_string_map *firsts, size_t index)
{
    const gs_unit *kernel = twin->kernel;
    const gs_note *note = &kernel->notes[index];
    for (uint32_t i = 0; i < note->access_count; i++) {
        const gs_memory_access *access = &kernel->accesses.items[note->first_access + i];
        const gs_check *check =
            access->memory_operand
                ? note->memory_operands->checks[access->memory_operand - note->memory_operands->items]
                : note->check;
        if (!check)
            continue;
        gs_model_access described = describe(kernel, access, check);
        described.is_reread = is_reread(twin, firsts, access);
        *GS_PUSH(&twin->plan->arena, model->accesses) = described;
    }
    const gs_ptx_statement *statement = gs_statement_of(kernel, index);
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (operation == GS_PTX_INDEXED_BRANCH || (operation >= GS_PTX_BRANCH && statement->guard))
        model->last_branch_line = statement->ptx_line;
}

void gs_describe_model(gs_rewrite_state *twin)
{
    const gs_unit *kernel = twin->kernel;
    if (!only_checks_accesses(twin) || !kernel->checks.count)
        return;
    gs_model *model = GS_NEW(&twin->plan->arena, gs_model, 1);
    gs_string_map firsts = {0};
    GS_EACH (gs_ptx_block *, each, kernel->flow.blocks) {
        const gs_ptx_block *block = *each;
        uint32_t line = block->first < block->end ? gs_statement_of(kernel, block->first)->ptx_line : UINT32_MAX;
        *GS_PUSH(&twin->plan->arena, model->blocks) =
            (gs_model_block){line, (uint32_t)block->tree_first, (uint32_t)block->tree_size, is_latch(block)};
        for (size_t i = block->first; i < block->end; i++)
            add_statement(twin, model, &firsts, i);
    }
    twin->plan->model = lists_every_site(twin, model) ? model : NULL;
}
