/* Which loops are checked ahead, and what a proof takes out. tests/property shows that the results are right. */
#include "twins.h"

/* A loop over a row that starts at a[0] and ends at a[1], with its index in %r0. */
#define ROW_THEN(body, test, after)                                                                                    \
    KERNEL("ld.global.v2.u32 {%r0, %r1}, [%a]; mul.f32 %f3, %f2, %f2;\n"                                               \
           "top: mul.wide.s32 %d1, %r0, 4; add.s64 %d2, %b, %d1; ld.global.u32 %r2, [%d2];\n" body                     \
           "add.s32 %r0, %r0, 1;" test "@%p0 bra top;\nout:" after)
#define ROW(body, test) ROW_THEN(body, test, "")
#define COUNTED "setp.lt.s32 %p0, %r0, %r1;"

static void expect(const char *text, size_t loops_ahead, size_t checks)
{
    twin made = twin_of(text, (gs_variant){0});
    assert_int_equal(occurrences(&made, "// checks ahead of a loop"), loops_ahead);
    if (loops_ahead)
        assert_int_equal(occurrences(&made, "// check by"), checks);
    release_twin(&made);
}

static void a_copy_keeps_only_the_checks_of_uneven_addresses(void **unused)
{
    (void)unused;
    expect(ROW("", COUNTED), 1, 2);
    expect(ROW("setp.eq.s32 %p1, %r2, 0; @%p1 bra out;", COUNTED), 1, 2);
    expect(ROW("mad.wide.s32 %d3, %r2, 4, %a; st.global.u32 [%d3], 0;", COUNTED), 1, 4);
}

static void other_loops_are_not_copied(void **unused)
{
    (void)unused;
    expect(ROW("", "setp.lt.s32 %p0, %r0, %r2;"), 0, 0);
    expect(ROW("bar.sync 0;", COUNTED), 0, 0);
}

static void a_product_and_its_addition_stay_on_one_side_of_a_copied_loop(void **unused)
{
    (void)unused;
    expect(ROW("add.f32 %f0, %f0, %f3;", COUNTED), 0, 0);
    expect(ROW("neg.f32 %f1, %f3; add.f32 %f0, %f0, %f1;", COUNTED), 0, 0);
    expect(ROW("mov.f32 %f1, %f3; neg.f32 %f4, %f1; sub.f32 %f0, %f0, %f4;", COUNTED), 0, 0);
    expect(ROW("mul.f32 %f1, %f2, %f2; neg.f32 %f4, %f1; add.f32 %f0, %f0, %f4;", COUNTED), 1, 2);
    expect(ROW_THEN("mul.f32 %f1, %f2, %f2; neg.f32 %f4, %f1;", COUNTED, "add.f32 %f0, %f0, %f4;"), 0, 0);
}

/* ptxas takes no such register in an integer instruction, and would refuse the whole twin. */
static void the_bits_of_a_float_are_no_operand_of_a_test(void **unused)
{
    (void)unused;
    expect(
        ROW("mov.b32 %r3, %f2; add.s32 %r4, %r0, %r3; mad.wide.s32 %d3, %r4, 4, %a; st.global.u32 [%d3], 0;", COUNTED),
        1, 4);
    expect(ROW("mov.b32 %r3, %f2; add.s32 %r4, %r3, 1;", "setp.lt.s32 %p0, %r0, %r4;"), 0, 0);
}

static bool all_but_the_first(const gs_proved *proved, const char *function, size_t statement)
{
    (void)proved;
    assert_string_equal(function, "k");
    return statement != 6;
}

static void a_proof_takes_out_checks_and_leaves_the_inputs(void **unused)
{
    (void)unused;
    const char *text = KERNEL("st.global.u32 [%a], 0; st.global.u32 [%b], 0;");
    twin full = twin_of(text, (gs_variant){0});
    twin partial = twin_of(text, (gs_variant){.proved = &(gs_proved){.includes = all_but_the_first}});
    assert_int_equal(full.plan.sites.count, 2);
    assert_int_equal(partial.plan.sites.count, 1);
    assert_int_equal(partial.plan.inputs.count, full.plan.inputs.count);
    release_twin(&full);
    release_twin(&partial);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_keeps_only_the_checks_of_uneven_addresses),
        cmocka_unit_test(other_loops_are_not_copied),
        cmocka_unit_test(a_product_and_its_addition_stay_on_one_side_of_a_copied_loop),
        cmocka_unit_test(the_bits_of_a_float_are_no_operand_of_a_test),
        cmocka_unit_test(a_proof_takes_out_checks_and_leaves_the_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
