/* layout.h: which instructions a twin copies to the end of its code. */
#ifndef GS_INSTRUMENT_SASS_EMIT_LAYOUT_H
#define GS_INSTRUMENT_SASS_EMIT_LAYOUT_H
#include "instrument/sass/analysis/state.h"

typedef struct {
    uint32_t first, end; /* instructions */
} gs_code_range;

typedef GS_VECTOR(gs_code_range) gs_code_ranges;

/* Both lists are in the order of the code. */
typedef struct {
    /* A run lies in one block, and starts and ends with an instruction to patch. It has a second copy, for failures. */
    gs_code_ranges runs;
    /* A stretch is one or more runs, with the code between them and the rest of their small loops. Threads stay in its
     * copy from one run to the next, and never run its original. */
    gs_code_ranges stretches;
} gs_code_layout;

gs_code_layout gs_lay_out_code(const gs_sass_state *state);
#endif
