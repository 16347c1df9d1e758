/* rewrite.h: PTX in, PTX that records its memory traffic out.
 * Knows no driver, keeps no state, never prints or exits. */
#ifndef GS_INSTRUMENT_PTX_RECORD_REWRITE_H
#define GS_INSTRUMENT_PTX_RECORD_REWRITE_H
#include "instrument/ptx/rewrite.h"

/* As gs_rewrite_kernel, but the twin has no checks and takes the original's parameters. It talks to the host as
 * trace/raw.h says. The plan has its inputs, which are all variables, its gaps, and whether it polls. */
bool gs_rewrite_for_recording(const gs_ptx_module *module, const char *kernel, const gs_variant *variant, gs_text *ptx,
                              gs_plan *plan, gs_problem *problem);
#endif
