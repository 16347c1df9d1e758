/* A thread normally reports the failures that it keeps in registers when it ends, but it may never end. This pass finds
 * where it must report sooner: before a call that can stop it, and in a loop whose exit depends on memory, since a
 * defused load gives the same value for ever. Such a loop also polls, if it can read what others write. */
#include "instrument/ptx/analysis/polling.h"

/* INDIRECT: the value depends on memory, as through a branch, but a defused load is not known to fix it. */
typedef enum { FROM_REGISTERS, INDIRECT, FROM_MEMORY } dependence;

typedef struct {
    const gs_unit *unit;
    const gs_ptx_block *header;
    const gs_ptx_block **loop_of_block;    /* the loop being examined, for each of its blocks */
    const gs_ptx_block **loop_of_register; /* the loop for which `dependences` is valid */
    dependence *dependences;
    dependence current;
    bool has_memory_branch; /* so blocks that some trips skip depend on memory */
    bool changed;
} taint;

static dependence dependence_of(const taint *at, const gs_ptx_register *reg)
{
    return at->loop_of_register[reg->index] == at->header ? at->dependences[reg->index] : FROM_REGISTERS;
}

static void gather(const gs_ptx_operand *leaf, void *context)
{
    taint *at = context;
    if (leaf->kind == GS_PTX_REGISTER && dependence_of(at, leaf->reg) > at->current)
        at->current = dependence_of(at, leaf->reg);
}

static void spread(const gs_ptx_operand *leaf, void *context)
{
    taint *at = context;
    if (leaf->kind != GS_PTX_REGISTER || dependence_of(at, leaf->reg) >= at->current)
        return;
    at->loop_of_register[leaf->reg->index] = at->header;
    at->dependences[leaf->reg->index] = at->current;
    at->changed = true;
}

static bool reads_memory(const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    return operation == GS_PTX_CALL || ((operation == GS_PTX_LOAD || operation == GS_PTX_ATOMIC) &&
                                        gs_ptx_space_of(statement->text) != GS_PTX_PARAM);
}

static bool is_skipped_by_memory(const taint *at, const gs_ptx_block *block)
{
    GS_EACH (gs_ptx_block *, latch, at->header->predecessors)
        if (at->has_memory_branch && at->loop_of_block[(*latch)->index] == at->header && block != *latch &&
            !gs_ptx_dominates(&at->unit->flow, block->first, (*latch)->first))
            return true;
    return false;
}

static void follow(taint *at, const gs_ptx_statement *statement, bool may_be_skipped)
{
    const gs_ptx_operand *destination = gs_ptx_destination(statement);
    bool has_memory_guard = statement->guard && dependence_of(at, statement->guard) != FROM_REGISTERS;
    if (has_memory_guard && !at->has_memory_branch && gs_ptx_operation_of(statement) == GS_PTX_BRANCH)
        at->changed = at->has_memory_branch = true;
    if (!destination)
        return;
    bool is_special = gs_ptx_operation_of(statement) == GS_PTX_SPECIAL_ACCESS;
    at->current = reads_memory(statement)                            ? FROM_MEMORY
                  : may_be_skipped || has_memory_guard || is_special ? INDIRECT
                                                                     : FROM_REGISTERS;
    for (size_t i = 1; i < statement->operand_count; i++)
        gs_ptx_each_leaf(&statement->operands[i], gather, at);
    gs_ptx_each_leaf(destination, spread, at);
    /* A call's result arrives through a parameter. */
    if (gs_ptx_operation_of(statement) == GS_PTX_LOAD && gs_ptx_space_of(statement->text) == GS_PTX_PARAM &&
        statement > at->unit->function->statements.items && gs_ptx_operation_of(statement - 1) == GS_PTX_CALL) {
        at->current = FROM_MEMORY;
        gs_ptx_each_leaf(destination, spread, at);
    }
}

static bool leaves_loop(const taint *at, const gs_ptx_block *block)
{
    GS_EACH (gs_ptx_block *, successor, block->successors)
        if (at->loop_of_block[(*successor)->index] != at->header)
            return true;
    return false;
}

