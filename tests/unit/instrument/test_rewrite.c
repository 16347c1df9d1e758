/* The shape of a twin: which checks it makes, what it changes, and what it refuses. */
#include "twins.h"

#include <string.h>

#include "base/hash.h"
#include "plan/snapshot.h"

#define LOAD(offset) "ld.global.u32 %r1, [%a+" #offset "];"
#define WRITE(offset) "st.global.u32 [%a+" #offset "], %n;"

static void assert_count(const char *text, gs_variant variant, const char *part, size_t expected)
{
    twin made = twin_of(text, variant);
    if (occurrences(&made, part) != expected)
        fail_msg("'%s' is not %zu times in:\n%s", part, expected, made.ptx.bytes);
    release_twin(&made);
}

static void assert_checks(const char *text, size_t expected)
{
    assert_count(text, (gs_variant){0}, "// check", expected);
}

static void assert_extent(const char *text, int64_t span_bytes, size_t members)
{
    twin made = twin_of(text, (gs_variant){0});
    assert_int_equal(made.plan.sites.count, 1);
    assert_int_equal(made.plan.sites.items[0].extent.span_bytes, span_bytes);
    assert_int_equal(made.plan.sites.items[0].members.count, members);
    release_twin(&made);
}

static void neighbouring_loads_share_a_check(void **state)
{
    (void)state;
    assert_extent(KERNEL(LOAD(8) LOAD(-4) LOAD(20)), 28, 3);
    assert_checks(KERNEL(LOAD(0) LOAD(4092)), 1);
    assert_checks(KERNEL(LOAD(0) LOAD(4096)), 2);
    assert_checks(KERNEL(LOAD(0) LOAD(6)), 2);
    assert_checks(KERNEL(WRITE(0) WRITE(4)), 2);
    assert_checks(KERNEL(LOAD(0) "@%p1 " LOAD(4)), 2);
    assert_checks(KERNEL(LOAD(0) "@%p1 bra L;" LOAD(4) "L:"), 2);
    assert_checks(KERNEL(LOAD(0) "add.s64 %a, %a, 4;" LOAD(4)), 2);
    assert_checks(KERNEL(".loc 1 1 1\n" LOAD(0) ".loc 1 2 1\n" LOAD(4)), 2);
}

static void a_dominated_repeat_is_dropped(void **state)
{
    (void)state;
    assert_checks(KERNEL(WRITE(0) "@%p1 bra L;" WRITE(0) "L:" WRITE(0)), 1);
    assert_checks(KERNEL("@%p1 bra L;" WRITE(0) "L:" WRITE(0)), 2);
    assert_checks(KERNEL(WRITE(0) "L:" WRITE(0) "add.s64 %a, %a, 4; @%p1 bra L;"), 2);
}

static void only_used_bytes_must_be_inside(void **state)
{
    (void)state;
    assert_extent(KERNEL("ld.global.v4.u32 {%r1, %r2, %r3, %r4}, [%a]; add.s32 %r5, %r2, %r3;"), 8, 1);
    const char *partial = KERNEL(".pragma \"used_bytes_mask 7\";" LOAD(0));
    assert_extent(partial, 3, 1);
    assert_count(partial, (gs_variant){0}, "used_bytes_mask 7\";\n\tld.global.u32", 2);
    assert_extent(KERNEL("and.b64 %d1, %a, -4; atom.global.add.u32 %r1, [%d1], 1;"), -2, 1);
    assert_extent(KERNEL("and.b64 %d1, %a, -4; atom.global.add.u32 %r1, [%d1+4], 1;"), 4, 1);
    assert_extent(KERNEL("and.b64 %d1, %a, 3; sub.s64 %d2, %a, %d1; st.global.u32 [%d2], 1;"), -2, 1);
    assert_extent(KERNEL("and.b64 %d1, %wide, 4; sub.s64 %d2, %a, %d1; st.global.u32 [%d2], 1;"), 4, 1);
    assert_extent(MODULE(".func f(.param .b64 p) { .reg .b64 %x; ld.param.u64 %x, [p]; red.add.u32 [%x], 1; }",
                         "and.b64 %d1, %a, -4; { .param .b64 p; st.param.b64 [p], %d1; call f, (p); }"),
                  -2, 1);
}

