#include "opencl/programs/prover.h"

__extension__ typedef __int128 wide;

/* Wider than every type. */
static const gs_cl_interval anything = {-((wide)1 << 65), (wide)1 << 65};
static const gs_cl_interval nothing = {1, 0};

static wide lesser(wide a, wide b)
{
    return a < b ? a : b;
}

static wide greater(wide a, wide b)
{
    return a > b ? a : b;
}

static bool is_empty(gs_cl_interval value)
{
    return value.low > value.high;
}

static bool is_within(gs_cl_interval value, gs_cl_interval range)
{
    return is_empty(value) || (value.low >= range.low && value.high <= range.high);
}

static gs_cl_interval clip(gs_cl_interval value, gs_cl_interval range)
{
    return (gs_cl_interval){greater(value.low, range.low), lesser(value.high, range.high)};
}

static gs_cl_interval exactly(wide value)
{
    return (gs_cl_interval){value, value};
}

static gs_cl_interval range_of(const gs_proof_step *step)
{
    wide count = (wide)1 << step->bits;
    return step->is_signed ? (gs_cl_interval){-count / 2, count / 2 - 1} : (gs_cl_interval){0, count - 1};
}

static gs_cl_interval multiply(gs_cl_interval a, gs_cl_interval b)
{
    gs_cl_interval product = nothing;
    for (int corner = 0; corner < 4; corner++) {
        wide value = 0;
        if (__builtin_mul_overflow(corner & 1 ? a.low : a.high, corner & 2 ? b.low : b.high, &value))
            return anything;
        product = corner ? (gs_cl_interval){lesser(product.low, value), greater(product.high, value)} : exactly(value);
    }
    return product;
}

static gs_cl_interval along_axis(const gs_proof_step *step, const gs_cl_shape *shape)
{
    bool exists = (uint64_t)step->constant < shape->dimensions;
    wide offset = exists && shape->offset ? shape->offset[step->constant] : 0;
    wide size = exists ? shape->global_size[step->constant] : 1;
    wide given = !exists ? 1 : shape->group_size ? shape->group_size[step->constant] : 0;
    gs_cl_interval group_size = {given && size % given == 0 ? given : 1, given ? given : size};
    gs_cl_interval groups = given ? exactly((size + given - 1) / given) : (gs_cl_interval){1, size};
    switch (step->kind) {
    case GS_STEP_GLOBAL_ID:
        return (gs_cl_interval){offset, offset + size - 1};
    case GS_STEP_GLOBAL_SIZE:
        return exactly(size);
    case GS_STEP_GLOBAL_OFFSET:
        return exactly(offset);
    case GS_STEP_LOCAL_ID:
        return (gs_cl_interval){0, group_size.high - 1};
    case GS_STEP_LOCAL_SIZE:
        return group_size;
    case GS_STEP_GROUP_ID:
        return (gs_cl_interval){0, groups.high - 1};
    default:
        return groups;
    }
}

static gs_cl_interval input(const gs_proof_step *step, const gs_proof_inputs *inputs)
{
    switch (step->kind) {
    case GS_STEP_ANYTHING:
        return anything;
    case GS_STEP_CONSTANT:
        return exactly(step->constant);
    case GS_STEP_ARGUMENT: {
        wide value = inputs->scalars[step->constant];
        return exactly(value > range_of(step).high ? value - ((wide)1 << step->bits) : value);
    }
    case GS_STEP_OBJECT_SIZE:
        return exactly(inputs->objects[step->constant].size_bytes);
    case GS_STEP_OBJECT_OFFSET:
        return exactly((int64_t)inputs->objects[step->constant].before_bytes);
    default:
        return along_axis(step, &inputs->shape);
    }
}

