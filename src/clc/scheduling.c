#include "clc/scheduling.h"

/* The effects that suggest that a loop around a piece of code is waiting for another work-group. */
enum { READS_FLAG = 1, RETRIES = 2, LEAVES = 4 };

static bool is_about_groups(const char *name)
{
    static const char *const words[] = {
        "get_local_", "get_enqueued_local_size", "get_group_id", "get_num_groups", "sub_group", "work_group_",
        "barrier"};
    for (size_t i = 0; i < GS_COUNT_OF(words); i++)
        if (strstr(name, words[i]))
            return true;
    return false;
}

static bool is_constant(const gs_clc_node *node, long long *value)
{
    return gs_evaluate(node->cursor, value);
}

/* An atomic that changes its word each time, as a work queue's does, makes progress by itself. So does a
 * compare-and-swap that retries with the value that it found. */
static unsigned effects_of_atomic(const gs_clc_node *call, const char *name)
{
    long long operand = 0;
    size_t count = call->children.count;
    if (count < 2 || !call->children.items[1]->is_pointer || gs_pointee_space(call->children.items[1]) == GS_IN_LOCAL)
        return 0;
    if (strstr(name, "cmpxchg") && count == 4)
        return is_constant(call->children.items[2], &operand) ? READS_FLAG : RETRIES;
    if (strstr(name, "_load") || strstr(name, "xchg") || strstr(name, "exchange") || strstr(name, "test_and_set"))
        return READS_FLAG;
    bool adds = strstr(name, "_add") || strstr(name, "_sub");
    return count > 2 && (!adds || (is_constant(call->children.items[2], &operand) && !operand)) ? READS_FLAG : 0;
}

static bool is_discarded(const gs_clc_node *node)
{
    const gs_clc_node *user = gs_user_of(node);
    return user->kind == GS_NODE_BLOCK || (node == gs_last(user) && user->children.count > 1 &&
                                           gs_clang.isStatement(gs_clang.getCursorKind(user->cursor)) &&
                                           gs_clang.getCursorKind(user->cursor) != CXCursor_DoStmt);
}

static bool reads_volatile(const gs_clc_node *conversion)
{
    const gs_clc_node *lvalue = gs_first(conversion);
    if (lvalue->is_array || !gs_clang.isVolatileQualifiedType(lvalue->type))
        return false;
    return gs_space_of(lvalue->type) == GS_IN_GLOBAL || gs_space_of(lvalue->type) == GS_IN_GENERIC;
}

static unsigned effects_of(gs_clc_function *function, const gs_clc_node *node);

static unsigned effects_of_routine(gs_clc_routine *routine)
{
    if (!routine->has_effects) {
        routine->has_effects = true;
        routine->effects = effects_of(routine->definition, routine->definition->body) & ~LEAVES;
    }
    return routine->effects;
}

static unsigned effects_of_call(gs_clc_function *function, const gs_clc_node *call)
{
    gs_clc_routine *callee = gs_routine_of(function->program, gs_clang.getCursorReferenced(call->cursor));
    if (callee)
        return effects_of_routine(callee);
    const char *name = gs_name_of_callee(function, call);
    if (is_about_groups(name))
        function->routine->needs |= GS_SEES_GROUPS;
    return gs_starts_with(name, "atom") && !is_discarded(call) ? effects_of_atomic(call, name) : 0;
}

static unsigned effects_of(gs_clc_function *function, const gs_clc_node *node)
{
    enum CXCursorKind kind = gs_clang.getCursorKind(node->cursor);
    unsigned effects = node->kind == GS_NODE_CALL ? effects_of_call(function, node) : 0;
    if ((node->kind == GS_NODE_IMPLICIT && reads_volatile(node)) ||
        (node->kind == GS_NODE_ASSEMBLY && strstr(gs_text_of(function, node), "ld.")))
        effects |= READS_FLAG;
    if (kind == CXCursor_BreakStmt || kind == CXCursor_ReturnStmt || kind == CXCursor_GotoStmt)
        effects |= LEAVES;
    unsigned outside_body = 0;
    bool has_label = false;
    GS_EACH (gs_clc_node *, child, node->children) {
        outside_body = effects;
        has_label |= gs_clang.getCursorKind((*child)->cursor) == CXCursor_LabelStmt;
        effects |= effects_of(function, *child);
    }
    bool is_counted =
        kind == CXCursor_ForStmt && node->children.count == 4 && !(outside_body & READS_FLAG) && !(effects & LEAVES);
    bool may_wait =
        has_label || kind == CXCursor_WhileStmt || kind == CXCursor_DoStmt || (kind == CXCursor_ForStmt && !is_counted);
    if (!may_wait)
        return effects;
    if ((effects & (READS_FLAG | RETRIES)) == READS_FLAG)
        function->routine->needs |= GS_POLLS;
    /* This loop's reads are not counted for a loop around it. */
    return effects & LEAVES;
}

void gs_note_scheduling_needs(gs_clc_function *function)
{
    effects_of_routine(function->routine);
}
