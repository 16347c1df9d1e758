#include "cuda/context/order_records.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"

enum { MAX_RECORDS = 1 << 15 };

static gs_map streams, events, contexts;
static gs_context_order spare_context = {.legacy = {.context = &spare_context, .is_blocking = true}};
static gs_context_order *newest_context = &spare_context;
static uint64_t last_stream_number;
static bool has_run_out;

void gs_join_clock(gs_vector_clock *clock, const gs_vector_clock *other)
{
    unsigned used = last_stream_number < GS_CLOCK_ENTRIES ? (unsigned)last_stream_number + 1 : GS_CLOCK_ENTRIES;
    for (unsigned i = 0; i < used; i++)
        if (clock->entries[i] < other->entries[i])
            clock->entries[i] = other->entries[i];
    if (clock->unseen_wait < other->unseen_wait)
        clock->unseen_wait = other->unseen_wait;
    if (clock->opaque_kernel < other->opaque_kernel)
        clock->opaque_kernel = other->opaque_kernel;
}

static void *add_record(gs_map *map, uint64_t key, size_t size_bytes)
{
    void *record = map->count < MAX_RECORDS ? calloc(1, size_bytes) : NULL;
    if (record && gs_map_put(map, key, record))
        return record;
    free(record);
    has_run_out = true;
    return NULL;
}

static gs_context_order *context_named(CUcontext handle)
{
    gs_context_order *context = gs_map_get(&contexts, (uintptr_t)handle);
    if (!context && (context = add_record(&contexts, (uintptr_t)handle, sizeof *context))) {
        context->legacy = (gs_stream_order){.context = context, .number = ++last_stream_number, .is_blocking = true};
        context->next = newest_context;
        newest_context = context;
    }
    return context ? context : &spare_context;
}

gs_context_order *gs_current_context_order(void)
{
    CUcontext handle = NULL;
    gs_driver.cuCtxGetCurrent(&handle);
    return context_named(handle);
}

/* A thread has a stream of its own in each context. */
static uint64_t key_of(CUstream stream)
{
    static _Thread_local char own_stream;
    if (stream != CU_STREAM_PER_THREAD)
        return (uintptr_t)stream;
    return gs_hash_word((uintptr_t)&own_stream) ^ (uintptr_t)gs_current_context_order();
}

gs_stream_order *gs_known_stream_order(CUstream stream)
{
    return gs_is_legacy_stream(stream) ? &gs_current_context_order()->legacy : gs_map_get(&streams, key_of(stream));
}

gs_stream_order *gs_stream_order_of(CUstream stream)
{
    gs_stream_order *record = gs_known_stream_order(stream);
    if (!record) {
        record = add_record(&streams, key_of(stream), sizeof *record);
        if (!record)
            return &spare_context.legacy;
        record->context = gs_current_context_order();
        record->number = ++last_stream_number;
        record->is_blocking = true;
        record->awaits_flags = stream != CU_STREAM_PER_THREAD;
    }
    /* Asking for the flags would invalidate a capture. Until they are known the stream counts as blocking, which
     * only adds order. */
    if (record->awaits_flags && !gs_driver_is_capturing(stream)) {
        unsigned flags = 0;
        CUcontext handle;
        gs_driver.cuStreamGetFlags(stream, &flags);
        if (gs_driver.cuStreamGetCtx(stream, &handle) == CUDA_SUCCESS)
            record->context = context_named(handle);
        record->is_blocking = !(flags & CU_STREAM_NON_BLOCKING);
        record->awaits_flags = false;
    }
    return record;
}

gs_event_order *gs_known_event_order(CUevent event)
{
    return gs_map_get(&events, (uintptr_t)event);
}

gs_event_order *gs_event_order_of(CUevent event)
{
    gs_event_order *record = gs_known_event_order(event);
    return record ? record : add_record(&events, (uintptr_t)event, sizeof *record);
}

bool gs_order_records_ran_out(void)
{
    return has_run_out;
}

const gs_context_order *gs_newest_context_order(void)
{
    return newest_context;
}

void gs_drop_stream_order(CUstream stream)
{
    free(gs_map_remove(&streams, (uintptr_t)stream));
}

void gs_drop_event_order(CUevent event)
{
    free(gs_map_remove(&events, (uintptr_t)event));
}

typedef struct {
    const gs_context_order *context;
    gs_vector_clock *work;
} emptying;

/* A stream's context is only a guess until the driver has been asked. */
static bool take_stream(void *item, void *state)
{
    gs_stream_order *record = item;
    const emptying *from = state;
    if (record->context != from->context || record->awaits_flags)
        return false;
    gs_join_clock(from->work, &record->clock);
    free(record);
    return true;
}

static bool take_event(void *item, void *context)
{
    if (((const gs_event_order *)item)->context != context)
        return false;
    free(item);
    return true;
}

gs_context_order *gs_empty_context_order(CUcontext handle, gs_vector_clock *work)
{
    gs_context_order *context = gs_map_get(&contexts, (uintptr_t)handle);
    if (!context)
        return NULL;
    *work = context->legacy.clock;
    gs_map_sweep(&streams, take_stream, &(emptying){context, work});
    gs_map_sweep(&events, take_event, context);
    return context;
}
