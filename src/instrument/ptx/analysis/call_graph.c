/* A twin lives in a module of its own, with copies of the functions that it calls. This pass collects them and the
 * variables that they name, and refuses a kernel that would behave differently there. */
#include <string.h>

#include "instrument/ptx/analysis/address_taken.h"
#include "instrument/ptx/analysis/call_sites.h"
#include "instrument/ptx/analysis/dispatch.h"
#include "instrument/ptx/analysis/forward.h"
#include "instrument/ptx/analysis/origin.h"

enum { MAX_CALL_DEPTH = 200 };

/* Cycles are found by Tarjan's method. Until a function's cycle is complete, `cycle` is its low link: the earliest
 * visited function that it can reach. */
typedef struct {
    gs_string_map seen;
    size_t visited_count;
    GS_VECTOR(gs_unit *) open;
} search;

typedef struct {
    gs_rewrite_state *twin;
    gs_unit *unit;
    const gs_ptx_statement *statement;
    search *whole;
} walk;

static void visit(gs_rewrite_state *twin, search *whole, const gs_ptx_function *function, unsigned depth);

bool gs_external_may_stop(const gs_ptx_function *function)
{
    return strcmp(function->name, "__assertfail") == 0;
}

bool gs_is_trap(const gs_ptx_statement *statement)
{
    return gs_ptx_operation_of(statement) == GS_PTX_TRAP ||
           (statement->kind == GS_PTX_INSTRUCTION && strcmp(statement->text, "brkpt") == 0);
}

/* The driver supplies these to every module. */
static void visit_external(const walk *at, const gs_ptx_function *function)
{
    gs_service service = gs_service_named(function->name);
    bool may_stop = gs_external_may_stop(function);
    if (!service && !may_stop && strcmp(function->name, "vprintf") != 0)
        gs_refuse(at->twin, strncmp(function->name, "cuda", strlen("cuda")) == 0 ||
                                    strncmp(function->name, "__cudaCDP", strlen("__cudaCDP")) == 0
                                ? "it launches kernels or calls the CUDA runtime on the device"
                                : "it calls a function that is defined in another module");
    at->twin->allocates |= service == GS_MALLOC;
    at->twin->frees |= service == GS_FREE;
    at->unit->needs_block |= service != GS_NO_SERVICE || may_stop;
    at->unit->may_stop |= may_stop;
    if (gs_string_map_add_address(at->twin->arena, &at->whole->seen, function))
        *GS_PUSH(at->twin->arena, at->twin->externals) = function;
}

static bool is_open(const search *whole, const gs_unit *unit)
{
    GS_EACH (gs_unit *, open, whole->open)
        if (*open == unit)
            return true;
    return false;
}

static void visit_call(const walk *at, unsigned depth)
{
    const gs_ptx_operand *callee = gs_ptx_callee(at->statement);
    if (callee->kind != GS_PTX_FUNCTION)
        gs_refuse(at->twin, "it calls through a function pointer or a virtual function");
    const gs_ptx_function *function = callee->function->alias_of ? callee->function->alias_of : callee->function;
    if (!function->has_body || function->is_kernel) {
        visit_external(at, function);
        return;
    }
    visit(at->twin, at->whole, function, depth + 1);
    gs_unit *unit = gs_unit_of(at->twin, function);
    if (is_open(at->whole, unit)) {
        if (!at->twin->takes_any_call)
            gs_refuse(at->twin, "it calls a recursive function");
        at->unit->is_recursive = at->twin->plan->recurs = true;
        at->unit->cycle = unit->cycle < at->unit->cycle ? unit->cycle : at->unit->cycle;
    }
    *GS_PUSH(at->twin->arena, at->unit->callees) = unit;
}

static void visit_variable(const walk *at, const gs_ptx_variable *variable)
{
    gs_rewrite_state *twin = at->twin;
    if (variable->space == GS_PTX_TEX)
        gs_refuse(twin, "it uses a texture or surface reference");
    if (gs_stays_in_original(variable)) {
        const gs_ptx_operand *destination = gs_ptx_destination(at->statement);
        bool takes_address = gs_ptx_operation_of(at->statement) == GS_PTX_MOV && destination;
        if (takes_address && destination->kind == GS_PTX_REGISTER && destination->reg->bits != 64)
            gs_refuse(twin, "it uses 32-bit pointers to constant memory");
        if (!variable->is_module_level)
            gs_refuse(twin, "it declares a global or constant variable inside a function");
        gs_require_input(twin, gs_variable_origin(twin, variable));
        at->unit->needs_block = true;
    }
    if (variable->is_module_level && gs_string_map_add_address(at->twin->arena, &at->whole->seen, variable))
        *GS_PUSH(twin->arena, twin->variables) = variable;
}

