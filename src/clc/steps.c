#include "clc/steps.h"

static const struct {
    enum CXTypeKind kind;
    uint8_t bits;
    bool is_signed;
} integers[] = {
    {CXType_Char_S, 8, true}, {CXType_SChar, 8, true},    {CXType_UChar, 8, false},
    {CXType_Short, 16, true}, {CXType_UShort, 16, false}, {CXType_Int, 32, true},
    {CXType_UInt, 32, false}, {CXType_Long, 64, true},    {CXType_ULong, 64, false},
};

static gs_proof_step step_of_type(CXType type)
{
    for (size_t i = 0; i < GS_COUNT_OF(integers); i++)
        if (integers[i].kind == type.kind)
            return (gs_proof_step){.bits = integers[i].bits, .is_signed = integers[i].is_signed};
    return (gs_proof_step){0};
}

bool gs_is_integer(CXType type)
{
    return step_of_type(type).bits != 0;
}

uint16_t gs_add_step(gs_clc_proof *proof, gs_step_kind kind, CXType type, uint16_t a, uint16_t b, int64_t constant)
{
    gs_proof_step step = step_of_type(type);
    proof->is_abandoned |= proof->steps.count == GS_MAX_PROOF_STEPS;
    if (!step.bits || proof->is_abandoned)
        return 0;
    step.kind = kind;
    step.a = a;
    step.b = b;
    step.constant = constant;
    *GS_CLC_PUSH(proof->steps) = step;
    return (uint16_t)(proof->steps.count - 1);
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
        if (gs_clc_starts(sign, operators[i].sign))
            return operators[i].kind;
    return GS_STEP_ANYTHING;
}

void gs_add_fact(gs_clc_proof *proof, const gs_clc_variable *variable, gs_clc_value value)
{
    gs_clc_fact *fact = GS_NEW(&gs_clc_arena, gs_clc_fact, 1);
    *fact = (gs_clc_fact){variable, value, proof->facts};
    proof->facts = fact;
}

const gs_clc_fact *gs_find_fact(const gs_clc_proof *proof, const gs_clc_variable *variable)
{
    const gs_clc_fact *fact = proof->facts;
    while (fact && fact->variable != variable)
        fact = fact->older;
    return fact;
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
    } else if (gs_clc_starts(sign, holds ? "&&" : "||")) {
        gs_assume(proof, left, holds);
        gs_assume(proof, right, holds);
    } else if (gs_clc_starts(sign, holds ? "==" : "!=")) {
        assume_order(proof, left, right, false);
        assume_order(proof, right, left, false);
    } else if ((sign[0] == '<' || sign[0] == '>') && sign[1] != sign[0]) {
        bool left_is_lower = (sign[0] == '<') == holds;
        assume_order(proof, left_is_lower ? left : right, left_is_lower ? right : left, (sign[1] != '=') == holds);
    }
}
