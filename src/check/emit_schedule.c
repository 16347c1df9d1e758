/* A check of global memory branches when it fails, and ptxas neither moves nor fuses instructions across a branch. So
 * floating-point arithmetic is held back while more checks follow in its block. Products then stay beside their
 * additions, and several loads are in flight before the first is needed. */
#include <string.h>

#include "check/copying.h"
#include "check/emitter.h"
#include "check/fusion.h"
#include "ptx/print.h"

/* Each keeps its operands in registers. */
enum { MOST_DEFERRED = 8, FARTHEST_CHECK = 64 };

static void note_written(gs_emitter *emitter, size_t index)
{
    const gs_unit *unit = emitter->unit;
    size_t *open_until = &emitter->schedule.open_until;
    if (emitter->twin->variant.no_fused_multiply_add || !gs_is_fusible_product(gs_statement_of(unit, index)))
        return;
    size_t last_use = gs_last_fusible_use(unit, index);
    *open_until = last_use > *open_until ? last_use : *open_until;
}

static void write_first(gs_emitter *emitter, size_t count)
{
    gs_schedule *schedule = &emitter->schedule;
    if (!count)
        return;
    gs_deferred *items = schedule->deferred.items;
    for (size_t i = 0; i < count; i++) {
        gs_ptx_print_statement(emitter->out, &items[i].statement);
        if (items[i].index)
            note_written(emitter, items[i].index);
    }
    schedule->deferred.count -= count;
    memmove(items, items + count, schedule->deferred.count * sizeof *items);
}

typedef struct {
    const gs_schedule *schedule;
    size_t needed; /* of the deferred instructions, from the first on */
} dependence;

static void note_register(const gs_ptx_operand *leaf, void *context)
{
    dependence *found = context;
    for (size_t i = found->needed; leaf->kind == GS_PTX_REGISTER && i < found->schedule->deferred.count; i++) {
        const gs_ptx_statement *statement = &found->schedule->deferred.items[i].statement;
        for (size_t k = 0; k < statement->operand_count; k++)
            if (statement->operands[k].kind == GS_PTX_REGISTER && statement->operands[k].reg == leaf->reg)
                found->needed = i + 1;
    }
}

static size_t needed_by(const gs_schedule *schedule, const gs_ptx_operand *operands, size_t count)
{
    dependence found = {.schedule = schedule};
    for (size_t i = 0; schedule->deferred.count && i < count; i++)
        gs_ptx_each_leaf(&operands[i], note_register, &found);
    return found.needed;
}

static bool is_deferrable(const gs_unit *unit, const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (operation > GS_PTX_NEG || !gs_keeps_code_straight(statement) || gs_ptx_last_type(statement->text).family != 'f')
        return false;
    for (size_t i = 0; i < statement->operand_count; i++) {
        const gs_ptx_operand *operand = &statement->operands[i];
        bool is_word = operand->kind == GS_PTX_REGISTER && !operand->prefix && !operand->suffix &&
                       (operand->reg->bits == 32 || operand->reg->bits == 64) &&
                       !unit->needs_bounds[operand->reg->index];
        if (!is_word && (!i || operand->kind != GS_PTX_NAME))
            return false;
    }
    return statement->operand_count > 1;
}

/* An unrolled loop's next check is at its start. */
static bool check_follows(const gs_unit *unit, size_t index)
{
    const gs_ptx_block *block = unit->flow.block_of[index];
    for (size_t i = index + 1; i < block->end && i - index < FARTHEST_CHECK; i++)
        if (unit->notes[i].check && gs_is_immediate(unit->notes[i].check))
            return true;
    return unit->notes[block->first].unrolling != NULL;
}

bool gs_defer(gs_emitter *emitter, size_t index)
{
    const gs_unit *unit = emitter->unit;
    gs_schedule *schedule = &emitter->schedule;
    const gs_ptx_statement *original = gs_statement_of(unit, index);
    if (unit->first_immediate_site == unit->sites.count || schedule->scope_depth || !is_deferrable(unit, original) ||
        (!schedule->deferred.count && !check_follows(unit, index)))
        return false;
    gs_deferred later = {index, *original};
    gs_ptx_operand *operands = GS_NEW(emitter->twin->arena, gs_ptx_operand, original->operand_count);
    later.statement.text = gs_copied_opcode(emitter->twin, original);
    later.statement.operands = memcpy(operands, original->operands, original->operand_count * sizeof *operands);
    for (size_t i = 1; i < original->operand_count; i++) {
        if (operands[i].kind != GS_PTX_REGISTER || needed_by(schedule, &operands[i], 1))
            continue;
        bool is_wide = operands[i].reg->bits == 64;
        operands[i] =
            (gs_ptx_operand){.kind = GS_PTX_NAME,
                             .name = gs_compute(emitter, is_wide ? GS_DOUBLE : GS_WORD, is_wide ? "mov.b64" : "mov.b32",
                                                "%s", operands[i].reg->name)};
    }
    *GS_PUSH(emitter->twin->arena, schedule->deferred) = later;
    if (schedule->deferred.count > MOST_DEFERRED)
        write_first(emitter, 1);
    return true;
}

/* Writes the deferred additions whose products are written already. Returns whether none is still to come. */
static bool close_products(gs_emitter *emitter, size_t index)
{
    gs_schedule *schedule = &emitter->schedule;
    while (schedule->deferred.count && schedule->open_until &&
           schedule->deferred.items[0].index <= schedule->open_until)
        write_first(emitter, 1);
    return schedule->open_until < index || !schedule->open_until;
}

bool gs_may_branch(gs_emitter *emitter, size_t index)
{
    const gs_schedule *schedule = &emitter->schedule;
    return close_products(emitter, index) && !schedule->scope_depth && !schedule->passes_arguments;
}

void gs_make_way(gs_emitter *emitter, size_t index)
{
    const gs_unit *unit = emitter->unit;
    gs_schedule *schedule = &emitter->schedule;
    const gs_ptx_statement *statement = gs_statement_of(unit, index);
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (unit->first_immediate_site == unit->sites.count)
        return;
    if (schedule->late_reports.count && operation != GS_PTX_LOAD && gs_may_branch(emitter, index))
        gs_emit_late_reports(emitter);
    write_first(emitter, gs_keeps_code_straight(statement)
                             ? needed_by(schedule, statement->operands, statement->operand_count)
                             : schedule->deferred.count);
    note_written(emitter, index);
    if (gs_splits_code(unit, index))
        schedule->open_until = 0;
    if (operation == GS_PTX_CALL || (operation == GS_PTX_STORE && gs_ptx_space_of(statement->text) == GS_PTX_PARAM))
        schedule->passes_arguments = operation == GS_PTX_STORE;
}

/* Statements are about to come round again, so those of the last trip lose their numbers. */
void gs_start_next_trip(gs_emitter *emitter)
{
    gs_schedule *schedule = &emitter->schedule;
    bool has_product = schedule->open_until > 0;
    GS_EACH (gs_deferred, later, schedule->deferred)
        has_product |= gs_is_fusible_product(&later->statement);
    if (has_product)
        write_first(emitter, schedule->deferred.count);
    GS_EACH (gs_deferred, later, schedule->deferred)
        later->index = 0;
    schedule->open_until = 0;
}

void gs_emit_deferred(gs_emitter *emitter)
{
    gs_schedule *schedule = &emitter->schedule;
    write_first(emitter, schedule->deferred.count);
    schedule->open_until = 0;
    schedule->passes_arguments = false;
    gs_emit_late_reports(emitter);
}
