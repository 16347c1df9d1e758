/* What the generated kernels of tests/property do not have, and the limits of a verdict. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "kernel_text.h"
#include "prove/memory.h"
#include "prove/widen.h"

typedef struct {
    gs_launch_value values[GS_VALUE_WORDS + 2];
} launch;

static gs_prover *prover_of(const char *text, gs_problem *problem)
{
    gs_ptx_module *module = gs_ptx_parse(text, strlen(text), problem);
    assert_non_null(module);
    gs_prover *prover = gs_prover_make(module, "k", problem);
    gs_ptx_release(module);
    return prover;
}

static launch launch_of(const gs_prover *prover, int64_t blocks, int64_t n, uint64_t bytes)
{
    launch made = {{{.number = blocks}, {.number = 1}, {.number = 1}, {.number = 32}, {.number = 1}, {.number = 1}}};
    for (size_t i = 0; i < prover->words.count; i++)
        made.values[GS_VALUE_WORDS + i] =
            prover->words.items[i].parameter ? (gs_launch_value){.number = n} : (gs_launch_value){BASE, true, 0, bytes};
    return made;
}

/* The gravest doubt, with two blocks of 32 threads. */
static gs_doubt doubt_of(const char *text, int64_t n, uint64_t bytes)
{
    gs_problem problem;
    gs_prover *prover = prover_of(text, &problem);
    assert_non_null(prover);
    gs_verdict *verdict = gs_prove_launch(prover, launch_of(prover, 2, n, bytes).values);
    assert_true(verdict->obligation_count);
    gs_doubt doubt = GS_NO_DOUBT;
    for (size_t i = 0; i < verdict->obligation_count; i++)
        doubt = verdict->doubts[i] > doubt ? verdict->doubts[i] : doubt;
    free(verdict);
    gs_prover_release(prover);
    return doubt;
}

static void needs_exactly(const char *text, int64_t n, uint64_t bytes)
{
    assert_int_equal(doubt_of(text, n, bytes), GS_NO_DOUBT);
    assert_int_not_equal(doubt_of(text, n, bytes - 1), GS_NO_DOUBT);
}

static void masks_and_swizzles_are_followed(void **unused)
{
    (void)unused;
    needs_exactly(KERNEL("and.b32 %r1, %i, 31; shl.b32 %r2, %r0, 7; or.b32 %r3, %r2, %r1; or.b32 %r4, %r3, 64;"
                         "setp.lt.s32 %p0, %r4, %n; mad.wide.s32 %d0, %r4, 4, %a; @%p0 st.global.u32 [%d0], 0;"),
                  200, 800);
    needs_exactly(KERNEL("shr.u32 %r1, %i, 3; and.b32 %r2, %r1, 7; xor.b32 %r3, %i, %r2;" STORE_AT("%r3")), 0, 256);
    /* Two bits of the thread's number each flip a pair. */
    assert_int_equal(doubt_of(KERNEL("bfe.s32 %r1, %i, 2, 1; and.b32 %r1, %r1, 4128; bfe.s32 %r2, %i, 4, 1;"
                                     "and.b32 %r2, %r2, 8256; or.b32 %r3, %r1, %r2; shl.b32 %r4, %i, 2;"
                                     "and.b32 %r4, %r4, 928; and.b32 %r5, %i, 1; shl.b32 %r5, %r5, 6;"
                                     "or.b32 %r4, %r4, %r5; xor.b32 %r3, %r3, %r4;" STORE_AT("%r3")),
                              0, 65536),
                     GS_NO_DOUBT);
}

