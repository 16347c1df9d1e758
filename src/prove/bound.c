/* Bounds a form by Fourier-Motzkin elimination. Each row is divided by the gcd of its factors and rounded down, and
 * variables whose elimination loses no integer solution go first, as in Pugh's Omega test.
 * Dropping a row only loosens the bound, so that is what happens at every limit and every overflow. */
#include <string.h>

#include "base/hash.h"
#include "prove/linear.h"

enum {
    MAX_COLUMNS = 24,
    MAX_GATHERED_ROWS = 32,
    MAX_ROWS = 64,
    MAX_PARENTS = 6,
    MAX_FACTS_READ = 512,
    REMEMBERED_BOUNDS = 256
};

/* factors . variables + constant >= goal * (the form's value) */
typedef struct {
    gs_wide constant;
    int64_t goal;
    int64_t factors[MAX_COLUMNS];
    bool is_equality;
    uint64_t parents; /* a bit for each gathered row that it was made from */
    uint64_t hash;
} row;

typedef struct {
    const gs_fact *facts;
    const gs_linear *form;
    gs_wide bound;
} remembered;

struct gs_elimination {
    gs_solver *solver;
    uint32_t column_count, row_count, gathered_count, eliminated_count;
    uint32_t variables[MAX_COLUMNS];
    gs_interval box[MAX_COLUMNS];
    row rows[MAX_ROWS], involved[MAX_ROWS + 2];
    gs_wide bound;
    remembered memory[REMEMBERED_BOUNDS];
};

gs_interval gs_rough_range(const gs_solver *solver, const gs_linear *form)
{
    if (!form)
        return (gs_interval){-GS_UNBOUNDED, GS_UNBOUNDED};
    gs_interval sum = {form->constant, form->constant};
    for (uint32_t i = 0; i < form->count; i++) {
        int64_t factor = form->terms[i].factor;
        const gs_interval *range = &solver->variables.items[form->terms[i].variable].range;
        sum.low += factor * (factor > 0 ? range->low : range->high);
        sum.high += factor * (factor > 0 ? range->high : range->low);
    }
    return sum;
}

static gs_interval range_in_box(const gs_elimination *at, const row *one)
{
    gs_interval sum = {one->constant, one->constant};
    for (uint32_t c = 0; c < at->column_count; c++) {
        int64_t factor = one->factors[c];
        if (factor) {
            sum.low += factor * (factor > 0 ? at->box[c].low : at->box[c].high);
            sum.high += factor * (factor > 0 ? at->box[c].high : at->box[c].low);
        }
    }
    return sum;
}

/* Narrows each variable's range. The row must stay at least 0, so no term can fall more than `highest` below its own
 * maximum. */
static void narrow_box(gs_elimination *at, const row *one, gs_wide highest)
{
    for (uint32_t c = 0; c < at->column_count; c++) {
        int64_t size = one->factors[c] < 0 ? -one->factors[c] : one->factors[c];
        gs_interval *range = &at->box[c];
        if (size * (range->high - range->low) <= highest)
            continue;
        if (one->factors[c] > 0)
            range->low = range->high - gs_floor_divide(highest, size);
        else
            range->high = range->low + gs_floor_divide(highest, size);
    }
}

/* Tightens the bound or the box with the row. Returns whether the row still says more than the box does. */
static bool learn_from(gs_elimination *at, const row *one)
{
    gs_interval range = range_in_box(at, one);
    if (one->goal) {
        at->bound = gs_min(at->bound, gs_floor_divide(range.high, one->goal));
        return gs_floor_divide(range.low, one->goal) < at->bound;
    }
    if (range.high < 0)
        at->bound = -GS_UNBOUNDED;
    if (range.high < 0 || (range.low >= 0 && !one->is_equality))
        return false;
    narrow_box(at, one, range.high);
    return one->is_equality || range_in_box(at, one).low < 0;
}

