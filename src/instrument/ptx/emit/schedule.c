/* A check of global memory branches when it fails, and ptxas moves no load above a branch. So floating-point arithmetic
 * is held back while more checks follow in its block, and several loads are in flight before the first is needed. That
 * also keeps most of the products whose fusion is left to ptxas beside their additions. */
#include <string.h>

#include "instrument/ptx/analysis/call_sites.h"
#include "instrument/ptx/analysis/copying.h"
#include "instrument/ptx/emit/emitter.h"
#include "ptx/demand.h"
#include "ptx/print.h"

/* Each keeps its operands in registers. */
enum { MOST_DEFERRED = 12, FARTHEST_CHECK = 64 };

static void note_written(gs_emitter *emitter, size_t index)
{
    size_t last_use = emitter->unit->notes[index].fusible_until;
    if (emitter->schedule.open_until < last_use)
        emitter->schedule.open_until = last_use;
}

static void write_first(gs_emitter *emitter, size_t count)
{
    gs_schedule *schedule = &emitter->schedule;
    if (!count)
        return;
    gs_deferred *items = schedule->deferred.items;
    for (size_t i = 0; i < count; i++) {
        gs_ptx_print_statement(emitter->out, &items[i].statement);
        note_written(emitter, items[i].index);
    }
    schedule->deferred.count -= count;
    memmove(items, items + count, schedule->deferred.count * sizeof *items);
}

typedef struct {
    const gs_schedule *schedule;
    bool is_written;
    size_t needed; /* of the deferred instructions, from the first on */
} dependence;

static void note_register(const gs_ptx_operand *leaf, void *context)
{
    dependence *found = context;
    for (size_t i = found->needed; leaf->kind == GS_PTX_REGISTER && i < found->schedule->deferred.count; i++) {
        const gs_ptx_statement *statement = &found->schedule->deferred.items[i].statement;
        for (size_t k = 0; k < (found->is_written ? statement->operand_count : 1); k++)
            if (statement->operands[k].kind == GS_PTX_REGISTER && statement->operands[k].reg == leaf->reg)
                found->needed = i + 1;
    }
}

static size_t needed_by(const gs_schedule *schedule, const gs_ptx_statement *statement)
{
    dependence found = {.schedule = schedule};
    for (size_t i = 0; schedule->deferred.count && i < statement->operand_count; i++) {
        found.is_written = &statement->operands[i] == gs_ptx_destination(statement);
        gs_ptx_each_leaf(&statement->operands[i], note_register, &found);
    }
    return found.needed;
}

