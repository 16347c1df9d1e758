#include "clc/bounds.h"

#include <inttypes.h>

#include "clc/abi.h"
#include "clc/object_lists.h"
#include "clc/survey.h"

/* From clang's header. */
enum { SAMPLER_IS_NORMALISED = 1, SAMPLER_ADDRESSING = 0xe };

/* Returns NULL unless the node names or declares a variable that has one. */
static const char *shadow_of(const gs_clc_function *function, const gs_clc_node *node)
{
    const gs_clc_variable *variable = gs_has_bounds(node) ? gs_variable_of(function, node) : NULL;
    return variable && !variable->may_change_unseen ? variable->shadow : NULL;
}

static char *new_shadow(gs_clc_function *function)
{
    return GS_CLC_FORMAT("gpusan_b%u", function->shadow_count++);
}

void gs_shadow_parameters(gs_clc_function *function)
{
    GS_EACH (gs_clc_node *, child, function->node->children)
        if ((*child)->kind == GS_NODE_PARAMETER && gs_has_bounds(*child))
            gs_variable_of(function, *child)->shadow = new_shadow(function);
}

static const char *unknown_bounds(gs_clc_function *function, gs_clc_space space)
{
    function->routine->needs |= GS_IS_PARTIAL | (space == GS_IN_GLOBAL ? GS_NEEDS_ARGUMENT_LIST : 0);
    return space == GS_IN_GLOBAL ? GS_LOST_BOUNDS : GS_UNKNOWN_BOUNDS;
}

static bool is_lost(const char *bounds)
{
    return bounds && strcmp(bounds, GS_LOST_BOUNDS) == 0;
}

/* Makes the evaluation of a lost pointer look it up. */
static void deliver_lookup(gs_clc_function *function, gs_clc_node *pointer, const char *destination)
{
    while (pointer->parent->kind == GS_NODE_IMPLICIT && pointer->parent->is_pointer &&
           gs_pointee_space(pointer->parent) == GS_IN_GLOBAL)
        pointer = pointer->parent;
    /* Any place that was found before is a valid one, so a loop that has looked already need not look again. */
    const gs_clc_node *user = pointer->parent;
    while (!user->sureness && gs_clang.isExpression(gs_clang.getCursorKind(user->parent->cursor)))
        user = user->parent;
    gs_edit_wrap_closely(&function->unit->edits, pointer,
                         GS_CLC_FORMAT("((%s)gpusan_find(", gs_type_of_pointer(pointer)),
                         GS_CLC_FORMAT(", &%s, %s))", destination, gs_state_at(user)));
}

/* A null pointer is wrong in the first page. Beyond, a program may have added an address to it. */
static const char *null_bounds(gs_clc_space space)
{
    return GS_CLC_FORMAT("gpusan_object(%d, 1UL << 63, %" PRIu64 "UL)", GS_CLC_NULL_PAGE_BYTES,
                         gs_clc_tag(GS_CLC_NOTHING, gs_reported_space(space), 0));
}

const char *gs_tag_of_variable(gs_clc_function *function, const char *name, CXType type)
{
    uint32_t index = gs_variable_index(function->program, name);
    return GS_CLC_FORMAT("%" PRIu64 "UL", gs_clc_tag(GS_CLC_VARIABLE, gs_reported_space(gs_space_of(type)), index));
}

const char *gs_bounds_of_name(gs_clc_function *function, const char *name, CXType type)
{
    return GS_CLC_FORMAT("gpusan_object((size_t)&%s, sizeof %s, %s)", name, name,
                         gs_tag_of_variable(function, name, type));
}

static const char *variable_bounds(gs_clc_function *function, const gs_clc_node *node)
{
    gs_clc_variable *variable = gs_variable_of(function, node);
    if (variable && !variable->is_kept_in_memory && gs_space_of(node->type) == GS_IN_PRIVATE) {
        variable->is_kept_in_memory = true;
        function->routine->private_bytes += (uint64_t)gs_clang.Type_getSizeOf(node->type);
    }
    return gs_bounds_of_name(function, gs_text_of(function, node), node->type);
}

