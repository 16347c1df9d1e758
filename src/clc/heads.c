#include "clc/heads.h"

#include "clc/abi.h"
#include "clc/bounds.h"
#include "clc/object_lists.h"
#include "clc/protocol.h"
#include "clc/prove/proving.h"
#include "clc/prove/repetition.h"

typedef GS_VECTOR(gs_clc_node *) node_list;

static enum CXChildVisitResult find_kernel_keyword(CXCursor cursor, CXCursor parent, CXClientData text)
{
    (void)parent;
    if (!gs_clang.isAttribute(gs_clang.getCursorKind(cursor)))
        return CXChildVisit_Continue;
    const char *word = (const char *)text + gs_clang_offset(gs_clang.getCursorLocation(cursor));
    return gs_starts_with(word + strspn(word, "_"), "kernel") ? CXChildVisit_Break : CXChildVisit_Continue;
}

bool gs_is_kernel(CXCursor declaration, const char *text)
{
    return gs_clang.visitChildren(declaration, find_kernel_keyword, (void *)text) != 0;
}

static node_list parameters_of(const gs_clc_function *function, bool only_with_bounds)
{
    node_list list = {0};
    GS_EACH (gs_clc_node *, child, function->node->children)
        if ((*child)->kind == GS_NODE_PARAMETER && (!only_with_bounds || gs_has_bounds(*child)))
            *GS_CLC_PUSH(list) = *child;
    return list;
}

static const char *name_of(const gs_clc_node *parameter)
{
    return gs_clang_string(gs_clang.getCursorSpelling(parameter->cursor));
}

static void add_parameters(gs_clc_function *function, const char *added)
{
    const char *text = function->unit->lines.text;
    uint32_t open = gs_clang_offset(gs_clang.getCursorLocation(function->node->cursor)) + strlen(function->name);
    open += strspn(text + open, " \t\r\n)");
    uint32_t close = open;
    for (int depth = 0; text[close] && (depth += (text[close] == '(') - (text[close] == ')')) > 0;)
        close++;
    if (text[open] != '(' || text[close] != ')')
        gs_clc_refuse(NULL, "its program declares %s in a way that gpusan cannot rewrite", function->name);
    bool has_own = parameters_of(function, false).count > 0;
    gs_edit_replace(&function->unit->edits, function->node, has_own ? close : open + 1, close,
                    GS_CLC_FORMAT("%s%s", has_own ? ", " : "", added));
}

static const char *parameters_for_routine(const gs_clc_function *function, size_t bounded)
{
    gs_text added = {0};
    gs_text_puts(&added, "gpusan_state gpusan_here");
    for (size_t i = 0; i < bounded; i++)
        gs_text_printf(&added, ", gpusan_bounds gpusan_b%zu", i);
    if (gs_clang.getCanonicalType(gs_clang.getCursorResultType(function->node->cursor)).kind == CXType_Pointer)
        gs_text_puts(&added, ", private gpusan_bounds *gpusan_result");
    return gs_clc_keep(&added).start;
}

static gs_clc_role role_of(const gs_clc_node *parameter)
{
    if (!parameter->is_pointer)
        return gs_is_image(parameter) ? GS_ROLE_IMAGE : gs_is_sampler(parameter) ? GS_ROLE_SAMPLER : GS_ROLE_VALUE;
    gs_clc_space space = gs_pointee_space(parameter);
    return space == GS_IN_LOCAL ? GS_ROLE_LOCAL : space == GS_IN_CONSTANT ? GS_ROLE_CONSTANT : GS_ROLE_GLOBAL;
}

