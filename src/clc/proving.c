#include "clc/proving.h"

#include "clc/builtins.h"
#include "clc/checks.h"
#include "clc/distances.h"
#include "clc/room.h"
#include "clc/steps.h"

enum { MAX_VISITED_NODES = 1 << 16 };

static const gs_clc_value unknown = {0};

static gs_clc_value evaluate(gs_clc_proof *proof, gs_clc_node *node);

static gs_clc_value abandon(gs_clc_proof *proof)
{
    proof->is_abandoned = true;
    return unknown;
}

static gs_clc_value number(gs_clc_proof *proof, gs_step_kind kind, const gs_clc_node *node, uint16_t a, uint16_t b,
                           int64_t constant)
{
    return (gs_clc_value){gs_add_step(proof, kind, node->type, a, b, constant), 0, NULL};
}

static gs_clc_value evaluate_offset(gs_clc_proof *proof, gs_clc_node *node, gs_step_kind direction)
{
    gs_clc_node *pointer = gs_subscripted(node);
    gs_clc_value start = evaluate(proof, pointer);
    gs_clc_value index = evaluate(proof, gs_index(node));
    long long item_bytes = gs_clang.Type_getSizeOf(gs_pointee(pointer));
    if (index.distance && direction == GS_STEP_ADD)
        return gs_move_by_distance(proof, start, index.distance, item_bytes);
    return gs_move(proof, start, direction, index.number, item_bytes);
}

static void test_access(gs_clc_proof *proof, gs_clc_value pointer, long long bytes)
{
    if (!pointer.object_size || bytes < 0)
        abandon(proof);
    gs_add_step(proof, GS_STEP_TEST_ACCESS, GS_OFFSET_TYPE, pointer.number, pointer.object_size, bytes);
}

static gs_clc_value start_of_variable(gs_clc_proof *proof, const gs_clc_node *node)
{
    const gs_clc_fact *fact = node->is_array && node->kind == GS_NODE_NAME
                                  ? gs_find_fact(proof, gs_variable_of(proof->function, node))
                                  : NULL;
    if (fact)
        return fact->value;
    return (gs_clc_value){gs_add_constant(proof, 0), gs_add_constant(proof, gs_clang.Type_getSizeOf(node->type)), NULL};
}

static gs_clc_value address_of(gs_clc_proof *proof, gs_clc_node *lvalue)
{
    if (lvalue->kind == GS_NODE_PARENTHESES)
        return address_of(proof, gs_first(lvalue));
    if (lvalue->kind == GS_NODE_DEREFERENCE)
        return evaluate(proof, gs_first(lvalue));
    if (lvalue->kind == GS_NODE_SUBSCRIPT)
        return evaluate_offset(proof, lvalue, GS_STEP_ADD);
    if (lvalue->kind == GS_NODE_NAME)
        return start_of_variable(proof, lvalue);
    if (lvalue->kind != GS_NODE_MEMBER) {
        evaluate(proof, lvalue);
        return unknown;
    }
    gs_clc_node *whole = gs_first(lvalue);
    gs_clc_value start = whole->is_pointer ? evaluate(proof, whole) : address_of(proof, whole);
    return gs_move(proof, start, GS_STEP_ADD, gs_add_constant(proof, 1), gs_member_offset(lvalue));
}

static void evaluate_children(gs_clc_proof *proof, gs_clc_node *node)
{
    GS_EACH (gs_clc_node *, child, node->children)
        evaluate(proof, *child);
}

