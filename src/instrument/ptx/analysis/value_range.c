#include "instrument/ptx/analysis/value_range.h"

/* Ranges stay below this, so that adding two cannot overflow. */
#define LARGEST (INT64_C(1) << 60)

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static gs_value_range with_low_bits(gs_value_range range, int64_t known_bits, uint64_t residue)
{
    range.known_bits = (uint8_t)smaller(known_bits, GS_RANGE_LOW_BITS);
    range.residue = (uint8_t)(residue & ((1U << range.known_bits) - 1));
    return range;
}

static int zero_bits(gs_value_range range)
{
    return range.residue ? __builtin_ctz(range.residue) : range.known_bits;
}

gs_value_range gs_value_range_between(int64_t low, int64_t high)
{
    if (low < -LARGEST || high > LARGEST)
        return (gs_value_range){0};
    gs_value_range range = {.is_bounded = true, .low = low, .high = high};
    return low == high ? with_low_bits(range, GS_RANGE_LOW_BITS, (uint64_t)low) : range;
}

gs_value_range gs_value_range_exactly(int64_t value)
{
    return with_low_bits(gs_value_range_between(value, value), GS_RANGE_LOW_BITS, (uint64_t)value);
}

bool gs_value_range_is_exact(gs_value_range range)
{
    return range.is_bounded && range.low == range.high;
}

bool gs_value_range_is_within(gs_value_range range, int64_t low, int64_t high)
{
    return range.is_bounded && range.low >= low && range.high <= high;
}

bool gs_value_range_equals(gs_value_range a, gs_value_range b)
{
    return a.is_bounded == b.is_bounded && a.known_bits == b.known_bits && a.residue == b.residue && a.low == b.low &&
           a.high == b.high;
}

bool gs_value_range_residue(gs_value_range range, uint32_t modulus, uint32_t *residue)
{
    *residue = range.residue & (modulus - 1);
    return modulus <= 1U << range.known_bits;
}

gs_value_range gs_value_range_as(gs_value_range range, gs_ptx_type type)
{
    if (type.bits < 8 || type.bits > 64 || type.family == 'f')
        return (gs_value_range){0};
    bool is_signed = type.family == 's';
    gs_value_range fitted = {0};
    if (type.bits == 64) {
        if (is_signed || range.low >= 0)
            return range;
    } else {
        int64_t values = INT64_C(1) << type.bits;
        int64_t least = is_signed ? -values / 2 : 0;
        if (gs_value_range_is_within(range, least, least + values - 1))
            return range;
        if (gs_value_range_is_exact(range))
            return gs_value_range_exactly(((range.low - least) & (values - 1)) + least);
        fitted = gs_value_range_between(least, least + values - 1);
    }
    return with_low_bits(fitted, range.known_bits, range.residue);
}

static gs_value_range with_common_low_bits(gs_value_range range, gs_value_range a, gs_value_range b)
{
    int agreeing = __builtin_ctz((unsigned)(a.residue ^ b.residue) | 1U << GS_RANGE_LOW_BITS);
    return with_low_bits(range, smaller(agreeing, smaller(a.known_bits, b.known_bits)), a.residue);
}

gs_value_range gs_value_range_join(gs_value_range a, gs_value_range b)
{
    gs_value_range range = {0};
    if (a.is_bounded && b.is_bounded)
        range = gs_value_range_between(smaller(a.low, b.low), larger(a.high, b.high));
    return with_common_low_bits(range, a, b);
}

gs_value_range gs_value_range_add(gs_value_range a, gs_value_range b)
{
    gs_value_range range = {0};
    if (a.is_bounded && b.is_bounded)
        range = gs_value_range_between(a.low + b.low, a.high + b.high);
    return with_low_bits(range, smaller(a.known_bits, b.known_bits), (uint64_t)a.residue + b.residue);
}

