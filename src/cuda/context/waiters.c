#include "cuda/context/waiters.h"

#include <pthread.h>
#include <stdlib.h>

#include "runtime/lock.h"

enum {
    BRIEF_LIMIT_MS = 500,
    LONG_LIMIT_MS = 20000,
    LARGE_TWIN_LIMIT_MS = 5000,
    WARP_THREADS = 32,
    MOST_THREADS_PER_MULTIPROCESSOR = 2048,
    MAX_SPANS = 64,
    /* Events slow a launch down, and most modules are loaded early. So only the first waiters, and a sample of later
     * ones, get events of their own. */
    FIRST_TIMED_WAITERS = 256,
    WAITERS_PER_TIMED = 512,
    QUEUES_BETWEEN_SWEEPS = 64,
};

/* A stretch of a stream: one waiter between two events, or several waiters and the work among them. */
typedef struct {
    CUevent start; /* NULL for several */
    CUevent end;   /* NULL: up to the stream's end; only for the last span */
    bool may_wait_for_host;
} span;

/* What is known of a stream's waiters as a whole, until they have all ended. */
typedef struct {
    uint32_t most_blocks;
    bool has_resident_poller, is_register_bound, has_stream_wait;
} summary;

struct gs_waiter_queue {
    gs_context *context;
    CUcontext home;   /* the stream's own context, in which its events are made */
    CUstream stream;  /* NULL once it is released */
    pthread_t thread; /* for a per-thread stream */
    gs_waiter_queue *next;
    summary summary;
    uint64_t last_large_twin;       /* its launch's number, or 0 */
    uint64_t waited_us, running_us; /* time spent waiting for the first span: in all, and since it started to run */
    unsigned users;                 /* threads that are queuing a waiter */

    /* While there are users, this lock guards the fields below. Otherwise the context's lock does, as for those
     * above. A graph's launch holds its stream's queue in several contexts, always in the stream's own first. */
    gs_mutex lock;
    uint64_t last_launch;
    bool ends_with_event;
    unsigned first, count;
    span spans[MAX_SPANS];
};

static atomic_bool has_non_blocking_stream;

uint32_t gs_waiter_blocks(const gs_device *device, uint64_t blocks, uint64_t threads_per_block)
{
    uint64_t capacity = (uint64_t)device->multiprocessors * MOST_THREADS_PER_MULTIPROCESSOR;
    return blocks < capacity && blocks * gs_round_up(threads_per_block, WARP_THREADS) < capacity ? (uint32_t)blocks : 0;
}

bool gs_blocks_crowd(const gs_device *device, uint64_t blocks)
{
    return 2 * blocks > device->multiprocessors;
}

bool gs_is_register_bound(const gs_device *device, uint32_t registers_per_thread)
{
    return registers_per_thread > device->registers_per_multiprocessor / MOST_THREADS_PER_MULTIPROCESSOR;
}

static span *span_at(gs_waiter_queue *queue, unsigned index)
{
    return &queue->spans[(queue->first + index) % MAX_SPANS];
}

static span *last_span(gs_waiter_queue *queue)
{
    return span_at(queue, queue->count - 1);
}

