/* Run versioning. A branch after each check keeps loads from overlapping, and a check with no branch is long. So the
 * checks of a straight run of statements are all tested ahead of it, with one branch. If they pass, the run goes as it
 * was written. If not, a cold copy has every check as usual, so the test itself reports nothing.
 *
 * What the tests need of the run is moved ahead with them, loads of indices too. Such a load is made only if its own
 * test has passed. The cold copy does all that again, so nothing that is moved may overwrite what it reads. */
#include "instrument/ptx/analysis/accesses.h"
#include "instrument/ptx/analysis/escapes.h"
#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/emit/emitter.h"
#include "ptx/demand.h"

/* The addresses of a run all take registers at once. */
enum { MOST_CHECKS = 16, LONGEST_RUN = 192, FARTHEST_CHECK = 64 };

typedef struct {
    gs_emitter *emitter;
    size_t first, end;
    size_t check_count;
    bool is_moved[LONGEST_RUN];
} run;

static const gs_ptx_statement *statement_at(const run *at, size_t index)
{
    return gs_statement_of(at->emitter->unit, index);
}

/* The check that the statement starts, unless that has been tested already. */
static const gs_check *new_check(const gs_emitter *emitter, size_t index)
{
    const gs_check *check = emitter->unit->notes[index].check;
    return check && check->members.items[0].statement == index && !gs_is_tested_ahead(emitter, check) ? check : NULL;
}

static bool is_ordered(const gs_ptx_statement *access)
{
    static const char *const orders[] = {".volatile", ".relaxed", ".acquire", ".release", ".mmio"};
    for (size_t i = 0; i < GS_COUNT_OF(orders); i++)
        if (gs_ptx_has_modifier(access->text, orders[i]))
            return true;
    return gs_ptx_operation_of(access) == GS_PTX_ATOMIC;
}

static bool is_access(const gs_ptx_statement *statement)
{
    return gs_ptx_operation_of(statement) >= GS_PTX_LOAD && gs_ptx_operation_of(statement) <= GS_PTX_ATOMIC;
}

/* Threads in different copies must not need to meet. */
static bool can_join(const gs_emitter *emitter, size_t index)
{
    const gs_ptx_statement *statement = gs_statement_of(emitter->unit, index);
    const gs_note *note = &emitter->unit->notes[index];
    const gs_check *check = new_check(emitter, index);
    if (statement->kind != GS_PTX_INSTRUCTION)
        return gs_is_used_bytes_pragma(statement);
    if (note->memory_operands || note->prepared_call || note->fusible_until)
        return false;
    if (emitter->twin->plan->stores_bounds && gs_moves_pointers(emitter->twin, statement))
        return false;
    if (check && (check->base->kind != GS_PTX_REGISTER || check->form == GS_FORM_LOOKUP ||
                  (check->form == GS_FORM_VARYING && emitter->twin->frees) || gs_is_predicated(emitter->twin, check)))
        return false;
    if (!is_access(statement))
        return gs_ptx_is_pure(statement) && gs_ptx_operation_of(statement) != GS_PTX_MAPA;
    return gs_ptx_space_of(statement->text) != GS_PTX_PARAM || gs_ptx_operation_of(statement) == GS_PTX_LOAD;
}

typedef struct {
    run *at;
    size_t statement;
    bool is_possible;
} request;

/* Returns `before` if no statement of the run writes the register ahead of that one. */
static size_t writer_before(const run *at, const gs_ptx_register *reg, size_t before)
{
    size_t last = before;
    GS_EACH (const size_t, writer, at->emitter->unit->flow.usage[reg->index].writers)
        if (*writer >= at->first && *writer < before && (last == before || *writer > last))
            last = *writer;
    return last;
}

static void check_result(const gs_ptx_operand *leaf, void *context)
{
    request *move = context;
    if (leaf->kind != GS_PTX_REGISTER)
        return;
    bool is_loaded = is_access(statement_at(move->at, move->statement));
    move->is_possible &= writer_before(move->at, leaf->reg, move->statement) == move->statement &&
                         !(is_loaded && (leaf->reg->bits < 16 || leaf->reg->bits > 64 ||
                                         move->at->emitter->unit->needs_bounds[leaf->reg->index]));
    for (size_t i = move->at->first; i <= move->statement && move->is_possible; i++)
        move->is_possible = !gs_ptx_reads(statement_at(move->at, i), leaf->reg);
}

