/* A function's own statements, with their checks around them and the few changes that a twin needs. */
#include <inttypes.h>
#include <stddef.h>
#include <string.h>

#include "instrument/ptx/analysis/accesses.h"
#include "instrument/ptx/analysis/address_taken.h"
#include "instrument/ptx/analysis/copying.h"
#include "instrument/ptx/analysis/dispatch.h"
#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/emit/emitter.h"
#include "ptx/print.h"

static gs_ptx_operand named(const char *name)
{
    return (gs_ptx_operand){.kind = GS_PTX_NAME, .name = name};
}

static gs_ptx_operand *copy_of(gs_emitter *emitter, const gs_ptx_operand *operands, size_t count, size_t spare)
{
    gs_ptx_operand *copy = GS_NEW(emitter->twin->arena, gs_ptx_operand, count + spare);
    return count ? memcpy(copy, operands, count * sizeof *copy) : copy;
}

/* Deep-copies the operand, with the address of each variable and function of the original module in place of its name.
 */
static void relocate(gs_emitter *emitter, gs_ptx_operand *operand)
{
    if (gs_ptx_has_items(operand)) {
        operand->items = copy_of(emitter, operand->items, operand->count, 1);
        for (size_t i = 0; i < operand->count; i++)
            relocate(emitter, &operand->items[i]);
    } else if (operand->kind == GS_PTX_VARIABLE && gs_stays_in_original(operand->variable)) {
        const char *address = gs_origin_base(emitter, gs_variable_origin(emitter->twin, operand->variable), false);
        if (operand->value)
            address = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRId64, address, operand->value);
        *operand = named(address);
    } else if (operand->kind == GS_PTX_FUNCTION) {
        size_t input = gs_function_input(emitter->twin, operand->function);
        *operand =
            named(gs_load_block_field(emitter, GS_DOUBLE, gs_input_offset(input) + offsetof(gs_bounds, pointer)));
    }
}

static bool is_ending(const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    return operation == GS_PTX_RETURN || operation == GS_PTX_EXIT || operation == GS_PTX_TRAP;
}

/* A branch to a bare ret ends the function on the spot. Otherwise threads that leave early would wait at the test for
 * failures for the rest of their warp, which may be waiting for them to be gone. */
static gs_ptx_operation ending_of(const gs_unit *unit, const gs_ptx_statement *statement)
{
    if (gs_ptx_operation_of(statement) != GS_PTX_BRANCH)
        return is_ending(statement) ? statement->facts->operation : GS_PTX_OTHER;
    for (size_t i = statement->operands[0].label->statement; i < unit->function->statements.count; i++) {
        const gs_ptx_statement *target = gs_statement_of(unit, i);
        if (target->kind == GS_PTX_INSTRUCTION)
            return is_ending(target) && !target->guard && !gs_is_trap(target) ? target->facts->operation : GS_PTX_OTHER;
    }
    return GS_PTX_OTHER;
}

static void leave(gs_emitter *emitter, gs_ptx_operation how)
{
    if (how == GS_PTX_RETURN)
        gs_emit_frame_exit(emitter);
    gs_emit_leave(emitter, how);
}

static void emit_ending(gs_emitter *emitter, size_t index, gs_ptx_operation how)
{
    const gs_ptx_statement *statement = gs_statement_of(emitter->unit, index);
    const char *go_on = statement->guard ? gs_new_label(emitter) : NULL;
    if (go_on)
        gs_emit(emitter, "@%s%s bra %s", statement->guard_is_negated ? "" : "!", statement->guard->name, go_on);
    gs_emit_abort_mark(emitter, index);
    leave(emitter, how);
    if (go_on)
        gs_emit_label(emitter, go_on);
}

bool gs_is_tested_in_loop(const gs_emitter *emitter, const gs_check *check)
{
    return emitter->copied_loop && emitter->is_tested_ahead[check->number];
}

bool gs_is_tested_ahead(const gs_emitter *emitter, const gs_check *check)
{
    size_t first = check->members.items[0].statement;
    return gs_is_tested_in_loop(emitter, check) ||
           (first >= emitter->tested_run.first && first < emitter->tested_run.end);
}

