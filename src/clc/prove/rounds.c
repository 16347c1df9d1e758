/* A counter is a variable that the condition compares, and that one operation changes. It is taken to stay on one side
 * of its first value, and a test shows that each round keeps it there. If every round moves it, its values also tell
 * how many rounds there can have been, and so how far the loop's other sums have got. */
#include "clc/prove/rounds.h"

typedef struct {
    const gs_clc_variable *variable;
    gs_clc_node *change, *operand; /* the latter is NULL for ++ and -- */
    gs_step_kind kind;
    gs_clc_value first;
    uint16_t range;  /* of a counter, before the condition; else 0 */
    uint16_t stride; /* in bytes, for a pointer */
} induction;

static bool is_sum(const induction *variable)
{
    return variable->kind == GS_STEP_ADD || variable->kind == GS_STEP_SUBTRACT;
}

static CXType type_of(const induction *variable)
{
    return variable->variable->declaration->is_pointer ? GS_OFFSET_TYPE : variable->variable->declaration->type;
}

/* Whether it can be evaluated at the top of the loop, to the same effect. */
static bool is_steady(const gs_clc_proof *proof, const gs_clc_node *node, gs_clc_changes changes,
                      const gs_clc_variable *changing)
{
    const gs_clc_variable *variable = node->kind == GS_NODE_NAME ? gs_variable_of(proof->function, node) : NULL;
    bool is_so = !gs_is_change(node) && !gs_pointer_to(node) && node->kind != GS_NODE_BLOCK &&
                 (variable == changing || !gs_find_change(changes, variable));
    for (size_t i = 0; i < node->children.count && is_so; i++)
        is_so = is_steady(proof, node->children.items[i], changes, changing);
    return is_so;
}

static bool is_compared(const gs_clc_proof *proof, gs_clc_node *condition, const gs_clc_variable *variable)
{
    gs_clc_node *test = gs_bare(condition);
    if (test->kind == GS_NODE_NAME)
        return gs_variable_of(proof->function, test) == variable;
    bool is_test = test->sign && (gs_is_logical(test) || strchr("<>!", test->sign[0]));
    return is_test && (is_compared(proof, gs_first(test), variable) || is_compared(proof, gs_last(test), variable));
}

/* For v += x and its like, and v = v + x. Gives no `change` for anything else. */
static induction describe(gs_clc_proof *proof, const gs_clc_loop *loop, gs_clc_change change)
{
    const gs_clc_fact *fact = gs_find_fact(proof, change.variable);
    const gs_clc_node *part = change.node;
    while (part && part->parent != loop->node && !gs_is_loop(part))
        part = part->parent;
    const gs_clc_node *declaration = change.variable->declaration;
    if (!fact || !part || gs_is_loop(part) ||
        (declaration->is_pointer &&
         (!fact->value.object_size || gs_clang.Type_getSizeOf(gs_pointee(declaration)) <= 0)))
        return (induction){0};
    gs_clc_node *operation = change.node->kind == GS_NODE_ASSIGNMENT ? gs_bare(gs_last(change.node)) : change.node;
    bool is_of_itself =
        operation == change.node || (operation->sign && operation->children.count == 2 && !gs_is_change(operation) &&
                                     gs_variable_of(proof->function, gs_bare(gs_first(operation))) == change.variable);
    induction found = {.variable = change.variable, .change = change.node, .first = fact->value};
    found.kind = is_of_itself ? gs_step_for(operation->sign) : GS_STEP_ANYTHING;
    found.operand = is_of_itself && operation->kind != GS_NODE_STEP ? gs_last(operation) : NULL;
    bool is_known = found.kind != GS_STEP_ANYTHING && (!found.operand || gs_is_integer(found.operand->type));
    return is_known ? found : (induction){0};
}

static void set(gs_clc_proof *proof, const induction *variable, uint16_t number)
{
    gs_add_fact(proof, variable->variable, (gs_clc_value){number, variable->first.object_size, NULL});
}

static uint16_t value_of(const gs_clc_proof *proof, const induction *variable)
{
    return gs_find_fact(proof, variable->variable)->value.number;
}

static void assume_counter(gs_clc_proof *proof, induction *counter)
{
    bool rises =
        counter->kind == GS_STEP_ADD || counter->kind == GS_STEP_MULTIPLY || counter->kind == GS_STEP_SHIFT_LEFT;
    uint16_t anything = gs_add_step(proof, GS_STEP_ANYTHING, type_of(counter), 0, 0, 0);
    counter->range = gs_add_step(proof, rises ? GS_STEP_AT_LEAST : GS_STEP_AT_MOST, type_of(counter), anything,
                                 counter->first.number, 0);
    set(proof, counter, counter->range);
}