static void indices_that_were_tested_are_proved(void **unused)
{
    (void)unused;
#define WRAPPED(limit)                                                                                                 \
    KERNEL("ld.global.u64 %d1, [%a]; add.s64 %d2, %d1, 100; setp.lt.s64 %p0, %d1, 0; selp.b64 %d3, %d2, %d1, %p0;"     \
           "setp.lt.u64 %p1, %d3, " limit "; @!%p1 trap; shl.b64 %d4, %d3, 2; add.s64 %d0, %a, %d4;"                   \
           "st.global.u32 [%d0], 0;")
    needs_exactly(WRAPPED("100"), 0, 400);
    needs_exactly(WRAPPED("101"), 0, 404);
#define TOGETHER(type, between)                                                                                        \
    KERNEL("ld.global.v2.u32 {%r1, %r2}, [%a]; or.b32 %r3, %r1, %n; or.b32 %r4, %r3, %r2;" between "setp.lt." type     \
           " %p0, %r4, 64; @!%p0 trap;" STORE_AT("%r1") STORE_AT("%r2"))
    needs_exactly(TOGETHER("u32", ""), 0, 256);
    assert_int_not_equal(doubt_of(TOGETHER("s32", ""), 0, 256), GS_NO_DOUBT);
    assert_int_not_equal(doubt_of(TOGETHER("u32", "ld.global.u32 %r2, [%a+8];"), 0, 256), GS_NO_DOUBT);
}

static void a_large_float_has_a_large_exponent(void **unused)
{
    (void)unused;
#define BY_EXPONENT(test, between)                                                                                     \
    KERNEL("ld.global.f32 %r1, [%a]; abs.f32 %r2, %r1;" between "setp." test "; @%p0 ret;"                             \
           "shr.u32 %r3, %r1, 23; and.b32 %r3, %r3, 255; add.s32 %r3, %r3, -128;" STORE_AT("%r3"))
    needs_exactly(BY_EXPONENT("ltu.f32 %p0, %r2, 0f47CE4780", ""), 0, 512);
    needs_exactly(BY_EXPONENT("lt.f32 %p0, %r2, 0f40000000", ""), 0, 512);
    needs_exactly(BY_EXPONENT("ge.f32 %p0, %r2, 0f47CE4780; not.pred %p0, %p0", ""), 0, 512);
    const char *const unproved[] = {
        BY_EXPONENT("ltu.f32 %p0, %r2, 0f3FFFFFFF", ""),
        BY_EXPONENT("ltu.f32 %p0, %r2, 0fC7CE4780", ""),
        BY_EXPONENT("lt.f32 %p0, %r2, 0f7FC00000", ""),
        BY_EXPONENT("ge.f32 %p0, %r2, 0f47CE4780", ""),
        BY_EXPONENT("ltu.f32 %p0, %r2, 0f47CE4780", "ld.global.f32 %r1, [%a+4];"),
        BY_EXPONENT("ltu.f32 %p0, %r2, 0f47CE4780", "ld.global.f32 %r2, [%a+4];"),
    };
    for (size_t i = 0; i < GS_COUNT_OF(unproved); i++)
        assert_int_not_equal(doubt_of(unproved[i], 0, 512), GS_NO_DOUBT);
}

static void a_pipeline_stage_stays_below_its_limit(void **unused)
{
    (void)unused;
    needs_exactly(KERNEL("mov.b32 %r1, -1; mov.b32 %r2, 0; top: add.s32 %r3, %r1, 1; setp.gt.s32 %p0, %r3, 2;"
                         "selp.b32 %r1, 0, %r3, %p0;" STORE_AT(
                             "%r1") "add.s32 %r2, %r2, 1; setp.lt.s32 %p1, %r2, %n; @%p1 bra top;"),
                  1000, 12);
}

static void expect_sides(int64_t n, uint64_t bytes, bool proves_both, bool proves_destination)
{
    gs_problem problem;
    gs_prover *prover =
        prover_of(MODULE(".shared .align 16 .b8 tile[1024];\n", "mov.u32 %r1, tile; mad.lo.s32 %r2, %n, 16, %r1;"
                                                                "cp.async.cg.shared.global [%r2], [%a], 16;"),
                  &problem);
    gs_verdict *verdict = gs_prove_launch(prover, launch_of(prover, 1, n, bytes).values);
    size_t statement = prover->obligations.items[0].statement;
    assert_int_equal(gs_is_proved(prover, verdict->doubts, "k", statement), proves_both);
    assert_int_equal(gs_is_proved_but_for_source(prover, verdict->doubts, "k", statement), proves_destination);
    free(verdict);
    gs_prover_release(prover);
}

