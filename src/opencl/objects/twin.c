#include "opencl/objects/twin.h"

#include <stdlib.h>
#include <string.h>

#include "clc/protocol.h"
#include "opencl/objects/checked_build.h"

void gs_cl_twin_note_result(gs_cl_kernel *kernel, cl_int result)
{
    gs_cl_checked *checked = &kernel->checked;
    if (result == CL_SUCCESS || !checked->handle)
        return;
    gs_cl.clReleaseKernel(checked->handle);
    checked->handle = NULL;
}

/* No launch is checked while it has a released buffer, which the driver must not be shown. */
static cl_int pass_kept(const gs_cl_kernel *kernel, cl_uint index)
{
    const gs_cl_checked *checked = &kernel->checked;
    gs_cl_lock();
    gs_cl_argument argument = kernel->arguments[index];
    bool is_released = argument.object && argument.object->is_freed;
    gs_cl_unlock();
    gs_cl_kept_argument kept = checked->kept[index];
    if (kept.size_bytes)
        return is_released ? CL_SUCCESS : gs_cl.clSetKernelArg(checked->handle, index, kept.size_bytes, kept.value);
    return argument.svm || argument.is_null ? gs_cl.clSetKernelArgSVMPointer(checked->handle, index, argument.svm)
                                            : CL_SUCCESS;
}

static void make(gs_cl_kernel *kernel)
{
    gs_cl_checked *checked = &kernel->checked;
    checked->was_made = true;
    cl_program program = gs_cl_checked_program_compile(checked->program, checked->index);
    /* PoCL's name for a kernel may differ from the source's, which the manifest has. */
    char name[GS_MAX_NAME_BYTES];
    if (program && GS_CL_ASK(clGetKernelInfo, kernel->handle, CL_KERNEL_FUNCTION_NAME, &name))
        checked->handle = gs_cl.clCreateKernel(program, name, NULL);
    if (checked->handle)
        gs_cl.clGetKernelWorkGroupInfo(checked->handle, checked->program->targets.devices[0], CL_KERNEL_LOCAL_MEM_SIZE,
                                       sizeof checked->own_local_bytes, &checked->own_local_bytes, NULL);
    for (cl_uint i = 0; checked->handle && checked->roles[i]; i++)
        gs_cl_twin_note_result(kernel, pass_kept(kernel, i));
}

cl_kernel gs_cl_twin_of(gs_cl_kernel *kernel)
{
    gs_mutex_lock(&kernel->swap_lock);
    if (kernel->checked.is_described && !kernel->checked.was_made)
        make(kernel);
    gs_mutex_unlock(&kernel->swap_lock);
    return kernel->checked.handle;
}

/* Returns false if memory runs out. */
static bool keep(gs_cl_kept_argument *kept, size_t size_bytes, const void *value)
{
    if (!value || size_bytes != kept->size_bytes) {
        free(kept->value);
        kept->value = NULL;
    }
    if (value && !kept->value)
        kept->value = malloc(size_bytes);
    if (kept->value)
        memcpy(kept->value, value, size_bytes);
    bool is_kept = size_bytes && (kept->value || !value);
    kept->size_bytes = is_kept ? size_bytes : 0;
    return is_kept;
}

/* gpusan would not know if the program released a sampler, or a memory object that has no record. */
static bool stays_valid(const gs_cl_kernel *kernel, cl_uint index)
{
    const gs_cl_argument *argument = &kernel->arguments[index];
    char role = kernel->checked.roles[index];
    return role == GS_ROLE_VALUE ? !argument->is_foreign : argument->object || argument->is_null;
}

void gs_cl_twin_set_argument(gs_cl_kernel *kernel, cl_uint index, size_t size_bytes, const void *value)
{
    gs_cl_checked *checked = &kernel->checked;
    gs_mutex_lock(&kernel->swap_lock);
    bool is_kept = !checked->was_made && keep(&checked->kept[index], size_bytes, value) && stays_valid(kernel, index);
    if (!is_kept && gs_cl_twin_of(kernel))
        gs_cl_twin_note_result(kernel, gs_cl.clSetKernelArg(checked->handle, index, size_bytes, value));
    gs_mutex_unlock(&kernel->swap_lock);
}

void gs_cl_twin_set_svm_argument(gs_cl_kernel *kernel, cl_uint index)
{
    gs_cl_checked *checked = &kernel->checked;
    if (!checked->is_described || index >= kernel->signature->parameter_count)
        return;
    gs_mutex_lock(&kernel->swap_lock);
    checked->kept[index].size_bytes = 0;
    if (checked->handle)
        gs_cl_twin_note_result(kernel, pass_kept(kernel, index));
    gs_mutex_unlock(&kernel->swap_lock);
}

/* The program that the clone came from may have been released or built again. */
void gs_cl_twin_clone(gs_cl_kernel *clone, gs_cl_kernel *original)
{
    gs_cl_checked *checked = &clone->checked;
    const gs_cl_checked *model = &original->checked;
    gs_cl_checked_release(checked);
    *checked = (gs_cl_checked){0};
    gs_cl_checked_describe(checked, gs_cl_checked_program_hold(model->program), clone->handle, clone->signature);
    checked->is_described &= model->is_described;
    if (!checked->is_described)
        return;
    memcpy(checked->scalars, model->scalars, strlen(checked->roles) * sizeof *checked->scalars);
    checked->was_made = model->was_made;
    checked->own_local_bytes = model->own_local_bytes;
    checked->handle = model->handle ? gs_cl.clCloneKernel(model->handle, NULL) : NULL;
    for (size_t i = 0; !checked->was_made && checked->roles[i]; i++) {
        gs_cl_kept_argument kept = model->kept[i];
        checked->was_made = kept.size_bytes && !keep(&checked->kept[i], kept.size_bytes, kept.value);
    }
}
