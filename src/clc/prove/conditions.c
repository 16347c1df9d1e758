#include "clc/prove/conditions.h"

/* Of conditions within conditions, and of operands within operands. */
enum { MAX_DEPTH = 8 };

static gs_clc_meaning meaning_of(const gs_clc_proof *proof, uint16_t step)
{
    return proof->meanings.items[step];
}

uint16_t gs_refine(gs_clc_proof *proof, uint16_t step)
{
    const gs_clc_fact *fact = step ? gs_find_fact_of_value(proof->facts, meaning_of(proof, step).identity) : NULL;
    return fact ? gs_add_step_like(proof, GS_STEP_BOTH, step, step, fact->value.number, 0) : step;
}

static bool has_known_operands(gs_proof_step step)
{
    if (step.kind < GS_STEP_CONVERT)
        return step.kind != GS_STEP_ANYTHING;
    return step.a && (step.b || step.kind == GS_STEP_CONVERT);
}

uint16_t gs_recognise(gs_clc_proof *proof, uint16_t step)
{
    gs_proof_step own = proof->steps.items[step];
    if (!proof->follows_conditions || !has_known_operands(own))
        return step;
    const char *key =
        GS_CLC_FORMAT("%u %u %d %u %u %lld", own.kind, own.bits, own.is_signed, meaning_of(proof, own.a).identity,
                      meaning_of(proof, own.b).identity, (long long)own.constant);
    gs_string_map_item *entry = gs_string_map_entry(&gs_clc_arena, &proof->identities, key, strlen(key));
    if (!entry->value)
        entry->value = (void *)(uintptr_t)step;
    proof->meanings.items[step].identity = (uint16_t)(uintptr_t)entry->value;
    proof->meanings.items[step].is_recognised = true;
    return gs_refine(proof, step);
}

uint16_t gs_step_of_condition(const gs_clc_node *node)
{
    return node->type.kind == CXType_Bool ? node->offset_step : node->step;
}

static gs_clc_condition condition_of(gs_clc_proof *proof, const gs_clc_node *node)
{
    uint16_t first = gs_step_of_condition(gs_first(node));
    uint16_t last = gs_step_of_condition(gs_last(node));
    if (node->kind == GS_NODE_CHOICE && node->children.count == 3)
        return (gs_clc_condition){GS_CHOICE, gs_step_of_condition(node->children.items[1]), last, first};
    const char *sign = node->sign;
    if (!sign)
        return node->type.kind == CXType_Bool ? (gs_clc_condition){GS_UNEQUAL, last, gs_add_constant(proof, 0), 0}
                                              : (gs_clc_condition){0};
    if (node->children.count == 1)
        return (gs_clc_condition){sign[0] == '!' ? GS_EQUAL : GS_NO_CONDITION, first, gs_add_constant(proof, 0), 0};
    if (gs_is_logical(node))
        return (gs_clc_condition){sign[0] == '&' ? GS_BOTH_HOLD : GS_EITHER_HOLDS, first, last, 0};
    if (sign[0] == '=' || sign[0] == '!')
        return (gs_clc_condition){sign[0] == '=' ? GS_EQUAL : GS_UNEQUAL, first, last, 0};
    if ((sign[0] != '<' && sign[0] != '>') || sign[1] == sign[0])
        return (gs_clc_condition){0};
    return (gs_clc_condition){sign[1] == '=' ? GS_NOT_ABOVE : GS_BELOW, sign[0] == '<' ? first : last,
                              sign[0] == '<' ? last : first, 0};
}

void gs_note_condition(gs_clc_proof *proof, uint16_t step, const gs_clc_node *node)
{
    if (!proof->follows_conditions || !step)
        return;
    gs_clc_condition condition = condition_of(proof, node);
    proof->meanings.items[step].condition = condition;
}

/* The host can tell whether an operation wrapped around, and so what its result says about an operand. */
static void confine(gs_clc_proof *proof, uint16_t step, uint16_t narrowed, int depth)
{
    gs_clc_meaning meaning = meaning_of(proof, step);
    gs_proof_step made = proof->steps.items[meaning.definition];
    if (made.kind == GS_STEP_CONSTANT)
        return;
    gs_add_fact_of_value(proof, meaning.identity, narrowed);
    if (depth == MAX_DEPTH || !meaning.is_recognised || !meaning_of(proof, meaning.definition).is_plain ||
        made.kind < GS_STEP_CONVERT || made.kind > GS_STEP_MULTIPLY)
        return;
    for (int is_second = 0; is_second <= (made.kind != GS_STEP_CONVERT); is_second++) {
        uint16_t operand = is_second ? made.b : made.a;
        uint16_t part = gs_add_step_like(proof, GS_STEP_OPERAND, operand, meaning.definition, narrowed, is_second);
        confine(proof, operand, gs_add_step_like(proof, GS_STEP_BOTH, operand, gs_refine(proof, operand), part, 0),
                depth + 1);
    }
}

