#include "opencl/commands/exact.h"

#include <string.h>

#include "base/hash.h"
#include "clc/protocol.h"
#include "opencl/guard/faults.h"
#include "opencl/guard/residence.h"
#include "opencl/objects/exposure.h"
#include "opencl/objects/live_table.h"
#include "opencl/objects/registry.h"
#include "opencl/objects/twin.h"

_Static_assert((int)GS_CLC_ZONE_BYTES == (int)GS_ZONE_BYTES, "judge.cl searches the zones");

/* Until a kernel has been launched on this many work-items, or once anything is amiss, its launches are thorough: they
 * list their arguments, and watch the pointers that may be biased. A small launch counts as a larger one. */
enum { THOROUGH_ITEMS = 1 << 20, LEAST_COUNTED_ITEMS = 1 << 12 };
/* A driver has no reason to split a launch of at most this many work-items, whatever the kernel. */
enum { ONE_GROUP_ITEMS = 32 };
/* A polling kernel may use 1 / POLLING_SHARE of the compute units. That leaves room for the kernels that it waits
 * for. */
enum { POLLING_SHARE = 4 };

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

void gs_cl_exact_set_argument(gs_cl_kernel *kernel, cl_uint index, size_t size_bytes, const void *value)
{
    gs_cl_checked *checked = &kernel->checked;
    if (!checked->is_described || index >= kernel->signature->parameter_count)
        return;
    uint64_t *scalar = &checked->scalars[index];
    *scalar = checked->roles[index] == GS_ROLE_LOCAL ? size_bytes : 0;
    if (checked->roles[index] == GS_ROLE_SAMPLER && value && size_bytes == sizeof(cl_sampler))
        *scalar = rule_of_sampler(value);
    else if (checked->roles[index] == GS_ROLE_VALUE && value && size_bytes <= sizeof *scalar)
        memcpy(scalar, value, size_bytes);
    gs_cl_twin_set_argument(kernel, index, size_bytes, value);
}

static gs_space space_of(gs_clc_role role)
{
    return role == GS_ROLE_LOCAL      ? GS_SPACE_SHARED
           : role == GS_ROLE_CONSTANT ? GS_SPACE_CONSTANT
           : role == GS_ROLE_IMAGE    ? GS_SPACE_IMAGE
                                      : GS_SPACE_GLOBAL;
}

static gs_clc_bounds bounds_of_image(const gs_cl_object *image, uint64_t tag)
{
    uint64_t depth = image->pixels[2] <= UINT16_MAX ? image->pixels[2] : 0;
    return (gs_clc_bounds){(uint32_t)image->pixels[0] | (uint64_t)image->pixels[1] << 32,
                           image->size_bytes | depth << GS_CLC_DEPTH_SHIFT, tag};
}

