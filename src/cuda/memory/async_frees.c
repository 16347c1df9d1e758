#include "cuda/memory/async_frees.h"

#include <stdlib.h>

#include "cuda/guard/guard.h"
#include "cuda/launch/async_free_races.h"
#include "cuda/memory/quarantine.h"
#include "cuda/objects/pools.h"
#include "runtime/lock.h"

/* Most frees end in the order of their calls, so a quick look gives up after a few that have not. */
enum { QUICK_LOOK = 4 };

typedef struct late_free {
    gs_object object; /* if it is untagged and not held, the driver's free is already queued */
    gs_stack_id stack;
    gs_context *context; /* the stream's, or NULL */
    CUevent event;
    TAILQ_ENTRY(late_free) queue;
} late_free;

static gs_mutex lock = GS_MUTEX(GS_RANK_ASYNC_FREES);
static TAILQ_HEAD(, late_free) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static atomic_uint waiting_count;
static _Atomic uint64_t held_bytes;

static bool is_tagged(const late_free *entry)
{
    return entry->object.kind == GS_OBJECT_TAGGED;
}

static void count(const late_free *entry, int change)
{
    waiting_count += (unsigned)change;
    if (entry->object.is_held)
        held_bytes += (uint64_t)change * entry->object.size_bytes;
}

static CUresult mark_stream(CUcontext context, CUstream stream, CUevent *event)
{
    gs_driver_scope scope = gs_driver_scope_enter(context);
    CUresult result = gs_driver.cuEventCreate(event, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS) {
        result = gs_driver.cuEventRecord(*event, stream);
        if (result != CUDA_SUCCESS)
            gs_driver.cuEventDestroy_v2(*event);
    }
    gs_driver_scope_leave(scope);
    return result;
}

/* Queues a tombstone, so that kernels after the free in the stream find it, and those before still find the object. */
static void bury_in_stream(const late_free *entry, CUstream stream)
{
    if (is_tagged(entry) && entry->context && entry->context->last_with_table)
        gs_table_bury_in_stream(&entry->context->table, entry->object.base, stream);
}

static void retire(const late_free *entry)
{
    if (gs_objects_retire_in_stream(&entry->object, entry->stack))
        gs_uses_forget(&entry->object);
}

static void enlist(late_free *entry)
{
    gs_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(&waiting, entry, queue);
    count(entry, 1);
    gs_mutex_unlock(&lock);
}

static CUresult free_in_stream(late_free *entry, CUcontext context, CUstream stream, bool needs_event)
{
    if (!is_tagged(entry) && !entry->object.is_held) {
        CUresult result = gs_driver.cuMemFreeAsync(entry->object.base, stream);
        if (result == CUDA_SUCCESS && needs_event && mark_stream(context, stream, &entry->event) != CUDA_SUCCESS)
            entry->event = NULL;
        return result;
    }
    bury_in_stream(entry, stream);
    return mark_stream(context, stream, &entry->event);
}

static bool can_hold(const gs_object *object, const gs_context *context)
{
    bool is_freed_in_streams = object->kind != GS_OBJECT_MANAGED && object->kind != GS_OBJECT_PINNED;
    return context && is_freed_in_streams && gs_quarantine_takes(object) && waiting_count < GS_QUARANTINE_OBJECTS &&
           held_bytes + object->size_bytes <= GS_QUARANTINE_BYTES;
}

CUresult gs_async_frees_add(gs_object *object, CUstream stream)
{
    CUcontext handle;
    CUresult result = gs_driver.cuStreamGetCtx(stream, &handle);
    if (result != CUDA_SUCCESS)
        return result;
    gs_async_frees_finish();
    gs_order_start();
    late_free *entry = malloc(sizeof *entry);
    if (!entry)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *entry = (late_free){*object, gs_stack_capture(), .context = gs_context_find(handle)};
    entry->object.is_held = can_hold(object, entry->context);
    /* Behind a wait that cannot be followed, work that is queued later may still come before the free. */
    bool lives_on = entry->object.is_given_up = gs_order_waits_unseen(stream);
    result = free_in_stream(entry, handle, stream, lives_on);
    if (result != CUDA_SUCCESS) {
        free(entry);
        return result;
    }
    gs_pools_note_free(object);
    gs_uses_note_free(&entry->object, &stream, entry->stack);
    if (lives_on && entry->event)
        gs_objects_update(&entry->object);
    else
        retire(entry);
    if (entry->event)
        enlist(entry);
    else
        free(entry);
    return CUDA_SUCCESS;
}

static void end(late_free *entry)
{
    const gs_object *object = &entry->object;
    retire(entry);
    gs_objects_end_in_stream(object);
    if (is_tagged(entry))
        gs_guard_free(object);
    else if (object->is_held)
        gs_quarantine_add_stream_ordered(entry->context, object);
}

static void dismiss(late_free *entry)
{
    TAILQ_REMOVE(&waiting, entry, queue);
    count(entry, -1);
    free(entry);
}

/* Passes the free to the driver in a temporary stream. The program's stream may be gone, and gpusan's own must never
 * wait for it. */
static bool hand_over(late_free *entry)
{
    CUstream stream;
    gs_driver_scope scope = gs_driver_scope_enter(entry->context->handle);
    bool has_stream = gs_driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS;
    bool waits = has_stream && gs_driver.cuStreamWaitEvent(stream, entry->event, 0) == CUDA_SUCCESS;
    if (waits) {
        count(entry, -1);
        entry->object.is_held = false;
        count(entry, 1);
        gs_quarantine_discharge(entry->object);
        gs_driver.cuMemFreeAsync(entry->object.base, stream);
    }
    if (has_stream)
        gs_driver.cuStreamDestroy_v2(stream);
    gs_driver_scope_leave(scope);
    return waits;
}

static bool sweep(bool is_thorough)
{
    if (!waiting_count)
        return false;
    bool made_room = false;
    unsigned unfinished = 0;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    gs_mutex_lock(&lock);
    for (late_free *entry = TAILQ_FIRST(&waiting), *next; entry && unfinished < QUICK_LOOK; entry = next) {
        next = TAILQ_NEXT(entry, queue);
        if (gs_driver.cuEventQuery(entry->event) == CUDA_SUCCESS) {
            gs_driver.cuEventDestroy_v2(entry->event);
            end(entry);
            dismiss(entry);
            made_room = true;
        } else if (!is_thorough) {
            unfinished++;
        } else if (entry->object.is_held) {
            made_room |= hand_over(entry);
        }
    }
    gs_mutex_unlock(&lock);
    gs_driver_scope_leave(scope);
    return made_room;
}

bool gs_async_frees_finish(void)
{
    return sweep(false);
}

bool gs_async_frees_release(void)
{
    return sweep(true);
}

void gs_async_frees_drop_context(const gs_context *context)
{
    gs_mutex_lock(&lock);
    for (late_free *entry = TAILQ_FIRST(&waiting), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, queue);
        bool has_lost_memory = entry->object.context == context;
        if (!has_lost_memory && entry->context != context)
            continue;
        if (!has_lost_memory) {
            end(entry);
        } else {
            retire(entry);
            gs_objects_end_in_stream(&entry->object);
            if (is_tagged(entry))
                gs_table_bury(entry->object.base);
            else if (entry->object.is_held)
                gs_quarantine_discharge(entry->object);
        }
        dismiss(entry);
    }
    gs_mutex_unlock(&lock);
}
