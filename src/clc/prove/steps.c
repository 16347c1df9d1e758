#include "clc/prove/steps.h"

/* Most steps are dropped in the end. */
enum { MAX_WRITTEN_STEPS = 4 * GS_MAX_PROOF_STEPS };

void gs_add_first_step(gs_clc_proof *proof)
{
    *GS_CLC_PUSH(proof->steps) = (gs_proof_step){.kind = GS_STEP_ANYTHING};
    *GS_CLC_PUSH(proof->meanings) = (gs_clc_meaning){0};
}

static uint16_t add(gs_clc_proof *proof, gs_proof_step step)
{
    proof->is_abandoned |= proof->steps.count == MAX_WRITTEN_STEPS;
    if (!step.bits || proof->is_abandoned)
        return 0;
    uint16_t place = (uint16_t)proof->steps.count;
    gs_clc_meaning first = proof->meanings.items[step.a];
    bool narrows = step.a && step.kind >= GS_STEP_AT_MOST && step.kind <= GS_STEP_PROVIDED;
    gs_clc_meaning meaning = narrows ? first : (gs_clc_meaning){.definition = place, .identity = place};
    meaning.is_plain = step.kind < GS_STEP_CONVERT
                           ? step.kind != GS_STEP_ANYTHING
                           : first.is_plain && (step.kind == GS_STEP_CONVERT || proof->meanings.items[step.b].is_plain);
    *GS_CLC_PUSH(proof->steps) = step;
    *GS_CLC_PUSH(proof->meanings) = meaning;
    return place;
}

uint16_t gs_add_step(gs_clc_proof *proof, gs_step_kind kind, CXType type, uint16_t a, uint16_t b, int64_t constant)
{
    gs_clc_integer integer = gs_integer_type_of(type);
    return add(proof, (gs_proof_step){constant, a, b, kind, integer.bits, integer.is_signed});
}

uint16_t gs_add_step_like(gs_clc_proof *proof, gs_step_kind kind, uint16_t model, uint16_t a, uint16_t b,
                          int64_t constant)
{
    gs_proof_step typed = proof->steps.items[model];
    return add(proof, (gs_proof_step){constant, a, b, kind, typed.bits, typed.is_signed});
}

/* The test of a counter is needed if its range is. */
void gs_drop_unused_steps(gs_clc_proof *proof)
{
    gs_proof_step *steps = proof->steps.items;
    uint16_t *places = GS_NEW(&gs_clc_arena, uint16_t, proof->steps.count);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = proof->steps.count; --i;) {
            bool is_test =
                steps[i].kind == GS_STEP_TEST_ACCESS || (steps[i].kind == GS_STEP_TEST_WITHIN && places[steps[i].b]);
            has_grown |= is_test && !places[i];
            places[i] |= is_test;
            places[steps[i].a] |= places[i];
            places[steps[i].b] |= places[i];
        }
    }
    uint16_t count = 1;
    places[0] = 0;
    for (size_t i = 1; i < proof->steps.count; i++) {
        if (!places[i])
            continue;
        steps[count] = steps[i];
        steps[count].a = places[steps[i].a];
        steps[count].b = places[steps[i].b];
        places[i] = count++;
    }
    proof->steps.count = count;
}

uint16_t gs_add_constant(gs_clc_proof *proof, int64_t constant)
{
    return gs_add_step(proof, GS_STEP_CONSTANT, GS_OFFSET_TYPE, 0, 0, constant);
}

gs_clc_value gs_move(gs_clc_proof *proof, gs_clc_value pointer, gs_step_kind direction, uint16_t count,
                     long long item_bytes)
{
    if (!pointer.object_size || item_bytes < 0)
        return (gs_clc_value){0};
    uint16_t distance =
        gs_add_step(proof, GS_STEP_MULTIPLY, GS_OFFSET_TYPE, count, gs_add_constant(proof, item_bytes), 0);
    return (gs_clc_value){gs_add_step(proof, direction, GS_OFFSET_TYPE, pointer.number, distance, 0),
                          pointer.object_size, NULL};
}

gs_step_kind gs_step_for(const char *sign)
{
    static const struct {
        const char *sign;
        gs_step_kind kind;
    } operators[] = {{"&&", GS_STEP_ANYTHING}, {"&", GS_STEP_AND},         {"+", GS_STEP_ADD},
                     {"-", GS_STEP_SUBTRACT},  {"*", GS_STEP_MULTIPLY},    {"/", GS_STEP_DIVIDE},
                     {"%", GS_STEP_REMAINDER}, {"<<", GS_STEP_SHIFT_LEFT}, {">>", GS_STEP_SHIFT_RIGHT}};
    for (size_t i = 0; sign && i < GS_COUNT_OF(operators); i++)
        if (gs_starts_with(sign, operators[i].sign))
            return operators[i].kind;
    return GS_STEP_ANYTHING;
}

void gs_add_fact(gs_clc_proof *proof, const gs_clc_variable *variable, gs_clc_value value)
{
    gs_clc_fact *fact = GS_NEW(&gs_clc_arena, gs_clc_fact, 1);
    *fact = (gs_clc_fact){variable, 0, value, proof->facts};
    proof->facts = fact;
}

static const gs_clc_fact *find(const gs_clc_fact *fact, const gs_clc_variable *variable)
{
    while (fact && fact->variable != variable)
        fact = fact->older;
    return fact;
}

const gs_clc_fact *gs_find_fact(const gs_clc_proof *proof, const gs_clc_variable *variable)
{
    return variable ? find(proof->facts, variable) : NULL;
}