static void the_sides_of_a_copy_are_proved_apart(void **unused)
{
    (void)unused;
    expect_sides(63, 16, true, true);
    expect_sides(63, 15, false, true);
    expect_sides(64, 16, false, false);
}

static void asynchronous_copies_are_proved_under_their_masks(void **unused)
{
    (void)unused;
    needs_exactly(MODULE(".shared .align 16 .b8 tile[1024];\n",
                         "mov.u32 %r1, tile; mad.lo.s32 %r2, %i, 16, %r1; mad.wide.s32 %d0, %i, 16, %a;"
                         "setp.lt.s32 %p0, %i, %n; selp.b32 %r3, 16, 0, %p0;"
                         "cp.async.cg.shared.global [%r2], [%d0], 16, %r3; cp.async.wait_all;"),
                  10, 160);
    needs_exactly(MODULE(".shared .align 16 .b8 tile[1024];\n",
                         "mov.u32 %r1, tile; mad.wide.s32 %d0, %i, 16, %a; setp.lt.s32 %p0, %i, %n;"
                         "setp.ge.s32 %p1, %i, 2; selp.b32 %r2, 16, 0, %p0; selp.b32 %r3, %r2, 0, %p1;"
                         "cp.async.cg.shared.global [%r1], [%d0+-32], 16, %r3; cp.async.wait_all;"),
                  10, 128);
}

static void barriers_are_proved_but_not_tensors(void **unused)
{
    (void)unused;
#define BARRIERS(body) MODULE(".shared .align 128 .b8 all[32];\n", "mov.u32 %r1, all; mad.lo.s32 %r2, %n, 8, %r1;" body)
    assert_int_equal(doubt_of(BARRIERS("mbarrier.init.shared.b64 [%r2], 1;"), 3, 256), GS_NO_DOUBT);
    assert_int_equal(doubt_of(BARRIERS("mbarrier.init.shared.b64 [%r2], 1;"), 4, 256), GS_DOUBT_RANGE);
    assert_int_equal(
        doubt_of(BARRIERS("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%a, {0}], [%r1];"), 0, 256),
        GS_DOUBT_INSTRUCTION);
}

static void a_matrix_needs_all_its_rows(void **unused)
{
    (void)unused;
#define LOAD_MATRIX(space, rest) "wmma.load.c.sync.aligned.row.m16n16k16" space ".f16 {%r1, %r2, %r3, %r4}, " rest ";"
#define TILE(body) MODULE(".shared .align 32 .b8 tile[992];\n", "mov.u32 %r5, tile;" body)
    needs_exactly(KERNEL(LOAD_MATRIX(".global", "[%a]")), 0, 512);
    needs_exactly(KERNEL(LOAD_MATRIX(".global", "[%a+32], 24")), 0, 32 + 15 * 48 + 32);
    needs_exactly(KERNEL(LOAD_MATRIX("", "[%a], %n")), 40, 15 * 80 + 32);
    assert_int_equal(doubt_of(KERNEL(LOAD_MATRIX(".global", "[%a+-32], %n")), 16, 4096), GS_DOUBT_RANGE);
    assert_int_equal(doubt_of(KERNEL(LOAD_MATRIX(".global", "[%a+2], %n")), 16, 4096), GS_DOUBT_ALIGNMENT);
    assert_int_equal(doubt_of(TILE(LOAD_MATRIX(".shared", "[%r5], %n")), 32, 0), GS_NO_DOUBT);
    assert_int_equal(doubt_of(TILE(LOAD_MATRIX(".shared", "[%r5], %n")), 33, 0), GS_DOUBT_RANGE);
    /* A twin reads the stride as unsigned, and lets no product wrap. */
    assert_int_not_equal(doubt_of(KERNEL(LOAD_MATRIX(".global", "[%a+960], %n")), -16, 4096), GS_NO_DOUBT);
    assert_int_not_equal(doubt_of(TILE(LOAD_MATRIX(".shared", "[%r5+960], %n")), -16, 0), GS_NO_DOUBT);
    assert_int_not_equal(doubt_of(TILE(LOAD_MATRIX(".shared", "[%r5], %n")), INT32_MIN, 0), GS_NO_DOUBT);
}

