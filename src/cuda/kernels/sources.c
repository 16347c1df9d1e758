#include "cuda/kernels/sources.h"

#include <pthread.h>
#include <string.h>

#include "cuda/driver/vendors.h"
#include "events/sender.h"
#include "instrument/ptx/record/rewrite.h"
#include "ptx/ir.h"
#include "runtime/host.h"
#include "runtime/selection.h"
#include "runtime/send_error.h"

/* A large module is skimmed for each of the first few kernels, which takes a tenth of the time of reading it all. */
enum { PARSED_MODULES = 4, LARGE_MODULE_BYTES = 256 << 10, MOST_SKIMS = 8 };

typedef struct {
    uint64_t serial; /* of the gs_module; 0: vacant */
    unsigned capability, skims;
    gs_ptx_module *ptx;    /* NULL if there is an obstacle */
    gs_ptx_source options; /* with its text for as long as it is only skimmed */

    gs_skip_reason obstacle;
} parsed_module;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static parsed_module recent[PARSED_MODULES]; /* the last used comes first */

static bool lacks_ptx(const gs_module *module, gs_skip_reason *obstacle)
{
    obstacle->advice = NULL;
    if (module->is_vendors)
        return gs_fail(&obstacle->reason, "it belongs to one of NVIDIA's libraries, which are never rewritten");
    obstacle->advice = "build with -lineinfo (NVCC_APPEND_FLAGS=-lineinfo works with any build system), "
                       "or add a code=compute_XX target";
    return gs_fail(&obstacle->reason, "it has no PTX for this GPU");
}

static gs_ptx_search find_ptx(gs_module *module, parsed_module *parsed, gs_problem *problem)
{
    gs_segment segment;
    if (module->is_vendors)
        return GS_PTX_ABSENT;
    if (!module->image.bytes) {
        gs_fail(problem, "%s", module->problem ? module->problem->message : "out of memory");
        return GS_PTX_MALFORMED;
    }
    if (!module->owns_image && !gs_host_find_segment((uintptr_t)module->image.bytes, &segment)) {
        gs_fail(problem, "the library that held it was closed");
        return GS_PTX_MALFORMED;
    }
    gs_ptx_search search = gs_image_ptx_for_device(module->image, parsed->capability, &parsed->options, problem);
    module->was_searched = true;
    module->is_sanitized |= parsed->options.is_sanitized;
    return search;
}

/* Returns false if the module has no PTX. */
static bool find_text(gs_module *module, parsed_module *parsed)
{
    gs_problem problem;
    gs_ptx_search search = find_ptx(module, parsed, &problem);
    if (search == GS_PTX_MALFORMED)
        gs_fail(&parsed->obstacle.reason, "its module cannot be read: %s", problem.message);
    if (search == GS_PTX_UNUSABLE)
        parsed->obstacle.reason = problem;
    if (search != GS_PTX_FOUND)
        return search != GS_PTX_ABSENT;

    /* A call through a pointer may go to any function that another kernel has named. */
    const char *text = parsed->options.text;
    if (parsed->options.length < LARGE_MODULE_BYTES || strstr(text, ".call"))
        parsed->skims = MOST_SKIMS;
    return true;
}

static void read_kernel(parsed_module *parsed, const char *kernel)
{
    gs_ptx_source *source = &parsed->options;
    const gs_ptx_function *known =
        parsed->ptx ? gs_string_map_get(&parsed->ptx->function_by_name, kernel, strlen(kernel)) : NULL;
    if (!source->text || (known && known->has_body))
        return;
    gs_problem problem;
    bool skims = parsed->skims++ < MOST_SKIMS;
    gs_ptx_release(parsed->ptx);
    parsed->ptx = gs_ptx_parse_for(skims ? kernel : NULL, source->text, source->length, &problem);
    if (!parsed->ptx)
        gs_fail(&parsed->obstacle.reason, "its PTX cannot be read: %s", problem.message);
    if (!skims) {
        gs_ptx_source_release(&(gs_ptx_source){.text = source->text});
        source->text = NULL;
    }
}

