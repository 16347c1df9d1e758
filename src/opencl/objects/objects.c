#include "opencl/objects/objects.h"

#include <stdlib.h>

#include "clc/abi.h"
#include "opencl/driver/own_objects.h"

enum { MAX_OBJECTS_WITH_ZONES = GS_CLC_TABLE_BLOCKS, MAX_BOUNCE_BYTES = 256 << 20 };

static _Atomic(gs_cl_object *) unpinned;
static atomic_size_t objects_with_zones, bounce_bytes;

static bool claim(atomic_size_t *total, size_t amount, size_t limit)
{
    if (amount > limit)
        return false;
    if (atomic_fetch_add(total, amount) + amount <= limit)
        return true;
    *total -= amount;
    return false;
}

bool gs_cl_claim_zones(void)
{
    return claim(&objects_with_zones, 1, MAX_OBJECTS_WITH_ZONES);
}

void gs_cl_unclaim_zones(void)
{
    objects_with_zones--;
}

bool gs_cl_claim_bounce(size_t size_bytes)
{
    return claim(&bounce_bytes, size_bytes, MAX_BOUNCE_BYTES);
}

void gs_cl_unclaim_bounce(size_t size_bytes)
{
    bounce_bytes -= size_bytes;
}

gs_cl_object *gs_cl_object_new(gs_cl_kind kind, gs_cl_context *context, size_t size_bytes)
{
    gs_cl_object *object = malloc(sizeof *object);
    if (object)
        *object =
            (gs_cl_object){.kind = kind, .context = context, .size_bytes = size_bytes, .references = 1, .pins = 1};
    else
        gs_cl_context_drop(context);
    return object;
}

void gs_cl_object_unrefer_locked(gs_cl_object *object)
{
    if (!object || --object->references)
        return;
    free(object->sent_counts);
    free(object);
}

void gs_cl_object_unrefer(gs_cl_object *object)
{
    gs_cl_lock();
    gs_cl_object_unrefer_locked(object);
    gs_cl_unlock();
}

void gs_cl_object_unpin_locked(gs_cl_object *object)
{
    if (object && --object->pins == 0) {
        object->next_unpinned = unpinned;
        unpinned = object;
    }
}

void gs_cl_object_unpin(gs_cl_object *object)
{
    if (!object)
        return;
    gs_cl_lock();
    gs_cl_object_unpin_locked(object);
    gs_cl_unlock();
}

gs_cl_object *gs_cl_owner(gs_cl_object *object)
{
    while (object->parent)
        object = object->parent;
    return object;
}

size_t gs_cl_origin_in_owner(const gs_cl_object *object)
{
    size_t origin_bytes = 0;
    for (; object; object = object->parent)
        origin_bytes += object->origin_bytes;
    return origin_bytes;
}

static void release_storage(const gs_cl_object *object)
{
    if (object->is_bounce_buffer && object->handle) {
        gs_cl_release_own_buffer(object->handle);
        gs_cl_unclaim_bounce(object->size_bytes);
    }
    if (object->kind == GS_CL_REPORT)
        gs_cl_release_own_buffer(object->handle);
    gs_cl_release_own_buffer(object->zones.whole);
    if (object->extent.base) {
        void *block = (void *)(uintptr_t)object->extent.base;
        gs_cl_disown(block);
        gs_cl.clSVMFree(object->context->handle, block);
    }
    if (object->has_zones)
        gs_cl_unclaim_zones();
    if (object->arming)
        gs_cl.clReleaseEvent(object->arming);
    if (object->table_write)
        gs_cl.clReleaseEvent(object->table_write);
    gs_cl_release_own_buffer(object->bounce.snapshot);
    if (object->bounce.last_use)
        gs_cl.clReleaseEvent(object->bounce.last_use);
}

void gs_cl_objects_tidy(void)
{
    while (unpinned) {
        gs_cl_lock();
        gs_cl_object *object = unpinned;
        if (object)
            unpinned = object->next_unpinned;
        gs_cl_unlock();
        if (!object)
            break;
        release_storage(object);
        gs_cl_lock();
        gs_cl_object_unpin_locked(object->bounce.buffer);
        gs_cl_object_unpin_locked(object->parent);
        gs_cl_context_drop_locked(object->context);
        gs_cl_object_unrefer_locked(object);
        gs_cl_unlock();
    }
    gs_cl_contexts_tidy();
}
