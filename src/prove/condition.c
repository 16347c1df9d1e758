/* Predicates. A predicate keeps its comparisons as they were made, and is turned into facts only where a path
 * depends on it. */
#include "prove/proof.h"

enum { MAX_COMPARISONS = 32 };

const gs_condition *gs_truth(bool value)
{
    static const gs_condition truths[] = {{.kind = GS_IS_TRUE, .is_negated = true}, {.kind = GS_IS_TRUE}};
    return &truths[value];
}

static const gs_condition *keep(gs_proof *proof, gs_condition condition)
{
    gs_condition *kept = GS_NEW(&proof->solver.arena, gs_condition, 1);
    *kept = condition;
    return kept;
}

const gs_condition *gs_negation(gs_proof *proof, const gs_condition *condition)
{
    if (!condition || condition->kind == GS_IS_TRUE)
        return condition ? gs_truth(condition->is_negated) : NULL;
    gs_condition opposite = *condition;
    opposite.is_negated = !opposite.is_negated;
    return keep(proof, opposite);
}

const gs_condition *gs_both(gs_proof *proof, const gs_condition *first, const gs_condition *second)
{
    if (first == gs_truth(true) || second == gs_truth(false))
        return second;
    if (second == gs_truth(true) || first == gs_truth(false))
        return first;
    unsigned size = (first ? first->size : 1) + (second ? second->size : 1);
    if ((!first && !second) || size > MAX_COMPARISONS)
        return NULL;
    return keep(proof, (gs_condition){.kind = GS_IS_BOTH, .size = size, .first = first, .second = second});
}

const gs_condition *gs_comparison_of(gs_proof *proof, int kind, gs_integer_type type, const gs_linear *a,
                                     const gs_linear *b)
{
    if (gs_is_constant(a) && gs_is_constant(b)) {
        gs_wide x = gs_as_type(proof, &(gs_known){0}, a, type)->constant;
        gs_wide y = gs_as_type(proof, &(gs_known){0}, b, type)->constant;
        return gs_truth(kind == GS_IS_LESS ? x < y : x == y);
    }
    if (proof->goal->is_pivotal)
        gs_note_pivotal(proof, gs_subtract(&proof->solver, a, b));
    return a && b ? keep(proof, (gs_condition){.kind = kind, .size = 1, .type = type, .a = a, .b = b}) : NULL;
}

static bool assume_not_negative(gs_proof *proof, gs_known *known, const gs_linear *form)
{
    gs_solver *solver = &proof->solver;
    gs_interval rough = gs_rough_range(solver, form);
    if (rough.low >= 0)
        return true;
    if (rough.high < 0 || gs_upper_bound(solver, known->facts, form) < 0)
        return false;
    gs_add_fact(solver, &known->facts, form, GS_NOT_NEGATIVE);
    return true;
}

static bool assume_equality(gs_proof *proof, gs_known *known, const gs_condition *test, bool is_equal)
{
    gs_solver *solver = &proof->solver;
    const gs_linear *difference = gs_subtract(solver, test->a, test->b);
    if (solver->is_probing) {
        gs_add_fact(solver, &known->facts, difference, is_equal ? GS_ZERO : GS_NOT_ZERO);
        return true;
    }
    gs_wide modulus = gs_power_of_two(test->type.bits);
    gs_interval range = gs_range(solver, known->facts, difference);
    if (range.low <= -modulus || range.high >= modulus) {
        gs_integer_type type = {test->type.bits, true};
        const gs_linear *a = gs_as_type(proof, known, test->a, type);
        difference = gs_subtract(solver, a, gs_as_type(proof, known, test->b, type));
        range = gs_range(solver, known->facts, difference);
    }
    if (range.low > 0 || range.high < 0 || range.low == range.high)
        return is_equal == (range.low == 0);
    if (is_equal)
        gs_add_fact(solver, &known->facts, difference, GS_ZERO);
    else if (!range.low || !range.high)
        gs_add_fact(solver, &known->facts, gs_shift(solver, gs_scale(solver, range.low ? -1 : 1, difference), -1),
                    GS_NOT_NEGATIVE);
    return true;
}

static bool assume_order(gs_proof *proof, gs_known *known, const gs_condition *test, bool is_less)
{
    gs_solver *solver = &proof->solver;
    gs_integer_type type = test->type;
    const gs_linear *lesser = is_less ? test->a : test->b;
    const gs_linear *greater = gs_as_type(proof, known, is_less ? test->b : test->a, type);
    /* (unsigned)i < n is how compilers test 0 <= i && i < n. */
    gs_interval positive = {0, gs_power_of_two(type.bits - 1) - 1};
    if (!type.is_signed && !solver->is_probing && gs_is_number(solver, lesser) &&
        !gs_is_within(gs_rough_range(solver, lesser), gs_range_of_type(type)) &&
        gs_is_within(gs_range_within(solver, known->facts, greater, positive), positive)) {
        lesser = gs_as_type(proof, known, lesser, (gs_integer_type){type.bits, true});
        if (!assume_not_negative(proof, known, lesser))
            return false;
    } else {
        lesser = gs_as_type(proof, known, lesser, type);
    }
    return assume_not_negative(proof, known, gs_shift(solver, gs_subtract(solver, greater, lesser), -is_less));
}

/* From "not (a and b)", nothing follows unless one of the two must be true. Then the other is false. */
static bool assume_not_both(gs_proof *proof, gs_known *known, const gs_condition *both)
{
    gs_known without_first = *known;
    gs_known without_second = *known;
    if (!gs_assume(proof, &without_first, both->first, false))
        return gs_assume(proof, known, both->second, false);
    if (!gs_assume(proof, &without_second, both->second, false))
        *known = without_first;
    return true;
}

bool gs_assume(gs_proof *proof, gs_known *known, const gs_condition *condition, bool value)
{
    if (!condition)
        return true;
    value ^= condition->is_negated;
    switch (condition->kind) {
    case GS_IS_TRUE:
        return value;
    case GS_IS_LESS:
        return assume_order(proof, known, condition, value);
    case GS_IS_EQUAL:
        return assume_equality(proof, known, condition, value);
    default:
        if (!value)
            return assume_not_both(proof, known, condition);
        return gs_assume(proof, known, condition->first, true) && gs_assume(proof, known, condition->second, true);
    }
}
