/* Shared virtual memory. */
#include "opencl/commands/svm.h"

#include "opencl/commands/accesses.h"
#include "opencl/commands/waits.h"
#include "opencl/hooks/hook.h"

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size_bytes, cl_uint alignment_bytes)
{
    return (gs_cl_enter() ? gs_cl_svm_allocate : gs_cl.clSVMAlloc)(context, flags, size_bytes, alignment_bytes);
}

void clSVMFree(cl_context context, void *pointer)
{
    (gs_cl_enter() ? gs_cl_svm_free : gs_cl.clSVMFree)(context, pointer);
}

cl_int clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void *pointers[],
                        void(CL_CALLBACK *free_them)(cl_command_queue, cl_uint, void *[], void *), void *context,
                        GS_CL_EVENT_PARAMETERS)
{
    if (!gs_cl_enter() || free_them)
        return GS_CL_OUTCOME(gs_cl.clEnqueueSVMFree(queue, count, pointers, free_them, context, GS_CL_EVENTS));
    return GS_CL_OUTCOME(gs_cl_svm_enqueue_free(queue, count, pointers, GS_CL_EVENTS));
}

cl_int clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocks, void *to, const void *from, size_t size_bytes,
                          GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    bool can_read = gs_cl_access_svm(__func__, from, size_bytes, GS_ACCESS_READ);
    if (!gs_cl_access_svm(__func__, to, size_bytes, GS_ACCESS_WRITE) || !can_read)
        return CL_INVALID_VALUE;
    gs_cl_wait wait = gs_cl_before_wait(queue);
    return GS_CL_OUTCOME(
        gs_cl_after_command(wait, blocks, gs_cl.clEnqueueSVMMemcpy(queue, blocks, to, from, size_bytes, GS_CL_EVENTS)));
}

cl_int clEnqueueSVMMemFill(cl_command_queue queue, void *to, const void *pattern, size_t pattern_bytes,
                           size_t size_bytes, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    if (!gs_cl_access_svm(__func__, to, size_bytes, GS_ACCESS_WRITE))
        return CL_INVALID_VALUE;
    return GS_CL_OUTCOME(gs_cl.clEnqueueSVMMemFill(queue, to, pattern, pattern_bytes, size_bytes, GS_CL_EVENTS));
}

cl_int clEnqueueSVMMap(cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void *pointer, size_t size_bytes,
                       GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    if (!gs_cl_access_svm(__func__, pointer, size_bytes, gs_cl_map_access(flags)))
        return CL_INVALID_VALUE;
    gs_cl_wait wait = gs_cl_before_wait(queue);
    gs_cl_count_svm_map(pointer, 1);
    cl_int result = gs_cl.clEnqueueSVMMap(queue, blocks, flags, pointer, size_bytes, GS_CL_EVENTS);
    if (result != CL_SUCCESS)
        gs_cl_count_svm_map(pointer, -1);
    return GS_CL_OUTCOME(gs_cl_after_command(wait, blocks, result));
}

cl_int clEnqueueSVMUnmap(cl_command_queue queue, void *pointer, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    cl_int result = gs_cl.clEnqueueSVMUnmap(queue, pointer, GS_CL_EVENTS);
    if (result == CL_SUCCESS)
        gs_cl_count_svm_map(pointer, -1);
    return GS_CL_OUTCOME(result);
}

cl_int clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count, const void **pointers, const size_t *sizes,
                              cl_mem_migration_flags flags, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    for (cl_uint i = 0; pointers && i < count; i++)
        gs_cl_note_svm_migration(pointers[i]);
    return gs_cl.clEnqueueSVMMigrateMem(queue, count, pointers, sizes, flags, GS_CL_EVENTS);
}
