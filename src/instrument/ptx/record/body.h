/* body.h: one function of a recording twin. */
#ifndef GS_INSTRUMENT_PTX_RECORD_BODY_H
#define GS_INSTRUMENT_PTX_RECORD_BODY_H
#include "instrument/ptx/analysis/passes.h"

/* Writes the body with its braces. The unit's flush points must have been found. */
void gs_print_recording_body(gs_rewrite_state *twin, const gs_unit *unit, gs_text *out);
#endif