/* `whole` gets the parent of a sub-buffer, and is otherwise left alone. */
static gs_clc_bounds bounds_locked(gs_cl_plan *plan, uint32_t index, gs_clc_bounds *whole)
{
    const gs_cl_argument *argument = &plan->kernel->arguments[index];
    gs_clc_role role = (gs_clc_role)plan->kernel->checked.roles[index];
    uint64_t tag = gs_clc_tag(0, space_of(role), index + 1);
    if (role == GS_ROLE_LOCAL || role == GS_ROLE_SAMPLER)
        return (gs_clc_bounds){0, plan->kernel->checked.scalars[index], tag | GS_CLC_ARGUMENT};
    if (argument->is_null)
        return (gs_clc_bounds){0, 0, tag | GS_CLC_NOTHING};
    gs_cl_object *object = argument->svm ? gs_cl_find_svm_locked(argument->svm) : argument->object;
    if (argument->svm && (!object || (uintptr_t)argument->svm != object->address))
        tag |= GS_CLC_MAY_BE_BIASED;
    /* Without zones, the end of one block may be the start of the next. */
    if (!object || (argument->svm && !object->has_zones)) {
        plan->has_unknown_memory = true;
        return role == GS_ROLE_IMAGE ? (gs_clc_bounds){0} : (gs_clc_bounds){GS_CLC_NO_LIMIT / 2, GS_CLC_NO_LIMIT, tag};
    }
    if (role == GS_ROLE_IMAGE)
        return bounds_of_image(object, tag | gs_cl_tag_of(object, GS_SPACE_IMAGE));
    uint64_t before_bytes = argument->svm ? (uintptr_t)argument->svm - object->address : 0;
    const gs_cl_object *owner = gs_cl_owner(object);
    if (gs_cl_is_freed_for_locked(owner, plan->queue))
        return (gs_clc_bounds){before_bytes, 0,
                               tag | GS_CLC_FREED | (uint64_t)object->allocated << GS_CLC_ALLOCATED_SHIFT |
                                   (uint64_t)owner->freed << GS_CLC_FREED_SHIFT};
    if (owner != object && owner->kind != GS_CL_SVM)
        *whole = (gs_clc_bounds){gs_cl_origin_in_owner(object), owner->size_bytes, gs_cl_tag_of(owner, space_of(role))};
    return (gs_clc_bounds){before_bytes, object->size_bytes, tag | gs_cl_tag_of(object, space_of(role))};
}

typedef struct {
    bool are_alive; /* none has been released */
    bool have_changed;
    uint64_t local_bytes; /* of the arguments */
    uint32_t mode;        /* the bits of gs_clc_launch's mode that the arguments need */
} argument_facts;

static argument_facts describe_arguments(gs_cl_plan *plan)
{
    const gs_cl_checked *checked = &plan->kernel->checked;
    argument_facts facts = {.are_alive = true};
    gs_clc_bounds *entry = checked->bounds;
    bool has_unused_whole = false;
    gs_cl_lock();
    for (uint32_t i = 0; checked->roles[i]; i++) {
        gs_cl_object *object = plan->kernel->arguments[i].object;
        facts.are_alive &= !object || !object->is_freed;
        has_unused_whole |= object && !object->is_freed && gs_cl_awaits_first_use_locked(gs_cl_owner(object));
        if (checked->roles[i] == GS_ROLE_VALUE)
            continue;
        gs_clc_bounds whole = {0};
        /* A released object's owner may be gone. */
        gs_clc_bounds bounds = object && object->is_freed ? (gs_clc_bounds){0} : bounds_locked(plan, i, &whole);
        facts.have_changed |= memcmp(entry, &bounds, sizeof bounds) != 0;
        facts.mode |= whole.size_bytes ? GS_CLC_LISTS_OBJECTS : 0;
        entry[checked->entry_count] = whole.size_bytes ? whole : bounds;
        *entry++ = bounds;
        if (checked->roles[i] == GS_ROLE_LOCAL)
            facts.local_bytes +=
                (bounds.size_bytes + GS_CLC_VECTOR_BYTES - 1) / GS_CLC_VECTOR_BYTES * GS_CLC_VECTOR_BYTES;
    }
    if (plan->has_unknown_memory || plan->kernel->reaches_unknown_memory || !gs_cl_table_is_complete_locked())
        facts.mode |= GS_CLC_HAS_UNKNOWN_MEMORY;
    facts.mode |= gs_cl_mode_for_exposed_locked(plan->kernel, plan->queue->context);
    gs_cl_unlock();
    if (has_unused_whole)
        gs_cl_use_wholes(plan->kernel, plan->queue);
    return facts;
}

static bool is_proved(const gs_cl_plan *plan, const gs_cl_shape *shape, bool has_new_objects)
{
    gs_cl_checked *checked = &plan->kernel->checked;
    uint64_t question = gs_hash_word(plan->kernel->fingerprint) + plan->shape_hash;
    if (has_new_objects || question != checked->last_question)
        checked->last_verdict =
            checked->step_count && !plan->has_unknown_memory && !gs_sender_settings()->no_proofs &&
            gs_prove(checked->steps, checked->step_count, &(gs_proof_inputs){*shape, checked->bounds, checked->scalars},
                     checked->values);
    checked->last_question = question;
    return checked->last_verdict;
}

