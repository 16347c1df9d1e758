#include "cuda/memory/quarantine.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "events/sender.h"
#include "runtime/lock.h"

/* Reserving only addresses still has a cost: this many count as one byte of the quarantine. */
enum { ADDRESSES_PER_BYTE = 4096 };

typedef struct gs_held {
    gs_object object;
    bool is_only_addresses;
    CUstream stream; /* that it was freed in, if a pool's; only for comparing */
    struct gs_held *next;
} held;

static gs_mutex lock = GS_MUTEX(GS_RANK_QUARANTINE);

static uint64_t weight_of(const held *entry)
{
    return entry->object.size_bytes / (entry->is_only_addresses ? ADDRESSES_PER_BYTE : 1);
}

bool gs_quarantine_takes(const gs_object *object)
{
    bool is_drivers = object->kind == GS_OBJECT_PADDED || object->kind == GS_OBJECT_PITCHED ||
                      object->kind == GS_OBJECT_MANAGED || object->kind == GS_OBJECT_PINNED ||
                      object->kind == GS_OBJECT_STREAM_ORDERED;
    return is_drivers && object->size_bytes <= GS_QUARANTINE_BYTES && !gs_sender_settings()->records;
}

void gs_quarantine_discharge(gs_object object)
{
    object.is_held = false;
    gs_objects_update(&object);
}

typedef struct {
    const gs_context *context; /* NULL if it is gone, and took its memory along. Pools outlive it */
    bool may_wait;
    const CUstream *present; /* the stream of the program's present call, or NULL */
} route;

/* A pool is much quicker to hand memory out again in the stream that freed it. */
static CUstream stream_for(const held *entry, route way)
{
    return way.present && *way.present == entry->stream ? entry->stream : way.context->stream;
}

static void give_back(const held *entry, route way)
{
    const gs_context *context = way.context;
    const gs_object *object = &entry->object;
    gs_quarantine_discharge(*object);
    gs_driver_scope scope = gs_driver_scope_enter(context ? context->handle : NULL);
    if (entry->is_only_addresses)
        munmap((void *)(uintptr_t)object->base, object->size_bytes);
    else if (context && !way.may_wait)
        gs_driver.cuMemFreeAsync(object->base, stream_for(entry, way));
    else if (context && object->kind == GS_OBJECT_PINNED)
        gs_driver.cuMemFreeHost((void *)(uintptr_t)object->base);
    else if (context || object->kind == GS_OBJECT_STREAM_ORDERED)
        gs_driver.cuMemFree_v2(object->base);
    gs_driver_scope_leave(scope);
}

static held *take_excess(gs_quarantine_queue *from, uint32_t most_objects)
{
    gs_mutex_lock(&lock);
    held *entry = from->count > most_objects || from->weight_bytes > GS_QUARANTINE_BYTES ? from->oldest : NULL;
    if (entry) {
        from->oldest = entry->next;
        from->count--;
        from->weight_bytes -= weight_of(entry);
    }
    gs_mutex_unlock(&lock);
    return entry;
}

static bool shrink(gs_quarantine_queue *from, uint32_t most_objects, route way)
{
    bool had_any = false;
    for (held *entry; (entry = take_excess(from, most_objects)); had_any = true) {
        give_back(entry, way);
        free(entry);
    }
    return had_any;
}

static void add(gs_quarantine_queue *to, held added, route way)
{
    held *entry = malloc(sizeof *entry);
    if (!entry) {
        give_back(&added, way);
        return;
    }
    *entry = added;
    gs_mutex_lock(&lock);
    *(to->count++ ? &to->newest->next : &to->oldest) = entry;
    to->newest = entry;
    to->weight_bytes += weight_of(entry);
    gs_mutex_unlock(&lock);
    shrink(to, GS_QUARANTINE_OBJECTS, way);
}

void gs_quarantine_add(gs_context *context, const gs_object *object)
{
    add(&context->visited.quarantine, (held){.object = *object}, (route){context, .may_wait = true});
}

void gs_quarantine_add_stream_ordered(gs_context *context, const gs_object *object, CUstream stream,
                                      const CUstream *present)
{
    add(&context->visited.stream_ordered_quarantine, (held){*object, .stream = stream},
        (route){context, .present = present});
}

void gs_quarantine_add_addresses(gs_context *context, const gs_object *object)
{
    struct rlimit limit;
    if (gs_sender_settings()->records || getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
        return;
    void *wanted = (void *)(uintptr_t)object->base;
    void *taken = mmap(wanted, object->size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (taken != wanted) {
        if (taken != MAP_FAILED)
            munmap(taken, object->size_bytes);
        return;
    }
    held entry = {*object, .is_only_addresses = true};
    entry.object.is_held = true;
    gs_objects_update(&entry.object);
    add(&context->visited.quarantine, entry, (route){context, .may_wait = true});
}

bool gs_quarantine_release(gs_context *context)
{
    return shrink(&context->visited.quarantine, 0, (route){context, .may_wait = true});
}

bool gs_quarantine_release_stream_ordered(gs_context *context, bool lets_pools_shrink)
{
    bool had_any = shrink(&context->visited.stream_ordered_quarantine, 0, (route){context, .may_wait = false});
    if (had_any && lets_pools_shrink) {
        gs_driver_scope scope = gs_driver_scope_enter(context->handle);
        gs_driver.cuStreamSynchronize(context->stream);
        gs_driver_scope_leave(scope);
    }
    return had_any;
}

uint64_t gs_quarantine_device_bytes(const gs_context *context)
{
    uint64_t bytes = 0;
    gs_mutex_lock(&lock);
    for (const held *entry = context->visited.quarantine.oldest; entry; entry = entry->next)
        if (!entry->is_only_addresses &&
            (entry->object.kind == GS_OBJECT_PADDED || entry->object.kind == GS_OBJECT_PITCHED))
            bytes += entry->object.size_bytes;
    gs_mutex_unlock(&lock);
    return bytes;
}

void gs_quarantine_drop_context(gs_context *context)
{
    shrink(&context->visited.quarantine, 0, (route){NULL, .may_wait = true});
    shrink(&context->visited.stream_ordered_quarantine, 0, (route){NULL, .may_wait = true});
}
