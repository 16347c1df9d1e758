#include "modules.h"

#include <string.h>

static void assert_prints(const char *text, const char *expected)
{
    gs_ptx_module *module = parsed(text);
    gs_text out = {0};
    print_module(&out, module);
    if (!out.bytes || !strstr(out.bytes, expected))
        fail_msg("'%s' is not in:\n%s", expected, out.bytes);
    gs_ptx_release(parsed(out.bytes));
    gs_text_release(&out);
    gs_ptx_release(module);
}

static void operands_of_every_form_survive(void **state)
{
    (void)state;
    assert_prints(KERNEL("@!%p1 ld.global.L1::evict_last.v2.f32 {%f1,_},[%rd1+-8];"),
                  "@!%p1 ld.global.L1::evict_last.v2.f32 {%f1, _}, [%rd1+-8];");
    assert_prints(KERNEL("setp.lt.and.f32 %p1|%p2, %f1, -1.5e-3, !%p3;"), "%p1|%p2, %f1, -1.5e-3, !%p3;");
    assert_prints(KERNEL("tex.2d.v4.f32.f32 {%f1,%f2,%f3,%f4}|%p1, [%rd1,{%f5,0f3F800000}];"),
                  "{%f1, %f2, %f3, %f4}|%p1, [%rd1, {%f5, 0f3F800000}];");
    assert_prints(KERNEL("mov.u32 %r1, %tid.x; vadd.s32.u32.u32 %r2, %r1.b0, -%r3;"), "%r2, %r1.b0, -%r3;");
    assert_prints(KERNEL(".shared .u32 a[4]; ld.shared.u32 %r1, a[3];"), "ld.shared.u32 %r1, [a+12];");
}

static void unknown_instructions_and_directives_pass_through(void **state)
{
    (void)state;
    assert_prints(KERNEL(".future 1, \"a;b\"; frobnicate.sync.16x64b {%r1}, [%r2], %newreg.z;"),
                  ".future 1, \"a;b\";\n\tfrobnicate.sync.16x64b {%r1}, [%r2], %newreg.z;");
}

static void constant_expressions_follow_c(void **state)
{
    (void)state;
    assert_prints(KERNEL("ld.u32 %r1, [%rd1 + 4*(1<<3) - 010];"), "[%rd1+24]");
    assert_prints(KERNEL("ld.u32 %r1, [%rd1 - 4 + 0b11];"), "[%rd1+-1]");
    assert_prints(KERNEL("mov.b32 %r1, (WARP_SZ - 8) << 8 | 0x1fU;"), "%r1, 6175;");
    assert_prints(KERNEL("mov.b32 %r1, -7 / 2 + (-1 < 0 ? 10 : 20) + ((.u64)-1 < 0) + (3 >= 3 && !0);"), "%r1, 8;");
    assert_prints(KERNEL("mov.b64 %rd1, 0xffffffffffffffff >> 60;"), "%rd1, 15;");
}

static void inner_scopes_get_their_own_names(void **state)
{
    (void)state;
    assert_prints(
        KERNEL("{ .reg .pred p; L: @p bra L; } { .reg .pred p; .reg .b32 %r<2>; @p bra L; mov.b32 %r1, %r2; L: }"),
        "L$1_:\n\t@p$1_ bra L$1_;\n\t}\n\t{\n\t@p$2_ bra L$2_;\n\tmov.b32 %r$2_1, %r2;\nL$2_:");
}

static void variables_have_sizes_and_alignments(void **state)
{
    (void)state;
    gs_ptx_module *module = parsed(HEADER ".visible .global .attribute(.managed) .v2 .f32 a[3][5], b;\n"
                                          ".extern .shared .align 1024 .b8 c[]; .global .u64 d[2] = {generic(a), 0};\n"
                                          ".entry k(.param .u64 .ptr.global.align 1 p) .maxntid 128, 1, 1 {}");
    const gs_ptx_variable **all = module->variables.items;
    assert_int_equal(all[0]->size_bytes, 120);
    assert_int_equal(all[1]->alignment_bytes, 8);
    assert_int_equal(all[2]->size_bytes, 0);
    assert_int_equal(all[2]->alignment_bytes, 1024);
    assert_true(all[3]->names_symbols);
    const gs_ptx_function *kernel = last_function(module);
    assert_true(kernel->parameters.items[0]->is_pointer);
    assert_int_equal(kernel->parameters.items[0]->alignment_bytes, 8);
    assert_string_equal(kernel->tunings.items[0].arguments, "128, 1, 1");
    gs_ptx_release(module);
}