/* These are followed only where neither operand is negative. */
static gs_cl_interval combine_naturals(const gs_proof_step *step, gs_cl_interval a, gs_cl_interval b)
{
    if (step->kind == GS_STEP_AND && (a.low >= 0 || b.low >= 0))
        return (gs_cl_interval){0, a.low < 0 ? b.high : b.low < 0 ? a.high : lesser(a.high, b.high)};
    if (a.low < 0 || b.low < 0)
        return anything;
    if (step->kind == GS_STEP_DIVIDE && b.low > 0)
        return (gs_cl_interval){a.low / b.high, a.high / b.low};
    if (step->kind == GS_STEP_REMAINDER && b.low > 0)
        return a.high < b.low ? a : (gs_cl_interval){0, lesser(a.high, b.high - 1)};
    if (step->kind == GS_STEP_SHIFT_LEFT && b.high < step->bits)
        return multiply(a, (gs_cl_interval){(wide)1 << b.low, (wide)1 << b.high});
    if (step->kind == GS_STEP_SHIFT_RIGHT && b.high < step->bits)
        return (gs_cl_interval){a.low >> b.high, a.high >> b.low};
    return anything;
}

static gs_cl_interval combine(const gs_proof_step *step, gs_cl_interval a, gs_cl_interval b)
{
    if (step->kind == GS_STEP_EITHER)
        return is_empty(a) ? b : is_empty(b) ? a : (gs_cl_interval){lesser(a.low, b.low), greater(a.high, b.high)};
    if (is_empty(a) || is_empty(b))
        return nothing;
    switch (step->kind) {
    case GS_STEP_CONVERT:
    case GS_STEP_PROVIDED:
        return a;
    case GS_STEP_ADD:
        return (gs_cl_interval){a.low + b.low, a.high + b.high};
    case GS_STEP_SUBTRACT:
        return (gs_cl_interval){a.low - b.high, a.high - b.low};
    case GS_STEP_MULTIPLY:
        return multiply(a, b);
    case GS_STEP_MINIMUM:
        return (gs_cl_interval){lesser(a.low, b.low), lesser(a.high, b.high)};
    case GS_STEP_MAXIMUM:
        return (gs_cl_interval){greater(a.low, b.low), greater(a.high, b.high)};
    case GS_STEP_AT_MOST:
        return (gs_cl_interval){a.low, lesser(a.high, b.high + step->constant)};
    case GS_STEP_AT_LEAST:
        return (gs_cl_interval){greater(a.low, b.low + step->constant), a.high};
    case GS_STEP_BOTH:
        return clip(a, b);
    default:
        return combine_naturals(step, a, b);
    }
}

static wide divide_down(wide dividend, wide divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

/* A result that may have wrapped around says nothing about the operands. */
static gs_cl_interval solve(const gs_proof_step *made, bool is_second, gs_cl_interval result,
                            const gs_cl_interval *values)
{
    gs_cl_interval other = values[is_second ? made->a : made->b];
    if (is_empty(result) || is_empty(other))
        return nothing;
    if (!is_within(combine(made, values[made->a], values[made->b]), range_of(made)))
        return anything;
    if (made->kind == GS_STEP_CONVERT)
        return result;
    if (made->kind == GS_STEP_ADD)
        return (gs_cl_interval){result.low - other.high, result.high - other.low};
    if (made->kind == GS_STEP_SUBTRACT)
        return is_second ? (gs_cl_interval){other.low - result.high, other.high - result.low}
                         : (gs_cl_interval){result.low + other.low, result.high + other.high};
    if (other.low <= 0 || other.low != other.high)
        return anything;
    return (gs_cl_interval){-divide_down(-result.low, other.low), divide_down(result.high, other.low)};
}

bool gs_prove(const gs_proof_step *steps, size_t count, const gs_proof_inputs *inputs, gs_cl_interval *values)
{
    values[0] = anything;
    for (size_t i = 1; i < count; i++) {
        const gs_proof_step *step = &steps[i];
        gs_cl_interval a = values[step->a];
        gs_cl_interval b = values[step->b];
        if (step->kind >= GS_STEP_TEST_WITHIN) {
            if (!is_within(a, step->kind == GS_STEP_TEST_WITHIN ? b : (gs_cl_interval){0, b.low - step->constant}))
                return false;
            continue;
        }
        gs_cl_interval value = step->kind < GS_STEP_CONVERT ? input(step, inputs)
                               : step->kind == GS_STEP_OPERAND
                                   ? clip(solve(&steps[step->a], step->constant, b, values), range_of(step))
                                   : combine(step, a, b);
        values[i] = is_within(value, range_of(step)) ? value : range_of(step);
    }
    return true;
}
