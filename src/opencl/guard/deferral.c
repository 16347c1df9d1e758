#include "opencl/guard/deferral.h"

#include "runtime/clock.h"

/* The device's part of a check is taken to be as long as the host's. */
enum { PAUSE_PER_COST = 200, SHORTEST_PAUSE_US = 5000, LONGEST_PAUSE_US = 100000 };

bool gs_cl_same_place(const gs_cl_suspect *a, const gs_cl_suspect *b)
{
    return a->kernel == b->kernel && a->stack == b->stack;
}

void gs_cl_defer_locked(gs_cl_queue *queue, gs_cl_object *object, gs_cl_suspect suspect)
{
    gs_cl_suspect *listed = &object->suspect;
    if (!object->deferred_on) {
        object->pins++;
        object->deferred_on = queue;
        object->next_deferred = queue->deferred;
        queue->deferred = object;
        queue->deferred_count++;
        queue->visible_count += object->zones.is_visible;
        *listed = suspect;
    } else if (!suspect.is_writer) {
        return;
    } else if (!listed->is_writer) {
        *listed = suspect;
    } else if (!gs_cl_same_place(listed, &suspect)) {
        gs_cl_add_rival(&suspect, listed->kernel);
        suspect.has_many_rivals |= listed->rival != NULL;
        *listed = suspect;
    } else if (listed->argument != suspect.argument && !listed->second_argument) {
        listed->second_argument = suspect.argument;
    }
}

bool gs_cl_deferred_are_visible_locked(const gs_cl_queue *queue)
{
    return queue->visible_count == queue->deferred_count;
}

bool gs_cl_is_check_due_locked(const gs_cl_queue *queue)
{
    return gs_now_us() >= queue->next_check_us;
}

static gs_cl_check *take_list_locked(gs_cl_queue *queue, gs_cl_occasion occasion)
{
    gs_cl_check *check = queue->deferred ? gs_cl_check_new_locked(queue, queue->deferred_count) : NULL;
    if (!check && occasion != GS_SETTLE_FOR_GOOD)
        return NULL;
    for (gs_cl_object *object = queue->deferred; object; object = object->next_deferred) {
        object->deferred_on = NULL;
        if (check)
            gs_cl_check_add_locked(check, object, object->suspect);
        else
            gs_cl_object_unpin_locked(object);
    }
    if (check) {
        check->launches = queue->deferred_launches;
        check->keys = queue->deferred_keys;
        check->follows = queue->last_event;
        check->is_adjacent = occasion == GS_SETTLE_AFTER_LAUNCH;
        check->was_idle = gs_cl_queue_is_idle_locked(queue);
        check->is_awaited = check->was_idle && !gs_cl_has_open_user_events();
    }
    queue->deferred = NULL;
    queue->deferred_count = queue->visible_count = 0;
    queue->deferred_launches = (gs_cl_tally){0};
    queue->deferred_keys.count = 0;
    queue->has_new_launch = false;
    return check;
}

/* Returns how long to put off the next check. */
static uint64_t enqueue(gs_cl_check *check, gs_cl_occasion occasion)
{
    gs_cl_queue *queue = check->queue;
    gs_cl_chain chain = {.queue = queue->handle, .is_in_order = true};
    uint64_t start_us = gs_now_us();
    gs_cl_check_enqueue(check, &chain);
    gs_cl_chain_release(&chain);
    if (occasion != GS_SETTLE_BEFORE_WAIT)
        gs_cl.clFlush(queue->handle);
    if (occasion == GS_SETTLE_ANY_TIME || occasion == GS_SETTLE_AFTER_LAUNCH)
        gs_cl_checks_watch(queue);
    uint64_t pause_us = SHORTEST_PAUSE_US + (gs_now_us() - start_us) * PAUSE_PER_COST;
    return pause_us < LONGEST_PAUSE_US ? pause_us : LONGEST_PAUSE_US;
}

void gs_cl_settle(gs_cl_queue *queue, gs_cl_occasion occasion)
{
    gs_cl_lock();
    bool is_direct = gs_cl_queue_is_idle_locked(queue) && gs_cl_deferred_are_visible_locked(queue);
    gs_cl_check *check = take_list_locked(queue, occasion);
    queue->borrowers += check != NULL;
    gs_cl_unlock();
    if (!check)
        return;
    uint64_t pause_us = LONGEST_PAUSE_US;
    if (is_direct)
        gs_cl_check_directly(check);
    else
        pause_us = enqueue(check, occasion);
    gs_cl_lock();
    queue->next_check_us = gs_now_us() + pause_us;
    queue->borrowers--;
    gs_cl_unlock();
}

void gs_cl_settle_object(gs_cl_object *object)
{
    gs_cl_lock();
    gs_cl_queue *queue = object->deferred_on;
    if (queue)
        queue->holds++;
    gs_cl_unlock();
    if (!queue)
        return;
    gs_cl_settle(queue, GS_SETTLE_ANY_TIME);
    gs_cl_lock();
    gs_cl_queue_drop_locked(queue);
    gs_cl_unlock();
}