/* Whether a twin may leave out its checks in shared memory, with 1,024 dynamic bytes. */
static bool box_is_proved(const char *text, int64_t n)
{
    gs_problem problem;
    gs_prover *prover = prover_of(text, &problem);
    launch values = launch_of(prover, 1, n, 256);
    values.values[GS_VALUE_DYNAMIC_SHARED].number = 1024;
    gs_verdict *verdict = gs_prove_launch(prover, values.values);
    assert_int_equal(verdict->doubts[0], GS_DOUBT_INSTRUCTION);
    bool is_proved = gs_is_proved(prover, verdict->doubts, "k", prover->obligations.items[0].statement);
    free(verdict);
    gs_prover_release(prover);
    return is_proved;
}

static void the_start_of_a_box_is_proved(void **unused)
{
    (void)unused;
#define BOX(others, barrier)                                                                                           \
    MODULE(                                                                                                            \
        others ".extern .shared .align 16 .b8 all[];\n",                                                               \
        "mov.u32 %r1, all; add.s32 %r2, %r1, %n;"                                                                      \
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%r2], [%a, {0}], [%r1+" barrier  \
        "];")
    assert_true(box_is_proved(BOX("", "1016"), 896));
    assert_false(box_is_proved(BOX("", "1016"), 1024));
    assert_false(box_is_proved(BOX("", "1016"), 64));
    assert_false(box_is_proved(BOX("", "1024"), 896));
    assert_false(box_is_proved(BOX(".shared .b8 before[16];\n", "1016"), 896));
}

static void what_is_not_modelled_is_not_proved(void **unused)
{
    (void)unused;
    assert_int_equal(doubt_of(KERNEL("unheard.of.global.b32 %r1, [%a];"), 0, 256), GS_DOUBT_INSTRUCTION);
    assert_int_equal(doubt_of(KERNEL("st.bulk.weak [%a], 8, 0;"), 0, 256), GS_DOUBT_INSTRUCTION);
    assert_int_equal(doubt_of(KERNEL("mov.b32 %r1, 0; unheard.of.b32 %r1, 0;" STORE_AT("%r1")), 0, 256),
                     GS_DOUBT_ARITHMETIC);
    /* Without .sat, this would wrap around to %i. */
    assert_int_equal(
        doubt_of(KERNEL("add.s32 %r1, %i, 0x80000000; add.sat.s32 %r2, %r1, 0x80000000;" STORE_AT("%r2")), 0, 256),
        GS_DOUBT_ARITHMETIC);
    assert_int_equal(doubt_of(KERNEL("ld.global.u64 %d1, [%a]; st.u8 [%d1], 0;"), 0, 8), GS_DOUBT_LOADED_POINTER);
    assert_int_equal(doubt_of(KERNEL("st.global.u32 [%a+2], 0;"), 0, 8), GS_DOUBT_ALIGNMENT);
}

static void what_wraps_around_is_followed(void **unused)
{
    (void)unused;
    /* A counter that steps over the end of its type never gets to its own. */
    const char *stepping = KERNEL("mov.b32 %r1, 0x7ffffff0; top: sub.s32 %r2, %r1, 0x7ffffff0;" STORE_AT(
        "%r2") "add.s32 %r1, %r1, 4; setp.lt.s32 %p0, %r1, %n; @%p0 bra top;");
    needs_exactly(stepping, INT32_MAX - 3, 36);
    assert_int_not_equal(doubt_of(stepping, INT32_MAX - 2, 1 << 20), GS_NO_DOUBT);
    /* The guard lets negative sums through. */
    const char *guarded = KERNEL("add.s32 %r1, %n, %i; setp.ge.s32 %p0, %r1, 8; @%p0 ret;" STORE_AT("%r1"));
    assert_int_equal(doubt_of(guarded, INT32_MAX - 63, 32), GS_NO_DOUBT);
    assert_int_not_equal(doubt_of(guarded, INT32_MAX - 62, 32), GS_NO_DOUBT);
    assert_int_not_equal(doubt_of(KERNEL("mad.wide.u32 %d0, %n, 4, %a; st.global.u32 [%d0+4], 0;"), -1, 256),
                         GS_NO_DOUBT);
}

