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

/* Also for *array and array->member. */
static const gs_node *enclosing(const gs_node *part)
{
    gs_node *pointer = gs_pointer_to(part);
    return pointer && gs_bare(pointer)->is_array ? gs_bare(pointer) : gs_container(part);
}

/* With its typedef, which may lower its alignment. */
static CXType record_of(const gs_node *member)
{
    const gs_node *whole = gs_first(member);
    CXType type = gs_clang.getCursorType(whole->cursor);
    while (whole->is_pointer && type.kind == CXType_Typedef)
        type = gs_clang.getTypedefDeclUnderlyingType(gs_clang.getTypeDeclaration(type));
    return !whole->is_pointer ? type : type.kind == CXType_Pointer ? gs_clang.getPointeeType(type) : gs_pointee(whole);
}

/* A member's address forgets that it lies in a union or a packed struct. These attributes of its type say so again. */
static const char *forgotten_attributes(const gs_node *lvalue)
{
    long long alignment = gs_clang.Type_getAlignOf(gs_clang.getCursorType(lvalue->cursor));
    bool is_packed = false;
    bool may_alias = false;
    for (const gs_node *part = lvalue; part && alignment > 0; part = enclosing(part)) {
        if (part->kind != GS_NODE_MEMBER)
            continue;
        CXCursor field = gs_clang.getCursorReferenced(part->cursor);
        is_packed |= gs_clang.Type_getAlignOf(record_of(part)) < alignment ||
                     gs_clang.Cursor_getOffsetOfField(field) % (alignment * CHAR_BIT) != 0;
        may_alias |= is_in_union(field);
    }
    /* Programs cast private arrays to vectors, and count on their being in registers, which a check may prevent. */
    if (!is_packed && lvalue->type.kind == CXType_ExtVector && gs_space_of(lvalue->type) == GS_IN_PRIVATE)
        return GS_CLC_FORMAT("aligned(%lld), may_alias",
                             gs_clang.Type_getSizeOf(gs_clang.getElementType(lvalue->type)));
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

static void check_index(gs_function *function, const gs_node *subscript, long long count, gs_access access)
{
    long long index = 0;
    if (gs_evaluate(gs_index(subscript)->cursor, &index) && index >= 0 && index < count)
        return;
    long long bytes = gs_clang.Type_getSizeOf(subscript->type);
    gs_edit_wrap(&function->unit->edits, gs_index(subscript), "gpusan_index((",
                 GS_CLC_FORMAT("), %lld, %lld, %s, %s)", bytes, count * bytes,
                               gs_tag_of_variable(function, gs_container(subscript)),
                               gs_site_arguments(function, subscript, access)));
}

/* Once its address is taken, a table that is never written is copied for each work-item. */
static bool reads_private_array(const gs_node *lvalue, gs_access access)
{
    const gs_node *array = lvalue->kind == GS_NODE_SUBSCRIPT ? gs_container(lvalue) : NULL;
    return access == GS_ACCESS_READ && array && array->kind == GS_NODE_NAME &&
           gs_space_of(array->type) == GS_IN_PRIVATE;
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
        if (lvalue->kind == GS_NODE_SUBSCRIPT)
            check_index(function, lvalue, gs_clang.getNumElements(gs_container(lvalue)->type), access);
        if (lvalue->kind != GS_NODE_PARENTHESES)
            span = lvalue->kind == GS_NODE_LANES ? span_of_lanes(function, lvalue) : NULL;
    }
    if (gs_is_surely_inside(function, lvalue) || lvalue->type.kind == CXType_Void)
        return;
    if (reads_private_array(lvalue, access)) {
        check_index(function, lvalue, gs_clang.getArraySize(gs_container(lvalue)->type), access);
        return;
    }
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
