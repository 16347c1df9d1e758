/* Integer arithmetic on forms. What is not linear gets a variable of its own, with what is known about it. */
#include "prove/proof.h"

enum { MAX_NAMINGS_READ = 256, LEAST_MAGIC_FACTOR = 1 << 6 };

static const gs_linear *recall(gs_proof *proof, const gs_known *known, const gs_linear *operand, gs_wide operation)
{
    const gs_naming *naming = known->namings;
    for (int i = 0; naming && i < MAX_NAMINGS_READ; naming = naming->older, i++)
        if (naming->operation == operation && gs_same_form(naming->operand, operand))
            return naming->result;
    gs_spend(&proof->solver, 1);
    return NULL;
}

/* Caches a result. `operation` is a divisor, or negative for a conversion to a type. */
static const gs_linear *name(gs_proof *proof, gs_known *known, const gs_linear *operand, gs_wide operation,
                             const gs_linear *result)
{
    gs_naming *naming = GS_NEW(&proof->solver.arena, gs_naming, 1);
    *naming = (gs_naming){known->namings, operand, result, operation, known->namings ? known->namings->depth + 1 : 1};
    known->namings = naming;
    return result;
}

static void note_product(gs_proof *proof, const gs_linear *form)
{
    if (form && form->count && form->terms[form->count - 1].variable > proof->newest_in_product)
        proof->newest_in_product = form->terms[form->count - 1].variable;
}

static gs_doubt cause_of_either(const gs_solver *solver, const gs_linear *a, const gs_linear *b)
{
    return (gs_doubt)gs_max(gs_cause_of(solver, a), gs_cause_of(solver, b));
}

/* Compilers divide x by d as x * m >> s, where m is 2^s / d rounded up. Returns d if that is so for this x, else 0. */
static gs_wide hidden_divisor(gs_proof *proof, const gs_known *known, const gs_linear *dividend, gs_wide divisor)
{
    gs_solver *solver = &proof->solver;
    int64_t factor = dividend ? gs_content(dividend) : 0;
    if (factor < LEAST_MAGIC_FACTOR || factor >= divisor || !(divisor % factor))
        return 0;
    gs_wide hidden = divisor / factor + 1;
    gs_interval exact = {0, (divisor - 1) / (hidden * factor - divisor)};
    gs_interval range = gs_range_within(solver, known->facts, gs_divide_exactly(solver, dividend, factor), exact);
    return solver->is_probing || gs_is_within(range, exact) ? hidden : 0;
}

static const gs_linear *quotient_by_magic(gs_proof *proof, gs_known *known, const gs_linear *dividend, gs_wide divisor)
{
    gs_solver *solver = &proof->solver;
    gs_wide hidden = hidden_divisor(proof, known, dividend, divisor);
    /* (x / a + y) / b is (x + a * y) / (a * b). */
    const gs_term *newest = &dividend->terms[dividend->count - 1];
    gs_variable inner = solver->variables.items[newest->variable];
    if (!hidden && newest->factor == 1 && inner.dividend && inner.divisor <= GS_MAX_FACTOR / divisor) {
        const gs_linear *rest = gs_terms_below(solver, dividend, newest->variable);
        dividend = gs_add_scaled(solver, inner.dividend, inner.divisor, rest);
        hidden = hidden_divisor(proof, known, dividend, inner.divisor * divisor);
    }
    return hidden ? gs_quotient(proof, known, gs_divide_exactly(solver, dividend, gs_content(dividend)), hidden) : NULL;
}

static const gs_linear *new_quotient(gs_proof *proof, gs_known *known, const gs_linear *dividend, gs_wide divisor)
{
    gs_solver *solver = &proof->solver;
    const gs_linear *quotient = recall(proof, known, dividend, divisor);
    if (quotient)
        return quotient;
    gs_interval range = gs_range(solver, known->facts, dividend);
    range = (gs_interval){gs_floor_divide(range.low, divisor), gs_floor_divide(range.high, divisor)};
    quotient = gs_new_variable(solver, range, gs_cause_of(solver, dividend));
    if (quotient && quotient->count) {
        const gs_linear *remainder = gs_add_scaled(solver, dividend, -divisor, quotient);
        gs_define(solver, quotient, remainder);
        gs_define(solver, quotient, gs_shift(solver, gs_scale(solver, -1, remainder), divisor - 1));
        solver->variables.items[quotient->terms[0].variable].dividend = dividend;
        solver->variables.items[quotient->terms[0].variable].divisor = divisor;
    }
    return name(proof, known, dividend, divisor, quotient);
}

