#include "clc/prove/proving.h"

#include "clc/builtins.h"
#include "clc/checks.h"
#include "clc/origin.h"
#include "clc/prove/conditions.h"
#include "clc/prove/distances.h"
#include "clc/prove/entry.h"
#include "clc/prove/rounds.h"
#include "clc/prove/steps.h"
#include "clc/room.h"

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

/* For a value that the kernel computes in just this way. */
static gs_clc_value computed(gs_clc_proof *proof, gs_step_kind kind, const gs_clc_node *node, uint16_t a, uint16_t b,
                             int64_t constant)
{
    return (gs_clc_value){gs_recognise(proof, gs_add_step(proof, kind, node->type, a, b, constant)), 0, NULL};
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

static bool may_write_global(const gs_clc_proof *proof, const gs_clc_node *site)
{
    if (site->kind == GS_NODE_CALL)
        return !gs_starts_with(gs_name_of_callee(proof->function, site), "vload");
    const gs_clc_node *pointer = gs_pointer_to(gs_outermost(site));
    while (gs_container(site->parent) == site)
        site = site->parent;
    return pointer && gs_pointee_space(pointer) == GS_IN_GLOBAL && gs_is_change(site->parent) &&
           site == gs_first(site->parent);
}

/* A loop's proof can do without some sites, such as those whose pointers may have been moved to another object. */
static void test_access(gs_clc_proof *proof, gs_clc_node *site, gs_clc_value pointer, long long bytes)
{
    gs_loop_entry *entry = proof->entry;
    bool is_moved = entry && (site->moved_address || site->moved_value);
    uint16_t test = pointer.object_size && bytes >= 0 && !is_moved
                        ? gs_add_step(proof, GS_STEP_TEST_ACCESS, GS_OFFSET_TYPE,
                                      gs_if_reached(proof, proof->facts, pointer.number), pointer.object_size, bytes)
                        : 0;
    if (entry)
        *GS_CLC_PUSH(entry->tests) =
            (gs_site_test){entry->call ? entry->call : site, test, may_write_global(proof, site)};
    else if (!test)
        abandon(proof);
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
    gs_clc_value address = unknown;
    if (node->kind == GS_NODE_LANES && gs_pointer_to(node))
        test_access(proof, node, unknown, 0);
    if (gs_is_lane_selection(node) || gs_is_surely_inside(proof->function, node))
        evaluate_children(proof, node);
    else if (node->is_array)
        address_of(proof, node);
    else
        test_access(proof, node, address = address_of(proof, node), gs_clang.Type_getSizeOf(node->type));
    if (gs_is_lane_selection(node) && node->kind == GS_NODE_SUBSCRIPT)
        test_access(proof, node,
                    (gs_clc_value){gs_index(node)->step,
                                   gs_add_constant(proof, gs_clang.getNumElements(gs_subscripted(node)->type)), NULL},
                    1);
    gs_clc_value value = proof->entry && !node->moved_address ? gs_read_at_entry(proof, node, address) : unknown;
    return value.number ? value : number(proof, GS_STEP_ANYTHING, node, 0, 0, 0);
}

static gs_clc_value evaluate_conversion(gs_clc_proof *proof, gs_clc_node *node)
{
    gs_clc_node *operand = gs_last(node);
    gs_clc_value value = operand->is_array ? address_of(proof, operand) : evaluate(proof, operand);
    if (node->is_pointer && proof->entry && gs_is_integer(operand->type) && !value.distance)
        return gs_origin_of_pointer(node, proof->function->unit->lines.text).kind == GS_FROM_NOWHERE_KNOWN
                   ? gs_look_up_at_entry(proof, node, value.number)
                   : unknown;
    if (node->is_pointer && proof->entry && operand->is_pointer && gs_pointee_space(operand) == GS_IN_GENERIC &&
        gs_pointee_space(node) != GS_IN_GENERIC)
        return unknown;
    if (node->is_pointer)
        return value.object_size ? value : gs_convert_to_pointer(node, value);
    if (node->type.kind == operand->type.kind)
        return value;
    if (node->type.kind == CXType_Bool && proof->follows_conditions) {
        gs_clc_value truth = {gs_add_step(proof, GS_STEP_ANYTHING, GS_OFFSET_TYPE, 0, 0, 0), 0, NULL};
        gs_note_condition(proof, truth.number, node);
        return truth;
    }
    if (operand->type.kind == CXType_Bool && node->type.kind == CXType_Int && value.number)
        return value;
    gs_clc_value converted =
        computed(proof, GS_STEP_CONVERT, node, gs_is_integer(operand->type) ? value.number : 0, 0, 0);
    converted.distance = gs_convert_to_distance(node, value);
    return converted;
}

static gs_clc_changes changes_in(const gs_clc_proof *proof, gs_clc_node *node)
{
    gs_clc_changes changes = {0};
    gs_add_changes(&changes, proof->function, node);
    return changes;
}

/* Goes back to earlier facts, since the node may have been run in any part. */
static void resume(gs_clc_proof *proof, const gs_clc_fact *before, gs_clc_node *node)
{
    proof->facts = before;
    gs_forget(proof, changes_in(proof, node));
}

static bool always_leaves(const gs_clc_node *statement)
{
    if (statement->kind == GS_NODE_BLOCK)
        return statement->children.count && always_leaves(gs_last(statement));
    return gs_is_of_kind(statement, CXCursor_ReturnStmt) || gs_is_of_kind(statement, CXCursor_BreakStmt) ||
           gs_is_of_kind(statement, CXCursor_ContinueStmt);
}

/* The node's first operand has been evaluated, and chooses between the two paths. Either may be NULL. */
static gs_clc_value evaluate_paths(gs_clc_proof *proof, gs_clc_node *node, gs_clc_node *if_true, gs_clc_node *if_false)
{
    const gs_clc_fact *before = proof->facts;
    const gs_clc_fact *after[2];
    gs_clc_node *paths[] = {if_false, if_true};
    gs_clc_value values[] = {unknown, unknown};
    gs_clc_changes changes = {0};
    for (int holds = 1; holds >= 0; holds--) {
        gs_assume(proof, gs_first(node), holds);
        gs_learn(proof, gs_step_of_condition(gs_first(node)), holds);
        values[holds] = paths[holds] ? evaluate(proof, paths[holds]) : unknown;
        values[holds].number = gs_if_reached(proof, proof->facts, values[holds].number);
        gs_add_changes(&changes, proof->function, paths[holds]);
        after[holds] = proof->facts;
        proof->facts = before;
    }
    if (if_true && always_leaves(if_true))
        proof->facts = after[0];
    else if (if_false && always_leaves(if_false))
        proof->facts = after[1];
    else
        gs_join(proof, changes, after[0], after[1]);
    gs_clc_value result = gs_is_logical(node)
                              ? number(proof, GS_STEP_ANYTHING, node, 0, 0, 0)
                              : number(proof, GS_STEP_EITHER, node, values[0].number, values[1].number, 0);
    gs_note_condition(proof, result.number, node);
    return result;
}

static gs_clc_value evaluate_operator(gs_clc_proof *proof, gs_clc_node *node)
{
    gs_clc_node *left = gs_first(node);
    gs_clc_node *right = gs_last(node);
    gs_step_kind kind = left != right ? gs_step_for(node->sign) : GS_STEP_ANYTHING;
    if (node->is_pointer && (kind == GS_STEP_ADD || kind == GS_STEP_SUBTRACT))
        return evaluate_offset(proof, node, kind);
    gs_clc_value first = evaluate(proof, left);
    if (gs_is_logical(node))
        return evaluate_paths(proof, node, node->sign[0] == '&' ? right : NULL, node->sign[0] == '&' ? NULL : right);
    gs_clc_value second = left != right ? evaluate(proof, right) : unknown;
    if (node->kind == GS_NODE_OTHER && left == right && node->sign[0] == '-')
        return number(proof, GS_STEP_SUBTRACT, node, gs_add_constant(proof, 0), left->step, 0);
    gs_clc_value result = computed(proof, kind, node, left->step, right->step, 0);
    if (kind == GS_STEP_ANYTHING)
        gs_note_condition(proof, result.number, node);
    if (node->kind == GS_NODE_SUM || node->kind == GS_NODE_DIFFERENCE)
        result.distance = gs_combine_distances(proof, node, first, second);
    return result;
}

/* `name` may also be a declaration. */
static void bind(gs_clc_proof *proof, const gs_clc_node *name, gs_clc_value value)
{
    const gs_clc_variable *variable = gs_variable_of(proof->function, name);
    if (gs_is_followed(variable))
        gs_add_fact(proof, variable, value.number ? value : number(proof, GS_STEP_ANYTHING, name, 0, 0, 0));
}

static gs_clc_value evaluate_change(gs_clc_proof *proof, gs_clc_node *node)
{
    gs_clc_node *target = gs_first(node);
    gs_clc_value operand = node->kind == GS_NODE_STEP ? (gs_clc_value){gs_add_constant(proof, 1), 0, NULL}
                                                      : evaluate(proof, gs_last(node));
    gs_clc_value before = evaluate(proof, target);
    gs_clc_value after = operand;
    if (node->kind != GS_NODE_ASSIGNMENT) {
        bool is_known = gs_is_integer(gs_last(node)->type) || node->kind == GS_NODE_STEP;
        gs_step_kind kind = is_known ? gs_step_for(node->sign) : GS_STEP_ANYTHING;
        after = target->is_pointer
                    ? gs_move(proof, before, kind, operand.number, gs_clang.Type_getSizeOf(gs_pointee(target)))
                    : number(proof, kind, target, before.number, operand.number, 0);
    }
    bind(proof, target, after);
    return node->kind == GS_NODE_STEP && gs_is_postfix(node) ? before : after;
}

static size_t count_returns(const gs_clc_node *node)
{
    size_t count = node->kind == GS_NODE_RETURN;
    GS_EACH (gs_clc_node *, child, node->children)
        count += count_returns(*child);
    return count;
}

/* Recursion, which OpenCL forbids, would end at the limit on steps. */
static gs_clc_value evaluate_routine(gs_clc_proof *proof, gs_clc_node *call, const gs_clc_value *arguments,
                                     const gs_clc_function *callee)
{
    gs_clc_proof caller = *proof;
    bool is_outermost = proof->entry && !proof->entry->call;
    if (is_outermost)
        proof->entry->call = call;
    proof->function = callee;
    size_t count = 0;
    GS_EACH (gs_clc_node *, child, callee->node->children)
        if ((*child)->kind == GS_NODE_PARAMETER && ++count < call->children.count)
            bind(proof, *child, arguments[count]);
    gs_add_constant(proof, 0);
    gs_clc_value result = evaluate(proof, callee->body);
    proof->function = caller.function;
    proof->facts = caller.facts;
    if (is_outermost)
        proof->entry->call = NULL;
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
            return computed(proof, known[i].kind, call, 0, 0, axis);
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
            test_access(proof, call,
                        gs_move(proof, arguments[i], GS_STEP_ADD, arguments[i - 1].number, transfer.stride_bytes),
                        transfer.bytes);
        else if (argument->is_pointer && gs_touches_one_element(name))
            test_access(proof, call, arguments[i], gs_clang.Type_getSizeOf(gs_pointee(argument)));
        else if (argument->is_pointer || gs_is_image(argument))
            test_access(proof, call, unknown, 0);
    }
    return evaluate_builtin(proof, call, arguments, name);
}

