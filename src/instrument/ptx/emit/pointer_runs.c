#include "instrument/ptx/emit/pointer_runs.h"

#include <string.h>

#include "instrument/ptx/analysis/dispatch.h"
#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/analysis/transfer.h"
#include "instrument/ptx/emit/lookup.h"

enum { LONGEST_RUN = 192 };

typedef struct {
    const gs_emitter *emitter;
    size_t statement;
    gs_pointer_run *run;
    bool is_possible;
} walk;

size_t gs_place_in_run(const gs_pointer_run *run, const gs_ptx_register *reg)
{
    size_t place = 0;
    while (place < run->registers.count && run->registers.items[place].reg != reg)
        place++;
    return place;
}

/* Valid until the next call. */
static gs_run_register *track(const walk *at, const gs_ptx_register *reg)
{
    size_t place = gs_place_in_run(at->run, reg);
    if (place == at->run->registers.count)
        *GS_PUSH(at->emitter->twin->arena, at->run->registers) = (gs_run_register){.reg = reg};
    return &at->run->registers.items[place];
}

gs_run_source gs_source_in_run(const gs_emitter *emitter, size_t statement, const gs_ptx_operand *result)
{
    gs_step step = gs_transfer(emitter->twin, emitter->unit, statement, result);
    if (step.value.kind == GS_FIXED)
        return (gs_run_source){.origin = step.value.origin, .is_relative = step.value.is_relative};
    if (step.value.kind != GS_VARYING || step.source != GS_BOUNDS_CARRIED)
        return (gs_run_source){.is_looked_up = step.value.kind == GS_VARYING && step.source == GS_BOUNDS_LOOKED_UP};
    const gs_ptx_statement *writer = gs_statement_of(emitter->unit, statement);
    const gs_ptx_operand *operand = gs_ptx_operand_at(writer, step.pointer_operand);
    bool is_unchanged = !gs_is_on_chip(gs_space_of_objects(gs_ptx_space_of(writer->text))) &&
                        gs_value_of(emitter->twin, emitter->unit, operand).kind == GS_VARYING;
    return (gs_run_source){.carrier = is_unchanged ? operand->reg : NULL};
}

static bool is_easy_to_copy(const gs_ptx_register *reg)
{
    return reg->bits != 8 && reg->bits <= 64 && !(reg->declaration && strstr(reg->declaration->type, ".v"));
}

static void vet_result(const gs_ptx_operand *result, void *context)
{
    walk *at = context;
    if (result->kind != GS_PTX_REGISTER)
        return;
    at->is_possible &= !result->suffix && is_easy_to_copy(result->reg);
    if (!at->is_possible || !at->emitter->unit->needs_bounds[result->reg->index])
        return;
    gs_run_source source = gs_source_in_run(at->emitter, at->statement, result);
    at->is_possible = source.is_looked_up || source.carrier || (source.origin && !gs_comes_from_host(source.origin));
}

bool gs_is_write(const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    return operation == GS_PTX_STORE || operation == GS_PTX_ATOMIC;
}

static bool can_be_repeated(const gs_ptx_statement *statement)
{
    static const char *const effects[] = {".volatile", ".relaxed", ".acquire", ".mmio", ".cv", ".lu", ".cc"};
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    for (size_t i = 0; i < GS_COUNT_OF(effects); i++)
        if (gs_ptx_has_modifier(statement->text, effects[i]))
            return false;
    return operation != GS_PTX_OTHER && operation != GS_PTX_MAPA && operation <= GS_PTX_LOAD;
}

/* Whether the block's next call goes through the pointer that this statement loads. */
static bool loads_callee(const gs_emitter *emitter, size_t index)
{
    const gs_unit *unit = emitter->unit;
    const gs_ptx_operand *result = gs_ptx_destination(gs_statement_of(unit, index));
    for (size_t i = index;
         result && result->kind == GS_PTX_REGISTER && i < unit->flow.block_of[index]->end && i - index < LONGEST_RUN;
         i++) {
        const gs_ptx_statement *call = unit->notes[i].prepared_call;
        if (!call)
            continue;
        const gs_unit *callee = gs_unit_called_by(emitter->twin, call);
        const gs_ptx_operand *arguments = gs_arguments_of(call);
        return callee && gs_is_dispatcher(emitter->twin, callee->function) &&
               arguments->items[arguments->count - 1].reg == result->reg;
    }
    return false;
}

static bool can_test(const gs_emitter *emitter, const gs_check *check, size_t index)
{
    return check->form != GS_FORM_LOOKUP && !(check->form == GS_FORM_VARYING && gs_is_on_chip(check->space)) &&
           check->extent.span_bytes > 0 && check->extent.width_bytes <= GS_GUESSED_ALIGNMENT &&
           !gs_is_predicated(emitter->twin, check) &&
           !(emitter->twin->variant.sees_snapshots && loads_callee(emitter, index));
}

