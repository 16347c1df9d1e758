#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "opencl/zones/compare_tuning.h"

enum { CHECKS = 10 * GS_TUNING_RETRY_PERIOD };

/* Returns how many of the checks went to the device. */
static unsigned play(gs_compare_tuning *tuning, size_t objects, uint64_t host_us, uint64_t device_us)
{
    unsigned on_device = 0;
    for (int i = 0; i < CHECKS; i++) {
        bool picks_device = gs_compare_tuning_picks_device(tuning, objects);
        gs_compare_tuning_record(tuning, objects, picks_device, picks_device ? device_us : host_us);
        on_device += picks_device;
    }
    return on_device;
}

static void a_program_with_few_checks_compiles_nothing(void **state)
{
    (void)state;
    assert_int_equal(play(&(gs_compare_tuning){0}, 4, GS_TUNING_ENTRY_US / CHECKS, 1), 0);
}

static void each_size_has_its_own_winner(void **state)
{
    (void)state;
    gs_compare_tuning tuning = {.host_total_us = GS_TUNING_ENTRY_US};
    assert_in_range(play(&tuning, 1, 10, 20), 1, CHECKS / 20);
    assert_in_range(play(&tuning, 16, 160, 25), CHECKS - CHECKS / 20, CHECKS - 1);
    assert_in_range(play(&tuning, 1, 10, 20), 1, CHECKS / 20);
}

static void the_loser_can_come_back(void **state)
{
    (void)state;
    gs_compare_tuning tuning = {.host_total_us = GS_TUNING_ENTRY_US};
    play(&tuning, 2, 20, 40);
    play(&tuning, 2, 20, 2);
    assert_true(play(&tuning, 2, 20, 2) > CHECKS - CHECKS / 20);
}

static void one_lost_time_slice_changes_nothing(void **state)
{
    (void)state;
    gs_compare_tuning tuning = {.host_total_us = GS_TUNING_ENTRY_US};
    play(&tuning, 2, 20, 40);
    gs_compare_tuning_record(&tuning, 2, false, 1000000);
    assert_in_range(play(&tuning, 2, 20, 40), 1, CHECKS / GS_TUNING_RETRY_PERIOD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_with_few_checks_compiles_nothing),
        cmocka_unit_test(each_size_has_its_own_winner),
        cmocka_unit_test(the_loser_can_come_back),
        cmocka_unit_test(one_lost_time_slice_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
