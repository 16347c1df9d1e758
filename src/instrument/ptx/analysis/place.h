/* place.h: source positions. A place is a line together with the lines that it was inlined into. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_PLACE_H
#define GS_INSTRUMENT_PTX_ANALYSIS_PLACE_H
#include "instrument/ptx/analysis/passes.h"

/* Equal for statements at one place, and 0 for all that have no line information. */
uint64_t gs_place_of(const gs_ptx_statement *statement);

/* Gives the site the statement's chain of inlined calls, copied into the plan. */
void gs_locate_site(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_statement *statement, gs_site *site);
#endif