static void an_on_chip_check_neither_branches_nor_predicates(void **state)
{
    (void)state;
    twin made = twin_of(MODULE(".shared .b8 s[8];", "st.shared.u8 [s+8], 0; bar.sync 0;"), (gs_variant){0});
    assert_int_equal(occurrences(&made, "// check"), 1);
    assert_true(strchr(made.ptx.bytes, '@') > strstr(made.ptx.bytes, "bar.sync"));
    assert_int_equal(made.plan.shared_sink_bytes, 16);
    release_twin(&made);
}

static bool branches_between(const char *text, const char *first, const char *last)
{
    twin made = twin_of(text, (gs_variant){0});
    const char *start = "";
    /* The checked copy of a run comes last. */
    for (const char *at = made.ptx.bytes; (at = strstr(at, first)); at++)
        start = at;
    assert_non_null(strstr(start, last));
    bool branches = strstr(start, " bra ") && strstr(start, " bra ") < strstr(start, last);
    release_twin(&made);
    return branches;
}

#define FIRST "ld.global.f32 %f1, [%a];"
#define LATER "ld.global.f32 %f3, [%b]; sub.f32 %f4, %f3, %f2; st.global.f32 [%b], %f4;"

static void fusion_is_spelt_out(void **state)
{
    (void)state;
#define PRODUCT FIRST "mul.f32 %f2, %f1, %f1;"
    static const struct {
        const char *text;
        size_t fused;
    } cases[] = {
        {KERNEL(PRODUCT LATER), 1},
        {KERNEL(PRODUCT "neg.f32 %f2, %f2; bar.sync 0;" LATER), 1},
        {KERNEL(PRODUCT "add.f32 %f0, %f2, %f1; st.global.f32 [%a], %f0;" LATER), 2},
        {KERNEL(PRODUCT "ld.global.f32 %f0, [%a+4]; mul.f32 %f0, %f0, %f1; add.f32 %f2, %f2, %f0;" LATER), 1},
        {KERNEL(PRODUCT "st.global.f32 [%a], %f2;" LATER), 0},
    };
    for (size_t i = 0; i < GS_COUNT_OF(cases); i++) {
        /* A run has two copies. */
        assert_count(cases[i].text, (gs_variant){0}, "fma.rn.f32", 2 * cases[i].fused);
        assert_count(cases[i].text, (gs_variant){0}, "mul.f32", 0);
        assert_count(cases[i].text, (gs_variant){.no_fused_multiply_add = true}, "fma", 0);
    }
}

static void uncertain_fusion_is_recognised(void **state)
{
    (void)state;
#define SKIPPED(code) "@%p1 bra next;" code "next:"
#define WHOLE "st.global.f32 [%a], %f2;"
#define SQUARE ".func (.param .f32 r) f(.reg .f32 %x) { mul.f32 %x, %x, %x; st.param.f32 [r], %x; }"
    static const struct {
        const char *text;
        bool is_uncertain;
    } cases[] = {
        {KERNEL(PRODUCT LATER), false},
        {KERNEL(PRODUCT WHOLE LATER), false},
        {KERNEL(PRODUCT SKIPPED(WHOLE)), false},
        {KERNEL(SKIPPED(PRODUCT LATER)), false},
        {KERNEL(PRODUCT "ld.global.f32 %f0, [%a+4]; mul.f32 %f0, %f0, %f1; sub.f32 %f2, %f2, %f0;" WHOLE), false},
        {KERNEL(FIRST "div.full.f32 %f2, %f1, %f1;" LATER), false},
        {KERNEL(PRODUCT SKIPPED(LATER)), true},
        {KERNEL(PRODUCT "lop3.b32 %r1, %n, %n, %n, 1;" LATER), true},
        {KERNEL(PRODUCT
                "mov.u32 %r1, WARP_SZ; again: sub.u32 %r1, %r1, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra again;" LATER),
         true},
        {KERNEL(PRODUCT "sqrt.rn.f32 %f0, %f1; st.global.f32 [%a], %f0;" LATER), true},
        {KERNEL("mov.f32 %f1, 0f3F99999A; mul.f32 %f2, %f1, %f1;" LATER), true},
        {MODULE(".shared .f32 s;", "ld.shared.f32 %f1, [s]; mul.f32 %f2, %f1, %f1;" SKIPPED(
                                       "add.f32 %f0, %f2, %f1; st.shared.f32 [s], %f0;")),
         true},
        {KERNEL(PRODUCT LATER SKIPPED(WHOLE)), true},
        {KERNEL(PRODUCT WHOLE "add.f32 %f0, %f2, %f1;" SKIPPED("st.global.f32 [%b], %f0;")), true},
        {KERNEL(PRODUCT "abs.f32 %f0, %f2;" LATER), true},
        {KERNEL(PRODUCT "mul.f32 %f0, %f1, %f1; st.global.f32 [%a], %f0;" LATER), true},
        {KERNEL(".local .f32 s;" PRODUCT "st.local.f32 [s], %f2; ld.local.f32 %f2, [s];" LATER), true},
        {MODULE(SQUARE, FIRST "{ .param .f32 r; call (r), f, (%f1); ld.param.f32 %f2, [r]; }" LATER), true},
    };
    for (size_t i = 0; i < GS_COUNT_OF(cases); i++)
        for (int fuses = 0; fuses < 2; fuses++) {
            twin made = twin_of(cases[i].text, (gs_variant){.no_fused_multiply_add = !fuses});
            if (made.plan.rounding_is_uncertain != (fuses && cases[i].is_uncertain))
                fail_msg("wrongly %s:\n%s", made.plan.rounding_is_uncertain ? "uncertain" : "certain", cases[i].text);
            release_twin(&made);
        }
}

