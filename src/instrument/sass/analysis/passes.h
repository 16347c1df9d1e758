/* passes.h: the passes over machine code, in the order in which they run. */
#ifndef GS_INSTRUMENT_SASS_ANALYSIS_PASSES_H
#define GS_INSTRUMENT_SASS_ANALYSIS_PASSES_H
#include "instrument/sass/analysis/state.h"

/* frames.c: the stack's depth at each instruction, and whether spills can be followed. */
bool gs_sass_find_frames(gs_sass_state *state, gs_problem *problem);
/* checks.c: lists the accesses to global and shared memory. */
void gs_sass_list_checks(gs_sass_state *state);
/* inputs.c: the results that reach an address, and among them the plan's inputs and the roots. */
void gs_sass_find_inputs(gs_sass_state *state);
/* liveness.c: the registers that hold a value which is still needed, and which others there are. */
bool gs_sass_find_liveness(gs_sass_state *state, gs_problem *problem);
/* origins.c: the source of each access's pointer. */
void gs_sass_find_origins(gs_sass_state *state);
/* matching.c: for a stand-in, in place of the next pass: which accesses it checks, and as which of its model's sites.
 */
bool gs_sass_match_model(gs_sass_state *state, gs_problem *problem);
/* dependence.c: whether one clean launch can stand for its repeats, and which checks a partial twin then omits. */
void gs_sass_find_dependence(gs_sass_state *state);
/* slots.c: which bounds must be kept on the stack, and where. */
void gs_sass_assign_slots(gs_sass_state *state);
/* matching.c: whether a stand-in takes the bounds in those slots from where its model would. */
bool gs_sass_match_roots(const gs_sass_state *state, gs_problem *problem);
/* checks.c: gives each check its site, and marks the instructions to patch. */
void gs_sass_assign_sites(gs_sass_state *state);
/* aborts.c: lists the traps and the calls of __assertfail in the plan, and marks them to be patched. */
void gs_sass_find_aborts(gs_sass_state *state);
/* liveness.c: the live registers before and after each of those. */
void gs_sass_find_live_at_patches(gs_sass_state *state);
/* pending.c: the registers that are still in use at each of those, though their instruction has been issued. */
void gs_sass_find_pending(gs_sass_state *state);
/* polling.c: the plan's polls and may_signal_host. */
void gs_sass_find_polling(gs_sass_state *state);

/* The input whose upper half an instruction's operand is, or GS_NONE. */
int gs_sass_input_of(const gs_sass_state *state, size_t instruction, const gs_sass_operand *operand);
#endif