static void learn_order(gs_clc_proof *proof, uint16_t lower, uint16_t upper, bool is_strict)
{
    if (!lower || !upper)
        return;
    uint16_t low = gs_refine(proof, lower);
    uint16_t high = gs_refine(proof, upper);
    confine(proof, lower, gs_add_step_like(proof, GS_STEP_AT_MOST, low, low, high, -is_strict), 0);
    confine(proof, upper, gs_add_step_like(proof, GS_STEP_AT_LEAST, high, high, low, is_strict), 0);
    /* A path that depended on a loop's counter would make all that is on it need the counter's test. */
    low = meaning_of(proof, lower).definition;
    high = meaning_of(proof, upper).definition;
    if (meaning_of(proof, low).is_plain && meaning_of(proof, high).is_plain)
        gs_add_fact_of_value(
            proof, GS_PATH,
            gs_if_reached(proof, proof->facts, gs_add_step_like(proof, GS_STEP_AT_MOST, low, low, high, -is_strict)));
}

/* Of what one path says about a value. Step 0 is the whole of its type. */
static uint16_t said_on(gs_clc_proof *proof, const gs_clc_fact *path, const gs_clc_fact *about)
{
    const gs_clc_fact *fact = gs_find_fact_of_value(path, about->identity);
    uint16_t model = about->value.number;
    return gs_if_reached(proof, path,
                         fact ? fact->value.number : gs_add_step_like(proof, GS_STEP_ANYTHING, model, 0, 0, 0));
}

/* Both lists go on from `before`. The one in the proof is the second. */
static void join_paths(gs_clc_proof *proof, const gs_clc_fact *before, const gs_clc_fact *first)
{
    const gs_clc_fact *paths[] = {first, proof->facts};
    proof->facts = before;
    for (size_t i = 0; i < GS_COUNT_OF(paths); i++) {
        for (const gs_clc_fact *fact = paths[i]; fact != before; fact = fact->older) {
            if (gs_find_fact_of_value(proof->facts, fact->identity) != gs_find_fact_of_value(before, fact->identity))
                continue;
            uint16_t one = said_on(proof, paths[0], fact);
            uint16_t other = said_on(proof, paths[1], fact);
            gs_add_fact_of_value(proof, fact->identity,
                                 gs_add_step_like(proof, GS_STEP_EITHER, fact->value.number, one, other, 0));
        }
    }
}

static void learn(gs_clc_proof *proof, uint16_t step, bool holds, int depth);

static bool is_zero(const gs_clc_proof *proof, uint16_t step)
{
    return proof->steps.items[step].kind == GS_STEP_CONSTANT && !proof->steps.items[step].constant;
}

static void learn_equality(gs_clc_proof *proof, gs_clc_condition condition, bool are_equal, int depth)
{
    if (meaning_of(proof, condition.a).condition.kind && is_zero(proof, condition.b)) {
        learn(proof, condition.a, !are_equal, depth + 1);
        return;
    }
    const gs_clc_fact *before = proof->facts;
    learn_order(proof, condition.a, condition.b, !are_equal);
    const gs_clc_fact *if_below = proof->facts;
    proof->facts = are_equal ? if_below : before;
    learn_order(proof, condition.b, condition.a, !are_equal);
    if (!are_equal)
        join_paths(proof, before, if_below);
}

/* `a && b` that fails is like `a ? b : 0`, and `a || b` that holds like `a ? 1 : b`. */
static void learn_choice(gs_clc_proof *proof, uint16_t chooser, const uint16_t results[2], bool holds, int depth)
{
    const gs_clc_fact *before = proof->facts;
    const gs_clc_fact *first = before;
    for (int is_chosen = 0; is_chosen <= 1; is_chosen++) {
        first = proof->facts;
        proof->facts = before;
        learn(proof, chooser, is_chosen, depth + 1);
        learn(proof, results[is_chosen], holds, depth + 1);
    }
    join_paths(proof, before, first);
}

static void learn(gs_clc_proof *proof, uint16_t step, bool holds, int depth)
{
    if (!step || depth >= MAX_DEPTH || proof->is_abandoned)
        return;
    gs_clc_condition condition = meaning_of(proof, step).condition;
    switch (condition.kind) {
    case GS_NO_CONDITION:
        learn_equality(proof, (gs_clc_condition){GS_UNEQUAL, step, gs_add_constant(proof, 0), 0}, !holds, depth);
        break;
    case GS_EQUAL:
    case GS_UNEQUAL:
        learn_equality(proof, condition, holds == (condition.kind == GS_EQUAL), depth);
        break;
    case GS_BELOW:
    case GS_NOT_ABOVE:
        learn_order(proof, holds ? condition.a : condition.b, holds ? condition.b : condition.a,
                    holds == (condition.kind == GS_BELOW));
        break;
    case GS_BOTH_HOLD:
    case GS_EITHER_HOLDS:
        if (holds == (condition.kind == GS_BOTH_HOLD)) {
            learn(proof, condition.a, holds, depth + 1);
            learn(proof, condition.b, holds, depth + 1);
        } else {
            learn_choice(proof, condition.a, (uint16_t[]){holds ? condition.b : 0, holds ? 0 : condition.b}, holds,
                         depth);
        }
        break;
    case GS_CHOICE:
        learn_choice(proof, condition.chooser, (uint16_t[]){condition.b, condition.a}, holds, depth);
        break;
    }
}

void gs_learn(gs_clc_proof *proof, uint16_t condition, bool holds)
{
    if (proof->follows_conditions)
        learn(proof, condition, holds, 0);
}
