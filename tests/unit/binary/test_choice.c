/* Which PTX stands behind the code that a GPU runs, and with which options. */
#include <stdlib.h>

#include "builder.h"
#include "expect.h"

static void closest_cubin_of_the_generation_decides(void **state)
{
    (void)state;
    gs_text fatbin = build_fatbin((entry_plan[]){{86, .built_from = 86},
                                                 {80, .built_from = 80},
                                                 {80, .ptx = "for 80"},
                                                 {86, .ptx = "for 86"},
                                                 {89, .ptx = "for 89"},
                                                 {0}});
    expect_ptx(image_of(&fatbin), 75, NULL);
    expect_ptx(image_of(&fatbin), 80, "for 80");
    expect_ptx(image_of(&fatbin), 89, "for 86");
    expect_ptx(image_of(&fatbin), 90, "for 89");
    gs_text_release(&fatbin);
}

static void ptx_must_be_what_the_cubin_was_built_from(void **state)
{
    (void)state;
    for (unsigned abi = CUDA_12_ABI; abi <= CUDA_13_ABI; abi++)
        for (unsigned built_from = 75; built_from <= 90; built_from += 15) {
            gs_text cubin = build_cubin(abi, built_from, NULL, NULL);
            gs_text fatbin = build_fatbin((entry_plan[]){{90, .cubin = image_of(&cubin)}, {75, .ptx = "old"}, {0}});
            expect_ptx(image_of(&fatbin), 90, built_from == 75 ? "old" : NULL);
            expect_ptx(image_of(&fatbin), 86, "old");
            expect_ptx(image_of(&cubin), 90, NULL);
            gs_text_release(&fatbin);
            gs_text_release(&cubin);
        }
}

static void suffixes_narrow_where_code_runs(void **state)
{
    (void)state;
    gs_text fatbin = build_fatbin((entry_plan[]){{100, .ptx = "plain"},
                                                 {100, SUFFIX_F, .built_from = 100},
                                                 {100, SUFFIX_A, .built_from = 100},
                                                 {100, SUFFIX_A, .ptx = "exact"},
                                                 {100, SUFFIX_F, .ptx = "family"},
                                                 {0}});
    expect_ptx(image_of(&fatbin), 100, "exact");
    expect_ptx(image_of(&fatbin), 103, "family");
    expect_ptx(image_of(&fatbin), 120, "plain");
    gs_text_release(&fatbin);
}

static void portable_ptx_is_not_behind_specific_code(void **state)
{
    (void)state;
    gs_text fatbin = build_fatbin((entry_plan[]){{90, SUFFIX_A, .built_from = 90}, {90, .ptx = "fallback"}, {0}});
    expect_ptx(image_of(&fatbin), 90, NULL);
    expect_ptx(image_of(&fatbin), 100, "fallback");
    gs_text_release(&fatbin);
}

static void forced_compilation_ignores_cubins(void **state)
{
    (void)state;
    gs_text fatbin = build_fatbin((entry_plan[]){{90, .built_from = 90}, {75, .ptx = "75"}, {80, .ptx = "80"}, {0}});
    setenv("CUDA_FORCE_PTX_JIT", "1", 1);
    expect_ptx(image_of(&fatbin), 90, "80");
    setenv("CUDA_FORCE_PTX_JIT", "0", 1);
    expect_ptx(image_of(&fatbin), 90, NULL);
    unsetenv("CUDA_FORCE_PTX_JIT");
    gs_text_release(&fatbin);
}

static void options_come_from_the_entry_and_the_cubin(void **state)
{
    (void)state;
    static const struct {
        const char *in_entry, *in_cubin;
        gs_ptx_source wanted;
    } rows[] = {
        {"", "-arch sm_90 -m 64 ", {.optimisation_level = -1}},
        {"-O1  --fmad false -maxrregcount=40 ", "", {.optimisation_level = 1, true, 40}},
        {"", "-maxrregcount 32 -O 0 -fmad false ", {.optimisation_level = 0, true, 32}},
        {"--opt-level=2 --fmad=false", "-O 3 -fmad true", {.optimisation_level = 3}},
        {"-dlcm=cg ", "", {.optimisation_level = -1, .bypasses_l1 = true}},
        {" -g --dont-merge-basicblocks", "", {.optimisation_level = 0, .device_debug = true}},
        {"--generate-line-info -Ofast-compile=max -maxrregcount", "-O", {.optimisation_level = -1}},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        gs_text fatbin = build_fatbin((entry_plan[]){{90, .built_from = 90, .options = rows[i].in_cubin},
                                                     {90, .ptx = "text", .options = rows[i].in_entry},
                                                     {0}});
        gs_ptx_source source = expect_found(image_of(&fatbin), 90);
        assert_int_equal(source.optimisation_level, rows[i].wanted.optimisation_level);
        assert_int_equal(source.no_fused_multiply_add, rows[i].wanted.no_fused_multiply_add);
        assert_int_equal(source.max_registers, rows[i].wanted.max_registers);
        assert_int_equal(source.bypasses_l1, rows[i].wanted.bypasses_l1);
        assert_int_equal(source.device_debug, rows[i].wanted.device_debug);
        gs_ptx_source_release(&source);
        gs_text_release(&fatbin);
    }
}

static void text_states_its_own_architecture(void **state)
{
    (void)state;
    gs_ptx_source source = expect_found(BYTES("// for sm_52\n.version 8.0 /* sm_60 */\n.target debug, sm_90a\n"), 90);
    assert_int_equal(source.architecture, 90);
    gs_ptx_source_release(&source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(closest_cubin_of_the_generation_decides),
        cmocka_unit_test(ptx_must_be_what_the_cubin_was_built_from),
        cmocka_unit_test(suffixes_narrow_where_code_runs),
        cmocka_unit_test(portable_ptx_is_not_behind_specific_code),
        cmocka_unit_test(forced_compilation_ignores_cubins),
        cmocka_unit_test(options_come_from_the_entry_and_the_cubin),
        cmocka_unit_test(text_states_its_own_architecture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