/* Returns NULL if the bounds are known only as the pointer is evaluated. `space` is the one that it points to. */
static const char *settled_bounds(gs_clc_function *function, gs_clc_origin *origin, gs_clc_space space)
{
    const char *bounds = NULL;
    switch (origin->kind) {
    case GS_FROM_NULL:
        return null_bounds(space);
    case GS_FROM_VARIABLE:
        bounds = variable_bounds(function, origin->node);
        break;
    case GS_FROM_VALUE:
        bounds = shadow_of(function, origin->node);
        break;
    case GS_FROM_RESULT:
        if (origin->node->kind == GS_NODE_CALL
                ? gs_routine_of(function->program, gs_clang.getCursorReferenced(origin->node->cursor)) != NULL
                : origin->node->kind != GS_NODE_ASSIGNMENT || shadow_of(function, gs_first(origin->node)))
            return NULL;
        break;
    case GS_FROM_NOWHERE_KNOWN:
        break;
    }
    if (!bounds)
        return unknown_bounds(function, space);
    return origin->converted_from
               ? GS_CLC_FORMAT("gpusan_from_%s(%s)", gs_space_keyword(origin->converted_from), bounds)
               : bounds;
}

static gs_clc_origin origin_of(const gs_clc_function *function, gs_clc_node *pointer)
{
    return gs_origin_of_pointer(pointer, function->unit->lines.text);
}

static void deliver(gs_clc_function *function, gs_clc_node *pointer, const char *destination);

static void deliver_result(gs_clc_function *function, gs_clc_node *result, const char *destination)
{
    gs_edits *edits = &function->unit->edits;
    if (result->kind == GS_NODE_CALL) {
        result->destination = destination;
    } else if (result->kind == GS_NODE_COMMA) {
        deliver(function, gs_last(result), destination);
    } else if (result->kind == GS_NODE_ASSIGNMENT) {
        gs_edit_wrap(edits, result, "(",
                     GS_CLC_FORMAT(", %s = %s, %s)", destination, shadow_of(function, gs_first(result)),
                                   gs_text_of(function, gs_first(result))));
    } else {
        /* An edit would keep a null from taking the other operand's type. */
        for (size_t i = 1; i <= 2; i++) {
            if (origin_of(function, result->children.items[i]).kind == GS_FROM_NULL)
                gs_edit_wrap(edits, result,
                             GS_CLC_FORMAT("(%s = %s, ", destination, null_bounds(gs_pointee_space(result))), ")");
            else
                deliver(function, result->children.items[i], destination);
        }
    }
}

/* Makes the evaluation of the pointer store its bounds. */
static void deliver(gs_clc_function *function, gs_clc_node *pointer, const char *destination)
{
    gs_clc_origin origin = origin_of(function, pointer);
    gs_clc_space space = gs_pointee_space(pointer);
    const char *bounds = gs_bounds_of_destination(function, pointer->moved_value, space);
    bounds = bounds ? bounds : settled_bounds(function, &origin, space);
    if (!bounds)
        deliver_result(function, origin.node, destination);
    else if (is_lost(bounds))
        deliver_lookup(function, pointer, destination);
    else if (origin.kind == GS_FROM_NULL)
        gs_edit_wrap(&function->unit->edits, pointer, GS_CLC_FORMAT("(%s = %s, (void)(", destination, bounds),
                     GS_CLC_FORMAT("), (%s void *)0)", gs_space_keyword(space)));
    else
        gs_edit_wrap(&function->unit->edits, pointer, GS_CLC_FORMAT("(%s = %s, ", destination, bounds), ")");
}

/* `pointer` is NULL for a part of a variable. */
static const char *bounds_from(gs_clc_function *function, gs_clc_node *pointer, gs_clc_origin origin,
                               gs_clc_space space)
{
    const char *bounds = settled_bounds(function, &origin, space);
    if (pointer && is_lost(bounds)) {
        bounds = GS_CLC_FORMAT("gpusan_lost%u", function->lookup_count++);
        deliver_lookup(function, pointer, bounds);
    }
    if (bounds)
        return bounds;
    bounds = new_shadow(function);
    deliver_result(function, origin.node, bounds);
    return bounds;
}