static bool can_attempt(const gs_emitter *emitter, size_t index)
{
    const gs_note *note = &emitter->unit->notes[index];
    const gs_ptx_statement *statement = gs_statement_of(emitter->unit, index);
    if (statement->kind != GS_PTX_INSTRUCTION)
        return statement->kind == GS_PTX_DIRECTIVE;
    if (statement->guard || note->memory_operands || note->prepared_call ||
        !(gs_is_write(statement) ? note->check != NULL : can_be_repeated(statement)))
        return false;
    if (note->check && !can_test(emitter, note->check, index))
        return false;
    walk at = {emitter, index, .is_possible = true};
    if (gs_ptx_destination(statement))
        gs_ptx_each_leaf(gs_ptx_destination(statement), vet_result, &at);
    return at.is_possible;
}

static void note_read(const gs_ptx_operand *leaf, void *context)
{
    if (leaf->kind != GS_PTX_REGISTER)
        return;
    gs_run_register *read = track(context, leaf->reg);
    read->is_input |= !read->is_written;
    read->inner_reads += read->is_written;
}

static void note_write(const gs_ptx_operand *result, void *context)
{
    const walk *at = context;
    if (result->kind != GS_PTX_REGISTER)
        return;
    track(at, result->reg)->is_written = true;
    if (!at->emitter->unit->needs_bounds[result->reg->index])
        return;
    gs_run_source source = gs_source_in_run(at->emitter, at->statement, result);
    size_t carried = source.carrier ? track(at, source.carrier)->looked_up_at : 0;
    track(at, result->reg)->looked_up_at = source.is_looked_up ? at->statement + 1 : carried;
}

/* Returns whether the run goes through a pointer that it has loaded. It has at most LONGEST_RUN statements. */
static bool survey(const gs_emitter *emitter, size_t first, size_t end, gs_pointer_run *run)
{
    *run = (gs_pointer_run){.first = first, .end = end};
    size_t followed[LONGEST_RUN] = {0};
    for (walk at = {emitter, first, .run = run}; at.statement < end; at.statement++) {
        const gs_ptx_statement *statement = gs_statement_of(emitter->unit, at.statement);
        const gs_check *check = emitter->unit->notes[at.statement].check;
        size_t looked_up_at = check && check->form == GS_FORM_VARYING ? track(&at, check->base->reg)->looked_up_at : 0;
        followed[at.statement - first] = looked_up_at;
        if (looked_up_at && loads_callee(emitter, at.statement)) {
            run->table_looked_up_at = looked_up_at;
            run->object_looked_up_at = followed[looked_up_at - 1 - first];
        }
        gs_ptx_each_read(statement, note_read, &at);
        if (gs_ptx_destination(statement))
            gs_ptx_each_leaf(gs_ptx_destination(statement), note_write, &at);
    }
    for (size_t i = 0; i < end - first; i++)
        run->follows_others |=
            followed[i] && followed[i] != run->table_looked_up_at && followed[i] != run->object_looked_up_at;
    return run->follows_others || run->table_looked_up_at;
}

static bool may_speculate(const gs_emitter *emitter, size_t index)
{
    const gs_rewrite_state *twin = emitter->twin;
    const gs_ptx_block *block = emitter->unit->flow.block_of[index];
    return block->loop_depth && !twin->frees && !twin->plan->stores_bounds && !emitter->schedule.scope_depth &&
           !emitter->schedule.passes_arguments && !emitter->unit->notes[block->first].has_unspelt_products;
}

static bool loads_pointer_soon(const gs_unit *unit, size_t first)
{
    for (size_t i = first; i < unit->flow.block_of[first]->end && i - first < LONGEST_RUN; i++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        if (gs_ptx_operation_of(statement) != GS_PTX_LOAD)
            continue;
        for (size_t lane = 0; lane < gs_lane_count(statement); lane++)
            if (gs_lane_at(statement, lane)->kind == GS_PTX_REGISTER &&
                unit->needs_bounds[gs_lane_at(statement, lane)->reg->index])
                return true;
    }
    return false;
}

/* A run starts with a load, and ends with an access that has a check. */
static size_t end_of_run(const gs_emitter *emitter, size_t first)
{
    const gs_unit *unit = emitter->unit;
    size_t end = first;
    if (gs_ptx_operation_of(gs_statement_of(unit, first)) != GS_PTX_LOAD || !loads_pointer_soon(unit, first))
        return end;
    for (size_t i = first; i < unit->flow.block_of[first]->end && i - first < LONGEST_RUN && can_attempt(emitter, i);
         i++) {
        end = unit->notes[i].check ? i + 1 : end;
        if (gs_is_write(gs_statement_of(unit, i)))
            break;
    }
    return end;
}

bool gs_find_pointer_run(const gs_emitter *emitter, size_t first, gs_pointer_run *run)
{
    return may_speculate(emitter, first) && survey(emitter, first, end_of_run(emitter, first), run);
}

bool gs_find_pointer_loop(const gs_emitter *emitter, const gs_ptx_block *loop, gs_pointer_run *run)
{
    if (!may_speculate(emitter, loop->first) || loop->end - loop->first > LONGEST_RUN)
        return false;
    for (size_t i = loop->first + 1; i + 1 < loop->end; i++)
        if (!can_attempt(emitter, i) || gs_is_write(gs_statement_of(emitter->unit, i)))
            return false;
    return survey(emitter, loop->first + 1, loop->end - 1, run);
}
