/* A call through a pointer goes to a dispatcher, which calls the function that matches. Where few can, the caller makes
 * those comparisons and calls itself, and leaves only the other pointers to the dispatcher. */
#include <stddef.h>
#include <string.h>

#include "instrument/ptx/analysis/address_taken.h"
#include "instrument/ptx/analysis/dispatch.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/emit/emitter.h"

enum { MOST_CALLEES = 4 };

static bool are_same(const gs_ptx_variables *given, size_t count, const gs_ptx_variables *wanted)
{
    for (size_t i = 0; count == wanted->count && i < count; i++)
        if (strcmp(given->items[i]->qualifiers, wanted->items[i]->qualifiers) != 0 ||
            strcmp(given->items[i]->dimensions, wanted->items[i]->dimensions) != 0)
            return false;
    return count == wanted->count;
}

/* Whether the dispatcher would only hand on the arguments, and the bounds that come with them. */
static bool can_be_called_directly(const gs_unit *dispatcher, const gs_unit *callee)
{
    const gs_ptx_function *from = dispatcher->function;
    if (!are_same(&from->parameters, from->parameters.count - 1, &callee->function->parameters) ||
        !are_same(&from->results, from->results.count, &callee->function->results))
        return false;
    GS_EACH (gs_word *, word, dispatcher->words)
        if ((*word)->needs_bounds && (*word)->is_result)
            return false;
    GS_EACH (gs_word *, word, callee->words) {
        const gs_word *given = (*word)->needs_bounds ? gs_word_like(dispatcher, *word) : NULL;
        if ((*word)->needs_bounds &&
            !(given && given->needs_bounds && given->value.is_relative == (*word)->value.is_relative))
            return false;
    }
    return true;
}

/* Returns the statement after the scope that this one opens, or 0 if that is not in the same block. */
static size_t end_of_scope(const gs_unit *unit, size_t first)
{
    int depth = 0;
    for (size_t i = first; i < unit->flow.block_of[first]->end; i++) {
        gs_ptx_statement_kind kind = gs_statement_of(unit, i)->kind;
        depth += (kind == GS_PTX_OPEN_SCOPE) - (kind == GS_PTX_CLOSE_SCOPE);
        if (!depth)
            return i > first ? i + 1 : 0;
    }
    return 0;
}

/* The comparisons come first, so the scope must do nothing but make the call. */
static bool only_calls(const gs_unit *unit, size_t first, size_t end, const gs_ptx_statement *call)
{
    for (size_t i = first; i < end; i++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        bool is_move = gs_ptx_operation_of(statement) == (statement < call ? GS_PTX_STORE : GS_PTX_LOAD) &&
                       gs_ptx_space_of(statement->text) == GS_PTX_PARAM;
        if (statement->kind == GS_PTX_LABEL_HERE ||
            (statement->kind == GS_PTX_INSTRUCTION && statement != call && !is_move))
            return false;
    }
    return !call->guard;
}

static void emit_scope(gs_emitter *emitter, size_t first, size_t end, const gs_unit *direct_callee)
{
    emitter->direct_callee = direct_callee;
    for (size_t i = first; i < end; i++)
        gs_emit_statement(emitter, i);
    gs_emit_deferred(emitter);
    emitter->direct_callee = NULL;
}

bool gs_emit_direct_calls(gs_emitter *emitter, size_t *index)
{
    const gs_unit *unit = emitter->unit;
    const gs_ptx_statement *call = unit->notes[*index].prepared_call;
    const gs_unit *dispatcher = call && !unit->is_plain ? gs_unit_called_by(emitter->twin, call) : NULL;
    if (!dispatcher || !gs_is_dispatcher(emitter->twin, dispatcher->function) ||
        dispatcher->callees.count > MOST_CALLEES)
        return false;
    size_t end = end_of_scope(unit, *index);
    if (!end || !only_calls(unit, *index, end, call))
        return false;
    gs_emit_deferred(emitter);
    const gs_ptx_operand *arguments = gs_arguments_of(call);
    const char *done = gs_new_label(emitter);
    GS_EACH (gs_unit *, callee, dispatcher->callees) {
        if (!can_be_called_directly(dispatcher, *callee))
            continue;
        /* The unit's own function may be a changed copy. */
        const char *name = (*callee)->function->name;
        const gs_ptx_function *function =
            gs_string_map_get(&emitter->twin->module->function_by_name, name, strlen(name));
        size_t input = gs_input_offset(gs_function_input(emitter->twin, function));
        const char *address = gs_load_block_field(emitter, GS_DOUBLE, input + offsetof(gs_bounds, pointer));
        const char *next = gs_new_label(emitter);
        gs_emit(emitter, "@%s bra %s",
                gs_compute(emitter, GS_PREDICATE, "setp.ne.u64", "%s, %s", address,
                           arguments->items[arguments->count - 1].reg->name),
                next);
        emit_scope(emitter, *index, end, *callee);
        gs_emit(emitter, "bra %s", done);
        gs_emit_label(emitter, next);
    }
    emit_scope(emitter, *index, end, NULL);
    gs_emit_label(emitter, done);
    *index = end - 1;
    return true;
}
