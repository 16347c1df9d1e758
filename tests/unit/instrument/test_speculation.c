/* Which code is attempted with no branch. tests/property and tests/cuda/guesses.cu show that the results are right. */
#include "twins.h"

#define ATTEMPT "// an attempt with no branch"
#define LOAD "ld.global.u64 %d1, [%a];"
#define FOLLOW "ld.global.u32 %r2, [%d1];"
/* The barrier keeps the loop from being copied or unrolled. */
#define LOOP(body) "top: bar.sync 0;" body "add.s32 %r0, %r0, %r2; setp.lt.s32 %p0, %r0, %n; @%p0 bra top;"

static void expect(const char *text, gs_variant variant, const char *part, size_t count)
{
    twin made = twin_of(text, variant);
    assert_int_equal(occurrences(&made, part), count);
    release_twin(&made);
}

static void there_is_an_attempt_for_each_kind_of_memory(void **unused)
{
    (void)unused;
    expect(KERNEL(LOOP(LOAD FOLLOW)), (gs_variant){0}, ATTEMPT, 1);
    expect(KERNEL(LOOP(LOAD FOLLOW)), (gs_variant){.sees_heap = true}, ATTEMPT, 2);
    expect(KERNEL(LOOP(LOAD FOLLOW)), (gs_variant){.sees_heap = true, .sees_snapshots = true}, ATTEMPT, 3);
    expect(KERNEL(LOOP(LOAD "st.global.u32 [%d1], 0;")), (gs_variant){0}, ATTEMPT, 1);
}

static void what_cannot_be_repeated_is_not_attempted(void **unused)
{
    (void)unused;
    expect(KERNEL(LOOP("ld.volatile.global.u64 %d1, [%a];" FOLLOW)), (gs_variant){0}, ATTEMPT, 0);
    expect(KERNEL(LOOP(LOAD "st.global.u32 [%b], 0;" FOLLOW)), (gs_variant){0}, ATTEMPT, 0);
    expect(KERNEL(LOOP(LOAD "add.cc.u32 %r3, %r3, 1;" FOLLOW)), (gs_variant){0}, ATTEMPT, 0);
}

static void nor_is_what_would_gain_nothing(void **unused)
{
    (void)unused;
    expect(KERNEL(LOAD FOLLOW), (gs_variant){0}, ATTEMPT, 0);
    expect(KERNEL(LOAD LOOP(FOLLOW)), (gs_variant){0}, ATTEMPT, 0);
}

#define CALL(target) "{ .param .b64 q; st.param.b64 [q], %x; P: .callprototype _ (.param .b64 _); call " target "; }"
#define CALLS(inner)                                                                                                   \
    MODULE(".func f(.param .b64 p) { .reg .b64 %x; ld.param.u64 %x, [p]; st.u8 [%x], 0;" CALL(                         \
               inner) "}"                                                                                              \
                      ".global .u64 pointer = f;",                                                                     \
           ".reg .b64 %x; mov.u64 %x, %a;" CALL("%b, (q), P"))

static void only_recursion_through_a_pointer_has_its_first_calls_copied(void **unused)
{
    (void)unused;
    expect(CALLS("%x, (q), P"), (gs_variant){0}, ".func f$level1(", 1);
    expect(CALLS("f, (q)"), (gs_variant){0}, "$level", 0);
}

static void only_a_twin_that_would_take_many_registers_is_capped(void **unused)
{
    (void)unused;
    expect(CALLS("%x, (q), P"), (gs_variant){.register_budget = 40}, ".maxnreg 72", 1);
    expect(KERNEL(LOAD FOLLOW), (gs_variant){.register_budget = 40}, ".maxnreg", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(there_is_an_attempt_for_each_kind_of_memory),
        cmocka_unit_test(what_cannot_be_repeated_is_not_attempted),
        cmocka_unit_test(nor_is_what_would_gain_nothing),
        cmocka_unit_test(only_recursion_through_a_pointer_has_its_first_calls_copied),
        cmocka_unit_test(only_a_twin_that_would_take_many_registers_is_capped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
