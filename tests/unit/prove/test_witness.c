/* Which accesses count as sure. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernel_text.h"
#include "prove/witness.h"

#define STORE "st.global.u32 [%a], 0;"
/* Sets %p3 from memory outside the target. */
#define FLAG "ld.volatile.global.u32 %r8, [4096]; setp.eq.u32 %p3, %r8, 0;"
#define CALL(name) "{ .param .u64 p; st.param.u64 [p], %a; call " name ", (p); }"
#define FUNCTION(name, body)                                                                                           \
    ".func " name "(.param .u64 p) { .reg .pred %p<4>; .reg .b32 %r<9>; .reg .b64 %a; ld.param.u64 %a, [p];" body      \
    " ret; }\n"

/* With two blocks of 32 threads. Returns the access's line, or 0. */
static uint32_t witness_in(const char *text, int64_t n, gs_witness_target target)
{
    gs_problem problem;
    gs_ptx_module *module = gs_ptx_parse(text, strlen(text), &problem);
    assert_non_null(module);
    gs_prover *prover = gs_prover_make_any(module, "k", &problem);
    gs_ptx_release(module);
    if (!prover)
        return 0;
    gs_launch_value values[GS_VALUE_WORDS + 2] = {{.number = 2},  {.number = 1}, {.number = 1},
                                                  {.number = 32}, {.number = 1}, {.number = 1}};
    for (size_t i = 0; i < prover->words.count; i++)
        values[GS_VALUE_WORDS + i].number = prover->words.items[i].parameter ? n : BASE;
    const gs_obligation *access = gs_find_witness(prover, values, target);
    uint32_t line = access ? access->ptx_line : 0;
    gs_prover_release(prover);
    return line;
}

static uint32_t witness_of(const char *text, int64_t n)
{
    return witness_in(text, n, (gs_witness_target){BASE, 256, true});
}

static void arguments_and_shape_decide(void **unused)
{
    (void)unused;
    const char *below = KERNEL("setp.ge.s32 %p0, %i, %n; @%p0 bra done;" STORE_AT("%i") "done:");
    assert_true(witness_of(below, 1));
    assert_false(witness_of(below, 0));
    assert_false(witness_of(below, -1));
    const char *only = KERNEL("setp.eq.u32 %p0, %i, %n; @%p0 " STORE);
    assert_true(witness_of(only, 63));
    assert_false(witness_of(only, 64));
    assert_false(witness_of(KERNEL(STORE_AT("%n")), 64));
    assert_false(witness_of(KERNEL("prefetch.global.L2 [%a]; st.shared.u32 [%a], 0;"), 0));
}

