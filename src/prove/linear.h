/* linear.h: linear forms over bounded integer variables, and what is known about them on one path. Forms never
 * change. NULL is the unknown form: overflow gives it, and so does any operation on it. */
#ifndef GS_PROVE_LINEAR_H
#define GS_PROVE_LINEAR_H
#include "prove/prove.h"

__extension__ typedef __int128 gs_wide;

/* With these limits, and variables within 2^64, no sum of terms overflows a gs_wide. */
enum { GS_MAX_TERMS = 12 };
#define GS_MAX_FACTOR (INT64_C(1) << 56)
#define GS_MAX_CONSTANT ((gs_wide)1 << 100)
#define GS_UNBOUNDED ((gs_wide)1 << 126)

typedef struct {
    int64_t factor;
    uint32_t variable;
} gs_term;

typedef struct {
    gs_wide constant;
    uint32_t count;
    gs_term terms[]; /* in the order of their variables */
} gs_linear;

typedef struct {
    gs_wide low, high;
} gs_interval;

typedef struct gs_fact {
    const struct gs_fact *older;
    const gs_linear *form;
    enum { GS_NOT_NEGATIVE, GS_ZERO, GS_NOT_ZERO } kind; /* the last only while probing */
    uint32_t depth;
} gs_fact;

/* A variable is made on one path, and its range and definition hold only on that path and its continuations. */
typedef struct {
    gs_interval range;
    const gs_fact *definition;
    uint64_t kin; /* a bit for it, and for each variable that its definition leads to */
    gs_doubt cause;
    const gs_linear *dividend; /* if it is a quotient */
    gs_wide divisor;
} gs_variable;

/* A result that has been given a variable, so that computing it again gives the same one. */
typedef struct gs_naming {
    const struct gs_naming *older;
    const gs_linear *operand, *result;
    gs_wide operation;
    uint32_t depth;
} gs_naming;

typedef struct {
    const gs_fact *facts;
    const gs_naming *namings;
} gs_known;

typedef struct gs_elimination gs_elimination;

typedef struct {
    gs_arena arena;
    GS_VECTOR(gs_variable) variables;
    uint32_t address_count; /* the first variables stand for objects' addresses, and appear in no fact */
    /* A probe looks at a loop only to guess about it, so it assumes that nothing wraps around. */
    bool is_probing;
    int64_t effort_left;
    jmp_buf *on_giving_up;
    gs_elimination *elimination;
} gs_solver;

/* linear.c */
void gs_spend(gs_solver *solver, int64_t effort);
gs_wide gs_floor_divide(gs_wide dividend, gs_wide divisor);
int64_t gs_gcd(int64_t a, int64_t b);
const gs_linear *gs_constant(gs_solver *solver, gs_wide constant);
const gs_linear *gs_from_terms(gs_solver *solver, const gs_term *terms, uint32_t count, gs_wide constant);
/* a + factor * b */
const gs_linear *gs_add_scaled(gs_solver *solver, const gs_linear *a, gs_wide factor, const gs_linear *b);
const gs_linear *gs_scale(gs_solver *solver, gs_wide factor, const gs_linear *form);
const gs_linear *gs_shift(gs_solver *solver, const gs_linear *form, gs_wide by);
/* Returns NULL unless the divisor divides every number in the form. */
const gs_linear *gs_divide_exactly(gs_solver *solver, const gs_linear *form, int64_t divisor);
const gs_linear *gs_substitute(gs_solver *solver, const gs_linear *form, uint32_t variable, const gs_linear *value);
/* The terms whose variables are below `end`, and the constant. */
const gs_linear *gs_terms_below(gs_solver *solver, const gs_linear *form, uint32_t end);
int64_t gs_factor_of(const gs_linear *form, uint32_t variable);
bool gs_same_form(const gs_linear *a, const gs_linear *b);
/* The gcd of the factors and the constant; 0 for the form 0. */
int64_t gs_content(const gs_linear *form);
gs_doubt gs_cause_of(const gs_solver *solver, const gs_linear *form);

/* Makes a variable, and returns its form; or a constant if the range leaves no choice. */
const gs_linear *gs_new_variable(gs_solver *solver, gs_interval range, gs_doubt cause);
/* A multiple of `unit` within the range. */
const gs_linear *gs_new_multiple(gs_solver *solver, int64_t unit, gs_interval range, gs_doubt cause);
/* Adds `form >= 0` to the definition of the variable in `made`, which one of those two has just returned. */
void gs_define(gs_solver *solver, const gs_linear *made, const gs_linear *form);
void gs_add_fact(gs_solver *solver, const gs_fact **facts, const gs_linear *form, int kind);

/* bound.c. Where the facts contradict each other, any answer is true. */
gs_interval gs_rough_range(const gs_solver *solver, const gs_linear *form);
/* May be -GS_UNBOUNDED, if the facts contradict each other. */
gs_wide gs_upper_bound(gs_solver *solver, const gs_fact *facts, const gs_linear *form);
gs_interval gs_range(gs_solver *solver, const gs_fact *facts, const gs_linear *form);
/* Like gs_range, but works only as hard as it must to show that the form is within `wanted`. */
gs_interval gs_range_within(gs_solver *solver, const gs_fact *facts, const gs_linear *form, gs_interval wanted);
bool gs_is_not_negative(gs_solver *solver, const gs_fact *facts, const gs_linear *form);

static inline const gs_linear *gs_add(gs_solver *solver, const gs_linear *a, const gs_linear *b)
{
    return gs_add_scaled(solver, a, 1, b);
}

static inline const gs_linear *gs_subtract(gs_solver *solver, const gs_linear *a, const gs_linear *b)
{
    return gs_add_scaled(solver, a, -1, b);
}

static inline bool gs_is_constant(const gs_linear *form)
{
    return form && !form->count;
}

static inline bool gs_is_below(const gs_linear *form, uint32_t end)
{
    return form && (!form->count || form->terms[form->count - 1].variable < end);
}

static inline bool gs_has_address(const gs_solver *solver, const gs_linear *form)
{
    return form && form->count && form->terms[0].variable < solver->address_count;
}

static inline bool gs_is_number(const gs_solver *solver, const gs_linear *form)
{
    return form && !gs_has_address(solver, form);
}

static inline bool gs_is_within(gs_interval range, gs_interval outer)
{
    return range.low >= outer.low && range.high <= outer.high;
}

static inline gs_wide gs_min(gs_wide a, gs_wide b)
{
    return a < b ? a : b;
}

static inline gs_wide gs_max(gs_wide a, gs_wide b)
{
    return a > b ? a : b;
}

static inline gs_wide gs_power_of_two(unsigned exponent)
{
    return (gs_wide)1 << exponent;
}
#endif
