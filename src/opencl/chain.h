/* chain.h: gpusan's own commands on one of the program's queues, each after the one before. For one thread. */
#ifndef GS_CL_CHAIN_H
#define GS_CL_CHAIN_H
#include "opencl/driver.h"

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
                                                 (needs_event) || !(chain)->is_in_order ? &(chain)->made : NULL)))

/* Returns whether the chain has failed. */
bool gs_cl_chain_advance(gs_cl_chain *chain, cl_int result);
void gs_cl_chain_release(gs_cl_chain *chain);

bool gs_cl_lists_event(cl_uint count, const cl_event *events, cl_event event);

/* While the program has a user event that it has not set, any command may wait for the host. Otherwise a command
 * can safely be made to wait for any earlier one. */
void gs_cl_count_user_events(int change);
bool gs_cl_has_open_user_events(void);
#endif
