/* Kernel objects, their arguments and their launches. */
#include "opencl/objects/kernels.h"

#include <string.h>

#include "base/hash.h"
#include "opencl/commands/exact.h"
#include "opencl/commands/launch.h"
#include "opencl/driver/queue_lock.h"
#include "opencl/hooks/hook.h"
#include "opencl/objects/notify.h"
#include "opencl/objects/queues.h"
#include "opencl/objects/twin.h"

static gs_cl_kernel *record_of(cl_kernel kernel)
{
    return gs_cl_enter() ? gs_cl_kernel_of(kernel) : NULL;
}

/* The record is made now, since the user may release the program, and so its checked program, at any later time. */
cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *result)
{
    gs_cl_enter();
    cl_kernel kernel = gs_cl.clCreateKernel(program, name, result);
    record_of(kernel);
    return kernel;
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count)
{
    gs_cl_enter();
    cl_uint own_count = 0;
    count = count ? count : &own_count;
    cl_int result = gs_cl.clCreateKernelsInProgram(program, room, kernels, count);
    for (cl_uint i = 0; result == CL_SUCCESS && kernels && i < *count && i < room; i++)
        record_of(kernels[i]);
    return result;
}

cl_int clRetainKernel(cl_kernel kernel)
{
    gs_cl_kernel *record = record_of(kernel);
    if (record) {
        gs_cl_lock();
        record->program_references++;
        gs_cl_unlock();
    }
    return gs_cl.clRetainKernel(kernel);
}

cl_int clReleaseKernel(cl_kernel kernel)
{
    if (gs_cl_enter())
        gs_cl_kernel_note_release(kernel);
    return gs_cl.clReleaseKernel(kernel);
}

cl_kernel clCloneKernel(cl_kernel kernel, cl_int *result)
{
    gs_cl_kernel *original = record_of(kernel);
    if (!original)
        return gs_cl.clCloneKernel(kernel, result);
    gs_mutex_lock(&original->swap_lock);
    cl_kernel clone = gs_cl.clCloneKernel(kernel, result);
    gs_cl_kernel *record = gs_cl_kernel_of(clone);
    if (record) {
        gs_cl_kernel_copy(record, original);
        gs_cl_twin_clone(record, original);
    }
    gs_mutex_unlock(&original->swap_lock);
    return clone;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size_bytes, const void *value)
{
    gs_cl_kernel *record = record_of(kernel);
    if (!record)
        return GS_CL_OUTCOME(gs_cl.clSetKernelArg(kernel, index, size_bytes, value));
    gs_cl_argument argument = gs_cl_argument_of(record, index, size_bytes, value);
    cl_int result = gs_cl.clSetKernelArg(kernel, index, size_bytes, value);
    argument.hash = result == CL_SUCCESS && value ? gs_hash_bytes(value, size_bytes) : size_bytes;
    gs_cl_kernel_set(record, index, argument, result == CL_SUCCESS);
    if (result == CL_SUCCESS)
        gs_cl_exact_set_argument(record, index, size_bytes, value);
    return GS_CL_OUTCOME(result);
}

cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *pointer)
{
    gs_cl_kernel *record = record_of(kernel);
    cl_int result = gs_cl.clSetKernelArgSVMPointer(kernel, index, pointer);
    if (!record || result != CL_SUCCESS)
        return result;
    gs_cl_kernel_set(record, index,
                     (gs_cl_argument){.svm = pointer, .is_null = !pointer, .hash = gs_hash_word((uintptr_t)pointer)},
                     true);
    gs_cl_twin_set_svm_argument(record, index);
    return result;
}

cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size_bytes, const void *value)
{
    gs_cl_kernel *record = record_of(kernel);
    cl_int result = gs_cl.clSetKernelExecInfo(kernel, name, size_bytes, value);
    if (!record || result != CL_SUCCESS)
        return result;
    cl_kernel twin = gs_cl_twin_of(record);
    if (twin)
        gs_cl_twin_note_result(record, gs_cl.clSetKernelExecInfo(twin, name, size_bytes, value));
    if (name == CL_KERNEL_EXEC_INFO_SVM_PTRS)
        gs_cl_kernel_set_indirect(record, value, value ? size_bytes / sizeof(void *) : 0);
    else if (name == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM && value && size_bytes == sizeof(cl_bool))
        record->reaches_unknown_memory = memcmp(value, &(cl_bool){CL_FALSE}, size_bytes) != 0;
    return result;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global_size, const size_t *group_size, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    return GS_CL_OUTCOME(gs_cl_launch(
        &(gs_cl_launch_call){queue, kernel, false, dimensions, offset, global_size, group_size, GS_CL_EVENTS}));
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    return GS_CL_OUTCOME(gs_cl_launch(&(gs_cl_launch_call){queue, kernel, true, 0, NULL, NULL, NULL, GS_CL_EVENTS}));
}

cl_int clEnqueueNativeKernel(cl_command_queue queue, void(CL_CALLBACK *function)(void *), void *arguments,
                             size_t argument_bytes, cl_uint buffer_count, const cl_mem *buffers, const void **places,
                             GS_CL_EVENT_PARAMETERS)
{
    gs_cl_queue *record = gs_cl_enter() ? gs_cl_queue_of(queue) : NULL;
    GS_CL_SHARE_QUEUE(queue);
    cl_int result = gs_cl.clEnqueueNativeKernel(queue, function, arguments, argument_bytes, buffer_count, buffers,
                                                places, GS_CL_EVENTS);
    if (record && result == CL_SUCCESS) {
        gs_cl_queue_note_launch(record, NULL);
        gs_count_launch(GS_WAY_UNCHECKED);
        gs_cl_send_gap(GS_CL_GAP_NATIVE, NULL);
    }
    return result;
}