static void a_guarded_call_may_not_happen(void **unused)
{
    (void)unused;
    assert_int_equal(
        doubt_of(MODULE(".func stop() { exit; }\n", "setp.eq.s32 %p0, %i, 0; @%p0 call stop, ();" STORE_AT("%i")), 0,
                 255),
        GS_DOUBT_RANGE);
    assert_int_not_equal(doubt_of(MODULE(".func (.param .b32 out) zero() { st.param.b32 [out], 0; ret; }\n",
                                         "setp.eq.s32 %p0, %i, 0; { .param .b32 got; @%p0 call (got), zero, ();"
                                         "ld.param.b32 %r1, [got]; }" STORE_AT("%r1")),
                                  0, 256),
                         GS_NO_DOUBT);
}

static void an_address_counts_only_in_its_own_space_and_block(void **unused)
{
    (void)unused;
#define WITH_TILE(body) MODULE(".shared .align 4 .b8 tile[4];\n", "mov.u64 %d1, tile; cvta.shared.u64 %d2, %d1;" body)
    assert_int_equal(doubt_of(WITH_TILE("st.shared.u32 [%d1], 0; st.u32 [%d2], 0;"), 0, 0), GS_NO_DOUBT);
    static const char *const wrong[] = {
        WITH_TILE("st.u32 [%d1], 0;"),
        WITH_TILE("st.shared.u32 [%d2], 0;"),
        WITH_TILE("st.local.u32 [%d1], 0;"),
        WITH_TILE("cvta.to.global.u64 %d3, %d2; st.global.u32 [%d3], 0;"),
        WITH_TILE("cvta.to.shared.u64 %d3, %a; st.shared.u32 [%d3], 0;"),
        WITH_TILE("mapa.u64 %d2, %d2, %n; st.u32 [%d2], 0;"),
        WITH_TILE("mapa.shared::cluster.u64 %d1, %d1, %n; st.shared::cluster.u32 [%d1], 0;"),
    };
    for (size_t i = 0; i < GS_COUNT_OF(wrong); i++)
        assert_int_not_equal(doubt_of(wrong[i], 1, 256), GS_NO_DOUBT);
}

static void a_stack_object_ends_at_the_next_and_with_its_function(void **unused)
{
    (void)unused;
    const char *slots = KERNEL(".local .align 4 .b8 __local_depot0[32]; mov.u64 %SPL, __local_depot0;"
                               "add.u64 %d1, %SPL, 0; add.u64 %d2, %SPL, 16;"
                               "mad.wide.s32 %d3, %n, 4, %d1; st.local.u32 [%d3], 0;");
    assert_int_equal(doubt_of(slots, 3, 0), GS_NO_DOUBT);
    assert_int_equal(doubt_of(slots, 4, 0), GS_DOUBT_RANGE);
    assert_int_not_equal(doubt_of(MODULE(".func (.param .b64 out) own() { .local .align 4 .b8 mine[4]; .reg .b64 %g;"
                                         "cvta.local.u64 %g, mine; st.param.b64 [out], %g; ret; }\n",
                                         "{ .param .b64 got; call (got), own, (); ld.param.b64 %d1, [got]; }"
                                         "st.u32 [%d1], 0;"),
                                  0, 0),
                         GS_NO_DOUBT);
}

