/* divergence.h: which blocks the threads of a warp may reach apart. A branch on values that are the same in all of them
 * keeps them together. */
#ifndef GS_INSTRUMENT_DEPENDENCE_DIVERGENCE_H
#define GS_INSTRUMENT_DEPENDENCE_DIVERGENCE_H
#include "instrument/dependence/control.h"

/* Returns a flag for each block. The graph must not reuse its variables. */
const bool *gs_find_divergent_blocks(const gs_dependence_graph *graph, const gs_control *control);
#endif
