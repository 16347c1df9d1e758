#include "twins.h"

#include <string.h>

twin twin_of(const char *text, gs_variant variant)
{
    twin made = {0};
    gs_problem problem;
    gs_ptx_module *module = gs_ptx_parse(text, strlen(text), &problem);
    if (!module || !gs_rewrite_kernel(module, "k", &variant, &made.ptx, &made.plan, &problem))
        fail_msg("%s", problem.message);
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
