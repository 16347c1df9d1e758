#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "base/problem.h"
#include "base/text.h"

static void text_grows_and_stays_terminated(void **state)
{
    (void)state;
    gs_text text = {0};
    for (int i = 0; i < 1000; i++) {
        gs_text_printf(&text, "%03d", i);
        gs_text_append(&text, ",;", 1);
    }
    assert_int_equal(text.length, 4000);
    assert_string_equal(text.bytes + 3992, "998,999,");
    gs_text_release(&text);
    assert_null(text.bytes);
}

static void failure_is_remembered(void **state)
{
    (void)state;
    gs_text text = {0};
    gs_text_puts(&text, "kept");
    gs_text_append(&text, "", SIZE_MAX);
    gs_text_puts(&text, "dropped");
    assert_true(text.failed);
    assert_string_equal(text.bytes, "kept");
    gs_text_release(&text);
}

static void a_long_problem_is_cut(void **state)
{
    (void)state;
    gs_problem problem;
    assert_false(gs_fail(&problem, "line %d: %1000s", 12, ""));
    assert_memory_equal(problem.message, "line 12: ", 9);
    assert_int_equal(strlen(problem.message), sizeof problem.message - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_grows_and_stays_terminated),
        cmocka_unit_test(failure_is_remembered),
        cmocka_unit_test(a_long_problem_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
