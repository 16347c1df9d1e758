/* ring.h: the host's end of trace/raw.h. While a kernel is open, a thread passes its records on to gpusan. That
 * thread never calls the driver, so nothing that the program does can hold it up. Any thread may call
 * gs_ring_progress. The rest is only for the thread that has the turn (see serialise.h). */
#ifndef GS_CUDA_RECORDER_RING_H
#define GS_CUDA_RECORDER_RING_H
#include "cuda/context/context.h"
#include "trace/raw.h"

typedef struct {
    gs_trace_kernel kernel; /* its name must stay valid until it is announced or cancelled */
    uint32_t local_bytes, resident_blocks;
    bool polls;
} gs_ring_launch;

/* Maps the ring into the current context, and sets the control's `head`, `limit` and `ring`. */
bool gs_ring_prepare(gs_raw_control *control);
/* Call before that context is destroyed. */
void gs_ring_unmap(void);

/* Before the launch. After it, announce the kernel if the driver took it, and else cancel it. */
void gs_ring_open(const gs_ring_launch *launch);
void gs_ring_announce(void);
void gs_ring_cancel(void);
/* Once the kernel has ended: sends its last records, its end, and the sizes of what it wrote. `head` is the control's,
 * or 0 if that is not known. */
void gs_ring_close(const gs_context *context, uint64_t head);

/* A counter that grows while a kernel makes progress. For a kernel that polls, only warps that end count, since its
 * records keep coming even when it is stuck. */
uint64_t gs_ring_progress(void);
#endif