/* A launch may name a block of one thread, and get the one that the kernel requires. */
static void a_required_block_is_the_one_that_runs(void **unused)
{
    (void)unused;
    needs_exactly(HEADER
                  ".entry k(.param .u64 a) .reqntid 128 {"
                  ".reg .b32 %i; .reg .b64 %a, %d0; ld.param.u64 %a, [a]; mov.u32 %i, %tid.x;" STORE_AT("%i") "}",
                  0, 512);
}

static void some_kernels_have_no_prover(void **unused)
{
    (void)unused;
    static const char *const cases[][2] = {
        {KERNEL("setp.eq.s32 %p0, %n, 0; @%p0 bra B; A: add.s32 %i, %i, 1; B: @%p0 bra A;"), "several entries"},
        {MODULE(".func again() { call again, (); ret; }\n", "call again, ();"), "recursive"},
        {MODULE(".extern .func free(.param .b64 p);\n", "{ .param .b64 p; st.param.b64 [p], %a; call free, (p); }"),
         "free"},
    };
    for (size_t i = 0; i < GS_COUNT_OF(cases); i++) {
        gs_problem problem;
        assert_null(prover_of(cases[i][0], &problem));
        assert_non_null(strstr(problem.message, cases[i][1]));
    }
}

/* Each function is first met close to the kernel, and only then as the callee of the next. */
static gs_prover *prover_of_chain(int length, gs_problem *problem)
{
    gs_text text = {0};
    gs_text_puts(&text, HEADER ".func f0() { ret; }\n");
    for (int i = 1; i < length; i++)
        gs_text_printf(&text, ".func f%d() { call f%d, (); ret; }\n", i, i - 1);
    gs_text_puts(&text, ".entry k() { bra last;\n");
    for (int i = 0; i + 1 < length; i++)
        gs_text_printf(&text, "call f%d, ();\n", i);
    gs_text_printf(&text, "last: call f%d, (); ret; }", length - 1);
    gs_prover *prover = prover_of(text.bytes, problem);
    gs_text_release(&text);
    if (prover)
        free(gs_prove_launch(prover, launch_of(prover, 1, 0, 0).values));
    return prover;
}

/* A proof recurses at each call, on the stack of a thread of the program's. */
static void the_longest_chain_of_calls_is_limited(void **unused)
{
    (void)unused;
    gs_problem problem;
    gs_prover *prover = prover_of_chain(12, &problem);
    assert_non_null(prover);
    gs_prover_release(prover);
    assert_null(prover_of_chain(20000, &problem));
    assert_non_null(strstr(problem.message, "nested too deeply"));
    assert_null(prover_of_chain(13, &problem));
}

/* The store is in the last of a chain of functions, each of which has ten nested loops. */
static gs_doubt doubt_of_nest(int functions)
{
    gs_text text = {0};
    gs_text_puts(&text, HEADER ".shared .b8 byte;\n.func f0() { st.shared.u8 [byte], 0; ret; }\n");
    for (int i = 1; i <= functions; i++) {
        gs_text_printf(&text, ".func f%d() { .reg .pred %%p;\n", i);
        for (int loop = 0; loop < 10; loop++)
            gs_text_printf(&text, "L%d: bar.sync 0;\n", loop);
        gs_text_printf(&text, "call f%d, ();\n", i - 1);
        for (int loop = 10; loop-- > 0;)
            gs_text_printf(&text, "@%%p bra L%d;\n", loop);
        gs_text_puts(&text, "ret; }\n");
    }
    gs_text_printf(&text, ".entry k() { call f%d, (); ret; }", functions);
    gs_doubt doubt = doubt_of(text.bytes, 0, 0);
    gs_text_release(&text);
    return doubt;
}

/* It recurses at each loop too. */
static void the_deepest_nest_of_loops_and_calls_is_limited(void **unused)
{
    (void)unused;
    assert_int_equal(doubt_of_nest(2), GS_NO_DOUBT);
    assert_int_equal(doubt_of_nest(4), GS_DOUBT_EFFORT);
}

