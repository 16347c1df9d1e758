#include "cuda/order.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"

/* Streams share the lanes of a clock. Ticks are counted over all streams, so sharing only ever adds order. */
enum { LANES = 64, MAX_RECORDS = 1 << 15, LAST_WORDS_MS = 2, COPIED_BYTES_PER_MS = 4 << 20 };

typedef struct {
    uint64_t lanes[LANES];
    uint64_t unseen_wait, opaque_kernel; /* the ticks of the latest */
} vector_clock;

typedef struct gs_context_order context_record;

typedef struct {
    vector_clock clock;
    context_record *context;
    uint64_t number;
    uint64_t passed_tick; /* its own work up to this has been waited for */
    /* When the stream's latest work was queued: the last tick, and its own last that a write to the host followed. */
    uint64_t tick_before_latest, told_before_latest;
    bool latest_writes_to_host;
    unsigned writing_ms; /* how long that may take, once it has begun */
    bool is_blocking, awaits_flags;
} stream_record;

typedef struct {
    vector_clock clock;
    const context_record *context;
} event_record;

/* Never freed, since moments point to it. A later context with the same handle takes it over. */
struct gs_context_order {
    stream_record legacy;
    vector_clock all_blocking;
    uint64_t passed_tick, last_unseen_wait;
    uint64_t flag_read_tick, flag_reader; /* the last tick before the latest, and its stream's number */
    context_record *next;
};

atomic_bool gs_order_is_followed;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gs_map streams, events, contexts;
static context_record spare_context = {.legacy = {.context = &spare_context, .is_blocking = true}};
static context_record *newest_context = &spare_context;
static vector_clock passed, signalled, written_to_host, signalled_to_host, before_opaque_kernel;
static uint64_t last_stream_number;
static struct {
    uint64_t stream_number, first_tick;
} lane_users[LANES]; /* the latest of each */
static _Atomic uint64_t last_tick;
static uint64_t passed_tick; /* all work up to this comes before all that follows */
/* The last ticks before a wait for a stream that itself waits unseen, a wait for any context, and any legacy stream's
 * work. */
static uint64_t unseen_pass_tick, context_pass_tick, legacy_work_tick;
static _Atomic uint64_t finished_tick; /* no unseen wait up to this is still pending */
static _Atomic uint64_t last_unseen_wait, last_unattributed_wait;
static atomic_bool has_given_up, is_at_limit;

static void join(vector_clock *clock, const vector_clock *other)
{
    for (unsigned i = 0; i < LANES; i++)
        if (clock->lanes[i] < other->lanes[i])
            clock->lanes[i] = other->lanes[i];
    if (clock->unseen_wait < other->unseen_wait)
        clock->unseen_wait = other->unseen_wait;
    if (clock->opaque_kernel < other->opaque_kernel)
        clock->opaque_kernel = other->opaque_kernel;
}

static bool is_legacy(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY;
}

static void *add_record(gs_map *map, uint64_t key, size_t size_bytes)
{
    void *record = map->count < MAX_RECORDS ? calloc(1, size_bytes) : NULL;
    if (record && gs_map_put(map, key, record))
        return record;
    free(record);
    has_given_up = is_at_limit = true;
    return NULL;
}

static context_record *context_named(CUcontext handle)
{
    context_record *context = gs_map_get(&contexts, (uintptr_t)handle);
    if (!context && (context = add_record(&contexts, (uintptr_t)handle, sizeof *context))) {
        context->legacy = (stream_record){.context = context, .number = ++last_stream_number, .is_blocking = true};
        context->next = newest_context;
        newest_context = context;
    }
    return context ? context : &spare_context;
}

static context_record *current_context(void)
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
    return gs_hash_word((uintptr_t)&own_stream) ^ (uintptr_t)current_context();
}

static stream_record *known_record(CUstream stream)
{
    return is_legacy(stream) ? &current_context()->legacy : gs_map_get(&streams, key_of(stream));
}

