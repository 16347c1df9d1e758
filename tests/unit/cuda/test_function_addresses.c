/* When the functions that a twin may call through pointers are all known. */
#include "fake.h"

#include <string.h>

#include "cuda/kernels/function_addresses.h"
#include "plan/site.h"

static void a_unit_without_ptx_may_have_more(void **state)
{
    static const char ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n";
    static const uint64_t empty_fatbin[] = {UINT64_C(0x00100001ba55ed50), 0};
    const unsigned char *units[] = {(const unsigned char *)ptx, NULL, NULL};
    const gs_module module = {.image.units = units};
    gs_site site = {.cause = GS_CAUSE_BAD_CALL};
    const gs_plan plan = {.sites = {&site, 1, 1}};
    gs_skip_reason skip;
    ((gs_context *)*state)->device.capability = 90;
    assert_true(gs_find_function_addresses(*state, &module, &plan, NULL, &skip));

    units[1] = (const unsigned char *)empty_fatbin;
    assert_false(gs_find_function_addresses(*state, &module, &plan, NULL, &skip));
    assert_non_null(strstr(skip.reason.message, "no PTX"));
    site.cause = GS_CAUSE_ACCESS;
    assert_true(gs_find_function_addresses(*state, &module, &plan, NULL, &skip));
}

int main(void)
{
    const struct CMUnitTest tests[] = {FAKE_TEST(a_unit_without_ptx_may_have_more)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