static gs_clc_value evaluate_place(gs_clc_proof *proof, gs_clc_node *node)
{
    if (node->kind == GS_NODE_LANES && gs_pointer_to(node))
        return abandon(proof);
    if (gs_is_lane_selection(node) || gs_is_surely_inside(proof->function, node))
        evaluate_children(proof, node);
    else if (node->is_array)
        address_of(proof, node);
    else
        test_access(proof, address_of(proof, node), gs_clang.Type_getSizeOf(node->type));
    if (gs_is_lane_selection(node) && node->kind == GS_NODE_SUBSCRIPT)
        test_access(proof,
                    (gs_clc_value){gs_index(node)->step,
                                   gs_add_constant(proof, gs_clang.getNumElements(gs_subscripted(node)->type)), NULL},
                    1);
    return number(proof, GS_STEP_ANYTHING, node, 0, 0, 0);
}

static gs_clc_value evaluate_conversion(gs_clc_proof *proof, gs_clc_node *node)
{
    gs_clc_node *operand = gs_last(node);
    gs_clc_value value = operand->is_array ? address_of(proof, operand) : evaluate(proof, operand);
    if (node->is_pointer)
        return value.object_size ? value : gs_convert_to_pointer(node, value);
    if (node->type.kind == operand->type.kind)
        return value;
    gs_clc_value converted =
        number(proof, GS_STEP_CONVERT, node, gs_is_integer(operand->type) ? value.number : 0, 0, 0);
    converted.distance = gs_convert_to_distance(node, value);
    return converted;
}

static gs_clc_value evaluate_if(gs_clc_proof *proof, gs_clc_node *condition, bool holds, gs_clc_node *node)
{
    const gs_clc_fact *outer = proof->facts;
    gs_assume(proof, condition, holds);
    gs_clc_value value = evaluate(proof, node);
    proof->facts = outer;
    return value;
}

static gs_clc_value evaluate_operator(gs_clc_proof *proof, gs_clc_node *node)
{
    gs_clc_node *left = gs_first(node);
    gs_clc_node *right = gs_last(node);
    bool is_binary = left != right && node->kind != GS_NODE_UPDATE;
    gs_step_kind kind = is_binary ? gs_step_for(node->sign) : GS_STEP_ANYTHING;
    if (node->is_pointer && (kind == GS_STEP_ADD || kind == GS_STEP_SUBTRACT))
        return evaluate_offset(proof, node, kind);
    gs_clc_value first = evaluate(proof, left);
    gs_clc_value second = unknown;
    if (is_binary && (gs_clc_starts(node->sign, "&&") || gs_clc_starts(node->sign, "||")))
        evaluate_if(proof, left, node->sign[0] == '&', right);
    else if (left != right)
        second = evaluate(proof, right);
    if (node->kind == GS_NODE_OTHER && left == right && node->sign[0] == '-')
        return number(proof, GS_STEP_SUBTRACT, node, gs_add_constant(proof, 0), left->step, 0);
    gs_clc_value result = number(proof, kind, node, left->step, right->step, 0);
    if (node->kind == GS_NODE_SUM || node->kind == GS_NODE_DIFFERENCE)
        result.distance = gs_combine_distances(proof, node, first, second);
    return result;
}

static void bind(gs_clc_proof *proof, const gs_clc_node *declaration, gs_clc_value value)
{
    const gs_clc_variable *variable = gs_variable_of(proof->function, declaration);
    bool is_followed = declaration->is_pointer || gs_is_integer(declaration->type);
    if (is_followed && variable && !variable->changes)
        gs_add_fact(proof, variable, value);
}

static bool is_statement(const gs_clc_node *node, enum CXCursorKind kind)
{
    return gs_clang.getCursorKind(node->cursor) == kind;
}

static size_t count_returns(const gs_clc_node *node)
{
    size_t count = node->kind == GS_NODE_RETURN;
    GS_EACH (gs_clc_node *, child, node->children)
        count += count_returns(*child);
    return count;
}

