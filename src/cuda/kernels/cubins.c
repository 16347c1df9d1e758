#include "cuda/kernels/cubins.h"

#include <string.h>

#include "binary/kernel/unpacked_cubin.h"
#include "binary/pairing.h"
#include "cuda/kernels/jit.h"
#include "cuda/kernels/self_test.h"
#include "cuda/kernels/sources.h"
#include "instrument/sass/rewrite.h"
#include "runtime/lock.h"

/* The cubin in use is kept whatever its size. */
enum { KEPT_CUBINS = 64, KEPT_BYTES = 128 << 20 };

typedef struct {
    uint64_t serial; /* of the gs_module; 0: vacant */
    unsigned capability;
    gs_unpacked_cubin cubin; /* empty if it cannot be read; then `problem` says why */
    gs_problem problem;
    gs_text linked; /* its bytes, if the linker made them */
} kept_cubin;

static gs_mutex lock = GS_MUTEX(GS_RANK_CUBINS);
static kept_cubin recent[KEPT_CUBINS]; /* the last used comes first */

static void vacate(kept_cubin *kept)
{
    gs_unpacked_cubin_release(&kept->cubin);
    gs_text_release(&kept->linked);
    kept->serial = 0;
}

static void trim(void)
{
    size_t total_bytes = 0;
    for (size_t i = 0; i < KEPT_CUBINS; i++) {
        size_t size_bytes = gs_unpacked_cubin_memory_bytes(&recent[i].cubin) + recent[i].linked.length;
        if (i > 0 && total_bytes + size_bytes > KEPT_BYTES)
            vacate(&recent[i]);
        else
            total_bytes += size_bytes;
    }
}

static void link_original(kept_cubin *kept, const gs_module *module)
{
    gs_twin_code code = {0};
    bool is_linked = gs_sources_original(module, kept->capability, &code) && gs_jit_compile(&code, kept->capability);
    gs_text_release(&code.ptx);
    kept->linked = code.cubin;
    gs_fatbin_entry entry = {.kind = GS_ENTRY_CUBIN,
                             .payload = {.bytes = (const unsigned char *)code.cubin.bytes, .size = code.cubin.length}};
    if (is_linked)
        gs_unpacked_cubin_open(&kept->cubin, &entry, &kept->problem);
    else
        gs_fail(&kept->problem, "the driver's linker gives no machine code for it");
}

/* With no entry, the module's PTX is linked. */
static const kept_cubin *fetch(const gs_module *module, unsigned capability, const gs_fatbin_entry *entry)
{
    uint64_t serial = module->serial;
    size_t at = 0;
    while (at < KEPT_CUBINS && (recent[at].serial != serial || recent[at].capability != capability))
        at++;
    if (at == KEPT_CUBINS) {
        vacate(&recent[--at]);
        recent[at] = (kept_cubin){.serial = serial, .capability = capability};
        if (entry)
            gs_unpacked_cubin_open(&recent[at].cubin, entry, &recent[at].problem);
        else
            link_original(&recent[at], module);
    }
    kept_cubin found = recent[at];
    memmove(&recent[1], &recent[0], at * sizeof recent[0]);
    recent[0] = found;
    trim();
    return &recent[0];
}

static gs_rewrite_result add_checks(const gs_function *function, unsigned capability, const gs_fatbin_entry *entry,
                                    gs_variant variant, gs_twin_code *code, gs_plan *plan, gs_skip_reason *skip)
{
    if (!(variant.stand_in && gs_self_test_is_foregone(capability)) && !gs_self_test_allows_twins(capability, skip))
        return GS_REWRITE_REFUSED;

    *code = (gs_twin_code){.optimisation_level = -1};
    gs_mutex_lock(&lock);
    const kept_cubin *kept = fetch(function->module, capability, entry);
    skip->reason = kept->problem;
    bool is_made = kept->cubin.index && gs_rewrite_machine_code(kept->cubin.index, function->name, &variant,
                                                                &code->cubin, &code->bindings, plan, &skip->reason);
    gs_mutex_unlock(&lock);
    if (is_made)
        return GS_REWRITE_MADE;
    gs_text_release(&code->cubin);
    skip->advice = GS_ADVICE_TO_KEEP_PTX;
    return GS_REWRITE_REFUSED;
}

gs_rewrite_result gs_cubins_add_checks(const gs_function *function, unsigned capability, gs_variant variant,
                                       gs_twin_code *code, gs_plan *plan, gs_skip_reason *skip)
{
    const gs_module *module = function->module;
    gs_fatbin_entry entry;
    skip->advice = NULL;
    if (!gs_module_has_image(module, &skip->reason))
        return GS_REWRITE_REFUSED;
    if (!gs_running_cubin_of((gs_span){.bytes = module->image.bytes, .size = module->image.size}, capability, &entry))
        return GS_REWRITE_INAPPLICABLE;
    return add_checks(function, capability, &entry, variant, code, plan, skip);
}

gs_rewrite_result gs_cubins_link_and_add_checks(const gs_function *function, unsigned capability, gs_variant variant,
                                                gs_twin_code *code, gs_plan *plan, gs_skip_reason *skip)
{
    return add_checks(function, capability, NULL, variant, code, plan, skip);
}