static bool may_never_end(gs_rewrite_state *twin, taint *at)
{
    const gs_ptx_blocks *loop = &at->header->loop;
    GS_EACH (gs_ptx_block *, block, *loop)
        at->loop_of_block[(*block)->index] = at->header;
    at->has_memory_branch = false;
    for (at->changed = true; at->changed;) {
        at->changed = false;
        for (size_t b = loop->count; b-- > 0;) {
            bool may_be_skipped = is_skipped_by_memory(at, loop->items[b]);
            for (size_t i = loop->items[b]->first; i < loop->items[b]->end; i++)
                follow(at, gs_statement_of(at->unit, i), may_be_skipped);
        }
    }
    bool has_counted_exit = false;
    bool has_memory_exit = false;
    GS_EACH (gs_ptx_block *, block, *loop) {
        const gs_ptx_statement *last = gs_ptx_last_instruction(&at->unit->flow, *block);
        if (!last || !last->guard || !leaves_loop(at, *block))
            continue;
        has_counted_exit |= dependence_of(at, last->guard) != FROM_MEMORY;
        has_memory_exit |= dependence_of(at, last->guard) != FROM_REGISTERS || is_skipped_by_memory(at, *block);
    }
    gs_plan *plan = twin->plan;
    plan->polls = plan->polls || ((has_memory_exit || !has_counted_exit) && gs_blocks_can_poll(twin, at->unit, loop));
    return !has_counted_exit;
}

/* Recursion can wait too, and so can a loop with several entries, which has no header. */
static bool repeats_outside_loops(const gs_unit *unit)
{
    GS_EACH (gs_ptx_block *, block, unit->flow.order)
        GS_EACH (gs_ptx_block *, successor, (*block)->successors)
            if ((*successor)->order < (*block)->order &&
                !gs_ptx_dominates(&unit->flow, (*successor)->first, (*block)->first))
                return true;
    return unit->is_recursive;
}

static void mark_loops(gs_rewrite_state *twin, gs_unit *unit)
{
    size_t registers = unit->function->registers.count;
    taint at = {.unit = unit,
                .loop_of_block = GS_NEW(twin->arena, const gs_ptx_block *, unit->flow.blocks.count),
                .loop_of_register = GS_NEW(twin->arena, const gs_ptx_block *, registers),
                .dependences = GS_NEW(twin->arena, dependence, registers)};
    GS_EACH (gs_ptx_block *, block, unit->flow.order) {
        at.header = *block;
        if (!at.header->loop.count || !may_never_end(twin, &at))
            continue;
        size_t first = at.header->first;
        while (first + 1 < at.header->end && (gs_statement_of(unit, first)->kind == GS_PTX_LABEL_HERE ||
                                              gs_statement_of(unit, first)->kind == GS_PTX_DIRECTIVE))
            first++;
        unit->notes[first].paces_loop = gs_statement_of(unit, first)->kind != GS_PTX_LABEL_HERE;
    }
}

/* Nothing may branch between a call and the stores of its arguments, which compilers put in one scope. */
static void mark_call(gs_unit *unit, size_t call)
{
    size_t start = call;
    size_t depth = 0;
    for (size_t i = call; i-- > unit->flow.block_of[call]->first && start == call;) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        if (gs_ptx_operation_of(statement) == GS_PTX_CALL)
            break;
        if (statement->kind == GS_PTX_CLOSE_SCOPE)
            depth++;
        else if (statement->kind == GS_PTX_OPEN_SCOPE && !depth--)
            start = i;
    }
    unit->notes[start].prepared_call = gs_statement_of(unit, call);
}

static bool may_signal_host(const gs_ptx_statement *statement)
{
    return statement->kind == GS_PTX_INSTRUCTION && gs_ptx_operation_of(statement) != GS_PTX_LOAD &&
           gs_ptx_has_modifier(statement->text, ".sys");
}

void gs_find_flush_points(gs_rewrite_state *twin, gs_unit *unit)
{
    mark_loops(twin, unit);
    if (repeats_outside_loops(unit) && gs_blocks_can_poll(twin, unit, &unit->flow.order))
        twin->plan->polls = true;
    for (size_t i = 0; i < unit->function->statements.count; i++) {
        twin->has_fence |=
            gs_ptx_is_named(gs_statement_of(unit, i), "membar") || gs_ptx_is_named(gs_statement_of(unit, i), "fence");
        twin->plan->may_signal_host |= may_signal_host(gs_statement_of(unit, i));
        if (gs_ptx_operation_of(gs_statement_of(unit, i)) == GS_PTX_CALL)
            mark_call(unit, i);
    }
}