static void a_product_is_rounded_between_units(void **state)
{
    (void)state;
#define TWO_UNITS(signature, call, linkage, body)                                                                      \
    MODULE(".extern " signature ";", call) "\n.version 8.4\n.target sm_90\n.address_size 64\n" linkage signature body
#define RETURNED(linkage, code)                                                                                        \
    TWO_UNITS(".func (.param .f32 r) f(.reg .f32 %x)",                                                                 \
              FIRST "{ .param .f32 r; call (r), f, (%f1); ld.param.f32 %f2, [r]; }" LATER, linkage,                    \
              "{ .reg .f32 %y; " code " st.param.f32 [r], %y; }")
#define PASSED(linkage)                                                                                                \
    TWO_UNITS(".func f(.param .f32 p)", PRODUCT "{ .param .f32 p; st.param.f32 [p], %f2; call f, (p); }", linkage,     \
              "{ .reg .f32 %y; .shared .f32 s; ld.param.f32 %y, [p]; add.f32 %y, %y, %y; st.shared.f32 [s], %y; }")
    static const struct {
        const char *text;
        bool is_rounded;
    } cases[] = {
        {RETURNED(".visible ", "mul.f32 %y, %x, %x;"), true},
        {RETURNED(".weak ", "mul.f32 %y, %x, %x;"), false},
        {RETURNED(".visible ", "div.approx.f32 %y, %x, %x;"), false},
        {PASSED(".visible "), true},
        {PASSED(".weak "), false},
    };
    for (size_t i = 0; i < GS_COUNT_OF(cases); i++) {
        twin made = twin_of(cases[i].text, (gs_variant){0});
        if (made.plan.rounding_is_uncertain == cases[i].is_rounded ||
            (cases[i].is_rounded && occurrences(&made, "mul.rn.f32") != 1))
            fail_msg("wrongly %s:\n%s", made.plan.rounding_is_uncertain ? "uncertain" : "spelt", made.ptx.bytes);
        release_twin(&made);
    }
}

static void assert_plan(const char *text, bool links_unchanged, unsigned ptx_only_checks)
{
    twin made = twin_of(text, (gs_variant){0});
    if (made.plan.links_unchanged != links_unchanged || made.plan.ptx_only_checks != ptx_only_checks)
        fail_msg("links unchanged: %d, checks: %u\n%s", made.plan.links_unchanged, made.plan.ptx_only_checks, text);
    release_twin(&made);
}

