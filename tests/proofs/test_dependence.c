/* What the accesses of small kernels depend on, and whether they poll. Their PTX and their machine code must agree. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "device/sass/ptxas.h"
#include "instrument/ptx/rewrite.h"
#include "instrument/sass/rewrite.h"
#include "plan/launch_key.h"

/* Each kernel is k(a, b, n, seed, none). It starts with the thread's number in %i and %v, and ends with a[%i] = %v.
 * `none` is a null pointer, and n is 5.
 *
 * Its outcome is "varies", or else has a word for each change that gives its launch another key: to n, to the seed, to
 * the place of its objects, and of `none` to a small number. "polls" comes last. */
typedef struct {
    const char *name, *outcome, *body;
} example;

#define LOAD "ld.global.u32 %x, [%b];"
#define IF_LOADED LOAD "setp.eq.u32 %p, %x, 7;"
/* This keeps ptxas from replacing a branch by predicates. */
#define SPIN "spin: mov.u32 %y, %clock; setp.eq.u32 %q, %y, 0; @%q bra spin;"

static const example examples[] = {
    {"plain", "", ""},
    {"stores_loaded_value", "", LOAD "add.u32 %v, %x, %seed;"},
    {"index_from_argument", "n", "mul.hi.u32 %i, %i, %n;"},
    {"guard_from_argument", "n", "setp.ge.u32 %p, %i, %n; @%p ret;"},
    {"loaded_index", "varies", LOAD "mov.u32 %i, %x;"},
    {"loaded_guard", "varies", IF_LOADED "@%p st.global.u32 [%b+4], %v;"},
    {"loaded_exit", "varies", IF_LOADED "@%p ret;"},
    {"loaded_trap", "", IF_LOADED "@%p trap;"},
    {"loaded_assertion", "",
     IF_LOADED
     "@!%p bra done; { .param .b64 m, f, g, s; .param .b32 l; st.param.b64 [m], %a; st.param.b64 [f], %a;"
     "st.param.b32 [l], 1; st.param.b64 [g], %a; st.param.b64 [s], 1; call.uni __assertfail, (m, f, l, g, s); }"
     "done:"},
    {"access_before_trap", "varies", IF_LOADED "@!%p bra done; st.global.u32 [%b+4], %v; trap; done:"},
    {"index_set_in_branch", "varies", IF_LOADED "@%p bra done; add.u32 %i, %i, 1; bar.sync 1; done:"},
    {"value_set_in_branch", "", IF_LOADED "@%p bra done; add.u32 %v, %v, 1; bar.sync 1; done:"},
    {"index_counted_in_loop", "varies",
     LOAD "again: add.u32 %i, %i, 1; shr.u32 %x, %x, 1; setp.ne.u32 %p, %x, 0; @%p bra again;"},
    {"value_counted_in_loop", "",
     LOAD "again: add.u32 %v, %v, 1; shr.u32 %x, %x, 1; setp.ne.u32 %p, %x, 0; @%p bra again;"},
    {"index_from_last_trip", "varies",
     "mov.u32 %y, 0; mov.u32 %x, 0; again: mov.u32 %i, %x;" LOAD
     "bar.sync 1; add.u32 %y, %y, 1; setp.lt.u32 %p, %y, %n; @%p bra again;"},
    {"divides_both", "n",
     "ld.global.u64 %f, [%b]; cvt.u64.u32 %e, %n; div.u64 %f, %f, %e; cvt.u32.u64 %v, %f;"
     "mul.wide.u32 %d, %i, %n; shl.b64 %d, %d, 9; add.u64 %e, %e, 1; div.u64 %d, %d, %e; cvt.u32.u64 %i, %d;"},
    {"index_through_call", "n",
     "{ .param .b32 p, r; st.param.b32 [p], %n; call.uni (r), twice, (p); ld.param.b32 %i, [r]; }"},
    {"loaded_through_call", "varies",
     LOAD "{ .param .b32 p, r; st.param.b32 [p], %x; call.uni (r), twice, (p); ld.param.b32 %i, [r]; }"},
    {"clock", "varies", "mov.u32 %i, %clock;"},
    {"multiprocessor", "varies", "mov.u32 %i, %smid;"},
    {"launch_number", "varies", "mov.u64 %d, %gridid; cvt.u32.u64 %i, %d;"},
    {"active_threads", "varies", "activemask.b32 %i;"},
    {"constant_variable", "varies", "ld.const.u32 %i, [changeable];"},
    {"shared_index", "varies", "ld.shared.u32 %i, [common];"},
    {"shuffled_index", "", "shfl.sync.idx.b32 %i, %i, 0, 31, -1;"},
    {"shuffled_load", "varies",
     "mov.u32 %x, 0; setp.eq.u32 %p, %i, 0; @%p " LOAD "shfl.sync.idx.b32 %i, %x, 0, 31, -1;"},
    {"carry", "varies", LOAD "add.cc.u32 %y, %x, -1; addc.u32 %i, %i, 0;"},
    {"loaded_index_in_other_case", "n",
     "setp.ne.u32 %p, %n, 9; @%p bra done; " SPIN "ld.shared.u32 %i, [common]; done: add.u32 %i, %i, %n;"},
    {"loaded_index_in_own_case", "varies",
     "setp.lt.s32 %p, %n, -1; @%p bra done; " SPIN "ld.shared.u32 %i, [common]; done:"},
    {"loaded_index_in_unsigned_case", "n",
     "setp.lt.u32 %p, %n, -2; @%p bra done; " SPIN "ld.shared.u32 %i, [common]; done: add.u32 %i, %i, %n;"},
    {"seed_in_other_case", "n", "setp.le.s32 %p, %n, 8; @%p bra done; " SPIN "ld.param.u32 %i, [seed]; done:"},
    {"seed_loaded_before_its_case", "n",
     "add.u32 %v, %v, %seed; setp.le.s32 %p, %n, 8; @%p bra done;" SPIN "add.u32 %i, %i, %seed; done:"},
    {"seed_in_own_case", "n seed", "setp.gt.s32 %p, %n, 5; @%p bra done; " SPIN "ld.param.u32 %i, [seed]; done:"},
    {"index_through_null", "none", "setp.ne.u64 %p, %none, 0; @%p ld.global.u32 %i, [%none];"},
    {"index_through_optional", "varies", "setp.ne.u64 %p, %b, 0; @%p ld.global.u32 %i, [%b];"},
    {"counter_or_pointer", "n", "cvt.u32.u64 %v, %none; setp.eq.u32 %p, %n, 9; @%p ld.global.u32 %v, [%none];"},
    {"offset_or_pointer", "n none",
     "setp.eq.u32 %p, %n, 9; @%p ld.global.u32 %v, [%none]; cvt.u32.u64 %x, %none; mad.wide.u32 %e, %x, 1, %b;"
     "st.global.u8 [%e], %v;"},
    {"tests_for_null", "", "setp.ne.u64 %p, %b, 0; @%p st.global.u32 [%b], %v;"},
    {"tests_alignment", "", "and.b64 %d, %a, 15; setp.eq.u64 %p, %d, 0; @%p st.global.u32 [%b], %v;"},
    {"tests_page_alignment", "place", "and.b64 %d, %a, 4095; setp.eq.u64 %p, %d, 0; @%p st.global.u32 [%b], %v;"},
    {"compares_pointers", "place", "setp.lt.u64 %p, %a, %b; @%p st.global.u32 [%b], %v;"},
    {"tests_distance", "place none",
     "neg.s64 %d, %none; add.u64 %d, %a, %d; setp.ne.u64 %p, %d, 0; @%p st.global.u32 [%b], %v;"},
    {"spins", "varies polls", "again: ld.volatile.global.u32 %x, [%b]; setp.eq.u32 %p, %x, 0; @%p bra again;"},
    {"takes_lock", "varies polls", "again: atom.global.cas.b32 %x, [%b], 0, 1; setp.ne.u32 %p, %x, 0; @%p bra again;"},
    {"spins_with_fence", "varies polls", "again: membar.gl;" LOAD "setp.eq.u32 %p, %x, 0; @%p bra again;"},
    {"searches", "varies", "again: add.u64 %b, %b, 4;" LOAD "setp.eq.u32 %p, %x, 0; @%p bra again;"},
    {"adds_in_counted_loop", "n",
     "mov.u32 %y, 0; again: atom.global.exch.b32 %v, [%b], %v; add.u32 %y, %y, 1; setp.lt.u32 %p, %y, %n; @%p bra "
     "again;"},
    {"adds_up_to_loaded_count", "varies",
     LOAD "again: atom.global.exch.b32 %v, [%b+4], %v; sub.u32 %x, %x, 1; setp.ne.u32 %p, %x, 0; @%p bra again;"},
};

