#include "instrument/ptx/record/rewrite.h"

#include "instrument/ptx/analysis/copying.h"
#include "instrument/ptx/attempt.h"
#include "instrument/ptx/record/body.h"
#include "instrument/ptx/record/reporter.h"
#include "ptx/print.h"

enum { LEAST_VERSION = 63 }; /* has activemask and nanosleep */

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

static void write_twin(gs_rewrite_state *twin, const gs_ptx_function *kernel, gs_text *out, void *unused)
{
    (void)unused;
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

bool gs_rewrite_for_recording(const gs_ptx_module *module, const char *kernel, const gs_variant *variant, gs_text *ptx,
                              gs_plan *plan, gs_problem *problem)
{
    const gs_ptx_function *function = gs_kernel_named(module, kernel, problem);
    if (!function)
        return false;
    gs_rewrite_state twin = {.module = module,
                             .variant = *variant,
                             .version = gs_version_to_write(module, variant->ptx_version, LEAST_VERSION),
                             .suffix = "",
                             .plan = plan,
                             .problem = problem};
    return gs_attempt_twin(&twin, function, ptx, write_twin, NULL);
}
