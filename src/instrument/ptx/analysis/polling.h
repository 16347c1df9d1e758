/* polling.h: finds reads by which a thread can learn what another block, kernel or processor has just written. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_POLLING_H
#define GS_INSTRUMENT_PTX_ANALYSIS_POLLING_H
#include "instrument/ptx/analysis/passes.h"

/* Whether these blocks of the unit have such a read, or call a function that does. */
bool gs_blocks_can_poll(gs_rewrite_state *twin, const gs_unit *unit, const gs_ptx_blocks *blocks);
#endif