#define SHUFFLE "shfl.sync.idx.b32 %i, %i, 0, 31, -1; done:"
#define BARRIER ".shared .b64 barriers[4]; mov.u32 %y, barriers; mad.lo.u32 %y, %n, 8, %y;"
#define TRY(place) "mbarrier.try_wait.parity.shared.b64 %p, [" place "], 0;"
#define TRY_WAIT "again:" TRY("%y")
#define TRIED_BARRIER(place) BARRIER ".reg .b32 %z; mov.u32 %z, %y;" TRY(place)
#define TWO_TESTS(how, first, second)                                                                                  \
    ".reg .pred %both; setp.eq.u32 %p, %n, " first "; setp.eq.u32 %q, %n, " second ";" how ".pred %both, %p, %q;"
#define SET(field) "tensormap.replace.tile." field ".global.b1024.b32 [%b], "
#define MAP_OF(size) "tensormap.replace.tile.global_address.global.b1024.b64 [%b], %a;" SET("global_dim") "0, " size ";"
#define REST_OF_MAP SET("rank") "0;" SET("elemtype") "2;" SET("box_dim") "0, 4;" SET("element_stride") "0, 1;"
#define COPY_AT(index) "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%b, {" index "}], [common];"
#define WARP "shr.u32 %y, %i, 5; shfl.sync.idx.b32 %x, %y, 0, 31, -1;"
#define HAND_OVER(array, argument, then)                                                                               \
    ".reg .b32 %warp, %array, %place; shr.u32 %y, %i, 5; shfl.sync.idx.b32 %warp, %y, 0, 31, -1;"                      \
    "st.shared.u32 [" array "+8], 0; st.shared.u32 [" array "], " argument "; mov.u32 %array, " array ";"              \
    "add.u32 %place, %array, %warp; barrier.sync 1; ld.shared.u8 %y, [%place+8]; setp.ne.u32 %p, %y, 0; @%p ret;" then

