/* model.h: describes a twin in its plan, so that a stand-in can be held to it (plan/stand_in.h). */
#ifndef GS_INSTRUMENT_PTX_MODEL_H
#define GS_INSTRUMENT_PTX_MODEL_H
#include "instrument/ptx/analysis/passes.h"

/* Runs after all other passes. It leaves out a twin that does more than check its kernel's own accesses. */
void gs_describe_model(gs_rewrite_state *twin);
#endif
