/* An event tells when a stream has reached a free. Recording and asking about one costs more than the free itself, so
 * small frees in one stream form a batch, which stays open until one event is recorded after them all. */
#include "cuda/memory/async_frees.h"

#include <stdlib.h>

#include "cuda/guard/guard.h"
#include "cuda/launch/async_free_races.h"
#include "cuda/memory/quarantine.h"
#include "cuda/objects/pools.h"
#include "runtime/lock.h"

/* Most frees end in the order of their calls, so a quick look gives up after a few that have not. */
enum { QUICK_LOOK = 4 };
enum { OPEN_BATCHES = 8, BATCH_FREES = 64, BATCH_BYTES = 1 << 20 };

typedef struct {
    gs_object object; /* if it is untagged and not held, the driver's free is already queued */
    gs_stack_id stack;
} late_free;

/* If it has several frees, all are of held objects from pools. */
typedef struct batch {
    gs_context *context; /* the stream's, or NULL */
    CUstream stream;     /* valid while it is open */
    CUevent event;       /* NULL while it is open, or if its context has died */
    uint64_t held_bytes;
    unsigned count;
    TAILQ_ENTRY(batch) queue;
    late_free frees[];
} batch;

static gs_mutex lock = GS_MUTEX(GS_RANK_ASYNC_FREES);
static TAILQ_HEAD(, batch) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static batch *open_batches[OPEN_BATCHES];
static atomic_uint waiting_count; /* of frees, those of open batches too */
static _Atomic uint64_t held_bytes;
static int open_captures; /* using a stream that the program has not just named could break them */

static bool is_tagged(const late_free *entry)
{
    return entry->object.kind == GS_OBJECT_TAGGED;
}

static batch *make_batch(gs_context *context, CUstream stream, unsigned capacity)
{
    batch *made = malloc(sizeof *made + capacity * sizeof *made->frees);
    if (made)
        *made = (batch){context, .stream = stream};
    return made;
}

static void add_to(batch *frees, const late_free *entry)
{
    uint64_t bytes = entry->object.is_held ? entry->object.size_bytes : 0;
    frees->frees[frees->count++] = *entry;
    frees->held_bytes += bytes;
    held_bytes += bytes;
    waiting_count++;
}

static bool is_full(const batch *frees)
{
    return frees->count == BATCH_FREES || frees->held_bytes >= BATCH_BYTES;
}

static void dismiss(batch *frees)
{
    waiting_count -= frees->count;
    held_bytes -= frees->held_bytes;
    free(frees);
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
    if (result != CUDA_SUCCESS)
        *event = NULL;
    gs_driver_scope_leave(scope);
    return result;
}

static void enlist(batch *frees)
{
    gs_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(&waiting, frees, queue);
    gs_mutex_unlock(&lock);
}

/* An event in the legacy stream would put the blocking streams in an order that the program has not asked for. */
static void close_all_but_legacy(void)
{
    for (batch **open = open_batches; open < open_batches + OPEN_BATCHES; open++) {
        if (!*open || gs_is_legacy_stream((*open)->stream))
            continue;
        mark_stream((*open)->context->handle, (*open)->stream, &(*open)->event);
        TAILQ_INSERT_TAIL(&waiting, *open, queue);
        *open = NULL;
    }
}

/* Returns the place of the stream's open batch, or else a vacant one, or NULL. */
static batch **place_for(const gs_context *context, CUstream stream)
{
    batch **vacant = NULL;
    for (batch **open = open_batches; open < open_batches + OPEN_BATCHES; open++) {
        if (!*open)
            vacant = open;
        else if (gs_is_legacy_stream(stream) ? gs_is_legacy_stream((*open)->stream) && (*open)->context == context
                                             : (*open)->stream == stream)
            return open;
    }
    return vacant;
}

/* Queues a tombstone, so that kernels after the free in the stream find it, and those before still find the object. */
static void bury_in_stream(const late_free *entry, const batch *own)
{
    if (is_tagged(entry) && own->context && own->context->last_with_table)
        gs_table_bury_in_stream(&own->context->table, entry->object.base, own->stream);
}

static void retire(const late_free *entry)
{
    if (gs_objects_retire_in_stream(&entry->object, entry->stack))
        gs_uses_forget(&entry->object);
}

static void note_free(const late_free *entry, CUstream stream, bool lives_on)
{
    gs_pools_note_free(&entry->object);
    gs_uses_note_free(&entry->object, &stream, entry->stack);
    if (lives_on)
        gs_objects_update(&entry->object);
    else
        retire(entry);
}