/* A twin of machine code treats these otherwise, or leaves them unchecked. */
static const example ptx_examples[] = {
    {"shuffles_together", "n", "setp.eq.u32 %p, %n, 9; @%p bra done;" SHUFFLE},
    {"shuffles_apart", "varies", "setp.eq.u32 %p, %i, 9; @%p bra done;" SHUFFLE},
    {"shuffles_after_parting", "varies",
     "mov.u32 %x, 0; setp.eq.u32 %p, %i, 9; @%p bra met; mov.u32 %x, 1; met: setp.eq.u32 %p, %x, 0; @%p bra "
     "done;" SHUFFLE},
    {"shuffles_by_warp", "", WARP "setp.eq.u32 %p, %x, 9; @%p bra done;" SHUFFLE},
    {"shuffles_by_half_warp", "varies",
     "shfl.sync.idx.b32 %x, %i, 0, 4127, -1; setp.eq.u32 %p, %x, 0; @%p bra done;" SHUFFLE},
    {"gets_task", "", HAND_OVER("global_smem", "%n", "")},
    {"gets_argument", "n", HAND_OVER("global_smem", "%n", "ld.shared.u32 %i, [global_smem];")},
    {"gets_loaded_argument", "varies", LOAD HAND_OVER("global_smem", "%x", "ld.shared.u32 %i, [global_smem];")},
    {"gets_unsent_argument", "varies", HAND_OVER("global_smem", "%n", "ld.shared.u32 %i, [global_smem+4];")},
    {"loads_after_handover", "varies",
     HAND_OVER("global_smem", "%n", "barrier.sync 1; ld.shared.u32 %i, [global_smem];")},
    {"gets_task_by_hand", "varies", HAND_OVER("other_smem", "%n", "")},
    {"elects", "", "elect.sync %x|%p, -1; @%p st.global.u32 [%b], %v;"},
    {"waits", "n", BARRIER TRY_WAIT "@!%p bra again;"},
    {"waits_in_two_blocks", "n", BARRIER TRY_WAIT "@%p bra done; bra again; done:"},
    {"tries_before_waiting", "n", TRIED_BARRIER("%z") "@%p bra done; again:" TRY("%z") "@!%p bra again; done:"},
    {"tries_another_barrier", "varies", TRIED_BARRIER("%z+8") "@%p bra done; again:" TRY("%z") "@!%p bra again; done:"},
    {"loads_in_two_other_cases", "n", TWO_TESTS("and", "5", "9") "@!%both bra done; ld.shared.u32 %i, [common]; done:"},
    {"loads_in_two_own_cases", "varies",
     TWO_TESTS("and", "5", "5") "@!%both bra done; ld.shared.u32 %i, [common]; done:"},
    {"loads_in_either_case", "varies", TWO_TESTS("or", "9", "5") "@!%both bra done; ld.shared.u32 %i, [common]; done:"},
    {"loads_in_neither_case", "n", TWO_TESTS("or", "9", "5") "@%both bra done; ld.shared.u32 %i, [common]; done:"},
    {"index_through_pointer_through_null", "none",
     "setp.eq.u64 %p, %none, 0; @%p bra done; ld.global.u64 %d, [%none]; ld.u32 %i, [%d]; done:"},
    {"index_through_pointer_through_optional", "varies",
     "setp.eq.u64 %p, %b, 0; @%p bra done; ld.global.u64 %d, [%b]; ld.u32 %i, [%d]; done:"},
    {"counts_waits", "varies", BARRIER TRY_WAIT "@%p bra done; add.u32 %i, %i, 1; bra again; done:"},
    {"asks_barrier", "varies", BARRIER TRY_WAIT "@%p bra done; add.u32 %i, %i, 1; done:"},
    {"builds_map", "n seed", MAP_OF("%n") REST_OF_MAP COPY_AT("%seed")},
    {"changes_map", "varies", MAP_OF("%n") COPY_AT("0")},
    {"loads_size_of_map", "varies", LOAD MAP_OF("%x") REST_OF_MAP COPY_AT("0")},
    {"loads_corner", "varies", LOAD MAP_OF("%n") REST_OF_MAP COPY_AT("%x")},
};

