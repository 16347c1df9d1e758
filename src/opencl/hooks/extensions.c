/* Extensions' functions go straight to the driver. gpusan only notes those that make memory, set arguments or
 * launch kernels. */
#include <string.h>

#include "base/arena.h"
#include "opencl/hooks/hook.h"
#include "opencl/objects/contexts.h"
#include "opencl/objects/kernels.h"
#include "opencl/objects/notify.h"
#include "opencl/objects/twin.h"

typedef cl_int enqueue_command_buffer(cl_uint queue_count, cl_command_queue *queues, void *commands,
                                      GS_CL_EVENT_PARAMETERS);

static _Atomic(enqueue_command_buffer *) real_enqueue;

static cl_int count_command_buffer(cl_uint queue_count, cl_command_queue *queues, void *commands,
                                   GS_CL_EVENT_PARAMETERS)
{
    cl_int result = real_enqueue(queue_count, queues, commands, GS_CL_EVENTS);
    if (result == CL_SUCCESS) {
        gs_count_launch(GS_WAY_UNCHECKED);
        gs_cl_send_gap(GS_CL_GAP_COMMAND_BUFFER, NULL);
    }
    return result;
}

typedef cl_int set_pointer_argument(cl_kernel kernel, cl_uint index, const void *pointer);

enum { SETTER_COUNT = 4 };
static _Atomic(set_pointer_argument *) real_setters[SETTER_COUNT];

static cl_int set_foreign_argument(size_t setter, cl_kernel kernel, cl_uint index, const void *pointer)
{
    cl_int result = real_setters[setter](kernel, index, pointer);
    gs_cl_kernel *record = result == CL_SUCCESS && gs_cl_is_checking() ? gs_cl_kernel_of(kernel) : NULL;
    if (!record)
        return result;
    cl_kernel twin = gs_cl_twin_of(record);
    if (twin)
        gs_cl_twin_note_result(record, real_setters[setter](twin, index, pointer));
    gs_cl_kernel_set(record, index, (gs_cl_argument){.is_foreign = true, .hash = gs_cl_key(pointer)}, true);
    return result;
}

#define SETTER(number)                                                                                                 \
    static cl_int set_through_##number(cl_kernel kernel, cl_uint index, const void *pointer)                           \
    {                                                                                                                  \
        return set_foreign_argument(number, kernel, index, pointer);                                                   \
    }
SETTER(0)
SETTER(1)
SETTER(2)
SETTER(3)

static void *wrap_setter(set_pointer_argument *real)
{
    static set_pointer_argument *const wrappers[SETTER_COUNT] = {set_through_0, set_through_1, set_through_2,
                                                                 set_through_3};
    for (size_t i = 0; i < SETTER_COUNT; i++) {
        set_pointer_argument *known = NULL;
        if (atomic_compare_exchange_strong(&real_setters[i], &known, real) || known == real)
            return (void *)wrappers[i];
    }
    gs_cl_checked_expect_unseen_arguments();
    return (void *)real;
}

static bool sets_pointer_argument(const char *name)
{
    return strcmp(name, "clSetKernelArgMemPointerINTEL") == 0 || strcmp(name, "clSetKernelArgSVMPointerARM") == 0 ||
           strcmp(name, "clSetKernelArgDevicePointerEXT") == 0;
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
    if (sets_pointer_argument(name))
        return wrap_setter((set_pointer_argument *)function);
    if (strncmp(name, "clSetKernel", strlen("clSetKernel")) == 0)
        gs_cl_checked_expect_unseen_arguments();
    if (strcmp(name, "clEnqueueCommandBufferKHR") != 0)
        return function;
    enqueue_command_buffer *known = NULL;
    if (atomic_compare_exchange_strong(&real_enqueue, &known, (enqueue_command_buffer *)function) ||
        (void *)known == function)
        return (void *)count_command_buffer;
    /* A second driver's launches cannot be counted, so the gap is reported in advance. */
    gs_cl_send_gap(GS_CL_GAP_COMMAND_BUFFER, NULL);
    return function;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    gs_cl_enter();
    return gs_cl_has_calls() ? notice(name, gs_cl.clGetExtensionFunctionAddress(name)) : NULL;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    gs_cl_enter();
    return gs_cl_has_calls() ? notice(name, gs_cl.clGetExtensionFunctionAddressForPlatform(platform, name)) : NULL;
}
