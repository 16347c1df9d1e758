/* proved.h: takes out of a planned twin the checks that a proof has made needless. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_PROVED_H
#define GS_INSTRUMENT_PTX_ANALYSIS_PROVED_H
#include "instrument/ptx/analysis/passes.h"

/* Accesses that share a check keep it unless all are proved, so what is left reports as it would have. */
void gs_drop_proved_checks(gs_rewrite_state *twin);
#endif
