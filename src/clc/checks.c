#include "clc/checks.h"

#include <ctype.h>
#include <limits.h>

#include "clc/abi.h"
#include "clc/bounds.h"
#include "clc/object_lists.h"
#include "clc/provenance.h"
#include "clc/room.h"

bool gs_is_lane_selection(const gs_clc_node *node)
{
    return node->kind == GS_NODE_LANES || (node->kind == GS_NODE_SUBSCRIPT && !gs_subscripted(node)->is_pointer);
}

/* Gives "first, bytes" for a selection such as .yz or .s4A, or NULL for one that is not plainly spelt out. */
static const char *span_of_lanes(const gs_clc_function *function, const gs_clc_node *selection)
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
    const gs_clc_node *vector = gs_first(selection);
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
static const gs_clc_node *enclosing(const gs_clc_node *part)
{
    gs_clc_node *pointer = gs_pointer_to(part);
    return pointer && gs_bare(pointer)->is_array ? gs_bare(pointer) : gs_container(part);
}

/* With its typedef, which may lower its alignment. */
static CXType record_of(const gs_clc_node *member)
{
    const gs_clc_node *whole = gs_first(member);
    CXType type = gs_clang.getCursorType(whole->cursor);
    while (whole->is_pointer && type.kind == CXType_Typedef)
        type = gs_clang.getTypedefDeclUnderlyingType(gs_clang.getTypeDeclaration(type));
    return !whole->is_pointer ? type : type.kind == CXType_Pointer ? gs_clang.getPointeeType(type) : gs_pointee(whole);
}

