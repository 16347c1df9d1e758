#include "opencl/commands/launch.h"

#include <stddef.h>
#include <string.h>

#include "base/hash.h"
#include "opencl/commands/ending.h"
#include "opencl/commands/exact.h"
#include "opencl/guard/bounce_buffers.h"
#include "opencl/guard/guard.h"
#include "opencl/guard/proxy_events.h"
#include "opencl/guard/stale.h"
#include "opencl/guard/table_upload.h"
#include "opencl/objects/exposure.h"
#include "runtime/selection.h"
#include "runtime/stats.h"

enum { MAX_DIMENSIONS = 3 };

static cl_int enqueue(const gs_cl_launch_call *call, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    if (call->is_task)
        return gs_cl.clEnqueueTask(call->queue, call->kernel, wait_count, waits, event);
    return gs_cl.clEnqueueNDRangeKernel(call->queue, call->kernel, call->dimensions, call->offset, call->global_size,
                                        call->group_size, wait_count, waits, event);
}

static cl_int launch_unchecked(const gs_cl_launch_call *call)
{
    GS_CL_SHARE_QUEUE(call->queue);
    cl_int result = enqueue(call, call->wait_count, call->waits, call->event);
    if (result == CL_SUCCESS) {
        gs_count_launch(GS_WAY_UNCHECKED);
        gs_cl_send_gap(gs_cl_is_checking() ? GS_CL_GAP_UNKNOWN_KERNEL : GS_CL_GAP_FORKED, NULL);
    }
    return result;
}

static uint64_t hash_shape(const gs_cl_launch_call *call)
{
    const size_t *lists[] = {call->offset, call->global_size, call->group_size};
    uint64_t hash = 0;
    for (size_t list = 0; list < sizeof lists / sizeof lists[0]; list++)
        for (cl_uint axis = 0; axis < call->dimensions; axis++)
            hash = gs_hash_word(hash + (lists[list] ? lists[list][axis] : 0) + 1);
    return hash;
}

/* If this fails, the kernel runs as it is. If the program's wait list is to blame, the driver will say so again. */
static void prepare(gs_cl_plan *plan, gs_cl_chain *chain)
{
    if (plan->needs_bounce)
        gs_cl_bounce_choose(plan);
    else
        plan->queue_lock = gs_cl_share_queue(plan->queue->handle);
    gs_cl_guard_order(plan);
    chain->has_failed = !gs_cl_guard_arm(plan);
    chain->wait_count = plan->wait_count;
    chain->waits = plan->waits;
    if (plan->has_freed)
        gs_cl_stale_fill(plan, chain);
    if (plan->needs_bounce)
        gs_cl_bounce_enter(plan, chain);
    if (!chain->has_failed)
        return;
    plan->gap = GS_CL_GAP_NO_ZONES;
    for (size_t i = 0; i < plan->count; i++)
        plan->uses[i].guarded = NULL;
}

/* Returns the event after which the results are there, as a reference of the caller's. */
static cl_event merge_bounce_buffers(const gs_cl_plan *plan, gs_cl_chain *chain, cl_event launched, bool is_for_program)
{
    if (!plan->needs_bounce || !gs_cl_bounce_merge(plan, chain) || chain->has_failed)
        return launched;
    gs_cl.clRetainEvent(chain->last);
    if (is_for_program)
        gs_cl_proxy_add(chain->last, launched);
    gs_cl.clReleaseEvent(launched);
    return chain->last;
}

static cl_int launch_guarded(const gs_cl_launch_call *call, gs_cl_plan *plan)
{
    gs_cl_chain before = {.queue = call->queue, .is_in_order = plan->queue->is_in_order};
    gs_cl_chain after = before;
    prepare(plan, &before);

    cl_event end = NULL;
    bool needs_event = call->event || !after.is_in_order || plan->needs_bounce || gs_cl_has_open_user_events();
    cl_int result = before.last && !after.is_in_order
                        ? enqueue(call, 1, &before.last, needs_event ? &end : NULL)
                        : enqueue(call, plan->wait_count, plan->waits, needs_event ? &end : NULL);
    end = result == CL_SUCCESS ? end : NULL;
    gs_cl_hold_while_cancellable(end);
    cl_event predecessor = end || after.is_in_order ? end : before.last;
    after.wait_count = predecessor != NULL;
    after.waits = predecessor ? &predecessor : NULL;
    if (result == CL_SUCCESS) {
        end = merge_bounce_buffers(plan, &after, end, call->event != NULL);
        result = after.has_failed ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
        gs_cl_guard_finish(plan, &after, end);
    }
    after.has_failed |= before.has_failed;
    if (plan->has_freed)
        gs_cl_stale_check(plan, &after, end);
    if (plan->needs_bounce)
        gs_cl_bounce_leave(plan, end);
    if (result == CL_SUCCESS && call->event)
        *call->event = end;
    else if (end)
        gs_cl.clReleaseEvent(end);
    gs_cl_chain_release(&before);
    gs_cl_chain_release(&after);
    return result;
}