/* Recursion, which OpenCL forbids, would end at the limit on steps. */
static gs_clc_value evaluate_routine(gs_clc_proof *proof, const gs_clc_node *call, const gs_clc_value *arguments,
                                     const gs_clc_function *callee)
{
    gs_clc_proof caller = *proof;
    proof->function = callee;
    proof->facts = NULL;
    size_t count = 0;
    GS_EACH (gs_clc_node *, child, callee->node->children)
        if ((*child)->kind == GS_NODE_PARAMETER && ++count < call->children.count)
            bind(proof, *child, arguments[count]);
    gs_add_constant(proof, 0);
    gs_clc_value result = evaluate(proof, callee->body);
    proof->function = caller.function;
    proof->facts = caller.facts;
    bool has_one_result = count_returns(callee->body) == 1 && gs_last(callee->body)->kind == GS_NODE_RETURN;
    return has_one_result ? result : number(proof, GS_STEP_ANYTHING, call, 0, 0, 0);
}

static gs_clc_value evaluate_builtin(gs_clc_proof *proof, gs_clc_node *call, const gs_clc_value *arguments,
                                     const char *name)
{
    static const struct {
        const char *name;
        gs_step_kind kind;
    } known[] = {{"get_global_id", GS_STEP_GLOBAL_ID},
                 {"get_global_size", GS_STEP_GLOBAL_SIZE},
                 {"get_global_offset", GS_STEP_GLOBAL_OFFSET},
                 {"get_local_id", GS_STEP_LOCAL_ID},
                 {"get_local_size", GS_STEP_LOCAL_SIZE},
                 {"get_group_id", GS_STEP_GROUP_ID},
                 {"get_num_groups", GS_STEP_GROUP_COUNT},
                 {"min", GS_STEP_MINIMUM},
                 {"max", GS_STEP_MAXIMUM}};
    long long axis = 0;
    for (size_t i = 0; i < GS_COUNT_OF(known); i++) {
        if (strcmp(name, known[i].name) != 0)
            continue;
        if (call->children.count == 3)
            return number(proof, known[i].kind, call, arguments[1].number, arguments[2].number, 0);
        if (call->children.count == 2 && gs_evaluate(gs_last(call)->cursor, &axis))
            return number(proof, known[i].kind, call, 0, 0, axis);
    }
    if (strcmp(name, "clamp") == 0 && call->children.count == 4) {
        gs_clc_value raised = number(proof, GS_STEP_MAXIMUM, call, arguments[1].number, arguments[2].number, 0);
        return number(proof, GS_STEP_MINIMUM, call, raised.number, arguments[3].number, 0);
    }
    return number(proof, GS_STEP_ANYTHING, call, 0, 0, 0);
}

static gs_clc_value evaluate_call(gs_clc_proof *proof, gs_clc_node *call)
{
    gs_clc_value *arguments = GS_NEW(&gs_clc_arena, gs_clc_value, call->children.count);
    for (size_t i = 1; i < call->children.count; i++)
        arguments[i] = evaluate(proof, call->children.items[i]);
    const gs_clc_routine *routine = gs_routine_of(proof->function->program, gs_clang.getCursorReferenced(call->cursor));
    if (routine)
        return routine->is_defined_twice ? abandon(proof)
                                         : evaluate_routine(proof, call, arguments, routine->definition);

    const char *name = gs_name_of_callee(proof->function, call);
    gs_clc_transfer transfer;
    for (size_t i = 1; i < call->children.count; i++) {
        const gs_clc_node *argument = call->children.items[i];
        if (argument->is_pointer && gs_measure_transfer(call, name, &transfer))
            test_access(proof,
                        gs_move(proof, arguments[i], GS_STEP_ADD, arguments[i - 1].number, transfer.stride_bytes),
                        transfer.bytes);
        else if (argument->is_pointer && gs_touches_one_element(name))
            test_access(proof, arguments[i], gs_clang.Type_getSizeOf(gs_pointee(argument)));
        else if (argument->is_pointer || gs_is_image(argument))
            abandon(proof);
    }
    return evaluate_builtin(proof, call, arguments, name);
}