/* A pointer to a member loses the fact that it lies in a union or a packed struct. These type attributes restore it. */
static const char *forgotten_attributes(const gs_clc_node *lvalue)
{
    long long alignment = gs_clang.Type_getAlignOf(gs_clang.getCursorType(lvalue->cursor));
    bool is_packed = false;
    bool may_alias = false;
    for (const gs_clc_node *part = lvalue; part && alignment > 0; part = enclosing(part)) {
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

const char *gs_check_arguments(gs_clc_function *function, gs_target target, const gs_clc_node *site, gs_access access)
{
    const gs_provenance *moved = target.moved;
    gs_clc_space space = target.is_lvalue ? gs_space_of(target.node->type) : gs_pointee_space(target.node);
    const char *bounds = gs_bounds_of_destination(function, moved, space);
    unsigned flags = space == GS_IN_GENERIC ? GS_CLC_IS_GENERIC : 0;
    if (moved && !bounds) {
        flags |= GS_CLC_IS_MOVED | (moved->has_unknown ? GS_CLC_IS_LOST : 0);
        function->routine->needs |= GS_NEEDS_ARGUMENT_LIST | (moved->has_unknown ? GS_IS_PARTIAL : 0);
    }
    if (!bounds)
        bounds = (target.is_lvalue ? gs_bounds_of_lvalue : gs_bounds_of_pointer)(function, target.node);
    if (space == GS_IN_GENERIC && access != GS_ACCESS_READ)
        function->routine->needs |= GS_WRITES_UNSEEN;
    if (target.is_optional && strcmp(bounds, GS_UNKNOWN_BOUNDS) == 0)
        return NULL;
    if (space == GS_IN_LOCAL || space == GS_IN_GENERIC)
        function->routine->needs |= GS_CHECKS_LOCAL_MEMORY;
    return GS_CLC_FORMAT("%s, %uu | %s", bounds, flags, gs_site_arguments(function, site, access));
}

/* The start of a call. With `splits`, that is for a store that split_store has wrapped. */
static const char *checker_for(gs_clc_function *function, gs_clc_space space, bool splits)
{
    function->routine->needs |= space == GS_IN_LOCAL     ? GS_NEEDS_LOCAL_SINK
                                : space == GS_IN_PRIVATE ? GS_NEEDS_PRIVATE_SINK
                                                         : 0;
    return GS_CLC_FORMAT(splits ? "gpusan_split_%s(&gpusan_left, " : "gpusan_at_%s(", gs_space_keyword(space));
}

static bool can_split(gs_clc_space space, CXType type)
{
    return (space == GS_IN_LOCAL || space == GS_IN_PRIVATE) &&
           (type.kind == CXType_ExtVector || type.kind == CXType_Record) &&
           gs_clang.Type_getSizeOf(type) <= GS_CLC_VECTOR_BYTES;
}

/* Keeps the value that is stored, with the type of `model`, so that its live bytes can be stored afterwards. The copy
 * keeps the value itself out of memory. */
static void split_store(gs_clc_function *function, const gs_clc_node *store, const gs_clc_node *value,
                        const gs_clc_node *model, gs_clc_space space)
{
    gs_edits *edits = &function->unit->edits;
    gs_edit_wrap(edits, store,
                 GS_CLC_FORMAT("({ gpusan_rest gpusan_left = {0, 0, 0}; __typeof__(((void)0, %s)) gpusan_value; ",
                               gs_edit_copy_of(model)),
                 GS_CLC_FORMAT("; if (__builtin_expect(gpusan_left.end, 0)) { "
                               "__typeof__(gpusan_value) gpusan_copy = gpusan_value; "
                               "gpusan_finish_%s(gpusan_left.address, gpusan_left.start, gpusan_left.end, "
                               "(private const uchar *)&gpusan_copy); } %s })",
                               gs_space_keyword(space), store->kind == GS_NODE_ASSIGNMENT ? "gpusan_value;" : ""));
    gs_edit_wrap(edits, value, "gpusan_value = (", ")");
}

/* Returns whether the lvalue is what an assignment stores to, and that is now split. */
static bool split_assignment(gs_clc_function *function, const gs_clc_node *lvalue)
{
    const gs_clc_node *user = gs_user_of(lvalue);
    gs_clc_space space = gs_space_of(lvalue->type);
    bool splits = user->kind == GS_NODE_ASSIGNMENT && can_split(space, lvalue->type);
    if (splits)
        split_store(function, user, gs_last(user), lvalue, space);
    return splits;
}

static void check_vector_at(gs_clc_function *function, const gs_clc_node *selection, gs_access access)
{
    gs_clc_node *pointer = gs_first(selection);
    const char *span = span_of_lanes(function, selection);
    const char *arguments =
        gs_check_arguments(function, (gs_target){.node = pointer, .moved = pointer->moved_value}, selection, access);
    gs_edit_replace(&function->unit->edits, selection, selection->start, selection->start,
                    GS_CLC_FORMAT("((%s)%s0, ", gs_type_of_pointer(pointer),
                                  checker_for(function, gs_pointee_space(pointer), false)));
    gs_edit_replace(
        &function->unit->edits, selection, pointer->end, pointer->end,
        GS_CLC_FORMAT(", %s, %s))", span ? span : GS_CLC_FORMAT("0, %s", gs_pointee_bytes(pointer)), arguments));
}

static void check_index(gs_clc_function *function, const gs_clc_node *subscript, long long count, gs_access access)
{
    long long index = 0;
    if (gs_evaluate(gs_index(subscript)->cursor, &index) && index >= 0 && index < count)
        return;
    long long bytes = gs_clang.Type_getSizeOf(subscript->type);
    gs_edit_wrap(&function->unit->edits, gs_index(subscript), "gpusan_index((",
                 GS_CLC_FORMAT("), %lld, %lld, %s, %s)", bytes, count * bytes,
                               gs_tag_of_variable(function, gs_text_of(function, gs_container(subscript)),
                                                  gs_container(subscript)->type),
                               gs_site_arguments(function, subscript, access)));
}

/* Once its address is taken, a table that is never written is copied for each work-item. */
static bool reads_private_array(const gs_clc_node *lvalue, gs_access access)
{
    const gs_clc_node *array = lvalue->kind == GS_NODE_SUBSCRIPT ? gs_container(lvalue) : NULL;
    return access == GS_ACCESS_READ && array && array->kind == GS_NODE_NAME &&
           gs_space_of(array->type) == GS_IN_PRIVATE;
}

void gs_check_lvalue(gs_clc_function *function, gs_clc_node *lvalue, gs_access access)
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
    if (reads_private_array(lvalue, access) && !gs_is_measured(function->program, GS_IN_PRIVATE)) {
        check_index(function, lvalue, gs_clang.getArraySize(gs_container(lvalue)->type), access);
        return;
    }
    const char *arguments = gs_check_arguments(
        function, (gs_target){.node = lvalue, .moved = lvalue->moved_address, .is_lvalue = true, .is_optional = true},
        lvalue, access);
    if (!arguments)
        return;
    bool splits = access == GS_ACCESS_WRITE && split_assignment(function, lvalue);
    const char *copy = gs_edit_copy_of(lvalue);
    const char *attributes = forgotten_attributes(lvalue);
    const char *cast = attributes
                           ? GS_CLC_FORMAT("({ typedef __typeof__(%s) __attribute__((%s)) gpusan_type; (gpusan_type *)",
                                           copy, attributes)
                           : GS_CLC_FORMAT("(__typeof__(&(%s)))", copy);
    gs_edit_wrap(&function->unit->edits, lvalue,
                 GS_CLC_FORMAT("(*%s%s0, &(", cast, checker_for(function, gs_space_of(lvalue->type), splits)),
                 GS_CLC_FORMAT("), %s, %s)%s)", span ? span : GS_CLC_FORMAT("0, sizeof(%s)", copy), arguments,
                               attributes ? "; })" : ""));
}

gs_clc_node *gs_unconverted(gs_clc_node *argument)
{
    while (argument->kind == GS_NODE_IMPLICIT && gs_first(argument)->is_pointer)
        argument = gs_first(argument);
    return argument;
}

const char *gs_pointee_bytes(const gs_clc_node *pointer)
{
    return GS_CLC_FORMAT("sizeof(*(%s))", gs_edit_copy_of(pointer));
}

/* Returns whether the call is now split. vstore_half and its like store something else than their value. */
static bool split_vector_store(gs_clc_function *function, const gs_clc_node *call, const gs_clc_node *pointer)
{
    const gs_clc_node *value = call->children.items[1];
    gs_clc_space space = gs_pointee_space(pointer);
    bool splits = can_split(space, value->type) && !strstr(gs_name_of_callee(function, call), "half");
    if (splits)
        split_store(function, call, value, value, space);
    return splits;
}

void gs_check_reach(gs_clc_function *function, const gs_clc_node *call, gs_reach reach)
{
    gs_clc_node *pointer = gs_unconverted(reach.pointer);
    gs_edits *edits = &function->unit->edits;
    /* The index may be a distance too, so the call has what is known of the sum. */
    gs_target target = {
        .node = pointer, .moved = (reach.index ? call : reach.pointer)->moved_value, .is_optional = true};
    const char *arguments = gs_check_arguments(function, target, call, reach.access);
    if (!arguments)
        return;
    bool splits = reach.index && reach.access == GS_ACCESS_WRITE && split_vector_store(function, call, pointer);
    const char *start =
        GS_CLC_FORMAT("(%s)%s", gs_type_of_pointer(pointer), checker_for(function, gs_pointee_space(pointer), splits));
    if (reach.index)
        gs_edit_wrap(edits, reach.index, GS_CLC_FORMAT("0, %s%s * (size_t)(", start, reach.stride_bytes), ")");
    gs_edit_wrap(edits, reach.pointer, reach.index ? "" : GS_CLC_FORMAT("%s0, ", start),
                 GS_CLC_FORMAT(", 0, %s, %s)", reach.bytes, arguments));
}
