#include "clc/versioning.h"

#include "clc/prove/proving.h"
#include "clc/prove/ranges.h"

/* Copies cost the driver's compiler time. PoCL also keeps each copy of an array on the stack, for a whole group. */
enum { MAX_LOOP_BYTES = 4 << 10, MAX_COPIED_BYTES = 64 << 10, MAX_VARIABLE_BYTES = 128, FEW_ROUNDS = 4 };
/* The other bits of a piece of code's effects are the spaces that it may write to, but for private variables by name.
 */
enum { FORBIDS_COPY = 1 << 0, WRITES_ANYWHERE = 1 << GS_IN_GENERIC };

static unsigned effects_of(const gs_clc_function *function, const gs_clc_node *node);

/* Work-items may take different copies, so none may wait for the others. */
static unsigned effects_of_call(const gs_clc_function *function, const gs_clc_node *call)
{
    gs_clc_routine *callee = gs_routine_of(function->program, gs_clang.getCursorReferenced(call->cursor));
    if (callee && !callee->has_writes) {
        callee->has_writes = true;
        callee->writes = effects_of(callee->definition, callee->definition->body);
    }
    if (callee)
        return callee->writes;
    const char *name = gs_name_of_callee(function, call);
    if (!gs_starts_with(name, "get_") && (strstr(name, "group") || strstr(name, "barrier")))
        return FORBIDS_COPY;
    unsigned effects =
        gs_starts_with(name, "atom") || strstr(name, "fence") || gs_starts_with(name, "write_") ? WRITES_ANYWHERE : 0;
    for (size_t i = 1; i < call->children.count && !gs_starts_with(name, "vload"); i++)
        effects |= call->children.items[i]->is_pointer ? 1U << gs_pointee_space(call->children.items[i]) : 0;
    return effects;
}

static unsigned effects_of(const gs_clc_function *function, const gs_clc_node *node)
{
    unsigned effects = node->kind == GS_NODE_CALL ? effects_of_call(function, node) : 0;
    const gs_clc_node *target = gs_is_change(node) ? gs_outermost(gs_first(node)) : NULL;
    if (target && gs_pointer_to(target))
        effects |= 1U << gs_pointee_space(gs_pointer_to(target));
    else if (target && !target->is_pointer && gs_space_of(target->type) != GS_IN_PRIVATE)
        effects |= 1U << gs_space_of(target->type);
    else if (target && target->is_pointer && !gs_is_followed(gs_variable_of(function, target)))
        effects |= WRITES_ANYWHERE;
    /* Code that counts on a warp's running in step has volatile accesses. */
    if (gs_clang.isVolatileQualifiedType(node->type) ||
        (node->kind == GS_NODE_DECLARATION && gs_clang.Type_getSizeOf(node->type) > MAX_VARIABLE_BYTES))
        effects |= FORBIDS_COPY;
    GS_EACH (gs_clc_node *, child, node->children)
        effects |= effects_of(function, *child);
    return effects;
}

static const char *start_of_line(const char *text, const char *place)
{
    while (place > text && place[-1] != '\n')
        place--;
    return place;
}

/* With the pragmas and attributes that are about the loop. */
static uint32_t start_of_statement(const char *text, const gs_clc_node *loop)
{
    const char *start = text + (gs_is_of_kind(loop->parent, CXCursor_UnexposedStmt) ? loop->parent : loop)->start;
    for (const char *end = start;; end = start) {
        while (end > text && strchr(" \t\r\n", end[-1]))
            end--;
        const char *line = start_of_line(text, end);
        line += strspn(line, " \t");
        const char *words = gs_clc_copy(line, (size_t)(end - line));
        if (*words != '#' || strstr(words, "OPENCL") || strstr(words, "STDC") || strstr(words, " fp "))
            return (uint32_t)(start - text);
        start = line;
    }
}

/* libclang leaves out the semicolon after an expression. Returns 0 if the end is not clear. */
static uint32_t end_of_statement(const char *text, const gs_clc_node *statement)
{
    while (statement->children.count && statement->kind != GS_NODE_BLOCK && statement->kind != GS_NODE_RETURN &&
           gs_clang.isStatement(gs_clang.getCursorKind(statement->cursor)) &&
           !gs_is_of_kind(statement, CXCursor_DoStmt))
        statement = gs_last(statement);
    if (statement->kind == GS_NODE_BLOCK || gs_is_of_kind(statement, CXCursor_NullStmt))
        return statement->end;
    uint32_t end = statement->end + strspn(text + statement->end, " \t\r\n");
    return text[end] == ';' ? end + 1 : 0;
}

