/* Extensions' functions go straight to the driver. gpusan only notes those that make memory or launch kernels. */
#include <string.h>

#include "base/arena.h"
#include "opencl/contexts.h"
#include "opencl/hooks/hook.h"
#include "opencl/notify.h"

typedef cl_int enqueue_command_buffer(cl_uint queue_count, cl_command_queue *queues, void *commands,
                                      GS_CL_EVENT_PARAMETERS);

static _Atomic(enqueue_command_buffer *) real_enqueue;

static cl_int count_command_buffer(cl_uint queue_count, cl_command_queue *queues, void *commands,
                                   GS_CL_EVENT_PARAMETERS)
{
    cl_int result = real_enqueue(queue_count, queues, commands, GS_CL_EVENTS);
    if (result == CL_SUCCESS) {
        gs_count_launch(GS_WAY_UNCHECKED);
        gs_cl_notify_gap(GS_CL_GAP_COMMAND_BUFFER, NULL);
    }
    return result;
}

static bool may_make_memory(const char *name)
{
    static const char *const verbs[] = {"clCreateBuffer", "clCreateImage", "clCreateFrom",
                                        "clCreateSub",    "clImport",      "clSVMAlloc"};
    for (size_t i = 0; i < GS_COUNT_OF(verbs); i++)
        if (strncmp(name, verbs[i], strlen(verbs[i])) == 0)
            return true;
    return false;
}

static void *notice(const char *name, void *function)
{
    if (!function || !gs_cl_is_checking())
        return function;
    if (may_make_memory(name))
        gs_cl_expect_foreign_objects();
    if (strcmp(name, "clEnqueueCommandBufferKHR") != 0)
        return function;
    enqueue_command_buffer *known = NULL;
    if (atomic_compare_exchange_strong(&real_enqueue, &known, (enqueue_command_buffer *)function) ||
        (void *)known == function)
        return (void *)count_command_buffer;
    /* A second driver's launches cannot be counted, so they are named in advance. */
    gs_cl_notify_gap(GS_CL_GAP_COMMAND_BUFFER, NULL);
    return function;
}

GS_EXPORT void *clGetExtensionFunctionAddress(const char *name)
{
    gs_cl_enter();
    return gs_cl_has_calls() ? notice(name, gs_cl.clGetExtensionFunctionAddress(name)) : NULL;
}

GS_EXPORT void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    gs_cl_enter();
    return gs_cl_has_calls() ? notice(name, gs_cl.clGetExtensionFunctionAddressForPlatform(platform, name)) : NULL;
}
