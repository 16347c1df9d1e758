#include "cuda/kernels/cubins.h"

#include <string.h>

#include "binary/kernel/cubin_index.h"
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
    gs_unpacked unpacked;    /* empty if it cannot be read; then `problem` says why */
    gs_unpacked_cubin cubin; /* the same with an index, once a rewriter has asked */
    gs_problem problem;
    gs_text linked; /* its bytes, if the linker made them */
} kept_cubin;

static gs_mutex lock = GS_MUTEX(GS_RANK_CUBINS);
static kept_cubin recent[KEPT_CUBINS]; /* the last used comes first */

static void vacate(kept_cubin *kept)
{
    gs_unpacked_cubin_release(&kept->cubin);
    gs_unpacked_release(&kept->unpacked);
    gs_text_release(&kept->linked);
    kept->serial = 0;
}

static void trim(void)
{
    size_t total_bytes = 0;
    for (size_t i = 0; i < KEPT_CUBINS; i++) {
        size_t size_bytes = gs_unpacked_cubin_memory_bytes(&recent[i].cubin) + recent[i].linked.length +
                            (recent[i].unpacked.buffer ? recent[i].unpacked.contents.size : 0);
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
    if (is_linked)
        kept->unpacked.contents =
            (gs_span){.bytes = (const unsigned char *)code.cubin.bytes, .size = code.cubin.length};
    else
        gs_fail(&kept->problem, "the driver's linker gives no machine code for it");
}

/* With no entry, the module's PTX is linked. */
static kept_cubin *fetch(const gs_module *module, unsigned capability, const gs_fatbin_entry *entry)
{
    uint64_t serial = module->serial;
    size_t at = 0;
    while (at < KEPT_CUBINS && (recent[at].serial != serial || recent[at].capability != capability))
        at++;
    if (at == KEPT_CUBINS) {
        vacate(&recent[--at]);
        recent[at] = (kept_cubin){.serial = serial, .capability = capability};
        gs_problem cause;
        if (!entry)
            link_original(&recent[at], module);
        else if (!gs_unpack(entry, &recent[at].unpacked, &cause))
            gs_fail_malformed(&recent[at].problem, cause.message);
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
    kept_cubin *kept = fetch(function->module, capability, entry);
    if (!kept->cubin.index && !kept->problem.message[0])
        gs_unpacked_cubin_open(&kept->cubin, &(gs_fatbin_entry){.payload = kept->unpacked.contents}, &kept->problem);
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

bool gs_cubins_read(const gs_module *module, unsigned capability, gs_cubin_reader *read, void *argument)
{
    gs_fatbin_entry entry;
    if (!gs_running_cubin_of((gs_span){.bytes = module->image.bytes, .size = module->image.size}, capability, &entry))
        return false;
    gs_mutex_lock(&lock);
    const gs_unpacked *unpacked = &fetch(module, capability, &entry)->unpacked;
    bool is_unpacked = unpacked->contents.size;
    if (is_unpacked)
        read(unpacked, argument);
    gs_mutex_unlock(&lock);
    return is_unpacked;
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
