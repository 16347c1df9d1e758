/* check_form.h: how the bounds of one access can be checked. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_CHECK_FORM_H
#define GS_INSTRUMENT_PTX_ANALYSIS_CHECK_FORM_H
#include "instrument/ptx/analysis/passes.h"

/* Returns false, and notes a gap, if the access cannot be checked. Otherwise `check` covers this access alone, and
 * has everything but its members, extent, limit and site. */
bool gs_choose_check_form(gs_rewrite_state *twin, const gs_unit *unit, const gs_memory_access *access, gs_check *check);

/* Whether the access is in bounds and aligned in every launch. */
bool gs_is_always_safe(const gs_check *check, const gs_member *member);

/* Turns a finished OFFSET check into an INDEX check if its address is a fixed pointer plus a scaled 32-bit index. */
void gs_try_index_form(gs_rewrite_state *twin, const gs_unit *unit, gs_check *check);
#endif
