#include "instrument/ptx/analysis/origin.h"

#include <string.h>

#include "base/text.h"

/* String literals and tables that compilers make. They are read-only, and a module need not keep their names. */
static bool is_literal(const gs_ptx_variable *variable)
{
    static const char *const starts[] = {"$str", "_$_str", "__unnamed_", "__cudart_", "__const_$"};
    for (size_t i = 0; i < GS_COUNT_OF(starts); i++)
        if (gs_starts_with(variable->name, starts[i]))
            return variable->space == GS_PTX_GLOBAL && variable->size_bytes && !variable->names_symbols;
    return false;
}

bool gs_stays_in_original(const gs_ptx_variable *variable)
{
    return (variable->space == GS_PTX_GLOBAL || variable->space == GS_PTX_CONST) && !is_literal(variable);
}

bool gs_is_dynamic_shared(const gs_ptx_variable *variable)
{
    return variable->space == GS_PTX_SHARED && !variable->size_bytes;
}

bool gs_has_own_copy(const gs_ptx_variable *variable)
{
    return variable->space == GS_PTX_CONST && variable->initialiser && !variable->names_symbols;
}

static gs_origin *intern(gs_rewrite_state *twin, gs_origin wanted)
{
    uint64_t key[] = {wanted.kind == GS_ORIGIN_DYNAMIC_SHARED ? 0 : (uintptr_t)wanted.variable, wanted.offset,
                      wanted.size_bytes};
    gs_string_map_item *entry = gs_string_map_entry(twin->arena, &twin->origins, key, sizeof key);
    if (!entry->value) {
        wanted.input = GS_NONE;
        entry->value = memcpy(GS_NEW(twin->arena, gs_origin, 1), &wanted, sizeof wanted);
    }
    return entry->value;
}

gs_origin *gs_variable_origin(gs_rewrite_state *twin, const gs_ptx_variable *variable)
{
    gs_origin origin = {.kind = GS_ORIGIN_VARIABLE,
                        .space = variable->space,
                        .variable = variable,
                        .size_bytes = variable->size_bytes,
                        .alignment_bytes = variable->alignment_bytes};
    if (gs_stays_in_original(variable))
        origin.kind = GS_ORIGIN_ORIGINAL;
    else if (gs_is_dynamic_shared(variable))
        origin.kind = GS_ORIGIN_DYNAMIC_SHARED;
    else if (!variable->size_bytes || (!gs_is_on_chip(variable->space) && variable->space != GS_PTX_GLOBAL))
        return NULL;
    return intern(twin, origin);
}

gs_origin *gs_argument_origin(gs_rewrite_state *twin, const gs_ptx_variable *parameter, uint64_t offset)
{
    return intern(twin, (gs_origin){.kind = GS_ORIGIN_ARGUMENT,
                                    .space = GS_PTX_GLOBAL,
                                    .variable = parameter,
                                    .offset = offset,
                                    .alignment_bytes = 1});
}

gs_origin *gs_slot_origin(gs_rewrite_state *twin, const gs_ptx_variable *frame, uint64_t offset, uint64_t size_bytes)
{
    uint64_t placement = offset | frame->alignment_bytes;
    return intern(twin, (gs_origin){.kind = GS_ORIGIN_VARIABLE,
                                    .space = GS_PTX_LOCAL,
                                    .variable = frame,
                                    .offset = offset,
                                    .size_bytes = size_bytes,
                                    .alignment_bytes = (uint32_t)(placement & -placement)});
}

const gs_ptx_variable *gs_parameter_copied_by(const gs_unit *unit, const gs_ptx_statement *statement)
{
    const gs_ptx_operand *source = gs_ptx_operand_at(statement, 1);
    if (unit->function->is_kernel || gs_ptx_operation_of(statement) != GS_PTX_MOV || source->kind != GS_PTX_VARIABLE)
        return NULL;
    return source->variable->space == GS_PTX_PARAM && source->variable->size_bytes ? source->variable : NULL;
}

bool gs_comes_from_host(const gs_origin *origin)
{
    return origin->kind == GS_ORIGIN_ARGUMENT || origin->kind == GS_ORIGIN_ORIGINAL;
}

gs_plan_input gs_word_of_argument(const gs_rewrite_state *twin, const gs_origin *origin)
{
    gs_plan_input word = {.offset_in_parameter = (uint32_t)origin->offset};
    while (twin->kernel->function->parameters.items[word.parameter] != origin->variable)
        word.parameter++;
    return word;
}

void gs_require_input(gs_rewrite_state *twin, gs_origin *origin)
{
    if (!gs_comes_from_host(origin) || origin->input != GS_NONE)
        return;
    if (twin->inputs_are_final)
        gs_refuse(twin, "its pointer arguments cannot be told apart from its integers");
    gs_plan *plan = twin->plan;
    const gs_ptx_variable *variable = origin->variable;
    gs_plan_input input = {0};
    if (origin->kind == GS_ORIGIN_ORIGINAL) {
        input.variable = gs_arena_strndup(&plan->arena, variable->name, strlen(variable->name));
        input.variable_bytes = variable->size_bytes;
        input.is_constant = variable->space == GS_PTX_CONST;
        input.has_own_copy = gs_has_own_copy(variable);
    } else {
        input = gs_word_of_argument(twin, origin);
    }
    origin->input = (int)plan->inputs.count;
    *GS_PUSH(&plan->arena, plan->inputs) = input;
}