static enum CXChildVisitResult find_flags(CXCursor cursor, CXCursor parent, CXClientData flags)
{
    (void)parent;
    enum CXCursorKind kind = gs_clang.getCursorKind(cursor);
    if (!gs_clang.isExpression(kind))
        return CXChildVisit_Continue;
    if (gs_clang.getCanonicalType(gs_clang.getCursorType(cursor)).kind != CXType_OCLSampler)
        gs_evaluate(cursor, flags);
    else if (kind == CXCursor_DeclRefExpr)
        gs_clang.visitChildren(gs_clang.getCursorReferenced(cursor), find_flags, flags);
    else
        return CXChildVisit_Recurse;
    return CXChildVisit_Break;
}

static const char *sampler_bounds(gs_clc_function *function, const gs_clc_node *sampler)
{
    long long flags = -1;
    if (find_flags(sampler->cursor, sampler->cursor, &flags) == CXChildVisit_Recurse)
        gs_clang.visitChildren(sampler->cursor, find_flags, &flags);
    if (flags < 0)
        function->routine->needs |= GS_IS_PARTIAL;
    int rule = flags & SAMPLER_ADDRESSING      ? GS_CLC_ANYWHERE
               : flags & SAMPLER_IS_NORMALISED ? GS_CLC_NORMALISED
                                               : GS_CLC_IN_PIXELS;
    return GS_CLC_FORMAT("gpusan_object(0, %d, 0)", rule);
}

const char *gs_bounds_of_pointer(gs_clc_function *function, gs_clc_node *pointer)
{
    if (pointer->is_pointer) {
        gs_clc_space space = gs_pointee_space(pointer);
        const char *destination = gs_bounds_of_destination(function, pointer->moved_value, space);
        return destination ? destination : bounds_from(function, pointer, origin_of(function, pointer), space);
    }
    const char *shadow = shadow_of(function, gs_bare(pointer));
    return shadow ? shadow : gs_is_sampler(pointer) ? sampler_bounds(function, pointer) : "gpusan_object(0, 0, 0)";
}

const char *gs_bounds_of_lvalue(gs_clc_function *function, gs_clc_node *lvalue)
{
    return bounds_from(function, gs_pointer_to(gs_outermost(lvalue)), gs_origin_of_lvalue(lvalue),
                       gs_space_of(lvalue->type));
}

void gs_track_declaration(gs_clc_function *function, gs_clc_node *declaration)
{
    if (!declaration->is_pointer)
        return;
    gs_variable_of(function, declaration)->shadow = new_shadow(function);
    const char *shadow = shadow_of(function, declaration);
    gs_clc_node *value = gs_initialiser(declaration);
    while (value && value->kind == GS_NODE_LIST)
        value = gs_first(value);
    if (shadow && value)
        deliver(function, value, shadow);
}

void gs_track_assignment(gs_clc_function *function, gs_clc_node *assignment)
{
    const char *shadow = assignment->is_pointer ? shadow_of(function, gs_first(assignment)) : NULL;
    const char *bounds = shadow ? gs_bounds_of_pointer(function, gs_last(assignment)) : NULL;
    if (shadow && strcmp(bounds, shadow) != 0)
        gs_edit_wrap(&function->unit->edits, assignment, "(",
                     GS_CLC_FORMAT(", %s = %s, %s)", shadow, bounds, gs_text_of(function, gs_first(assignment))));
}

void gs_track_return(gs_clc_function *function, gs_clc_node *statement)
{
    if (gs_first(statement)->is_pointer)
        deliver(function, gs_first(statement), "*gpusan_result");
}

void gs_pass_bounds(gs_clc_function *function, gs_clc_node *call, bool is_evaluated)
{
    gs_text added = {0};
    gs_text_printf(&added, "%s%s", call->children.count > 1 ? ", " : "", gs_state_at(call));
    for (size_t i = 1; i < call->children.count; i++) {
        gs_clc_node *argument = call->children.items[i];
        if (gs_has_bounds(argument))
            gs_text_printf(&added, ", %s", is_evaluated ? gs_bounds_of_pointer(function, argument) : GS_UNKNOWN_BOUNDS);
    }
    if (call->is_pointer)
        gs_text_printf(&added, ", &%s", call->destination ? call->destination : new_shadow(function));
    gs_edit_add_arguments(&function->unit->edits, call, gs_clc_keep(&added).start);
}