/* An access that repeats its check's only member reuses the address that was chosen for that member. */
void gs_emit_check_of(gs_emitter *emitter, size_t index)
{
    const gs_check *check = emitter->unit->notes[index].check;
    const gs_ptx_statement *access = gs_statement_of(emitter->unit, index);
    bool is_first = check->members.items[0].statement == index;
    if (gs_is_tested_ahead(emitter, check)) {
        gs_emit(emitter, "mov.b%u %s, %s", check->base->reg->bits, gs_checked_address(emitter, check),
                check->base->reg->name);
        if (is_first && gs_is_immediate(check)) {
            gs_emit(emitter, "setp.eq.b32 %s, 0, 0", gs_check_guard(emitter, check));
            gs_emit_use(emitter, gs_guard_of(emitter, access), check);
        }
        return;
    }
    if (is_first)
        gs_emit_check(emitter, check);
    if (gs_is_immediate(check) && (is_first || check->members.count > 1))
        gs_emit_failure(emitter, check, &gs_accesses_of(emitter->unit, index)->bytes);
}

/* ptxas turns an atomic with an unused result into a reduction, which the thread does not wait for, unless the kernel
 * has a fence. The handlers have. */
static void drop_unused_result(gs_emitter *emitter, gs_ptx_statement *atomic)
{
    static const char *const others[] = {".cas", ".exch", ".acquire", ".acq_rel", ".release"};
    const gs_ptx_operand *result = gs_ptx_operand_at(atomic, 0);
    if (!gs_ptx_is_named(atomic, "atom") || emitter->twin->has_fence || result->kind != GS_PTX_REGISTER ||
        !result->reg->declaration || emitter->unit->flow.usage[result->reg->index].read_count ||
        emitter->unit->function->results.count)
        return;
    for (size_t i = 0; i < GS_COUNT_OF(others); i++)
        if (gs_ptx_has_modifier(atomic->text, others[i]))
            return;
    atomic->text = gs_arena_printf(emitter->twin->arena, "red%s", atomic->text + strlen("atom"));
    atomic->operands++;
    atomic->operand_count--;
}

/* Returns whether the bounds of its results are still to be found. */
static bool emit_changed(gs_emitter *emitter, size_t index, const char *new_guard)
{
    const gs_ptx_statement *original = gs_statement_of(emitter->unit, index);
    const gs_note *note = &emitter->unit->notes[index];
    if (!note->memory_operands)
        gs_make_way(emitter, index);
    if (note->keeps_index)
        gs_emit(emitter, "mov.b32 %s, %s", gs_kept_index(emitter, index), original->operands[1].reg->name);
    if (note->proved_tag)
        gs_emit_use_of_tag(emitter, gs_guard_of(emitter, original), gs_literal(emitter, note->proved_tag));
    gs_emit_abort_mark(emitter, index);
    gs_emit_passed_bounds(emitter, index);
    gs_emit_stored_bounds(emitter, index);

    gs_ptx_statement changed = *original;
    changed.text = gs_copied_opcode(emitter->twin, original);
    changed.operands = copy_of(emitter, original->operands, original->operand_count, 1);
    if (original->facts->operation == GS_PTX_CALL) {
        gs_emit_call(emitter, index, &changed);
        return true;
    }
    for (size_t i = 0; i < changed.operand_count; i++)
        relocate(emitter, &changed.operands[i]);
    if (emitter->copied_loop && original->facts->operation == GS_PTX_BRANCH)
        changed.operands[0] =
            named(gs_block_label(emitter, emitter->unit->flow.block_of[original->operands[0].label->statement]));
    if (note->memory_operands) {
        gs_emit_special_access(emitter, index, &changed);
        return true;
    }
    if (original->facts->operation == GS_PTX_MAPA) {
        gs_emit_mapping(emitter, index, &changed);
        return false;
    }
    gs_ptx_register guard = {.name = new_guard};
    if (note->check && !note->check->site->is_suppressed) {
        changed.operands[gs_address_position(original)].items[0] = named(gs_checked_address(emitter, note->check));
        if (gs_is_predicated(emitter->twin, note->check))
            guard.name = gs_check_guard(emitter, note->check);
    }
    if (guard.name) {
        changed.guard = &guard;
        changed.guard_is_negated = false;
    }
    if (index && gs_is_used_bytes_pragma(original - 1))
        gs_ptx_print_statement(emitter->out, original - 1);
    drop_unused_result(emitter, &changed);
    gs_ptx_print_statement(emitter->out, &changed);
    gs_emit_map_step(emitter, index, &changed);
    return true;
}