static void add_row(gs_elimination *at, row *one)
{
    gs_spend(at->solver, 2);
    int64_t divisor = one->goal;
    for (uint32_t c = 0; c < at->column_count && divisor != 1; c++)
        divisor = one->factors[c] ? gs_gcd(divisor, one->factors[c]) : divisor;
    if (one->is_equality && (divisor ? one->constant % divisor : one->constant))
        at->bound = -GS_UNBOUNDED;
    if (divisor > 1) {
        one->goal /= divisor;
        one->constant = gs_floor_divide(one->constant, divisor);
        for (uint32_t c = 0; c < at->column_count; c++)
            one->factors[c] = one->factors[c] ? one->factors[c] / divisor : 0;
    }
    if (!learn_from(at, one) || !divisor)
        return;
    one->hash = (uint64_t)one->goal;
    for (uint32_t c = 0; c < at->column_count; c++)
        one->hash += (uint64_t)one->factors[c] * (UINT64_C(0x9e3779b97f4a7c15) * (c + 1) >> c);
    for (row *other = at->rows; other < at->rows + at->row_count && !one->is_equality; other++)
        if (other->hash == one->hash && other->goal == one->goal && !other->is_equality &&
            memcmp(other->factors, one->factors, at->column_count * sizeof one->factors[0]) == 0) {
            if (one->constant < other->constant)
                *other = *one;
            return;
        }
    if (at->row_count < MAX_ROWS)
        at->rows[at->row_count++] = *one;
}

static bool is_small(gs_wide value, gs_wide limit)
{
    return value <= limit && value >= -limit;
}

static void add_combination(gs_elimination *at, int64_t a_times, const row *a, int64_t b_times, const row *b)
{
    row sum = {.is_equality = a->is_equality && b->is_equality, .parents = a->parents | b->parents};
    gs_wide goal = (gs_wide)a_times * a->goal + (gs_wide)b_times * b->goal;
    gs_wide from_b = 0;
    if (__builtin_mul_overflow(a->constant, a_times, &sum.constant) ||
        __builtin_mul_overflow(b->constant, b_times, &from_b) ||
        __builtin_add_overflow(sum.constant, from_b, &sum.constant) || !is_small(sum.constant, GS_MAX_CONSTANT) ||
        !is_small(goal, GS_MAX_FACTOR))
        return;
    sum.goal = (int64_t)goal;
    for (uint32_t c = 0; c < at->column_count; c++) {
        gs_wide factor = (gs_wide)a_times * a->factors[c] + (gs_wide)b_times * b->factors[c];
        if (!is_small(factor, GS_MAX_FACTOR))
            return;
        sum.factors[c] = (int64_t)factor;
    }
    add_row(at, &sum);
}

/* Moves the rows that hold the column, and the two that its box gives, to `involved`. Returns how many. */
static uint32_t take_rows(gs_elimination *at, uint32_t column)
{
    uint32_t count = 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < at->row_count; i++) {
        if (at->rows[i].factors[column])
            at->involved[count++] = at->rows[i];
        else if (kept++ != i)
            at->rows[kept - 1] = at->rows[i];
    }
    at->row_count = kept;
    at->involved[count] = (row){.constant = -at->box[column].low};
    at->involved[count++].factors[column] = 1;
    at->involved[count] = (row){.constant = at->box[column].high};
    at->involved[count++].factors[column] = -1;
    return count;
}

/* Chernikov's rule, for the rows: one with too many parents follows from others. */
static bool is_redundant(const gs_elimination *at, const row *a, const row *b)
{
    uint32_t count = (uint32_t)__builtin_popcountll(a->parents | b->parents);
    return count > MAX_PARENTS || count > at->eliminated_count + 1;
}

static void eliminate(gs_elimination *at, uint32_t column)
{
    at->eliminated_count++;
    uint32_t count = take_rows(at, column);
    for (const row *lower = at->involved; lower < at->involved + count; lower++)
        for (const row *upper = at->involved; upper < at->involved + count && lower->factors[column] > 0; upper++)
            if (upper->factors[column] < 0 && !is_redundant(at, lower, upper)) {
                int64_t common = gs_gcd(lower->factors[column], upper->factors[column]);
                add_combination(at, -upper->factors[column] / common, lower, lower->factors[column] / common, upper);
            }
}

