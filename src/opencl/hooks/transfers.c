/* Reads, writes, copies, fills and maps of buffers. */
#include <stdlib.h>

#include "opencl/commands/accesses.h"
#include "opencl/commands/waits.h"
#include "opencl/driver/queue_lock.h"
#include "opencl/guard/residence.h"
#include "opencl/hooks/hook.h"

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size_bytes,
                           void *host, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    gs_cl_access_buffer(__func__, buffer, offset, size_bytes, GS_ACCESS_READ);
    gs_cl_wait wait = gs_cl_before_wait(queue);
    return GS_CL_OUTCOME(gs_cl_after_command(
        wait, blocks, gs_cl.clEnqueueReadBuffer(queue, buffer, blocks, offset, size_bytes, host, GS_CL_EVENTS)));
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size_bytes,
                            const void *host, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    GS_CL_SHARE_QUEUE(queue);
    gs_cl_access_buffer(__func__, buffer, offset, size_bytes, GS_ACCESS_WRITE);
    return GS_CL_OUTCOME(gs_cl.clEnqueueWriteBuffer(queue, buffer, blocks, offset, size_bytes, host, GS_CL_EVENTS));
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                           size_t size_bytes, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    GS_CL_SHARE_QUEUE(queue);
    gs_cl_access_buffer(__func__, from, from_offset, size_bytes, GS_ACCESS_READ);
    gs_cl_access_buffer(__func__, to, to_offset, size_bytes, GS_ACCESS_WRITE);
    return GS_CL_OUTCOME(gs_cl.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size_bytes, GS_CL_EVENTS));
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_bytes,
                           size_t offset, size_t size_bytes, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    GS_CL_SHARE_QUEUE(queue);
    gs_cl_access_buffer(__func__, buffer, offset, size_bytes, GS_ACCESS_WRITE);
    return GS_CL_OUTCOME(
        gs_cl.clEnqueueFillBuffer(queue, buffer, pattern, pattern_bytes, offset, size_bytes, GS_CL_EVENTS));
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin,
                               const size_t *host_origin, const size_t *region, size_t row_pitch, size_t slice_pitch,
                               size_t host_row_pitch, size_t host_slice_pitch, void *host, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    gs_cl_access_box(__func__, buffer, origin, region, row_pitch, slice_pitch, GS_ACCESS_READ);
    gs_cl_wait wait = gs_cl_before_wait(queue);
    cl_int result = gs_cl.clEnqueueReadBufferRect(queue, buffer, blocks, origin, host_origin, region, row_pitch,
                                                  slice_pitch, host_row_pitch, host_slice_pitch, host, GS_CL_EVENTS);
    return GS_CL_OUTCOME(gs_cl_after_command(wait, blocks, result));
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin,
                                const size_t *host_origin, const size_t *region, size_t row_pitch, size_t slice_pitch,
                                size_t host_row_pitch, size_t host_slice_pitch, const void *host,
                                GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    GS_CL_SHARE_QUEUE(queue);
    gs_cl_access_box(__func__, buffer, origin, region, row_pitch, slice_pitch, GS_ACCESS_WRITE);
    return GS_CL_OUTCOME(gs_cl.clEnqueueWriteBufferRect(queue, buffer, blocks, origin, host_origin, region, row_pitch,
                                                        slice_pitch, host_row_pitch, host_slice_pitch, host,
                                                        GS_CL_EVENTS));
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                               const size_t *to_origin, const size_t *region, size_t from_row_pitch,
                               size_t from_slice_pitch, size_t to_row_pitch, size_t to_slice_pitch,
                               GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    GS_CL_SHARE_QUEUE(queue);
    gs_cl_access_box(__func__, from, from_origin, region, from_row_pitch, from_slice_pitch, GS_ACCESS_READ);
    gs_cl_access_box(__func__, to, to_origin, region, to_row_pitch, to_slice_pitch, GS_ACCESS_WRITE);
    return GS_CL_OUTCOME(gs_cl.clEnqueueCopyBufferRect(queue, from, to, from_origin, to_origin, region, from_row_pitch,
                                                       from_slice_pitch, to_row_pitch, to_slice_pitch, GS_CL_EVENTS));
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
                         size_t size_bytes, GS_CL_EVENT_PARAMETERS, cl_int *result)
{
    gs_cl_enter();
    gs_cl_access_buffer(__func__, buffer, offset, size_bytes, gs_cl_map_access(flags));
    gs_cl_wait wait = gs_cl_before_wait(queue);
    gs_cl_count_map(buffer, 1);
    void *mapped = gs_cl.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size_bytes, GS_CL_EVENTS, result);
    if (!mapped)
        gs_cl_count_map(buffer, -1);
    gs_cl_after_command(wait, blocks, mapped ? CL_SUCCESS : CL_MAP_FAILURE);
    return mapped;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem object, void *mapped, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    cl_int result = gs_cl.clEnqueueUnmapMemObject(queue, object, mapped, GS_CL_EVENTS);
    if (result == CL_SUCCESS)
        gs_cl_count_map(object, -1);
    return GS_CL_OUTCOME(result);
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                  cl_mem_migration_flags flags, GS_CL_EVENT_PARAMETERS)
{
    cl_mem *passed = gs_cl_enter() && objects && count ? calloc(count, sizeof *passed) : NULL;
    if (!passed)
        return gs_cl.clEnqueueMigrateMemObjects(queue, count, objects, flags, GS_CL_EVENTS);
    cl_uint passed_count = 0;
    cl_mem spare = NULL;
    for (cl_uint i = 0; i < count; i++) {
        cl_mem object = gs_cl_buffer_to_migrate(objects[i]);
        if (!spare || object != spare)
            passed[passed_count++] = object;
        spare = object != objects[i] ? object : spare;
    }
    cl_int result = gs_cl.clEnqueueMigrateMemObjects(queue, passed_count, passed, flags, GS_CL_EVENTS);
    free(passed);
    return result;
}
