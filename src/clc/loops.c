#include "clc/loops.h"

bool gs_is_loop(const gs_clc_node *node)
{
    return gs_is_of_kind(node, CXCursor_ForStmt) || gs_is_of_kind(node, CXCursor_WhileStmt) ||
           gs_is_of_kind(node, CXCursor_DoStmt);
}

/* Returns the place after the next semicolon that is not in one of the loop's parts. */
static uint32_t skip_part(const char *text, uint32_t place, const gs_clc_node *loop, gs_clc_node **part)
{
    place += strspn(text + place, " \t\r\n");
    if (text[place] == ';')
        return place + 1;
    for (size_t i = 0; !*part && i < loop->children.count; i++)
        *part = loop->children.items[i]->start >= place ? loop->children.items[i] : NULL;
    place = *part ? (*part)->end - gs_is_of_kind(*part, CXCursor_DeclStmt) : place;
    return place + strcspn(text + place, ";") + 1;
}

gs_clc_loop gs_loop_of(const gs_clc_function *function, gs_clc_node *node)
{
    if (gs_is_of_kind(node, CXCursor_DoStmt))
        return (gs_clc_loop){.node = node,
                             .body = gs_first(node),
                             .condition = gs_last(node),
                             .head = node->start + strlen("do"),
                             .repeated = node->start + strlen("do")};
    const char *text = function->unit->lines.text;
    gs_clc_loop loop = {.node = node, .body = gs_last(node), .tests_first = true};
    loop.head = loop.repeated = node->start + strcspn(text + node->start, "(") + 1;
    if (gs_is_of_kind(node, CXCursor_WhileStmt)) {
        loop.condition = gs_first(node);
        return loop;
    }
    loop.repeated = skip_part(text, loop.head, node, &loop.start);
    skip_part(text, loop.repeated, node, &loop.condition);
    size_t earlier = (size_t)(loop.start != NULL) + (loop.condition != NULL);
    loop.advance = earlier + 1 < node->children.count ? node->children.items[earlier] : NULL;
    return loop;
}

bool gs_has_statement(const gs_clc_node *node, enum CXCursorKind kind)
{
    bool has_one = gs_is_of_kind(node, kind);
    for (size_t i = 0; i < node->children.count && !has_one; i++)
        has_one = gs_has_statement(node->children.items[i], kind);
    return has_one;
}

gs_clc_change *gs_find_change(gs_clc_changes changes, const gs_clc_variable *variable)
{
    GS_EACH (gs_clc_change, change, changes)
        if (change->variable == variable)
            return change;
    return NULL;
}

void gs_add_changes(gs_clc_changes *changes, const gs_clc_function *function, gs_clc_node *node)
{
    if (!node)
        return;
    const gs_clc_variable *variable = gs_is_change(node) ? gs_variable_of(function, gs_first(node)) : NULL;
    gs_clc_change *known = gs_find_change(*changes, variable);
    if (known)
        known->node = NULL;
    else if (gs_is_followed(variable))
        *GS_CLC_PUSH(*changes) = (gs_clc_change){variable, node};
    GS_EACH (gs_clc_node *, child, node->children)
        gs_add_changes(changes, function, *child);
}

static bool always_evaluates(const gs_clc_node *parent, const gs_clc_node *child)
{
    if (parent->sign)
        return child == gs_first(parent) || !gs_is_logical(parent);
    if (parent->kind == GS_NODE_CAST || parent->kind == GS_NODE_DECLARATION)
        return child == gs_last(parent);
    return parent->kind == GS_NODE_PARENTHESES || parent->kind == GS_NODE_IMPLICIT || parent->kind == GS_NODE_BLOCK ||
           parent->kind == GS_NODE_SUBSCRIPT || parent->kind == GS_NODE_MEMBER || parent->kind == GS_NODE_CALL ||
           gs_is_of_kind(parent, CXCursor_DeclStmt);
}

bool gs_is_in_every_round(const gs_clc_loop *loop, const gs_clc_node *node)
{
    for (; node->parent != loop->node; node = node->parent)
        if (!always_evaluates(node->parent, node))
            return false;
    return node != loop->body || !gs_has_statement(node, CXCursor_ContinueStmt);
}
