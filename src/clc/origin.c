#include "clc/origin.h"

static const gs_clc_origin unknown = {GS_FROM_NOWHERE_KNOWN, NULL, 0};

static bool is_conversion(const gs_clc_node *node)
{
    return node->kind == GS_NODE_PARENTHESES || node->kind == GS_NODE_IMPLICIT || node->kind == GS_NODE_CAST;
}

static bool is_null(const gs_clc_node *node, const char *text)
{
    while (is_conversion(node))
        node = gs_last(node);
    long long value = 1;
    if (node->kind == GS_NODE_INTEGER)
        return gs_evaluate(node->cursor, &value) && value == 0;
    return node->end - node->start == strlen("NULL") && gs_starts_with(text + node->start, "NULL");
}

/* A variable that is as wide as a pointer may hold one, or the distance between two objects. */
static bool has_address(const gs_clc_node *node)
{
    bool is_stored = node->kind == GS_NODE_NAME || gs_container(node) || gs_pointer_to(node);
    bool is_wide = node->type.kind == CXType_Long || node->type.kind == CXType_ULong;
    bool has_one =
        ((is_conversion(node) || node->kind == GS_NODE_DIFFERENCE) && !node->is_pointer && gs_last(node)->is_pointer) ||
        (is_stored && is_wide && node->kind != GS_NODE_PARENTHESES);
    for (size_t i = 0; i < node->children.count && !has_one; i++)
        has_one = has_address(node->children.items[i]);
    return has_one;
}

/* The pointer in (size_t)p + offset, if the offset is not itself made of addresses. */
static gs_clc_node *pointer_in_integer(gs_clc_node *node)
{
    while (!node->is_pointer) {
        bool is_sum = node->kind == GS_NODE_SUM;
        if (gs_clang.Type_getSizeOf(node->type) < (long long)sizeof(uint64_t))
            return NULL;
        if ((is_sum || node->kind == GS_NODE_DIFFERENCE) && !gs_last(node)->is_pointer && !has_address(gs_last(node)))
            node = gs_first(node);
        else if (is_conversion(node) || (is_sum && !has_address(gs_first(node))))
            node = gs_last(node);
        else
            return NULL;
    }
    return node;
}

static gs_clc_origin follow(gs_clc_node *node);

static gs_clc_origin follow_conversion(gs_clc_node *node)
{
    gs_clc_node *operand = gs_last(node);
    if (operand->is_array)
        return gs_origin_of_lvalue(operand);
    if (!node->is_pointer)
        return follow(operand);
    gs_clc_node *pointer = operand->is_pointer ? operand : pointer_in_integer(operand);
    if (!pointer)
        return unknown;
    gs_clc_origin origin = follow(pointer);
    if (gs_pointee_space(pointer) == gs_pointee_space(node))
        return origin;
    if (pointer != operand || gs_pointee_space(node) != GS_IN_GENERIC || origin.kind == GS_FROM_RESULT)
        return unknown;
    origin.converted_from = gs_pointee_space(pointer);
    return origin;
}

static gs_clc_origin follow(gs_clc_node *node)
{
    if (is_conversion(node))
        return follow_conversion(node);
    switch (node->kind) {
    case GS_NODE_NAME:
        return (gs_clc_origin){GS_FROM_VALUE, node, 0};
    case GS_NODE_ADDRESS:
        return gs_origin_of_lvalue(gs_first(node));
    case GS_NODE_SUM:
        return follow(gs_last(node)->is_pointer ? gs_last(node) : gs_first(node));
    case GS_NODE_DIFFERENCE:
    case GS_NODE_STEP:
    case GS_NODE_UPDATE:
        return follow(gs_first(node));
    case GS_NODE_CHOICE:
    case GS_NODE_COMMA:
    case GS_NODE_ASSIGNMENT:
    case GS_NODE_CALL:
        return node->is_pointer ? (gs_clc_origin){GS_FROM_RESULT, node, 0} : unknown;
    default:
        return unknown;
    }
}

gs_clc_origin gs_origin_of_pointer(gs_clc_node *pointer, const char *text)
{
    return pointer->is_pointer && is_null(pointer, text) ? (gs_clc_origin){GS_FROM_NULL, pointer, 0} : follow(pointer);
}

gs_clc_origin gs_origin_of_lvalue(gs_clc_node *lvalue)
{
    while (gs_container(lvalue))
        lvalue = gs_container(lvalue);
    if (gs_pointer_to(lvalue))
        return follow(gs_pointer_to(lvalue));
    bool is_sized = lvalue->kind == GS_NODE_NAME && lvalue->type.kind != CXType_IncompleteArray;
    return is_sized ? (gs_clc_origin){GS_FROM_VARIABLE, lvalue, 0} : unknown;
}