static void visit_address(const walk *at, const gs_ptx_function *function)
{
    if (function->is_kernel)
        gs_refuse(at->twin, "it launches kernels or calls the CUDA runtime on the device");
    if (!at->twin->takes_any_call || gs_ptx_operation_of(at->statement) != GS_PTX_MOV)
        gs_refuse(at->twin, "it takes the address of a function");
    gs_function_input(at->twin, function);
    at->unit->needs_block = true;
}

static void visit_leaf(const gs_ptx_operand *leaf, void *context)
{
    const walk *at = context;
    if (leaf->kind == GS_PTX_VARIABLE)
        visit_variable(at, leaf->variable);
    bool is_called = gs_ptx_operation_of(at->statement) == GS_PTX_CALL && leaf == gs_ptx_callee(at->statement);
    if (leaf->kind == GS_PTX_FUNCTION && !is_called)
        visit_address(at, leaf->function);
    /* %dynamic_smem_size and the like would count the shared sink. */
    if (leaf->kind == GS_PTX_NAME && strstr(leaf->name, "_smem_size"))
        at->twin->variant.no_shared_sink = true;
}

static void visit_statement(walk *at, unsigned depth)
{
    const gs_ptx_statement *statement = at->statement;
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (operation == GS_PTX_CALL)
        visit_call(at, depth);
    if (operation == GS_PTX_ISSPACEP && gs_ptx_space_of(statement->text) == GS_PTX_CONST)
        gs_refuse(at->twin, "it asks whether a pointer is in constant memory");
    /* The stack limit alone sizes such a kernel's stack, as with recursion, and checks would use up some of it. */
    if (statement->kind == GS_PTX_INSTRUCTION && strncmp(statement->text, "alloca", strlen("alloca")) == 0)
        at->twin->plan->recurs = true;
    at->unit->may_stop |= operation == GS_PTX_EXIT || operation == GS_PTX_TRAP;
    at->unit->needs_block |= gs_is_trap(statement);
    for (size_t i = 0; i < statement->operand_count; i++)
        gs_ptx_each_leaf(&statement->operands[i], visit_leaf, at);
}

static void close_cycle(search *whole, gs_unit *first)
{
    for (gs_unit *member = NULL; member != first;) {
        member = whole->open.items[--whole->open.count];
        member->cycle = first->cycle;
    }
}

static void visit(gs_rewrite_state *twin, search *whole, const gs_ptx_function *function, unsigned depth)
{
    if (gs_unit_of(twin, function))
        return;
    if (depth > MAX_CALL_DEPTH)
        gs_refuse(twin, "its functions call each other too deeply");
    gs_unit *unit = GS_NEW(twin->arena, gs_unit, 1);
    gs_string_map_entry_at(twin->arena, &twin->unit_by_function, function)->value = unit;
    if (twin->takes_any_call)
        function = gs_with_direct_calls(twin, function);
    size_t number = whole->visited_count++;
    *unit = (gs_unit){.function = function, .flow = gs_ptx_flow_of(twin->arena, function), .cycle = number};
    *GS_PUSH(twin->arena, whole->open) = unit;
    if (!depth)
        twin->kernel = unit;
    walk at = {twin, unit, NULL, whole};
    GS_EACH (const gs_ptx_statement, statement, function->statements) {
        at.statement = statement;
        visit_statement(&at, depth);
    }
    /* A dispatcher never calls itself, so each cycle has another function that can watch the stack. */
    unit->is_recursive &= !gs_is_dispatcher(twin, function);
    if (unit->is_recursive && !gs_can_forward(function, function->parameters.count, function))
        gs_refuse(twin, "it calls a recursive function that has registers for parameters");
    if (unit->cycle == number)
        close_cycle(whole, unit);
    *GS_PUSH(twin->arena, twin->units) = unit;
}

void gs_find_call_graph(gs_rewrite_state *twin, const gs_ptx_function *kernel)
{
    if (twin->module->address_bits != 64)
        gs_refuse(twin, "its PTX has 32-bit addresses");
    GS_EACH (const gs_ptx_variable *, parameter, kernel->parameters)
        if ((*parameter)->space != GS_PTX_PARAM || !(*parameter)->size_bytes)
            gs_refuse(twin, "it has a parameter of no known size");
    search whole = {0};
    visit(twin, &whole, kernel, 0);
    gs_spread_needs(twin);
}
