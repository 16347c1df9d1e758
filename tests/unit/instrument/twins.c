#include "twins.h"

#include <string.h>

/* These are what the emitter adds to a plan. */
static void compare_outline(const gs_ptx_module *module, gs_variant variant, const gs_plan *whole)
{
    twin outline = {0};
    gs_problem problem;
    variant.is_outline = true;
    assert_true(gs_rewrite_kernel(module, "k", &variant, &outline.ptx, &outline.plan, &problem));
    assert_int_equal(outline.plan.gaps.count, whole->gaps.count);
    assert_int_equal(outline.plan.shared_sink_bytes, whole->shared_sink_bytes);
    assert_int_equal(outline.plan.uses_table, whole->uses_table);
    assert_int_equal(outline.plan.uses_heap, whole->uses_heap);
    assert_int_equal(outline.plan.reads_snapshot, whole->reads_snapshot);
    assert_int_equal(outline.plan.loads_pointers, whole->loads_pointers);
    release_twin(&outline);
}

twin twin_of(const char *text, gs_variant variant)
{
    twin made = {0};
    gs_problem problem;
    gs_ptx_module *module = gs_ptx_parse(text, strlen(text), &problem);
    if (!module || !gs_rewrite_kernel(module, "k", &variant, &made.ptx, &made.plan, &problem))
        fail_msg("%s", problem.message);
    compare_outline(module, variant, &made.plan);
    gs_ptx_release(module);
    module = gs_ptx_parse(made.ptx.bytes, made.ptx.length, &problem);
    if (!module)
        fail_msg("%s in:\n%s", problem.message, made.ptx.bytes);
    gs_ptx_release(module);
    return made;
}

void release_twin(twin *made)
{
    gs_text_release(&made->ptx);
    gs_plan_release(&made->plan);
}

size_t occurrences(const twin *made, const char *part)
{
    size_t count = 0;
    for (const char *at = made->ptx.bytes; (at = strstr(at, part)); at++)
        count++;
    return count;
}