static bool record(CUevent *event, CUstream stream)
{
    if (!*event && gs_driver.cuEventCreate(event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        *event = NULL;
    return *event && gs_driver.cuEventRecord(*event, stream) == CUDA_SUCCESS;
}

static bool is_pending(CUevent event)
{
    return event && gs_driver.cuEventQuery(event) == CUDA_ERROR_NOT_READY;
}

static bool is_queue_in(const gs_waiter_queue *queue, CUcontext home, CUstream stream)
{
    return queue->stream == gs_legacy_if_null(stream) && (!gs_is_default_stream(stream) || queue->home == home) &&
           (stream != CU_STREAM_PER_THREAD || pthread_equal(queue->thread, pthread_self()));
}

static bool is_queue_of(const gs_waiter_queue *queue, CUstream stream)
{
    return is_queue_in(queue, queue->context->handle, stream);
}

typedef enum { ENDED, QUEUED, RUNNING, HIDDEN } stage;

/* A stream cannot be queried during a capture, which that would invalidate, or if it is another thread's per-thread
 * stream. */
static stage stage_of_stream(const gs_waiter_queue *queue, uint64_t launch)
{
    if (launch <= queue->context->last_finished || !is_queue_of(queue, queue->stream))
        return ENDED;
    if (gs_captures_may_exist && gs_driver_is_capturing(queue->stream))
        return HIDDEN;
    return gs_driver.cuStreamQuery(queue->stream) == CUDA_ERROR_NOT_READY ? RUNNING : ENDED;
}

/* Forgets the spans that have ended, and returns the stage of the next. */
static stage drop_ended_spans(gs_waiter_queue *queue)
{
    for (; queue->count; queue->count--, queue->first++) {
        const span *first = span_at(queue, 0);
        stage now = !first->end ? stage_of_stream(queue, queue->last_launch) : is_pending(first->end) ? RUNNING : ENDED;
        if (now != ENDED)
            return is_pending(first->start) ? QUEUED : now;
        if (first->start)
            gs_driver.cuEventDestroy_v2(first->start);
        if (first->end)
            gs_driver.cuEventDestroy_v2(first->end);
    }
    return ENDED;
}

/* The functions from here on need the context's lock, unless they take it. */
static stage update(gs_waiter_queue *queue)
{
    if (queue->users)
        return RUNNING;
    unsigned count = queue->count;
    stage now = drop_ended_spans(queue);
    if (queue->count < count)
        queue->waited_us = queue->running_us = 0;
    if (now == ENDED)
        queue->summary = (summary){0};
    return now;
}

/* Frees the finished queues of released and per-thread streams. No call announces the end of a per-thread stream. */
static void sweep(gs_waiters *self)
{
    for (gs_waiter_queue **link = &self->queues; *link;) {
        gs_waiter_queue *queue = *link;
        if ((!queue->stream || queue->stream == CU_STREAM_PER_THREAD) && update(queue) == ENDED) {
            *link = queue->next;
            free(queue);
        } else {
            link = &queue->next;
        }
    }
}

static gs_waiter_queue *find(const gs_waiters *self, CUcontext home, CUstream stream)
{
    gs_waiter_queue *queue = self->queues;
    while (queue && !is_queue_in(queue, home, stream))
        queue = queue->next;
    return queue;
}

static gs_waiter_queue *find_or_add(gs_waiters *self, gs_context *context, CUcontext home, CUstream stream)
{
    gs_waiter_queue *queue = find(self, home, stream);
    if (queue)
        return queue;
    if (++self->queues_made % QUEUES_BETWEEN_SWEEPS == 0) {
        gs_driver_scope scope = gs_driver_scope_enter(NULL);
        sweep(self);
        gs_driver_scope_leave(scope);
    }
    queue = malloc(sizeof *queue);
    if (queue) {
        *queue = (gs_waiter_queue){context,        home,         gs_legacy_if_null(stream),
                                   pthread_self(), self->queues, .lock = GS_NESTING_MUTEX(GS_RANK_ONE_WAITER_QUEUE)};
        self->queues = queue;
    }
    return queue;
}

static bool has_large_twin_elsewhere(gs_waiters *self, CUstream stream)
{
    for (gs_waiter_queue *queue = self->queues; queue; queue = queue->next) {
        if (!queue->last_large_twin || is_queue_of(queue, stream))
            continue;
        if (stage_of_stream(queue, queue->last_large_twin) == RUNNING)
            return true;
        queue->last_large_twin = 0;
    }
    return false;
}

static bool has_any_waiter(gs_waiters *self)
{
    for (gs_waiter_queue *queue = self->queues; queue; queue = queue->next)
        if (update(queue) != ENDED)
            return true;
    return false;
}

/* Waiting here at every such launch would keep streams from overlapping, so later twins are made compact instead.
 * That would slow every twin of a program for one library call, so it follows those only if the wait runs out.
 * Releases the lock while it waits. */
static void await_large_twins(gs_waiters *self, CUstream stream, bool is_likely_to_wait)
{
    const gs_waiter_queue *other = self->queues;
    while (other && (!other->last_large_twin || is_queue_of(other, stream)))
        other = other->next;
    if (!other)
        return;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    uint64_t start_us = gs_now_us();
    for (bool goes_on = true; goes_on && has_large_twin_elsewhere(self, stream);) {
        unsigned limit_ms = has_any_waiter(self) ? BRIEF_LIMIT_MS : LARGE_TWIN_LIMIT_MS;
        self->stays_scarce |= is_likely_to_wait;
        gs_mutex_unlock(&self->lock);
        goes_on = gs_keep_waiting(start_us, limit_ms);
        gs_mutex_lock(&self->lock);
        self->stays_scarce |= !goes_on;
        self->has_given_up |= !goes_on;
    }
    gs_driver_scope_leave(scope);
}

static void end_last_span(gs_waiter_queue *queue)
{
    if (queue->count && !last_span(queue)->end)
        record(&last_span(queue)->end, queue->stream);
}

/* Needs only the queue's lock. An event just before or after the program's own call adds no dependency. */
static void open_span(gs_waiter_queue *queue, gs_waiter waiter, bool is_timed)
{
    span added = {0};
    if (is_timed) {
        gs_driver_scope scope = gs_driver_scope_enter(queue->home);
        end_last_span(queue);
        /* The last span is reserved for the waiters that get none of their own. */
        is_timed = queue->count < MAX_SPANS - 1 && record(&added.start, queue->stream);
        added.may_wait_for_host = is_timed && waiter.may_wait_for_host;
        gs_driver_scope_leave(scope);
    }
    if (!queue->count || last_span(queue)->start || added.start)
        *span_at(queue, queue->count++) = added;
    queue->ends_with_event = is_timed || last_span(queue)->end || queue->stream == CU_STREAM_PER_THREAD;
}

gs_waiter_queue *gs_waiter_begin(gs_context *context, CUstream stream, gs_waiter waiter)
{
    gs_waiters *self = &context->visited.waiters;
    gs_mutex_lock(&self->lock);
    /* Even where room stays scarce, the twins of the smallest kernels are larger than their originals. */
    bool may_shut_out_twin = !self->stays_scarce || (waiter.is_register_bound && !self->has_given_up);
    if (may_shut_out_twin && gs_blocks_crowd(&context->device, waiter.blocks))
        await_large_twins(self, stream, waiter.kind == GS_WAITER_POLLING || waiter.is_programs_own);
    while (self->excluders)
        gs_mutex_wait(&self->lock, &self->is_admitting);
    gs_waiter_queue *queue = find_or_add(self, context, waiter.home ? waiter.home : context->handle, stream);
    uint64_t number = self->counts[waiter.kind]++;
    bool is_timed =
        waiter.kind == GS_WAITER_STREAM_WAIT || number < FIRST_TIMED_WAITERS || number % WAITERS_PER_TIMED == 0;
    if (queue && is_timed) {
        gs_driver_scope scope = gs_driver_scope_enter(NULL);
        update(queue);
        gs_driver_scope_leave(scope);
    }
    if (queue) {
        summary *sum = &queue->summary;
        sum->most_blocks = waiter.blocks > sum->most_blocks ? waiter.blocks : sum->most_blocks;
        sum->has_resident_poller |= waiter.kind == GS_WAITER_POLLING && waiter.blocks;
        sum->is_register_bound |= waiter.is_register_bound && waiter.blocks;
        sum->has_stream_wait |= waiter.kind == GS_WAITER_STREAM_WAIT;
        queue->users++;
    }
    gs_mutex_unlock(&self->lock);
    if (queue) {
        gs_mutex_lock(&queue->lock);
        open_span(queue, waiter, is_timed);
        queue->ends_with_event |= waiter.kind == GS_WAITER_STREAM_WAIT || waiter.home; /* these have no launch number */
    }
    return queue;
}

void gs_waiter_end(gs_waiter_queue *queue)
{
    if (!queue)
        return;
    if (queue->ends_with_event) {
        gs_driver_scope scope = gs_driver_scope_enter(queue->home);
        record(&last_span(queue)->end, queue->stream);
        gs_driver_scope_leave(scope);
    }
    queue->last_launch = queue->context->launches_begun;
    gs_mutex_unlock(&queue->lock);
    gs_waiters *self = &queue->context->visited.waiters;
    gs_mutex_lock(&self->lock);
    queue->users--;
    gs_mutex_unlock(&self->lock);
}

static bool has_used_up(gs_waiter_queue *queue, gs_patience patience)
{
    bool is_brief = patience == GS_WAIT_BRIEFLY || (!queue->users && span_at(queue, 0)->may_wait_for_host);
    return patience == GS_WAIT_NEVER || queue->waited_us >= LONG_LIMIT_MS * UINT64_C(1000) ||
           (is_brief && queue->running_us >= BRIEF_LIMIT_MS * UINT64_C(1000));
}

/* The time spent is charged to each waiter that has not ended, so none gets its limit twice. Releases the lock while
 * it waits. */
static bool await_all(gs_waiters *self, gs_patience patience)
{
    uint64_t start_us = gs_now_us();
    for (uint64_t last_us = start_us;;) {
        uint64_t now_us = gs_now_us();
        bool have_ended = true;
        bool gives_up = false;
        for (gs_waiter_queue *queue = self->queues; queue; queue = queue->next) {
            stage now = update(queue);
            if (now == ENDED)
                continue;
            queue->waited_us += now_us - last_us;
            queue->running_us += now == RUNNING ? now_us - last_us : 0;
            have_ended = false;
            gives_up |= now == HIDDEN || has_used_up(queue, patience);
        }
        if (have_ended || gives_up)
            return have_ended;
        last_us = now_us;
        gs_mutex_unlock(&self->lock);
        gs_keep_waiting(start_us, UINT32_MAX);
        gs_mutex_lock(&self->lock);
    }
}

bool gs_waiters_exclude(gs_context *context, gs_patience patience)
{
    gs_waiters *self = &context->visited.waiters;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    gs_mutex_lock(&self->lock);
    self->excluders++;
    bool have_ended = await_all(self, patience);
    gs_mutex_unlock(&self->lock);
    gs_driver_scope_leave(scope);
    if (!have_ended) {
        self->timeouts += patience != GS_WAIT_NEVER;
        gs_waiters_admit(context);
    }
    return have_ended;
}

void gs_waiters_admit(gs_context *context)
{
    gs_waiters *self = &context->visited.waiters;
    gs_mutex_lock(&self->lock);
    if (--self->excluders == 0)
        pthread_cond_broadcast(&self->is_admitting);
    gs_mutex_unlock(&self->lock);
}

bool gs_waiters_have_ended(gs_context *context, gs_patience patience)
{
    bool have_ended = gs_waiters_exclude(context, patience);
    if (have_ended)
        gs_waiters_admit(context);
    return have_ended;
}

gs_patience gs_waiters_first_patience(gs_context *context, CUstream stream)
{
    gs_waiters *self = &context->visited.waiters;
    gs_patience patience = GS_WAIT_LONG;
    gs_mutex_lock(&self->lock);
    for (gs_waiter_queue *queue = self->queues; queue; queue = queue->next) {
        if (!queue->summary.has_resident_poller || is_queue_of(queue, stream))
            continue;
        gs_driver_scope scope = gs_driver_scope_enter(NULL);
        patience = update(queue) == ENDED ? patience : GS_WAIT_BRIEFLY;
        gs_driver_scope_leave(scope);
    }
    gs_mutex_unlock(&self->lock);
    return patience;
}

bool gs_waiters_exist(gs_context *context, bool *may_wait_for_host)
{
    gs_waiters *self = &context->visited.waiters;
    bool exist = false;
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    gs_mutex_lock(&self->lock);
    for (gs_waiter_queue *queue = self->queues; queue; queue = queue->next) {
        exist |= update(queue) != ENDED;
        for (unsigned i = 0; !queue->users && i < queue->count; i++)
            *may_wait_for_host |= span_at(queue, i)->may_wait_for_host;
    }
    gs_mutex_unlock(&self->lock);
    gs_driver_scope_leave(scope);
    return exist;
}

uint64_t gs_waiters_timeouts(const gs_context *context)
{
    return context->visited.waiters.timeouts;
}

static gs_room room_by_summaries(const gs_waiters *self, const gs_context *context, CUstream stream)
{
    uint64_t blocks = 0;
    bool is_register_bound = false;
    bool is_held_up = false;
    for (const gs_waiter_queue *queue = self->queues; queue; queue = queue->next) {
        bool is_own = is_queue_of(queue, stream);
        blocks += is_own ? 0 : queue->summary.most_blocks;
        is_register_bound |= !is_own && queue->summary.is_register_bound;
        is_held_up |= queue->summary.has_stream_wait;
    }
    if (gs_blocks_crowd(&context->device, blocks))
        return is_register_bound ? GS_ROOM_SCARCE_IN_REGISTERS : GS_ROOM_SCARCE;
    return is_held_up ? GS_ROOM_UNKNOWN : GS_ROOM_AMPLE;
}

gs_room gs_waiters_room(gs_context *context, CUstream stream)
{
    gs_waiters *self = &context->visited.waiters;
    gs_mutex_lock(&self->lock);
    gs_room room = room_by_summaries(self, context, stream);
    if (room != GS_ROOM_AMPLE) {
        gs_driver_scope scope = gs_driver_scope_enter(NULL);
        for (gs_waiter_queue *queue = self->queues; queue; queue = queue->next)
            update(queue);
        gs_driver_scope_leave(scope);
        room = room_by_summaries(self, context, stream);
    }
    if (self->stays_scarce && room < GS_ROOM_SCARCE)
        room = GS_ROOM_SCARCE;
    gs_mutex_unlock(&self->lock);
    return room;
}

void gs_waiters_note_large_twin(gs_context *context, CUstream stream)
{
    gs_waiters *self = &context->visited.waiters;
    gs_mutex_lock(&self->lock);
    gs_waiter_queue *queue = find_or_add(self, context, context->handle, stream);
    if (queue)
        queue->last_large_twin = context->launches_begun;
    gs_mutex_unlock(&self->lock);
}

void gs_waiters_note_new_stream(unsigned flags)
{
    if (flags & CU_STREAM_NON_BLOCKING)
        has_non_blocking_stream = true;
}

bool gs_stream_may_be_joined(CUstream stream)
{
    return has_non_blocking_stream || !gs_is_legacy_stream(stream);
}

void gs_waiters_release_stream(CUstream stream)
{
    if (gs_is_default_stream(stream))
        return;
    for (gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context)) {
        gs_waiters *self = &context->visited.waiters;
        gs_mutex_lock(&self->lock);
        gs_waiter_queue *queue = find(self, NULL, stream);
        if (queue && !queue->users) {
            gs_driver_scope scope = gs_driver_scope_enter(queue->home);
            if (update(queue) != HIDDEN)
                end_last_span(queue);
            gs_driver_scope_leave(scope);
            queue->stream = NULL;
        }
        gs_mutex_unlock(&self->lock);
    }
}

/* Other contexts may track this context's streams, through events that are destroyed with it. */
static void drop_streams_of(CUcontext home, bool is_gone)
{
    for (gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context)) {
        gs_waiters *self = &context->visited.waiters;
        gs_mutex_lock(&self->lock);
        for (gs_waiter_queue **link = &self->queues; *link;) {
            gs_waiter_queue *queue = *link;
            if (queue->home != home || queue->users) {
                link = &queue->next;
                continue;
            }
            if (!is_gone)
                drop_ended_spans(queue);
            *link = queue->next;
            free(queue);
        }
        gs_mutex_unlock(&self->lock);
    }
}

void gs_waiters_drop_green_context(CUcontext handle)
{
    gs_driver_scope scope = gs_driver_scope_enter(handle);
    drop_streams_of(handle, false);
    gs_driver_scope_leave(scope);
}

void gs_waiters_drop_context(gs_context *context)
{
    drop_streams_of(context->handle, true);
    gs_waiters *self = &context->visited.waiters;
    gs_mutex_lock(&self->lock);
    while (self->queues) {
        gs_waiter_queue *queue = self->queues;
        self->queues = queue->next;
        free(queue);
    }
    for (size_t i = 0; i < GS_WAITER_KINDS; i++)
        self->counts[i] = 0;
    self->stays_scarce = self->has_given_up = false;
    gs_mutex_unlock(&self->lock);
}
