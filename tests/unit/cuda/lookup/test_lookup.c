/* How a program finds the hooks. This one is not run under gpusan, so each hook only passes its call on. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

static bool is_hook(void *function)
{
    Dl_info place;
    return dladdr(function, &place) && strstr(place.dli_fname, "libgpusan");
}

static void assert_leads_to(void *function, bool through_hook, int answer)
{
    assert_int_equal(is_hook(function), through_hook);
    assert_int_equal(((int (*)(void *))function)(NULL), answer);
}

static void without_a_driver_no_hook_is_found(void **state)
{
    (void)state;
    assert_null(dlsym(RTLD_DEFAULT, "cuInit"));
    assert_non_null(dlerror());
    assert_null(dlsym(dlopen(NULL, RTLD_LAZY), "cuMemAlloc_v2"));
    assert_null(dlsym(RTLD_DEFAULT, ""));
}

static void the_search_for_the_next_definition_starts_at_the_caller(void **state)
{
    (void)state;
    assert_true(is_hook(dlsym(RTLD_NEXT, "dlsym")));
}

static void dlsym_answers_with_hooks(void **state)
{
    (void)state;
    void *driver = dlopen(STUB_DRIVER, RTLD_LAZY);
    void *query = dlsym(driver, "cuStreamQuery");
    assert_null(dlerror());
    assert_leads_to(query, true, 1002);
    assert_leads_to(dlsym(RTLD_DEFAULT, "cuStreamQuery_ptsz"), true, 1003);
    assert_leads_to(dlsym(driver, "cuDeviceGetCount"), false, 1001);
    assert_null(dlsym(driver, "cuLaunchKernel"));
    assert_null(dlsym(RTLD_DEFAULT, "cuLaunchKernel"));
}

static void *look_up(const char *symbol, int version, uint64_t flags)
{
    int (*get)(const char *, void **, int, uint64_t) =
        (int (*)(const char *, void **, int, uint64_t))dlsym(dlopen(STUB_DRIVER, RTLD_LAZY), "cuGetProcAddress");
    void *answer = NULL;
    return get(symbol, &answer, version, flags) == 0 ? answer : NULL;
}

static void the_driver_chooses_the_variant(void **state)
{
    (void)state;
    assert_leads_to(look_up("cuStreamQuery", 12000, 0), true, 1002);
    assert_leads_to(look_up("cuStreamQuery", 12000, 2), true, 1003);
    assert_leads_to(look_up("cuDeviceGetCount", 12000, 0), false, 1001);
    assert_leads_to(look_up("cuEventQuery", 12000, 0), true, 1004);
    assert_leads_to(look_up("cuEventQuery", 99000, 0), false, 1006);
    assert_null(look_up("cuLaunchKernel", 12000, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_driver_no_hook_is_found), /* first: the driver is never unloaded */
        cmocka_unit_test(the_search_for_the_next_definition_starts_at_the_caller),
        cmocka_unit_test(dlsym_answers_with_hooks),
        cmocka_unit_test(the_driver_chooses_the_variant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
