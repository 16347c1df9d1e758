#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "runtime/pattern.h"

static void no_byte_is_one_that_programs_write_by_habit(void **state)
{
    (void)state;
    const unsigned char fillers[] = {0x80, 0xaa, 0xab, 0xad, 0xbe, 0xc2, 0xcc, 0xcd, 0xdd, 0xde, 0xef, 0xfe, 0xff};
    for (size_t i = 0; i < GS_PATTERN_BYTES; i++) {
        assert_true(gs_pattern()[i] > 0x7f);
        assert_null(memchr(fillers, gs_pattern()[i], sizeof fillers));
    }
}

static void adding_to_it_as_a_float_changes_it(void **state)
{
    (void)state;
    for (size_t i = 0; i + sizeof(double) <= GS_PATTERN_BYTES; i++) {
        float narrow = 0;
        double wide = 0;
        memcpy(&narrow, gs_pattern() + i, sizeof narrow);
        memcpy(&wide, gs_pattern() + i, sizeof wide);
        assert_true(narrow + 1e-15F != narrow);
        assert_true(wide + 1e-15 != wide);
    }
}

static void near_phases_differ_in_every_byte(void **state)
{
    (void)state;
    for (size_t i = 0; i + GS_PATTERN_WINDOW <= GS_PATTERN_BYTES; i++)
        assert_null(memchr(gs_pattern() + i + 1, gs_pattern()[i], GS_PATTERN_WINDOW - 1));
}

static void damage_spans_from_the_first_changed_byte_to_the_last(void **state)
{
    (void)state;
    static unsigned char bytes[2 * GS_ZONE_BYTES + 5];
    const gs_damage spans[] = {{0, 1}, {7, 11}, {GS_ZONE_BYTES - 1, GS_ZONE_BYTES + 1}, {3, sizeof bytes}};
    for (size_t i = 0; i < sizeof spans / sizeof spans[0]; i++) {
        gs_pattern_fill(bytes, sizeof bytes, GS_PATTERN_PHASES - 1);
        assert_int_equal(gs_pattern_compare(bytes, sizeof bytes, GS_PATTERN_PHASES - 1).end, 0);
        bytes[spans[i].start] = bytes[spans[i].end - 1] = 0;
        gs_damage damage = gs_pattern_compare(bytes, sizeof bytes, GS_PATTERN_PHASES - 1);
        assert_int_equal(damage.start, spans[i].start);
        assert_int_equal(damage.end, spans[i].end);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_byte_is_one_that_programs_write_by_habit),
        cmocka_unit_test(adding_to_it_as_a_float_changes_it),
        cmocka_unit_test(near_phases_differ_in_every_byte),
        cmocka_unit_test(damage_spans_from_the_first_changed_byte_to_the_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
