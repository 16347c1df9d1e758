/* The list of a kernel's accesses is whole, whichever of them get a bounds check. */
#include "twins.h"

#include <string.h>

#include "instrument/ptx/analysis/accesses.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/analysis/proved.h"
#include "instrument/ptx/attempt.h"

static void describe(gs_rewrite_state *rewrite, const gs_ptx_function *kernel, gs_text *out, void *unused)
{
    static const char *const kinds[] = {
        [GS_ACCESS_READ] = "read", [GS_ACCESS_WRITE] = "write", [GS_ACCESS_ATOMIC] = "atomic"};
    (void)unused;
    gs_find_call_graph(rewrite, kernel);
    gs_find_words(rewrite);
    gs_find_values(rewrite);
    gs_find_accesses(rewrite, rewrite->kernel);
    gs_find_checks(rewrite, rewrite->kernel);
    if (rewrite->variant.proved)
        gs_drop_proved_checks(rewrite);
    GS_EACH (gs_memory_access, access, rewrite->kernel->accesses)
        gs_text_printf(out, "%s %u at %d, ", kinds[access->kind], access->bytes.used_bytes,
                       (int)access->bytes.used_offset);
    gs_text_printf(out, "checks: %zu", rewrite->kernel->checks.count);
}

static void expect(const char *text, gs_variant variant, const char *description)
{
    gs_problem problem;
    gs_ptx_module *module = gs_ptx_parse(text, strlen(text), &problem);
    assert_non_null(module);
    twin made = {0};
    gs_rewrite_state rewrite = {.module = module, .variant = variant, .plan = &made.plan, .problem = &problem};
    assert_true(gs_attempt_twin(&rewrite, gs_kernel_named(module, "k", &problem), &made.ptx, describe, NULL));
    assert_string_equal(made.ptx.bytes, description);
    release_twin(&made);
    gs_ptx_release(module);
}

static void safe_accesses_are_listed(void **state)
{
    (void)state;
    expect(MODULE(".shared .align 4 .b8 s[8];", "st.shared.u32 [s+4], %n; atom.shared.add.u32 %r1, [s], 1;"),
           (gs_variant){0}, "write 4 at 4, atomic 4 at 0, checks: 0");
}

static void accesses_that_share_a_check_are_listed(void **state)
{
    (void)state;
    expect(KERNEL("ld.global.u32 %r1, [%a]; ld.global.u32 %r2, [%a+8]; ld.global.u32 %r3, [%a];"), (gs_variant){0},
           "read 4 at 0, read 4 at 8, read 4 at 0, checks: 1");
}

static bool includes_all(const gs_proved *proved, const char *function, size_t statement)
{
    (void)proved, (void)function, (void)statement;
    return true;
}

static void proved_accesses_are_listed(void **state)
{
    (void)state;
    const char *text = KERNEL("st.global.u16 [%a+2], 0;");
    expect(text, (gs_variant){0}, "write 2 at 2, checks: 1");
    expect(text, (gs_variant){.proved = &(gs_proved){.includes = includes_all}}, "write 2 at 2, checks: 0");
}

static void accesses_that_cannot_be_checked_are_listed(void **state)
{
    (void)state;
    expect(KERNEL("st.local.u32 [%n], 0;"), (gs_variant){0}, "write 4 at 0, checks: 0");
    expect(KERNEL("st.global.u32 [%n], 0;"), (gs_variant){0}, "write 0 at 0, checks: 0");
}

static void both_sides_of_a_copy_are_listed(void **state)
{
    (void)state;
    expect(MODULE(".shared .align 16 .b8 s[32];", "cp.async.ca.shared.global [s+16], [%a], 16;"), (gs_variant){0},
           "write 16 at 16, read 16 at 0, checks: 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(safe_accesses_are_listed),        cmocka_unit_test(accesses_that_share_a_check_are_listed),
        cmocka_unit_test(proved_accesses_are_listed),      cmocka_unit_test(accesses_that_cannot_be_checked_are_listed),
        cmocka_unit_test(both_sides_of_a_copy_are_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
