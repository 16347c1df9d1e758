/* A counter is a variable that the condition compares, and that one operation changes. It is taken to stay on one side
 * of its first value, and a test shows that each round keeps it there. If every round moves it, its values also tell
 * how many rounds there can have been, and so how far the loop's other sums have got. */
#include "clc/prove/rounds.h"

typedef struct {
    const gs_clc_variable *variable;
    gs_clc_node *change, *operand; /* the latter is NULL for ++ and -- */
    gs_step_kind kind;
    gs_clc_value first;
    uint16_t whole, range; /* of a counter: all values of its type, and those before the condition; else 0 */
    uint16_t stride;       /* in bytes, for a pointer */
    /* A part of the condition that must hold, with the variable on the left and a fixed limit: `v + addend < limit`,
     * `++v != limit`, `v--` and so on. Any of these may be NULL. */
    const char *relation;
    gs_clc_node *left, *addend, *limit;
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

/* Whether it also has the same value in every round. */
static bool is_fixed(const gs_clc_proof *proof, const gs_clc_node *node, gs_clc_changes changes)
{
    if (node->kind == GS_NODE_CALL && !gs_starts_with(gs_name_of_callee(proof->function, node), "get_"))
        return false;
    const gs_clc_variable *variable = gs_variable_of(proof->function, node);
    bool is_so = is_steady(proof, node, changes, NULL) && (!variable || gs_is_followed(variable)) &&
                 (node->kind == GS_NODE_PARENTHESES || !gs_container(node)) &&
                 (node->kind != GS_NODE_CALL ||
                  !gs_routine_of(proof->function->program, gs_clang.getCursorReferenced(node->cursor)));
    for (size_t i = 0; i < node->children.count && is_so; i++)
        is_so = is_fixed(proof, node->children.items[i], changes);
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

static void find_relation(const gs_clc_proof *proof, gs_clc_node *condition, gs_clc_changes changes,
                          induction *variable)
{
    gs_clc_node *test = gs_bare(condition);
    if (gs_is_logical(test) && test->sign[0] == '&') {
        find_relation(proof, gs_last(test), changes, variable);
        find_relation(proof, gs_first(test), changes, variable);
        return;
    }
    bool compares =
        test->sign && test->children.count == 2 && strchr("<>!", test->sign[0]) && test->sign[1] != test->sign[0];
    gs_clc_node *left = compares ? gs_first(test) : test;
    gs_clc_node *inner = gs_bare(left);
    gs_clc_node *addend = inner->kind == GS_NODE_SUM && !inner->is_pointer ? gs_last(inner) : NULL;
    gs_clc_node *name = addend || inner->kind == GS_NODE_STEP ? gs_bare(gs_first(inner)) : inner;
    if (gs_variable_of(proof->function, name) != variable->variable ||
        (compares && !is_fixed(proof, gs_last(test), changes)) ||
        (addend && (!is_fixed(proof, addend, changes) || inner->type.kind != name->type.kind)) ||
        !(left->is_pointer ? compares : gs_is_integer(left->type)))
        return;
    variable->relation = compares ? test->sign : "!=";
    variable->left = left;
    variable->addend = addend;
    variable->limit = compares ? gs_last(test) : NULL;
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

static bool rises(const induction *counter)
{
    return counter->kind == GS_STEP_ADD || counter->kind == GS_STEP_MULTIPLY || counter->kind == GS_STEP_SHIFT_LEFT;
}

static bool changes_in_condition(const induction *variable)
{
    return variable->left && gs_bare(variable->left) == variable->change;
}

static void assume_counter(gs_clc_proof *proof, induction *counter)
{
    counter->whole = gs_add_step(proof, GS_STEP_ANYTHING, type_of(counter), 0, 0, 0);
    counter->range = gs_add_step(proof, rises(counter) ? GS_STEP_AT_LEAST : GS_STEP_AT_MOST, type_of(counter),
                                 counter->whole, counter->first.number, 0);
    set(proof, counter, counter->range);
}

/* For an integer that moves towards its limit. A negative one that is compared as unsigned is below it all the same. */
static bool meets_limit(const induction *counter)
{
    if (!counter->relation || counter->left->is_pointer ||
        (changes_in_condition(counter) && gs_is_postfix(counter->change)))
        return false;
    return rises(counter) ? counter->relation[0] == '<'
                          : counter->relation[0] == '>' && counter->left->type.kind == type_of(counter).kind;
}

/* For the conditions that gs_assume makes nothing of. In a `do` loop, the first round has not met it. */
static void keep_within_limit(gs_clc_proof *proof, const gs_clc_loop *loop, const induction *counter,
                              gs_evaluator *evaluate)
{
    uint16_t limit = evaluate(proof, counter->limit).number;
    /* A step that orders its operands keeps a huge unsigned limit from passing for a negative one. */
    limit = gs_add_step(proof, GS_STEP_EITHER, counter->limit->type, limit, limit, 0);
    if (counter->addend)
        limit = gs_add_step(proof, GS_STEP_SUBTRACT, GS_OFFSET_TYPE, limit, evaluate(proof, counter->addend).number, 0);
    int margin = counter->relation[1] == '=' ? 0 : rises(counter) ? -1 : 1;
    uint16_t kept = gs_add_step(proof, rises(counter) ? GS_STEP_AT_MOST : GS_STEP_AT_LEAST, GS_OFFSET_TYPE,
                                value_of(proof, counter), limit, margin);
    kept = gs_add_step(proof, GS_STEP_CONVERT, type_of(counter), kept, 0, 0);
    set(proof, counter,
        loop->tests_first ? kept
                          : gs_add_step(proof, GS_STEP_EITHER, type_of(counter), counter->first.number, kept, 0));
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
    /* A sum must not wrap, not even into its range. Nor may one in the condition. */
    uint16_t next = gs_add_step(proof, variable->kind, is_sum(variable) ? GS_OFFSET_TYPE : type_of(variable),
                                value_of(proof, variable), variable->stride, 0);
    gs_add_step(proof, GS_STEP_TEST_WITHIN, type_of(variable), next, variable->range, 0);
    if (!variable->addend || !meets_limit(variable))
        return;
    uint16_t compared = gs_add_step(proof, GS_STEP_EITHER, GS_OFFSET_TYPE, variable->first.number, next, 0);
    compared = gs_add_step(proof, GS_STEP_ADD, GS_OFFSET_TYPE, compared, evaluate(proof, variable->addend).number, 0);
    gs_add_step(proof, GS_STEP_TEST_WITHIN, type_of(variable), compared, variable->whole, 0);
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
    uint16_t distance = gs_add_step(proof, GS_STEP_SUBTRACT, GS_OFFSET_TYPE, rises(counter) ? now : first,
                                    rises(counter) ? first : now, 0);
    return gs_add_step(proof, GS_STEP_DIVIDE, GS_OFFSET_TYPE, from_zero(proof, distance), counter->stride, 0);
}

/* Whether it goes one step at a time until it equals its limit, as in `i != n`, `--n`, or `n-- > 0`. */
static bool runs_to_limit(const gs_clc_loop *loop, const induction *variable)
{
    long long stride = 1;
    if (!variable->relation || variable->addend || !is_sum(variable) ||
        !(changes_in_condition(variable) || gs_is_in_every_round(loop, variable->change)) ||
        (variable->operand && (!gs_evaluate(variable->operand->cursor, &stride) || stride != 1)))
        return false;
    if (variable->relation[0] == '!')
        return gs_integer_type_of(variable->left->type).bits <= gs_integer_type_of(type_of(variable)).bits ||
               !variable->limit;
    return changes_in_condition(variable) && !rises(variable) && !variable->left->is_pointer &&
           variable->left->type.kind == type_of(variable).kind && variable->relation[0] == '>' &&
           variable->relation[1] != '=';
}

/* If the limit lies behind, the distance becomes huge. Two pointers may also be a part of an element apart. */
static uint16_t rounds_by_distance(gs_clc_proof *proof, const gs_clc_loop *loop, const induction *variable,
                                   gs_evaluator *evaluate)
{
    gs_clc_value limit =
        variable->limit ? evaluate(proof, variable->limit) : (gs_clc_value){gs_add_constant(proof, 0), 0, NULL};
    if (variable->left->is_pointer && !gs_can_compare(proof, variable->first.object_size, limit.object_size))
        return 0;
    uint16_t first = variable->first.number;
    uint16_t distance = gs_add_step(proof, GS_STEP_SUBTRACT, GS_OFFSET_TYPE, rises(variable) ? limit.number : first,
                                    rises(variable) ? first : limit.number, 0);
    bool steps_first = changes_in_condition(variable) ? !gs_is_postfix(variable->change) : !loop->tests_first;
    distance = gs_add_step(proof, GS_STEP_SUBTRACT, GS_ADDRESS_TYPE, distance,
                           steps_first ? variable->stride : gs_add_constant(proof, 0), 0);
    uint16_t passes = gs_add_step(proof, GS_STEP_DIVIDE, GS_ADDRESS_TYPE, distance, variable->stride, 0);
    uint16_t skipped = gs_add_constant(proof, loop->tests_first);
    gs_add_step(proof, GS_STEP_TEST_WITHIN, GS_OFFSET_TYPE,
                gs_add_step(proof, GS_STEP_ADD, GS_OFFSET_TYPE, skipped,
                            gs_add_step(proof, GS_STEP_REMAINDER, GS_ADDRESS_TYPE, distance, variable->stride, 0), 0),
                skipped, 0);
    return from_zero(proof, gs_add_step(proof, GS_STEP_SUBTRACT, GS_OFFSET_TYPE, passes, skipped, 0));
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

const gs_clc_fact *gs_enter_loop(gs_clc_proof *proof, const gs_clc_loop *loop, gs_clc_changes changes,
                                 gs_evaluator *evaluate)
{
    GS_VECTOR(induction) found = {0};
    for (size_t i = 0; loop->condition && i < changes.count; i++) {
        induction variable = describe(proof, loop, changes.items[i]);
        if (!variable.change || (variable.operand && !is_steady(proof, variable.operand, changes, variable.variable)))
            continue;
        find_relation(proof, loop->condition, changes, &variable);
        if (changes_in_condition(&variable) || variable.change->start < loop->condition->start ||
            variable.change->start >= loop->condition->end)
            *GS_CLC_PUSH(found) = variable;
    }
    gs_forget(proof, changes);
    GS_EACH (induction, variable, found) {
        bool is_counter = loop->tests_first
                              ? !changes_in_condition(variable) &&
                                    (meets_limit(variable) || is_compared(proof, loop->condition, variable->variable))
                              : meets_limit(variable);
        if (is_counter && !runs_to_limit(loop, variable))
            assume_counter(proof, variable);
    }
    const gs_clc_fact *lasting = proof->facts;
    if (loop->tests_first && loop->condition) {
        evaluate(proof, loop->condition);
        gs_assume(proof, loop->condition, true);
    }
    uint16_t rounds = 0;
    GS_EACH (induction, variable, found) {
        if (variable->range && meets_limit(variable) && (variable->addend || !loop->tests_first))
            keep_within_limit(proof, loop, variable, evaluate);
        measure_stride(proof, variable, evaluate);
        if (!rounds && runs_to_limit(loop, variable))
            rounds = rounds_by_distance(proof, loop, variable, evaluate);
        else if (!rounds && variable->range && is_sum(variable) && gs_is_in_every_round(loop, variable->change))
            rounds = rounds_by_counter(proof, variable);
    }
    GS_EACH (induction, variable, found) {
        /* The condition has already made its change of this round. */
        bool is_ahead = loop->tests_first && changes_in_condition(variable);
        if (rounds && is_sum(variable) && (!variable->range || has_wide_stride(variable)))
            advance_by_rounds(
                proof, variable,
                is_ahead ? gs_add_step(proof, GS_STEP_ADD, GS_OFFSET_TYPE, rounds, gs_add_constant(proof, 1), 0)
                         : rounds);
    }
    return lasting;
}