/* Whole multiples of the divisor are taken out first, so that 32 * block + thread and thread share a variable. */
const gs_linear *gs_quotient(gs_proof *proof, gs_known *known, const gs_linear *dividend, gs_wide divisor)
{
    gs_solver *solver = &proof->solver;
    if (!gs_is_number(solver, dividend))
        return NULL;
    if (!dividend->count)
        return gs_constant(solver, gs_floor_divide(dividend->constant, divisor));
    const gs_linear *by_magic = quotient_by_magic(proof, known, dividend, divisor);
    if (by_magic)
        return by_magic;
    gs_term whole[GS_MAX_TERMS];
    gs_term rest[GS_MAX_TERMS];
    uint32_t whole_count = 0;
    uint32_t rest_count = 0;
    int64_t common = 0;
    for (const gs_term *term = dividend->terms; term < dividend->terms + dividend->count; term++) {
        if (term->factor % divisor) {
            rest[rest_count++] = *term;
            common = gs_gcd(common, term->factor);
        } else {
            whole[whole_count++] = (gs_term){(int64_t)(term->factor / divisor), term->variable};
        }
    }
    /* A multiplication by a magic number keeps its constant, so that it can still be recognised. */
    bool keeps_constant = common >= LEAST_MAGIC_FACTOR && divisor % common && !(dividend->constant % common);
    gs_wide carried = keeps_constant ? 0 : gs_floor_divide(dividend->constant, divisor);
    const gs_linear *taken_out = gs_from_terms(solver, whole, whole_count, carried);
    if (!rest_count)
        return taken_out;
    common = gs_gcd(common, (int64_t)(divisor % common));
    for (uint32_t i = 0; i < rest_count; i++)
        rest[i].factor /= common;
    dividend = gs_from_terms(solver, rest, rest_count, gs_floor_divide(dividend->constant - carried * divisor, common));
    return gs_add(solver, taken_out, new_quotient(proof, known, dividend, divisor / common));
}

const gs_linear *gs_remainder(gs_proof *proof, gs_known *known, const gs_linear *dividend, gs_wide divisor)
{
    gs_solver *solver = &proof->solver;
    while (gs_has_address(solver, dividend)) {
        if (divisor & (divisor - 1) || !gs_is_aligned(proof, dividend->terms[0], divisor))
            return gs_new_variable(solver, (gs_interval){0, divisor - 1}, GS_DOUBT_ARITHMETIC);
        dividend = gs_from_terms(solver, dividend->terms + 1, dividend->count - 1, dividend->constant);
    }
    const gs_linear *rest = gs_add_scaled(solver, dividend, -divisor, gs_quotient(proof, known, dividend, divisor));
    return rest ? rest : gs_new_variable(solver, (gs_interval){0, divisor - 1}, gs_cause_of(solver, dividend));
}

/* The operations of namings for a form that may have wrapped around 64 bits. */
enum { AS_SIGNED = -1, AS_UNSIGNED = -2 };

const gs_linear *gs_with_wrapped_names(gs_proof *proof, const gs_known *known, const gs_linear *form)
{
    gs_solver *solver = &proof->solver;
    for (const gs_naming *naming = known->namings; naming && form; naming = naming->older) {
        gs_spend(solver, 1);
        if ((naming->operation != AS_SIGNED && naming->operation != AS_UNSIGNED) || naming->operand->count < 2)
            continue;
        const gs_term *last = &naming->operand->terms[naming->operand->count - 1];
        int64_t times = gs_factor_of(form, last->variable) / last->factor;
        const gs_linear *rest = times ? gs_add_scaled(solver, form, -times, naming->operand) : NULL;
        if (rest && rest->count + naming->operand->count == form->count)
            form = gs_add_scaled(solver, rest, times, naming->result);
    }
    return form;
}

