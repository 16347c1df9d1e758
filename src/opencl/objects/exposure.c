#include "opencl/objects/exposure.h"

#include "clc/abi.h"

/* Returns NULL unless the argument is a live buffer on a GPU, or a part of one. */
static gs_cl_object *buffer_of_locked(const gs_cl_kernel *kernel, cl_uint index)
{
    gs_cl_object *object = kernel->arguments[index].object;
    if (!object || object->is_freed || object->kind == GS_CL_IMAGE || object->context->is_on_host)
        return NULL;
    return gs_cl_owner(object)->kind == GS_CL_SVM ? NULL : gs_cl_owner(object);
}

void gs_cl_expose_arguments(const gs_cl_kernel *kernel)
{
    if (kernel->checked.hides_addresses || !gs_sender_settings()->rewrite_kernels)
        return;
    gs_cl_lock();
    for (cl_uint i = 0; i < kernel->signature->parameter_count; i++) {
        gs_cl_object *buffer = buffer_of_locked(kernel, i);
        if (buffer && !buffer->is_exposed) {
            buffer->is_exposed = true;
            buffer->context->exposed_buffers++;
        }
    }
    gs_cl_unlock();
}

uint32_t gs_cl_mode_for_exposed_locked(const gs_cl_kernel *kernel, const gs_cl_context *context)
{
    size_t passed = 0;
    for (cl_uint i = 0; context->exposed_buffers && i < kernel->signature->parameter_count; i++) {
        const gs_cl_object *buffer = buffer_of_locked(kernel, i);
        bool counts = buffer && buffer->is_exposed;
        for (cl_uint earlier = 0; counts && earlier < i; earlier++)
            counts = buffer_of_locked(kernel, earlier) != buffer;
        passed += counts;
    }
    return (passed ? GS_CLC_LISTS_OBJECTS : 0) | (passed < context->exposed_buffers ? GS_CLC_HAS_UNLISTED_BUFFERS : 0);
}
