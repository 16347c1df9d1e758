/* Runs the passes of analysis/passes.h for one kernel, and puts twins together into a module. */
#include "instrument/ptx/rewrite.h"

#include <stdio.h>
#include <string.h>

#include "instrument/ptx/analysis/accesses.h"
#include "instrument/ptx/analysis/call_sites.h"
#include "instrument/ptx/analysis/copying.h"
#include "instrument/ptx/analysis/dependence.h"
#include "instrument/ptx/analysis/escapes.h"
#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/analysis/proved.h"
#include "instrument/ptx/analysis/rounding/fusion.h"
#include "instrument/ptx/analysis/tensor_copies.h"
#include "instrument/ptx/attempt.h"
#include "instrument/ptx/emit/emitter.h"
#include "instrument/ptx/model.h"
#include "ptx/print.h"

enum {
    LARGE_PARAMETER_VERSION = 81,
    LARGE_PARAMETER_ARCHITECTURE = 70,
    LEAST_VERSION = 50, /* has every instruction that a check uses */
};

/* What a module's twins have in common. */
typedef struct {
    const gs_ptx_module *module;
    uint32_t version;
    gs_text *out;
    gs_arena arena;
    gs_string_map declared;
    gs_text functions, scratch[2];
} assembly;

static uint64_t aligned(uint64_t offset, uint32_t alignment)
{
    return (offset + alignment - 1) & -(uint64_t)alignment;
}

static void lay_out_parameters(gs_rewrite_state *twin, const gs_ptx_function *kernel)
{
    gs_plan *plan = twin->plan;
    uint64_t end = 0;
    GS_EACH (const gs_ptx_variable *, parameter, kernel->parameters) {
        uint64_t offset = aligned(end, (*parameter)->alignment_bytes);
        end = offset + (*parameter)->size_bytes;
        if (end > GS_MAX_PARAMETER_BYTES)
            gs_refuse(twin, "its parameters leave no room for their bounds");
        *GS_PUSH(&plan->arena, plan->parameters) = (gs_plan_parameter){(uint32_t)offset, (uint32_t)(end - offset)};
    }
    plan->block_offset = (uint32_t)aligned(end, sizeof(uint64_t));
}

static void lay_out_block(gs_rewrite_state *twin)
{
    gs_plan *plan = twin->plan;
    bool allows_large =
        twin->version >= LARGE_PARAMETER_VERSION && twin->module->architecture >= LARGE_PARAMETER_ARCHITECTURE;
    plan->block_bytes = gs_limit_offset(plan, plan->limits.count);
    if (twin->variant.checks_tensors) {
        plan->tensor_limits_offset = plan->block_bytes;
        plan->block_bytes += GS_MAX_TENSOR_LIMITS * sizeof(gs_tensor_limits);
    }
    if (plan->block_offset + plan->block_bytes > (allows_large ? GS_MAX_PARAMETER_BYTES : GS_USUAL_PARAMETER_BYTES))
        gs_refuse(twin, "its parameters leave no room for their bounds");
}

static void find_checks(gs_rewrite_state *twin)
{
    gs_find_values(twin);
    gs_find_escapes(twin);
    GS_EACH (gs_unit *, unit, twin->units) {
        gs_find_accesses(twin, *unit);
        gs_find_checks(twin, *unit);
    }
    gs_survey_tensor_maps(twin);
    gs_propagate_bounds(twin);
}

static bool is_external(const gs_ptx_module *module, const char *name)
{
    const gs_ptx_function *function = gs_string_map_get(&module->function_by_name, name, strlen(name));
    return function && !function->has_body;
}

static bool module_uses_heap(const gs_ptx_module *module)
{
    return is_external(module, "malloc") || is_external(module, "free");
}

static bool may_meet_heap(const gs_rewrite_state *twin)
{
    if (twin->allocates || twin->frees)
        return true;
    bool has_unknown_origins = false;
    GS_EACH (gs_unit *, unit, twin->units)
        GS_EACH (gs_check *, check, (*unit)->checks)
            has_unknown_origins |= (*check)->form == GS_FORM_VARYING || (*check)->form == GS_FORM_LOOKUP;
    return has_unknown_origins && (twin->variant.sees_heap || module_uses_heap(twin->module));
}

/* This comes before any check, so that a copy needs the launch block only for what the function did anyway. */
static void copy_without_checks(gs_rewrite_state *twin, gs_unit *unit)
{
    if (unit->plain)
        return;
    const gs_ptx_function *function = unit->function;
    unit->plain = GS_NEW(twin->arena, gs_unit, 1);
    *unit->plain = (gs_unit){.function = function,
                             .flow = unit->flow,
                             .is_plain = true,
                             .needs_block = unit->needs_block,
                             .needs_bounds = GS_NEW(twin->arena, bool, function->registers.count),
                             .notes = GS_NEW(twin->arena, gs_note, function->statements.count)};
    GS_EACH (gs_unit *, callee, unit->callees)
        copy_without_checks(twin, *callee);
}

