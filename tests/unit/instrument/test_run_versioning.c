/* Which checks share a test ahead of their run. tests/property shows that the results are right. */
#include <string.h>

#include "twins.h"

#define INDEX(opcode) "mad.wide.s32 %d1, %n, 4, %a;" opcode " %r0, [%d1];"
#define GATHER "mad.wide.s32 %d2, %r0, 4, %b; ld.global.u32 %r1, [%d2];"
#define STORE "st.global.u32 [%b], 0;"
#define SHARED "mov.u32 %r4, tile; mad.lo.s32 %r5, %n, 4, %r4; mad.lo.s32 %r6, %n, 8, %r4;"

/* `runs` has the number of checks in each. */
static void expect(const char *text, const char *runs)
{
    twin made = twin_of(text, (gs_variant){0});
    char found[8] = "";
    for (const char *at = made.ptx.bytes; (at = strstr(at, "// run of ")); at++)
        strncat(found, at + strlen("// run of "), 1);
    assert_string_equal(found, runs);
    release_twin(&made);
}

static void an_index_is_loaded_ahead_if_its_own_test_passes(void **unused)
{
    (void)unused;
    const char *text = KERNEL(INDEX("ld.global.u32") GATHER STORE);
    expect(text, "3");
    twin made = twin_of(text, (gs_variant){0});
    assert_int_equal(occurrences(&made, "@%gs_p0 ld.global.u32 %r0"), 1);
    release_twin(&made);
}

static void no_load_passes_a_store_that_it_may_read(void **unused)
{
    (void)unused;
    expect(KERNEL(STORE INDEX("ld.global.u32") GATHER), "21");
    expect(KERNEL(STORE INDEX("ld.global.nc.u32") GATHER), "3");
    expect(KERNEL(INDEX("ld.volatile.global.u32") GATHER), "11");
    expect(KERNEL(INDEX("ld.global.u32") "bar.sync 0;" GATHER), "11");
}

static void nothing_is_moved_that_would_change_an_earlier_statement_or_its_own_repeat(void **unused)
{
    (void)unused;
    expect(KERNEL(STORE "add.s32 %r0, %n, 1;" GATHER), "2");
    expect(KERNEL("mov.b32 %r0, %n;" STORE "add.s32 %r0, %r0, 1;" GATHER), "11");
    expect(KERNEL("st.global.u32 [%b], %r0; add.s32 %r0, %n, 1;" GATHER), "11");
    expect(KERNEL(STORE "@%p0 add.s32 %r0, %n, 1;" GATHER), "11");
}

static void a_warp_meets_again_after_each_volatile_access(void **unused)
{
    (void)unused;
#define WITH_TILE(body) MODULE(".shared .align 4 .b8 tile[64];", SHARED body)
    expect(WITH_TILE("ld.shared.u32 %r0, [%r5]; st.shared.u32 [%r6], %r0;"), "2");
    expect(WITH_TILE("ld.volatile.shared.u32 %r0, [%r5]; st.volatile.shared.u32 [%r6], %r0;"), "11");
}

static void assert_count(const char *text, gs_variant variant, const char *part, size_t expected)
{
    twin made = twin_of(text, variant);
    assert_int_equal(occurrences(&made, part), expected);
    release_twin(&made);
}

static void an_unused_result_makes_a_reduction_unless_the_kernel_has_a_fence(void **unused)
{
    (void)unused;
#define COUNT "atom.global.min.s32 %r0, [%a], 1;"
    assert_count(KERNEL(COUNT), (gs_variant){0}, "red.global.min.s32 [", 2);
    assert_count(KERNEL(COUNT "st.global.u32 [%b], %r0;"), (gs_variant){0}, "red.global.min", 0);
    assert_count(KERNEL(COUNT "membar.gl;"), (gs_variant){0}, "red.global.min", 0);
    assert_count(KERNEL("atom.acquire.gpu.global.min.s32 %r0, [%a], 1;"), (gs_variant){0}, "red.acquire", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_index_is_loaded_ahead_if_its_own_test_passes),
        cmocka_unit_test(no_load_passes_a_store_that_it_may_read),
        cmocka_unit_test(nothing_is_moved_that_would_change_an_earlier_statement_or_its_own_repeat),
        cmocka_unit_test(a_warp_meets_again_after_each_volatile_access),
        cmocka_unit_test(an_unused_result_makes_a_reduction_unless_the_kernel_has_a_fence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
