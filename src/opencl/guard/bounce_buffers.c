#include "opencl/guard/bounce_buffers.h"

#include "opencl/objects/padding.h"
#include "runtime/clock.h"

/* Copying is limited to a burst, and then to a rate. */
enum { BURST_BYTES = 1 << 30, BYTES_PER_US = 256 };

/* Launches that need twins are enqueued one at a time. This guards every object's shadow. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* Where an object's bytes are: at an address, or else at an offset in their owner. */
typedef struct {
    const gs_cl_object *owner;
    uint64_t start, end;
} place;

static place place_of(gs_cl_object *object)
{
    while (object->kind == GS_CL_IMAGE && object->parent)
        object = object->parent;
    uint64_t start = object->address ? object->address : gs_cl_origin_in_owner(object);
    return (place){object->address ? NULL : gs_cl_owner(object), start, start + object->size_bytes};
}

static bool is_aliased(const gs_cl_plan *plan, const gs_cl_use *use)
{
    place own = place_of(use->object);
    for (const gs_cl_use *other = plan->uses; other < plan->uses + plan->count; other++) {
        place theirs = place_of(other->object);
        if (other != use && theirs.owner == own.owner && theirs.start < own.end && own.start < theirs.end)
            return true;
    }
    return false;
}

static bool afford_locked(size_t size_bytes)
{
    static uint64_t paid_until_us;
    uint64_t now_us = gs_now_us();
    uint64_t until_us = (paid_until_us > now_us ? paid_until_us : now_us) + size_bytes / BYTES_PER_US;
    if (until_us - now_us > BURST_BYTES / BYTES_PER_US)
        return false;
    paid_until_us = until_us;
    return true;
}

static bool follows_by_itself(const gs_cl_plan *plan, const struct gs_cl_shadow *shadow)
{
    return !shadow->last_use || shadow->last_use_on == plan->queue->serial ||
           gs_cl_lists_event(plan->program_wait_count, plan->waits, shadow->last_use);
}

/* Atomic operations of two launches would not add up across a twin, so launches on the buffer are made to take turns.
 * That must not tie a launch to a user event that it did not wait for. */
static bool can_follow(const gs_cl_plan *plan, const struct gs_cl_shadow *shadow)
{
    return follows_by_itself(plan, shadow) || !shadow->last_use_may_be_gated || !gs_cl_has_open_user_events();
}

static gs_cl_gap find_obstacle_locked(const gs_cl_plan *plan, const gs_cl_use *use)
{
    const gs_cl_object *object = use->object;
    bool is_only_queue = plan->queue->is_in_order && object->context->queue_count == 1;
    if (is_aliased(plan, use))
        return GS_CL_GAP_ALIASED;
    if (gs_cl_owner(use->object)->maps)
        return GS_CL_GAP_MAPPED;
    /* If the driver refused the launch, the copies would be left to wait for a user event that may never be set. */
    if (gs_cl_has_open_user_events() && (!is_only_queue || plan->program_wait_count))
        return GS_CL_GAP_CONCURRENT;
    if (!plan->has_queue_alone || object->shadow.is_tangled || !can_follow(plan, &object->shadow))
        return GS_CL_GAP_CONCURRENT;
    return afford_locked(object->size_bytes) ? GS_CL_NO_GAP : GS_CL_GAP_TOO_LARGE;
}

static gs_cl_gap make_twin(gs_cl_object *object)
{
    gs_cl_context *context = object->context;
    if (object->shadow.twin)
        return GS_CL_NO_GAP;
    if (!gs_cl_claim_twin(object->size_bytes))
        return GS_CL_GAP_TOO_LARGE;
    gs_cl_object *twin = gs_cl_object_new(GS_CL_BUFFER, gs_cl_context_hold(context->handle, false), object->size_bytes);
    if (!object->shadow.snapshot)
        object->shadow.snapshot =
            gs_cl.clCreateBuffer(context->handle, CL_MEM_READ_WRITE, object->size_bytes, NULL, NULL);
    if (!twin || !object->shadow.snapshot || !gs_cl_pad_buffer(twin, CL_MEM_READ_WRITE, NULL)) {
        gs_cl_unclaim_twin(object->size_bytes);
        gs_cl_object_unpin(twin);
        return GS_CL_GAP_NO_ZONES;
    }
    twin->is_twin = true;
    twin->allocated = object->allocated;
    gs_cl_lock();
    object->shadow.twin = twin;
    gs_cl_unlock();
    return GS_CL_NO_GAP;
}