static void the_plan_says_what_machine_code_can_do_instead(void **state)
{
    (void)state;
    assert_plan(KERNEL(PRODUCT LATER), true, 0);
    assert_plan(MODULE(".shared .b8 s[8];", "st.shared.u8 [s+4], 0;"), true, 0);
    assert_plan(MODULE(".shared .b8 s[8];", "st.shared.u8 [s+8], 0;"), true, GS_CHECKS_ARRAYS);
    assert_plan(MODULE(".const .f32 c;", "ld.const.f32 %f0, [c];"), false, 0);
    assert_plan(MODULE(".const .f32 c;", "ld.const.f32 %f0, [c+4];"), false, GS_CHECKS_ARRAYS);
    assert_plan(MODULE(".func f() { ret; }", "call f;"), false, 0);
    assert_plan(MODULE(".func __internal_f() { ret; }", "call __internal_f;"), true, 0);
    assert_plan(KERNEL(LOAD(0) "setmaxnreg.dec.sync.aligned.u32 24;"), false, 0);
}

static void no_branch_parts_what_is_left_to_ptxas(void **state)
{
    (void)state;
#define QUOTIENT FIRST "div.approx.f32 %f2, %f1, %f1;"
    assert_false(branches_between(KERNEL(QUOTIENT LATER), "div.approx", "sub.f32"));
    assert_false(branches_between(KERNEL(QUOTIENT "add.f32 %f0, %f2, %f1; st.global.f32 [%a], %f0;" LATER),
                                  "div.approx", "sub.f32"));
    assert_true(branches_between(KERNEL(QUOTIENT "st.global.f32 [%a], %f2;" LATER), "div.approx", "sub.rn.f32"));
}

static void warpgroup_code_makes_no_call(void **state)
{
    (void)state;
    assert_count(KERNEL(LOAD(0)), (gs_variant){0}, "call (", 1);
    assert_count(KERNEL(LOAD(0) "setmaxnreg.dec.sync.aligned.u32 24;"), (gs_variant){0}, ".func", 0);
}

static void variants_change_what_they_name(void **state)
{
    (void)state;
    const char *text =
        MODULE(".shared .b8 s[8];", "st.shared.u8 [s+8], 0; mul.ftz.f32 %f1, %f2, %f2; add.rz.f32 %f1, %f1, %f2;");
    assert_count(text, (gs_variant){.no_shared_sink = true}, "@%gs_go0 st.shared", 1);
    assert_count(text, (gs_variant){.no_fused_multiply_add = true}, ".rn", 1);
    assert_count(text, (gs_variant){.max_registers = 40}, ".maxnreg 40", 1);
    assert_count(text, (gs_variant){.ptx_version = 80}, ".version 8.0", 1);
}

static void variables_stay_in_the_original_module(void **state)
{
    (void)state;
    twin made = twin_of(MODULE(".const .b8 c[8]; .global .b8 $str[2] = {65, 0}; .global .u32 unused;",
                               "ld.const.u8 %r1, [c+1]; mov.u64 %d1, $str;"),
                        (gs_variant){0});
    assert_int_equal(made.plan.inputs.count, 1);
    assert_string_equal(made.plan.inputs.items[0].variable, "c");
    assert_int_equal(occurrences(&made, ".const"), 0);
    assert_int_equal(occurrences(&made, "$str[2] = {65, 0}"), 1);
    assert_int_equal(occurrences(&made, "unused"), 0);
    release_twin(&made);
}

static void dynamic_shared_arrays_start_at_one_address(void **state)
{
    (void)state;
    const char *text = MODULE(".extern .shared .align 128 .b8 unused[]; .extern .shared .align 16 .b8 x[], y[];",
                              "st.shared.u8 [y], 0; st.shared.u8 [x], 0;");
    assert_count(text, (gs_variant){0}, ".extern .shared .align 128", 3);
    assert_count(text, (gs_variant){0}, ".extern .shared", 3);
}

static void loops_are_paced_or_unrolled_by_their_exit(void **state)
{
    (void)state;
    const char *counted =
        KERNEL("L:" LOAD(0) "mad.wide.s32 %a, %n, 4, %a; add.s32 %n, %n, -1; setp.ne.s32 %p1, %n, 0; @%p1 bra L;");
    const char *polling = KERNEL("L: ld.volatile.global.u32 %r1, [%a]; setp.eq.s32 %p1, %r1, 0; @%p1 bra L;");
    assert_checks(counted, 5);
    assert_count(counted, (gs_variant){0}, "add.s32 %gs_trips", 0);
    twin made = twin_of(polling, (gs_variant){0});
    assert_int_equal(occurrences(&made, "add.s32 %gs_trips"), 1);
    assert_true(made.plan.polls);
    release_twin(&made);
}

