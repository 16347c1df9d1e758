/* handover.h: how Triton passes tasks and arguments to specialised warps.
 *
 * The main warps store them at fixed places in shared memory, and then all warps meet at barrier 1. The others load
 * them before they meet there again. The compiler alone writes those places in between, so a load gets what one of
 * the stores to its bytes has left. */
#ifndef GS_PTX_HANDOVER_H
#define GS_PTX_HANDOVER_H
#include "ptx/flow.h"

typedef struct {
    bool is_sent;              /* it is a store that some of those loads may read */
    GS_VECTOR(size_t) senders; /* for one of those loads, all the stores that it may read; else none */
} gs_ptx_handover;

/* By statement. NULL if the function has no specialised warps. The arena needs a jump target. */
const gs_ptx_handover *gs_ptx_find_handovers(gs_arena *arena, const gs_ptx_flow *flow);
#endif