static bool can_load_early(const run *at, size_t index)
{
    const gs_ptx_statement *load = statement_at(at, index);
    const gs_check *check = at->emitter->unit->notes[index].check;
    gs_ptx_space space = gs_space_of_objects(gs_ptx_space_of(load->text));
    if (is_ordered(load) ||
        (check && check->members.items[0].statement < at->first && !gs_is_tested_ahead(at->emitter, check)))
        return false;
    if (space == GS_PTX_PARAM || space == GS_PTX_CONST || gs_ptx_has_modifier(load->text, ".nc"))
        return true;
    for (size_t i = at->first; i < index; i++) {
        const gs_ptx_statement *other = statement_at(at, i);
        if (gs_ptx_operation_of(other) != GS_PTX_STORE)
            continue;
        gs_ptx_space written = gs_space_of_objects(gs_ptx_space_of(other->text));
        if (written == space || written == GS_PTX_GENERIC || space == GS_PTX_GENERIC)
            return false;
    }
    return true;
}

static bool move_ahead(run *at, size_t index);

static bool provide(run *at, const gs_ptx_register *reg, size_t use)
{
    size_t writer = writer_before(at, reg, use);
    return writer == use || move_ahead(at, writer);
}

static void provide_operand(const gs_ptx_operand *leaf, void *context)
{
    request *move = context;
    move->is_possible =
        move->is_possible && (leaf->kind != GS_PTX_REGISTER || provide(move->at, leaf->reg, move->statement));
}

/* Marks the statement and all that it needs. If it fails, some marks may be left. */
static bool move_ahead(run *at, size_t index)
{
    const gs_ptx_statement *statement = statement_at(at, index);
    if (at->is_moved[index - at->first])
        return true;
    request move = {at, index, !statement->guard && (!is_access(statement) || can_load_early(at, index))};
    gs_ptx_each_leaf(gs_ptx_destination(statement), check_result, &move);
    gs_ptx_each_read(statement, provide_operand, &move);
    return at->is_moved[index - at->first] = move.is_possible;
}

static bool add_check(run *at, size_t index, const gs_check *check)
{
    const gs_ptx_register *guard = statement_at(at, index)->guard;
    run wider = *at;
    bool is_provided = check->form == GS_FORM_INDEX
                           ? check->index_statement < at->first || check->index_statement > index ||
                                 move_ahead(&wider, check->index_statement)
                           : true;
    if (check->form != GS_FORM_INDEX || check->tests_alignment)
        is_provided = is_provided && provide(&wider, check->base->reg, index);
    if (!is_provided || (guard && !provide(&wider, guard, index)))
        return false;
    *at = wider;
    at->check_count++;
    return true;
}

/* Old code relies on a warp's staying together from one volatile access to the next. A loaded pointer is looked up
 * just once, after both copies. */
static bool ends_run(const gs_unit *unit, size_t index)
{
    const gs_ptx_statement *statement = gs_statement_of(unit, index);
    if (!is_access(statement))
        return false;
    const gs_ptx_operand *result = gs_ptx_destination(statement);
    bool loads_pointer = false;
    for (size_t i = 0; result && i < (gs_ptx_has_items(result) ? result->count : 1); i++) {
        const gs_ptx_operand *lane = gs_ptx_has_items(result) ? &result->items[i] : result;
        loads_pointer |= lane->kind == GS_PTX_REGISTER && unit->needs_bounds[lane->reg->index];
    }
    return is_ordered(statement) || (loads_pointer && gs_ptx_space_of(statement->text) != GS_PTX_PARAM);
}

/* It ends with its last checked access. */
static run find_run(gs_emitter *emitter, size_t first)
{
    const gs_unit *unit = emitter->unit;
    run found = {.emitter = emitter, .first = first, .end = first};
    for (size_t i = first; i < unit->flow.block_of[first]->end && i - first < LONGEST_RUN &&
                           i - found.end < FARTHEST_CHECK && can_join(emitter, i);
         i++) {
        const gs_check *check = new_check(emitter, i);
        if (check && (found.check_count == MOST_CHECKS || !add_check(&found, i, check)))
            break;
        const gs_check *shared = unit->notes[i].check;
        if (check || (shared && shared->members.items[0].statement >= first && !gs_is_tested_ahead(emitter, shared)))
            found.end = i + 1;
        if (ends_run(unit, i))
            break;
    }
    return found;
}

static void clear(const gs_ptx_operand *leaf, void *context)
{
    if (leaf->kind == GS_PTX_REGISTER)
        gs_emit(context, "mov.b%u %s, 0", leaf->reg->bits, leaf->reg->name);
}