static uint64_t hash_in(uint64_t hash, uint64_t word)
{
    return gs_hash_word(gs_hash_word(hash) ^ word);
}

/* A repeat may have other objects, if they have the same sizes. Without a group size, the driver may choose one for the
 * checked kernel and another for the program's. */
static gs_cl_launch_key key_of(const gs_cl_plan *plan, const gs_cl_shape *shape)
{
    const gs_cl_checked *checked = &plan->kernel->checked;
    if (checked->dependence & GS_CLC_VARIES || plan->has_unknown_memory || gs_sender_settings()->no_proofs ||
        (checked->sees_groups && !shape->group_size && !checked->required_items))
        return (gs_cl_launch_key){0};
    uint64_t hash = hash_in(hash_in(checked->program->serial, checked->who), plan->shape_hash);
    hash = hash_in(hash, gs_cl_key(plan->queue->device));
    for (size_t i = 0; i < checked->entry_count; i++) {
        gs_clc_bounds bounds = checked->bounds[i];
        hash = hash_in(hash_in(hash_in(hash, bounds.before_bytes), bounds.size_bytes), bounds.tag & GS_CLC_ORIGIN_MASK);
    }
    for (size_t i = 0; checked->roles[i]; i++)
        if (checked->roles[i] == GS_ROLE_VALUE && checked->dependence & gs_clc_bit_of_parameter(i))
            hash = hash_in(hash, plan->kernel->arguments[i].hash);
    return (gs_cl_launch_key){hash, checked->who};
}

/* The product of the lengths, or the largest value if that overflows. */
static uint64_t count_items(const size_t *lengths, unsigned dimensions)
{
    uint64_t items = 1;
    for (unsigned axis = 0; axis < dimensions; axis++)
        if (__builtin_mul_overflow(items, lengths[axis], &items))
            return UINT64_MAX;
    return items;
}

static bool has_room(const gs_cl_plan *plan, const gs_cl_shape *shape, uint64_t local_bytes)
{
    const gs_cl_context *context = plan->queue->context;
    uint64_t items = count_items(shape->group_size ? shape->group_size : shape->global_size, shape->dimensions);
    items = items < context->largest_group ? items : context->largest_group;
    return local_bytes + plan->kernel->checked.own_local_bytes <= context->local_bytes &&
           (!context->is_on_host || items <= plan->kernel->checked.most_work_items);
}

/* The checked kernel may round differently. It also takes more registers, so a GPU's driver may make smaller groups,
 * and runs fewer at once. */
static gs_cl_gap find_hindrance(const gs_cl_plan *plan, const gs_cl_shape *shape)
{
    const gs_cl_checked *checked = &plan->kernel->checked;
    const gs_cl_context *context = plan->queue->context;
    uint64_t items = count_items(shape->global_size, shape->dimensions);
    uint64_t group_items =
        shape->group_size ? count_items(shape->group_size, shape->dimensions) : checked->required_items;
    if (checked->may_be_reordered)
        return GS_CL_GAP_FAST_MATH;
    /* NVIDIA's driver lets the device go idle to load a twin, and to make room for a queue's report buffer. */
    bool is_ready = checked->launched_items && plan->queue->report;
    if (!context->is_on_host && !is_ready && gs_cl_queue_may_be_awaited(plan->queue))
        return GS_CL_GAP_AWAITED;
    if (context->is_on_host || items <= ONE_GROUP_ITEMS)
        return GS_CL_NO_GAP;
    if (!group_items && checked->sees_groups)
        return GS_CL_GAP_GROUP_SIZE;
    uint64_t groups = items / (group_items ? group_items : ONE_GROUP_ITEMS);
    return checked->polls && groups > 1 && groups > context->compute_units / POLLING_SHARE ? GS_CL_GAP_POLLS
                                                                                           : GS_CL_NO_GAP;
}

