/* Which object an access is checked against. */
#include "twins.h"

#include <string.h>

#define STORE "st.global.u8 [%d1], 0;"
#define SHARED_STORE "st.shared.u8 [%r1], 0;"
#define TILES ".shared .align 4 .b8 s[32], t[64];\n"
#define FRAME ".local .align 16 .b8 __local_depot0[100]; mov.u64 %SPL, __local_depot0;"

enum { NOT_CHECKED = -1 };

/* Each is about the kernel's last site. */
static const struct {
    const char *text;
    int form;
    uint32_t argument;
    uint64_t object_bytes;
} rows[] = {
    {KERNEL("mul.wide.s32 %d2, %n, 4; add.s64 %d1, %b, %d2;" STORE), GS_FORM_INDEX, 2, 0},
    {KERNEL("mad.wide.u32 %d2, %n, 12, %a; add.s64 %d1, %d2, 8;" STORE), GS_FORM_INDEX, 1, 0},
    {KERNEL("add.s64 %d1, %wide, %a;" STORE), GS_FORM_OFFSET, 1, 0},
    {KERNEL("shl.b64 %d2, %wide, 2; add.s64 %d3, %a, %d2; and.b64 %d1, %d3, -16;" STORE), GS_FORM_OFFSET, 1, 0},
    {KERNEL("mov.b64 %d1, %a; L: add.s64 %d1, %d1, 4;" STORE "@%p1 bra L;"), GS_FORM_OFFSET, 1, 0},
    {KERNEL("add.s64 %d2, %b, 8; sub.s64 %d3, %d2, %b; add.s64 %d1, %a, %d3;" STORE), GS_FORM_OFFSET, 1, 0},
    /* The index is written again between its use and the access. */
    {KERNEL("L: @%p1 mad.wide.s32 %d1, %n, 4, %a; add.s32 %n, %n, 1;" STORE "@%p2 bra L;"), GS_FORM_OFFSET, 1, 0},

    {KERNEL("selp.b64 %d1, %a, %b, %p1;" STORE), GS_FORM_VARYING, 0, 0},
    {KERNEL("mov.b64 %d1, %a; @%p1 mov.b64 %d1, %b;" STORE), GS_FORM_VARYING, 0, 0},
    {KERNEL("ld.global.u64 %d2, [%a]; add.s64 %d1, %d2, 4;" STORE), GS_FORM_VARYING, 0, 0},
    {KERNEL("mov.b64 %d1, {%n, %n};" STORE), GS_FORM_VARYING, 0, 0},

    {KERNEL("sub.s64 %d2, %b, %a; add.s64 %d1, %a, %d2;" STORE), GS_FORM_LOOKUP, 0, 0},
    {KERNEL("sub.s64 %d2, %wide, %d8; shr.s64 %d3, %d2, 2; shl.b64 %d4, %d3, 2; add.s64 %d1, %a, %d4;" STORE),
     GS_FORM_LOOKUP, 0, 0},
    {KERNEL("not.b64 %d2, %d8; add.s64 %d3, %d2, %wide; add.s64 %d1, %a, %d3;" STORE), GS_FORM_LOOKUP, 0, 0},
    {KERNEL("sub.s64 %d2, %wide, %d8; shl.b64 %d3, %d2, 2; add.s64 %d1, %a, %d3;" STORE), GS_FORM_OFFSET, 1, 0},
    {KERNEL("sub.s64 %d2, %b, %a; mul.lo.s64 %d3, %d2, 0xaaaaaaaaaaaaaaab; mad.lo.s64 %d1, %d3, 3, %a;" STORE),
     GS_FORM_LOOKUP, 0, 0},
    {MODULE(TILES, "cvta.shared.u64 %d2, s; cvta.shared.u64 %d3, t; cvt.u32.u64 %r2, %d2; cvt.u32.u64 %r3, %d3;"
                   "sub.s32 %r4, %r3, %r2; mov.u32 %r5, s; add.s32 %r1, %r5, %r4;" SHARED_STORE),
     GS_FORM_WINDOW, 0, 0},
    {KERNEL("add.s64 %d1, %d0, %wide;" STORE), GS_FORM_LOOKUP, 0, 0},
    /* An argument that is accessed is a pointer, also with no cvta. */
    {KERNEL("mov.b64 %d1, %d8; L:" STORE "add.s64 %d1, %d1, %wide; @%p1 bra L;"), GS_FORM_OFFSET, 2, 0},
    {KERNEL("xor.b64 %d1, %a, %wide;" STORE), GS_FORM_LOOKUP, 0, 0},
    {KERNEL("st.global.u32 [0], %n;"), GS_FORM_LOOKUP, 0, 0},

    {MODULE(TILES, "mov.u32 %r2, t; add.s32 %r1, %r2, %n;" SHARED_STORE), GS_FORM_OFFSET, 0, 64},
    {MODULE(TILES, "mov.u32 %r2, s; and.b32 %r3, %n, 31; add.s32 %r1, %r2, %r3;" SHARED_STORE), NOT_CHECKED, 0, 0},
    {MODULE(TILES, "mov.u32 %r2, s; and.b32 %r3, %n, 32; add.s32 %r1, %r2, %r3;" SHARED_STORE), GS_FORM_OFFSET, 0, 32},
    {MODULE(TILES, "st.shared.u32 [s+28], %n;"), NOT_CHECKED, 0, 0},
    {MODULE(TILES, "st.shared.u32 [s+32], %n;"), GS_FORM_OFFSET, 0, 32},
    {MODULE(TILES, "st.shared.u32 [s+2], %n;"), GS_FORM_OFFSET, 0, 32},
    {MODULE(TILES, "mov.u32 %r2, s; mov.u32 %r3, t; selp.b32 %r1, %r2, %r3, %p1;" SHARED_STORE), GS_FORM_VARYING, 0, 0},
    {MODULE(TILES, "mov.u32 %r2, s; selp.b32 %r1, %r2, %n, %p1;" SHARED_STORE), GS_FORM_WINDOW, 0, 0},
    /* Once s + 32 == t is known, the compiler may write t as s + 32. */
    {MODULE(TILES, "mov.u32 %r1, s+32; mov.u32 %r2, t; setp.eq.u32 %p1, %r1, %r2;" SHARED_STORE), GS_FORM_WINDOW, 0, 0},

    {KERNEL(FRAME "add.u64 %d2, %SPL, 16; add.u64 %d3, %SPL, 40; add.s64 %d1, %d2, %wide; st.local.u8 [%d1], 0;"),
     GS_FORM_OFFSET, 0, 24},
    {KERNEL(FRAME "add.u64 %d2, %SPL, 16; add.u64 %d3, %SPL, 40; st.local.u8 [%d3+60], 0;"), GS_FORM_OFFSET, 0, 60},
    {KERNEL(FRAME "add.u64 %d2, %SPL, 16; st.local.u32 [%SPL+96], 0;"), NOT_CHECKED, 0, 0},
    {MODULE(".const .align 4 .b8 c[12];", "ld.const.u32 %r1, [c+12];"), GS_FORM_OFFSET, 0, 12},
    {KERNEL("prefetch.global.L2 [%a+4096];"), NOT_CHECKED, 0, 0},
};

