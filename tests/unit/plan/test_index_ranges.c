/* The ranges of valid indices and addresses that the host passes to a twin. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "plan/site.h"

static void index_ranges_are_exact(void **state)
{
    (void)state;
    static const int64_t centres[] = {0, INT32_MAX, INT32_MIN, UINT32_MAX};
    for (uint64_t seed = 1; seed <= 20000; seed++) {
        uint64_t choice = gs_hash_word(seed);
        gs_extent extent = {.low = (int64_t)(choice % 41) - 20, .span_bytes = 1 + (int64_t)((choice >> 8) % 24)};
        gs_indexing indexing = {.bias = (int64_t)(choice >> 16 & 15),
                                .scale = 1 + (int64_t)((choice >> 20) % 12),
                                .is_signed = choice >> 28 & 1};
        int64_t centre = centres[choice >> 30 & 3];
        int64_t size = (int64_t)(choice >> 32 & 63);
        int64_t pointer_offset = (int64_t)(choice >> 40 & 63) - centre * indexing.scale;
        gs_index_range range = gs_valid_indices(&extent, &indexing, pointer_offset, (uint64_t)size);
        for (int64_t near = centre - 110; near <= centre + 110; near++) {
            int64_t index = indexing.is_signed ? (int64_t)(int32_t)near : (int64_t)(uint32_t)near;
            int64_t lowest = pointer_offset + indexing.bias + extent.low + index * indexing.scale;
            bool is_inside = lowest >= 0 && lowest + extent.span_bytes <= size;
            assert_int_equal((uint32_t)near - range.first <= range.distance, is_inside);
        }
    }
}

static void every_index_can_be_valid(void **state)
{
    (void)state;
    gs_index_range range =
        gs_valid_indices(&(gs_extent){.span_bytes = 1}, &(gs_indexing){.scale = 1}, 0, UINT64_C(1) << 32);
    assert_int_equal(range.first, 0);
    assert_int_equal(range.distance, UINT32_MAX);
}

static bool passes(const gs_extent *extent, const gs_bounds *bounds, uint32_t word)
{
    gs_word_range range = gs_valid_words(extent, bounds);
    uint32_t rotated = (uint32_t)(((uint64_t)word << 32 | word) / extent->width_bytes);
    return rotated + range.bias < range.count;
}

/* Where an object spans two upper halves, the addresses of one of them pass. */
static void word_ranges_are_exact(void **state)
{
    (void)state;
    const uint64_t boundary = UINT64_C(5) << 32;
    for (uint64_t seed = 1; seed <= 5000; seed++) {
        uint64_t choice = gs_hash_word(seed);
        gs_extent extent = {.low = (int64_t)(choice % 41) - 20,
                            .span_bytes = 1 + (int64_t)((choice >> 8) % 24),
                            .width_bytes = 1U << (choice >> 16) % 5};
        uint64_t base = boundary - 150 + (choice >> 24 & 255);
        gs_bounds bounds = {base, base, choice >> 32 & 127};
        uint64_t upper_half = (base + bounds.size_bytes / 2) >> 32;
        for (uint64_t address = boundary - 300; address < boundary + 300; address++) {
            uint64_t lowest = address + (uint64_t)extent.low;
            bool is_valid = lowest >= base && lowest + (uint64_t)extent.span_bytes <= base + bounds.size_bytes &&
                            address % extent.width_bytes == 0;
            if (address >> 32 == upper_half && (uint32_t)address != UINT32_MAX)
                assert_int_equal(passes(&extent, &bounds, (uint32_t)address), is_valid);
            else if (address >> 32 == upper_half)
                assert_true(is_valid || !passes(&extent, &bounds, (uint32_t)address));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(index_ranges_are_exact),
        cmocka_unit_test(word_ranges_are_exact),
        cmocka_unit_test(every_index_can_be_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