void gs_add_fact_of_value(gs_clc_proof *proof, uint16_t identity, uint16_t step)
{
    gs_clc_fact *fact = GS_NEW(&gs_clc_arena, gs_clc_fact, 1);
    *fact = (gs_clc_fact){NULL, identity, {step, 0, NULL}, proof->facts};
    proof->facts = fact;
}

const gs_clc_fact *gs_find_fact_of_value(const gs_clc_fact *facts, uint16_t identity)
{
    while (facts && (facts->variable || facts->identity != identity))
        facts = facts->older;
    return facts;
}

uint16_t gs_if_reached(gs_clc_proof *proof, const gs_clc_fact *facts, uint16_t step)
{
    const gs_clc_fact *path = gs_find_fact_of_value(facts, GS_PATH);
    return path && step ? gs_add_step_like(proof, GS_STEP_PROVIDED, step, step, path->value.number, 0) : step;
}

void gs_forget(gs_clc_proof *proof, gs_clc_changes changes)
{
    gs_join(proof, changes, NULL, NULL);
}

void gs_join(gs_clc_proof *proof, gs_clc_changes changes, const gs_clc_fact *one, const gs_clc_fact *other)
{
    GS_EACH (gs_clc_change, change, changes) {
        const gs_clc_node *declaration = change->variable->declaration;
        const gs_clc_fact *a = find(one, change->variable);
        const gs_clc_fact *b = find(other, change->variable);
        bool are_known = a && b && a->value.object_size == b->value.object_size;
        CXType type = are_known && a->value.object_size ? GS_OFFSET_TYPE : declaration->type;
        uint16_t first = are_known ? gs_if_reached(proof, one, a->value.number) : 0;
        uint16_t second = are_known ? gs_if_reached(proof, other, b->value.number) : 0;
        gs_add_fact(proof, change->variable,
                    are_known ? (gs_clc_value){gs_add_step(proof, GS_STEP_EITHER, type, first, second, 0),
                                               a->value.object_size, NULL}
                              : (gs_clc_value){gs_add_step(proof, GS_STEP_ANYTHING, type, 0, 0, 0), 0, NULL});
    }
}

bool gs_can_compare(const gs_clc_proof *proof, uint16_t object, uint16_t other)
{
    const gs_proof_step *steps = proof->steps.items;
    bool are_addresses =
        proof->entry && steps[object].kind != GS_STEP_CONSTANT && steps[other].kind != GS_STEP_CONSTANT;
    return object && other && (object == other || are_addresses);
}

/* A pointer below its object may have wrapped around, so it is only ever known to be below one that is not. */
static void narrow_pointer(gs_clc_proof *proof, gs_clc_node *operand, const gs_clc_node *limit, int margin)
{
    const gs_clc_fact *fact = gs_find_fact(proof, gs_variable_of(proof->function, gs_bare(operand)));
    if (!fact || gs_bare(operand)->is_array || !gs_can_compare(proof, operand->object_step, limit->object_step))
        return;
    uint16_t end = gs_add_step(proof, GS_STEP_CONVERT, GS_ADDRESS_TYPE, limit->offset_step, 0, 0);
    gs_add_fact(proof, fact->variable,
                (gs_clc_value){gs_add_step(proof, GS_STEP_AT_MOST, GS_OFFSET_TYPE, fact->value.number, end, margin),
                               fact->value.object_size, NULL});
}

/* The operand may have been widened or made unsigned for the comparison. That loses nothing, so it can be undone. */
static void narrow(gs_clc_proof *proof, gs_clc_node *operand, gs_step_kind kind, const gs_clc_node *limit, int margin)
{
    const gs_clc_node *name = gs_bare(operand);
    const gs_clc_fact *fact = name->kind == GS_NODE_NAME && gs_is_integer(name->type)
                                  ? gs_find_fact(proof, gs_variable_of(proof->function, name))
                                  : NULL;
    if (!fact || !gs_is_integer(operand->type))
        return;
    uint16_t compared = gs_add_step(proof, kind, operand->type, operand->step, limit->step, margin);
    uint16_t own = gs_add_step(proof, GS_STEP_CONVERT, name->type, compared, 0, 0);
    gs_add_fact(proof, fact->variable,
                (gs_clc_value){gs_add_step(proof, GS_STEP_BOTH, name->type, fact->value.number, own, 0), 0, NULL});
}

static void assume_order(gs_clc_proof *proof, gs_clc_node *lower, gs_clc_node *upper, bool is_strict)
{
    narrow_pointer(proof, lower, upper, -is_strict);
    narrow(proof, lower, GS_STEP_AT_MOST, upper, -is_strict);
    narrow(proof, upper, GS_STEP_AT_LEAST, lower, is_strict);
}

void gs_assume(gs_clc_proof *proof, gs_clc_node *condition, bool holds)
{
    gs_clc_node *test = gs_bare(condition);
    const char *sign = test->sign;
    if (!sign || !gs_is_integer(test->type))
        return;
    gs_clc_node *left = gs_first(test);
    gs_clc_node *right = gs_last(test);
    if (left == right) {
        if (sign[0] == '!')
            gs_assume(proof, left, !holds);
    } else if (gs_starts_with(sign, holds ? "&&" : "||")) {
        gs_assume(proof, left, holds);
        gs_assume(proof, right, holds);
    } else if (gs_starts_with(sign, holds ? "==" : "!=")) {
        assume_order(proof, left, right, false);
        assume_order(proof, right, left, false);
    } else if ((sign[0] == '<' || sign[0] == '>') && sign[1] != sign[0]) {
        bool left_is_lower = (sign[0] == '<') == holds;
        assume_order(proof, left_is_lower ? left : right, left_is_lower ? right : left, (sign[1] != '=') == holds);
    }
}