/* The callee's index is the first field of a struct that is passed by value. */
static gs_doubt doubt_of_struct(int fields)
{
    gs_text text = {0};
    gs_text_printf(&text,
                   HEADER ".shared .b8 byte;\n"
                          ".func f(.param .align 4 .b8 got[%d]) { .reg .b32 %%i, %%a; ld.param.b32 %%i, [got];"
                          "mov.u32 %%a, byte; add.s32 %%a, %%a, %%i; st.shared.u8 [%%a], 0; ret; }\n"
                          ".entry k() { { .param .align 4 .b8 given[%d];\n",
                   4 * fields, 4 * fields);
    for (int i = 0; i < fields; i++)
        gs_text_printf(&text, "st.param.b32 [given+%d], 0;\n", 4 * i);
    gs_text_puts(&text, "call f, (given); } ret; }");
    gs_doubt doubt = doubt_of(text.bytes, 0, 0);
    gs_text_release(&text);
    return doubt;
}

/* Each field is compared with all the others. */
static void a_struct_of_very_many_fields_is_not_followed(void **unused)
{
    (void)unused;
    assert_int_equal(doubt_of_struct(4096), GS_NO_DOUBT);
    assert_int_equal(doubt_of_struct(4097), GS_DOUBT_ARITHMETIC);
}

static void a_verdict_covers_what_its_proof_relied_on(void **unused)
{
    (void)unused;
    gs_problem problem;
    gs_prover *prover = prover_of(KERNEL("setp.ge.s32 %p0, %i, %n; @%p0 ret;" STORE_AT("%i")), &problem);
    gs_verdict *verdict = gs_prove_launch(prover, launch_of(prover, 2, 50, 200).values);
    assert_int_equal(verdict->doubt_count, 0);
    assert_true(gs_verdict_covers(verdict, launch_of(prover, 1, 50, 4000).values));
    assert_false(gs_verdict_covers(verdict, launch_of(prover, 2, 50, 199).values));
    assert_false(gs_verdict_covers(verdict, launch_of(prover, 2, 51, 200).values));
    assert_false(gs_verdict_covers(verdict, launch_of(prover, 3, 50, 200).values));
    launch askew = launch_of(prover, 2, 50, 200);
    for (size_t i = 0; i < GS_COUNT_OF(askew.values); i++)
        askew.values[i].number += askew.values[i].is_pointer;
    assert_false(gs_verdict_covers(verdict, askew.values));
    free(verdict);
    gs_prover_release(prover);
}

static launch range_of(int64_t start, uint64_t bytes, int64_t end)
{
    launch made = {{{.number = 1}, {.number = 1}, {.number = 1}, {.number = 1}, {.number = 1}, {.number = 1}}};
    made.values[GS_VALUE_WORDS] = (gs_launch_value){start, true, 0, bytes};
    made.values[GS_VALUE_WORDS + 1].number = end;
    return made;
}

static void an_end_pointer_must_keep_its_distance(void **unused)
{
    (void)unused;
    gs_problem problem;
    gs_prover *prover = prover_of(HEADER ".entry k(.param .u64 a, .param .u64 end) { .reg .pred %p; .reg .b64 %a, %end;"
                                         "ld.param.u64 %a, [a]; ld.param.u64 %end, [end]; top: st.u32 [%a], 0;"
                                         "add.s64 %a, %a, 4; setp.lt.u64 %p, %a, %end; @%p bra top; }",
                                  &problem);
    gs_verdict *verdict = gs_prove_launch(prover, range_of(BASE, 40, BASE + 40).values);
    assert_int_equal(verdict->doubt_count, 0);
    assert_true(gs_verdict_covers(verdict, range_of(2 * BASE, 40, 2 * BASE + 40).values));
    assert_false(gs_verdict_covers(verdict, range_of(BASE, 40, BASE + 41).values));
    assert_false(gs_verdict_covers(verdict, range_of(BASE - 4, 40, BASE + 40).values));
    assert_false(gs_verdict_covers(verdict, range_of(BASE, 39, BASE + 40).values));
    free(verdict);
    gs_prover_release(prover);
}

static void remember(gs_verdict *verdict, void *verdicts)
{
    gs_remember(verdicts, verdict);
}