/* Returns false, having done nothing, if the free needs an event of its own. */
static bool free_in_batch(const late_free *entry, gs_context *context, CUstream stream)
{
    const gs_object *object = &entry->object;
    if (!object->is_held || object->kind != GS_OBJECT_STREAM_ORDERED || object->is_given_up ||
        object->size_bytes >= BATCH_BYTES || stream == CU_STREAM_PER_THREAD)
        return false;
    gs_mutex_lock(&lock);
    batch **open = open_captures ? NULL : place_for(context, stream);
    bool has_batch = open && (*open ? !is_full(*open) : (*open = make_batch(context, stream, BATCH_FREES)) != NULL);
    bool has_filled = false;
    if (has_batch) {
        note_free(entry, stream, false);
        add_to(*open, entry);
        has_filled = is_full(*open);
    }
    gs_mutex_unlock(&lock);
    if (has_filled)
        gs_async_frees_close(stream);
    return has_batch;
}

static CUresult queue_free(const late_free *entry, batch *own, CUcontext context)
{
    if (!is_tagged(entry) && !entry->object.is_held) {
        CUresult result = gs_driver.cuMemFreeAsync(entry->object.base, own->stream);
        if (result == CUDA_SUCCESS && entry->object.is_given_up)
            mark_stream(context, own->stream, &own->event);
        return result;
    }
    bury_in_stream(entry, own);
    return mark_stream(context, own->stream, &own->event);
}

static CUresult free_alone(const late_free *entry, CUcontext context, CUstream stream)
{
    batch *own = make_batch(gs_context_find(context), stream, 1);
    CUresult result = own ? queue_free(entry, own, context) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS)
        note_free(entry, stream, entry->object.is_given_up && own->event);
    if (result != CUDA_SUCCESS || !own->event) {
        free(own);
        return result;
    }
    add_to(own, entry);
    enlist(own);
    return CUDA_SUCCESS;
}

static void end(const late_free *entry, const batch *from, const CUstream *present)
{
    const gs_object *object = &entry->object;
    if (object->is_given_up)
        retire(entry);
    gs_objects_end_in_stream(object);
    if (is_tagged(entry))
        gs_guard_free(object);
    else if (object->is_held)
        gs_quarantine_add_stream_ordered(from->context, object, from->stream, present);
}

/* `full` is NULL, or the batch that the program's present free has filled. */
static void end_all(batch *frees, const batch *full)
{
    const CUstream *present = full && full->context == frees->context ? &full->stream : NULL;
    for (unsigned i = 0; i < frees->count; i++)
        end(&frees->frees[i], frees, present);
    dismiss(frees);
}

/* Passes the frees to the driver in a temporary stream. The program's stream may be gone, and gpusan's own must never
 * wait for it. */
static bool hand_over(batch *frees)
{
    CUstream stream;
    gs_driver_scope scope = gs_driver_scope_enter(frees->context->handle);
    bool has_stream = gs_driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS;
    bool waits = has_stream && gs_driver.cuStreamWaitEvent(stream, frees->event, 0) == CUDA_SUCCESS;
    for (unsigned i = 0; waits && i < frees->count; i++) {
        gs_object *object = &frees->frees[i].object;
        held_bytes -= object->size_bytes;
        frees->held_bytes -= object->size_bytes;
        object->is_held = false;
        gs_quarantine_discharge(*object);
        gs_driver.cuMemFreeAsync(object->base, stream);
    }
    if (has_stream)
        gs_driver.cuStreamDestroy_v2(stream);
    gs_driver_scope_leave(scope);
    return waits;
}

static bool end_in_idle_streams(void)
{
    bool had_any = false;
    for (batch **open = open_batches; !open_captures && open < open_batches + OPEN_BATCHES; open++) {
        if (!*open)
            continue;
        gs_driver_scope scope = gs_driver_scope_enter((*open)->context->handle);
        bool is_idle = gs_driver.cuStreamQuery((*open)->stream) == CUDA_SUCCESS;
        gs_driver_scope_leave(scope);
        if (is_idle) {
            end_all(*open, NULL);
            *open = NULL;
            had_any = true;
        }
    }
    return had_any;
}

typedef enum { CLOSED_BATCHES, ALL_BATCHES, THOROUGH } sweep_depth;

