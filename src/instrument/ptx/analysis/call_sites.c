#include "instrument/ptx/analysis/call_sites.h"

#include <string.h>

#include "instrument/ptx/analysis/dispatch.h"
#include "instrument/ptx/analysis/place.h"

gs_service gs_service_named(const char *name)
{
    if (strcmp(name, "malloc") == 0)
        return GS_MALLOC;
    return strcmp(name, "free") == 0 ? GS_FREE : GS_NO_SERVICE;
}

static gs_device_stack stack_at(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_statement *statement)
{
    gs_site site = {0};
    if (!gs_is_dispatcher(twin, unit->function))
        gs_locate_site(twin, unit, statement, &site);
    return (gs_device_stack){site.device_stack, site.device_depth};
}

static uint32_t add_site(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_statement *statement, gs_cause cause)
{
    gs_device_stack stack = stack_at(twin, unit, statement);
    *GS_PUSH(&twin->plan->arena, twin->plan->sites) = (gs_site){.cause = cause,
                                                                .input = GS_NONE,
                                                                .limit = GS_NONE,
                                                                .device_stack = stack.frames,
                                                                .device_depth = stack.depth,
                                                                .ptx_line = statement->ptx_line};
    return (uint32_t)twin->plan->sites.count - 1;
}

static bool is_one_word(const gs_ptx_operand *list)
{
    return list && list->count == 1 && list->items->kind == GS_PTX_VARIABLE &&
           list->items->variable->size_bytes == sizeof(uint64_t);
}

static const gs_ptx_operand *stored_into(const gs_unit *unit, size_t call, const gs_ptx_variable *argument,
                                         unsigned bits)
{
    for (size_t i = call; i-- > unit->flow.block_of[call]->first;) {
        const gs_ptx_statement *store = gs_statement_of(unit, i);
        const gs_ptx_operand *base = gs_ptx_item_at(gs_ptx_operand_at(store, 0), 0);
        const gs_ptx_operand *value = gs_ptx_operand_at(store, 1);
        if (gs_ptx_operation_of(store) == GS_PTX_STORE && base->kind == GS_PTX_VARIABLE && base->variable == argument)
            return value->kind == GS_PTX_INTEGER || (value->kind == GS_PTX_REGISTER && value->reg->bits == bits) ? value
                                                                                                                 : NULL;
    }
    return NULL;
}

const gs_ptx_operand *gs_freed_by(const gs_rewrite_state *twin, const gs_unit *unit, size_t statement)
{
    const gs_ptx_statement *call = gs_statement_of(unit, statement);
    if (gs_ptx_operation_of(call) != GS_PTX_CALL || gs_unit_called_by(twin, call) ||
        gs_service_named(gs_ptx_callee(call)->function->name) != GS_FREE || !is_one_word(gs_arguments_of(call)))
        return NULL;
    return stored_into(unit, statement, gs_arguments_of(call)->items->variable, 64);
}

static void note_service(gs_rewrite_state *twin, gs_unit *unit, size_t index, gs_call_site *call_site)
{
    const gs_ptx_statement *call = gs_statement_of(unit, index);
    const gs_ptx_operand *arguments = gs_arguments_of(call);
    call_site->freed = gs_freed_by(twin, unit, index);
    if (!is_one_word(arguments) ||
        (call_site->service == GS_FREE ? !call_site->freed : !is_one_word(gs_ptx_destination(call))))
        gs_refuse(twin, "it calls malloc or free in an unfamiliar way");
    gs_device_stack stack = stack_at(twin, unit, call);
    *GS_PUSH(&twin->plan->arena, twin->plan->heap_calls) = stack;
    call_site->call = (uint32_t)twin->plan->heap_calls.count;
    if (call_site->service == GS_FREE) {
        call_site->site = add_site(twin, unit, call, GS_CAUSE_INVALID_FREE);
        add_site(twin, unit, call, GS_CAUSE_DOUBLE_FREE);
    }
}

static void note_abort(gs_rewrite_state *twin, gs_unit *unit, size_t index)
{
    enum { LINE_ARGUMENT = 2 };
    const gs_ptx_statement *statement = gs_statement_of(unit, index);
    gs_call_site *call_site = &unit->call_sites[index];
    gs_abort abort = {stack_at(twin, unit, statement), statement->ptx_line, .is_trap = gs_is_trap(statement)};
    call_site->abort = gs_plan_add_abort(twin->plan, abort);
    const gs_ptx_operand *arguments = abort.is_trap ? NULL : gs_arguments_of(statement);
    if (arguments && arguments->count > LINE_ARGUMENT && arguments->items[LINE_ARGUMENT].kind == GS_PTX_VARIABLE)
        call_site->line = stored_into(unit, index, arguments->items[LINE_ARGUMENT].variable, 32);
}

/* Recursive calls are left out of stacks, so that one faulty line is not reported again at each depth. */
static void note_call(gs_rewrite_state *twin, gs_unit *unit, size_t index)
{
    const gs_ptx_statement *call = gs_statement_of(unit, index);
    const gs_unit *callee = gs_unit_called_by(twin, call);
    gs_call_site *call_site = &unit->call_sites[index];
    gs_plan *plan = twin->plan;
    if (!callee) {
        call_site->service = gs_service_named(gs_ptx_callee(call)->function->name);
        if (call_site->service)
            note_service(twin, unit, index, call_site);
        else if (gs_external_may_stop(gs_ptx_callee(call)->function))
            note_abort(twin, unit, index);
    } else if (callee->cycle != unit->cycle && !gs_is_dispatcher(twin, unit->function) &&
               plan->calls.count < GS_MAX_CALLS) {
        gs_device_stack stack = stack_at(twin, unit, call);
        *GS_PUSH(&plan->arena, plan->calls) = stack;
        call_site->call = (uint32_t)plan->calls.count;
    }
}

void gs_find_call_sites(gs_rewrite_state *twin, gs_unit *unit)
{
    unit->call_sites = GS_NEW(twin->arena, gs_call_site, unit->function->statements.count + 1);
    for (size_t i = 0; i < unit->function->statements.count; i++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        if (gs_ptx_operation_of(statement) == GS_PTX_CALL)
            note_call(twin, unit, i);
        else if (gs_is_trap(statement))
            note_abort(twin, unit, i);
        else if (gs_is_dead_end(twin, unit, statement))
            unit->call_sites[i].site = add_site(twin, unit, statement, GS_CAUSE_BAD_CALL);
    }
    if (unit->is_recursive)
        unit->too_deep_site = add_site(twin, unit, gs_statement_of(unit, 0), GS_CAUSE_TOO_DEEP);
}
