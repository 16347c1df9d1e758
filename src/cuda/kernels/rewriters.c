#include "cuda/kernels/rewriters.h"

#include "cuda/kernels/sources.h"
#include "events/sender.h"
#include "runtime/selection.h"

/* These are tried in order. A new way to make a twin is one more row. */
static const struct {
    gs_rewriter *rewrite;
    bool records; /* it serves `gpusan trace`, and no run that checks */
} rewriters[] = {
    {.rewrite = gs_sources_add_checks},
    {.rewrite = gs_sources_add_recording, .records = true},
};

static bool explain_no_rewriter(const gs_module *module, gs_skip_reason *skip)
{
    skip->advice = NULL;
    if (module->is_vendors)
        return gs_fail(&skip->reason, "it belongs to one of NVIDIA's libraries, which are never rewritten");
    skip->advice = "build with -lineinfo (NVCC_APPEND_FLAGS=-lineinfo works with any build system), "
                   "or add a code=compute_XX target";
    return gs_fail(&skip->reason, "it has no PTX for this GPU");
}

bool gs_rewriters_run(const gs_function *function, unsigned capability, gs_variant variant, gs_twin_code *code,
                      gs_plan *plan, gs_skip_reason *skip)
{
    gs_module *module = function->module;
    if (!gs_rewriters_may_apply(module, capability))
        return explain_no_rewriter(module, skip);
    const gs_settings *settings = gs_sender_settings();
    variant.suppressions = gs_process_suppressions();
    variant.allows_cross_object = settings->allows_cross_object;

    bool is_refused = false;
    for (size_t i = 0; i < GS_COUNT_OF(rewriters) && !module->is_vendors; i++) {
        if (rewriters[i].records != settings->records)
            continue;
        /* The user is told of the first refusal. */
        gs_skip_reason later;
        gs_rewrite_result result =
            rewriters[i].rewrite(function, capability, variant, code, plan, is_refused ? &later : skip);
        if (result == GS_REWRITE_MADE)
            return true;
        is_refused |= result == GS_REWRITE_REFUSED;
    }
    if (is_refused)
        return false;
    module->capability_without_rewriter = capability;
    return explain_no_rewriter(module, skip);
}
