#include "clc/room.h"

#include <limits.h>

#include "clc/survey.h"

/* A pointer's room is the number of bytes from it to the end of its object, at the least. */
enum { NONE = -1 };

static long long room_at_pointer(const gs_clc_function *function, const gs_clc_node *pointer);

long long gs_member_offset(const gs_clc_node *member)
{
    const gs_clc_node *whole = gs_first(member);
    long long bits = gs_clang.Type_getOffsetOf(whole->is_pointer ? gs_pointee(whole) : whole->type,
                                               gs_clang_string(gs_clang.getCursorSpelling(member->cursor)));
    return bits < 0 ? NONE : bits / CHAR_BIT;
}

static long long less(long long room, long long count, long long item_bytes)
{
    return room < 0 || count < 0 || item_bytes < 0 || (item_bytes && count > room / item_bytes)
               ? NONE
               : room - count * item_bytes;
}

static long long room_after_index(const gs_clc_function *function, const gs_clc_node *sum)
{
    const gs_clc_node *pointer = gs_subscripted(sum);
    long long room = room_at_pointer(function, pointer);
    long long index = NONE;
    if (room < 0 || !gs_evaluate(gs_index(sum)->cursor, &index))
        return NONE;
    return less(room, index, gs_clang.Type_getSizeOf(gs_pointee(pointer)));
}

static long long room_at_lvalue(const gs_clc_function *function, const gs_clc_node *lvalue)
{
    if (lvalue->kind == GS_NODE_PARENTHESES)
        return room_at_lvalue(function, gs_first(lvalue));
    if (lvalue->kind == GS_NODE_DEREFERENCE)
        return room_at_pointer(function, gs_first(lvalue));
    if (lvalue->kind == GS_NODE_SUBSCRIPT)
        return room_after_index(function, lvalue);
    if (lvalue->kind != GS_NODE_MEMBER)
        return lvalue->is_pointer ? (long long)sizeof(uint64_t) : gs_clang.Type_getSizeOf(lvalue->type);
    const gs_clc_node *whole = gs_first(lvalue);
    long long room = (whole->is_pointer ? room_at_pointer : room_at_lvalue)(function, whole);
    return room < 0 ? NONE : less(room, 1, gs_member_offset(lvalue));
}

static long long least_room_passed(const gs_clc_routine *routine, size_t position)
{
    long long least = routine->is_kernel ? NONE : LLONG_MAX;
    GS_EACH (gs_clc_call, call, routine->calls) {
        if (least < 0 || !call->caller->routine->is_reachable)
            continue;
        long long room = position < call->node->children.count
                             ? room_at_pointer(call->caller, call->node->children.items[position])
                             : NONE;
        least = room < least ? room : least;
    }
    return least;
}

static long long room_in_variable(const gs_clc_function *function, gs_clc_variable *variable)
{
    if (!variable || variable->changes)
        return NONE;
    if (!variable->has_room) {
        variable->has_room = true;
        variable->room_bytes = NONE; /* for a variable that leads back to itself */
        if (variable->position)
            variable->room_bytes = least_room_passed(function->routine, variable->position);
        else if (gs_initialiser(variable->declaration))
            variable->room_bytes = room_at_pointer(function, gs_initialiser(variable->declaration));
    }
    return variable->room_bytes;
}

static long long room_at_pointer(const gs_clc_function *function, const gs_clc_node *pointer)
{
    if (!pointer->is_pointer)
        return NONE;
    switch (pointer->kind) {
    case GS_NODE_PARENTHESES:
    case GS_NODE_IMPLICIT:
    case GS_NODE_CAST:
        return (gs_last(pointer)->is_array ? room_at_lvalue : room_at_pointer)(function, gs_last(pointer));
    case GS_NODE_ADDRESS:
        return room_at_lvalue(function, gs_first(pointer));
    case GS_NODE_SUM:
        return room_after_index(function, pointer);
    case GS_NODE_NAME:
        return room_in_variable(function, gs_variable_of(function, pointer));
    default:
        return NONE;
    }
}

bool gs_is_surely_inside(const gs_clc_function *function, const gs_clc_node *lvalue)
{
    long long bytes = gs_clang.Type_getSizeOf(lvalue->type);
    return lvalue->kind == GS_NODE_NAME || (bytes >= 0 && room_at_lvalue(function, lvalue) >= bytes);
}
