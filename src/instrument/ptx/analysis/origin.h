/* origin.h: the objects that a twin's pointers can be traced back to. Each has one record. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_ORIGIN_H
#define GS_INSTRUMENT_PTX_ANALYSIS_ORIGIN_H
#include "instrument/ptx/analysis/passes.h"
#include "ptx/idioms.h"

/* A __device__ or __constant__ variable, which the twin must reach in the original module. */
bool gs_stays_in_original(const gs_ptx_variable *variable);
bool gs_is_dynamic_shared(const gs_ptx_variable *variable);
/* Whether the twin also carries the variable's data, in case the original module has dropped it. */
bool gs_has_own_copy(const gs_ptx_variable *variable);

/* Returns NULL for a variable in a space that is not checked. */
gs_origin *gs_variable_origin(gs_rewrite_state *twin, const gs_ptx_variable *variable);
gs_origin *gs_argument_origin(gs_rewrite_state *twin, const gs_ptx_variable *parameter, uint64_t offset);
gs_origin *gs_slot_origin(gs_rewrite_state *twin, const gs_ptx_variable *frame, uint64_t offset, uint64_t size_bytes);

bool gs_comes_from_host(const gs_origin *origin);
/* Where an argument lies among the parameters. */
gs_plan_input gs_word_of_argument(const gs_rewrite_state *twin, const gs_origin *origin);
/* Adds an input to the plan for this origin, if only the host knows its bounds. */
void gs_require_input(gs_rewrite_state *twin, gs_origin *origin);

/* A function that takes its parameter's address gets a copy on the stack. Returns that parameter, or NULL. */
const gs_ptx_variable *gs_parameter_copied_by(const gs_unit *unit, const gs_ptx_statement *statement);
#endif
