/* parameters.h: a kernel's struct parameters, where an array inside one is indexed in place. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_PARAMETERS_H
#define GS_INSTRUMENT_PTX_ANALYSIS_PARAMETERS_H
#include "instrument/ptx/analysis/passes.h"

/* The one parameter that this address of an ld.param comes from, or NULL. */
gs_origin *gs_indexed_parameter(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_operand *address);
#endif
