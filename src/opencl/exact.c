#include "opencl/exact.h"

#include <string.h>

#include "base/hash.h"
#include "clc/protocol.h"
#include "opencl/faults.h"
#include "opencl/registry.h"
#include "opencl/residence.h"

_Static_assert((int)GS_CLC_ZONE_BYTES == (int)GS_ZONE_BYTES, "prelude.cl searches the zones");

static uint64_t rule_of_sampler(const void *value)
{
    cl_sampler sampler = NULL;
    memcpy(&sampler, value, sizeof sampler);
    cl_addressing_mode addressing = 0;
    cl_bool is_normalised = CL_FALSE;
    if (!GS_CL_ASK(clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE, &addressing) ||
        addressing != CL_ADDRESS_NONE ||
        !GS_CL_ASK(clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS, &is_normalised))
        return GS_CLC_ANYWHERE;
    return is_normalised ? GS_CLC_NORMALISED : GS_CLC_IN_PIXELS;
}

void gs_cl_exact_set_argument(gs_cl_checked *checked, cl_uint index, size_t size_bytes, const void *value)
{
    uint64_t *scalar = &checked->scalars[index];
    *scalar = checked->roles[index] == GS_ROLE_LOCAL ? size_bytes : 0;
    if (checked->roles[index] == GS_ROLE_SAMPLER && value && size_bytes == sizeof(cl_sampler))
        *scalar = rule_of_sampler(value);
    else if (checked->roles[index] == GS_ROLE_VALUE && value && size_bytes <= sizeof *scalar)
        memcpy(scalar, value, size_bytes);
    gs_cl_checked_note_result(checked, gs_cl.clSetKernelArg(checked->handle, index, size_bytes, value));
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
        return (gs_clc_bounds){0, plan->kernel->checked.scalars[index], tag | GS_CLC_ARGUMENT};
    if (argument->is_null)
        return (gs_clc_bounds){0, 0, tag | GS_CLC_NOTHING};
    gs_cl_object *object = argument->svm ? gs_cl_find_svm_locked(argument->svm) : argument->object;
    /* Without zones, the end of one block may be the start of the next. */
    if (!object || (argument->svm && !object->has_zones)) {
        plan->has_unknown_memory = true;
        return role == GS_ROLE_IMAGE ? (gs_clc_bounds){0} : (gs_clc_bounds){GS_CLC_NO_LIMIT / 2, GS_CLC_NO_LIMIT, tag};
    }
    uint64_t before_bytes = argument->svm ? (uintptr_t)argument->svm - object->address : 0;
    const gs_cl_object *owner = gs_cl_owner(object);
    tag |= (uint64_t)object->allocated << GS_CLC_ALLOCATED_SHIFT;
    if (role == GS_ROLE_IMAGE) {
        uint64_t depth = object->pixels[2] <= UINT16_MAX ? object->pixels[2] : 0;
        return (gs_clc_bounds){(uint32_t)object->pixels[0] | (uint64_t)object->pixels[1] << 32,
                               object->size_bytes | depth << GS_CLC_DEPTH_SHIFT, tag | GS_CLC_ARGUMENT};
    }
    if (gs_cl_is_freed_for_locked(owner, plan->queue))
        return (gs_clc_bounds){before_bytes, 0, tag | GS_CLC_FREED | (uint64_t)owner->freed << GS_CLC_FREED_SHIFT};
    return (gs_clc_bounds){before_bytes, object->size_bytes,
                           tag | GS_CLC_ARGUMENT | (object->has_zones ? GS_CLC_HAS_ZONES : 0)};
}

