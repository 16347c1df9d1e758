/* padding.h: makes buffers that lie between red zones, and yet have exactly the size that was asked for.
 *
 * On a GPU the buffer is a sub-buffer of a larger one. On a CPU it is a buffer over the middle of gpusan's own memory:
 * the host can then see the zones, and sub-buffers and images can be made of it as of any other. */
#ifndef GS_OPENCL_OBJECTS_PADDING_H
#define GS_OPENCL_OBJECTS_PADDING_H
#include "opencl/objects/objects.h"

#define GS_CL_HOST_FLAGS ((cl_mem_flags)(CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR))

/* Gives a new record its handle and zones, from the arguments of clCreateBuffer. Returns false, changing nothing, if
 * they are unusual or invalid, or if there is no room: then the call is for the driver to answer. */
bool gs_cl_pad_buffer(gs_cl_object *object, cl_mem_flags flags, const void *contents);

/* clCreateSubBuffer for a buffer that is itself a sub-buffer. The result holds a reference to the parent's handle,
 * which the caller must release with it. */
cl_mem gs_cl_make_nested_sub_buffer(const gs_cl_object *parent, cl_mem_flags flags, cl_buffer_create_type type,
                                    const cl_buffer_region *region, cl_int *result);

static inline bool gs_cl_is_really_sub_buffer(const gs_cl_object *object)
{
    return object->zones.whole && !object->zones.memory;
}
#endif