static void emit_early_load(gs_emitter *emitter, size_t index, const char *passes)
{
    const gs_check *check = emitter->unit->notes[index].check;
    gs_ptx_each_leaf(gs_ptx_destination(gs_statement_of(emitter->unit, index)), clear, emitter);
    gs_emit(emitter, "mov.b%u %s, %s", check->base->reg->bits, gs_checked_address(emitter, check),
            check->base->reg->name);
    gs_emit_bare_instruction(emitter, index, passes);
}

static bool is_early_load(const run *at, size_t index)
{
    const gs_check *check = at->emitter->unit->notes[index].check;
    return at->is_moved[index - at->first] && check && !gs_is_tested_in_loop(at->emitter, check);
}

/* Returns a predicate: whether `all_pass` holds, unless it is NULL, and all tests have passed. */
static const char *emit_tests(const run *at, const char *all_pass)
{
    gs_emitter *emitter = at->emitter;
    const char *passes[LONGEST_RUN];
    for (size_t i = at->first; i < at->end; i++) {
        const gs_check *check = new_check(emitter, i);
        const gs_ptx_statement *statement = statement_at(at, i);
        emitter->statement = i;
        if (check) {
            const char *is_fine = passes[i - at->first] = gs_test_check(emitter, check);
            if (statement->guard)
                is_fine = gs_or(emitter, is_fine,
                                statement->guard_is_negated ? statement->guard->name
                                                            : gs_not(emitter, statement->guard->name));
            all_pass = gs_and(emitter, all_pass, is_fine);
        }
        if (is_early_load(at, i))
            emit_early_load(emitter, i, passes[emitter->unit->notes[i].check->members.items[0].statement - at->first]);
        else if (at->is_moved[i - at->first])
            gs_emit_instruction(emitter, i);
        gs_emit_deferred(emitter);
    }
    return all_pass;
}

static void emit_copy(const run *at, bool is_hot)
{
    gs_emitter *emitter = at->emitter;
    for (size_t i = at->first; i < at->end; i++) {
        if (statement_at(at, i)->kind != GS_PTX_INSTRUCTION)
            continue;
        emitter->statement = i;
        bool is_last = i + 1 == at->end;
        if (is_last || (is_hot && is_early_load(at, i)))
            gs_emit_check_of(emitter, i);
        if (is_last)
            gs_emit_bare_instruction(emitter, i, NULL);
        else if (!is_hot || !at->is_moved[i - at->first])
            gs_emit_instruction(emitter, i);
    }
    gs_emit_deferred(emitter);
}

/* A loop's pace shares the branch of its first run, if that follows in the same straight code. */
static size_t first_check_from(const gs_emitter *emitter, size_t index)
{
    const gs_unit *unit = emitter->unit;
    size_t first = index;
    while (unit->notes[index].paces_loop && first + 1 < unit->flow.block_of[index]->end &&
           gs_statement_of(unit, first)->kind == GS_PTX_INSTRUCTION && !unit->notes[first].check &&
           can_join(emitter, first) && !ends_run(unit, first))
        first++;
    return first;
}

bool gs_emit_versioned_run(gs_emitter *emitter, size_t *index)
{
    const gs_unit *unit = emitter->unit;
    size_t first = first_check_from(emitter, *index);
    if (!new_check(emitter, first) || emitter->twin->inlines_handlers ||
        unit->notes[unit->flow.block_of[first]->first].has_unspelt_products)
        return false;
    run found = find_run(emitter, first);
    bool paces_loop = unit->notes[*index].paces_loop;
    if (!found.check_count || !gs_may_part(emitter, *index))
        return false;
    for (size_t i = *index; i < first; i++)
        gs_emit_instruction(emitter, i);
    gs_emit_deferred(emitter);
    gs_text_printf(emitter->out, "\t// run of %zu check%s\n", found.check_count, found.check_count == 1 ? "" : "s");
    const char *needs_no_flush = paces_loop ? gs_count_trip(emitter) : NULL;
    gs_cold_path checked = gs_branch_unless(emitter, emit_tests(&found, needs_no_flush));
    emitter->tested_run.first = found.first;
    emitter->tested_run.end = found.end;
    emit_copy(&found, true);
    emitter->tested_run.end = 0;
    gs_begin_cold_path(emitter, &checked);
    if (paces_loop)
        gs_emit_loop_flush(emitter);
    emit_copy(&found, false);
    gs_end_cold_path(emitter, &checked);
    *index = found.end - 1;
    gs_emit_carried_bounds(emitter, *index);
    return true;
}
