#include "cuda/notify.h"

#include <errno.h>
#include <string.h>

#include "events/sender.h"

void gs_notify_error(gs_error_event error, const gs_object *object, gs_stack_id stack)
{
    int saved_errno = errno;
    gs_arena arena = {0};
    if (error.call)
        error.call = gs_arena_strndup(&arena, error.call, strcspn(error.call, "_"));
    error.stack = gs_stack_resolve(stack, &arena);
    if (object) {
        error.has_object = true;
        error.object.has_size = true;
        error.object.size_bytes = object->size_bytes;
        error.object.base = object->base;
        error.object.allocated = gs_stack_resolve(object->allocated, &arena);
        error.object.freed = gs_stack_resolve(object->freed, &arena);
        error.has_offset = error.has_address;
        error.offset = (int64_t)(error.address - object->base);
    }
    gs_send(&(gs_event){.type = GS_EVENT_ERROR, .error = error});
    gs_arena_release(&arena);
    errno = saved_errno;
}

void gs_notify_gap(gs_gap_event gap)
{
    gs_send(&(gs_event){.type = GS_EVENT_GAP, .gap = gap});
}

void gs_notify_gap_once(atomic_bool *is_sent, gs_gap_event gap)
{
    if (!*is_sent && !atomic_exchange(is_sent, true))
        gs_notify_gap(gap);
}
