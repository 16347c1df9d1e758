#include "prove/concrete.h"

#include "prove/linear.h"

enum { INDEX_BITS = 32 };

gs_concrete gs_unknown_concrete(uint32_t width)
{
    return (gs_concrete){.kind = width && width <= INDEX_BITS ? GS_CONCRETE_INDEX : GS_CONCRETE_UNKNOWN};
}

static gs_wide number_of(uint64_t bits, uint32_t width, bool is_signed)
{
    uint64_t high = bits << (64 - width);
    return is_signed ? (gs_wide)((int64_t)high >> (64 - width)) : (gs_wide)(high >> (64 - width));
}

/* Only the low bits of the result count. */
static gs_concrete calculate(const gs_operation *operation, uint64_t a_bits, uint64_t b_bits)
{
    gs_wide a = number_of(a_bits, operation->bits, operation->is_signed);
    gs_wide b = number_of(b_bits, operation->bits, operation->is_signed);
    uint32_t shift = (uint32_t)gs_min((uint32_t)b_bits, 64);
    switch (operation->action) {
    case GS_DO_MOVE:
    case GS_DO_EXTEND:
        return gs_known_concrete((uint64_t)a);
    case GS_DO_ADD:
        return gs_known_concrete(a_bits + b_bits);
    case GS_DO_SUBTRACT:
        return gs_known_concrete(a_bits - b_bits);
    case GS_DO_MULTIPLY:
        return gs_known_concrete(a_bits * b_bits);
    case GS_DO_MULTIPLY_HIGH:
        return gs_known_concrete((uint64_t)((__uint128_t)a * (__uint128_t)b >> operation->bits));
    case GS_DO_DIVIDE:
        return b ? gs_known_concrete((uint64_t)(a / b)) : (gs_concrete){0};
    case GS_DO_REMAINDER:
        return b ? gs_known_concrete((uint64_t)(a % b)) : (gs_concrete){0};
    case GS_DO_MIN:
        return gs_known_concrete((uint64_t)gs_min(a, b));
    case GS_DO_MAX:
        return gs_known_concrete((uint64_t)gs_max(a, b));
    case GS_DO_AND:
        return gs_known_concrete(a_bits & b_bits);
    case GS_DO_OR:
        return gs_known_concrete(a_bits | b_bits);
    case GS_DO_XOR:
        return gs_known_concrete(a_bits ^ b_bits);
    case GS_DO_SHIFT_LEFT:
        return gs_known_concrete((uint64_t)((__uint128_t)a_bits << shift));
    case GS_DO_SHIFT_RIGHT:
        return gs_known_concrete((uint64_t)(a >> shift));
    case GS_DO_LESS:
        return gs_known_concrete(a < b);
    case GS_DO_EQUAL:
        return gs_known_concrete(a == b);
    default:
        return (gs_concrete){0};
    }
}

static bool is_index(gs_concrete value)
{
    return value.kind == GS_CONCRETE_INDEX ||
           (value.kind == GS_CONCRETE_KNOWN && (value.bits + (UINT64_C(1) << INDEX_BITS)) >> INDEX_BITS <= 1);
}

bool gs_concrete_is_inside(gs_concrete address, int64_t offset, const gs_witness_target *target)
{
    return address.kind == GS_CONCRETE_ELEMENT ||
           (address.kind == GS_CONCRETE_KNOWN && address.bits + (uint64_t)offset - target->base < target->size_bytes);
}

static bool is_element(gs_concrete value, const gs_witness_target *target)
{
    return target->holds_any_index && gs_concrete_is_inside(value, 0, target);
}

/* What can be said of a result that is not known. */
static gs_concrete estimate(gs_action action, gs_concrete a, gs_concrete b, const gs_witness_target *target)
{
    bool is_sum = action == GS_DO_ADD;
    if (((is_sum || action == GS_DO_SUBTRACT) && is_element(a, target) && is_index(b)) ||
        (is_sum && is_index(a) && is_element(b, target)) ||
        (action == GS_DO_SELECT && is_element(a, target) && is_element(b, target)))
        return (gs_concrete){.kind = GS_CONCRETE_ELEMENT};
    return (gs_concrete){.kind = is_index(a) && is_index(b) ? GS_CONCRETE_INDEX : GS_CONCRETE_UNKNOWN};
}

static gs_concrete result_of(const gs_operation *operation, const gs_concrete sources[3],
                             const gs_witness_target *target)
{
    gs_concrete a = sources[0];
    gs_concrete b = sources[1];
    bool are_known = a.kind == GS_CONCRETE_KNOWN && b.kind == GS_CONCRETE_KNOWN;
    switch (operation->action) {
    case GS_DO_FORGET:
    case GS_DO_LOAD:
    case GS_DO_UP_TO:
    case GS_DO_TO_GENERIC:
    case GS_DO_FROM_GENERIC:
    case GS_DO_START_SLOT:
        return (gs_concrete){0};
    case GS_DO_COPY_TRUTH:
        return a;
    case GS_DO_MOVE:
    case GS_DO_EXTEND:
        return a.kind == GS_CONCRETE_KNOWN ? calculate(operation, a.bits, 0) : a;
    case GS_DO_BOTH:
        if (gs_concrete_is(a, 0) || gs_concrete_is(b, 0))
            return gs_known_concrete(0);
        return are_known ? a : (gs_concrete){0};
    case GS_DO_SELECT:
        if (sources[2].kind == GS_CONCRETE_KNOWN)
            return sources[2].bits ? a : b;
        return are_known && a.bits == b.bits ? a : estimate(GS_DO_SELECT, a, b, target);
    default:
        return are_known ? calculate(operation, a.bits, b.bits) : estimate(operation->action, a, b, target);
    }
}

gs_concrete gs_concrete_result(const gs_operation *operation, uint32_t result_width, const gs_concrete sources[3],
                               const gs_witness_target *target)
{
    gs_concrete result = result_width ? result_of(operation, sources, target) : (gs_concrete){0};
    if (result.kind == GS_CONCRETE_KNOWN)
        return gs_known_concrete((uint64_t)number_of(result.bits, result_width, false));
    uint32_t width = operation->bits && operation->bits < result_width ? operation->bits : result_width;
    return width <= INDEX_BITS ? gs_unknown_concrete(width) : result;
}