/* All of a loop but its start. */
static void evaluate_rounds(gs_clc_proof *proof, const gs_clc_loop *loop)
{
    const gs_clc_fact *before = proof->facts;
    gs_clc_changes changes = changes_in(proof, loop->body);
    gs_add_changes(&changes, proof->function, loop->condition);
    gs_add_changes(&changes, proof->function, loop->advance);
    const gs_clc_fact *lasting = gs_enter_loop(proof, loop, changes, evaluate);
    const gs_clc_fact *inside = proof->facts;
    evaluate(proof, loop->body);
    resume(proof, inside, loop->body);
    if (loop->advance || !loop->tests_first)
        evaluate(proof, loop->tests_first ? loop->advance : loop->condition);
    proof->facts = proof->follows_conditions ? lasting : before;
    if (!proof->follows_conditions)
        gs_forget(proof, changes);
}

static void evaluate_loop(gs_clc_proof *proof, gs_clc_node *node)
{
    gs_clc_loop loop = gs_loop_of(proof->function, node);
    if (loop.start)
        evaluate(proof, loop.start);
    evaluate_rounds(proof, &loop);
}

static bool is_case(const gs_clc_node *node)
{
    return gs_is_of_kind(node, CXCursor_CaseStmt) || gs_is_of_kind(node, CXCursor_DefaultStmt);
}