static bool is_deferrable(const gs_unit *unit, const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (operation == GS_PTX_OTHER || operation > GS_PTX_NEG || statement->guard ||
        gs_ptx_last_type(statement->text).family != 'f' || !gs_ptx_keeps_code_straight(statement))
        return false;
    for (size_t i = 0; i < statement->operand_count; i++) {
        const gs_ptx_operand *operand = &statement->operands[i];
        if (operand->kind == GS_PTX_REGISTER ? unit->needs_bounds[operand->reg->index]
                                             : !i || operand->kind != GS_PTX_NAME)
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

/* The next trip of an unrolled loop loads into the same register. */
static bool is_reloaded(const gs_unit *unit, const gs_ptx_operand *operand, size_t index)
{
    if (operand->kind != GS_PTX_REGISTER || !operand->reg->declaration || operand->reg->bits < 32 ||
        !unit->notes[unit->flow.block_of[index]->first].unrolling)
        return false;
    const gs_ptx_statement *writer = gs_ptx_sole_writer(&unit->flow, operand->reg, index);
    return writer && gs_ptx_operation_of(writer) == GS_PTX_LOAD;
}

static void defer(gs_emitter *emitter, size_t index, const gs_ptx_statement *statement)
{
    gs_deferred later = {index, *statement};
    gs_ptx_operand *operands = GS_NEW(emitter->twin->arena, gs_ptx_operand, statement->operand_count);
    later.statement.text = gs_copied_opcode(emitter->twin, statement);
    later.statement.operands = memcpy(operands, statement->operands, statement->operand_count * sizeof *operands);
    for (size_t i = 1; i < statement->operand_count; i++)
        if (is_reloaded(emitter->unit, &operands[i], index)) {
            bool is_wide = operands[i].reg->bits == 64;
            operands[i].name = gs_compute(emitter, is_wide ? GS_DOUBLE : GS_WORD, is_wide ? "mov.b64" : "mov.b32", "%s",
                                          operands[i].reg->name);
            operands[i].kind = GS_PTX_NAME;
        }
    *GS_PUSH(emitter->twin->arena, emitter->schedule.deferred) = later;
}

bool gs_emit_arithmetic(gs_emitter *emitter, size_t index)
{
    const gs_unit *unit = emitter->unit;
    gs_schedule *schedule = &emitter->schedule;
    const gs_ptx_statement *original = gs_statement_of(unit, index);
    const gs_note *note = &unit->notes[index];
    bool can_wait = unit->first_immediate_site < unit->sites.count && !schedule->scope_depth &&
                    is_deferrable(unit, original) && (schedule->deferred.count || check_follows(unit, index));
    if (!can_wait && !note->spelling.count)
        return false;
    GS_EACH (const gs_ptx_statement, statement, note->spelling)
        defer(emitter, index, statement);
    if (!note->spelling.count)
        defer(emitter, index, original);
    size_t kept = can_wait ? MOST_DEFERRED : 0;
    write_first(emitter, schedule->deferred.count > kept ? schedule->deferred.count - kept : 0);
    if (!can_wait)
        gs_emit_carried_bounds(emitter, index);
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

bool gs_may_part(gs_emitter *emitter, size_t index)
{
    GS_EACH (gs_deferred, later, emitter->schedule.deferred)
        if (emitter->unit->notes[later->index].fusible_until >= index)
            return false;
    return gs_may_branch(emitter, index);
}

/* Whether a call's scope may branch by now: the present statement loads the last of its results, or is a call of free,
 * which heap.c replaces. */
static bool ends_call(const gs_emitter *emitter)
{
    const gs_unit *unit = emitter->unit;
    const gs_ptx_statement *load = gs_statement_of(unit, emitter->statement);
    if (unit->call_sites[emitter->statement].service == GS_FREE)
        return true;
    return emitter->schedule.scope_depth == 1 && !emitter->schedule.passes_arguments &&
           gs_ptx_operation_of(load) == GS_PTX_LOAD && gs_ptx_space_of(load->text) == GS_PTX_PARAM &&
           emitter->statement + 1 < unit->function->statements.count &&
           gs_statement_of(unit, emitter->statement + 1)->kind == GS_PTX_CLOSE_SCOPE;
}

bool gs_may_loop(gs_emitter *emitter)
{
    const gs_unit *unit = emitter->unit;
    return !unit->notes[unit->flow.block_of[emitter->statement]->first].has_unspelt_products &&
           (ends_call(emitter) ? close_products(emitter, emitter->statement)
                               : gs_may_branch(emitter, emitter->statement));
}

void gs_make_way(gs_emitter *emitter, size_t index)
{
    const gs_unit *unit = emitter->unit;
    gs_schedule *schedule = &emitter->schedule;
    const gs_ptx_statement *statement = gs_statement_of(unit, index);
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (unit->first_immediate_site == unit->sites.count)
        return;
    bool is_straight = operation != GS_PTX_OTHER && gs_ptx_keeps_code_straight(statement);
    write_first(emitter, is_straight ? needed_by(schedule, statement) : schedule->deferred.count);
    note_written(emitter, index);
    if (operation == GS_PTX_CALL || (operation == GS_PTX_STORE && gs_ptx_space_of(statement->text) == GS_PTX_PARAM))
        schedule->passes_arguments = operation == GS_PTX_STORE;
}

/* A product's last use is kept as a statement's index, and the next trip repeats those indices. */
void gs_start_next_trip(gs_emitter *emitter)
{
    gs_schedule *schedule = &emitter->schedule;
    bool has_product = schedule->open_until > 0;
    GS_EACH (gs_deferred, later, schedule->deferred)
        has_product |= emitter->unit->notes[later->index].fusible_until > 0;
    if (has_product)
        write_first(emitter, schedule->deferred.count);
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