static void plan_calls(gs_rewrite_state *twin)
{
    gs_plan *plan = twin->plan;
    GS_EACH (gs_unit *, unit, twin->units) {
        gs_find_mortal_slots(twin, *unit);
        gs_find_call_sites(twin, *unit);
        if ((*unit)->plain)
            (*unit)->plain->call_sites = (*unit)->call_sites;
        (*unit)->needs_block |= (*unit)->sites.count || (*unit)->notes_uses || (*unit)->is_recursive;
    }
    gs_spread_needs(twin);
    twin->uses_thread_memory |= twin->tracks_frames || plan->recurs;
    plan->counter_count = (uint32_t)plan->sites.count << (twin->units.count > 1 ? GS_CALLER_BITS : 0);
}

/* The usual twin is planned first even for a variant, because that numbers the inputs. */
static void check_by_address(gs_rewrite_state *twin)
{
    for (size_t i = 0; i < twin->origins.capacity; i++) {
        gs_origin *origin = twin->origins.entries[i].value;
        if (origin && origin->kind == GS_ORIGIN_ARGUMENT && origin->input != GS_NONE)
            origin->is_unreliable = twin->variant.by_address >> (origin->input < 63 ? origin->input : 63) & 1;
    }
    twin->inputs_are_final = true;
    twin->plan->limits.count = 0;
    find_checks(twin);
}

static bool checks_arrays(const gs_rewrite_state *twin)
{
    GS_EACH (gs_unit *, unit, twin->units)
        GS_EACH (gs_check *, check, (*unit)->checks)
            if (!gs_is_immediate(*check) || gs_space_of_object(*check) == GS_PTX_CONST)
                return true;
    return twin->may_fail_on_chip || twin->plan->stores_bounds || twin->plan->leaves_stack_pointers;
}

/* For the linker, ptxas fuses the products of __constant__ variables differently, drops setmaxnreg, and may inline
 * other functions. Those of the maths library make no difference. */
static bool links_unchanged(const gs_rewrite_state *twin)
{
    static const char of_library[] = "__internal_";
    GS_EACH (const gs_plan_input, input, twin->plan->inputs)
        if (input->is_constant || input->is_function)
            return false;
    GS_EACH (gs_unit *, unit, twin->units)
        if (*unit != twin->kernel && strncmp((*unit)->function->name, of_library, strlen(of_library)) != 0)
            return false;
    return !twin->inlines_handlers;
}

static void plan_twin(gs_rewrite_state *twin, const gs_ptx_function *kernel)
{
    gs_find_call_graph(twin, kernel);
    GS_EACH (gs_unit *, unit, twin->units)
        if ((*unit)->is_recursive)
            copy_without_checks(twin, *unit);
    gs_find_words(twin);
    lay_out_parameters(twin, kernel);
    find_checks(twin);
    if (twin->variant.by_address)
        check_by_address(twin);
    if (twin->variant.proved) {
        gs_drop_proved_checks(twin);
        gs_propagate_bounds(twin);
    }
    lay_out_block(twin);
    twin->sees_heap = may_meet_heap(twin);
    twin->may_land_in_heap = twin->sees_heap || twin->variant.sees_heap || module_uses_heap(twin->module);
    GS_EACH (gs_unit *, unit, twin->units) {
        gs_find_distances(twin, *unit);
        gs_assign_sites(twin, *unit);
        gs_find_tensor_copies(twin, *unit);
        gs_find_flush_points(twin, *unit);
        gs_find_unrollings(twin, *unit);
    }
    gs_find_fusions(twin);
    plan_calls(twin);
    gs_find_suppressed(twin);
    gs_find_gaps(twin);
    if (!twin->variant.by_address && !twin->variant.proved) {
        gs_find_dependence(twin);
        gs_describe_model(twin);
    }
    twin->plan->links_unchanged = links_unchanged(twin);
    twin->plan->ptx_only_checks = (checks_arrays(twin) ? GS_CHECKS_ARRAYS : 0) | (twin->sees_heap ? GS_CHECKS_HEAP : 0);
}

static void declare_module_items(assembly *whole, const gs_rewrite_state *twin)
{
    gs_text_puts(whole->out, "\n");
    if ((twin->allocates || twin->frees) &&
        gs_string_map_add_address(&whole->arena, &whole->declared, gs_heap_functions))
        gs_text_puts(whole->out, gs_heap_functions);
    GS_EACH (const gs_ptx_function *, external, twin->externals)
        if (!gs_service_named((*external)->name) &&
            gs_string_map_add_address(&whole->arena, &whole->declared, *external)) {
            gs_ptx_print_signature(whole->out, *external);
            gs_text_puts(whole->out, ";\n");
        }
    GS_EACH (const gs_ptx_variable *, variable, twin->variables)
        if (gs_string_map_add_address(&whole->arena, &whole->declared, *variable))
            gs_declare_copied_variable(whole->out, whole->module, *variable);
    if (twin->plan->sites.count)
        gs_declare_input_table(twin, whole->out);
    if (twin->maps.are_followed)
        gs_text_printf(whole->out, ".global .u32 %s%s;\n", GS_OVERREACH_FLAG, twin->suffix);
    if (twin->uses_dynamic_shared)
        gs_text_printf(whole->out, ".extern .shared .align %u .b8 %s%s[];\n",
                       gs_dynamic_shared_alignment(whole->module), GS_DYNAMIC_SHARED, twin->suffix);
}

