/* Which kernels may wait for what others write. */
#include "twins.h"

#define UNTIL_SET "setp.eq.s32 %p1, %r1, 0; @%p1 bra L;"
#define COUNTED "add.s32 %n, %n, -1; setp.ne.s32 %p3, %n, 0; @%p3 bra L;"
#define PEEK(load)                                                                                                     \
    ".func (.param .b32 out) peek(.param .b64 in) { .reg .b32 %v; .reg .b64 %at; ld.param.u64 %at, [in];" load         \
    " %v, [%at]; st.param.b32 [out], %v; ret; }\n"
#define CALL_PEEK "{ .param .b64 x; .param .b32 y; st.param.b64 [x], %d0; call (y), peek, (x); ld.param.b32 %r1, [y]; }"

static void assert_polls(const char *text, bool expected)
{
    twin made = twin_of(text, (gs_variant){0});
    if (made.plan.polls != expected)
        fail_msg("it should%s poll:\n%s", expected ? "" : " not", text);
    release_twin(&made);
}

static void every_coherent_read_can_poll(void **state)
{
    (void)state;
    assert_polls(KERNEL("L: ld.acquire.gpu.u32 %r1, [%d0];" UNTIL_SET), true);
    assert_polls(KERNEL("L: ld.mmio.relaxed.sys.global.u32 %r1, [%a];" UNTIL_SET), true);
    assert_polls(KERNEL("L: ld.global.cv.u32 %r1, [%a];" UNTIL_SET), true);
    assert_polls(KERNEL("L: atom.global.add.u32 %r1, [%a], 0;" UNTIL_SET), true);
    assert_polls(KERNEL("L: membar.gl; ld.global.u32 %r1, [%a];" UNTIL_SET), true);
    assert_polls(KERNEL("L: nanosleep.u32 100; ld.global.u32 %r1, [%a];" UNTIL_SET), true);
    assert_polls(MODULE(PEEK("ld.volatile.u32"), "L:" CALL_PEEK UNTIL_SET), true);
}

static void the_value_may_reach_the_exit_by_any_way(void **state)
{
    (void)state;
    assert_polls(MODULE(".shared .b32 seen;", "L: ld.volatile.global.u32 %r2, [%a]; st.shared.u32 [seen], %r2;"
                                              "bar.sync 0; ld.shared.u32 %r1, [seen];" UNTIL_SET),
                 true);
    assert_polls(KERNEL("mov.u32 %r1, 0; L: atom.global.cas.b32 %r2, [%a], 0, 1; setp.ne.s32 %p2, %r2, 0;"
                        "@%p2 bra M; mov.u32 %r1, 1; M:" UNTIL_SET),
                 true);
    assert_polls(KERNEL("L: ld.volatile.global.u32 %r1, [%a]; setp.eq.s32 %p1, %r1, 0; @%p1 bra M;"
                        "setp.ne.u64 %p2, %wide, 0; @%p2 bra END; M:" COUNTED "END:"),
                 true);
    assert_polls(KERNEL("setp.eq.s32 %p2, %n, 0; @%p2 bra M; L: add.s32 %n, %n, 1;"
                        "M: ld.volatile.global.u32 %r1, [%a];" UNTIL_SET),
                 true);
}

static void loops_that_end_by_themselves_do_not_poll(void **state)
{
    (void)state;
    assert_polls(KERNEL("L: ld.global.u32 %r1, [%a]; add.s64 %a, %a, 4;" UNTIL_SET), false);
    assert_polls(KERNEL("L: atom.global.add.u32 %r2, [%b], 1; ld.global.u32 %r1, [%a];" UNTIL_SET), false);
    assert_polls(KERNEL("L: atom.global.add.u32 %r1, [%a], 1; setp.eq.s32 %p1, %r1, 0; @%p1 bra M;"
                        "st.global.u32 [%b], %r1; M:" COUNTED),
                 false);
    assert_polls(MODULE(".shared .b32 seen;", "L: ld.volatile.shared.u32 %r1, [seen];" UNTIL_SET), false);
    assert_polls(MODULE(PEEK("ld.u32"), "L:" CALL_PEEK UNTIL_SET), false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_coherent_read_can_poll),
        cmocka_unit_test(the_value_may_reach_the_exit_by_any_way),
        cmocka_unit_test(loops_that_end_by_themselves_do_not_poll),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
