/* Any text is parsed, rewritten and proved, or refused with a reason. */
#include <stdlib.h>

#include "instrument/ptx/rewrite.h"
#include "prove/prove.h"
#include "ptx/ir.h"
#include "target.h"

static void require_reason(const char *kernel, const char *reason, void *unused)
{
    (void)unused;
    require(*kernel && *reason);
}

static void prove(const gs_ptx_module *module, const char *kernel)
{
    enum { THREADS = 64, BUFFER_BYTES = 4096 };
    gs_problem problem = {0};
    gs_prover *prover = gs_prover_make(module, kernel, &problem);
    require(prover || problem.message[0]);
    if (!prover)
        return;
    gs_launch_value launch[GS_MAX_LAUNCH_VALUES];
    for (size_t i = 0; i < gs_prover_value_count(prover); i++) {
        launch[i] = (gs_launch_value){.number = i == GS_VALUE_GRID || i == GS_VALUE_BLOCK ? THREADS : 1};
        if (i >= GS_VALUE_WORDS && prover->words.items[i - GS_VALUE_WORDS].size_bytes == sizeof(uint64_t))
            launch[i] = (gs_launch_value){(int64_t)i << 32, .is_pointer = true, .bytes_after = BUFFER_BYTES};
    }
    gs_verdict *verdict = gs_prove_launch(prover, launch);
    require(!verdict || gs_verdict_covers(verdict, launch));
    free(verdict);
    gs_prover_release(prover);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    gs_problem problem = {0};
    gs_text twins = {0};
    gs_ptx_module *module = gs_ptx_parse((const char *)bytes, length, &problem);
    bool is_rewritten = module && gs_rewrite_module(module, false, &twins, require_reason, NULL, &problem);
    require(is_rewritten || problem.message[0]);
    if (module) {
        GS_EACH (gs_ptx_function *, function, module->functions)
            if ((*function)->is_kernel)
                prove(module, (*function)->name);
        gs_ptx_release(module);
    }
    gs_text_release(&twins);
    return 0;
}
