#include "cuda/kernels/sources.h"

#include <string.h>

#include "cuda/kernels/cubins.h"
#include "instrument/ptx/record/rewrite.h"
#include "plan/stand_in.h"
#include "ptx/ir.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

/* To skim is to parse only what one kernel needs, which takes a tenth of the time of parsing a large module.
 * That is done for the module's first few kernels. */
enum { LARGE_MODULE_BYTES = 256 << 10, MOST_SKIMS = 8 };
/* A program's first launches go to and fro among its modules. The last few are kept whatever their size. */
enum { PARSED_MODULES = 32, ALWAYS_KEPT = 4, KEPT_BYTES = 128 << 20 };

typedef struct {
    uint64_t serial; /* of the gs_module; 0: vacant */
    unsigned capability, skims;
    gs_ptx_module *ptx;    /* NULL if it cannot be read; then `skip` says why */
    gs_ptx_source options; /* keeps its text until the whole module has been parsed */
    gs_skip_reason skip;
} parsed_module;

static gs_mutex lock = GS_MUTEX(GS_RANK_SOURCES);
static parsed_module recent[PARSED_MODULES]; /* the last used comes first */

typedef struct {
    gs_image image;
    parsed_module *parsed;
    gs_problem *problem;
    gs_ptx_search result;
} ptx_query;

static void search_image(const gs_unpacked *cubin, void *argument)
{
    ptx_query *query = argument;
    query->image.running_cubin = cubin;
    query->result =
        gs_image_ptx_for_device(query->image, query->parsed->capability, &query->parsed->options, query->problem);
}

static gs_ptx_search find_ptx(gs_module *module, parsed_module *parsed, gs_problem *problem)
{
    if (module->is_vendors || module->capability_without_ptx == parsed->capability)
        return GS_PTX_ABSENT;
    if (!gs_module_has_image(module, problem))
        return GS_PTX_MALFORMED;
    ptx_query query = {module->image, parsed, problem, GS_PTX_ABSENT};
    if (!gs_cubins_read(module, parsed->capability, search_image, &query))
        search_image(NULL, &query);
    gs_ptx_search search = query.result;
    module->was_searched = true;
    if (search == GS_PTX_ABSENT)
        module->capability_without_ptx = parsed->capability;
    module->is_sanitized |= parsed->options.is_sanitized;
    return search;
}

/* Returns false if the module has no PTX. */
static bool find_text(gs_module *module, parsed_module *parsed)
{
    gs_problem problem;
    gs_ptx_search search = find_ptx(module, parsed, &problem);
    if (search == GS_PTX_MALFORMED)
        gs_fail(&parsed->skip.reason, "its module cannot be read: %s", problem.message);
    if (search == GS_PTX_UNUSABLE) {
        parsed->skip.reason = problem;
        module->has_unusable_ptx = true;
    }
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
        gs_fail(&parsed->skip.reason, "its PTX cannot be read: %s", problem.message);
    if (!skims) {
        gs_ptx_source_release(&(gs_ptx_source){.text = source->text});
        source->text = NULL;
    }
}

static void vacate(parsed_module *parsed)
{
    gs_ptx_release(parsed->ptx);
    gs_ptx_source_release(&parsed->options);
    *parsed = (parsed_module){0};
}

static void trim(void)
{
    size_t total_bytes = 0;
    for (size_t i = 0; i < PARSED_MODULES; i++) {
        total_bytes += recent[i].options.text ? recent[i].options.length : 0;
        total_bytes += recent[i].ptx ? recent[i].ptx->arena.total_bytes : 0;
        if (i >= ALWAYS_KEPT && total_bytes > KEPT_BYTES)
            vacate(&recent[i]);
    }
}

static const parsed_module *fetch(const gs_function *function, unsigned capability)
{
    gs_module *module = function->module;
    if (gs_function_is_vendors(function))
        return NULL;
    size_t at = 0;
    while (at < PARSED_MODULES && (recent[at].serial != module->serial || recent[at].capability != capability))
        at++;
    parsed_module parsed = {.serial = module->serial, .capability = capability};
    if (at < PARSED_MODULES) {
        parsed = recent[at];
    } else {
        if (!find_text(module, &parsed))
            return NULL;
        vacate(&recent[--at]);
    }
    memmove(&recent[1], &recent[0], at * sizeof recent[0]);
    recent[0] = parsed;
    read_kernel(&recent[0], function->name);
    trim();
    return &recent[0];
}

static gs_twin_code with_options_of(const gs_module *module, const gs_ptx_source *source)
{
    return (gs_twin_code){
        .optimisation_level = module->optimisation_level < 0 ? source->optimisation_level : module->optimisation_level,
        .max_registers = module->max_registers ? module->max_registers : source->max_registers,
        .bypasses_l1 = module->bypasses_l1 || source->bypasses_l1,
    };
}

