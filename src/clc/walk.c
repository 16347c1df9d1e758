#include "clc/walk.h"

#include "clc/bounds.h"
#include "clc/builtins.h"
#include "clc/checks.h"
#include "clc/versioning.h"

void gs_require_no_lasting_state(CXCursor variable)
{
    CXType type = gs_clang.getCanonicalType(gs_clang.getCursorType(variable));
    if (gs_space_of(type) == GS_IN_GLOBAL && type.kind != CXType_OCLSampler && !gs_clang.isConstQualifiedType(type))
        gs_clc_refuse(NULL, "its program has a variable in global memory");
}

/* Returns whether the program defines the function. */
static bool call_routine(gs_clc_function *function, gs_clc_node *call, bool is_evaluated)
{
    bool is_own = gs_routine_of(function->program, gs_clang.getCursorReferenced(call->cursor)) != NULL;
    if (is_own)
        gs_pass_bounds(function, call, is_evaluated);
    return is_own;
}

static void walk_unevaluated(gs_clc_function *function, gs_clc_node *node)
{
    if (node->kind == GS_NODE_CALL)
        call_routine(function, node, false);
    GS_EACH (gs_clc_node *, child, node->children)
        walk_unevaluated(function, *child);
}

static void walk(gs_clc_function *function, gs_clc_node *node, gs_access access);

/* Only the last child is evaluated. The others are in its type. */
static void walk_last(gs_clc_function *function, gs_clc_node *node, bool is_evaluated)
{
    GS_EACH (gs_clc_node *, child, node->children) {
        if (is_evaluated && *child == gs_last(node))
            walk(function, *child, GS_ACCESS_READ);
        else
            walk_unevaluated(function, *child);
    }
}

static void walk_declaration(gs_clc_function *function, gs_clc_node *node)
{
    gs_require_no_lasting_state(node->cursor);
    bool is_private = gs_space_of(node->type) == GS_IN_PRIVATE;
    if (is_private)
        gs_track_declaration(function, node);
    walk_last(function, node, is_private && gs_initialiser(node));
}

static gs_access access_to(const gs_clc_node *parent, const gs_clc_node *child, gs_access parents)
{
    switch (parent->kind) {
    case GS_NODE_PARENTHESES:
        return parents;
    case GS_NODE_ADDRESS:
        return GS_ACCESS_NONE;
    case GS_NODE_STEP:
    case GS_NODE_ASSIGNMENT:
    case GS_NODE_UPDATE:
        return child == gs_first(parent) ? GS_ACCESS_WRITE : GS_ACCESS_READ;
    case GS_NODE_ASSEMBLY:
        return GS_ACCESS_WRITE;
    default:
        return child == gs_container(parent) ? GS_ACCESS_NONE : GS_ACCESS_READ;
    }
}

static void walk_loop(gs_clc_function *function, gs_clc_node *node)
{
    gs_clc_loop loop = gs_loop_of(function, node);
    if (loop.start)
        walk(function, loop.start, GS_ACCESS_READ);
    gs_version_loop(function, &loop);
    for (size_t i = loop.start != NULL; i < node->children.count; i++)
        walk(function, node->children.items[i], GS_ACCESS_READ);
}

/* `access` is what happens to the node if it is an lvalue. */
static void walk(gs_clc_function *function, gs_clc_node *node, gs_access access)
{
    bool is_place = node->kind != GS_NODE_PARENTHESES && (gs_container(node) || gs_pointer_to(node));
    if (is_place && access != GS_ACCESS_NONE && !node->is_array)
        gs_check_lvalue(function, node, access);
    if (node->kind == GS_NODE_DECLARATION) {
        walk_declaration(function, node);
        return;
    }
    if (gs_is_loop(node)) {
        walk_loop(function, node);
        return;
    }
    if (node->kind == GS_NODE_SIZEOF || node->kind == GS_NODE_CAST) {
        walk_last(function, node, node->kind == GS_NODE_CAST);
        return;
    }
    if (node->kind == GS_NODE_ASSIGNMENT)
        gs_track_assignment(function, node);
    else if (node->kind == GS_NODE_RETURN)
        gs_track_return(function, node);
    else if (node->kind == GS_NODE_CALL && !call_routine(function, node, true))
        gs_check_builtin(function, node);
    GS_EACH (gs_clc_node *, child, node->children) {
        if (node->kind == GS_NODE_ASSEMBLY && (*child)->is_pointer)
            function->routine->needs |= GS_IS_PARTIAL | GS_WRITES_UNSEEN;
        walk(function, *child, access_to(node, *child, access));
    }
}

void gs_rewrite_body(gs_clc_function *function)
{
    gs_shadow_parameters(function);
    if (function->routine->is_reachable)
        walk(function, function->body, GS_ACCESS_READ);
    else
        walk_unevaluated(function, function->body);
}