/* The counter is taken to stay on one side of its first value, and a test shows that each step keeps it there. */
static bool evaluate_counted_loop(gs_clc_proof *proof, gs_clc_node *loop)
{
    gs_clc_node **parts = loop->children.items;
    if (loop->children.count != 4 || !is_statement(parts[0], CXCursor_DeclStmt) || parts[0]->children.count != 1)
        return false;
    gs_clc_node *counter = gs_first(parts[0]);
    gs_clc_node *advance = parts[2];
    gs_step_kind kind = advance->kind == GS_NODE_STEP || advance->kind == GS_NODE_UPDATE ? gs_step_for(advance->sign)
                                                                                         : GS_STEP_ANYTHING;
    const gs_clc_variable *variable = gs_variable_of(proof->function, counter);
    if (kind == GS_STEP_ANYTHING || !gs_is_integer(counter->type) || !gs_initialiser(counter) ||
        gs_first(advance)->kind != GS_NODE_NAME || gs_variable_of(proof->function, gs_first(advance)) != variable ||
        !variable || variable->changes != 1)
        return false;
    bool rises = kind == GS_STEP_ADD || kind == GS_STEP_MULTIPLY || kind == GS_STEP_SHIFT_LEFT;
    uint16_t first = evaluate(proof, gs_initialiser(counter)).number;
    gs_clc_value range = number(proof, rises ? GS_STEP_AT_LEAST : GS_STEP_AT_MOST, counter,
                                number(proof, GS_STEP_ANYTHING, counter, 0, 0, 0).number, first, 0);
    gs_add_fact(proof, variable, range);
    evaluate(proof, parts[1]);
    gs_assume(proof, parts[1], true);
    const gs_clc_fact *inside = proof->facts;
    evaluate(proof, parts[3]);
    proof->facts = inside;
    uint16_t stride =
        advance->kind == GS_NODE_STEP ? gs_add_constant(proof, 1) : evaluate(proof, gs_last(advance)).number;
    gs_clc_value next = number(proof, kind, counter, gs_find_fact(proof, variable)->value.number, stride, 0);
    number(proof, GS_STEP_TEST_WITHIN, counter, next.number, range.number, 0);
    return true;
}

static bool always_leaves(const gs_clc_node *statement)
{
    if (statement->kind == GS_NODE_BLOCK)
        return statement->children.count && always_leaves(gs_last(statement));
    return is_statement(statement, CXCursor_ReturnStmt) || is_statement(statement, CXCursor_BreakStmt) ||
           is_statement(statement, CXCursor_ContinueStmt);
}

/* Also for an `if` statement. What follows from its leaving holds for the rest of the block that it is in. */
static gs_clc_value evaluate_choice(gs_clc_proof *proof, gs_clc_node *node)
{
    gs_clc_node **parts = node->children.items;
    evaluate(proof, parts[0]);
    gs_clc_value one = evaluate_if(proof, parts[0], true, parts[1]);
    gs_clc_value other = node->children.count == 3 ? evaluate_if(proof, parts[0], false, parts[2]) : unknown;
    if (node->parent->kind == GS_NODE_BLOCK && always_leaves(parts[1]))
        gs_assume(proof, parts[0], false);
    return number(proof, GS_STEP_EITHER, node, one.number, other.number, 0);
}

/* Gives the value of a block's last statement, if that is a `return`. */
static gs_clc_value evaluate_scope(gs_clc_proof *proof, gs_clc_node *node)
{
    const gs_clc_fact *outer = proof->facts;
    gs_clc_value last = unknown;
    if (!is_statement(node, CXCursor_ForStmt) || !evaluate_counted_loop(proof, node))
        GS_EACH (gs_clc_node *, child, node->children)
            last = evaluate(proof, *child);
    proof->facts = outer;
    return last;
}