/* Nothing reaches the module's text until the twin can no longer be refused. */
static void write_twin(assembly *whole, gs_rewrite_state *twin)
{
    whole->functions.length = whole->scratch[0].length = whole->scratch[1].length = 0;
    if (twin->has_immediate_sites && !twin->inlines_handlers)
        gs_emit_handlers(twin, &whole->functions, whole->scratch);
    gs_emit_functions(twin, &whole->functions, whole->scratch);
    declare_module_items(whole, twin);
    gs_text_append(whole->out, whole->functions.bytes, whole->functions.length);
    whole->out->failed |= whole->functions.failed;
}

static void plan_and_write(gs_rewrite_state *twin, const gs_ptx_function *kernel, gs_text *out, void *context)
{
    (void)out; /* it is whole->out */
    assembly *whole = context;
    whole->arena.on_exhausted = twin->arena->on_exhausted;
    plan_twin(twin, kernel);
    write_twin(whole, twin);
}

static bool add_twin(assembly *whole, const gs_ptx_function *kernel, gs_rewrite_state *twin)
{
    twin->module = whole->module;
    twin->version = whole->version;
    twin->takes_any_call = true;
    return gs_attempt_twin(twin, kernel, whole->out, plan_and_write, whole);
}

static assembly start_assembly(const gs_ptx_module *module, uint32_t wanted_version, gs_text *out)
{
    uint32_t version = gs_version_to_write(module, wanted_version, LEAST_VERSION);
    gs_ptx_print_header(out, module, version);
    return (assembly){.module = module, .version = version, .out = out};
}

static void release_assembly(assembly *whole)
{
    gs_arena_release(&whole->arena);
    gs_text_release(&whole->functions);
    gs_text_release(&whole->scratch[0]);
    gs_text_release(&whole->scratch[1]);
}

bool gs_rewrite_kernel(const gs_ptx_module *module, const char *kernel, const gs_variant *variant, gs_text *ptx,
                       gs_plan *plan, gs_problem *problem)
{
    const gs_ptx_function *function = gs_kernel_named(module, kernel, problem);
    if (!function)
        return false;
    assembly whole = start_assembly(module, variant->ptx_version, ptx);
    gs_rewrite_state twin = {.variant = *variant, .suffix = "", .plan = plan, .problem = problem};
    bool made = add_twin(&whole, function, &twin);
    release_assembly(&whole);
    return made;
}

bool gs_twin_has_program_functions(const char *ptx)
{
    size_t count = 0;
    for (const char *at = ptx; (at = strstr(at, ".func")); at++)
        count++;
    return count > (strstr(ptx, GS_FAILURE_HANDLER) ? 2 : 0);
}

bool gs_rewrite_module(const gs_ptx_module *module, bool no_fused_multiply_add, gs_text *ptx,
                       gs_skipped_kernel *skipped, void *context, gs_problem *problem)
{
    assembly whole = start_assembly(module, 0, ptx);
    for (size_t i = 0; i < module->functions.count && !ptx->failed; i++) {
        const gs_ptx_function *kernel = module->functions.items[i];
        if (!kernel->is_kernel || !kernel->has_body)
            continue;
        char suffix[32];
        (void)snprintf(suffix, sizeof suffix, "$%zu", i);
        gs_plan plan;
        gs_rewrite_state twin = {.variant.no_fused_multiply_add = no_fused_multiply_add,
                                 .suffix = suffix,
                                 .plan = &plan,
                                 .problem = problem};
        if (add_twin(&whole, kernel, &twin)) {
            GS_EACH (const char *, gap, plan.gaps)
                gs_text_printf(ptx, "// %s is checked in part: %s\n", kernel->name, *gap);
            if (plan.rounding_is_uncertain)
                gs_text_printf(ptx, "// %s may round differently in this form, so its machine code is checked%s%s\n",
                               kernel->name, plan.ptx_only_checks ? ", which finds less" : "",
                               plan.links_unchanged ? "" : "; with PTX alone it is guarded");
            gs_plan_release(&plan);
        } else {
            gs_text_printf(ptx, "\n// %s is left out: %s\n", kernel->name, problem->message);
            skipped(kernel->name, problem->message, context);
        }
    }
    release_assembly(&whole);
    return !ptx->failed || gs_fail(problem, "there is not enough memory to rewrite it");
}
