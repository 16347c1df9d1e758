/* Each variable has one set of the function's parameters, which all that is assigned to it adds to, whatever the order
 * of the statements. A caller puts its arguments' sets in their place. */
#include "clc/prove/repetition.h"

#include "clc/builtins.h"
#include "clc/checks.h"
#include "clc/loops.h"
#include "clc/origin.h"
#include "clc/protocol.h"
#include "clc/room.h"

typedef struct {
    gs_clc_function *function;
    uint64_t control; /* what decides whether the present node is evaluated */
    uint64_t returns; /* and whether the function has returned before */
    bool has_grown;
} tracing;

static uint64_t evaluate(tracing *work, gs_clc_node *node);

static void grow(tracing *work, uint64_t *set, uint64_t more)
{
    work->has_grown |= (more & ~*set) != 0;
    *set |= more;
}

static void note_access(tracing *work, uint64_t address)
{
    work->function->routine->has_accesses = true;
    grow(work, &work->function->routine->access_dependence, address | work->control | work->returns);
}

/* Of the pointer and the indices that lead to it. */
static uint64_t evaluate_address(tracing *work, gs_clc_node *lvalue)
{
    if (lvalue->kind == GS_NODE_NAME)
        return 0;
    if (!gs_container(lvalue) && !gs_pointer_to(lvalue))
        return evaluate(work, lvalue);
    uint64_t address =
        gs_container(lvalue) ? evaluate_address(work, gs_container(lvalue)) : evaluate(work, gs_pointer_to(lvalue));
    return address | (lvalue->kind == GS_NODE_SUBSCRIPT ? evaluate(work, gs_index(lvalue)) : 0);
}

static void assign(tracing *work, const gs_clc_node *lvalue, uint64_t value)
{
    gs_clc_variable *variable = gs_variable_of(work->function, gs_outermost(lvalue));
    if (variable)
        grow(work, &variable->dependence, value | work->control);
}

/* A variable outside functions is a constant. One whose address is taken may change behind its name. */
static uint64_t evaluate_lvalue(tracing *work, gs_clc_node *lvalue)
{
    uint64_t address = evaluate_address(work, lvalue);
    const gs_clc_node *whole = gs_outermost(lvalue);
    const gs_clc_node *place = lvalue;
    while (place->kind == GS_NODE_LANES && gs_container(place))
        place = gs_container(place);
    if (gs_is_lane_selection(place) || !gs_is_surely_inside(work->function, place))
        note_access(work, address);
    const gs_clc_variable *variable = gs_variable_of(work->function, whole);
    if (!variable)
        return address | (gs_pointer_to(whole) ? GS_CLC_VARIES : 0);
    bool is_shared = !variable->position && gs_space_of(variable->declaration->type) == GS_IN_LOCAL;
    return address | variable->dependence | (is_shared || variable->may_change_unseen ? GS_CLC_VARIES : 0);
}

static uint64_t take_address(tracing *work, gs_clc_node *lvalue)
{
    if (!gs_pointer_to(gs_outermost(lvalue)))
        assign(work, lvalue, GS_CLC_VARIES);
    return evaluate_address(work, lvalue);
}

static void trace(gs_clc_routine *routine)
{
    if (routine->has_dependence)
        return;
    routine->has_dependence = true;
    tracing work = {.function = routine->definition, .has_grown = true};
    GS_EACH (gs_clc_variable *, variable, work.function->declared)
        if ((*variable)->position)
            (*variable)->dependence = gs_clc_bit_of_parameter((*variable)->position - 1);
    while (work.has_grown) {
        work.has_grown = false;
        evaluate(&work, work.function->body);
    }
}

static uint64_t substitute(uint64_t set, const uint64_t *arguments, size_t count)
{
    uint64_t result = set & GS_CLC_VARIES;
    for (size_t i = 0; i < count; i++)
        result |= set & gs_clc_bit_of_parameter(i) ? arguments[i] : 0;
    return result;
}

static bool is_repeatable(const char *name)
{
    static const char *const prefixes[] = {
        "get_global_", "get_local_", "get_group_id", "get_num_groups", "get_work_dim", "min",       "max",    "clamp",
        "abs",         "mul24",      "mad24",        "mul_hi",         "select",       "bitselect", "rotate", "clz",
        "popcount",    "any",        "all",          "convert_",       "as_"};
    for (size_t i = 0; i < GS_COUNT_OF(prefixes); i++)
        if (gs_starts_with(name, prefixes[i]))
            return true;
    return false;
}

static uint64_t evaluate_builtin(tracing *work, const gs_clc_node *call, const uint64_t *arguments, size_t count)
{
    const char *name = gs_name_of_callee(work->function, call);
    uint64_t all = 0;
    uint64_t address = 0;
    bool touches_memory = false;
    for (size_t i = 0; i < count; i++) {
        const gs_clc_node *argument = call->children.items[i + 1];
        bool is_stored = (i == 0 && gs_starts_with(name, "vstore")) ||
                         (i == count - 1 && gs_starts_with(name, "write_image")) ||
                         (!argument->is_pointer && gs_touches_one_element(name));
        all |= arguments[i];
        address |= is_stored ? 0 : arguments[i];
        touches_memory |= argument->is_pointer || gs_is_image(argument);
    }
    if (touches_memory)
        note_access(work, address);
    return all | (touches_memory || !is_repeatable(name) ? GS_CLC_VARIES : 0);
}