void gs_emit_bare_instruction(gs_emitter *emitter, size_t index, const char *guard)
{
    if (!gs_emit_arithmetic(emitter, index))
        emit_changed(emitter, index, guard);
}

void gs_emit_instruction(gs_emitter *emitter, size_t index)
{
    emitter->statement = index;
    if (gs_emit_arithmetic(emitter, index))
        return;
    if (emitter->unit->notes[index].check)
        gs_emit_check_of(emitter, index);
    if (emit_changed(emitter, index, NULL))
        gs_emit_carried_bounds(emitter, index);
}

/* Makes the loop's own test on the counter's next values, so it is right even where the counter wraps around. */
static void leave_unless_trips_remain(gs_emitter *emitter, const gs_unrolling *unrolling, bool loops_if_false,
                                      const char *label)
{
    const gs_ptx_register *counter = unrolling->test->operands[1].reg;
    const gs_ptx_operand *bound = &unrolling->test->operands[2];
    const char *bound_text = bound->kind == GS_PTX_INTEGER ? gs_literal(emitter, bound->value) : bound->reg->name;
    const char *all = NULL;
    for (uint64_t trips = 1; trips < unrolling->copies; trips++) {
        const char *next =
            gs_compute(emitter, counter->bits == 64 ? GS_DOUBLE : GS_WORD, counter->bits == 64 ? "add.s64" : "add.s32",
                       "%s, %" PRId64, counter->name, (int64_t)(trips * (uint64_t)unrolling->step));
        const char *loops = gs_compute(emitter, GS_PREDICATE, unrolling->test->text, "%s, %s", next, bound_text);
        if (loops_if_false)
            loops = gs_compute(emitter, GS_PREDICATE, "not.pred", "%s", loops);
        all = all ? gs_compute(emitter, GS_PREDICATE, "and.pred", "%s, %s", all, loops) : loops;
    }
    gs_emit(emitter, "@!%s bra %s", all, label);
}

static void emit_trip(gs_emitter *emitter, const gs_ptx_block *loop, bool is_alone)
{
    gs_start_next_trip(emitter);
    for (size_t i = loop->first; i + 1 < loop->end; i++)
        if (gs_statement_of(emitter->unit, i)->kind == GS_PTX_INSTRUCTION &&
            !(is_alone && gs_emit_speculated_run(emitter, &i)))
            gs_emit_instruction(emitter, i);
}

static void emit_unrolled_loop(gs_emitter *emitter, const gs_ptx_block *loop)
{
    const gs_unrolling *unrolling = emitter->unit->notes[loop->first].unrolling;
    const gs_ptx_statement *branch = gs_statement_of(emitter->unit, loop->end - 1);
    const char *last_trips = gs_new_label(emitter);
    const char *after = gs_new_label(emitter);
    gs_ptx_print_statement(emitter->out, gs_statement_of(emitter->unit, loop->first));
    leave_unless_trips_remain(emitter, unrolling, branch->guard_is_negated, last_trips);
    const char *succeeded = gs_new_label(emitter);
    if (gs_emit_speculated_trips(emitter, loop, unrolling->copies, succeeded)) {
        gs_emit(emitter, "bra %s", last_trips);
        gs_emit_label(emitter, succeeded);
    } else {
        for (uint32_t copy = 0; copy < unrolling->copies; copy++)
            emit_trip(emitter, loop, false);
        gs_emit_deferred(emitter);
    }
    gs_ptx_print_statement(emitter->out, branch);
    gs_emit(emitter, "bra %s", after);

    gs_emit_label(emitter, last_trips);
    gs_emit(emitter, ".pragma \"nounroll\"");
    emit_trip(emitter, loop, true);
    gs_emit_deferred(emitter);
    gs_emit(emitter, "%sbra %s", gs_guard_of(emitter, branch), last_trips);
    gs_emit_label(emitter, after);
}

