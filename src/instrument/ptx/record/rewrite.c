#include "instrument/ptx/record/rewrite.h"

#include <string.h>

#include "instrument/ptx/analysis/copying.h"
#include "instrument/ptx/record/body.h"
#include "instrument/ptx/record/reporter.h"
#include "ptx/print.h"

enum { LEAST_VERSION = 63 }; /* has activemask and nanosleep */
#define MAX_WORKING_BYTES ((size_t)2 << 30)

static void print_signature(gs_rewrite_state *twin, const gs_unit *unit, gs_text *out)
{
    gs_ptx_function signature = {.name = unit->function->name,
                                 .linkage = unit == twin->kernel ? ".visible" : "",
                                 .is_kernel = unit == twin->kernel,
                                 .results = unit->function->results,
                                 .parameters = unit->function->parameters};
    gs_copy_tunings(twin, unit, &signature);
    gs_ptx_print_signature(out, &signature);
}

static void declare_module_items(gs_rewrite_state *twin, gs_text *out)
{
    GS_EACH (const gs_ptx_function *, external, twin->externals) {
        gs_ptx_print_signature(out, *external);
        gs_text_puts(out, ";\n");
    }
    GS_EACH (const gs_ptx_variable *, variable, twin->variables)
        gs_declare_copied_variable(out, twin->module, *variable);
    GS_EACH (gs_unit *, unit, twin->units) {
        if (*unit != twin->kernel) {
            print_signature(twin, *unit, out);
            gs_text_puts(out, ";\n");
        }
    }
}

static void write_twin(gs_rewrite_state *twin, const gs_ptx_function *kernel, gs_text *out)
{
    gs_find_call_graph(twin, kernel);
    twin->plan->gaps.count = 0; /* those are about checks */
    gs_ptx_print_header(out, twin->module, twin->version);
    declare_module_items(twin, out);
    gs_print_reporter(out, twin->module->architecture, twin->plan->inputs.count);
    GS_EACH (gs_unit *, unit, twin->units) {
        (*unit)->notes = GS_NEW(twin->arena, gs_note, (*unit)->function->statements.count + 1);
        gs_find_flush_points(twin, *unit);
        gs_text_puts(out, "\n");
        print_signature(twin, *unit, out);
        gs_print_recording_body(twin, *unit, out);
    }
}

static bool try_twin(gs_rewrite_state *twin, const gs_ptx_function *kernel, gs_text *out)
{
    static const char no_memory[] = "there is not enough memory to rewrite it";
    jmp_buf on_exhausted;
    twin->arena->on_exhausted = twin->plan->arena.on_exhausted = &on_exhausted;
    if (setjmp(twin->on_refusal))
        return false;
    if (setjmp(on_exhausted))
        return gs_fail(twin->problem, no_memory);
    write_twin(twin, kernel, out);
    return !out->failed || gs_fail(twin->problem, no_memory);
}

bool gs_rewrite_for_recording(const gs_ptx_module *module, const char *kernel, const gs_variant *variant, gs_text *ptx,
                              gs_plan *plan, gs_problem *problem)
{
    const gs_ptx_function *function = gs_string_map_get(&module->function_by_name, kernel, strlen(kernel));
    if (!function || !function->is_kernel || !function->has_body)
        return gs_fail(problem, "its module's PTX does not define it");
    uint32_t own_version = module->version > LEAST_VERSION ? module->version : LEAST_VERSION;
    gs_arena arena = {.limit_bytes = MAX_WORKING_BYTES};
    *plan = (gs_plan){0};
    gs_rewrite_state twin = {.module = module,
                             .variant = *variant,
                             .version = variant->ptx_version ? variant->ptx_version : own_version,
                             .suffix = "",
                             .plan = plan,
                             .arena = &arena,
                             .problem = problem};
    bool made = try_twin(&twin, function, ptx);
    gs_arena_release(&arena);
    plan->arena.on_exhausted = NULL;
    if (!made)
        gs_plan_release(plan);
    return made;
}