static void a_series_is_proved_ahead_up_to_its_end(void **unused)
{
    (void)unused;
    gs_problem problem;
    gs_verdicts verdicts = {0};
    gs_prover *prover = prover_of(KERNEL("mad.lo.s32 %r1, %n, 32, %i;" STORE_AT("%r1")), &problem);
    const uint64_t bytes = UINT64_C(1000) * 32 * 4; /* n + blocks may be 1000 */
    launch earlier = launch_of(prover, 1000, 0, bytes);
    launch latest = launch_of(prover, 999, 1, bytes);
    gs_verdict *exact = gs_prove_launch(prover, latest.values);
    gs_widener widener = {.prover = prover, .take = remember, .context = &verdicts};
    assert_true(gs_prove_widely(&widener, latest.values, earlier.values, exact));
    assert_non_null(gs_recall(&verdicts, launch_of(prover, 100, 900, bytes).values));
    assert_null(gs_recall(&verdicts, launch_of(prover, 101, 900, bytes).values));
    assert_null(gs_recall(&verdicts, launch_of(prover, 7, 13, bytes).values));

    gs_remember(&verdicts, gs_prove_for_any_offset(prover, latest.values, exact));
    assert_non_null(gs_recall(&verdicts, launch_of(prover, 7, 13, bytes).values));
    assert_null(gs_recall(&verdicts, launch_of(prover, 7, 994, bytes).values));
    free(exact);
    gs_verdicts_release(&verdicts);
    gs_prover_release(prover);
}

static void verdicts_in_use_outlast_the_others(void **unused)
{
    (void)unused;
    gs_problem problem;
    gs_verdicts verdicts = {0};
    gs_prover *prover = prover_of(KERNEL(STORE_AT("%n")), &problem);
    for (int64_t n = 0; n < INT64_C(3) * GS_REMEMBERED_VERDICTS; n++) {
        gs_remember(&verdicts, gs_prove_launch(prover, launch_of(prover, 1, n, 4000).values));
        assert_non_null(gs_recall(&verdicts, launch_of(prover, 1, 0, 4000).values));
    }
    assert_null(gs_recall(&verdicts, launch_of(prover, 1, 1, 4000).values));
    gs_verdicts_release(&verdicts);
    gs_prover_release(prover);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_and_swizzles_are_followed),
        cmocka_unit_test(indices_that_were_tested_are_proved),
        cmocka_unit_test(a_large_float_has_a_large_exponent),
        cmocka_unit_test(a_pipeline_stage_stays_below_its_limit),
        cmocka_unit_test(the_sides_of_a_copy_are_proved_apart),
        cmocka_unit_test(asynchronous_copies_are_proved_under_their_masks),
        cmocka_unit_test(barriers_are_proved_but_not_tensors),
        cmocka_unit_test(a_matrix_needs_all_its_rows),
        cmocka_unit_test(the_start_of_a_box_is_proved),
        cmocka_unit_test(what_is_not_modelled_is_not_proved),
        cmocka_unit_test(what_wraps_around_is_followed),
        cmocka_unit_test(a_guarded_call_may_not_happen),
        cmocka_unit_test(an_address_counts_only_in_its_own_space_and_block),
        cmocka_unit_test(a_stack_object_ends_at_the_next_and_with_its_function),
        cmocka_unit_test(a_required_block_is_the_one_that_runs),
        cmocka_unit_test(some_kernels_have_no_prover),
        cmocka_unit_test(the_longest_chain_of_calls_is_limited),
        cmocka_unit_test(the_deepest_nest_of_loops_and_calls_is_limited),
        cmocka_unit_test(a_struct_of_very_many_fields_is_not_followed),
        cmocka_unit_test(a_verdict_covers_what_its_proof_relied_on),
        cmocka_unit_test(an_end_pointer_must_keep_its_distance),
        cmocka_unit_test(a_series_is_proved_ahead_up_to_its_end),
        cmocka_unit_test(verdicts_in_use_outlast_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
