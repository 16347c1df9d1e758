/* A rewriter may give PTX or a cubin, and a cubin that comes alone has nothing to fall back on. */
#include "fake.h"

#include <string.h>

#include "cuda/kernels/jit.h"

enum { CAPABILITY = 90 };

static unsigned ptx_loads;

static CUresult load_cubin(CUmodule *module, const void *image)
{
    *module = (CUmodule)image;
    return strcmp(image, "good") == 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

static CUresult load_ptx(CUmodule *module, const void *image, unsigned count,
                         CUjit_option *names, // NOLINT(readability-non-const-parameter)
                         void **values)
{
    (void)count, (void)names, (void)values;
    *module = (CUmodule)image;
    ptx_loads++;
    return CUDA_SUCCESS;
}

static CUresult load(const char *cubin, const char *ptx, gs_skip_reason *skip)
{
    gs_driver.cuModuleLoadData = load_cubin;
    gs_driver.cuModuleLoadDataEx = load_ptx;
    ptx_loads = 0;
    gs_twin_code code = {.optimisation_level = -1};
    gs_text_puts(&code.cubin, cubin);
    if (ptx)
        gs_text_puts(&code.ptx, ptx);
    assert_true(gs_jit_find(&code, CAPABILITY));
    CUmodule module;
    CUresult result = gs_jit_load(&code, CAPABILITY, &module, skip);
    assert_int_equal(module != NULL, result == CUDA_SUCCESS);
    gs_text_release(&code.cubin);
    gs_text_release(&code.ptx);
    return result;
}

static void a_cubin_needs_no_ptx(void **state)
{
    (void)state;
    gs_skip_reason skip;
    assert_int_equal(load("good", NULL, &skip), CUDA_SUCCESS);
    assert_int_equal(load("bad", NULL, &skip), CUDA_ERROR_NO_BINARY_FOR_GPU);
    assert_string_equal(skip.reason.message, "the driver refused its checked form with error 209");
    assert_int_equal(ptx_loads, 0);
}

static void ptx_replaces_only_a_refused_cubin(void **state)
{
    (void)state;
    gs_skip_reason skip;
    assert_int_equal(load("good", ".version 8.4", &skip), CUDA_SUCCESS);
    assert_int_equal(ptx_loads, 0);
    assert_int_equal(load("bad", ".version 8.4", &skip), CUDA_SUCCESS);
    assert_int_equal(ptx_loads, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cubin_needs_no_ptx),
        cmocka_unit_test(ptx_replaces_only_a_refused_cubin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
