#include "opencl/guard/guard.h"

#include "opencl/guard/deferral.h"
#include "runtime/stats.h"

static bool must_settle_first(const gs_cl_plan *plan, const gs_cl_use *use)
{
    const gs_cl_object *object = use->guarded;
    const gs_cl_suspect *listed = &object->suspect;
    if (!object->deferred_on || (!use->suspect.is_writer && !plan->is_first))
        return false;
    if (object->deferred_on != plan->queue)
        return true;
    return listed->is_writer &&
           (!gs_cl_same_place(listed, &use->suspect) || (plan->is_new && listed->argument != use->suspect.argument));
}

static bool waits_for(const gs_cl_plan *plan, cl_event event)
{
    return gs_cl_lists_event(plan->wait_count, plan->waits, event);
}

static void note_rivals(gs_cl_check *check, gs_cl_use *use)
{
    for (gs_cl_item *item = check->items; item < check->items + check->count; item++) {
        if (item->object == use->guarded && item->suspect.is_writer) {
            gs_cl_add_rival(&item->suspect, use->suspect.kernel);
            gs_cl_add_rival(&use->suspect, item->suspect.kernel);
        } else if (item->object == use->guarded) {
            item->suspect = use->suspect;
        }
    }
}

/* Returns a reference to a check that the launch must wait for, or NULL. The launch never waits for a kernel that the
 * program has not ordered before it, since the two may need to run concurrently. */
static gs_cl_check *find_predecessor(gs_cl_plan *plan, gs_cl_use *use)
{
    gs_cl_check *check = use->guarded->last_check;
    if (!check || !use->suspect.is_writer || (check->queue == plan->queue && plan->queue->is_in_order))
        return NULL;
    bool is_ordered = check->was_idle || waits_for(plan, check->follows);
    if (is_ordered && (check->is_adjacent || !gs_cl_has_open_user_events())) {
        check->references++;
        return check;
    }
    note_rivals(check, use);
    check->context->has_overlaps = true;
    if (check->items_on_device < check->count - check->has_report)
        plan->gap = GS_CL_GAP_OVERLAP;
    return NULL;
}

static bool is_armed_for(const gs_cl_plan *plan, const gs_cl_object *object)
{
    return object->is_armed || object->armed_on == plan->queue->serial;
}

static void settle_first_locked(const gs_cl_plan *plan, gs_cl_queue *queue)
{
    queue->context->has_overlaps |=
        queue != plan->queue && !gs_cl_queue_is_idle_locked(queue) && !waits_for(plan, queue->last_event);
    queue->holds++;
    gs_cl_unlock();
    gs_cl_settle(queue, GS_SETTLE_ANY_TIME);
    gs_cl_lock();
    gs_cl_queue_drop_locked(queue);
}

/* Another queue has enqueued the fill of these zones. A second fill could erase what that queue's kernel wrote, so the
 * launch waits for the first. If that could deadlock, because the other queue's earlier kernels may wait for this one,
 * the object goes unguarded. */
static void follow_arming_locked(gs_cl_plan *plan, gs_cl_use *use, bool is_ordered)
{
    gs_cl_object *object = use->guarded;
    cl_event arming = object->arming;
    bool may_wait = is_ordered || object->is_arming_prompt;
    gs_cl_unlock();
    use->follows_arming = may_wait ? gs_cl_plan_add_wait(plan, arming) : gs_cl_has_ended(arming);
    gs_cl_lock();
    if (use->follows_arming)
        return;
    if (use->suspect.is_writer)
        plan->gap = GS_CL_GAP_OVERLAP;
    gs_cl_note_unchecked_locked(use, object);
    use->guarded = NULL;
}

static void order_locked(gs_cl_plan *plan, gs_cl_use *use)
{
    gs_cl_object *object = use->guarded;
    if (must_settle_first(plan, use))
        settle_first_locked(plan, object->deferred_on);
    /* A reader's check could come first, and take the blame for what the other queue's kernel wrote. */
    if (!use->suspect.is_writer && object->last_check && object->last_check->queue != plan->queue) {
        use->guarded = NULL;
        return;
    }
    gs_cl_check *predecessor = find_predecessor(plan, use);
    if (predecessor) {
        gs_cl_unlock();
        gs_cl_plan_add_wait(plan, predecessor->done);
        gs_cl_check_unrefer(predecessor);
        gs_cl_lock();
    }
    if (object->arming && !is_armed_for(plan, object))
        follow_arming_locked(plan, use, predecessor != NULL);
}

