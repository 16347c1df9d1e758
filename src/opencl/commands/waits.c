#include "opencl/commands/waits.h"

#include "opencl/guard/deferral.h"

/* A check whose kernels have finished waits only for the device, which other queues may keep busy. */
enum { READY_LIMIT_MS = 2000 };

typedef struct {
    cl_uint count;
    const cl_event *events;
} event_list;

/* Visible zones are compared after the wait, at no cost. Checks of repeated launches can stay deferred until due. */
static bool settles_before_wait_locked(const gs_cl_queue *queue)
{
    return queue->deferred && !gs_cl_deferred_are_visible_locked(queue) &&
           (queue->has_new_launch || gs_has_listening_ancestor() || gs_cl_is_check_due_locked(queue));
}

gs_cl_wait gs_cl_before_wait(cl_command_queue handle)
{
    gs_cl_lock();
    gs_cl_queue *queue = gs_cl_is_checking() ? gs_cl_queue_find_locked(handle) : NULL;
    gs_cl_wait wait = {queue, queue ? queue->launches : 0};
    bool settles = queue && settles_before_wait_locked(queue);
    gs_cl_unlock();
    if (settles)
        gs_cl_settle(queue, GS_SETTLE_BEFORE_WAIT);
    return wait;
}

static void await_all_locked(const gs_cl_queue *queue)
{
    for (gs_cl_check *check = queue->oldest_check; check; check = check->next)
        check->is_awaited = true;
}

/* With launches from other threads in between, only what is finished is collected. */
static void note_finished(gs_cl_wait wait)
{
    gs_cl_queue *queue = wait.queue;
    gs_cl_lock();
    if (wait.launches > queue->finished_launches)
        queue->finished_launches = wait.launches;
    bool is_direct = queue->deferred && gs_cl_queue_is_idle_locked(queue) && gs_cl_deferred_are_visible_locked(queue);
    bool has_checks = queue->oldest_check || queue->is_collecting;
    gs_cl_unlock();
    if (has_checks) {
        gs_cl_checks_collect(queue);
        gs_cl_checks_await(queue, READY_LIMIT_MS);
    }
    if (is_direct)
        gs_cl_settle(queue, GS_SETTLE_ANY_TIME);
    gs_cl_objects_tidy();
}

cl_int gs_cl_after_finish(gs_cl_wait wait, cl_int result)
{
    if (wait.queue && result == CL_SUCCESS)
        note_finished(wait);
    else if (wait.queue)
        gs_cl_checks_collect(wait.queue);
    return result;
}

cl_int gs_cl_after_command(gs_cl_wait wait, cl_bool was_blocking, cl_int result)
{
    if (wait.queue && was_blocking && wait.queue->is_in_order)
        return gs_cl_after_finish(wait, result);
    if (wait.queue && was_blocking)
        gs_cl_checks_collect(wait.queue);
    return result;
}

static void settle_before_events(gs_cl_queue *queue, void *unused)
{
    (void)unused;
    gs_cl_lock();
    bool settles = settles_before_wait_locked(queue);
    gs_cl_unlock();
    if (settles)
        gs_cl_settle(queue, GS_SETTLE_TO_AWAIT);
}

void gs_cl_before_events(void)
{
    if (gs_cl_is_checking())
        gs_cl_busy_queues_visit(settle_before_events, NULL);
}

static void collect_after_events(gs_cl_queue *queue, void *context)
{
    const event_list *list = context;
    gs_cl_lock();
    for (gs_cl_check *check = queue->oldest_check; check; check = check->next)
        check->is_awaited |= gs_cl_lists_event(list->count, list->events, check->follows) &&
                             (check->is_adjacent || !gs_cl_has_open_user_events());
    bool has_ended = gs_cl_lists_event(list->count, list->events, queue->last_event);
    gs_cl_wait wait = {queue, has_ended ? queue->launches : 0};
    /* The wait may have been for an earlier launch, or for a later read, whose results the program now looks at. */
    bool settles = !has_ended && queue->deferred && queue->has_new_launch;
    gs_cl_unlock();
    if (settles)
        gs_cl_settle(queue, GS_SETTLE_ANY_TIME);
    note_finished(wait);
}

void gs_cl_after_events(cl_uint count, const cl_event *events)
{
    if (!gs_cl_is_checking())
        return;
    gs_cl_busy_queues_visit(collect_after_events, &(event_list){count, events});
    gs_cl_objects_tidy();
}

void gs_cl_drain(gs_cl_queue *queue, unsigned busy_limit_ms)
{
    gs_cl_settle(queue, GS_SETTLE_FOR_GOOD);
    gs_cl_lock();
    bool is_ready = gs_cl_queue_is_idle_locked(queue) && !gs_cl_has_open_user_events();
    if (is_ready || busy_limit_ms)
        await_all_locked(queue);
    gs_cl_unlock();
    gs_cl_checks_await(queue, is_ready ? READY_LIMIT_MS : busy_limit_ms);
}