static void choose(gs_cl_plan *plan, gs_cl_use *use)
{
    gs_cl_object *object = use->object;
    struct gs_cl_shadow *shadow = &object->shadow;
    if (!follows_by_itself(plan, shadow) && gs_cl_has_ended(shadow->last_use)) {
        gs_cl.clReleaseEvent(shadow->last_use);
        shadow->last_use = NULL;
    }
    gs_cl_lock();
    gs_cl_gap gap = find_obstacle_locked(plan, use);
    gs_cl_unlock();
    if (!gap)
        gap = gs_cl_zone_kernels_build(&object->context->helpers, object->context->handle) ? make_twin(object)
                                                                                           : GS_CL_GAP_NO_ZONES;
    bool takes_turn = (!gap || shadow->last_use_had_twin) && can_follow(plan, shadow);
    if (!follows_by_itself(plan, shadow) && !(takes_turn && gs_cl_plan_add_wait(plan, shadow->last_use))) {
        shadow->is_tangled = true;
        gap = gap ? gap : GS_CL_GAP_CONCURRENT;
    }
    if (gap) {
        plan->gap = gap;
        return;
    }
    gs_cl_lock();
    gs_cl_plan_guard_locked(plan, use, shadow->twin);
    use->has_twin = use->guarded == shadow->twin;
    gs_cl_unlock();
}

void gs_cl_bounce_choose(gs_cl_plan *plan)
{
    pthread_mutex_lock(&lock);
    plan->turn = gs_cl_have_queue_alone(plan->queue->handle);
    plan->has_queue_alone = plan->turn != NULL;
    if (!plan->turn)
        plan->turn = gs_cl_share_queue(plan->queue->handle);
    for (gs_cl_use *use = plan->uses; use < plan->uses + plan->count; use++)
        if (use->needs_twin)
            choose(plan, use);
    pthread_mutex_lock(&plan->kernel->swap_lock);
}

static bool set_arguments(const gs_cl_plan *plan, const gs_cl_use *use, cl_mem handle)
{
    const gs_cl_kernel *kernel = plan->kernel;
    bool is_set = true;
    for (cl_uint i = 0; i < kernel->signature->parameter_count; i++)
        if (kernel->arguments[i].object == use->object)
            is_set &= gs_cl.clSetKernelArg(kernel->handle, i, sizeof handle, &handle) == CL_SUCCESS;
    return is_set;
}

void gs_cl_bounce_enter(gs_cl_plan *plan, gs_cl_chain *chain)
{
    for (gs_cl_use *use = plan->uses; use < plan->uses + plan->count; use++) {
        if (!use->has_twin)
            continue;
        const gs_cl_object *object = use->object;
        cl_mem snapshot = object->shadow.snapshot;
        GS_CL_STEP(chain, false, clEnqueueCopyBuffer, object->handle, snapshot, 0, 0, object->size_bytes);
        GS_CL_STEP(chain, false, clEnqueueCopyBuffer, snapshot, object->shadow.twin->handle, 0, 0, object->size_bytes);
        chain->has_failed = chain->has_failed || !set_arguments(plan, use, object->shadow.twin->handle);
    }
    for (gs_cl_use *use = plan->uses; chain->has_failed && use < plan->uses + plan->count; use++) {
        if (use->has_twin)
            set_arguments(plan, use, use->object->handle);
        use->has_twin = false;
    }
}

bool gs_cl_bounce_merge(const gs_cl_plan *plan, gs_cl_chain *chain)
{
    bool has_any = false;
    for (const gs_cl_use *use = plan->uses; use < plan->uses + plan->count; use++) {
        if (!use->has_twin)
            continue;
        const gs_cl_object *object = use->object;
        has_any = true;
        gs_cl_enqueue_merge(&object->context->helpers, chain, object->handle, object->shadow.snapshot,
                            object->shadow.twin->handle, object->size_bytes);
        if (chain->has_failed) {
            gs_cl_zone_kernels_give_up(&object->context->helpers);
            chain->has_failed = false;
            GS_CL_STEP(chain, true, clEnqueueCopyBuffer, object->shadow.twin->handle, object->handle, 0, 0,
                       object->size_bytes);
        }
        if (chain->has_failed)
            break;
    }
    return has_any;
}

void gs_cl_bounce_leave(const gs_cl_plan *plan, cl_event end)
{
    for (const gs_cl_use *use = plan->uses; use < plan->uses + plan->count; use++)
        if (use->has_twin)
            set_arguments(plan, use, use->object->handle);
    pthread_mutex_unlock(&plan->kernel->swap_lock);
    if (end)
        gs_cl.clFlush(plan->queue->handle); /* another queue may be made to wait for it */

    for (const gs_cl_use *use = plan->uses; use < plan->uses + plan->count; use++) {
        struct gs_cl_shadow *shadow = &use->object->shadow;
        if (use->needs_twin && end && gs_cl.clRetainEvent(end) == CL_SUCCESS) {
            if (shadow->last_use)
                gs_cl.clReleaseEvent(shadow->last_use);
            shadow->last_use = end;
            shadow->last_use_on = plan->queue->is_in_order ? plan->queue->serial : 0;
            shadow->last_use_had_twin = use->has_twin;
            shadow->last_use_may_be_gated = gs_cl_has_open_user_events();
        }
    }
    pthread_mutex_unlock(&lock);
}