/* An equality that gives one variable in terms of the others replaces it. Any other becomes two rows. */
static void use_equality(gs_elimination *at, uint32_t index)
{
    row equality = at->rows[index];
    uint32_t column = MAX_COLUMNS;
    at->rows[index] = at->rows[--at->row_count];
    for (uint32_t c = 0; c < at->column_count; c++)
        if ((equality.factors[c] == 1 || equality.factors[c] == -1) &&
            (column == MAX_COLUMNS || at->variables[c] > at->variables[column]))
            column = c;
    if (column == MAX_COLUMNS) {
        add_combination(at, 1, &equality, 0, &(row){0});
        add_combination(at, -1, &equality, 0, &(row){0});
        return;
    }
    at->eliminated_count++;
    uint32_t count = take_rows(at, column);
    for (const row *one = at->involved; one < at->involved + count; one++)
        add_combination(at, 1, one, -one->factors[column] * equality.factors[column], &equality);
}

/* Returns MAX_COLUMNS if no row is left. */
static uint32_t cheapest_column(const gs_elimination *at)
{
    uint32_t best = MAX_COLUMNS;
    uint32_t best_cost = UINT32_MAX;
    for (uint32_t c = 0; c < at->column_count; c++) {
        uint32_t counts[2] = {0};
        bool has_large[2] = {false};
        for (const row *one = at->rows; one < at->rows + at->row_count; one++)
            if (one->factors[c]) {
                counts[one->factors[c] > 0]++;
                has_large[one->factors[c] > 0] |= one->factors[c] > 1 || one->factors[c] < -1;
            }
        bool is_exact = !has_large[0] || !has_large[1] || at->box[c].low == at->box[c].high;
        uint32_t cost = counts[0] * counts[1] + (is_exact ? 0 : MAX_ROWS * MAX_ROWS);
        if (counts[0] + counts[1] && cost < best_cost) {
            best = c;
            best_cost = cost;
        }
    }
    return best;
}

static uint32_t column_of(const gs_elimination *at, uint32_t variable)
{
    uint32_t column = 0;
    while (column < at->column_count && at->variables[column] != variable)
        column++;
    return column;
}

static void gather(gs_elimination *at, const gs_linear *form, int64_t goal, bool is_equality)
{
    uint32_t missing = 0;
    for (uint32_t i = 0; i < form->count; i++)
        missing += column_of(at, form->terms[i].variable) == at->column_count;
    if (at->column_count + missing > MAX_COLUMNS || at->row_count >= MAX_GATHERED_ROWS)
        return;
    row one = {.constant = form->constant, .goal = goal, .is_equality = is_equality};
    one.parents = is_equality ? 0 : UINT64_C(1) << at->gathered_count++ % 64;
    for (uint32_t i = 0; i < form->count; i++) {
        uint32_t column = column_of(at, form->terms[i].variable);
        if (column == at->column_count) {
            at->variables[at->column_count++] = form->terms[i].variable;
            at->box[column] = at->solver->variables.items[form->terms[i].variable].range;
        }
        one.factors[column] = form->terms[i].factor;
    }
    add_row(at, &one);
}

static bool is_related(const gs_elimination *at, const gs_linear *form, uint64_t kin)
{
    for (uint32_t i = 0; i < form->count; i++)
        if (kin ? at->solver->variables.items[form->terms[i].variable].kin & kin
                : column_of(at, form->terms[i].variable) < at->column_count)
            return true;
    return false;
}

/* Gathers the most relevant facts first: those that share a variable with the rows so far, and then those whose
 * variables are defined by such a one. */