const gs_linear *gs_as_type(gs_proof *proof, gs_known *known, const gs_linear *form, gs_integer_type type)
{
    gs_solver *solver = &proof->solver;
    gs_interval whole = gs_range_of_type(type);
    if (!form)
        return gs_new_variable(solver, whole, GS_DOUBT_ARITHMETIC);
    if (solver->is_probing && form->count)
        return form;
    gs_interval range = gs_range_within(solver, known->facts, form, whole);
    gs_wide modulus = gs_power_of_two(type.bits);
    gs_wide wraps = gs_floor_divide(range.low - whole.low, modulus);
    if (range.high - wraps * modulus <= whole.high)
        return gs_shift(solver, form, -wraps * modulus);
    if (gs_has_address(solver, form))
        return NULL;
    if (type.bits < 64)
        return gs_shift(solver, gs_remainder(proof, known, gs_shift(solver, form, -whole.low), modulus), whole.low);
    gs_wide operation = type.is_signed ? AS_SIGNED : AS_UNSIGNED;
    const gs_linear *named = recall(proof, known, form, operation);
    return named ? named
                 : name(proof, known, form, operation, gs_new_variable(solver, whole, gs_cause_of(solver, form)));
}

const gs_linear *gs_settled(gs_proof *proof, const gs_known *known, const gs_linear *form)
{
    if (gs_is_constant(form))
        return form;
    gs_interval range = gs_range(&proof->solver, known->facts, form);
    if (range.low == range.high)
        return gs_constant(&proof->solver, range.low);
    note_product(proof, form);
    return form;
}

static int64_t lowest_bit(int64_t content)
{
    return content ? (int64_t)gs_min(content & -content, 1 << 12) : 1;
}

/* The planes that touch a product at the corners of its ranges are McCormick's envelope. */
const gs_linear *gs_product(gs_proof *proof, gs_known *known, const gs_linear *a, const gs_linear *b)
{
    gs_solver *solver = &proof->solver;
    a = gs_is_constant(b) ? a : gs_settled(proof, known, a);
    b = gs_is_constant(a) ? b : gs_settled(proof, known, b);
    if (gs_is_constant(a) || gs_is_constant(b))
        return gs_is_constant(a) ? gs_scale(solver, a->constant, b) : gs_scale(solver, b->constant, a);
    gs_note_pivotal_factor(proof, a, b);
    gs_interval x = gs_range(solver, known->facts, a);
    gs_interval y = gs_range(solver, known->facts, b);
    gs_interval small = {-gs_power_of_two(62), gs_power_of_two(62)};
    if (!gs_is_number(solver, a) || !gs_is_number(solver, b) || !gs_is_within(x, small) || !gs_is_within(y, small))
        return NULL;
    gs_interval range = {gs_min(gs_min(x.low * y.low, x.low * y.high), gs_min(x.high * y.low, x.high * y.high)),
                         gs_max(gs_max(x.low * y.low, x.low * y.high), gs_max(x.high * y.low, x.high * y.high))};
    const gs_linear *product = gs_new_multiple(solver, lowest_bit(gs_content(a)) * lowest_bit(gs_content(b)), range,
                                               (gs_doubt)gs_max(GS_DOUBT_ARITHMETIC, cause_of_either(solver, a, b)));
    for (int corner = 0; corner < 4; corner++) {
        gs_wide at_x = corner & 1 ? x.high : x.low;
        gs_wide at_y = corner & 2 ? y.high : y.low;
        const gs_linear *above = gs_add_scaled(solver, gs_add_scaled(solver, product, -at_y, a), -at_x, b);
        gs_define(solver, product, gs_scale(solver, corner % 3 ? -1 : 1, gs_shift(solver, above, at_x * at_y)));
    }
    return product;
}