static gs_clc_value evaluate_leaf(gs_clc_proof *proof, gs_clc_node *node)
{
    const gs_clc_fact *fact =
        node->kind == GS_NODE_NAME ? gs_find_fact(proof, gs_variable_of(proof->function, node)) : NULL;
    long long constant = 0;
    if (fact)
        return fact->value;
    bool is_constant = gs_is_integer(node->type) && gs_evaluate(node->cursor, &constant);
    return number(proof, is_constant ? GS_STEP_CONSTANT : GS_STEP_ANYTHING, node, 0, 0, constant);
}

static gs_clc_value evaluate_by_kind(gs_clc_proof *proof, gs_clc_node *node)
{
    /* A jump could get past a test. */
    if (node->kind == GS_NODE_ASSEMBLY || is_statement(node, CXCursor_LabelStmt) ||
        is_statement(node, CXCursor_SwitchStmt))
        return abandon(proof);
    if (node->kind == GS_NODE_PARENTHESES || node->kind == GS_NODE_RETURN)
        return evaluate(proof, gs_first(node));
    if (gs_container(node) || gs_pointer_to(node))
        return evaluate_place(proof, node);
    if (node->kind == GS_NODE_IMPLICIT || node->kind == GS_NODE_CAST)
        return evaluate_conversion(proof, node);
    if (node->kind == GS_NODE_ADDRESS)
        return address_of(proof, gs_first(node));
    if (node->kind == GS_NODE_CALL)
        return evaluate_call(proof, node);
    if (node->kind == GS_NODE_CHOICE || (is_statement(node, CXCursor_IfStmt) && node->children.count >= 2))
        return evaluate_choice(proof, node);
    if (node->kind == GS_NODE_BLOCK || is_statement(node, CXCursor_ForStmt))
        return evaluate_scope(proof, node);
    if (node->sign)
        return evaluate_operator(proof, node);
    if (node->kind == GS_NODE_DECLARATION) {
        if (gs_initialiser(node))
            bind(proof, node, evaluate(proof, gs_initialiser(node)));
        if (node->is_array)
            gs_add_fact(proof, gs_variable_of(proof->function, node), start_of_variable(proof, node));
        return unknown;
    }
    if (node->kind == GS_NODE_SIZEOF || !node->children.count)
        return evaluate_leaf(proof, node);
    evaluate_children(proof, node);
    return number(proof, GS_STEP_ANYTHING, node, 0, 0, 0);
}

static gs_clc_value evaluate(gs_clc_proof *proof, gs_clc_node *node)
{
    if (++proof->visited_nodes > MAX_VISITED_NODES || proof->is_abandoned)
        return abandon(proof);
    gs_clc_value value = evaluate_by_kind(proof, node);
    node->step = gs_is_integer(node->type) ? value.number : 0;
    return value;
}

gs_bytes gs_write_proof(const gs_clc_function *kernel)
{
    gs_clc_proof proof = {.function = kernel};
    *GS_CLC_PUSH(proof.steps) = (gs_proof_step){.kind = GS_STEP_ANYTHING};
    int64_t index = 0;
    int64_t entry = 0;
    GS_EACH (gs_clc_node *, child, kernel->node->children) {
        const gs_clc_node *parameter = *child;
        if (parameter->kind != GS_NODE_PARAMETER)
            continue;
        gs_clc_value value = number(&proof, GS_STEP_ARGUMENT, parameter, 0, 0, index++);
        if (parameter->is_pointer) {
            value.number = gs_add_step(&proof, GS_STEP_OBJECT_OFFSET, GS_OFFSET_TYPE, 0, 0, entry);
            value.object_size = gs_add_step(&proof, GS_STEP_OBJECT_SIZE, GS_OFFSET_TYPE, 0, 0, entry);
        }
        entry += gs_has_bounds(parameter);
        bind(&proof, parameter, value);
    }
    evaluate(&proof, kernel->body);
    if (proof.is_abandoned)
        return (gs_bytes){0};
    return (gs_bytes){(const char *)proof.steps.items, proof.steps.count * sizeof(gs_proof_step)};
}