static void arithmetic_is_that_of_the_gpu(void **unused)
{
    (void)unused;
#define GIVES(instructions, n, result)                                                                                 \
    assert_true(witness_of(KERNEL(instructions "setp.eq.u32 %p0, %r1, " #result "; @%p0 " STORE), n))
    GIVES("div.s32 %r1, %n, 2;", -7, -3);
    GIVES("div.u32 %r1, %n, 2;", -2, 0x7fffffff);
    GIVES("rem.u32 %r1, %n, 5;", 13, 3);
    GIVES("shr.s32 %r1, %n, 40;", -8, -1);
    GIVES("shr.u32 %r1, %n, 28;", -1, 15);
    GIVES("shl.b32 %r1, %n, 32;", 1, 0);
    GIVES("mul.hi.s32 %r1, %n, 2;", -1, -1);
    GIVES("mul.hi.u32 %r1, %n, 2;", -1, 1);
    GIVES("min.u32 %r1, %n, 2;", -1, 2);
    GIVES("abs.s32 %r1, %n;", -4, 4);
    GIVES("bfe.s32 %r1, %n, 4, 4;", 0xf0, -1);
    GIVES("cvt.s64.s32 %d1, %n; mul.hi.u64 %d2, %d1, %d1; cvt.u32.u64 %r1, %d2;", -1, -2);
    assert_false(witness_of(KERNEL("div.u32 %r1, 1, %n; setp.eq.u32 %p0, %r1, 0; @%p0 " STORE "@!%p0 " STORE), 0));
}

static void what_memory_holds_back_is_not_sure(void **unused)
{
    (void)unused;
    assert_false(witness_of(KERNEL(FLAG "@%p3 " STORE), 0));
    assert_false(witness_of(KERNEL(FLAG "@%p3 bra done;" STORE "done:"), 0));
    assert_false(witness_of(KERNEL(FLAG "@%p3 ret;" STORE), 0));
    assert_false(witness_of(KERNEL(FLAG "@%p3 exit;" STORE), 0));
    assert_false(witness_of(KERNEL(FLAG "@%p3 bra on; exit; on:" STORE), 0));
    assert_false(witness_of(KERNEL(FLAG "selp.b64 %a, %a, 4096, %p3;" STORE), 0));
    assert_false(witness_of(KERNEL(FLAG "@%p3 bra on; mov.u32 %n, 0; on: setp.ne.u32 %p0, %n, 0; @%p0 " STORE), 1));
    assert_false(witness_of(KERNEL("list: .branchtargets one, other; ld.global.u32 %r1, [4096]; brx.idx %r1, list;"
                                   "one: ret; other:" STORE),
                            0));
}

static void undecided_branches_and_long_loops_are_skipped(void **unused)
{
    (void)unused;
    const char *twice = KERNEL(FLAG "@%p3 bra on;" STORE "\non:" STORE);
    assert_int_equal(witness_of(twice, 0), witness_of(KERNEL(STORE), 0) + 1);
    assert_true(witness_of(KERNEL("top:" FLAG "@%p3 bra top;" STORE), 0));
    assert_true(witness_of(KERNEL(FLAG "@%p3 bra on; trap; on:" STORE), 0));
#define COUNT_TO_N "mov.u32 %r1, 0; top: add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, %n; @%p0 bra top;"
    assert_true(witness_of(KERNEL(COUNT_TO_N STORE), 1 << 30));
    assert_false(witness_of(KERNEL(COUNT_TO_N "setp.ne.u32 %p1, %r1, %n; @%p1 " STORE), 1 << 30));
    assert_false(witness_of(KERNEL("top: bra top;" STORE), 0));
}

static void a_loaded_index_counts_but_a_loaded_distance_does_not(void **unused)
{
    (void)unused;
    const char *indexed = KERNEL("ld.global.u32 %r1, [4096];" STORE_AT("%r1"));
    assert_true(witness_of(indexed, 0));
    assert_false(witness_in(indexed, 0, (gs_witness_target){BASE - 64, 256, false}));
    assert_false(witness_of(KERNEL("ld.global.u64 %d1, [4096]; add.s64 %a, %a, %d1;" STORE), 0));
    assert_false(witness_of(KERNEL("ld.global.u64 %d1, [4096]; sub.s64 %d2, %d1, %a; add.s64 %a, %a, %d2;" STORE), 0));
}

static void calls_are_followed_or_left_out(void **unused)
{
    (void)unused;
    assert_true(witness_of(MODULE(FUNCTION("f", STORE), CALL("f")), 0));
    assert_false(witness_of(MODULE(FUNCTION("f", STORE), FLAG "@%p3 bra done;" CALL("f") "done:"), 0));
    assert_true(witness_of(MODULE(FUNCTION("f", FLAG "@%p3 ret;"), CALL("f") STORE), 0));
    assert_false(witness_of(MODULE(FUNCTION("f", "exit;"), FLAG "@%p3 bra on;" CALL("f") "on:" STORE), 0));
    assert_true(witness_of(MODULE(".extern .func free(.param .u64 p);\n", CALL("free") STORE), 0));
    assert_true(witness_of(MODULE(FUNCTION("f", FLAG "@%p3 ret;" CALL("f")), CALL("f") STORE), 0));
    assert_false(witness_of(MODULE(FUNCTION("f", FLAG "@%p3 exit;" CALL("f")), CALL("f") STORE), 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_and_shape_decide),
        cmocka_unit_test(arithmetic_is_that_of_the_gpu),
        cmocka_unit_test(what_memory_holds_back_is_not_sure),
        cmocka_unit_test(undecided_branches_and_long_loops_are_skipped),
        cmocka_unit_test(a_loaded_index_counts_but_a_loaded_distance_does_not),
        cmocka_unit_test(calls_are_followed_or_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
