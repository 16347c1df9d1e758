/* Reads, writes, copies, fills and maps of images. */
#include "opencl/commands/accesses.h"
#include "opencl/commands/waits.h"
#include "opencl/driver/queue_lock.h"
#include "opencl/hooks/hook.h"

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
                          const size_t *region, size_t row_pitch, size_t slice_pitch, void *host,
                          GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    gs_cl_access_image(__func__, image, origin, region, GS_ACCESS_READ);
    gs_cl_wait wait = gs_cl_before_wait(queue);
    cl_int result =
        gs_cl.clEnqueueReadImage(queue, image, blocks, origin, region, row_pitch, slice_pitch, host, GS_CL_EVENTS);
    return GS_CL_OUTCOME(gs_cl_after_command(wait, blocks, result));
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
                           const size_t *region, size_t row_pitch, size_t slice_pitch, const void *host,
                           GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    GS_CL_SHARE_QUEUE(queue);
    gs_cl_access_image(__func__, image, origin, region, GS_ACCESS_WRITE);
    return GS_CL_OUTCOME(
        gs_cl.clEnqueueWriteImage(queue, image, blocks, origin, region, row_pitch, slice_pitch, host, GS_CL_EVENTS));
}

cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                          const size_t *to_origin, const size_t *region, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    GS_CL_SHARE_QUEUE(queue);
    gs_cl_access_image(__func__, from, from_origin, region, GS_ACCESS_READ);
    gs_cl_access_image(__func__, to, to_origin, region, GS_ACCESS_WRITE);
    return GS_CL_OUTCOME(gs_cl.clEnqueueCopyImage(queue, from, to, from_origin, to_origin, region, GS_CL_EVENTS));
}

cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour, const size_t *origin,
                          const size_t *region, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    GS_CL_SHARE_QUEUE(queue);
    gs_cl_access_image(__func__, image, origin, region, GS_ACCESS_WRITE);
    return GS_CL_OUTCOME(gs_cl.clEnqueueFillImage(queue, image, colour, origin, region, GS_CL_EVENTS));
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t *origin,
                                  const size_t *region, size_t offset, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    GS_CL_SHARE_QUEUE(queue);
    gs_cl_access_image(__func__, image, origin, region, GS_ACCESS_READ);
    gs_cl_access_pixels(__func__, buffer, offset, image, region, GS_ACCESS_WRITE);
    return GS_CL_OUTCOME(gs_cl.clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset, GS_CL_EVENTS));
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                                  const size_t *origin, const size_t *region, GS_CL_EVENT_PARAMETERS)
{
    gs_cl_enter();
    GS_CL_SHARE_QUEUE(queue);
    gs_cl_access_pixels(__func__, buffer, offset, image, region, GS_ACCESS_READ);
    gs_cl_access_image(__func__, image, origin, region, GS_ACCESS_WRITE);
    return GS_CL_OUTCOME(gs_cl.clEnqueueCopyBufferToImage(queue, buffer, image, offset, origin, region, GS_CL_EVENTS));
}

void *clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags, const size_t *origin,
                        const size_t *region, size_t *row_pitch, size_t *slice_pitch, GS_CL_EVENT_PARAMETERS,
                        cl_int *result)
{
    gs_cl_enter();
    gs_cl_access_image(__func__, image, origin, region, gs_cl_map_access(flags));
    gs_cl_wait wait = gs_cl_before_wait(queue);
    gs_cl_count_map(image, 1);
    void *mapped = gs_cl.clEnqueueMapImage(queue, image, blocks, flags, origin, region, row_pitch, slice_pitch,
                                           GS_CL_EVENTS, result);
    if (!mapped)
        gs_cl_count_map(image, -1);
    gs_cl_after_command(wait, blocks, mapped ? CL_SUCCESS : CL_MAP_FAILURE);
    return mapped;
}
