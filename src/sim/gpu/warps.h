/* warps.h: runs a kernel's blocks on the SMs. A warp spends issue slots, sends an access, and stalls only where it
 * needs a loaded value, at a barrier or fence, or when its SM has too many requests out. So late data delays new
 * requests. Without a clock, blocks run one after another and their warps take turns. */
#ifndef GS_SIM_GPU_WARPS_H
#define GS_SIM_GPU_WARPS_H
#include "sim/gpu/sm.h"

typedef struct {
    gs_gpu_memory *memory;
    gs_source *source;
    gs_sm *sms;
    unsigned block_warps;
    gs_fifo turns; /* the warps that are ready, when there is no clock */
    gs_pool request_pool, warp_pool, block_pool;
} gs_scheduler;

void gs_scheduler_init(gs_scheduler *scheduler, gs_gpu_memory *memory, gs_source *source);
/* Returns when every block has ended and memory is idle. */
void gs_run_blocks(gs_scheduler *scheduler, const gs_trace_kernel *kernel);
#endif