static void begin_plan(gs_cl_plan *plan, const gs_cl_launch_call *call)
{
    memset(&plan->report, 0, offsetof(gs_cl_plan, usual_uses) - offsetof(gs_cl_plan, report));
    plan->wait_count = call->wait_count;
    plan->waits = call->waits;
}

static cl_int carry_out(const gs_cl_launch_call *call, gs_cl_plan *plan)
{
    gs_cl_watch_exit();
    cl_int result = launch_guarded(call, plan);
    gs_cl_plan_release(plan);
    return result;
}

/* If this fails, nothing has run. The program's own kernel then gets the driver's answer, which may be success. */
static bool launch_checked(gs_cl_launch_call call, gs_cl_plan *plan)
{
    call.kernel = plan->kernel->checked.handle;
    bool is_launched = gs_cl_plan_make(plan);
    if (is_launched && !gs_cl_table_upload(plan)) {
        gs_cl_plan_release(plan);
        is_launched = false;
    }
    is_launched = is_launched && carry_out(&call, plan) == CL_SUCCESS;
    gs_mutex_unlock(&plan->kernel->swap_lock);
    return is_launched;
}

static cl_int launch_proved(const gs_cl_launch_call *call, gs_cl_queue *queue, const char *kernel)
{
    GS_CL_SHARE_QUEUE(call->queue);
    cl_int result = enqueue(call, call->wait_count, call->waits, call->event);
    if (result == CL_SUCCESS) {
        gs_count_launch(GS_WAY_PROVED);
        gs_stats_count(kernel, GS_WAY_PROVED, false);
        gs_cl_queue_note_launch(queue, call->event ? *call->event : NULL);
    }
    return result;
}

static cl_int launch_some_way(const gs_cl_launch_call *call, gs_cl_plan *plan, const gs_cl_shape *shape)
{
    begin_plan(plan, call);
    gs_cl_expose_arguments(plan->kernel);
    const char *omission = gs_select_launch(plan->kernel->signature->name);
    gs_way way = omission ? GS_WAY_UNCHECKED : gs_cl_choose_way(plan, shape);
    if (way == GS_WAY_PROVED)
        return launch_proved(call, plan->queue, plan->kernel->signature->name);
    if (way == GS_WAY_CHECKED && launch_checked(*call, plan))
        return CL_SUCCESS;
    gs_cl_gap hindrance = plan->hindrance;
    begin_plan(plan, call);
    plan->hindrance = hindrance;
    plan->omission = omission;
    plan->stack = omission ? GS_CL_LEFT_OUT : gs_stack_capture_short();
    return gs_cl_plan_make(plan) ? carry_out(call, plan) : launch_unchecked(call);
}

cl_int gs_cl_launch(const gs_cl_launch_call *call)
{
    gs_cl_shape shape = {call->dimensions, call->offset, call->global_size, call->group_size};
    if (!gs_cl_is_checking() || !call->wait_count != !call->waits || shape.dimensions > MAX_DIMENSIONS ||
        (shape.dimensions && !shape.global_size))
        return launch_unchecked(call);
    gs_cl_plan plan;
    plan.queue = gs_cl_queue_of(call->queue);
    plan.kernel = gs_cl_kernel_of(call->kernel);
    plan.shape_hash = hash_shape(call);
    if (!plan.queue || !plan.kernel)
        return launch_unchecked(call);
    cl_int result = launch_some_way(call, &plan, &shape);
    if (result == CL_SUCCESS && plan.kernel->checked.polls)
        gs_cl_queue_note_polling(plan.queue);
    return result;
}