static void add_to_manifest(gs_clc_function *function)
{
    node_list parameters = parameters_of(function, false);
    char *roles = GS_NEW(&gs_clc_arena, char, parameters.count + 1);
    gs_text entry = {0};
    gs_message_add_string(&entry, "name", function->name);
    for (size_t i = 0; i < parameters.count; i++) {
        roles[i] = (char)role_of(parameters.items[i]);
        gs_message_add_string(&entry, "parameter", name_of(parameters.items[i]));
    }
    gs_message_add_string(&entry, "roles", roles);
    static const struct {
        unsigned need;
        const char *key;
    } marks[] = {{GS_IS_PARTIAL, "partial"},      {GS_WRITES_UNSEEN, "unseen"}, {GS_REVEALS_ADDRESSES, "reveals"},
                 {GS_SEES_GROUPS, "sees_groups"}, {GS_POLLS, "polls"},          {GS_MAY_BE_REORDERED, "reordered"}};
    for (size_t i = 0; i < GS_COUNT_OF(marks); i++)
        if (function->routine->needs & marks[i].need)
            gs_message_add_string(&entry, marks[i].key, NULL);
    gs_message_add_string(&entry, "private_bytes",
                          GS_CLC_FORMAT("%llu", (unsigned long long)gs_private_bytes(function->routine)));
    gs_message_add_string(&entry, "dependence",
                          GS_CLC_FORMAT("%llu", (unsigned long long)gs_dependence_of_accesses(function)));
    gs_message_add(&entry, "proof", gs_write_proof(function));
    gs_message_add(&function->program->manifest, "kernel", gs_clc_keep(&entry));
}

static void declare_for_kernel(gs_text *top, const gs_clc_function *function, node_list bounded)
{
    unsigned needs = function->routine->needs;
    for (size_t i = 0; i < bounded.count; i++) {
        const char *name = name_of(bounded.items[i]);
        const char *given = GS_CLC_FORMAT("gpusan_launch.of[%zu]", i);
        if (bounded.items[i]->is_pointer && *name)
            given = GS_CLC_FORMAT("gpusan_argument((size_t)%s, %s)", name, given);
        gs_text_printf(top, "gpusan_bounds gpusan_b%zu = %s, gpusan_b%zu" GS_AS_GIVEN " = gpusan_b%zu; ", i, given, i,
                       i);
    }
    if (needs & GS_NEEDS_LOCAL_SINK)
        gs_text_puts(top, "local ulong16 gpusan_local_sink; ");
    if (needs & GS_NEEDS_PRIVATE_SINK)
        gs_text_puts(top, "ulong16 gpusan_private_sink; ");
    gs_text_printf(top,
                   "gpusan_state gpusan_here = {gpusan_report, gpusan_launch.who, %s, %s, 0, gpusan_launch.mode, 0}; ",
                   needs & GS_NEEDS_LOCAL_SINK ? "(local uchar *)&gpusan_local_sink" : "0",
                   needs & GS_NEEDS_PRIVATE_SINK ? "&gpusan_private_sink" : "0");
}

/* A pragma on floating point must stay first in its block. */
static uint32_t top_of_body(const gs_clc_function *function)
{
    const char *text = function->unit->lines.text;
    const char *top = text + function->body->start + 1;
    for (;;) {
        const char *line = top + strspn(top, " \t\r\n");
        size_t length = strcspn(line, "\n");
        if (*line != '#' ||
            !(memmem(line, length, " FP_", strlen(" FP_")) || memmem(line, length, " fp ", strlen(" fp "))))
            return (uint32_t)(top - text);
        top = line + length + 1;
    }
}

void gs_rewrite_head(gs_clc_function *function)
{
    node_list bounded = parameters_of(function, true);
    bool is_kernel = function->routine->is_kernel;
    size_t entries = bounded.count ? bounded.count : 1;
    if (is_kernel && entries > function->unit->most_entries)
        function->unit->most_entries = entries;
    add_parameters(function,
                   is_kernel ? GS_CLC_FORMAT("global uchar *gpusan_report, gpusan_launch_%zu gpusan_launch", entries)
                             : parameters_for_routine(function, bounded.count));
    if (!function->body)
        return;
    gs_text top = {0};
    if (is_kernel) {
        gs_text_printf(&top, "if (GPUSAN_IS_LEFT_OUT(%u)) return; ", function->program->kernel_count++);
        declare_for_kernel(&top, function, bounded);
        gs_declare_argument_list(&top, function, bounded.items, bounded.count);
    }
    gs_declare_variable_list(&top, function);
    if (is_kernel)
        add_to_manifest(function);
    for (size_t i = bounded.count; i < function->shadow_count; i++)
        gs_text_printf(&top, "gpusan_bounds gpusan_b%zu = " GS_UNKNOWN_BOUNDS "; ", i);
    for (size_t i = 0; i < function->lookup_count; i++)
        gs_text_printf(&top, "gpusan_bounds gpusan_lost%zu = " GS_LOST_BOUNDS "; ", i);
    uint32_t place = top_of_body(function);
    gs_edit_replace(&function->unit->edits, function->node, place, place, gs_clc_keep(&top).start);
}