static void evaluate_switch(gs_clc_proof *proof, gs_clc_node *node)
{
    gs_clc_node *body = gs_last(node);
    evaluate(proof, gs_first(node));
    resume(proof, proof->facts, body);
    const gs_clc_fact *at_any_case = proof->facts;
    if (body->kind != GS_NODE_BLOCK)
        abandon(proof);
    GS_EACH (gs_clc_node *, child, body->children) {
        gs_clc_node *statement = *child;
        for (; is_case(statement); statement = gs_last(statement))
            proof->facts = at_any_case;
        evaluate(proof, statement);
    }
    proof->facts = at_any_case;
}

/* Also for an `if` statement. */
static gs_clc_value evaluate_choice(gs_clc_proof *proof, gs_clc_node *node)
{
    gs_clc_node **parts = node->children.items;
    evaluate(proof, parts[0]);
    return evaluate_paths(proof, node, parts[1], node->children.count == 3 ? parts[2] : NULL);
}

/* Gives the value of a block's last statement, if that is a `return`. */
static gs_clc_value evaluate_block(gs_clc_proof *proof, gs_clc_node *node)
{
    gs_clc_value last = unknown;
    GS_EACH (gs_clc_node *, child, node->children)
        last = evaluate(proof, *child);
    return last;
}