static const parsed_module *fetch(const gs_function *function, unsigned capability)
{
    gs_module *module = function->module;
    if (!module->origin_is_known && !module->is_vendors)
        module->is_vendors = gs_is_vendors_unit(module->loaded_from, function->name);
    module->origin_is_known = true;
    size_t at = 0;
    while (at < PARSED_MODULES && (recent[at].serial != module->serial || recent[at].capability != capability))
        at++;
    parsed_module parsed = {.serial = module->serial, .capability = capability};
    if (at < PARSED_MODULES) {
        parsed = recent[at];
    } else {
        if (!find_text(module, &parsed))
            return NULL;
        at = PARSED_MODULES - 1;
        gs_ptx_release(recent[at].ptx);
        gs_ptx_source_release(&recent[at].options);
    }
    memmove(&recent[1], &recent[0], at * sizeof recent[0]);
    recent[0] = parsed;
    read_kernel(&recent[0], function->name);
    return &recent[0];
}

static bool rewrite(const gs_function *function, unsigned capability, gs_variant variant, gs_twin_source *source,
                    gs_plan *plan, gs_skip_reason *obstacle)
{
    gs_module *module = function->module;
    const parsed_module *parsed = fetch(function, capability);
    if (!parsed) {
        module->capability_without_ptx = capability;
        return lacks_ptx(module, obstacle);
    }
    if (!parsed->ptx) {
        *obstacle = parsed->obstacle;
        return false;
    }
    const gs_ptx_source *options = &parsed->options;
    *source = (gs_twin_source){
        .optimisation_level = module->optimisation_level < 0 ? options->optimisation_level : module->optimisation_level,
        .max_registers = module->max_registers ? module->max_registers : options->max_registers,
        .bypasses_l1 = module->bypasses_l1 || options->bypasses_l1,
    };
    variant.suppressions = gs_process_suppressions();
    variant.allows_cross_object = gs_sender_settings()->allows_cross_object;
    if (variant.max_registers && source->max_registers >= variant.max_registers)
        source->max_registers = 0;
    variant.no_fused_multiply_add = options->no_fused_multiply_add || source->optimisation_level == 0;
    if ((gs_sender_settings()->records ? gs_rewrite_for_recording : gs_rewrite_kernel)(
            parsed->ptx, function->name, &variant, &source->ptx, plan, &obstacle->reason))
        return true;
    gs_text_release(&source->ptx);
    return false;
}

bool gs_sources_rewrite(const gs_function *function, unsigned capability, gs_variant variant, gs_twin_source *source,
                        gs_plan *plan, gs_skip_reason *obstacle)
{
    if (function->module->capability_without_ptx == capability)
        return lacks_ptx(function->module, obstacle);
    pthread_mutex_lock(&lock);
    bool is_rewritten = rewrite(function, capability, variant, source, plan, obstacle);
    pthread_mutex_unlock(&lock);
    return is_rewritten;
}

gs_prover *gs_sources_prover(const gs_function *function, unsigned capability, gs_problem *problem)
{
    gs_fail(problem, "its PTX is no longer at hand");
    pthread_mutex_lock(&lock);
    const parsed_module *parsed = fetch(function, capability);
    /* A proved launch would run the original. */
    if (function->module->is_sanitized) {
        gs_fail(problem, "it was built with -fdevice-sanitize");
        parsed = NULL;
    }
    gs_prover *prover = parsed && parsed->ptx ? gs_prover_make(parsed->ptx, function->name, problem) : NULL;
    pthread_mutex_unlock(&lock);
    return prover;
}

gs_prover *gs_sources_any_prover(const gs_function *function, unsigned capability)
{
    gs_problem unused;
    pthread_mutex_lock(&lock);
    const parsed_module *parsed = fetch(function, capability);
    gs_prover *prover = parsed && parsed->ptx ? gs_prover_make_any(parsed->ptx, function->name, &unused) : NULL;
    pthread_mutex_unlock(&lock);
    return prover;
}

void gs_sources_note_original(gs_function *function, unsigned capability)
{
    gs_module *module = function->module;
    if (function->original_has_run || atomic_exchange(&function->original_has_run, true))
        return;
    pthread_mutex_lock(&lock);
    if (!module->was_searched) {
        parsed_module parsed = {.capability = capability};
        gs_problem unused;
        if (find_ptx(module, &parsed, &unused) == GS_PTX_FOUND)
            gs_ptx_source_release(&parsed.options);
    }
    bool is_sanitized = module->is_sanitized;
    pthread_mutex_unlock(&lock);
    if (is_sanitized)
        gs_send_gap((gs_gap_event){
            .subject = function->name,
            .reason = "it ran as built with -fdevice-sanitize, which is undefined outside compute-sanitizer",
            .advice = "build without that flag",
            .way = GS_WAY_UNCHECKED});
}