void gs_cl_guard_order(gs_cl_plan *plan)
{
    gs_cl_lock();
    for (gs_cl_use *use = plan->uses; use < plan->uses + plan->count; use++)
        if (use->guarded)
            order_locked(plan, use);
    gs_cl_unlock();
}

static void arm(const gs_cl_plan *plan, gs_cl_object *object, gs_cl_chain *chain)
{
    gs_cl_zones_enqueue_fill(&object->zones, chain, true);
    if (chain->has_failed)
        return;
    gs_cl.clFlush(chain->queue);
    bool keeps_event = !gs_cl_has_open_user_events() && gs_cl.clRetainEvent(chain->last) == CL_SUCCESS;
    gs_cl_lock();
    bool is_kept = keeps_event && !object->arming;
    if (is_kept) {
        object->arming = chain->last;
        object->is_arming_prompt = !plan->queue->is_in_order || gs_cl_queue_is_idle_locked(plan->queue);
    }
    if (plan->queue->is_in_order)
        object->armed_on = plan->queue->serial;
    gs_cl_unlock();
    if (keeps_event && !is_kept)
        gs_cl.clReleaseEvent(chain->last);
}

bool gs_cl_guard_arm(gs_cl_plan *plan)
{
    /* The fill does not wait for the program's events: if the driver refuses the launch, they may never complete. */
    gs_cl_chain chain = {.queue = plan->queue->handle,
                         .is_in_order = plan->queue->is_in_order,
                         .wait_count = plan->wait_count - plan->program_wait_count,
                         .waits = plan->own_waits ? plan->own_waits + plan->program_wait_count : NULL};
    gs_cl_lock();
    for (gs_cl_use *use = plan->uses; use < plan->uses + plan->count; use++) {
        gs_cl_object *object = use->guarded;
        if (!object || (!object->must_refill && (is_armed_for(plan, object) || use->follows_arming)))
            continue;
        object->must_refill = false;
        object->was_filled = true;
        gs_cl_unlock();
        arm(plan, object, &chain);
        gs_cl_lock();
    }
    gs_cl_unlock();
    bool is_armed = !chain.has_failed && (!chain.last || chain.is_in_order || gs_cl_plan_add_wait(plan, chain.last));
    gs_cl_chain_release(&chain);
    return is_armed;
}

/* Returns whether there is anything to compare. */
static bool defer_uses_locked(const gs_cl_plan *plan)
{
    bool has_listed = plan->report != NULL;
    if (plan->report)
        gs_cl_defer_locked(plan->queue, plan->report, (gs_cl_suspect){0});
    for (const gs_cl_use *use = plan->uses; use < plan->uses + plan->count; use++) {
        if (!use->guarded)
            continue;
        gs_cl_queue *queue = use->guarded->deferred_on ? use->guarded->deferred_on : plan->queue;
        gs_cl_defer_locked(queue, use->guarded, use->suspect);
        has_listed |= queue == plan->queue;
    }
    return has_listed;
}

static void finish_in_order(const gs_cl_plan *plan, cl_event event, gs_cl_tally counted)
{
    gs_cl_queue *queue = plan->queue;
    gs_cl_lock();
    queue->launches++;
    gs_cl_queue_note_busy_locked(queue);
    queue->last_event = event;
    bool has_listed = defer_uses_locked(plan);
    if (has_listed) {
        queue->deferred_launches.guarded += counted.guarded;
        queue->deferred_launches.exact += counted.exact;
        gs_cl_list_key(&queue->deferred_keys, plan->key);
        queue->has_new_launch |= plan->is_new;
    }
    bool settles = has_listed && (plan->is_first || gs_cl_is_check_due_locked(queue));
    gs_cl_unlock();
    if (!has_listed)
        gs_count_compared(counted.guarded);
    if (settles)
        gs_cl_settle(queue, GS_SETTLE_AFTER_LAUNCH);
}