static gs_clc_value evaluate_leaf(gs_clc_proof *proof, gs_clc_node *node)
{
    const gs_clc_fact *fact =
        node->kind == GS_NODE_NAME ? gs_find_fact(proof, gs_variable_of(proof->function, node)) : NULL;
    long long constant = 0;
    if (fact)
        return (gs_clc_value){gs_refine(proof, fact->value.number), fact->value.object_size, fact->value.distance};
    bool is_constant = gs_is_integer(node->type) && gs_evaluate(node->cursor, &constant);
    return computed(proof, is_constant ? GS_STEP_CONSTANT : GS_STEP_ANYTHING, node, 0, 0, constant);
}

static gs_clc_value evaluate_by_kind(gs_clc_proof *proof, gs_clc_node *node)
{
    /* A jump could get past a test. */
    if (node->kind == GS_NODE_ASSEMBLY || gs_is_of_kind(node, CXCursor_LabelStmt) || is_case(node))
        return abandon(proof);
    if (gs_is_loop(node) || gs_is_of_kind(node, CXCursor_SwitchStmt)) {
        (gs_is_loop(node) ? evaluate_loop : evaluate_switch)(proof, node);
        return unknown;
    }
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
    if (node->kind == GS_NODE_CHOICE || (gs_is_of_kind(node, CXCursor_IfStmt) && node->children.count >= 2))
        return evaluate_choice(proof, node);
    if (node->kind == GS_NODE_BLOCK)
        return evaluate_block(proof, node);
    if (gs_is_change(node))
        return evaluate_change(proof, node);
    if (node->sign)
        return evaluate_operator(proof, node);
    if (node->kind == GS_NODE_DECLARATION) {
        bind(proof, node, gs_initialiser(node) ? evaluate(proof, gs_initialiser(node)) : unknown);
        if (node->is_array)
            gs_add_fact(proof, gs_variable_of(proof->function, node), start_of_variable(proof, node));
        return unknown;
    }
    if (node->kind == GS_NODE_SIZEOF || !node->children.count)
        return evaluate_leaf(proof, node);
    const gs_clc_fact *before = proof->facts;
    evaluate_children(proof, node);
    /* Some expressions, such as `a ?: b`, may leave out an operand. */
    if (gs_clang.isExpression(gs_clang.getCursorKind(node->cursor)))
        resume(proof, before, node);
    return number(proof, GS_STEP_ANYTHING, node, 0, 0, 0);
}

static gs_clc_value evaluate(gs_clc_proof *proof, gs_clc_node *node)
{
    if (++proof->visited_nodes > MAX_VISITED_NODES || proof->is_abandoned)
        return abandon(proof);
    gs_clc_value value = evaluate_by_kind(proof, node);
    if (proof->entry && node->moved_value)
        value = unknown;
    node->offset_step = value.number;
    node->object_step = value.object_size;
    node->step = gs_is_integer(node->type) ? value.number : 0;
    return value;
}

static gs_bytes write_proof(const gs_clc_function *kernel, bool follows_conditions)
{
    gs_clc_proof proof = {.function = kernel, .follows_conditions = follows_conditions};
    gs_add_first_step(&proof);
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
    gs_drop_unused_steps(&proof);
    if (proof.is_abandoned || proof.steps.count > GS_MAX_PROOF_STEPS)
        return (gs_bytes){0};
    return (gs_bytes){(const char *)proof.steps.items, proof.steps.count * sizeof(gs_proof_step)};
}

/* A large kernel may have room only for the simpler proof. */
gs_bytes gs_write_proof(const gs_clc_function *kernel)
{
    gs_bytes proof = write_proof(kernel, true);
    return proof.length ? proof : write_proof(kernel, false);
}

bool gs_write_loop_proof(gs_clc_proof *proof)
{
    gs_add_first_step(proof);
    gs_bind_surroundings(proof);
    evaluate_rounds(proof, &proof->entry->loop);
    return !proof->is_abandoned;
}
