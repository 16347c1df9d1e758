/* An unsound range would drop a check for good, so what is known is held to what 32-bit registers really compute. */
#include "twins.h"

#include "base/hash.h"
#include "instrument/ptx/analysis/value_range.h"

typedef struct {
    uint32_t bits;
    gs_value_range known;
} sample;

static uint64_t next(uint64_t *seed)
{
    return gs_hash_word(++*seed);
}

static sample leaf(uint64_t *seed)
{
    static const int64_t centres[] = {0, 0, 4, 31, -16, 1024, INT32_MAX, INT32_MIN};
    int64_t value = centres[next(seed) % GS_COUNT_OF(centres)] + (int64_t)(next(seed) % 5) - 2;
    gs_value_range known = gs_value_range_exactly(value);
    if (next(seed) % 2)
        known = gs_value_range_join(known, gs_value_range_exactly(value + (int64_t)(next(seed) % 65) - 32));
    return (sample){(uint32_t)value, next(seed) % 8 ? known : (gs_value_range){0}};
}

static uint32_t compute(gs_ptx_operation operation, bool is_signed, uint32_t a, uint32_t b)
{
    int64_t x = is_signed ? (int64_t)(int32_t)a : (int64_t)a;
    int64_t y = is_signed ? (int64_t)(int32_t)b : (int64_t)b;
    switch (operation) {
    case GS_PTX_AND:
        return a & b;
    case GS_PTX_OR:
        return a | b;
    case GS_PTX_XOR:
        return a ^ b;
    case GS_PTX_SHL:
        return b < 32 ? a << b : 0;
    case GS_PTX_SHR:
        return (uint32_t)(x >> (b < 32 ? b : 32));
    case GS_PTX_REM:
        return y ? (uint32_t)(x % y) : UINT32_MAX;
    case GS_PTX_MIN:
        return x < y ? a : b;
    default:
        return x > y ? a : b;
    }
}

static sample expression(uint64_t *seed, int depth)
{
    static const gs_ptx_operation operations[] = {GS_PTX_AND, GS_PTX_OR,  GS_PTX_XOR, GS_PTX_SHL,
                                                  GS_PTX_SHR, GS_PTX_REM, GS_PTX_MIN, GS_PTX_MAX};
    if (!depth || next(seed) % 4 == 0)
        return leaf(seed);
    sample a = expression(seed, depth - 1);
    sample b = expression(seed, depth - 1);
    uint64_t choice = next(seed) % (GS_COUNT_OF(operations) + 3);
    if (choice == GS_COUNT_OF(operations))
        return (sample){a.bits + b.bits, gs_value_range_add(a.known, b.known)};
    if (choice == GS_COUNT_OF(operations) + 1)
        return (sample){a.bits - b.bits, gs_value_range_add(a.known, gs_value_range_negate(b.known))};
    if (choice > GS_COUNT_OF(operations))
        return (sample){a.bits * b.bits, gs_value_range_multiply(a.known, b.known)};
    bool is_signed = next(seed) % 2;
    gs_ptx_type type = {32, is_signed ? 's' : 'u'};
    return (sample){compute(operations[choice], is_signed, a.bits, b.bits),
                    gs_value_range_apply(operations[choice], type, a.known, b.known)};
}

static void what_is_known_is_true(void **state)
{
    (void)state;
    uint64_t seed = 0;
    int narrow = 0;
    for (int round = 0; round < 200000; round++) {
        sample result = expression(&seed, 3);
        gs_value_range as_signed = gs_value_range_as(result.known, (gs_ptx_type){32, 's'});
        gs_value_range as_unsigned = gs_value_range_as(result.known, (gs_ptx_type){32, 'u'});
        assert_true(as_signed.low <= (int32_t)result.bits && (int32_t)result.bits <= as_signed.high);
        assert_true(as_unsigned.low <= result.bits && result.bits <= as_unsigned.high);
        assert_int_equal(result.bits & ((1U << result.known.known_bits) - 1), result.known.residue);
        narrow += as_signed.high - as_signed.low < 1000;
    }
    assert_true(narrow > 50000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_is_known_is_true)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