static const char preamble[] =
    ".version 8.4\n.target sm_90\n.address_size 64\n.const .u32 changeable;\n.shared .u32 common;\n"
    ".extern .shared .align 16 .b8 global_smem[];\n.extern .shared .align 16 .b8 other_smem[];\n"
    ".extern .func __assertfail(.param .b64 m, .param .b64 f, .param .b32 l, .param .b64 g, .param .b64 s);\n"
    ".func (.param .b32 r) twice(.param .b32 p) { .reg .b32 %x; ld.param.b32 %x, [p]; add.u32 %x, %x, %x;\n"
    "st.param.b32 [r], %x; ret; }\n";

static void write_kernel(gs_text *ptx, const example *each)
{
    gs_text_printf(ptx,
                   ".entry %s(.param .u64 a, .param .u64 b, .param .u32 n, .param .u32 seed, .param .u64 none) {\n",
                   each->name);
    gs_text_puts(
        ptx, ".reg .pred %p, %q; .reg .b32 %i, %v, %x, %y, %n, %seed; .reg .b64 %a, %b, %none, %d, %e, %f, %element;\n"
             "ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u64 %none, [none]; ld.param.u32 %n, [n];\n"
             "ld.param.u32 %seed, [seed]; mov.u32 %i, %tid.x; mov.u32 %v, %i;\n");
    gs_text_puts(ptx, each->body);
    gs_text_puts(ptx, "\nmad.wide.u32 %element, %i, 4, %a; st.global.u32 [%element], %v; ret; }\n");
}

typedef struct {
    size_t count;
    uint64_t words[64];
} key;

static key key_of(const gs_plan *plan, uint32_t n, uint32_t seed, uint64_t place, uint64_t none)
{
    enum { OBJECT_BYTES = 1024, LOWEST_ADDRESS = 65536 };
    uint64_t pointers[] = {place, place + (1 << 20), 0, 0, none};
    void *const parameters[] = {&pointers[0], &pointers[1], &n, &seed, &pointers[4]};
    gs_bounds bounds[GS_COUNT_OF(pointers)] = {0};
    key made = {0};
    assert_true(plan->inputs.count <= GS_COUNT_OF(bounds) && gs_launch_key_words(plan) <= GS_COUNT_OF(made.words));
    for (size_t i = 0; i < plan->inputs.count; i++) {
        uint64_t pointer = pointers[plan->inputs.items[i].parameter];
        bounds[i] = pointer >= place ? (gs_bounds){pointer, pointer, OBJECT_BYTES}
                                     : (gs_bounds){pointer, LOWEST_ADDRESS, GS_ADDRESS_LIMIT - LOWEST_ADDRESS};
    }
    if (gs_plan_can_check_once(plan))
        made.count = gs_launch_key_fill(plan, &(gs_launch_shape){0}, parameters, bounds, made.words);
    return made;
}

