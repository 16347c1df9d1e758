/* copying.h: what must change when a kernel is copied into a module of its own, whatever is added to it there. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_COPYING_H
#define GS_INSTRUMENT_PTX_ANALYSIS_COPYING_H
#include "instrument/ptx/analysis/passes.h"

/* The instruction's opcode, made to do in the twin what it did in the original. */
/* The first tells whether this is a floating-point add, sub or mul with no rounding mode, which ptxas may fuse. The
 * second gives its opcode with a rounding mode, which prevents that. */
bool gs_may_be_fused(const gs_ptx_statement *statement);
const char *gs_rounded_opcode(gs_rewrite_state *twin, const char *opcode);

const char *gs_copied_opcode(gs_rewrite_state *twin, const gs_ptx_statement *statement);
/* Adds the function's tunings to `signature`, with the variant's cap on registers. */
void gs_copy_tunings(gs_rewrite_state *twin, const gs_unit *unit, gs_ptx_function *signature);

/* Declares one of the module's variables, unless it stays in the original. */
void gs_declare_copied_variable(gs_text *out, const gs_ptx_module *module, const gs_ptx_variable *variable);
uint32_t gs_dynamic_shared_alignment(const gs_ptx_module *module);
#endif
