#include "opencl/exact.h"

#include <string.h>

#include "clc/protocol.h"
#include "opencl/faults.h"
#include "opencl/registry.h"

_Static_assert((int)GS_CLC_ZONE_BYTES == (int)GS_ZONE_BYTES, "prelude.cl searches the zones");

uint64_t gs_cl_extent_of(const gs_cl_kernel *kernel, cl_uint index, size_t size_bytes, const void *value)
{
    cl_sampler sampler = NULL;
    if (kernel->checked.roles[index] != GS_ROLE_SAMPLER || !value || size_bytes != sizeof sampler)
        return size_bytes;
    memcpy(&sampler, value, sizeof sampler);
    cl_addressing_mode addressing = 0;
    cl_bool is_normalised = CL_FALSE;
    if (!GS_CL_ASK(clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE, &addressing) ||
        addressing != CL_ADDRESS_NONE ||
        !GS_CL_ASK(clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS, &is_normalised))
        return GS_CLC_ANYWHERE;
    return is_normalised ? GS_CLC_NORMALISED : GS_CLC_IN_PIXELS;
}

static gs_space space_of(gs_clc_role role)
{
    return role == GS_ROLE_LOCAL      ? GS_SPACE_SHARED
           : role == GS_ROLE_CONSTANT ? GS_SPACE_CONSTANT
           : role == GS_ROLE_IMAGE    ? GS_SPACE_IMAGE
                                      : GS_SPACE_GLOBAL;
}

static gs_clc_bounds bounds_locked(gs_cl_plan *plan, uint32_t index)
{
    const gs_cl_argument *argument = &plan->kernel->arguments[index];
    gs_clc_role role = (gs_clc_role)plan->kernel->checked.roles[index];
    uint64_t tag = gs_clc_tag(0, space_of(role), index + 1);
    if (role == GS_ROLE_LOCAL || role == GS_ROLE_SAMPLER)
        return (gs_clc_bounds){0, argument->extent, tag | GS_CLC_ARGUMENT};
    if (argument->is_null)
        return (gs_clc_bounds){0, 0, tag | GS_CLC_NOTHING};
    gs_cl_object *object = argument->svm ? gs_cl_find_svm_locked(argument->svm) : argument->object;
    /* Without zones, the end of one block may be the start of the next. */
    if (!object || (argument->svm && !object->has_zones)) {
        plan->has_unknown_memory |= role != GS_ROLE_IMAGE;
        return (gs_clc_bounds){GS_CLC_NO_LIMIT / 2, role == GS_ROLE_IMAGE ? 0 : GS_CLC_NO_LIMIT, tag};
    }
    uint64_t before_bytes = argument->svm ? (uintptr_t)argument->svm - object->address : 0;
    const gs_cl_object *owner = gs_cl_owner(object);
    tag |= (uint64_t)object->allocated << GS_CLC_ALLOCATED_SHIFT;
    if (gs_cl_is_freed_for_locked(owner, plan->queue))
        return (gs_clc_bounds){before_bytes, 0, tag | GS_CLC_FREED | (uint64_t)owner->freed << GS_CLC_FREED_SHIFT};
    return (gs_clc_bounds){before_bytes, object->size_bytes,
                           tag | GS_CLC_ARGUMENT | (object->has_zones ? GS_CLC_HAS_ZONES : 0)};
}

/* Returns whether the checked kernel can take the arguments. */
static bool describe_arguments_locked(gs_cl_plan *plan, bool *has_changed)
{
    const gs_cl_checked *checked = &plan->kernel->checked;
    gs_clc_bounds *entry = checked->launch->of;
    uint64_t local_bytes = checked->own_local_bytes;
    bool are_alive = true;
    for (uint32_t i = 0; checked->roles[i]; i++) {
        const gs_cl_object *object = plan->kernel->arguments[i].object;
        are_alive &= !object || !object->is_freed;
        if (checked->roles[i] == GS_ROLE_VALUE)
            continue;
        gs_clc_bounds bounds = bounds_locked(plan, i);
        *has_changed |= memcmp(entry, &bounds, sizeof bounds) != 0;
        *entry++ = bounds;
        if (checked->roles[i] == GS_ROLE_LOCAL)
            local_bytes += (bounds.size_bytes + GS_CLC_VECTOR_BYTES - 1) / GS_CLC_VECTOR_BYTES * GS_CLC_VECTOR_BYTES;
    }
    return are_alive && local_bytes <= plan->queue->context->local_bytes;
}

static bool set_hidden_arguments(gs_cl_plan *plan, const gs_cl_object *report)
{
    gs_cl_checked *checked = &plan->kernel->checked;
    cl_uint first = plan->kernel->signature->parameter_count;
    bool is_new_queue = checked->queue_serial != plan->queue->serial;
    bool has_changed = is_new_queue || checked->launch->who != (checked->who | plan->stack);
    checked->launch->who = checked->who | plan->stack;
    gs_cl_lock();
    bool is_set = describe_arguments_locked(plan, &has_changed);
    gs_cl_unlock();
    if (is_set && is_new_queue)
        is_set = gs_cl.clSetKernelArg(checked->handle, first, sizeof(cl_mem), &report->handle) == CL_SUCCESS;
    if (is_set && has_changed)
        is_set = gs_cl.clSetKernelArg(checked->handle, first + 1, checked->launch_bytes, checked->launch) == CL_SUCCESS;
    checked->queue_serial = is_set ? plan->queue->serial : 0;
    return is_set;
}

bool gs_cl_exact_begin(gs_cl_plan *plan)
{
    gs_cl_kernel *kernel = plan->kernel;
    if (!gs_cl_checked_can_run(&kernel->checked, plan->queue->device))
        return false;
    gs_cl_object *report = gs_cl_report_of(plan->queue);
    if (!report)
        return false;
    pthread_mutex_lock(&kernel->swap_lock);
    if (!set_hidden_arguments(plan, report)) {
        pthread_mutex_unlock(&kernel->swap_lock);
        return false;
    }
    plan->report = report;
    return true;
}
