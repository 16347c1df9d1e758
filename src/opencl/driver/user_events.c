#include "opencl/driver/user_events.h"

#include <stdatomic.h>

enum { MAX_HELD_EVENTS = 1 << 14 };

static atomic_long open_count;
static atomic_bool has_cancelled;

static struct {
    cl_event events[MAX_HELD_EVENTS]; /* a ring */
    size_t oldest, end;
} held;

static cl_event take_oldest_locked(void)
{
    return held.oldest < held.end ? held.events[held.oldest++ % MAX_HELD_EVENTS] : NULL;
}

static void release_unless_cancellable(void)
{
    while (!open_count) {
        gs_cl_lock();
        cl_event event = take_oldest_locked();
        gs_cl_unlock();
        if (!event)
            return;
        gs_cl.clReleaseEvent(event);
    }
}

void gs_cl_hold_while_cancellable(cl_event event)
{
    if (!event || !open_count || gs_cl.clRetainEvent(event) != CL_SUCCESS)
        return;
    gs_cl_lock();
    cl_event surplus = held.end - held.oldest == MAX_HELD_EVENTS ? take_oldest_locked() : NULL;
    held.events[held.end++ % MAX_HELD_EVENTS] = event;
    gs_cl_unlock();
    if (surplus)
        gs_cl.clReleaseEvent(surplus);
    release_unless_cancellable();
}

void gs_cl_note_user_event_made(void)
{
    open_count++;
}

void gs_cl_note_cancellation(void)
{
    has_cancelled = true;
}

void gs_cl_note_user_event_set(void)
{
    open_count--;
    if (gs_cl_is_checking())
        release_unless_cancellable();
}

bool gs_cl_has_open_user_events(void)
{
    return open_count != 0;
}

bool gs_cl_has_cancelled_commands(void)
{
    return has_cancelled;
}