static stream_record *record_of(CUstream stream)
{
    stream_record *record = known_record(stream);
    if (!record) {
        record = add_record(&streams, key_of(stream), sizeof *record);
        if (!record)
            return &spare_context.legacy;
        record->context = current_context();
        record->number = ++last_stream_number;
        record->is_blocking = true;
        record->awaits_flags = stream != CU_STREAM_PER_THREAD;
    }
    /* Asking would invalidate a capture. Until then the stream counts as blocking, which only adds order. */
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

/* Takes the lock. The record's clock is that of the stream's next work. */
static stream_record *open_stream(CUstream stream)
{
    pthread_mutex_lock(&lock);
    stream_record *record = record_of(stream);
    const context_record *context = record->context;
    if (record->is_blocking)
        join(&record->clock, record == &context->legacy ? &context->all_blocking : &context->legacy.clock);
    if (record == &context->legacy)
        legacy_work_tick = last_tick;
    return record;
}

static void close_stream(const stream_record *record)
{
    if (record->is_blocking)
        join(&record->context->all_blocking, &record->clock);
    pthread_mutex_unlock(&lock);
}

void gs_order_start(void)
{
    gs_order_is_followed = true;
}

static void begin_work(stream_record *record)
{
    record->tick_before_latest = last_tick;
    record->told_before_latest = written_to_host.lanes[record->number % LANES];
    record->latest_writes_to_host = false;
    record->writing_ms = 0;
}

void gs_order_enqueue(CUstream stream)
{
    if (!gs_order_is_followed)
        return;
    if (is_legacy(stream))
        close_stream(open_stream(stream));
    pthread_mutex_lock(&lock);
    stream_record *record = known_record(stream);
    if (record)
        begin_work(record);
    pthread_mutex_unlock(&lock);
}

void gs_order_record(CUevent event, CUstream stream)
{
    if (!gs_order_is_followed)
        return;
    stream_record *record = open_stream(stream);
    event_record *recorded = gs_map_get(&events, (uintptr_t)event);
    if (recorded || (recorded = add_record(&events, (uintptr_t)event, sizeof *recorded)))
        *recorded = (event_record){record->clock, record->awaits_flags ? NULL : record->context};
    close_stream(record);
}

void gs_order_wait(CUstream stream, CUevent event)
{
    if (!gs_order_is_followed)
        return;
    stream_record *record = open_stream(stream);
    const event_record *recorded = gs_map_get(&events, (uintptr_t)event);
    if (recorded)
        join(&record->clock, &recorded->clock);
    begin_work(record);
    close_stream(record);
}

static uint64_t add_unseen_wait(context_record *context)
{
    context->last_unseen_wait = ++last_tick;
    last_unseen_wait = context->last_unseen_wait;
    return context->last_unseen_wait;
}

void gs_order_wait_unseen(CUstream stream)
{
    if (!gs_order_is_followed) {
        pthread_mutex_lock(&lock);
        last_unattributed_wait = add_unseen_wait(current_context());
        pthread_mutex_unlock(&lock);
        return;
    }
    stream_record *record = open_stream(stream);
    record->clock.unseen_wait = add_unseen_wait(record->context);
    close_stream(record);
}

void gs_order_write_to_host(CUstream stream, uint64_t size_bytes)
{
    if (!gs_order_is_followed)
        return;
    stream_record *record = open_stream(stream);
    join(&written_to_host, &record->clock);
    record->latest_writes_to_host = true;
    record->writing_ms = (unsigned)(size_bytes / COPIED_BYTES_PER_MS);
    close_stream(record);
}

void gs_order_signal_host(CUstream stream)
{
    stream_record *record = open_stream(stream);
    join(&signalled_to_host, &record->clock);
    close_stream(record);
}

void gs_order_read_flag(CUstream stream)
{
    stream_record *record = open_stream(stream);
    record->context->flag_read_tick = last_tick;
    record->context->flag_reader = record->number;
    close_stream(record);
}

void gs_order_run_opaque(CUstream stream)
{
    if (!gs_order_is_followed)
        return;
    stream_record *record = open_stream(stream);
    record->clock.opaque_kernel = ++last_tick;
    join(&before_opaque_kernel, &record->clock);
    close_stream(record);
}

void gs_order_give_up(void)
{
    has_given_up = true;
}

static bool waits_unseen(const vector_clock *clock)
{
    return has_given_up || clock->unseen_wait > finished_tick || last_unattributed_wait > finished_tick;
}

static void pass_into(vector_clock *all, const vector_clock *clock)
{
    join(all, clock);
    if (waits_unseen(clock))
        unseen_pass_tick = last_tick;
}

void gs_order_signal_unseen(CUstream stream)
{
    if (!gs_order_is_followed)
        return;
    stream_record *record = open_stream(stream);
    pass_into(&signalled, &record->clock);
    close_stream(record);
}

void gs_order_pass_stream(CUstream stream)
{
    if (!gs_order_is_followed)
        return;
    stream_record *record = open_stream(stream);
    pass_into(&passed, &record->clock);
    record->passed_tick = last_tick;
    close_stream(record);
}

void gs_order_pass_event(CUevent event)
{
    if (!gs_order_is_followed)
        return;
    pthread_mutex_lock(&lock);
    const event_record *recorded = gs_map_get(&events, (uintptr_t)event);
    if (recorded)
        pass_into(&passed, &recorded->clock);
    pthread_mutex_unlock(&lock);
}

static void pass_context(context_record *context)
{
    context->passed_tick = last_tick;
    for (const context_record *other = newest_context; other; other = other->next)
        if (other->last_unseen_wait > other->passed_tick)
            return;
    finished_tick = last_tick;
}

void gs_order_pass_all(void)
{
    if (!gs_order_is_followed && finished_tick == last_tick)
        return;
    pthread_mutex_lock(&lock);
    pass_context(current_context());
    context_pass_tick = last_tick;
    pthread_mutex_unlock(&lock);
}

void gs_order_pass_queued(void)
{
    pthread_mutex_lock(&lock);
    passed_tick = last_tick;
    pthread_mutex_unlock(&lock);
}

static void forget(gs_map *map, uint64_t key)
{
    if (!gs_order_is_followed)
        return;
    pthread_mutex_lock(&lock);
    free(gs_map_remove(map, key));
    pthread_mutex_unlock(&lock);
}

void gs_order_forget_stream(CUstream stream)
{
    forget(&streams, (uintptr_t)stream);
}

void gs_order_forget_event(CUevent event)
{
    forget(&events, (uintptr_t)event);
}

/* A stream's context is only a guess until the driver has been asked. */
static bool take_stream(void *item, void *context)
{
    stream_record *record = item;
    if (record->context != context || record->awaits_flags)
        return false;
    pass_into(&passed, &record->clock);
    free(record);
    return true;
}

static bool take_event(void *item, void *context)
{
    if (((const event_record *)item)->context != context)
        return false;
    free(item);
    return true;
}

void gs_order_forget_context(CUcontext handle)
{
    pthread_mutex_lock(&lock);
    context_record *context = gs_map_get(&contexts, (uintptr_t)handle);
    if (context) {
        gs_map_sweep(&streams, take_stream, context);
        gs_map_sweep(&events, take_event, context);
        pass_into(&passed, &context->legacy.clock);
        pass_context(context);
    }
    pthread_mutex_unlock(&lock);
}

gs_moment gs_order_now(CUstream stream)
{
    stream_record *record = open_stream(stream);
    gs_moment moment = {++last_tick, record->number, stream, record->context};
    unsigned lane = record->number % LANES;
    record->clock.lanes[lane] = moment.tick;
    if (lane_users[lane].stream_number != record->number) {
        lane_users[lane].stream_number = record->number;
        lane_users[lane].first_tick = moment.tick;
    }
    close_stream(record);
    return moment;
}

static bool has_reached(const vector_clock *clock, gs_moment moment)
{
    return moment.tick <= clock->lanes[moment.stream_number % LANES];
}

/* Once another stream has used the lane, a later tick may be that stream's. */
static bool has_surely_reached(const vector_clock *clock, gs_moment moment)
{
    unsigned lane = moment.stream_number % LANES;
    return has_reached(clock, moment) &&
           (moment.tick == clock->lanes[lane] || moment.tick >= lane_users[lane].first_tick);
}

static const stream_record *record_at(gs_moment moment)
{
    const stream_record *record = known_record(moment.stream);
    return record && record->number == moment.stream_number ? record : NULL;
}

static bool is_past(gs_moment moment)
{
    if (moment.tick <= passed_tick || moment.tick <= moment.context->passed_tick || has_surely_reached(&passed, moment))
        return true;
    const stream_record *record = has_reached(&passed, moment) ? record_at(moment) : NULL;
    return record && moment.tick <= record->passed_tick;
}

static bool precedes(gs_moment moment, const stream_record *next)
{
    return (next && (next->number == moment.stream_number || has_surely_reached(&next->clock, moment))) ||
           is_past(moment);
}

bool gs_order_precedes(gs_moment moment, CUstream stream)
{
    stream_record *record = open_stream(stream);
    bool answer = precedes(moment, record);
    close_stream(record);
    return answer;
}

bool gs_order_is_past(gs_moment moment)
{
    pthread_mutex_lock(&lock);
    bool answer = is_past(moment);
    pthread_mutex_unlock(&lock);
    return answer;
}

/* Whether the stream ends with the moment, or with the first work that tells the host of it. Otherwise a busy stream
 * may be busy with something else. */
static bool ends_with(const stream_record *record, gs_moment moment)
{
    return moment.tick > (record->latest_writes_to_host ? record->told_before_latest : record->tick_before_latest);
}

/* Needs the lock, which keeps the stream from being destroyed. A kernel may tell the host just before it ends. */
static bool is_still_running(gs_moment moment)
{
    const stream_record *record = record_at(moment);
    if (!record || !ends_with(record, moment))
        return false;
    gs_errand errand = gs_errand_begin(NULL);
    bool is_running = !gs_driver_is_capturing(moment.stream) &&
                      gs_driver_await_stream(moment.stream, LAST_WORDS_MS + record->writing_ms) == CUDA_ERROR_NOT_READY;
    gs_errand_end(errand);
    return is_running;
}

static bool may_host_know(gs_moment moment)
{
    const context_record *context = moment.context;
    return has_reached(&signalled_to_host, moment) ||
           (moment.tick <= context->flag_read_tick && moment.stream_number != context->flag_reader) ||
           (has_reached(&written_to_host, moment) && !is_still_running(moment));
}

static bool may_meet_in_opaque_kernels(gs_moment moment, const stream_record *next)
{
    return has_reached(&before_opaque_kernel, moment) &&
           (passed.opaque_kernel > moment.tick || (next && next->clock.opaque_kernel > next->context->passed_tick));
}

/* `next` is NULL for the present. */
static gs_ordering ordering_of(gs_moment moment, const stream_record *next)
{
    if (is_at_limit)
        return GS_ORDER_AT_LIMIT;
    if (precedes(moment, next))
        return GS_ORDERED;
    if (has_given_up)
        return GS_ORDER_GIVEN_UP;
    if (has_reached(&passed, moment) || (next && has_reached(&next->clock, moment)))
        return GS_ORDER_AT_LIMIT;
    if (moment.tick <= unseen_pass_tick || has_reached(&signalled, moment) || (next && waits_unseen(&next->clock)) ||
        may_meet_in_opaque_kernels(moment, next))
        return GS_ORDER_UNSEEN;
    /* A copy between devices in a legacy stream waits for both. */
    bool is_foreign = moment.context != (next ? next->context : current_context());
    if (moment.tick <= context_pass_tick || (is_foreign && moment.tick <= legacy_work_tick))
        return GS_ORDER_OTHER_CONTEXT;
    return may_host_know(moment) ? GS_ORDER_THROUGH_HOST : GS_UNORDERED;
}

gs_ordering gs_order_of(gs_moment moment, const CUstream *stream)
{
    if (stream) {
        stream_record *record = open_stream(*stream);
        gs_ordering ordering = ordering_of(moment, record);
        close_stream(record);
        return ordering;
    }
    pthread_mutex_lock(&lock);
    gs_ordering ordering = ordering_of(moment, NULL);
    pthread_mutex_unlock(&lock);
    return ordering;
}

bool gs_order_waits_unseen(CUstream stream)
{
    stream_record *record = open_stream(stream);
    bool answer = waits_unseen(&record->clock);
    close_stream(record);
    return answer;
}

bool gs_order_has_unseen_waits(void)
{
    return last_unseen_wait > finished_tick;
}
