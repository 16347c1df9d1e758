/* Each step that a test needs becomes one or two variables of type long. The host widens an interval that it cannot
 * follow. This code mostly gives up instead, since the checked loop is always there to run.
 *
 * Sums and products are left as they come, so they are right only modulo their type. They are fitted to it where their
 * order matters. An empty interval, of code that is not reached, gives meaningless results, but never a trap. */
#include "clc/prove/ranges.h"

#include <inttypes.h>

/* Magnitudes, as powers of two. A 64-bit value must be within the first, so that there is room to compute. */
enum { WIDE_BITS = 58, MOST_BITS = 62, ID_BITS = 48, INT_BITS = 32, SHORT_BITS = 16 };

typedef struct {
    const char *low, *high; /* the same string if there is one value. NULL for the type's limit */
    unsigned bits;          /* no value is beyond 2 to this power */
    bool is_natural, fits_type, is_constant;
    int64_t constant;
} range;

typedef struct {
    const gs_proof_step *steps;
    const gs_loop_entry *entry;
    range *ranges;
    bool *is_written;
    gs_text code;
    unsigned names;
} writer;

static range unfitted(writer *out, uint16_t index);

static unsigned most(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

static bool is_bounded(range value)
{
    return value.low && value.high;
}

static bool is_exact(range value)
{
    return value.low && value.low == value.high;
}

static const char *define(writer *out, const char *expression)
{
    gs_text_printf(&out->code, "long gpusan_t%u = %s; ", out->names, expression);
    return GS_CLC_FORMAT("gpusan_t%u", out->names++);
}

static void require(writer *out, const char *condition)
{
    gs_text_printf(&out->code, "if (__builtin_expect(!(%s), 0)) break; ", condition);
}

static range constant(int64_t value)
{
    const char *text = GS_CLC_FORMAT("(long)%" PRIu64 "UL", (uint64_t)value);
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    unsigned bits = 0;
    while (bits < MOST_BITS + 1 && magnitude > UINT64_C(1) << bits)
        bits++;
    return (range){text, text, bits, .is_natural = value >= 0, .is_constant = true, .constant = value};
}

/* For a type of at most 32 bits. */
static range limits_of(const gs_proof_step *step)
{
    int64_t count = INT64_C(1) << step->bits;
    return (range){constant(step->is_signed ? -count / 2 : 0).low,
                   constant((step->is_signed ? count / 2 : count) - 1).low, step->bits - step->is_signed,
                   .is_natural = !step->is_signed, .fits_type = true};
}

static range anything(const gs_proof_step *step)
{
    bool is_natural = step->bits && !step->is_signed;
    return step->bits && step->bits <= SHORT_BITS
               ? limits_of(step)
               : (range){is_natural ? "0L" : NULL, .is_natural = is_natural, .fits_type = true};
}

static const char *type_name(const gs_proof_step *step)
{
    static const char *const names[] = {"char", "short", "int", "long"};
    return GS_CLC_FORMAT("%s%s", step->is_signed ? "" : "u", names[__builtin_ctz(step->bits / 8)]);
}

static range made_natural(writer *out, range value)
{
    if (!value.is_natural)
        require(out, GS_CLC_FORMAT("%s >= 0", value.low));
    value.is_natural = true;
    return value;
}

static range limited(writer *out, range value, unsigned bits)
{
    if (value.bits > bits)
        require(out, GS_CLC_FORMAT("%s >= -(1L << %u) && %s < 1L << %u", value.low, bits, value.high, bits));
    value.bits = value.bits > bits ? bits : value.bits;
    return value;
}

/* Programs let unsigned and short numbers wrap on purpose. */
static range wrapped(writer *out, range value, const gs_proof_step *step)
{
    range whole = limits_of(step);
    if (is_exact(value)) {
        whole.low = whole.high = define(out, GS_CLC_FORMAT("(%s)%s", type_name(step), value.low));
        return whole;
    }
    const char *fits =
        define(out, GS_CLC_FORMAT("(%s >= %s) & (%s <= %s)", value.low, whole.low, value.high, whole.high));
    whole.low = define(out, GS_CLC_FORMAT("%s ? %s : %s", fits, value.low, whole.low));
    whole.high = define(out, GS_CLC_FORMAT("%s ? %s : %s", fits, value.high, whole.high));
    return whole;
}

static range fitted(writer *out, uint16_t index)
{
    const gs_proof_step *step = &out->steps[index];
    range value = unfitted(out, index);
    if (value.fits_type)
        return value;
    if (step->bits > INT_BITS)
        value = limited(out, step->is_signed ? value : made_natural(out, value), WIDE_BITS);
    else if (value.bits + step->is_signed >= step->bits || !(value.is_natural || step->is_signed))
        value =
            step->bits == INT_BITS && step->is_signed
                ? limited(out, (range){value.low, value.high, MOST_BITS, .is_natural = value.is_natural}, INT_BITS - 1)
                : wrapped(out, value, step);
    value.fits_type = true;
    return out->ranges[index] = value;
}

/* For a step that needs its operand only modulo its own type. */
static range operand(writer *out, const gs_proof_step *step, uint16_t index)
{
    range value = unfitted(out, index);
    return out->steps[index].bits < step->bits || value.bits >= MOST_BITS ? fitted(out, index) : value;
}

/* `sign` takes a cast, so that nothing can overflow. */
static const char *compute(writer *out, const char *a, const char *sign, const char *b)
{
    return define(out, GS_CLC_FORMAT("%s %s %s", a, sign, b));
}

static range by_ends(writer *out, range a, const char *sign, range b, unsigned bits)
{
    range result = {compute(out, a.low, sign, b.low), .bits = bits, .is_natural = a.is_natural && b.is_natural};
    result.high = is_exact(a) && is_exact(b) ? result.low : compute(out, a.high, sign, b.high);
    return result;
}

static range reversed(range value)
{
    return (range){value.high, value.low, .bits = value.bits};
}

/* `sign` is '<' for the lesser. An absent end is one that loses, or else one that wins. */
static const char *pick(writer *out, const char *a, char sign, const char *b, bool absent_wins)
{
    if (!a || !b || a == b)
        return absent_wins && a != b ? NULL : a ? a : b;
    return define(out, GS_CLC_FORMAT("%s %c %s ? %s : %s", a, sign, b, a, b));
}

static range choose(writer *out, range a, range b, char low_sign, char high_sign)
{
    range result = {pick(out, a.low, low_sign, b.low, low_sign == '<'), .bits = most(a.bits, b.bits),
                    .fits_type = true};
    result.high = is_exact(a) && is_exact(b) && low_sign == high_sign
                      ? result.low
                      : pick(out, a.high, high_sign, b.high, high_sign == '>');
    result.is_natural = low_sign == '<' ? a.is_natural && b.is_natural : a.is_natural || b.is_natural;
    return result;
}

static range multiply(writer *out, range a, range b)
{
    if (a.bits < b.bits)
        return multiply(out, b, a);
    if (a.bits + b.bits > MOST_BITS) {
        b = limited(out, b, INT_BITS);
        a = limited(out, a, MOST_BITS - b.bits);
    }
    range product = by_ends(out, a, "* (ulong)", b, a.bits + b.bits);
    if (product.is_natural || is_exact(product) || (is_exact(b) && b.is_natural) || (is_exact(a) && a.is_natural))
        return product;
    range hull = product;
    if (!is_exact(a) && !is_exact(b)) {
        range others = by_ends(out, a, "* (ulong)", reversed(b), product.bits);
        hull = choose(out, choose(out, product, others, '<', '>'), reversed(others), '<', '>');
    }
    hull = choose(out, hull, reversed(product), '<', '>');
    hull.fits_type = false;
    return hull;
}

static range calculate(writer *out, const gs_proof_step *step)
{
    range a = operand(out, step, step->a);
    range b = is_bounded(a) ? operand(out, step, step->b) : a;
    if (!is_bounded(b))
        return anything(step);
    if (step->kind == GS_STEP_MULTIPLY)
        return multiply(out, a, b);
    bool adds = step->kind == GS_STEP_ADD;
    return by_ends(out, a, adds ? "+ (ulong)" : "- (ulong)", adds ? b : reversed(b), most(a.bits, b.bits) + 1);
}

static range convert(writer *out, const gs_proof_step *step)
{
    const gs_proof_step *source = &out->steps[step->a];
    range value = operand(out, step, step->a);
    bool holds_highest = source->bits && source->bits - source->is_signed <= step->bits - step->is_signed;
    bool holds_all = holds_highest && (step->is_signed || !source->is_signed);
    if (is_bounded(value)) {
        value.fits_type &= holds_all || (holds_highest && value.is_natural);
        return value;
    }
    return holds_all ? value : holds_highest && value.low ? made_natural(out, value) : anything(step);
}

static range shift(writer *out, const gs_proof_step *step)
{
    range count = fitted(out, step->b);
    bool is_left = step->kind == GS_STEP_SHIFT_LEFT;
    unsigned limit = step->bits < INT_BITS ? step->bits : INT_BITS;
    bool is_known = count.is_constant && (uint64_t)count.constant < limit;
    range value = is_left ? operand(out, step, step->a) : fitted(out, step->a);
    if (!is_bounded(value) && !is_left && is_known && step->bits == INT_BITS && count.constant >= SHORT_BITS)
        value = limits_of(step);
    if (!is_bounded(value) || !is_exact(count) || count.is_constant != is_known)
        return anything(step);
    require(out, GS_CLC_FORMAT("(ulong)%s < %u", count.low, limit));
    count.is_natural = true;
    if (!is_left)
        return by_ends(out, value, ">>", count, value.bits);
    return multiply(out, value,
                    by_ends(out, constant(1), "<<", count, is_known ? (unsigned)count.constant : limit - 1));
}

static range divide(writer *out, const gs_proof_step *step)
{
    range a = fitted(out, step->a);
    range b = fitted(out, step->b);
    bool divides = step->kind == GS_STEP_DIVIDE;
    if (!is_bounded(b) || !a.low || (divides && !a.high))
        return anything(step);
    a = made_natural(out, a);
    require(out, GS_CLC_FORMAT("%s > 0 && %s > 0", b.low, b.high));
    range result = {"0L", .bits = divides ? a.bits : b.bits};
    if (divides || (is_exact(a) && is_exact(b)))
        result = by_ends(out, a, divides ? "/ (ulong)" : "% (ulong)", reversed(b), result.bits);
    else
        result.high = compute(out, b.high, "- (ulong)", "1");
    result.is_natural = true;
    return result;
}

static range mask(writer *out, const gs_proof_step *step)
{
    range a = fitted(out, step->a);
    range b = fitted(out, step->b);
    if (is_exact(a) && is_exact(b))
        return by_ends(out, a, "&", b, most(a.bits, b.bits) + 1);
    range bound = is_bounded(b) && (b.is_natural || !b.is_constant) ? b : a;
    if (!is_bounded(bound))
        return anything(step);
    bound = made_natural(out, bound);
    range other = bound.high == b.high ? a : b;
    return (range){"0L", pick(out, bound.high, '<', other.is_natural ? other.high : NULL, false), bound.bits,
                   .is_natural = true};
}

/* One value stays as it is: nothing is made of the knowledge that code is not reached. */
static range narrow(writer *out, const gs_proof_step *step)
{
    range value = fitted(out, step->a);
    if (is_exact(value))
        return value;
    range limit = fitted(out, step->b);
    if (step->kind != GS_STEP_BOTH) {
        const char *end = step->kind == GS_STEP_AT_MOST ? limit.high : limit.low;
        end = end && step->constant ? compute(out, end, "+ (ulong)", constant(step->constant).low) : end;
        limit = step->kind == GS_STEP_AT_MOST ? (range){.high = end, .bits = limit.bits}
                                              : (range){end, .bits = limit.bits, .is_natural = limit.is_natural};
    }
    return choose(out, value, limit, '>', '<');
}

static range input(writer *out, const gs_proof_step *step, const char *expression)
{
    const char *name = define(out, expression);
    if (step->bits > INT_BITS)
        return limited(out, (range){name, name, .bits = MOST_BITS}, WIDE_BITS);
    range value = limits_of(step);
    value.low = value.high = name;
    return value;
}

static range work_item_function(writer *out, const gs_proof_step *step)
{
    static const char *const names[] = {"global_id",  "global_size", "global_offset", "local_id",
                                        "local_size", "group_id",    "num_groups"};
    const char *name =
        define(out, GS_CLC_FORMAT("get_%s(%u)", names[step->kind - GS_STEP_GLOBAL_ID], (unsigned)step->constant));
    return (range){name, name, ID_BITS, .is_natural = true, .fits_type = true};
}

/* Returns NULL if the object is not known, and "" for an array, whose offsets are no addresses. */
static const char *bounds_of(writer *out, uint16_t object)
{
    return out->steps[object].kind == GS_STEP_CONSTANT ? "" : unfitted(out, object).low;
}

static range look_up(writer *out, const gs_proof_step *step)
{
    range address = unfitted(out, step->a);
    if (!is_bounded(address))
        return (range){0};
    gs_text_printf(&out->code, "gpusan_bounds gpusan_t%u = gpusan_bounds_at(%s, gpusan_object(0, 0, 0), gpusan_here); ",
                   out->names, address.low);
    return (range){.low = GS_CLC_FORMAT("gpusan_t%u", out->names++)};
}

static range load(writer *out, const gs_proof_step *step)
{
    range address = unfitted(out, step->a);
    const char *bounds = is_exact(address) ? bounds_of(out, step->b) : NULL;
    if (!bounds || !*bounds)
        return anything(step);
    require(out, GS_CLC_FORMAT("gpusan_can_load(%s, %s, %u)", bounds, address.low, step->bits / 8));
    return input(out, step,
                 GS_CLC_FORMAT("GPUSAN_LOAD(%s, %s, %s)", gs_space_keyword((gs_clc_space)step->constant),
                               type_name(step), address.low));
}

static range write_step(writer *out, const gs_proof_step *step)
{
    switch (step->kind) {
    case GS_STEP_ANYTHING:
        return anything(step);
    case GS_STEP_CONSTANT:
        return constant(step->constant).bits < MOST_BITS ? constant(step->constant) : anything(step);
    case GS_STEP_INPUT:
        return input(out, step, out->entry->inputs.items[step->constant]);
    case GS_STEP_BOUNDS:
        return (range){.low = out->entry->inputs.items[step->constant]};
    case GS_STEP_LOOKUP:
        return look_up(out, step);
    case GS_STEP_LOAD:
        return load(out, step);
    case GS_STEP_CONVERT:
        return convert(out, step);
    case GS_STEP_ADD:
    case GS_STEP_SUBTRACT:
    case GS_STEP_MULTIPLY:
        return calculate(out, step);
    case GS_STEP_DIVIDE:
    case GS_STEP_REMAINDER:
        return divide(out, step);
    case GS_STEP_AND:
        return mask(out, step);
    case GS_STEP_SHIFT_LEFT:
    case GS_STEP_SHIFT_RIGHT:
        return shift(out, step);
    case GS_STEP_MINIMUM:
    case GS_STEP_MAXIMUM:
    case GS_STEP_EITHER: {
        range a = fitted(out, step->a);
        return choose(out, a, fitted(out, step->b), step->kind == GS_STEP_MAXIMUM ? '>' : '<',
                      step->kind == GS_STEP_MINIMUM ? '<' : '>');
    }
    case GS_STEP_AT_MOST:
    case GS_STEP_AT_LEAST:
    case GS_STEP_BOTH:
        return narrow(out, step);
    default:
        return work_item_function(out, step);
    }
}

static range unfitted(writer *out, uint16_t index)
{
    if (!out->is_written[index])
        out->ranges[index] = write_step(out, &out->steps[index]);
    out->is_written[index] = true;
    return out->ranges[index];
}

/* These two return false if the test could never pass. */
static bool test_access(writer *out, uint16_t index)
{
    const gs_proof_step *step = &out->steps[index];
    range place = index ? unfitted(out, step->a) : (range){0};
    const char *bounds = is_bounded(place) ? bounds_of(out, step->b) : NULL;
    if (bounds && !*bounds)
        bounds = GS_CLC_FORMAT("gpusan_object(0, %s, 0)", constant(out->steps[step->b].constant).low);
    if (bounds)
        require(out, GS_CLC_FORMAT("gpusan_holds(%s, %s, %s)", bounds, place.low, constant(step->constant).low));
    if (bounds && !is_exact(place))
        require(out, GS_CLC_FORMAT("gpusan_holds(%s, %s, %s)", bounds, place.high, constant(step->constant).low));
    return bounds != NULL;
}

static bool test_counter(writer *out, const gs_proof_step *step)
{
    range allowed = fitted(out, step->b);
    range next = fitted(out, step->a);
    if (!is_bounded(next))
        return false;
    allowed = step->bits <= INT_BITS ? choose(out, allowed, limits_of(step), '>', '<') : allowed;
    if (allowed.low)
        require(out, GS_CLC_FORMAT("%s >= %s", next.low, allowed.low));
    if (allowed.high)
        require(out, GS_CLC_FORMAT("%s <= %s", next.high, allowed.high));
    return true;
}

/* A load stays as it is until a write hits it, so the ranges that were computed from it hold for the first such write.
 */
static bool test_writes_against(writer *out, const gs_proof_step *load)
{
    const char *address = unfitted(out, load->a).low;
    GS_EACH (gs_site_test, write, out->entry->tests) {
        const gs_proof_step *step = &out->steps[write->test];
        range place = write->writes_global ? unfitted(out, step->a) : (range){0};
        if (write->writes_global && !is_bounded(place))
            return false;
        if (write->writes_global)
            require(out, GS_CLC_FORMAT("%s + %u <= %s || %s - %" PRId64 " >= %s", address, load->bits / 8, place.low,
                                       address, step->constant, place.high));
    }
    return true;
}

/* What the steps that have been used take for granted. */
static bool test_assumptions(writer *out, size_t step_count)
{
    bool *is_tested = GS_NEW(&gs_clc_arena, bool, step_count);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = 0; i < step_count; i++) {
            const gs_proof_step *step = &out->steps[i];
            bool is_counter = step->kind == GS_STEP_TEST_WITHIN && out->is_written[step->b];
            bool is_load = step->kind == GS_STEP_LOAD && step->constant == GS_IN_GLOBAL && is_exact(out->ranges[i]);
            if (is_tested[i] || !(is_counter || is_load))
                continue;
            has_grown = is_tested[i] = true;
            if (!(is_load ? test_writes_against : test_counter)(out, step))
                return false;
        }
    }
    return true;
}

