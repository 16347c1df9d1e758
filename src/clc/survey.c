#include "clc/survey.h"

static uint32_t place_of(const gs_clc_node *node)
{
    CXSourceLocation place = gs_clang.getCursorLocation(gs_clang.getCursorReferenced(node->cursor));
    return gs_clang.Location_isFromMainFile(place) ? gs_clang_offset(place) : UINT32_MAX;
}

gs_clc_variable *gs_variable_of(const gs_clc_function *function, const gs_clc_node *node)
{
    while (node->kind == GS_NODE_PARENTHESES)
        node = gs_first(node);
    if (node->kind != GS_NODE_NAME && node->kind != GS_NODE_DECLARATION && node->kind != GS_NODE_PARAMETER)
        return NULL;
    uint32_t place = place_of(node);
    return gs_string_map_get(&function->variables, &place, sizeof place);
}

static void declare(gs_clc_function *function, gs_clc_node *declaration, size_t position)
{
    gs_clc_variable *variable = GS_NEW(&gs_clc_arena, gs_clc_variable, 1);
    *variable = (gs_clc_variable){.function = function, .declaration = declaration, .position = position};
    *GS_CLC_PUSH(function->declared) = variable;
    uint32_t place = place_of(declaration);
    gs_string_map_entry(&gs_clc_arena, &function->variables, &place, sizeof place)->value = variable;
}

bool gs_is_followed(const gs_clc_variable *variable)
{
    if (!variable || variable->may_change_unseen || variable->is_unsequenced)
        return false;
    const gs_clc_node *declaration = variable->declaration;
    return (declaration->is_pointer || gs_is_integer(declaration->type) || declaration->type.kind == CXType_Bool) &&
           (variable->position || !variable->changes || gs_space_of(declaration->type) == GS_IN_PRIVATE);
}

static size_t count_names(const gs_clc_function *function, const gs_clc_node *node, const gs_clc_variable *variable)
{
    size_t count = node->kind == GS_NODE_NAME && gs_variable_of(function, node) == variable;
    GS_EACH (gs_clc_node *, child, node->children)
        count += count_names(function, *child, variable);
    return count;
}

/* As in a[i] = i++. The operands of the change itself come before it, and so does what is left of an outermost comma.
 */
static bool is_unsequenced(const gs_clc_function *function, const gs_clc_node *change, const gs_clc_variable *variable)
{
    const gs_clc_node *whole = change;
    for (const gs_clc_node *outer = change->parent; outer && outer->start > variable->declaration->start;
         outer = outer->parent)
        if (outer->kind != GS_NODE_COMMA && outer->kind != GS_NODE_PARENTHESES &&
            gs_clang.isExpression(gs_clang.getCursorKind(outer->cursor)))
            whole = outer;
    return whole != change && count_names(function, whole, variable) > count_names(function, change, variable);
}

static void note_use(const gs_clc_function *function, const gs_clc_node *name)
{
    gs_node_kind user = gs_user_of(name)->kind;
    gs_clc_variable *variable = user == GS_NODE_SIZEOF ? NULL : gs_variable_of(function, name);
    if (variable)
        variable->is_used = true;
    if (!variable || user == GS_NODE_IMPLICIT)
        return;
    variable->changes++;
    if (gs_is_change(gs_user_of(name)) && !variable->is_unsequenced)
        variable->is_unsequenced = is_unsequenced(function, gs_user_of(name), variable);
    variable->may_change_unseen |= user == GS_NODE_ADDRESS || user == GS_NODE_ASSEMBLY || user == GS_NODE_OTHER;
}

static void note_call(gs_clc_function *function, gs_clc_node *call)
{
    gs_clc_routine *callee = gs_routine_of(function->program, gs_clang.getCursorReferenced(call->cursor));
    if (!callee)
        return;
    if (callee->is_kernel)
        gs_clc_refuse(NULL, "its program calls a kernel as a function");
    *GS_CLC_PUSH(function->routine->callees) = callee;
    *GS_CLC_PUSH(callee->calls) = (gs_clc_call){function, call};
}

/* Also for as_ulong(p) and p - q. */
static bool becomes_number(const gs_clc_function *function, const gs_clc_node *pointer)
{
    const gs_clc_node *user = pointer->parent;
    if (user->is_pointer || user->type.kind == CXType_Bool ||
        !gs_clang.isExpression(gs_clang.getCursorKind(user->cursor)))
        return false;
    return user->kind == GS_NODE_CAST || user->kind == GS_NODE_IMPLICIT || user->kind == GS_NODE_DIFFERENCE ||
           (user->kind == GS_NODE_CALL && gs_starts_with(gs_name_of_callee(function, user), "as_"));
}

static bool is_stored_or_printed(const gs_clc_function *function, const gs_clc_node *pointer)
{
    const gs_clc_node *user = gs_user_of(pointer);
    if (user->kind == GS_NODE_CALL)
        return gs_pointee_space(pointer) == GS_IN_GLOBAL && strcmp(gs_name_of_callee(function, user), "printf") == 0;
    return user->kind == GS_NODE_LIST || user->kind == GS_NODE_ADDRESS || user->kind == GS_NODE_ASSEMBLY ||
           (user->kind == GS_NODE_ASSIGNMENT && !gs_variable_of(function, gs_first(user)));
}

static void note_pointer(gs_clc_function *function, const gs_clc_node *pointer)
{
    if (pointer->parent->kind == GS_NODE_CALL && pointer == gs_first(pointer->parent))
        return;
    function->program->turns_pointers_into_numbers |= becomes_number(function, pointer);
    if (is_stored_or_printed(function, pointer))
        function->routine->needs |= GS_REVEALS_ADDRESSES;
}

static void visit(gs_clc_function *function, gs_clc_node *node)
{
    if (node->is_pointer)
        note_pointer(function, node);
    if (node->kind == GS_NODE_DECLARATION)
        declare(function, node, 0);
    else if (node->kind == GS_NODE_NAME)
        note_use(function, node);
    else if (node->kind == GS_NODE_CALL)
        note_call(function, node);
    GS_EACH (gs_clc_node *, child, node->children)
        visit(function, *child);
}

void gs_survey(gs_clc_function *function)
{
    size_t position = 0;
    GS_EACH (gs_clc_node *, child, function->node->children)
        if ((*child)->kind == GS_NODE_PARAMETER)
            declare(function, *child, ++position);
    visit(function, function->body);
}

void gs_mark_reachable(gs_clc_routine *routine)
{
    if (routine->is_reachable)
        return;
    routine->is_reachable = true;
    GS_EACH (gs_clc_routine *, callee, routine->callees)
        gs_mark_reachable(*callee);
}
