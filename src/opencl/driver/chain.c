#include "opencl/driver/chain.h"

bool gs_cl_chain_advance(gs_cl_chain *chain, cl_int result)
{
    chain->has_failed = result != CL_SUCCESS;
    if (chain->has_failed)
        return true;
    if (chain->made) {
        gs_cl_hold_while_cancellable(chain->made);
        gs_cl_chain_release(chain);
        chain->last = chain->made;
        chain->made = NULL;
    }
    chain->wait_count = chain->is_in_order ? 0 : 1;
    chain->waits = chain->is_in_order ? NULL : &chain->last;
    return false;
}

void gs_cl_chain_release(gs_cl_chain *chain)
{
    if (chain->last)
        gs_cl.clReleaseEvent(chain->last);
    chain->last = NULL;
}

bool gs_cl_lists_event(cl_uint count, const cl_event *events, cl_event event)
{
    for (cl_uint i = 0; event && i < count; i++)
        if (events[i] == event)
            return true;
    return false;
}

bool gs_cl_has_ended(cl_event event)
{
    cl_int status = CL_QUEUED;
    return !GS_CL_ASK(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, &status) || status <= CL_COMPLETE;
}