static gs_value_range product_range(gs_value_range a, gs_value_range b)
{
    int64_t low = INT64_MAX;
    int64_t high = INT64_MIN;
    for (unsigned corner = 0; corner < 4; corner++) {
        int64_t product = 0;
        if (__builtin_mul_overflow(corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low, &product))
            return (gs_value_range){0};
        low = smaller(low, product);
        high = larger(high, product);
    }
    return gs_value_range_between(low, high);
}

gs_value_range gs_value_range_multiply(gs_value_range a, gs_value_range b)
{
    gs_value_range range = a.is_bounded && b.is_bounded ? product_range(a, b) : (gs_value_range){0};
    int64_t known_bits = smaller(a.known_bits + zero_bits(b), b.known_bits + zero_bits(a));
    return with_low_bits(range, known_bits, (uint64_t)a.residue * b.residue);
}

gs_value_range gs_value_range_negate(gs_value_range range)
{
    return gs_value_range_multiply(range, gs_value_range_exactly(-1));
}

static gs_value_range bitwise_and(gs_value_range a, gs_value_range b)
{
    gs_value_range range = {0};
    if (a.is_bounded || b.is_bounded)
        range =
            gs_value_range_between(0, smaller(a.is_bounded ? a.high : INT64_MAX, b.is_bounded ? b.high : INT64_MAX));
    int64_t known_bits = larger(smaller(a.known_bits, b.known_bits), larger(zero_bits(a), zero_bits(b)));
    return with_low_bits(range, known_bits, a.residue & b.residue);
}

static gs_value_range bitwise_or(gs_value_range a, gs_value_range b, bool is_exclusive)
{
    gs_value_range range = {0};
    if (a.is_bounded && b.is_bounded) {
        int64_t all_ones = (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)(a.high | b.high | 1)));
        range = gs_value_range_between(0, smaller(all_ones, a.high + b.high));
    }
    return with_low_bits(range, smaller(a.known_bits, b.known_bits),
                         is_exclusive ? a.residue ^ b.residue : a.residue | b.residue);
}

static gs_value_range shift(gs_ptx_operation operation, gs_ptx_type type, gs_value_range a, gs_value_range count)
{
    bool is_fixed = gs_value_range_is_exact(count) && gs_value_range_is_within(count, 0, smaller(type.bits - 1, 60));
    if (operation == GS_PTX_SHL)
        return is_fixed ? gs_value_range_multiply(a, gs_value_range_exactly(INT64_C(1) << count.low))
                        : with_low_bits((gs_value_range){0}, zero_bits(a), 0);
    a = gs_value_range_as(a, type);
    return is_fixed && a.is_bounded ? gs_value_range_between(a.low >> count.low, a.high >> count.low)
                                    : (gs_value_range){0};
}

static gs_value_range extreme(bool is_minimum, gs_value_range a, gs_value_range b)
{
    gs_value_range range = {0};
    if (a.is_bounded && b.is_bounded)
        range = is_minimum ? gs_value_range_between(smaller(a.low, b.low), smaller(a.high, b.high))
                           : gs_value_range_between(larger(a.low, b.low), larger(a.high, b.high));
    return with_common_low_bits(range, a, b);
}

gs_value_range gs_value_range_apply(gs_ptx_operation operation, gs_ptx_type type, gs_value_range a, gs_value_range b)
{
    if (operation == GS_PTX_SHL || operation == GS_PTX_SHR)
        return shift(operation, type, a, b);
    if (operation == GS_PTX_AND || operation == GS_PTX_OR || operation == GS_PTX_XOR)
        type.family = 'u';
    a = gs_value_range_as(a, type);
    b = gs_value_range_as(b, type);
    switch (operation) {
    case GS_PTX_AND:
        return bitwise_and(a, b);
    case GS_PTX_OR:
    case GS_PTX_XOR:
        return bitwise_or(a, b, operation == GS_PTX_XOR);
    case GS_PTX_REM:
        if (gs_value_range_is_within(b, 1, LARGEST) && (type.family == 'u' || gs_value_range_is_within(a, 0, LARGEST)))
            return gs_value_range_between(0, b.high - 1);
        return (gs_value_range){0};
    default:
        return extreme(operation == GS_PTX_MIN, a, b);
    }
}