/* An object that is only read is checked only on the first launch from a place. Its check may overlap a writer, whose
 * damage would then be blamed on the reader. */
static bool is_checked_out_of_order(const gs_cl_plan *plan, const gs_cl_use *use)
{
    const gs_cl_object *object = use->guarded;
    return object && (use->suspect.is_writer || (plan->is_first && !object->last_check && !object->deferred_on));
}

static void finish_out_of_order(const gs_cl_plan *plan, gs_cl_chain *chain, cl_event event, gs_cl_tally counted)
{
    gs_cl_lock();
    plan->queue->launches++;
    gs_cl_queue_note_busy_locked(plan->queue);
    size_t count = plan->report != NULL;
    for (size_t i = 0; i < plan->count; i++)
        count += is_checked_out_of_order(plan, &plan->uses[i]);
    gs_cl_check *check = count ? gs_cl_check_new_locked(plan->queue, count) : NULL;
    for (const gs_cl_use *use = plan->uses; check && use < plan->uses + plan->count; use++) {
        if (is_checked_out_of_order(plan, use)) {
            use->guarded->pins++;
            gs_cl_check_add_locked(check, use->guarded, use->suspect);
        }
    }
    if (check && plan->report) {
        plan->report->pins++;
        gs_cl_check_add_locked(check, plan->report, (gs_cl_suspect){0});
    }
    gs_cl_unlock();
    if (!count)
        gs_count_compared(counted.guarded);
    if (!check)
        return;
    check->launches = counted;
    gs_cl_list_key(&check->keys, plan->key);
    check->follows = event;
    check->is_adjacent = true;
    gs_cl_check_enqueue(check, chain);
    gs_cl.clFlush(plan->queue->handle);
    gs_cl_checks_watch(plan->queue);
}

static gs_cl_tally count_launch(const gs_cl_plan *plan)
{
    gs_cl_kernel *kernel = plan->kernel;
    if (plan->omission) {
        gs_count_launch(GS_WAY_UNCHECKED);
        gs_stats_count(kernel->signature->name, GS_WAY_UNCHECKED, false);
        gs_cl_send_own_gap((gs_gap_event){.reason = plan->omission, .way = GS_WAY_UNCHECKED}, kernel->signature);
        return (gs_cl_tally){0};
    }
    if (plan->report) {
        gs_count_launch(GS_WAY_GUARDED);
        gs_stats_count(kernel->signature->name, GS_WAY_CHECKED, false);
        if (kernel->checked.is_partial)
            gs_cl_send_gap(GS_CL_GAP_LOST_POINTER, kernel->signature);
        if (plan->has_unknown_memory)
            gs_cl_send_gap(GS_CL_GAP_UNKNOWN_SIZE, kernel->signature);
        return (gs_cl_tally){.exact = 1};
    }
    bool is_guarded = plan->gap == GS_CL_NO_GAP && !plan->has_freed;
    gs_count_launch(is_guarded ? GS_WAY_GUARDED : GS_WAY_UNCHECKED);
    gs_stats_count(kernel->signature->name, is_guarded ? GS_WAY_GUARDED : GS_WAY_UNCHECKED, false);
    if (plan->gap != GS_CL_NO_GAP)
        gs_cl_send_gap(plan->gap, kernel->signature);
    if (plan->hindrance != GS_CL_NO_GAP)
        gs_cl_send_gap(plan->hindrance, kernel->signature);
    else if (gs_sender_settings()->rewrite_kernels)
        gs_cl_checked_explain(&kernel->checked, kernel->signature);
    return (gs_cl_tally){.guarded = is_guarded};
}

void gs_cl_guard_finish(gs_cl_plan *plan, gs_cl_chain *chain, cl_event event)
{
    if (plan->queue->is_in_order)
        finish_in_order(plan, event, count_launch(plan));
    else
        finish_out_of_order(plan, chain, event, count_launch(plan));
}