/* Returns false if one has been released. */
static bool describe_arguments(gs_cl_plan *plan, bool *have_changed, uint64_t *local_bytes)
{
    const gs_cl_checked *checked = &plan->kernel->checked;
    gs_clc_bounds *entry = checked->launch->of;
    bool are_alive = true;
    bool has_unused_whole = false;
    gs_cl_lock();
    for (uint32_t i = 0; checked->roles[i]; i++) {
        gs_cl_object *object = plan->kernel->arguments[i].object;
        are_alive &= !object || !object->is_freed;
        has_unused_whole |= object && !object->is_freed && gs_cl_awaits_first_use_locked(gs_cl_owner(object));
        if (checked->roles[i] == GS_ROLE_VALUE)
            continue;
        /* A released object's owner may be gone. */
        gs_clc_bounds bounds = object && object->is_freed ? (gs_clc_bounds){0} : bounds_locked(plan, i);
        *have_changed |= memcmp(entry, &bounds, sizeof bounds) != 0;
        *entry++ = bounds;
        if (checked->roles[i] == GS_ROLE_LOCAL)
            *local_bytes += (bounds.size_bytes + GS_CLC_VECTOR_BYTES - 1) / GS_CLC_VECTOR_BYTES * GS_CLC_VECTOR_BYTES;
    }
    gs_cl_unlock();
    if (has_unused_whole)
        gs_cl_use_wholes(plan->kernel, plan->queue);
    return are_alive;
}

static bool is_proved(const gs_cl_plan *plan, const gs_cl_shape *shape, bool has_new_objects)
{
    gs_cl_checked *checked = &plan->kernel->checked;
    uint64_t question = gs_hash_word(plan->kernel->fingerprint) + plan->shape_hash;
    if (has_new_objects || question != checked->last_question)
        checked->last_verdict =
            checked->step_count && !plan->has_unknown_memory && !gs_sender_settings()->no_proofs &&
            gs_prove(checked->steps, checked->step_count,
                     &(gs_proof_inputs){*shape, checked->launch->of, checked->scalars}, checked->values);
    checked->last_question = question;
    return checked->last_verdict;
}

static bool has_room(const gs_cl_plan *plan, const gs_cl_shape *shape, uint64_t local_bytes)
{
    const gs_cl_context *context = plan->queue->context;
    uint64_t items = 1;
    for (unsigned axis = 0; axis < shape->dimensions && items < context->largest_group; axis++)
        items *= (shape->group_size ? shape->group_size : shape->global_size)[axis];
    items = items < context->largest_group ? items : context->largest_group;
    return local_bytes <= context->local_bytes &&
           (!context->is_on_host || items <= plan->kernel->checked.most_work_items);
}

static bool set_hidden_arguments(gs_cl_plan *plan)
{
    gs_cl_checked *checked = &plan->kernel->checked;
    cl_uint first = plan->kernel->signature->parameter_count;
    gs_cl_object *report = gs_cl_report_of(plan->queue);
    plan->stack = gs_stack_capture();
    checked->is_launch_set &= checked->launch->who == (checked->who | plan->stack);
    checked->launch->who = checked->who | plan->stack;
    if (!checked->is_launch_set)
        checked->is_launch_set =
            gs_cl.clSetKernelArg(checked->handle, first + 1, checked->launch_bytes, checked->launch) == CL_SUCCESS;
    if (!report || !checked->is_launch_set ||
        (checked->queue_serial != plan->queue->serial &&
         gs_cl.clSetKernelArg(checked->handle, first, sizeof(cl_mem), &report->handle) != CL_SUCCESS))
        return false;
    checked->queue_serial = plan->queue->serial;
    plan->report = report;
    return true;
}

gs_way gs_cl_choose_way(gs_cl_plan *plan, const gs_cl_shape *shape)
{
    gs_cl_checked *checked = &plan->kernel->checked;
    if (!gs_cl_checked_can_run(checked, plan->queue->device))
        return GS_WAY_GUARDED;
    pthread_mutex_lock(&plan->kernel->swap_lock);
    bool have_changed = false;
    uint64_t local_bytes = checked->own_local_bytes;
    bool are_alive = describe_arguments(plan, &have_changed, &local_bytes);
    checked->is_launch_set &= !have_changed;
    gs_way way = is_proved(plan, shape, have_changed) && are_alive ? GS_WAY_PROVED : GS_WAY_GUARDED;
    if (way != GS_WAY_PROVED && are_alive && has_room(plan, shape, local_bytes) && set_hidden_arguments(plan))
        return GS_WAY_CHECKED;
    pthread_mutex_unlock(&plan->kernel->swap_lock);
    return way;
}
