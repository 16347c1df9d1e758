#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "opencl/zones/atomics.h"

static bool is_atomic_in_source(const char *source)
{
    gs_map bodies = gs_cl_find_bodies(source);
    bool is_atomic = gs_cl_changes_only_atomically(&bodies, "k", "p");
    gs_map_release(&bodies);
    return is_atomic;
}

static bool is_atomic_in(const char *body)
{
    gs_text source = {0};
    gs_text_printf(&source, "kernel void k(global int *p, global int *q) { %s }", body);
    bool is_atomic = is_atomic_in_source(source.bytes);
    gs_text_release(&source);
    return is_atomic;
}

static void finds_targets_of_atomic_functions(void **state)
{
    (void)state;
    assert_true(is_atomic_in("atomic_inc(p);"));
    assert_true(is_atomic_in("atom_add(&p[q[0]], 1); q[1] = p[2];"));
    assert_true(is_atomic_in("atomic_fetch_add((volatile global atomic_int *)p + 1, 1); // p[0] = 1;\n"));
    assert_true(is_atomic_in("printf(\"p[0] = 1\"); atomic_inc(p);"));
}

static void any_other_way_to_write_spoils_it(void **state)
{
    (void)state;
    assert_false(is_atomic_in("q[0] = p[0];"));
    assert_false(is_atomic_in("atomic_add(q, p[0]);"));
    assert_false(is_atomic_in("atomic_inc(p); p[1] = 0;"));
    assert_false(is_atomic_in("atomic_inc(p); p[1] <<= 1;"));
    assert_false(is_atomic_in("atomic_inc(p); ++p[1];"));
    assert_false(is_atomic_in("atomic_inc(p); helper(p);"));
    assert_false(is_atomic_in("atomic_inc(p); CLEAR(p[1]);"));
    assert_false(is_atomic_in("atomic_inc(p); } kernel void k(global int *p) { atomic_inc(p);"));
}

static void a_source_that_is_cut_short_is_not_overrun(void **state)
{
    (void)state;
    const char *source = "/* a */ kernel void k(global int *p) { char c = '\\''; \"\\\"\"; atomic_inc(&p[(1)]); }";
    size_t first_use = strstr(source, "&p") - source;
    for (size_t length = 0; length <= strlen(source); length++) {
        char *start = strndup(source, length);
        assert_int_equal(is_atomic_in_source(start), length > first_use + 1);
        free(start);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_targets_of_atomic_functions),
        cmocka_unit_test(any_other_way_to_write_spoils_it),
        cmocka_unit_test(a_source_that_is_cut_short_is_not_overrun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
