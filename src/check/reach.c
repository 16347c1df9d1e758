/* A twin lives in a module of its own, with copies of the functions that it calls. This pass collects them and the
 * variables that they name, and refuses a kernel that would behave differently there. */
#include <string.h>

#include "check/origin.h"

enum { MAX_CALL_DEPTH = 200 };

typedef struct {
    gs_twin *twin;
    gs_unit *unit;
    const gs_ptx_statement *statement;
    gs_names *seen;
} walk;

static void visit(gs_twin *twin, gs_names *seen, const gs_ptx_function *function, unsigned depth);

bool gs_external_may_stop(const gs_ptx_function *function)
{
    return strcmp(function->name, "__assertfail") == 0;
}

/* The driver supplies these to every module. */
static void visit_external(const walk *at, const gs_ptx_function *function)
{
    bool allocates = strcmp(function->name, "malloc") == 0;
    bool may_stop = gs_external_may_stop(function);
    if (!allocates && !may_stop && strcmp(function->name, "free") != 0 && strcmp(function->name, "vprintf") != 0)
        gs_refuse(at->twin, "it calls a function that is defined in another module");
    if (allocates)
        gs_note_gap(at->twin, "memory from malloc or new in a kernel is not checked");
    at->unit->may_stop |= may_stop;
    if (gs_names_add_address(at->twin->arena, at->seen, function))
        *GS_PUSH(at->twin->arena, at->twin->externals) = function;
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
    visit(at->twin, at->seen, function, depth + 1);
    gs_unit *unit = gs_unit_of(at->twin, function);
    at->unit->may_stop |= unit->may_stop;
    *GS_PUSH(at->twin->arena, at->unit->callees) = unit;
}

static void visit_variable(const walk *at, const gs_ptx_variable *variable)
{
    gs_twin *twin = at->twin;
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
    if (variable->is_module_level && gs_names_add_address(at->twin->arena, at->seen, variable))
        *GS_PUSH(twin->arena, twin->variables) = variable;
}

static void visit_leaf(const gs_ptx_operand *leaf, void *context)
{
    const walk *at = context;
    if (leaf->kind == GS_PTX_VARIABLE)
        visit_variable(at, leaf->variable);
    bool is_called = gs_ptx_operation_of(at->statement) == GS_PTX_CALL && leaf == gs_ptx_callee(at->statement);
    if (leaf->kind == GS_PTX_FUNCTION && !is_called)
        gs_refuse(at->twin, "it takes the address of a function");
    /* %dynamic_smem_size and its kin would show the sink. */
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
    at->unit->may_stop |= operation == GS_PTX_EXIT || operation == GS_PTX_TRAP;
    for (size_t i = 0; i < statement->operand_count; i++)
        gs_ptx_each_leaf(&statement->operands[i], visit_leaf, at);
}

static void visit(gs_twin *twin, gs_names *seen, const gs_ptx_function *function, unsigned depth)
{
    gs_unit *unit = gs_unit_of(twin, function);
    /* Checks make frames larger, and a recursive kernel's stack has whatever size the program chose. */
    if ((unit && unit->is_being_visited) || depth > MAX_CALL_DEPTH)
        gs_refuse(twin, "it calls a recursive function");
    if (unit)
        return;
    unit = GS_NEW(twin->arena, gs_unit, 1);
    *unit = (gs_unit){.function = function, .flow = gs_ptx_flow_of(twin->arena, function), .is_being_visited = true};
    gs_names_entry_at(twin->arena, &twin->unit_by_function, function)->value = unit;
    if (!depth)
        twin->kernel = unit;
    walk at = {twin, unit, NULL, seen};
    GS_EACH (const gs_ptx_statement, statement, function->statements) {
        at.statement = statement;
        visit_statement(&at, depth);
    }
    unit->is_being_visited = false;
    *GS_PUSH(twin->arena, twin->units) = unit;
}

void gs_find_reach(gs_twin *twin, const gs_ptx_function *kernel)
{
    if (twin->module->address_bits != 64)
        gs_refuse(twin, "its PTX has 32-bit addresses");
    GS_EACH (const gs_ptx_variable *, parameter, kernel->parameters)
        if ((*parameter)->space != GS_PTX_PARAM || !(*parameter)->size_bytes)
            gs_refuse(twin, "it has a parameter of no known size");
    gs_names seen = {0};
    visit(twin, &seen, kernel, 0);
}
