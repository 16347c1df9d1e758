/* Waits and events. */
#include "opencl/commands/waits.h"
#include "opencl/guard/proxy_events.h"
#include "opencl/hooks/hook.h"

cl_int clFinish(cl_command_queue queue)
{
    gs_cl_enter();
    gs_cl_wait wait = gs_cl_before_wait(queue);
    return GS_CL_OUTCOME(gs_cl_after_finish(wait, gs_cl.clFinish(queue)));
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    gs_cl_enter();
    gs_cl_before_events();
    cl_int result = gs_cl.clWaitForEvents(count, events);
    gs_cl_after_events(result == CL_SUCCESS ? count : 0, events);
    return GS_CL_OUTCOME(result);
}

cl_event clCreateUserEvent(cl_context context, cl_int *result)
{
    gs_cl_enter();
    cl_event event = gs_cl.clCreateUserEvent(context, result);
    if (event)
        gs_cl_note_user_event_made();
    return event;
}

cl_int clSetUserEventStatus(cl_event event, cl_int status)
{
    gs_cl_enter();
    if (status < 0)
        gs_cl_note_cancellation();
    cl_int result = gs_cl.clSetUserEventStatus(event, status);
    if (result == CL_SUCCESS)
        gs_cl_note_user_event_set();
    return result;
}

cl_int clRetainEvent(cl_event event)
{
    if (gs_cl_enter())
        gs_cl_proxy_note_retain(event);
    return gs_cl.clRetainEvent(event);
}

cl_int clReleaseEvent(cl_event event)
{
    if (gs_cl_enter())
        gs_cl_proxy_note_release(event);
    return gs_cl.clReleaseEvent(event);
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room_bytes, void *value, size_t *needed_bytes)
{
    if (gs_cl_enter() && name == CL_EVENT_COMMAND_TYPE)
        event = gs_cl_original_of(event);
    return gs_cl.clGetEventInfo(event, name, room_bytes, value, needed_bytes);
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t room_bytes, void *value,
                               size_t *needed_bytes)
{
    if (gs_cl_enter())
        event = gs_cl_original_of(event);
    return gs_cl.clGetEventProfilingInfo(event, name, room_bytes, value, needed_bytes);
}