static void gather_facts(gs_elimination *at, const gs_fact *facts)
{
    bool is_taken[MAX_FACTS_READ] = {false};
    uint32_t defined = 0;
    uint64_t kin = 0;
    for (int idle_rounds = 0; idle_rounds < 2;) {
        uint32_t columns = at->column_count;
        uint32_t index = 0;
        for (const gs_fact *fact = facts; fact && index < MAX_FACTS_READ; fact = fact->older, index++)
            if (!is_taken[index] && is_related(at, fact->form, idle_rounds ? kin : 0)) {
                is_taken[index] = true;
                gather(at, fact->form, 0, fact->kind == GS_ZERO);
            }
        gs_spend(at->solver, index / 8);
        for (; defined < columns; defined++) {
            kin |= UINT64_C(1) << at->variables[defined] % 64;
            const gs_fact *fact = at->solver->variables.items[at->variables[defined]].definition;
            for (; fact; fact = fact->older)
                gather(at, fact->form, 0, false);
        }
        idle_rounds = at->column_count == columns ? idle_rounds + 1 : 0;
    }
}

static gs_wide solve(gs_elimination *at, const gs_fact *facts, const gs_linear *form)
{
    at->column_count = at->row_count = at->gathered_count = at->eliminated_count = 0;
    at->bound = GS_UNBOUNDED;
    gather(at, form, 1, false);
    gather_facts(at, facts);
    for (uint32_t i = 0; i < at->row_count && at->bound > -GS_UNBOUNDED;) {
        bool is_equality = at->rows[i].is_equality;
        if (is_equality)
            use_equality(at, i);
        i = is_equality ? 0 : i + 1;
    }
    for (uint32_t column; at->bound > -GS_UNBOUNDED && (column = cheapest_column(at)) != MAX_COLUMNS;)
        eliminate(at, column);
    return at->bound;
}

gs_wide gs_upper_bound(gs_solver *solver, const gs_fact *facts, const gs_linear *form)
{
    if (!gs_is_number(solver, form) || !form->count || solver->is_probing)
        return gs_rough_range(solver, form).high;
    if (!solver->elimination) {
        solver->elimination = GS_NEW(&solver->arena, gs_elimination, 1);
        solver->elimination->solver = solver;
    }
    const gs_linear *terms = gs_shift(solver, form, -form->constant);
    int64_t unit = gs_content(terms);
    terms = unit > 1 ? gs_divide_exactly(solver, terms, unit) : terms;
    uint64_t hash = (uintptr_t)facts;
    for (uint32_t i = 0; i < terms->count; i++)
        hash = gs_hash_word(hash + terms->terms[i].variable) + (uint64_t)terms->terms[i].factor;
    remembered *known = &solver->elimination->memory[gs_hash_word(hash) % REMEMBERED_BOUNDS];
    if (known->facts != facts || !gs_same_form(known->form, terms))
        *known = (remembered){facts, terms, solve(solver->elimination, facts, terms)};
    return known->bound < gs_rough_range(solver, terms).low ? -GS_UNBOUNDED : known->bound * unit + form->constant;
}

gs_interval gs_range_within(gs_solver *solver, const gs_fact *facts, const gs_linear *form, gs_interval wanted)
{
    gs_interval range = gs_rough_range(solver, form);
    if (!gs_is_number(solver, form) || solver->is_probing)
        return range;
    gs_interval narrowed = range;
    if (range.high > wanted.high)
        narrowed.high = gs_min(range.high, gs_upper_bound(solver, facts, form));
    if (range.low < wanted.low)
        narrowed.low = gs_max(range.low, -gs_upper_bound(solver, facts, gs_scale(solver, -1, form)));
    /* The facts contradict each other, so the path cannot happen and any answer is valid. Pick one inside `wanted`. */
    gs_wide any = wanted.low > wanted.high ? 0 : gs_max(gs_min(0, wanted.high), wanted.low);
    return narrowed.low <= narrowed.high ? narrowed : (gs_interval){any, any};
}

gs_interval gs_range(gs_solver *solver, const gs_fact *facts, const gs_linear *form)
{
    return gs_range_within(solver, facts, form, (gs_interval){GS_UNBOUNDED, -GS_UNBOUNDED});
}

bool gs_is_not_negative(gs_solver *solver, const gs_fact *facts, const gs_linear *form)
{
    return gs_range_within(solver, facts, form, (gs_interval){0, GS_UNBOUNDED}).low >= 0;
}