/* Of a nest, the outermost loop with a test and the innermost are copied. Other copies of an expression would not
 * have the names that a copied loop declares. */
static bool is_in_place(const gs_clc_loop *loop, const gs_clc_node **outer)
{
    for (const gs_clc_node *node = loop->node->parent; node; node = node->parent) {
        if (gs_clang.isExpression(gs_clang.getCursorKind(node->cursor)))
            return false;
        *outer = gs_is_loop(node) && node->sureness ? node : *outer;
    }
    return !*outer ||
           !(gs_has_statement(loop->body, CXCursor_ForStmt) || gs_has_statement(loop->body, CXCursor_WhileStmt));
}

static const char *write_test(gs_loop_entry entry, bool tests_writes, gs_clc_sites *covered)
{
    entry.tests_writes = tests_writes;
    gs_clc_proof proof = {.function = entry.function, .entry = &entry};
    return gs_write_loop_proof(&proof) ? gs_write_loop_test(&proof, covered) : NULL;
}

/* Tuned kernels have dozens of loops such as `for (int i = 0; i < 4; i++)`, and macros end in `while (0)`. */
static bool has_few_rounds(const gs_clc_loop *loop)
{
    long long first = 0;
    long long limit = 0;
    if (!loop->tests_first)
        return gs_evaluate(loop->condition->cursor, &limit) && !limit;
    if (!loop->start || !loop->start->children.count || !loop->condition)
        return false;
    const gs_clc_node *start = gs_last(loop->start);
    const gs_clc_node *value = start->kind == GS_NODE_DECLARATION ? gs_initialiser(start) : start;
    const gs_clc_node *test = gs_bare(loop->condition);
    return value && test->sign && test->sign[0] == '<' && gs_evaluate(value->cursor, &first) &&
           gs_evaluate(gs_last(test)->cursor, &limit) && (uint64_t)limit - (uint64_t)first <= FEW_ROUNDS;
}

void gs_version_loop(gs_clc_function *function, const gs_clc_loop *loop)
{
    const char *text = function->unit->lines.text;
    gs_clc_program *program = function->program;
    gs_clc_node *node = loop->node;
    const gs_clc_node *outer = NULL;
    uint32_t end = end_of_statement(text, node);
    if (has_few_rounds(loop) || !end || end - node->start > MAX_LOOP_BYTES ||
        program->copied_bytes > MAX_COPIED_BYTES || !is_in_place(loop, &outer))
        return;
    gs_loop_entry entry = {.function = function, .loop = *loop, .written_spaces = effects_of(function, node)};
    if (entry.written_spaces & FORBIDS_COPY)
        return;
    gs_clc_sites covered = {0};
    const char *test = write_test(entry, true, &covered);
    if (!test && entry.written_spaces & 1U << GS_IN_GLOBAL)
        test = write_test(entry, false, &covered);
    if (!test)
        return;
    program->copied_bytes += end - node->start;
    node->sureness = GS_CLC_FORMAT("gpusan_sure%u", node->start);
    bool adds_to_outer = !outer;
    GS_EACH (gs_clc_node *, site, covered) {
        adds_to_outer |= !(*site)->sureness;
        (*site)->sureness =
            (*site)->sureness ? GS_CLC_FORMAT("%s | %s", (*site)->sureness, node->sureness) : node->sureness;
    }
    /* A second chance is not worth a GPU's registers. */
    const char *otherwise = adds_to_outer ? "" : GS_CLC_FORMAT("%s || GPUSAN_IS_ON_HOST && ", outer->sureness);
    uint32_t start = start_of_statement(text, node);
    const char *lead =
        GS_CLC_FORMAT("\n%.*s%s", (int)(loop->head - start), text + start, loop->head == loop->repeated ? "" : ";");
    gs_edit_repeat(
        &function->unit->edits, node,
        (gs_repetition_edit){.start = start,
                             .head = loop->head,
                             .repeated = loop->repeated,
                             .end = end,
                             .lead = lead,
                             .before = GS_CLC_FORMAT(" if (%s%s) { enum { %s = 1 };", otherwise, test, node->sureness),
                             .between = GS_CLC_FORMAT("} else { enum { %s = 0 };", node->sureness)});
}