static uint64_t evaluate_call(tracing *work, gs_clc_node *call)
{
    size_t count = call->children.count - 1;
    uint64_t *arguments = GS_NEW(&gs_clc_arena, uint64_t, count + 1);
    for (size_t i = 0; i < count; i++)
        arguments[i] = evaluate(work, call->children.items[i + 1]);
    gs_clc_routine *callee = gs_routine_of(work->function->program, gs_clang.getCursorReferenced(call->cursor));
    if (!callee)
        return evaluate_builtin(work, call, arguments, count);
    trace(callee);
    if (callee->has_accesses || callee->is_defined_twice)
        note_access(work,
                    callee->is_defined_twice ? GS_CLC_VARIES : substitute(callee->access_dependence, arguments, count));
    return substitute(callee->result_dependence, arguments, count);
}

/* Where objects lie is no part of a launch's key, and the checked kernel may round differently. */
static bool varies_by_itself(const tracing *work, const gs_clc_node *node)
{
    const char *text = work->function->unit->lines.text;
    if (node->kind == GS_NODE_IMPLICIT || node->kind == GS_NODE_CAST)
        return gs_last(node)->is_pointer && !node->is_pointer && node->type.kind != CXType_Bool;
    if (!node->sign || node->children.count != 2 || node->kind == GS_NODE_ASSIGNMENT || node->kind == GS_NODE_COMMA ||
        gs_is_logical(node))
        return false;
    if (!gs_first(node)->is_pointer || !gs_last(node)->is_pointer)
        return gs_is_floating(node) || (node->kind == GS_NODE_UPDATE && gs_is_floating(gs_last(node)));
    return !strchr("=!", node->sign[0]) || (gs_origin_of_pointer(gs_first(node), text).kind != GS_FROM_NULL &&
                                            gs_origin_of_pointer(gs_last(node), text).kind != GS_FROM_NULL);
}

/* A loop's `dependence` is on how many rounds it has, and a switch's on where it is left. */
static void note_jump(tracing *work, gs_clc_node *jump)
{
    if (gs_is_of_kind(jump, CXCursor_ReturnStmt))
        grow(work, &work->returns, work->control);
    if (gs_is_of_kind(jump, CXCursor_GotoStmt) || gs_is_of_kind(jump, CXCursor_IndirectGotoStmt) ||
        jump->kind == GS_NODE_ASSEMBLY)
        note_access(work, GS_CLC_VARIES);
    bool breaks = gs_is_of_kind(jump, CXCursor_BreakStmt);
    gs_clc_node *left = breaks || gs_is_of_kind(jump, CXCursor_ContinueStmt) ? jump : NULL;
    while (left && !gs_is_loop(left) && !(breaks && gs_is_of_kind(left, CXCursor_SwitchStmt)))
        left = left->parent;
    if (left)
        grow(work, &left->dependence, work->control);
}

static uint64_t evaluate_children(tracing *work, gs_clc_node *node)
{
    const gs_clc_node *condition = gs_is_loop(node) ? gs_loop_of(work->function, node).condition : NULL;
    bool first_decides = gs_is_logical(node) || node->kind == GS_NODE_CHOICE || gs_is_of_kind(node, CXCursor_IfStmt) ||
                         gs_is_of_kind(node, CXCursor_SwitchStmt) || gs_is_of_kind(node, CXCursor_UnexposedExpr);
    uint64_t outer = work->control;
    uint64_t all = 0;
    work->control |= node->dependence;
    GS_EACH (gs_clc_node *, child, node->children) {
        uint64_t value = evaluate(work, *child);
        all |= value;
        if (*child == condition)
            grow(work, &node->dependence, value);
        if (first_decides && *child == gs_first(node))
            work->control |= all;
    }
    work->control = outer;
    return all;
}

static uint64_t evaluate(tracing *work, gs_clc_node *node)
{
    bool is_conversion = node->kind == GS_NODE_IMPLICIT || node->kind == GS_NODE_CAST;
    if (node->kind == GS_NODE_SIZEOF)
        return 0;
    if (node->kind == GS_NODE_ADDRESS || (is_conversion && gs_last(node)->is_array))
        return take_address(work, gs_last(node));
    if (node->kind == GS_NODE_NAME ||
        (node->kind != GS_NODE_PARENTHESES && (gs_container(node) || gs_pointer_to(node))))
        return evaluate_lvalue(work, node);
    if (node->kind == GS_NODE_CALL)
        return evaluate_call(work, node);
    note_jump(work, node);
    uint64_t value = evaluate_children(work, node) | (varies_by_itself(work, node) ? GS_CLC_VARIES : 0);
    if (node->kind == GS_NODE_DECLARATION || gs_is_change(node))
        assign(work, node->kind == GS_NODE_DECLARATION ? node : gs_first(node), value);
    if (node->kind == GS_NODE_RETURN)
        grow(work, &work->function->routine->result_dependence, value | work->returns);
    return value;
}

uint64_t gs_dependence_of_accesses(gs_clc_function *kernel)
{
    trace(kernel->routine);
    return kernel->routine->access_dependence | (kernel->routine->needs & GS_IS_PARTIAL ? GS_CLC_VARIES : 0);
}
