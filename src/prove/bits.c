/* Bitwise operations. Compilers use them for arithmetic: a mask is a remainder, and an `or` of values that have no bit
 * in common is their sum. */
#include "prove/proof.h"

enum { MAX_MASK_RUNS = 4, MOST_SWIZZLED = 1 << 18 };

typedef struct {
    gs_proof *proof;
    gs_known *known;
    unsigned bits;
    uint64_t all;
} word;

static uint64_t ones_up_to(uint64_t value)
{
    return value ? UINT64_MAX >> __builtin_clzll(value) : 0;
}

/* The bits of the register that may be set. */
static uint64_t possible_bits(const word *at, gs_held value)
{
    gs_solver *solver = &at->proof->solver;
    uint64_t possible = ~value.zeros & at->all;
    if (!gs_is_number(solver, value.form))
        return possible;
    if (!value.form->count)
        return (uint64_t)value.form->constant & at->all;
    uint64_t content = (uint64_t)gs_content(value.form);
    possible &= -(content & -content);
    gs_interval range = value.zeros >> (at->bits - 1) & 1 ? gs_rough_range(solver, value.form)
                                                          : gs_range(solver, at->known->facts, value.form);
    return gs_is_within(range, (gs_interval){0, at->all}) ? possible & ones_up_to((uint64_t)range.high) : possible;
}

static const gs_linear *any_of(const word *at, uint64_t possible, gs_doubt cause)
{
    gs_solver *solver = &at->proof->solver;
    int64_t unit = (int64_t)gs_min(possible & -possible, GS_MAX_FACTOR);
    return possible ? gs_new_multiple(solver, unit, (gs_interval){0, possible}, cause) : gs_constant(solver, 0);
}

static const gs_linear *low_bits(const word *at, const gs_linear *form, unsigned count)
{
    if (!count)
        return gs_constant(&at->proof->solver, 0);
    return count >= at->bits ? form : gs_remainder(at->proof, at->known, form, gs_power_of_two(count));
}

/* Each run of ones in the mask is a difference of two remainders. Returns NULL if there are too many. */
static const gs_linear *masked(const word *at, const gs_linear *form, uint64_t mask)
{
    gs_solver *solver = &at->proof->solver;
    uint64_t edges = (mask ^ mask << 1) & at->all;
    if (!form || __builtin_popcountll(edges) > 2 * MAX_MASK_RUNS)
        return NULL;
    const gs_linear *sum = mask >> (at->bits - 1) & 1 ? form : gs_constant(solver, 0);
    for (; edges; edges &= edges - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(edges);
        sum = gs_add_scaled(solver, sum, mask >> bit & 1 ? -1 : 1, low_bits(at, form, bit));
    }
    return sum;
}

/* `b` may be a constant. */
static gs_held common_bits(const word *at, gs_held a, gs_held b)
{
    gs_solver *solver = &at->proof->solver;
    uint64_t possible = gs_is_constant(b.form) ? ~a.zeros & (uint64_t)b.form->constant & at->all
                                               : possible_bits(at, a) & possible_bits(at, b);
    const gs_linear *form = NULL;
    if (gs_is_constant(b.form) && possible)
        form = masked(at, a.form, (uint64_t)b.form->constant & at->all);
    if (form || (possible >> (at->bits - 1) && (gs_has_address(solver, a.form) || gs_has_address(solver, b.form))))
        return (gs_held){.form = form, .zeros = ~possible};
    form = any_of(at, possible, (gs_doubt)gs_max(gs_cause_of(solver, a.form), gs_cause_of(solver, b.form)));
    /* The result is at most either operand, if that operand is not negative. */
    for (int i = 0; i < 2 && form && form->count; i++)
        if (gs_is_not_negative(solver, at->known->facts, i ? a.form : b.form))
            gs_define(solver, form, gs_subtract(solver, i ? a.form : b.form, form));
    return (gs_held){.form = form, .zeros = ~possible};
}

/* Bits that only one operand can have pass through unchanged. Those up to the highest that both can have become
 * unknown. */
static const gs_linear *mixed_bits(const word *at, gs_held a, gs_held b, uint64_t in_a, uint64_t in_b)
{
    gs_solver *solver = &at->proof->solver;
    unsigned end = 64 - (unsigned)__builtin_clzll(in_a & in_b);
    uint64_t below_end = ones_up_to(in_a & in_b);
    gs_doubt cause = (gs_doubt)gs_max(gs_cause_of(solver, a.form), gs_cause_of(solver, b.form));
    const gs_linear *sum = any_of(at, (in_a | in_b) & below_end, (gs_doubt)gs_max(cause, GS_DOUBT_ARITHMETIC));
    if (in_a & ~below_end)
        sum = gs_add(solver, sum, gs_subtract(solver, a.form, low_bits(at, a.form, end)));
    if (in_b & ~below_end)
        sum = gs_add(solver, sum, gs_subtract(solver, b.form, low_bits(at, b.form, end)));
    return sum;
}