static void unchecked_accesses_are_gaps(void **state)
{
    (void)state;
    twin made = twin_of(KERNEL("multimem.st.b32 [%a], %n; cp.async.wait_all; novel.b32 [%b];"
                               "cvta.to.param.u64 %d1, %a; add.s64 %d2, %d1, %wide; ld.param.u8 %r1, [%d2];"),
                        (gs_variant){0});
    assert_int_equal(made.plan.gaps.count, 3);
    assert_string_equal(made.plan.gaps.items[0], "it indexes an array in one of its parameters, which is not checked");
    assert_string_equal(made.plan.gaps.items[1], "its multimem instructions are not checked");
    assert_string_equal(made.plan.gaps.items[2], "its novel instructions are not checked");
    release_twin(&made);
}

/* Returns whether there is a twin. */
static bool rewrites(const char *text, size_t length, gs_problem *problem)
{
    gs_ptx_module *module = gs_ptx_parse(text, length, problem);
    twin made = {0};
    bool done = module && gs_rewrite_kernel(module, "k", &(gs_variant){0}, &made.ptx, &made.plan, problem);
    release_twin(&made);
    gs_ptx_release(module);
    return done;
}

static void assert_refused(const char *text, const char *reason)
{
    gs_problem problem;
    assert_false(rewrites(text, strlen(text), &problem));
    assert_string_equal(problem.message, reason);
}

#define FOLLOW "ld.global.u64 %d1, [%a]; st.global.u32 [%d1], %n;"
#define RECURSE(body)                                                                                                  \
    MODULE(".func f(.param .b64 p) { .reg .b64 %x; ld.param.u64 %x, [p];" body                                         \
           "{ .param .b64 q; st.param.b64 [q], %x; call f, (q); } }",                                                  \
           "{ .param .b64 p; st.param.b64 [p], %a; call f, (p); }")

static void a_twin_pays_only_for_what_it_can_meet(void **state)
{
    (void)state;
    static const char node_load[] = "ld.global.nc.v2.u64";
    assert_count(KERNEL(FOLLOW), (gs_variant){.sees_heap = true}, "ld.global.v2.u64", 5);
    assert_count(KERNEL("membar.gl;" FOLLOW), (gs_variant){.sees_heap = true}, "ld.global.v2.u64", 0);
    twin plain = twin_of(KERNEL(FOLLOW), (gs_variant){0});
    assert_true(plain.plan.loads_pointers && !plain.plan.reads_snapshot);
    assert_count(KERNEL(FOLLOW), (gs_variant){.sees_snapshots = true}, node_load, occurrences(&plain, node_load) + 4);
    release_twin(&plain);
    twin in_line = twin_of(KERNEL(QUOTIENT "add.f32 %f0, %f2, %f1; st.global.f32 [%b], %f0;" FOLLOW LATER),
                           (gs_variant){.sees_snapshots = true});
    assert_true(occurrences(&in_line, node_load) > GS_SNAPSHOT_DEPTH);
    release_twin(&in_line);
    assert_count(RECURSE(""), (gs_variant){0}, "abs.s32", 0);
    assert_count(RECURSE("st.u8 [%x], 0;"), (gs_variant){0}, "abs.s32", 1);
}