static void locations_chain_through_inlined_calls(void **state)
{
    (void)state;
    gs_ptx_module *module = parsed(
        KERNEL(".loc 1 9 3\n.loc 1 4 5, function_name $s, inlined_at 1 9 3\n"
               ".loc 2 70 1, function_name $s+2, inlined_at 1 4 5\n.loc 1 0 0\nret;") ".file 1 \"a.cu\", 1, 2\n.file 2 "
                                                                                      "\"/inc\" \"\\303\\251.h\"\n"
                                                                                      ".section .debug_str {\n.b8 "
                                                                                      "120,0\n$s:\n.b8 102,0,103,0\n}");
    const gs_ptx_location *inner = last_function(module)->statements.items[0].location;
    assert_int_equal(inner->line, 70);
    assert_string_equal(gs_ptx_file_of(module, inner), "/inc/\303\251.h");
    assert_string_equal(gs_ptx_inlined_function_of(module, inner), "g");
    assert_string_equal(gs_ptx_inlined_function_of(module, inner->inlined_at), "f");
    assert_int_equal(inner->inlined_at->inlined_at->line, 9);
    assert_null(inner->inlined_at->inlined_at->inlined_at);
    gs_ptx_release(module);
}

static void files_saved_on_windows_parse(void **state)
{
    (void)state;
    assert_prints("\xef\xbb\xbf.version 8.4\r\n.target sm_90a, debug\r\n.entry k() {\r\nret; // done\r\n}\r\n",
                  ".target sm_90a\n");
}

static void assert_refused(const char *text, const char *message)
{
    gs_problem problem;
    assert_null(gs_ptx_parse(text, strlen(text), &problem));
    assert_string_equal(problem.message, message);
}

static void errors_name_their_place(void **state)
{
    (void)state;
    assert_refused("", "line 1, column 1: expected '.version', but the text ends");
    assert_refused(HEADER ".entry k() { ret;", "line 4, column 18: expected an instruction, but the text ends");
    assert_refused(KERNEL("mov.b32 %r1 %r2;"), "line 6, column 13: expected ';', but found '%r2'");
    assert_refused(KERNEL("\n  bra nowhere;"), "line 7, column 3: this branch goes to a label that is not defined");
    assert_refused(KERNEL("{ L: } bra L;"), "line 6, column 8: this branch goes to a label that is not defined");
    assert_refused(KERNEL("L: L:"), "line 6, column 4: this label is defined twice");
    assert_refused(KERNEL("@%p9 ret;"), "line 6, column 2: this predicate is not declared");
    assert_refused(KERNEL("mov.b32 %r1, 1/0;"), "line 6, column 15: this divides by zero");
    assert_refused(KERNEL("/* ret;"), "line 6, column 1: this comment is never closed");
    assert_refused(KERNEL("ret; \x01"), "line 6, column 6: this character cannot appear in PTX");
    assert_refused(HEADER ".global .b8 a[1<<40][1<<40];", "line 4, column 14: this array is too large");
}

static void deep_nesting_is_refused(void **state)
{
    (void)state;
    static const char *const starts[] = {"{", "mov.b32 %r1, (", "mov.b32 %r1, {", "mov.b32 %r1, ~"};
    for (size_t i = 0; i < GS_COUNT_OF(starts); i++) {
        gs_text text = {0};
        gs_text_printf(&text, "%s.entry k() { %s", HEADER, starts[i]);
        for (int depth = 0; depth < 100000; depth++)
            gs_text_puts(&text, starts[i] + strlen(starts[i]) - 1);
        gs_problem problem;
        assert_null(gs_ptx_parse(text.bytes, text.length, &problem));
        assert_non_null(strstr(problem.message, "nested too deeply"));
        gs_text_release(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operands_of_every_form_survive),
        cmocka_unit_test(unknown_instructions_and_directives_pass_through),
        cmocka_unit_test(constant_expressions_follow_c),
        cmocka_unit_test(inner_scopes_get_their_own_names),
        cmocka_unit_test(variables_have_sizes_and_alignments),
        cmocka_unit_test(locations_chain_through_inlined_calls),
        cmocka_unit_test(files_saved_on_windows_parse),
        cmocka_unit_test(errors_name_their_place),
        cmocka_unit_test(deep_nesting_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