static bool sweep(sweep_depth depth, const batch *full)
{
    if (!waiting_count)
        return false;
    unsigned unfinished = 0;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    gs_mutex_lock(&lock);
    bool made_room = depth != CLOSED_BATCHES && end_in_idle_streams();
    if (depth == THOROUGH)
        close_all_but_legacy();
    for (batch *frees = TAILQ_FIRST(&waiting), *next; frees && unfinished < QUICK_LOOK; frees = next) {
        next = TAILQ_NEXT(frees, queue);
        if (!frees->event)
            continue;
        if (gs_driver.cuEventQuery(frees->event) == CUDA_SUCCESS) {
            gs_driver.cuEventDestroy_v2(frees->event);
            TAILQ_REMOVE(&waiting, frees, queue);
            end_all(frees, full);
            made_room = true;
        } else if (depth != THOROUGH) {
            unfinished++;
        } else if (frees->held_bytes) {
            made_room |= hand_over(frees);
        }
    }
    gs_mutex_unlock(&lock);
    gs_driver_scope_leave(scope);
    return made_room;
}

static bool can_hold(const gs_object *object, const gs_context *context)
{
    bool is_freed_in_streams = object->kind != GS_OBJECT_MANAGED && object->kind != GS_OBJECT_PINNED;
    if (!context || !is_freed_in_streams || !gs_quarantine_takes(object))
        return false;
    while (waiting_count >= GS_QUARANTINE_OBJECTS || held_bytes + object->size_bytes > GS_QUARANTINE_BYTES)
        if (!sweep(ALL_BATCHES, NULL))
            return false;
    return true;
}

CUresult gs_async_frees_add(const gs_object *object, CUstream stream)
{
    CUcontext handle;
    CUresult result = gs_driver.cuStreamGetCtx(stream, &handle);
    if (result != CUDA_SUCCESS)
        return result;
    gs_order_start();
    gs_context *context = gs_context_find(handle);
    late_free entry = {*object, gs_stack_capture()};
    entry.object.is_held = can_hold(object, context);
    /* Behind a wait that cannot be followed, work that is queued later may still come before the free. */
    entry.object.is_given_up = gs_order_waits_unseen(stream);
    if (free_in_batch(&entry, context, stream))
        return CUDA_SUCCESS;
    sweep(CLOSED_BATCHES, NULL);
    return free_alone(&entry, handle, stream);
}

void gs_async_frees_close(CUstream stream)
{
    if (!waiting_count)
        return;
    gs_context *context = gs_is_legacy_stream(stream) ? gs_context_current() : NULL;
    gs_mutex_lock(&lock);
    batch **open = place_for(context, stream);
    batch *closed = open ? *open : NULL;
    if (closed)
        *open = NULL;
    gs_mutex_unlock(&lock);
    if (!closed)
        return;
    sweep(CLOSED_BATCHES, is_full(closed) ? closed : NULL);
    /* No lock is held, since this blocks while the stream is full. */
    mark_stream(closed->context->handle, stream, &closed->event);
    enlist(closed);
}

void gs_async_frees_count_capture(int change)
{
    gs_mutex_lock(&lock);
    close_all_but_legacy();
    open_captures += change;
    gs_mutex_unlock(&lock);
}

bool gs_async_frees_finish(void)
{
    return sweep(ALL_BATCHES, NULL);
}

bool gs_async_frees_release(void)
{
    return sweep(THOROUGH, NULL);
}

static void end_without_memory(const late_free *entry)
{
    retire(entry);
    gs_objects_end_in_stream(&entry->object);
    if (is_tagged(entry))
        gs_table_bury(entry->object.base);
    else if (entry->object.is_held)
        gs_quarantine_discharge(entry->object);
}

void gs_async_frees_drop_context(const gs_context *context)
{
    gs_mutex_lock(&lock);
    for (batch **open = open_batches; open < open_batches + OPEN_BATCHES; open++) {
        if (*open && (*open)->context == context) {
            end_all(*open, NULL);
            *open = NULL;
        }
    }
    for (batch *frees = TAILQ_FIRST(&waiting), *next; frees; frees = next) {
        next = TAILQ_NEXT(frees, queue);
        bool has_lost_memory = frees->frees->object.context == context;
        if (!has_lost_memory && frees->context != context)
            continue;
        TAILQ_REMOVE(&waiting, frees, queue);
        if (has_lost_memory) {
            end_without_memory(frees->frees);
            dismiss(frees);
        } else {
            end_all(frees, NULL);
        }
    }
    gs_mutex_unlock(&lock);
}
