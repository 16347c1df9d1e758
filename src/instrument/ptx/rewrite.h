/* rewrite.h: PTX in, checked PTX out. Knows no driver, keeps no state, never prints or exits.
 * The module is only read, so several threads may rewrite from one. */
#ifndef GS_INSTRUMENT_PTX_REWRITE_H
#define GS_INSTRUMENT_PTX_REWRITE_H
#include "base/problem.h"
#include "base/text.h"
#include "plan/plan.h"
#include "plan/variant.h"
#include "ptx/parse.h"

/* Appends a PTX module that holds the kernel's twin, under the kernel's own name, and its callees.
 * On failure `problem` has a gs_gap_event reason, and there is no plan to release. */
bool gs_rewrite_kernel(const gs_ptx_module *module, const char *kernel, const gs_variant *variant, gs_text *ptx,
                       gs_plan *plan, gs_problem *problem);

/* Whether a twin's text has any function besides its kernel and gpusan's two handlers. */
bool gs_twin_has_program_functions(const char *ptx);

/* Appends one PTX module that holds the usual twin of every kernel. A kernel that cannot be rewritten is left out,
 * with a comment that says why, and is passed to `skipped`. */
typedef void gs_skipped_kernel(const char *kernel, const char *reason, void *context);
bool gs_rewrite_module(const gs_ptx_module *module, bool no_fused_multiply_add, gs_text *ptx,
                       gs_skipped_kernel *skipped, void *context, gs_problem *problem);
#endif
