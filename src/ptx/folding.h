/* folding.h: the branches that ptxas can decide, such as those of a loop up to warpSize, which nvcc leaves open. */
#ifndef GS_PTX_FOLDING_H
#define GS_PTX_FOLDING_H
#include "ptx/flow.h"

/* By block: the index of the last block, in the order of the text, that may become straight-line code together with
 * it. That is its own index where there is none. */
const size_t *gs_ptx_find_foldable_spans(gs_arena *arena, const gs_ptx_flow *flow);
#endif