bool gs_sources_original(const gs_module *module, unsigned capability, gs_twin_code *code)
{
    gs_ptx_source source;
    gs_problem unused;
    if (module->image.units || gs_image_ptx_for_device(module->image, capability, &source, &unused) != GS_PTX_FOUND)
        return false;
    *code = with_options_of(module, &source);
    code->is_original = true;
    gs_text_append(&code->ptx, source.text, source.length);
    gs_ptx_source_release(&source);
    return !code->ptx.failed;
}

typedef __typeof__(gs_rewrite_kernel) ptx_rewriter;

static bool rewrite_parsed(ptx_rewriter *rewriter, const parsed_module *parsed, const gs_function *function,
                           gs_variant variant, gs_twin_code *code, gs_plan *plan, gs_skip_reason *skip)
{
    if (!parsed->ptx) {
        *skip = parsed->skip;
        return false;
    }
    const gs_ptx_source *options = &parsed->options;
    *code = with_options_of(function->module, options);
    if (variant.max_registers && code->max_registers >= variant.max_registers)
        code->max_registers = 0;
    variant.register_budget = code->max_registers ? 0 : function->register_budget;
    variant.no_fused_multiply_add = options->no_fused_multiply_add || code->optimisation_level == 0;
    if (rewriter(parsed->ptx, function->name, &variant, &code->ptx, plan, &skip->reason)) {
        const unsigned char *const *units = function->module->image.units;
        if (plan->model && !(units && units[0]))
            gs_model_number_lines(plan->model, options->listing_lines);
        if (variant.is_outline) {
            plan->ptx_bytes += code->ptx.length;
            gs_text_release(&code->ptx);
        }
        return true;
    }
    gs_text_release(&code->ptx);
    return false;
}

static gs_rewrite_result rewrite(ptx_rewriter *rewriter, const gs_function *function, unsigned capability,
                                 gs_variant variant, gs_twin_code *code, gs_plan *plan, gs_skip_reason *skip)
{
    gs_rewrite_result result = GS_REWRITE_INAPPLICABLE;
    gs_mutex_lock(&lock);
    const parsed_module *parsed = fetch(function, capability);
    if (parsed)
        result = rewrite_parsed(rewriter, parsed, function, variant, code, plan, skip) ? GS_REWRITE_MADE
                                                                                       : GS_REWRITE_REFUSED;
    gs_mutex_unlock(&lock);
    return result;
}

gs_rewrite_result gs_sources_add_checks(const gs_function *function, unsigned capability, gs_variant variant,
                                        gs_twin_code *code, gs_plan *plan, gs_skip_reason *skip)
{
    return rewrite(gs_rewrite_kernel, function, capability, variant, code, plan, skip);
}

gs_rewrite_result gs_sources_add_recording(const gs_function *function, unsigned capability, gs_variant variant,
                                           gs_twin_code *code, gs_plan *plan, gs_skip_reason *skip)
{
    return rewrite(gs_rewrite_for_recording, function, capability, variant, code, plan, skip);
}

gs_prover *gs_sources_prover(const gs_function *function, unsigned capability, gs_problem *problem)
{
    gs_fail(problem, "it is checked from its machine code");
    if (gs_ptx_is_refused(function, capability) && !gs_ptx_is_replaced(function, capability))
        return NULL;
    gs_mutex_lock(&lock);
    const parsed_module *parsed = fetch(function, capability);
    /* A proved launch would run the original. */
    if (function->module->is_sanitized) {
        gs_fail(problem, "it was built with -fdevice-sanitize");
        parsed = NULL;
    }
    gs_prover *prover = parsed && parsed->ptx ? gs_prover_make(parsed->ptx, function->name, problem) : NULL;
    gs_mutex_unlock(&lock);
    return prover;
}

gs_prover *gs_sources_any_prover(const gs_function *function, unsigned capability)
{
    gs_problem unused;
    if (gs_ptx_is_refused(function, capability))
        return NULL;
    gs_mutex_lock(&lock);
    const parsed_module *parsed = fetch(function, capability);
    gs_prover *prover = parsed && parsed->ptx ? gs_prover_make_any(parsed->ptx, function->name, &unused) : NULL;
    gs_mutex_unlock(&lock);
    return prover;
}

void gs_sources_note_original(gs_function *function, unsigned capability)
{
    gs_module *module = function->module;
    if (function->original_has_run || atomic_exchange(&function->original_has_run, true))
        return;
    gs_mutex_lock(&lock);
    if (!module->was_searched) {
        parsed_module parsed = {.capability = capability};
        gs_problem unused;
        if (find_ptx(module, &parsed, &unused) == GS_PTX_FOUND)
            gs_ptx_source_release(&parsed.options);
    }
    bool is_sanitized = module->is_sanitized;
    gs_mutex_unlock(&lock);
    if (is_sanitized)
        gs_send_gap((gs_gap_event){
            .subject = function->name,
            .reason = "it ran as built with -fdevice-sanitize, which is undefined outside compute-sanitizer",
            .advice = "build without that flag",
            .way = GS_WAY_UNCHECKED});
}
