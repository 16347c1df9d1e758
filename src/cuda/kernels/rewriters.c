#include "cuda/kernels/rewriters.h"

#include "cuda/bounds/snapshots.h"
#include "cuda/kernels/cubins.h"
#include "cuda/kernels/sources.h"
#include "events/sender.h"
#include "runtime/selection.h"

/* These are tried in order. A new way to make a twin is one more row. */
static const struct {
    gs_rewriter *rewrite;
    bool records; /* it serves `gpusan trace`, and no run that checks */
    bool reads_ptx;
} rewriters[] = {
    {.rewrite = gs_sources_add_checks, .reads_ptx = true},
    {.rewrite = gs_cubins_add_checks},
    {.rewrite = gs_sources_add_recording, .records = true, .reads_ptx = true},
};

static bool explain_no_rewriter(const gs_function *function, gs_skip_reason *skip)
{
    skip->advice = NULL;
    if (gs_function_is_vendors(function))
        return gs_fail(&skip->reason, "it belongs to one of NVIDIA's libraries, which are never rewritten");
    skip->advice = GS_ADVICE_TO_KEEP_PTX;
    return gs_fail(&skip->reason, gs_sender_settings()->records
                                      ? "it has no PTX for this GPU"
                                      : "it has neither PTX nor machine code that can be read");
}

static bool may_leave_ptx(const gs_function *function, const gs_variant *variant)
{
    return !gs_sender_settings()->records && !function->has_ptx_twin && !variant->proved &&
           gs_is_same_variant(variant, &(gs_variant){0});
}

bool gs_rewriters_fall_back(gs_function *function, unsigned capability, const gs_variant *variant)
{
    if (!may_leave_ptx(function, variant))
        return false;
    gs_refuse_ptx(function, capability);
    return true;
}

static bool explain_rounding(gs_skip_reason *skip, gs_problem obstacle)
{
    skip->advice = GS_ADVICE_TO_FIX_ROUNDING;
    return gs_fail(&skip->reason, "checks in its PTX could change its rounding, and %s", obstacle.message);
}

/* Patched machine code has the original's own arithmetic. */
static bool patch_instead(const gs_function *function, unsigned capability, gs_variant variant, bool may_link,
                          gs_twin_code *code, gs_plan *plan, gs_skip_reason *skip)
{
    gs_rewrite_result result = gs_cubins_add_checks(function, capability, variant, code, plan, skip);
    if (result == GS_REWRITE_INAPPLICABLE && may_link)
        result = gs_cubins_link_and_add_checks(function, capability, variant, code, plan, skip);
    if (result == GS_REWRITE_INAPPLICABLE) {
        explain_rounding(skip, (gs_problem){"it has no machine code for this GPU"});
        skip->advice = "build it with -arch=native -lineinfo, or with -fmad=false";
        return false;
    }
    if (result == GS_REWRITE_REFUSED)
        return explain_rounding(skip, skip->reason);
    plan->replaces_ptx_twin = true;
    plan->ptx_only_checks = function->replaced_checks;
    return true;
}

/* Replaces a twin that may round differently. Where it cannot, the twin stays, since proofs need its plan. */
static void keep_rounding(gs_function *function, unsigned capability, gs_variant variant, gs_twin_code *code,
                          gs_plan *plan, gs_skip_reason *skip)
{
    gs_twin_code patched;
    gs_plan its_plan;
    if (!may_leave_ptx(function, &variant)) {
        explain_rounding(skip, (gs_problem){"its machine code cannot take its place"});
        return;
    }
    if (!patch_instead(function, capability, variant, plan->links_unchanged, &patched, &its_plan, skip))
        return;
    gs_replace_ptx(function, capability, plan);
    its_plan.ptx_only_checks = plan->ptx_only_checks;
    gs_text_release(&code->ptx);
    gs_plan_release(plan);
    *code = patched;
    *plan = its_plan;
}

static bool includes_all(const gs_proved *proved, const char *function, size_t statement)
{
    (void)proved;
    (void)function;
    (void)statement;
    return true;
}

/* A twin with no checks needs no inputs, so it can be machine code even if the others are PTX. That takes no compiler,
 * and keeps the original's speed. */
static bool patch_only_aborts(const gs_function *function, unsigned capability, gs_variant variant, gs_twin_code *code,
                              gs_plan *plan)
{
    gs_skip_reason unused;
    if (gs_cubins_add_checks(function, capability, variant, code, plan, &unused) != GS_REWRITE_MADE)
        return false;
    if (!code->bindings->constants.variable && !plan->has_unmarked_aborts)
        return true;
    gs_text_release(&code->cubin);
    gs_plan_release(plan);
    return false;
}

/* A twin that is made once there is such memory looks for it unasked, which spares a second compilation. */
static gs_variant with_snapshots(gs_variant variant)
{
    variant.sees_snapshots |= gs_snapshots_are_needed();
    return variant;
}

bool gs_rewriters_run(gs_function *function, unsigned capability, gs_variant variant, gs_twin_code *code, gs_plan *plan,
                      gs_skip_reason *skip)
{
    gs_module *module = function->module;
    if (!gs_rewriters_may_apply(module, capability))
        return explain_no_rewriter(function, skip);
    if (gs_function_is_vendors(function)) {
        if (module->is_vendors)
            module->capability_without_rewriter = capability;
        return explain_no_rewriter(function, skip);
    }
    const gs_settings *settings = gs_sender_settings();
    variant.suppressions = gs_process_suppressions();
    variant.allows_cross_object = settings->allows_cross_object;
    static const gs_proved everything = {.includes = includes_all};
    variant.proved = variant.has_no_checks ? &everything : variant.proved;

    bool is_refused = false;
    bool skips_ptx = gs_ptx_is_refused(function, capability);
    if (variant.has_no_checks && !skips_ptx && patch_only_aborts(function, capability, variant, code, plan))
        return true;
    if (gs_ptx_is_replaced(function, capability))
        return patch_instead(function, capability, variant, true, code, plan, skip);
    for (size_t i = 0; i < GS_COUNT_OF(rewriters); i++) {
        if (rewriters[i].records != settings->records || (rewriters[i].reads_ptx && skips_ptx))
            continue;
        /* The user is told of the first refusal. */
        gs_skip_reason later;
        gs_rewrite_result result =
            rewriters[i].rewrite(function, capability, with_snapshots(variant), code, plan, is_refused ? &later : skip);
        if (result == GS_REWRITE_MADE) {
            plan->has_refused_ptx =
                plan->is_machine_code && gs_ptx_is_refused(function, capability) && !module->has_unusable_ptx;
            if (plan->rounding_is_uncertain)
                keep_rounding(function, capability, variant, code, plan, skip);
            return true;
        }
        is_refused |= result == GS_REWRITE_REFUSED;
        if (result == GS_REWRITE_REFUSED && rewriters[i].reads_ptx &&
            !gs_rewriters_fall_back(function, capability, &variant))
            return false;
    }
    if (is_refused)
        return false;
    if (skips_ptx)
        return gs_fail(&skip->reason, "its PTX could not be rewritten, and it has no machine code for this GPU");
    module->capability_without_rewriter = capability;
    return explain_no_rewriter(function, skip);
}
