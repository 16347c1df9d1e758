/* chain.h: gpusan's own commands on one of the program's queues, each after the one before. For one thread. */
#ifndef GS_OPENCL_DRIVER_CHAIN_H
#define GS_OPENCL_DRIVER_CHAIN_H
#include "opencl/driver/user_events.h"

typedef struct {
    cl_command_queue queue;
    bool is_in_order;
    cl_uint wait_count; /* what the next command waits for */
    const cl_event *waits;
    cl_event last; /* the chain's own reference to the last event that it asked for, or NULL */
    cl_event made;
    bool has_failed; /* then no further command is enqueued */
} gs_cl_chain;

/* Enqueues a command, given its arguments between the queue and the wait list. Events cost time, so an in-order
 * queue is asked for one only if `needs_event`. */
#define GS_CL_STEP(chain, needs_event, call, ...)                                                                      \
    (void)((chain)->has_failed ||                                                                                      \
           gs_cl_chain_advance(chain, gs_cl.call((chain)->queue, __VA_ARGS__, (chain)->wait_count, (chain)->waits,     \
                                                 gs_cl_chain_next_event(chain, needs_event))))

static inline cl_event *gs_cl_chain_next_event(gs_cl_chain *chain, bool needs_event)
{
    return needs_event || !chain->is_in_order || gs_cl_has_open_user_events() ? &chain->made : NULL;
}

/* Returns whether the chain has failed. */
bool gs_cl_chain_advance(gs_cl_chain *chain, cl_int result);
void gs_cl_chain_release(gs_cl_chain *chain);

/* An event whose command failed has ended too. */
bool gs_cl_has_ended(cl_event event);
bool gs_cl_lists_event(cl_uint count, const cl_event *events, cl_event event);
#endif