static bool is_thorough(gs_cl_checked *checked, const gs_cl_shape *shape)
{
    if (checked->launched_items >= THOROUGH_ITEMS)
        return gs_cl_has_seen_strays();
    uint64_t items = count_items(shape->global_size, shape->dimensions);
    checked->launched_items += items < LEAST_COUNTED_ITEMS ? LEAST_COUNTED_ITEMS
                               : items < THOROUGH_ITEMS    ? items
                                                           : THOROUGH_ITEMS;
    return true;
}

/* Makes every access through the pointer fail its check, so that judge.cl learns which objects it is used in. */
static gs_clc_bounds watched(gs_clc_bounds bounds)
{
    if ((bounds.tag & GS_CLC_ORIGIN_MASK) == GS_CLC_UNKNOWN)
        return (gs_clc_bounds){0, 0, bounds.tag | GS_CLC_SEARCH};
    return (gs_clc_bounds){bounds.before_bytes ^ GS_CLC_NO_LIMIT, bounds.size_bytes, bounds.tag | GS_CLC_IS_WATCHED};
}

static void fill_launch(const gs_cl_plan *plan, const gs_cl_shape *shape, uint32_t mode)
{
    static atomic_uint serial;
    gs_cl_checked *checked = &plan->kernel->checked;
    gs_clc_launch *launch = checked->launch;
    bool watches = is_thorough(checked, shape);
    bool has_watched = false;
    for (size_t i = 0; i < 2 * checked->entry_count; i++) {
        gs_clc_bounds bounds = checked->bounds[i];
        if (watches && i < checked->entry_count && bounds.tag & GS_CLC_MAY_BE_BIASED) {
            bounds = watched(bounds);
            has_watched = true;
        }
        checked->is_launch_set &= memcmp(&launch->of[i], &bounds, sizeof bounds) == 0;
        launch->of[i] = bounds;
    }
    if (has_watched)
        mode |= atomic_fetch_add(&serial, plan->kernel->signature->parameter_count) << GS_CLC_SERIAL_SHIFT;
    mode |= (watches ? GS_CLC_LISTS_OBJECTS : 0) |
            (gs_sender_settings()->allows_cross_object ? GS_CLC_ALLOWS_CROSS_OBJECT : 0);
    checked->is_launch_set &= launch->who == (checked->who | plan->stack) && launch->mode == mode;
    launch->who = checked->who | plan->stack;
    launch->mode = mode;
}

static bool set_hidden_arguments(gs_cl_plan *plan, const gs_cl_shape *shape, uint32_t mode)
{
    gs_cl_checked *checked = &plan->kernel->checked;
    cl_uint first = plan->kernel->signature->parameter_count;
    gs_cl_object *report = gs_cl_report_of(plan->queue);
    plan->stack = gs_stack_capture_short();
    fill_launch(plan, shape, mode);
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
    if (!gs_cl_checked_applies(&plan->kernel->checked, plan->queue->device))
        return GS_WAY_GUARDED;
    gs_mutex_lock(&plan->kernel->swap_lock);
    argument_facts facts = describe_arguments(plan);
    bool is_safe = is_proved(plan, shape, facts.have_changed);
    if (!is_safe) {
        plan->key = key_of(plan, shape);
        is_safe = gs_cl_is_known_clean(plan->key);
    }
    gs_way way = is_safe && facts.are_alive ? GS_WAY_PROVED : GS_WAY_GUARDED;
    if (way != GS_WAY_PROVED && facts.are_alive) {
        plan->hindrance = find_hindrance(plan, shape);
        if (plan->hindrance == GS_CL_NO_GAP && gs_cl_twin_of(plan->kernel) &&
            has_room(plan, shape, facts.local_bytes) && set_hidden_arguments(plan, shape, facts.mode))
            return GS_WAY_CHECKED;
    }
    gs_mutex_unlock(&plan->kernel->swap_lock);
    return way;
}