static bool has_work_at_end(const gs_unit *unit)
{
    return unit->sites.count || unit->notes_uses || unit->mortal_slots.count;
}

/* ptxas refuses this pragma with dynamic shared memory, where the sink is. It only makes spills faster. */
static bool spills_to_shared_memory(const gs_ptx_statement *statement)
{
    return statement->kind == GS_PTX_DIRECTIVE && strstr(statement->text, "enable_smem_spilling");
}

void gs_emit_statement(gs_emitter *emitter, size_t index)
{
    const gs_unit *unit = emitter->unit;
    const gs_ptx_statement *statement = gs_statement_of(unit, index);
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (unit->notes[index].prepared_call || (operation >= GS_PTX_BRANCH && operation != GS_PTX_CALL))
        gs_emit_deferred(emitter);
    emitter->statement = index;
    if (unit->notes[index].paces_loop)
        gs_emit_loop_pace(emitter);
    if (unit->notes[index].prepared_call)
        gs_prepare_call(emitter, unit->notes[index].prepared_call);
    gs_ptx_operation ending = has_work_at_end(unit) ? ending_of(unit, statement) : GS_PTX_OTHER;
    if (ending != GS_PTX_OTHER)
        emit_ending(emitter, index, ending);
    else if (statement->kind == GS_PTX_INSTRUCTION)
        gs_emit_instruction(emitter, index);
    /* The pragma about used bytes must follow the check, to stay with its load. */
    else if (!gs_is_used_bytes_pragma(statement) && !spills_to_shared_memory(statement))
        gs_ptx_print_statement(emitter->out, statement);
    emitter->schedule.scope_depth += (statement->kind == GS_PTX_OPEN_SCOPE) - (statement->kind == GS_PTX_CLOSE_SCOPE);
    if (index + 1 == unit->flow.block_of[index]->end)
        gs_emit_deferred(emitter);
    if (gs_is_dead_end(emitter->twin, unit, statement))
        gs_emit_dead_end(emitter, index);
}

/* A copy of a loop must branch to where the loop falls through. */
static bool follows_loop(const gs_unit *unit, const gs_ptx_block *block)
{
    return block->index && unit->checks.count && unit->flow.blocks.items[block->index - 1]->loop_depth;
}

void gs_emit_statements(gs_emitter *emitter)
{
    const gs_unit *unit = emitter->unit;
    for (size_t i = 0; i < unit->function->statements.count; i++) {
        const gs_ptx_block *block = unit->flow.block_of[i];
        if (i == block->first && gs_statement_of(unit, i)->kind != GS_PTX_LABEL_HERE && follows_loop(unit, block))
            gs_emit_label(emitter, gs_block_label(emitter, block));
        if (i == block->first && block->loop.count && gs_emit_versioned_loop(emitter, block))
            continue;
        if (unit->notes[i].unrolling) {
            emit_unrolled_loop(emitter, block);
            i = block->end - 1;
        } else if (!gs_emit_direct_calls(emitter, &i) && !gs_emit_speculated_run(emitter, &i) &&
                   !gs_emit_versioned_run(emitter, &i)) {
            i = gs_emit_copy_run(emitter, i);
        }
    }
    const gs_ptx_block *last_block = unit->flow.blocks.items[unit->flow.blocks.count - 1];
    const gs_ptx_statement *last = gs_ptx_last_instruction(&unit->flow, last_block);
    bool falls_off = !last || last->guard || !(is_ending(last) || last->facts->operation == GS_PTX_BRANCH);
    if (falls_off && has_work_at_end(unit))
        leave(emitter, GS_PTX_RETURN);
    gs_emit_reporting_exits(emitter);
    GS_EACH (const char *, text, emitter->cold_code)
        gs_text_puts(emitter->out, *text);
}