static void add_word(gs_text *outcome, const char *word, bool applies)
{
    if (applies)
        gs_text_printf(outcome, "%s%s", outcome->length ? " " : "", word);
}

static bool differ(key a, key b)
{
    return memcmp(&a, &b, sizeof a) != 0;
}

/* Releases the plan. */
static bool has_outcome(gs_plan *plan, const example *each)
{
    const uint64_t place = UINT64_C(1) << 40;
    gs_text outcome = {0};
    key usual = key_of(plan, 5, 0, place, 0);
    add_word(&outcome, "varies", !usual.count);
    add_word(&outcome, "n", usual.count && differ(usual, key_of(plan, 6, 0, place, 0)));
    add_word(&outcome, "seed", usual.count && differ(usual, key_of(plan, 5, 1, place, 0)));
    add_word(&outcome, "place", usual.count && differ(usual, key_of(plan, 5, 0, place + GS_KEPT_ALIGNMENT, 0)));
    add_word(&outcome, "none", usual.count && differ(usual, key_of(plan, 5, 0, place, 8)));
    add_word(&outcome, "polls", plan->polls);
    const char *found = outcome.length ? outcome.bytes : "";
    bool is_right = strcmp(found, each->outcome) == 0;
    if (!is_right)
        print_error("%s: \"%s\", not \"%s\"\n", each->name, found, each->outcome);
    gs_text_release(&outcome);
    gs_plan_release(plan);
    return is_right;
}

static gs_text all_kernels(void)
{
    gs_text ptx = {0};
    gs_text_puts(&ptx, preamble);
    for (size_t i = 0; i < GS_COUNT_OF(examples); i++)
        write_kernel(&ptx, &examples[i]);
    return ptx;
}

static void in_ptx(void **state)
{
    (void)state;
    gs_problem problem;
    gs_text ptx = all_kernels();
    for (size_t i = 0; i < GS_COUNT_OF(ptx_examples); i++)
        write_kernel(&ptx, &ptx_examples[i]);
    gs_ptx_module *module = gs_ptx_parse(ptx.bytes, ptx.length, &problem);
    assert_non_null(module);
    size_t right = 0;
    size_t count = GS_COUNT_OF(examples) + GS_COUNT_OF(ptx_examples);
    for (size_t i = 0; i < count; i++) {
        const example *each = i < GS_COUNT_OF(examples) ? &examples[i] : &ptx_examples[i - GS_COUNT_OF(examples)];
        gs_plan plan;
        gs_text twin = {0};
        assert_true(gs_rewrite_kernel(module, each->name, &(gs_variant){0}, &twin, &plan, &problem));
        right += has_outcome(&plan, each);
        gs_text_release(&twin);
    }
    gs_ptx_release(module);
    gs_text_release(&ptx);
    assert_int_equal(right, count);
}

static void in_machine_code(void **state)
{
    (void)state;
    static jmp_buf on_exhausted;
    static gs_arena arena = {.on_exhausted = &on_exhausted};
    if (setjmp(on_exhausted))
        fail();
    gs_problem problem;
    gs_text ptx = all_kernels();
    gs_text cubin = {0};
    assert_true(vm_assemble(ptx.bytes, "-O3", &cubin));
    const gs_cubin_index *index =
        gs_cubin_index_read(&arena, (gs_span){(const unsigned char *)cubin.bytes, cubin.length, 0}, &problem);
    assert_non_null(index);
    size_t right = 0;
    for (size_t i = 0; i < GS_COUNT_OF(examples); i++) {
        gs_plan plan;
        gs_text twin = {0};
        const gs_cubin_bindings *bindings;
        assert_true(
            gs_rewrite_machine_code(index, examples[i].name, &(gs_variant){0}, &twin, &bindings, &plan, &problem));
        right += has_outcome(&plan, &examples[i]);
        gs_text_release(&twin);
    }
    gs_arena_release(&arena);
    gs_text_release(&cubin);
    gs_text_release(&ptx);
    assert_int_equal(right, GS_COUNT_OF(examples));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(in_ptx), cmocka_unit_test(in_machine_code)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
