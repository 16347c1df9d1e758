/* The host's side of a twin: the limits that it passes, and its reading of records. */
#include "twins.h"

#include <string.h>

enum { BASE = 1 << 20 };

static uint64_t first_limit(const twin *made, gs_bounds bounds)
{
    uint64_t block[GS_USUAL_PARAMETER_BYTES / sizeof(uint64_t)];
    assert_int_equal(gs_plan_fill_block(&made->plan, &(gs_launch_header){.dynamic_shared_bytes = 5}, &bounds, block),
                     5);
    return block[gs_limit_offset(&made->plan, 0) / sizeof(uint64_t)];
}

static void the_host_counts_valid_offsets(void **state)
{
    (void)state;
    twin made = twin_of(KERNEL("ld.global.u32 %r1, [%a+4]; ld.global.u32 %r1, [%a+12];"), (gs_variant){0});
    assert_int_equal(first_limit(&made, (gs_bounds){BASE, BASE, 100}), 89);
    assert_int_equal(first_limit(&made, (gs_bounds){BASE, BASE, 12}), 1);
    assert_int_equal(first_limit(&made, (gs_bounds){BASE, BASE, 11}), 0);
    assert_int_equal(first_limit(&made, (gs_bounds){BASE, BASE, 0}), 0);
    assert_int_equal(first_limit(&made, (gs_bounds){BASE + 2, BASE, 100}), 0);
    release_twin(&made);
}

static gs_fault explained(const twin *made, uint32_t flags, uint64_t evidence, gs_bounds bounds)
{
    gs_fault fault;
    gs_fault_record record = {.flags = flags, .evidence = evidence, .bounds = bounds, .dynamic_shared_bytes = 24};
    assert_true(gs_plan_explain(&made->plan, &record, &fault));
    return fault;
}

static void a_shared_check_names_the_access_that_failed(void **state)
{
    (void)state;
    twin made = twin_of(MODULE(".shared .align 4 .b8 s[40];",
                               ".loc 1 7 2\nmov.u32 %r2, s; mad.lo.s32 %r3, %n, 4, %r2; ld.shared.u32 %r1, [%r3];"
                               "ld.shared.u32 %r1, [%r3+4]; ld.shared.u32 %r1, [%r3+-4];"),
                        (gs_variant){0});
    gs_fault fault = explained(&made, GS_HAS_EVIDENCE, 32, (gs_bounds){0});
    assert_int_equal(fault.offset, 40);
    assert_int_equal(fault.size_bytes, 4);
    assert_string_equal(fault.device_stack[0].file, "k.cu");
    assert_int_equal(fault.device_stack[0].line, 7);
    assert_int_equal(explained(&made, GS_HAS_EVIDENCE, (uint32_t)-4, (gs_bounds){0}).offset, -4);
    assert_false(explained(&made, 0, 7, (gs_bounds){0}).has_offset);
    assert_true(explained(&made, GS_HAS_EVIDENCE, 1, (gs_bounds){0}).is_misaligned);
    assert_false(gs_plan_explain(&made.plan, &(gs_fault_record){.site = 1}, &fault));
    release_twin(&made);
}

static void an_immediate_record_has_its_access_and_what_that_hit(void **state)
{
    (void)state;
    twin made = twin_of(KERNEL("mad.wide.s32 %d1, %n, 4, %b; ld.global.u32 %r1, [%d1];"), (gs_variant){0});
    gs_fault fault;
    gs_fault_record record = {.flags = GS_HAS_EVIDENCE | GS_IS_MISALIGNED,
                              .evidence = 35,
                              .length_bytes = 4,
                              .bounds = {BASE + 8, BASE, 40},
                              .hit_base = BASE + 512};
    assert_true(gs_plan_explain(&made.plan, &record, &fault));
    assert_true(fault.is_misaligned && fault.offset == 35 && fault.argument == 2 && !fault.hit.address);
    record.flags = GS_HAS_EVIDENCE | GS_LANDED_ELSEWHERE;
    record.evidence = 516;
    assert_true(gs_plan_explain(&made.plan, &record, &fault));
    assert_true(!fault.is_misaligned && fault.hit.address == BASE + 516 && fault.hit.base == BASE + 512);
    release_twin(&made);
}

static void dynamic_shared_memory_has_the_size_that_was_asked_for(void **state)
{
    (void)state;
    twin made = twin_of(MODULE(".extern .shared .align 16 .b8 s[];", "st.shared.u32 [s+24], %n;"), (gs_variant){0});
    uint64_t block[sizeof(gs_launch_header)];
    assert_int_equal(gs_plan_fill_block(&made.plan, &(gs_launch_header){.dynamic_shared_bytes = 24}, NULL, block), 48);
    gs_fault fault = explained(&made, GS_HAS_EVIDENCE, 24, (gs_bounds){0});
    assert_int_equal(fault.space, GS_SPACE_SHARED);
    assert_int_equal(fault.bounds.size_bytes, 24);
    assert_string_equal(fault.variable, "s");
    assert_false(fault.is_misaligned);
    release_twin(&made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_host_counts_valid_offsets),
        cmocka_unit_test(a_shared_check_names_the_access_that_failed),
        cmocka_unit_test(an_immediate_record_has_its_access_and_what_that_hit),
        cmocka_unit_test(dynamic_shared_memory_has_the_size_that_was_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
