#include "opencl/objects/kernels.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "opencl/objects/notify.h"
#include "opencl/objects/registry.h"
#include "opencl/programs/programs.h"

static gs_map by_handle;

static gs_cl_checked_program *checked_program_of(cl_kernel handle)
{
    cl_program program = NULL;
    return GS_CL_ASK(clGetKernelInfo, handle, CL_KERNEL_PROGRAM, &program) ? gs_cl_checked_program_of(program) : NULL;
}

static gs_cl_kernel *make(cl_kernel handle)
{
    const gs_cl_signature *signature = gs_cl_signature_of(handle);
    gs_cl_kernel *kernel =
        signature ? calloc(1, sizeof *kernel + signature->parameter_count * sizeof kernel->arguments[0]) : NULL;
    if (!kernel)
        return NULL;
    kernel->handle = handle;
    kernel->signature = signature;
    kernel->swap_lock = (gs_mutex)GS_RECURSIVE_MUTEX(GS_RANK_CL_ONE_KERNEL);
    kernel->program_references = 1;
    gs_cl_checked_describe(&kernel->checked, checked_program_of(handle), handle, signature);
    return kernel;
}

static void discard(gs_cl_kernel *kernel)
{
    gs_cl_checked_release(&kernel->checked);
    free(kernel->indirect_svm);
    free(kernel);
}

gs_cl_kernel *gs_cl_kernel_of(cl_kernel handle)
{
    gs_cl_lock();
    gs_cl_kernel *kernel = gs_map_get(&by_handle, gs_cl_key(handle));
    gs_cl_unlock();
    gs_cl_kernel *fresh = kernel || !handle ? NULL : make(handle);
    if (!fresh)
        return kernel;

    gs_cl_lock();
    kernel = gs_map_get(&by_handle, gs_cl_key(handle));
    if (!kernel && gs_map_put(&by_handle, gs_cl_key(handle), fresh))
        kernel = fresh;
    gs_cl_unlock();
    if (kernel != fresh)
        discard(fresh);
    return kernel;
}

void gs_cl_kernel_note_release(cl_kernel handle)
{
    gs_cl_lock();
    gs_cl_kernel *kernel = gs_map_get(&by_handle, gs_cl_key(handle));
    bool is_last = kernel && --kernel->program_references == 0;
    if (is_last) {
        gs_map_remove(&by_handle, gs_cl_key(handle));
        for (cl_uint i = 0; i < kernel->signature->parameter_count; i++)
            gs_cl_object_unrefer_locked(kernel->arguments[i].object);
    }
    gs_cl_unlock();
    if (is_last)
        discard(kernel);
}

void gs_cl_kernel_copy(gs_cl_kernel *clone, const gs_cl_kernel *original)
{
    for (cl_uint i = 0; i < original->signature->parameter_count; i++) {
        gs_cl_lock();
        gs_cl_argument argument = original->arguments[i];
        if (argument.object)
            argument.object->references++;
        gs_cl_unlock();
        gs_cl_kernel_set(clone, i, argument, true);
    }
    clone->reaches_unknown_memory = original->reaches_unknown_memory;
    gs_cl_kernel_set_indirect(clone, original->indirect_svm, original->indirect_count);
}

gs_cl_argument gs_cl_argument_of(const gs_cl_kernel *kernel, cl_uint index, size_t size_bytes, const void *value)
{
    gs_cl_argument argument = {0};
    cl_mem handle = NULL;
    argument.is_null = !value;
    if (index >= kernel->signature->parameter_count || size_bytes != sizeof handle || !value)
        return argument;
    const gs_cl_parameter *parameter = &kernel->signature->parameters[index];
    memcpy(&handle, value, sizeof handle);
    argument.is_null = !handle;
    if (!handle || (parameter->name && !parameter->is_memory))
        return argument;

    gs_cl_lock();
    gs_cl_object *object = gs_cl_find_locked(handle);
    bool is_released = object && object->is_freed;
    /* If the driver does not describe the parameter, this may be a sampler at a released buffer's address. */
    if (is_released && !parameter->is_memory) {
        object = NULL;
        is_released = false;
    }
    if (object)
        object->references++;
    gs_cl_unlock();
    if (!is_released)
        return (gs_cl_argument){.object = object, .is_foreign = !object && parameter->is_memory};
    gs_error_event error = {.kind = GS_USE_AFTER_FREE,
                            .call = "clSetKernelArg",
                            .object = {.argument = index + 1, .argument_name = parameter->name}};
    gs_cl_send_error(error, object, gs_stack_capture_short());
    gs_cl_object_unrefer(object);
    return argument;
}

void gs_cl_kernel_set(gs_cl_kernel *kernel, cl_uint index, gs_cl_argument argument, bool accepted)
{
    gs_cl_lock();
    if (accepted && index < kernel->signature->parameter_count) {
        gs_cl_argument previous = kernel->arguments[index];
        kernel->fingerprint ^= gs_hash_word(previous.hash + index) ^ gs_hash_word(argument.hash + index);
        kernel->arguments[index] = argument;
        argument = previous;
    }
    gs_cl_object_unrefer_locked(argument.object);
    gs_cl_unlock();
}

void gs_cl_kernel_set_indirect(gs_cl_kernel *kernel, const void *const *pointers, size_t count)
{
    const void **copy = count ? malloc(count * sizeof *copy) : NULL;
    if (copy)
        memcpy(copy, pointers, count * sizeof *copy);
    gs_cl_lock();
    free(kernel->indirect_svm);
    kernel->indirect_svm = copy;
    kernel->indirect_count = copy ? count : 0;
    kernel->reaches_unknown_memory |= count && !copy;
    gs_cl_unlock();
}
