#include "clc/checks.h"

#include <ctype.h>
#include <limits.h>

#include "clc/bounds.h"
#include "clc/room.h"

bool gs_is_lane_selection(const gs_node *node)
{
    return node->kind == GS_NODE_LANES || (node->kind == GS_NODE_SUBSCRIPT && !gs_subscripted(node)->is_pointer);
}

/* Gives "first, bytes" for a selection such as .yz or .s4A, or NULL for one that is not plainly spelt out. */
static const char *span_of_lanes(const gs_function *function, const gs_node *selection)
{
    const char *text = function->unit->lines.text;
    const char *start = text + selection->end;
    while (isalnum((unsigned char)start[-1]))
        start--;
    const char *digits = tolower(*start) == 's' ? "0123456789abcdef" : strchr("rgba", *start) ? "rgba" : "xyzw";
    long long lowest = LLONG_MAX;
    long long highest = 0;
    for (const char *next = start + (*digits == '0'); next < text + selection->end; next++) {
        const char *digit = strchr(digits, tolower(*next));
        if (!digit)
            return NULL;
        lowest = digit - digits < lowest ? digit - digits : lowest;
        highest = digit - digits > highest ? digit - digits : highest;
    }
    const gs_node *vector = gs_first(selection);
    long long bytes =
        gs_clang.Type_getSizeOf(gs_clang.getElementType(vector->is_pointer ? gs_pointee(vector) : vector->type));
    return GS_CLC_FORMAT("%lld, %lld", lowest * bytes, (highest - lowest + 1) * bytes);
}

static bool is_in_union(CXCursor field)
{
    enum CXCursorKind kind = CXCursor_StructDecl;
    while (kind == CXCursor_StructDecl) {
        field = gs_clang.getCursorSemanticParent(field);
        kind = gs_clang.getCursorKind(field);
    }
    return kind == CXCursor_UnionDecl;
}

/* A member's address forgets that it lies in a union or a packed struct. These attributes of its type say so again. */
static const char *forgotten_attributes(const gs_node *lvalue)
{
    long long alignment = gs_clang.Type_getAlignOf(gs_clang.getCursorType(lvalue->cursor));
    bool is_packed = false;
    bool may_alias = false;
    for (const gs_node *part = lvalue; part && alignment > 0; part = gs_container(part)) {
        if (part->kind != GS_NODE_MEMBER)
            continue;
        const gs_node *whole = gs_first(part);
        CXCursor field = gs_clang.getCursorReferenced(part->cursor);
        CXType record = whole->is_pointer ? gs_pointee(whole) : gs_clang.getCursorType(whole->cursor);
        is_packed |= gs_clang.Type_getAlignOf(record) < alignment ||
                     gs_clang.Cursor_getOffsetOfField(field) % (alignment * CHAR_BIT) != 0;
        may_alias |= is_in_union(field);
    }
    return is_packed ? "aligned(1), may_alias" : may_alias ? "may_alias" : NULL;
}

static const char *checker_for(gs_function *function, gs_clc_space space)
{
    function->routine->needs |= space == GS_IN_LOCAL     ? GS_NEEDS_LOCAL_SINK
                                : space == GS_IN_PRIVATE ? GS_NEEDS_PRIVATE_SINK
                                                         : 0;
    return GS_CLC_FORMAT("gpusan_at_%s", gs_space_keyword(space));
}

static void check_vector_at(gs_function *function, const gs_node *selection, gs_access access)
{
    gs_node *pointer = gs_first(selection);
    const char *span = span_of_lanes(function, selection);
    const char *bounds = gs_bounds_of_pointer(function, pointer);
    gs_edit_replace(
        &function->unit->edits, selection, selection->start, selection->start,
        GS_CLC_FORMAT("((%s)%s(0, ", gs_type_of_pointer(pointer), checker_for(function, gs_pointee_space(pointer))));
    gs_edit_replace(&function->unit->edits, selection, pointer->end, pointer->end,
                    GS_CLC_FORMAT(", %s, %s, %s))", span ? span : GS_CLC_FORMAT("0, %s", gs_pointee_bytes(pointer)),
                                  bounds, gs_site_arguments(function, selection, access)));
}

void gs_check_lvalue(gs_function *function, gs_node *lvalue, gs_access access)
{
    /* Lanes have no address, so the vector's is checked. */
    const char *span = NULL;
    for (; lvalue->kind == GS_NODE_PARENTHESES || gs_is_lane_selection(lvalue); lvalue = gs_container(lvalue)) {
        if (!gs_container(lvalue)) {
            check_vector_at(function, lvalue, access);
            return;
        }
        if (lvalue->kind != GS_NODE_PARENTHESES)
            span = lvalue->kind == GS_NODE_LANES ? span_of_lanes(function, lvalue) : NULL;
    }
    if (gs_is_surely_inside(function, lvalue) || lvalue->type.kind == CXType_Void)
        return;
    const char *bounds = gs_bounds_of_lvalue(function, lvalue);
    if (strcmp(bounds, GS_UNKNOWN_BOUNDS) == 0)
        return;
    const char *copy = gs_edit_copy_of(lvalue);
    const char *attributes = forgotten_attributes(lvalue);
    const char *cast = attributes
                           ? GS_CLC_FORMAT("({ typedef __typeof__(%s) __attribute__((%s)) gpusan_type; (gpusan_type *)",
                                           copy, attributes)
                           : GS_CLC_FORMAT("(__typeof__(&(%s)))", copy);
    gs_edit_wrap(&function->unit->edits, lvalue,
                 GS_CLC_FORMAT("(*%s%s(0, &(", cast, checker_for(function, gs_space_of(lvalue->type))),
                 GS_CLC_FORMAT("), %s, %s, %s)%s)", span ? span : GS_CLC_FORMAT("0, sizeof(%s)", copy), bounds,
                               gs_site_arguments(function, lvalue, access), attributes ? "; })" : ""));
}

gs_node *gs_unconverted(gs_node *argument)
{
    while (argument->kind == GS_NODE_IMPLICIT && gs_first(argument)->is_pointer)
        argument = gs_first(argument);
    return argument;
}

const char *gs_type_of_pointer(const gs_node *pointer)
{
    return GS_CLC_FORMAT("__typeof__(&*(%s))", gs_edit_copy_of(pointer));
}

const char *gs_pointee_bytes(const gs_node *pointer)
{
    return GS_CLC_FORMAT("sizeof(*(%s))", gs_edit_copy_of(pointer));
}

void gs_check_reach(gs_function *function, const gs_node *call, gs_reach reach)
{
    gs_node *pointer = gs_unconverted(reach.pointer);
    gs_edits *edits = &function->unit->edits;
    const char *bounds = gs_bounds_of_pointer(function, pointer);
    if (strcmp(bounds, GS_UNKNOWN_BOUNDS) == 0)
        return;
    const char *start =
        GS_CLC_FORMAT("(%s)%s(", gs_type_of_pointer(pointer), checker_for(function, gs_pointee_space(pointer)));
    if (reach.index)
        gs_edit_wrap(edits, reach.index, GS_CLC_FORMAT("0, %s%s * (size_t)(", start, reach.stride_bytes), ")");
    gs_edit_wrap(
        edits, reach.pointer, reach.index ? "" : GS_CLC_FORMAT("%s0, ", start),
        GS_CLC_FORMAT(", 0, %s, %s, %s)", reach.bytes, bounds, gs_site_arguments(function, call, reach.access)));
}