static const gs_linear *extreme(gs_proof *proof, const gs_known *known, int sign, const gs_linear *a,
                                const gs_linear *b)
{
    gs_solver *solver = &proof->solver;
    a = gs_scale(solver, sign, a); /* now the greater is wanted */
    b = gs_scale(solver, sign, b);
    gs_note_pivotal(proof, gs_subtract(solver, a, b));
    gs_interval lead = gs_range(solver, known->facts, gs_subtract(solver, a, b));
    if (lead.low >= 0 || lead.high <= 0)
        return gs_scale(solver, sign, lead.low >= 0 ? a : b);
    if (!gs_is_number(solver, a) || !gs_is_number(solver, b))
        return NULL;
    gs_interval x = gs_range(solver, known->facts, a);
    gs_interval y = gs_range(solver, known->facts, b);
    const gs_linear *greater =
        gs_new_multiple(solver, lowest_bit(gs_gcd(gs_content(a), gs_content(b))),
                        (gs_interval){gs_max(x.low, y.low), gs_max(x.high, y.high)}, cause_of_either(solver, a, b));
    gs_define(solver, greater, gs_subtract(solver, greater, a));
    gs_define(solver, greater, gs_subtract(solver, greater, b));
    gs_define(solver, greater, gs_shift(solver, gs_subtract(solver, a, greater), -lead.low));
    gs_define(solver, greater, gs_shift(solver, gs_subtract(solver, b, greater), lead.high));
    return gs_scale(solver, sign, greater);
}

/* These round towards zero, so they agree with a floor only for a dividend that is not negative. */
static const gs_linear *divide(gs_proof *proof, gs_known *known, bool wants_remainder, const gs_linear *a,
                               const gs_linear *b)
{
    gs_solver *solver = &proof->solver;
    b = gs_settled(proof, known, b);
    gs_note_pivotal(proof, b);
    gs_interval y = gs_range(solver, known->facts, b);
    if (!a || y.low < 1)
        return NULL;
    if (gs_is_constant(a) && gs_is_constant(b))
        return gs_constant(solver, wants_remainder ? a->constant % y.low : a->constant / y.low);
    if (gs_is_constant(b) && (solver->is_probing || gs_is_not_negative(solver, known->facts, a)))
        return wants_remainder ? gs_remainder(proof, known, a, y.low) : gs_quotient(proof, known, a, y.low);
    gs_interval x = gs_range(solver, known->facts, a);
    gs_interval range = {x.low / (x.low < 0 ? y.low : y.high), x.high / (x.high < 0 ? y.high : y.low)};
    if (wants_remainder)
        range = (gs_interval){gs_max(gs_min(x.low, 0), 1 - y.high), gs_min(gs_max(x.high, 0), y.high - 1)};
    const gs_linear *result =
        gs_new_variable(solver, range, (gs_doubt)gs_max(GS_DOUBT_ARITHMETIC, cause_of_either(solver, a, b)));
    if (wants_remainder)
        gs_define(solver, result, gs_shift(solver, gs_subtract(solver, b, result), -1));
    if (x.low >= 0)
        gs_define(solver, result, gs_add_scaled(solver, a, wants_remainder ? -1 : -y.low, result));
    return result;
}

/* A factor near 2^64 is too large for a form, but may be a magic number. */
static const gs_linear *high_half(gs_proof *proof, gs_known *known, unsigned bits, const gs_linear *a,
                                  const gs_linear *b)
{
    gs_solver *solver = &proof->solver;
    const gs_linear *product = gs_product(proof, known, a, b);
    if (product || !gs_is_number(solver, a) || !gs_is_constant(b) || b->constant < 0)
        return gs_quotient(proof, known, product, gs_power_of_two(bits));
    gs_interval x = gs_range(solver, known->facts, a);
    if (x.low < 0 || x.high > INT64_MAX / 2)
        return NULL;
    return gs_new_variable(solver, (gs_interval){x.low * b->constant >> bits, x.high * b->constant >> bits},
                           GS_DOUBT_ARITHMETIC);
}

const gs_linear *gs_calculate(gs_proof *proof, gs_known *known, gs_action action, gs_integer_type type,
                              const gs_linear *a, const gs_linear *b)
{
    if (action == GS_DO_MULTIPLY && gs_is_constant(a) && gs_is_constant(b))
        return gs_constant(&proof->solver, (int64_t)((uint64_t)a->constant * (uint64_t)b->constant));
    if (action == GS_DO_MULTIPLY)
        return gs_product(proof, known, a, b);
    a = gs_as_type(proof, known, a, type);
    b = gs_as_type(proof, known, b, type);
    if (action == GS_DO_MULTIPLY_HIGH)
        return high_half(proof, known, type.bits, a, b);
    if (action == GS_DO_MIN || action == GS_DO_MAX)
        return extreme(proof, known, action == GS_DO_MAX ? 1 : -1, a, b);
    return divide(proof, known, action == GS_DO_REMAINDER, a, b);
}
