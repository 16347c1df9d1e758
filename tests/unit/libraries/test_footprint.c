#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/hash.h"
#include "libraries/footprint.h"

#define AXES(...) (const gs_axis[]){__VA_ARGS__}, GS_COUNT_OF(((const gs_axis[]){__VA_ARGS__}))

static void expect(const char *wanted, uint32_t element_bits, const gs_axis *axes, size_t count)
{
    gs_text text = {0};
    gs_append_arithmetic(&text, &(gs_operand){.element_bits = element_bits, .axes = axes, .axis_count = count});
    assert_string_equal(text.bytes, wanted);
    gs_text_release(&text);
}

static void shows_the_arithmetic(void **state)
{
    (void)state;
    gs_axis rows = {"m", 128, NULL, 1};
    expect("8 bytes", 64, NULL, 0);
    expect("ldc 128 x n 128 x 4 = 65,536 bytes", 32, AXES(rows, {"n", 128, "ldc", 128}));
    expect("(ldc 1,000 x (n 3 - 1) + m 128) x 2 = 4,256 bytes", 16, AXES(rows, {"n", 3, "ldc", 1000}));
    expect("m 128 x 4 = 512 bytes", 32, AXES(rows, {"n", 1, "ldc", 1000}, {"batch", 5, "stride", 0}));
    expect("m 128 x 4 bits = 64 bytes", 4, AXES(rows));
    expect("size 1,000,007 bytes", 8, AXES({"size", 1000007, NULL, 1}));
    expect("(|step -200| x (n 2 - 1) + m 128) x 4 = 1,312 bytes", 32, AXES(rows, {"n", 2, "step", -200}));
}

static void huge_sizes_do_not_wrap(void **state)
{
    (void)state;
    gs_axis axes[GS_MAX_OPERAND_AXES];
    for (size_t i = 0; i < GS_MAX_OPERAND_AXES; i++)
        axes[i] = (gs_axis){NULL, INT64_MAX, NULL, i % 2 ? INT64_MIN : INT64_C(1) << 32};
    gs_footprint footprint =
        gs_footprint_of(&(gs_operand){.element_bits = 1, .axes = axes, .axis_count = GS_COUNT_OF(axes)});
    assert_true(footprint.size_bytes == GS_HUGE_BYTES);
    assert_false(gs_footprint_fits(footprint, 4096, 4096, UINT64_C(1) << 48));
}

static void agrees_with_listing_the_elements(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        gs_axis axes[3];
        int64_t total = 1;
        for (uint64_t i = 0; i < GS_COUNT_OF(axes); i++) {
            uint64_t random = gs_hash_word(seed * 3 + i);
            axes[i] = (gs_axis){NULL, (int64_t)(random % 5), NULL, (int64_t)(random / 5 % 41) - 10};
            total *= axes[i].count;
        }
        int64_t low = 0;
        int64_t high = 0;
        for (int64_t element = 0; element < total; element++) {
            int64_t offset = element % axes[0].count * axes[0].stride +
                             element / axes[0].count % axes[1].count * axes[1].stride +
                             element / axes[0].count / axes[1].count * axes[2].stride;
            low = offset < low ? offset : low;
            high = offset > high ? offset : high;
        }
        gs_footprint found = gs_footprint_of(&(gs_operand){.element_bits = 32, .axes = axes, .axis_count = 3});
        assert_int_equal(found.below_bytes, -4 * low);
        assert_int_equal(found.size_bytes, total ? 4 * (high - low + 1) : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shows_the_arithmetic), cmocka_unit_test(huge_sizes_do_not_wrap),
                                       cmocka_unit_test(agrees_with_listing_the_elements)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
