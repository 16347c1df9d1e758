#include "clc/prove/entry.h"

static uint16_t add_input(gs_clc_proof *proof, gs_step_kind kind, CXType type, const char *expression)
{
    *GS_CLC_PUSH(proof->entry->inputs) = expression;
    return gs_add_step(proof, kind, type, 0, 0, (int64_t)proof->entry->inputs.count - 1);
}

static bool assigns(const gs_clc_function *function, const gs_clc_node *statement, const gs_clc_variable *variable,
                    const char *lvalue)
{
    if (statement->kind == GS_NODE_COMMA)
        return assigns(function, gs_first(statement), variable, lvalue) ||
               assigns(function, gs_last(statement), variable, lvalue);
    return statement->kind == GS_NODE_ASSIGNMENT && statement->start > variable->declaration->start &&
           (gs_variable_of(function, gs_first(statement)) == variable ||
            strcmp(gs_text_of(function, gs_first(statement)), lvalue) == 0);
}

/* A compiler may do anything with a test of a value that was never set. */
static bool is_set_before(const gs_loop_entry *entry, const gs_clc_variable *variable, const char *lvalue)
{
    if (!variable || variable->declaration->start >= entry->loop.repeated)
        return false;
    bool is_set = variable->position || gs_initialiser(variable->declaration);
    for (const gs_clc_node *inner = entry->loop.body; !is_set && inner->parent; inner = inner->parent) {
        const gs_clc_node *outer = inner->parent;
        size_t count = outer->kind == GS_NODE_BLOCK ? outer->children.count
                       : gs_is_of_kind(outer, CXCursor_ForStmt) && gs_loop_of(entry->function, inner->parent).start ? 1
                                                                                                                    : 0;
        for (size_t i = 0; !is_set && i < count && outer->children.items[i] != inner; i++)
            is_set = assigns(entry->function, outer->children.items[i], variable, lvalue);
    }
    return is_set;
}

static void bind_names(gs_clc_proof *proof, const gs_clc_node *node)
{
    GS_EACH (gs_clc_node *, child, node->children)
        bind_names(proof, *child);
    const gs_clc_variable *variable = node->kind == GS_NODE_NAME ? gs_variable_of(proof->function, node) : NULL;
    if (!variable || !gs_is_followed(variable) || gs_find_fact(proof, variable))
        return;
    const char *name = gs_text_of(proof->function, node);
    if (!is_set_before(proof->entry, variable, name))
        return;
    if (!node->is_pointer)
        gs_add_fact(proof, variable, (gs_clc_value){add_input(proof, GS_STEP_INPUT, node->type, name), 0, NULL});
    else if (variable->shadow)
        gs_add_fact(proof, variable,
                    (gs_clc_value){add_input(proof, GS_STEP_INPUT, GS_OFFSET_TYPE, GS_CLC_FORMAT("(size_t)%s", name)),
                                   add_input(proof, GS_STEP_BOUNDS, GS_OFFSET_TYPE, variable->shadow), NULL});
}

void gs_bind_surroundings(gs_clc_proof *proof)
{
    bind_names(proof, proof->entry->loop.node);
}

gs_clc_value gs_look_up_at_entry(gs_clc_proof *proof, const gs_clc_node *pointer, uint16_t address)
{
    if (!address || gs_pointee_space(pointer) != GS_IN_GLOBAL)
        return (gs_clc_value){0};
    uint16_t number = gs_add_step(proof, GS_STEP_CONVERT, GS_OFFSET_TYPE, address, 0, 0);
    return (gs_clc_value){number, gs_add_step(proof, GS_STEP_LOOKUP, GS_OFFSET_TYPE, number, 0, 0), NULL};
}

static bool is_written_by_name(const gs_clc_function *function, const gs_clc_node *node,
                               const gs_clc_variable *variable)
{
    bool is_written = gs_is_change(node) && gs_variable_of(function, gs_outermost(gs_first(node))) == variable;
    for (size_t i = 0; i < node->children.count && !is_written; i++)
        is_written = is_written_by_name(function, node->children.items[i], variable);
    return is_written;
}

/* A member or a lane of a private variable is read by its name, since taking its address would keep it in memory. */
static uint16_t read_part(gs_clc_proof *proof, const gs_clc_node *lvalue, CXType type)
{
    const gs_loop_entry *entry = proof->entry;
    const gs_clc_node *whole = lvalue;
    while (gs_container(whole) && whole->kind != GS_NODE_SUBSCRIPT)
        whole = gs_container(whole);
    const gs_clc_variable *variable = entry->call ? NULL : gs_variable_of(proof->function, whole);
    const char *name = gs_text_of(proof->function, lvalue);
    if (!is_set_before(entry, variable, name) || is_written_by_name(proof->function, entry->loop.node, variable))
        return 0;
    return add_input(proof, GS_STEP_INPUT, type, lvalue->is_pointer ? GS_CLC_FORMAT("(size_t)%s", name) : name);
}

gs_clc_value gs_read_at_entry(gs_clc_proof *proof, const gs_clc_node *lvalue, gs_clc_value address)
{
    gs_clc_space space = gs_space_of(lvalue->type);
    CXType type = lvalue->is_pointer ? GS_OFFSET_TYPE : lvalue->type;
    bool is_bit_for_bit =
        gs_is_integer(type) && (!lvalue->is_pointer || gs_clang.Type_getSizeOf(lvalue->type) == sizeof(uint64_t));
    /* Writes to global memory are tested against each load. */
    unsigned hindrances = (space == GS_IN_GLOBAL && proof->entry->tests_writes ? 0 : 1U << space) | 1U << GS_IN_GENERIC;
    if (!is_bit_for_bit || space == GS_IN_GENERIC || proof->entry->written_spaces & hindrances)
        return (gs_clc_value){0};
    uint16_t number = space == GS_IN_PRIVATE ? read_part(proof, lvalue, type)
                      : address.object_size
                          ? gs_add_step(proof, GS_STEP_LOAD, type, address.number, address.object_size, space)
                          : 0;
    return lvalue->is_pointer ? gs_look_up_at_entry(proof, lvalue, number) : (gs_clc_value){number, 0, NULL};
}