static void measure_stride(gs_clc_proof *proof, induction *variable, gs_evaluator *evaluate)
{
    const gs_clc_node *declaration = variable->variable->declaration;
    variable->stride = variable->operand ? evaluate(proof, variable->operand).number : gs_add_constant(proof, 1);
    if (declaration->is_pointer)
        variable->stride = gs_add_step(proof, GS_STEP_MULTIPLY, GS_OFFSET_TYPE, variable->stride,
                                       gs_add_constant(proof, gs_clang.Type_getSizeOf(gs_pointee(declaration))), 0);
    if (!variable->range)
        return;
    /* A sum must not wrap, not even into its range. */
    uint16_t next = gs_add_step(proof, variable->kind, is_sum(variable) ? GS_OFFSET_TYPE : type_of(variable),
                                value_of(proof, variable), variable->stride, 0);
    gs_add_step(proof, GS_STEP_TEST_WITHIN, type_of(variable), next, variable->range, 0);
}

static uint16_t from_zero(gs_clc_proof *proof, uint16_t number)
{
    uint16_t zero = gs_add_constant(proof, 0);
    return gs_add_step(proof, GS_STEP_EITHER, GS_OFFSET_TYPE, zero,
                       gs_add_step(proof, GS_STEP_MAXIMUM, GS_OFFSET_TYPE, number, zero, 0), 0);
}

static uint16_t rounds_by_counter(gs_clc_proof *proof, const induction *counter)
{
    uint16_t now = value_of(proof, counter);
    uint16_t first = counter->first.number;
    bool rises = counter->kind == GS_STEP_ADD;
    uint16_t distance =
        gs_add_step(proof, GS_STEP_SUBTRACT, GS_OFFSET_TYPE, rises ? now : first, rises ? first : now, 0);
    return gs_add_step(proof, GS_STEP_DIVIDE, GS_OFFSET_TYPE, from_zero(proof, distance), counter->stride, 0);
}

/* For `while (n--)` and `while (n-- > 0)`. A negative count becomes huge. */
static uint16_t rounds_by_countdown(gs_clc_proof *proof, const gs_clc_loop *loop, const induction *counter)
{
    gs_clc_node *test = gs_bare(loop->condition);
    long long limit = 1;
    if (test->children.count == 2 && test->sign && test->sign[0] == '>' && !strchr(">=", test->sign[1]) &&
        gs_evaluate(gs_last(test)->cursor, &limit) && !limit)
        test = gs_bare(gs_first(test));
    if (test != counter->change || counter->operand || counter->kind != GS_STEP_SUBTRACT || !gs_is_postfix(test) ||
        test->is_pointer)
        return 0;
    uint16_t count = gs_add_step(proof, GS_STEP_CONVERT, GS_ADDRESS_TYPE, counter->first.number, 0, 0);
    uint16_t one = gs_add_constant(proof, 1);
    count = gs_add_step(proof, GS_STEP_MAXIMUM, GS_ADDRESS_TYPE, count, one, 0);
    return from_zero(proof, gs_add_step(proof, GS_STEP_SUBTRACT, GS_OFFSET_TYPE, count, one, 0));
}

static void advance_by_rounds(gs_clc_proof *proof, const induction *variable, uint16_t rounds)
{
    uint16_t distance = gs_add_step(proof, GS_STEP_MULTIPLY, GS_OFFSET_TYPE, rounds, variable->stride, 0);
    uint16_t reached = gs_add_step(proof, variable->kind, type_of(variable), variable->first.number, distance, 0);
    set(proof, variable,
        variable->range ? gs_add_step(proof, GS_STEP_BOTH, type_of(variable), value_of(proof, variable), reached, 0)
                        : reached);
}

/* A stride of 4 below a limit of 16 stops at 12. Other strides are not worth a division. */
static bool has_wide_stride(const induction *counter)
{
    long long stride = 1;
    return (!counter->operand || gs_evaluate(counter->operand->cursor, &stride)) &&
           (stride > 1 || counter->variable->declaration->is_pointer);
}

void gs_enter_loop(gs_clc_proof *proof, const gs_clc_loop *loop, gs_clc_changes changes, gs_evaluator *evaluate)
{
    GS_VECTOR(induction) found = {0};
    uint16_t rounds = 0;
    for (size_t i = 0; loop->tests_first && loop->condition && i < changes.count; i++) {
        induction variable = describe(proof, loop, changes.items[i]);
        if (variable.change && variable.change->start < loop->condition->end)
            rounds = rounds ? rounds : rounds_by_countdown(proof, loop, &variable);
        else if (variable.change &&
                 (!variable.operand || is_steady(proof, variable.operand, changes, variable.variable)))
            *GS_CLC_PUSH(found) = variable;
    }
    gs_forget(proof, changes);
    if (!loop->tests_first || !loop->condition)
        return;
    GS_EACH (induction, variable, found)
        if (is_compared(proof, loop->condition, variable->variable))
            assume_counter(proof, variable);
    evaluate(proof, loop->condition);
    gs_assume(proof, loop->condition, true);
    GS_EACH (induction, variable, found) {
        measure_stride(proof, variable, evaluate);
        if (!rounds && variable->range && is_sum(variable) && gs_is_in_every_round(loop, variable->change))
            rounds = rounds_by_counter(proof, variable);
    }
    GS_EACH (induction, variable, found)
        if (rounds && is_sum(variable) && (!variable->range || has_wide_stride(variable)))
            advance_by_rounds(proof, variable, rounds);
}