static void kernels_that_cannot_move_are_refused(void **state)
{
    (void)state;
    assert_refused(KERNEL("P: .callprototype _ (.reg .b32 _); call %a, (%n), P;"),
                   "it passes registers to a function that it calls through a pointer");
    assert_refused(MODULE(".func f(.param .b64 x) { ret; } .global .u64 pointer = f;",
                          ".param .b32 y; P: .callprototype _ (.param .b32 _); call %a, (y), P;"),
                   "it may call a function through a pointer of another type");
    assert_refused(KERNEL("P: .callprototype _ (); call %a, (), P;"),
                   "it calls through a pointer that fits no function of its module");
    assert_refused(MODULE(".entry child() { ret; }", "mov.u64 %d1, child;"),
                   "it launches kernels or calls the CUDA runtime on the device");
    assert_refused(MODULE(".func f(.reg .b32 %x) { call f, (%x); }", "call f, (%n);"),
                   "it calls a recursive function that has registers for parameters");
    assert_refused(MODULE(".extern .func f();", "call f;"), "it calls a function that is defined in another module");
    assert_refused(".version 8.0 .target sm_90 .address_size 64 .entry k(.param .b8 p[4090]) {}",
                   "its parameters leave no room for their bounds");
}

static void damaged_text_gets_a_twin_or_a_message(void **state)
{
    (void)state;
    static const char whole[] = MODULE(
        ".shared .align 4 .b8 s[64]; .const .b8 c[8] = {1}; .func (.param .b32 r) f(.param .b64 p) { .reg .b64 %x; "
        "ld.param.u64 %x, [p]; st.u8 [%x], 0; trap; }",
        ".local .b8 __local_depot0[8]; mov.u64 %SPL, __local_depot0; add.u64 %d5, %SPL, 4; .loc 1 2 3, inlined_at 1 2 "
        "3\n"
        "L: mul.wide.s32 %d2, %n, 4; add.s64 %d1, %a, %d2; ld.global.v2.u64 {%d3, %d4}, [%d1+16]; add.s32 %n, %n, 1;"
        "setp.lt.s32 %p1, %n, 9; @%p1 bra L; selp.b64 %d6, %d3, %b, %p1; cvta.shared.u64 %d7, s; ld.const.u8 %r1, [c];"
        "@!%p1 atom.add.u32 %r2, [%d6], 1; st.u32 [%d7+64], %r2; st.local.u8 [%d5+4], 0; T: .branchtargets M; brx.idx "
        "%r1, T; M:"
        "{ .param .b64 p; .param .b32 r; st.param.b64 [p], %d4; call (r), f, (p); }");
    gs_problem problem;
    assert_true(rewrites(whole, sizeof whole - 1, &problem));
    for (size_t length = 0; length < sizeof whole - 1; length++)
        assert_false(rewrites(whole, length, &problem));
    size_t twins = 0;
    for (uint64_t seed = 1; seed <= 8000; seed++) {
        char text[sizeof whole];
        memcpy(text, whole, sizeof whole);
        uint64_t choice = gs_hash_word(seed);
        size_t run = 1 + choice % 12;
        char *to = text + (choice >> 8) % (sizeof whole - run);
        if (choice >> 60 & 1)
            memcpy(to, whole + (choice >> 32) % (sizeof whole - run), run);
        else
            memset(to, ' ', run);
        problem.message[0] = '\0';
        bool done = rewrites(text, sizeof text - 1, &problem);
        assert_true(done || problem.message[0]);
        twins += done;
    }
    assert_true(twins > 400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbouring_loads_share_a_check),
        cmocka_unit_test(a_dominated_repeat_is_dropped),
        cmocka_unit_test(only_used_bytes_must_be_inside),
        cmocka_unit_test(an_on_chip_check_neither_branches_nor_predicates),
        cmocka_unit_test(fusion_is_spelt_out),
        cmocka_unit_test(uncertain_fusion_is_recognised),
        cmocka_unit_test(a_product_is_rounded_between_units),
        cmocka_unit_test(the_plan_says_what_machine_code_can_do_instead),
        cmocka_unit_test(no_branch_parts_what_is_left_to_ptxas),
        cmocka_unit_test(warpgroup_code_makes_no_call),
        cmocka_unit_test(variants_change_what_they_name),
        cmocka_unit_test(variables_stay_in_the_original_module),
        cmocka_unit_test(dynamic_shared_arrays_start_at_one_address),
        cmocka_unit_test(loops_are_paced_or_unrolled_by_their_exit),
        cmocka_unit_test(unchecked_accesses_are_gaps),
        cmocka_unit_test(a_twin_pays_only_for_what_it_can_meet),
        cmocka_unit_test(kernels_that_cannot_move_are_refused),
        cmocka_unit_test(damaged_text_gets_a_twin_or_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
