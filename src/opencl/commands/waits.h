/* waits.h: when the program waits for its kernels, it gets their reports too. Thread-safe. */
#ifndef GS_OPENCL_COMMANDS_WAITS_H
#define GS_OPENCL_COMMANDS_WAITS_H
#include "opencl/objects/queues.h"

typedef struct {
    gs_cl_queue *queue; /* NULL: nothing to do */
    uint64_t launches;
} gs_cl_wait;

/* For clFinish, and for a command that hands results to the host, even if it does not block. */
gs_cl_wait gs_cl_before_wait(cl_command_queue handle);
/* Returns `result`. */
cl_int gs_cl_after_finish(gs_cl_wait wait, cl_int result);
cl_int gs_cl_after_command(gs_cl_wait wait, cl_bool was_blocking, cl_int result);

void gs_cl_before_events(void);
void gs_cl_after_events(cl_uint count, const cl_event *events);

/* For a queue that will get no more commands. Waits for its checks only if its kernels are known to have finished, or
 * else for `busy_limit_ms`. */
void gs_cl_drain(gs_cl_queue *queue, unsigned busy_limit_ms);
#endif
