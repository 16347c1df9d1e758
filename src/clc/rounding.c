#include "clc/rounding.h"

#include "clc/loops.h"

static bool allows_reordering(const char *options)
{
    return strstr(options, "-cl-fast-relaxed-math") || strstr(options, "-cl-unsafe-math-optimizations");
}

static bool is_computing_builtin(const gs_clc_function *function, const gs_clc_node *call)
{
    static const char *const movers[] = {"vload", "read_image", "as_", "convert_"};
    for (size_t i = 0; i < GS_COUNT_OF(movers); i++)
        if (gs_starts_with(gs_name_of_callee(function, call), movers[i]))
            return false;
    return !gs_routine_of(function->program, gs_clang.getCursorReferenced(call->cursor));
}

/* An operation counts twice if it may be repeated, or may itself become several. */
static size_t count_operations(const gs_clc_function *function, const gs_clc_node *node, bool is_repeated)
{
    enum CXCursorKind kind = gs_clang.getCursorKind(node->cursor);
    is_repeated |= gs_is_loop(node);
    bool is_operator =
        node->kind == GS_NODE_STEP || node->kind == GS_NODE_UPDATE ||
        (kind == CXCursor_BinaryOperator && node->kind != GS_NODE_ASSIGNMENT && node->kind != GS_NODE_COMMA);
    size_t count = 0;
    if (is_operator && (gs_is_floating(node) || (node->kind == GS_NODE_UPDATE && gs_is_floating(gs_last(node)))))
        count = is_repeated || (node->sign && *node->sign == '/') ? 2 : 1;
    else if (node->kind == GS_NODE_CALL && gs_is_floating(node) && is_computing_builtin(function, node))
        count = 2;
    GS_EACH (gs_clc_node *, child, node->children)
        count += count_operations(function, *child, is_repeated);
    return count;
}

/* A single operation has nothing to be reordered with. */
void gs_note_reordering(gs_clc_function *function, const char *link_options)
{
    if (!allows_reordering(gs_message_string(function->unit->prepared, "options")) && !allows_reordering(link_options))
        return;
    bool is_repeated = !function->routine->is_kernel || strstr(gs_text_of(function, function->body), "goto");
    if (count_operations(function, function->body, is_repeated) > 1)
        function->routine->needs |= GS_MAY_BE_REORDERED;
}