/* a + b is (a | b) + (a & b), and (a ^ b) + 2 * (a & b). */
static gs_held either_bits(const word *at, gs_action action, gs_held a, gs_held b)
{
    gs_solver *solver = &at->proof->solver;
    uint64_t in_a = possible_bits(at, a);
    uint64_t in_b = possible_bits(at, b);
    gs_held result = {.form = gs_add(solver, a.form, b.form), .zeros = ~(in_a | in_b)};
    if (!(in_a & in_b))
        return result;
    const gs_linear *common = gs_is_constant(b.form) ? masked(at, a.form, in_b) : NULL;
    result.form = gs_add_scaled(solver, result.form, action == GS_DO_OR ? -1 : -2, common);
    if (!result.form || (action == GS_DO_XOR && in_b & (in_b - 1) && in_b != at->all && result.form->count))
        result.form = mixed_bits(at, a, b, in_a, in_b);
    return result;
}

static gs_held shift_by_variable(const word *at, gs_action action, gs_integer_type type, const gs_linear *value,
                                 const gs_linear *distance)
{
    gs_solver *solver = &at->proof->solver;
    gs_note_pivotal(at->proof, distance);
    gs_interval by = gs_range(solver, at->known->facts, distance);
    if (by.low < 0 || by.high >= at->bits)
        by = (gs_interval){0, at->bits};
    gs_interval powers = {gs_power_of_two((unsigned)by.low), gs_power_of_two((unsigned)by.high)};
    const gs_linear *power = gs_new_variable(solver, powers, GS_DOUBT_ARITHMETIC);
    if (action == GS_DO_SHIFT_LEFT)
        return (gs_held){.form = gs_product(at->proof, at->known, value, power)};
    value = gs_as_type(at->proof, at->known, value, type);
    gs_interval range = gs_range(solver, at->known->facts, value);
    if (!gs_is_number(solver, value) || range.low < 0)
        return (gs_held){0};
    range = (gs_interval){range.low / powers.high, range.high / powers.low};
    const gs_linear *result = gs_new_variable(solver, range, GS_DOUBT_ARITHMETIC);
    gs_define(solver, result, gs_add_scaled(solver, value, -powers.low, result));
    return (gs_held){.form = result};
}

static gs_held shifted(const word *at, gs_action action, gs_integer_type type, gs_held a, const gs_linear *distance)
{
    gs_solver *solver = &at->proof->solver;
    distance =
        gs_settled(at->proof, at->known, gs_as_type(at->proof, at->known, distance, (gs_integer_type){32, false}));
    if (!gs_is_constant(distance))
        return shift_by_variable(at, action, type, a.form, distance);
    if (distance->constant < 0 || distance->constant >= at->bits)
        return (gs_held){0};
    unsigned by = (unsigned)distance->constant;
    uint64_t possible = ~a.zeros & at->all;
    if (action == GS_DO_SHIFT_LEFT)
        return (gs_held){.form = gs_scale(solver, gs_power_of_two(by), a.form), .zeros = ~(possible << by)};
    const gs_linear *value = gs_as_type(at->proof, at->known, a.form, type);
    return (gs_held){.form = gs_quotient(at->proof, at->known, value, gs_power_of_two(by)),
                     .zeros = type.is_signed && possible >> (at->bits - 1) ? 0 : ~(possible >> by)};
}

/* All ones or none, as x >> 31 gives. */
static bool is_sign_mask(const gs_proof *proof, gs_held value)
{
    return gs_is_within(gs_rough_range(&proof->solver, value.form), (gs_interval){-1, 0});
}

static gs_held all_or_nothing(const word *at, const gs_linear *sign_mask, gs_held value)
{
    gs_held zero = {.form = gs_constant(&at->proof->solver, 0), .zeros = UINT64_MAX};
    gs_integer_type type = {at->bits, true};
    value.zeros = ~possible_bits(at, value);
    return gs_select(at->proof, at->known, gs_comparison_of(at->proof, GS_IS_EQUAL, type, sign_mask, zero.form), zero,
                     value);
}

gs_held gs_bitwise(gs_proof *proof, gs_known *known, gs_action action, gs_integer_type type, gs_held a, gs_held b)
{
    word at = {proof, known, type.bits, UINT64_MAX >> (64 - type.bits)};
    if (action == GS_DO_SHIFT_LEFT || action == GS_DO_SHIFT_RIGHT)
        return shifted(&at, action, type, a, b.form);
    if (gs_is_constant(a.form) && gs_is_constant(b.form)) {
        uint64_t x = (uint64_t)a.form->constant;
        uint64_t y = (uint64_t)b.form->constant;
        uint64_t result = action == GS_DO_AND ? x & y : action == GS_DO_OR ? x | y : x ^ y;
        return (gs_held){.form = gs_constant(&proof->solver, result)};
    }
    if (action == GS_DO_AND && (is_sign_mask(proof, a) || is_sign_mask(proof, b)))
        return is_sign_mask(proof, a) ? all_or_nothing(&at, a.form, b) : all_or_nothing(&at, b.form, a);
    if (gs_is_constant(a.form))
        return gs_bitwise(proof, known, action, type, b, a);
    gs_held result = action == GS_DO_AND ? common_bits(&at, a, b) : either_bits(&at, action, a, b);
    /* For a swizzle of many bits, the set of bits that can be set says more than its form does. */
    uint64_t possible = ~result.zeros & at.all;
    if (possible < MOST_SWIZZLED &&
        (!result.form || result.form->count > GS_MAX_TERMS / 2 ||
         (action == GS_DO_XOR && !gs_is_not_negative(&proof->solver, known->facts, result.form))))
        result.form = any_of(&at, possible, GS_DOUBT_ARITHMETIC);
    return result;
}