static void each_access_gets_the_bounds_of_its_origin(void **state)
{
    (void)state;
    for (size_t i = 0; i < GS_COUNT_OF(rows); i++) {
        twin made = twin_of(rows[i].text, (gs_variant){0});
        size_t count = made.plan.sites.count;
        gs_site site = count ? made.plan.sites.items[count - 1] : (gs_site){.input = GS_NONE};
        bool is_argument = site.input != GS_NONE && !site.variable;
        uint32_t argument = is_argument ? made.plan.inputs.items[site.input].parameter + 1 : 0;
        int form = count ? (int)site.form : NOT_CHECKED;
        if (form != rows[i].form || argument != rows[i].argument || site.object_bytes != rows[i].object_bytes)
            fail_msg("row %zu: form %d, argument %u, %zu bytes", i, form, argument, (size_t)site.object_bytes);
        release_twin(&made);
    }
}

static void pointers_inside_a_struct_are_inputs(void **state)
{
    (void)state;
    twin made =
        twin_of(".version 8.4 .target sm_90 .address_size 64 .entry k(.param .u8 c, .param .align 16 .b8 s[48]) {"
                ".reg .b64 %d<4>; mov.b64 %d0, s; add.s64 %d1, %d0, 16; ld.param.v2.u64 {%d2, %d3}, [%d1+16];"
                "st.u8 [%d3], 0; }",
                (gs_variant){0});
    assert_int_equal(made.plan.inputs.count, 1);
    assert_int_equal(made.plan.inputs.items[0].parameter, 1);
    assert_int_equal(made.plan.inputs.items[0].offset_in_parameter, 40);
    assert_int_equal(made.plan.parameters.items[1].offset, 16);
    assert_int_equal(made.plan.block_offset, 64);
    release_twin(&made);
}

static void a_variant_checks_one_input_by_address(void **state)
{
    (void)state;
    twin made = twin_of(KERNEL("st.global.u8 [%a], 0; st.global.u8 [%b], 0; selp.b64 %d1, %a, %b, %p1;" STORE),
                        (gs_variant){.by_address = 1});
    assert_int_equal(made.plan.inputs.count, 2);
    assert_int_equal(made.plan.sites.items[1].input, 1);
    assert_int_equal(occurrences(&made, "check by address"), 2);
    assert_true(made.plan.uses_table);
    release_twin(&made);
}

static void a_subtracted_argument_is_a_number_until_the_host_objects(void **state)
{
    (void)state;
    const char *text = KERNEL("sub.s64 %d1, %a, %wide;" STORE);
    twin usual = twin_of(text, (gs_variant){0});
    assert_int_equal(usual.plan.sites.items[0].form, GS_FORM_OFFSET);
    assert_int_equal(usual.plan.subtrahends.count, 1);
    assert_int_equal(usual.plan.subtrahends.items[0].parameter, 3);
    twin other = twin_of(text, (gs_variant){.by_address = UINT64_C(1) << 63});
    assert_int_equal(other.plan.sites.items[0].form, GS_FORM_LOOKUP);
    release_twin(&usual);
    release_twin(&other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_access_gets_the_bounds_of_its_origin),
        cmocka_unit_test(pointers_inside_a_struct_are_inputs),
        cmocka_unit_test(a_subtracted_argument_is_a_number_until_the_host_objects),
        cmocka_unit_test(a_variant_checks_one_input_by_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
