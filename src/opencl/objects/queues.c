#include "opencl/objects/queues.h"

#include <sched.h>
#include <stdlib.h>

#include "base/map.h"
#include "opencl/objects/objects.h"

static gs_map by_handle;
static gs_cl_queue *queues, *busy_queues;
static uint64_t last_serial;

gs_cl_queue *gs_cl_queue_find_locked(cl_command_queue handle)
{
    return gs_map_get(&by_handle, gs_cl_key(handle));
}

static gs_cl_queue *describe(cl_command_queue handle)
{
    cl_context context_handle = NULL;
    cl_device_id device = NULL;
    cl_command_queue_properties properties = 0;
    if (!GS_CL_ASK(clGetCommandQueueInfo, handle, CL_QUEUE_CONTEXT, &context_handle) ||
        !GS_CL_ASK(clGetCommandQueueInfo, handle, CL_QUEUE_DEVICE, &device) ||
        !GS_CL_ASK(clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES, &properties))
        return NULL;
    gs_cl_queue *queue = malloc(sizeof *queue);
    gs_cl_context *context = queue ? gs_cl_context_hold(context_handle, false) : NULL;
    if (!context) {
        free(queue);
        return NULL;
    }
    *queue = (gs_cl_queue){.handle = handle,
                           .context = context,
                           .device = device,
                           .is_in_order = !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
                           .program_references = 1,
                           .holds = 1};
    return queue;
}

gs_cl_queue *gs_cl_queue_of(cl_command_queue handle)
{
    gs_cl_lock();
    gs_cl_queue *queue = gs_cl_queue_find_locked(handle);
    gs_cl_unlock();
    gs_cl_queue *fresh = queue || !handle ? NULL : describe(handle);
    if (!fresh)
        return queue;

    gs_cl_lock();
    queue = gs_cl_queue_find_locked(handle);
    if (!queue && gs_map_put(&by_handle, gs_cl_key(handle), fresh)) {
        queue = fresh;
        queue->serial = ++last_serial;
        queue->context->queue_count++;
        queue->next = queues;
        queues = queue;
    } else {
        gs_cl_context_drop_locked(fresh->context);
        free(fresh);
    }
    gs_cl_unlock();
    return queue;
}

void gs_cl_queue_retire(gs_cl_queue *queue)
{
    gs_cl_lock();
    while (queue->borrowers) {
        gs_cl_unlock();
        sched_yield();
        gs_cl_lock();
    }
    gs_map_remove(&by_handle, gs_cl_key(queue->handle));
    queue->context->queue_count--;
    gs_cl_object_unpin_locked(atomic_exchange(&queue->report, NULL));
    /* Each check holds the context itself. A callback that is still due must not keep it. */
    gs_cl_context_drop_locked(queue->context);
    gs_cl_queue_drop_locked(queue);
    gs_cl_unlock();
}

static bool is_busy_locked(const gs_cl_queue *queue)
{
    return !gs_cl_queue_is_idle_locked(queue) || queue->deferred || queue->oldest_check || queue->is_collecting;
}

static void unlist_idle_locked(void)
{
    for (gs_cl_queue **link = &busy_queues, *queue; (queue = *link);) {
        queue->is_listed_as_busy = queue->holds && (queue->visitors || is_busy_locked(queue));
        if (queue->is_listed_as_busy)
            link = &queue->next_busy;
        else
            *link = queue->next_busy;
    }
}

void gs_cl_queue_drop_locked(gs_cl_queue *queue)
{
    if (--queue->holds)
        return;
    if (queue->is_listed_as_busy)
        unlist_idle_locked();
    gs_cl_queue **link = &queues;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    free(queue);
}

void gs_cl_queue_note_launch(gs_cl_queue *queue, cl_event event)
{
    gs_cl_lock();
    queue->launches++;
    gs_cl_queue_note_busy_locked(queue);
    queue->last_event = queue->is_in_order ? event : NULL;
    gs_cl_unlock();
}

void gs_cl_queue_note_busy_locked(gs_cl_queue *queue)
{
    if (queue->is_listed_as_busy)
        return;
    queue->is_listed_as_busy = true;
    queue->next_busy = busy_queues;
    busy_queues = queue;
}

void gs_cl_queue_note_polling(gs_cl_queue *queue)
{
    gs_cl_lock();
    queue->polling_launches = queue->launches;
    gs_cl_unlock();
}

bool gs_cl_queue_may_be_awaited(const gs_cl_queue *queue)
{
    bool may_be = false;
    gs_cl_lock();
    for (const gs_cl_queue *other = busy_queues; other && !may_be; other = other->next_busy)
        may_be = other->device == queue->device && other->polling_launches > other->finished_launches &&
                 (queue->context->queue_count > 1 || other != queue || !queue->is_in_order);
    gs_cl_unlock();
    return may_be;
}

static void visit_queues(bool only_if_busy, void (*visit)(gs_cl_queue *queue, void *context), void *context)
{
    gs_cl_lock();
    if (only_if_busy)
        unlist_idle_locked();
    gs_cl_queue *first = only_if_busy ? busy_queues : queues;
    if (first)
        first->visitors++;
    for (gs_cl_queue *queue = first, *next; queue; queue = next) {
        queue->holds++;
        gs_cl_unlock();
        visit(queue, context);
        gs_cl_lock();
        next = only_if_busy ? queue->next_busy : queue->next;
        /* Dropping one queue must not take the next off the list. */
        if (next)
            next->visitors++;
        queue->visitors--;
        gs_cl_queue_drop_locked(queue);
    }
    gs_cl_unlock();
}

void gs_cl_queues_visit(void (*visit)(gs_cl_queue *queue, void *context), void *context)
{
    visit_queues(false, visit, context);
}

void gs_cl_busy_queues_visit(void (*visit)(gs_cl_queue *queue, void *context), void *context)
{
    visit_queues(true, visit, context);
}
