#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/hash.h"
#include "base/ranges.h"

enum { COUNT = 200, SPACING = 10, SIZE = 6 };

static void agrees_with_a_linear_search(void **state)
{
    (void)state;
    static gs_range nodes[COUNT];
    bool is_present[COUNT] = {0};
    gs_ranges ranges = {0};
    for (uint64_t step = 0; step < 20000; step++) {
        size_t i = gs_hash_word(step) % COUNT;
        if (is_present[i]) {
            gs_ranges_remove(&ranges, &nodes[i]);
        } else {
            nodes[i] = (gs_range){.base = i * SPACING, .size_bytes = SIZE};
            gs_ranges_insert(&ranges, &nodes[i]);
        }
        is_present[i] = !is_present[i];

        uint64_t address = gs_hash_word(~step) % (COUNT * SPACING);
        uint64_t size = step % 16;
        gs_range *below = NULL;
        gs_range *above = NULL;
        bool overlaps = false;
        for (size_t k = 0; k < COUNT; k++) {
            if (is_present[k] && nodes[k].base <= address)
                below = &nodes[k];
            else if (is_present[k] && !above)
                above = &nodes[k];
            overlaps |= is_present[k] && size && nodes[k].base < address + size && address < nodes[k].base + SIZE;
        }
        assert_ptr_equal(gs_ranges_at_or_below(&ranges, address), below);
        assert_ptr_equal(gs_ranges_above(&ranges, address), above);
        assert_int_equal(gs_ranges_overlapping(&ranges, address, size) != NULL, overlaps);
    }
}

static unsigned height(const gs_range *range)
{
    if (!range)
        return 0;
    unsigned lower = height(range->lower);
    unsigned higher = height(range->higher);
    return 1 + (lower > higher ? lower : higher);
}

static void stays_shallow_when_filled_in_order(void **state)
{
    (void)state;
    static gs_range nodes[1 << 16];
    gs_ranges ranges = {0};
    for (uint64_t i = 0; i < 1 << 16; i++) {
        nodes[i].base = i << 9;
        gs_ranges_insert(&ranges, &nodes[i]);
    }
    assert_in_range(height(ranges.root), 17, 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_a_linear_search),
                                       cmocka_unit_test(stays_shallow_when_filled_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