static writer new_writer(const gs_clc_proof *proof)
{
    return (writer){proof->steps.items, proof->entry, GS_NEW(&gs_clc_arena, range, proof->steps.count),
                    .is_written = GS_NEW(&gs_clc_arena, bool, proof->steps.count)};
}

static bool lists(gs_clc_sites sites, const gs_clc_node *site)
{
    GS_EACH (gs_clc_node *, listed, sites)
        if (*listed == site)
            return true;
    return false;
}

const char *gs_write_loop_test(const gs_clc_proof *proof, gs_clc_sites *covered)
{
    writer trial = new_writer(proof);
    gs_clc_sites hopeless = {0};
    GS_EACH (gs_site_test, test, proof->entry->tests)
        if (!test_access(&trial, test->test) && !lists(hopeless, test->site))
            *GS_CLC_PUSH(hopeless) = test->site;
    gs_text_release(&trial.code);

    writer out = new_writer(proof);
    gs_text_puts(&out.code, "({ int gpusan_passes = 0; do { ");
    GS_EACH (gs_site_test, test, proof->entry->tests)
        if (!lists(hopeless, test->site) && test_access(&out, test->test) && !lists(*covered, test->site))
            *GS_CLC_PUSH(*covered) = test->site;
    bool can_pass = covered->count && test_assumptions(&out, proof->steps.count);
    gs_text_puts(&out.code, "gpusan_passes = 1; } while (0); gpusan_passes; })");
    const char *code = gs_clc_keep(&out.code).start;
    covered->count = can_pass ? covered->count : 0;
    return can_pass ? code : NULL;
}
