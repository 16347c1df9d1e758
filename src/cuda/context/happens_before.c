#include "cuda/context/happens_before.h"

#include "cuda/context/order_records.h"
#include "runtime/lock.h"

enum { LAST_WORDS_MS = 2, COPIED_BYTES_PER_MS = 4 << 20 };

atomic_bool gs_order_is_followed, gs_has_stream_ordered_memory;

static gs_mutex lock = GS_MUTEX(GS_RANK_HAPPENS_BEFORE);
static gs_vector_clock passed, signalled, written_to_host, flagged_to_host, signalled_to_host, before_opaque_kernel;
static struct {
    uint64_t stream_number, first_tick;
} entry_users[GS_CLOCK_ENTRIES]; /* the latest stream to use each clock entry */
static _Atomic uint64_t last_tick;
static uint64_t passed_tick; /* all work up to this comes before all that follows */
/* The value of last_tick at the latest of these: the host's wait for a stream that has an unseen wait, its wait for
 * any context, and work in any legacy stream. */
static uint64_t unseen_pass_tick, context_pass_tick, legacy_work_tick;
static _Atomic uint64_t finished_tick; /* no unseen wait up to this is still pending */
static _Atomic uint64_t last_unseen_wait, last_unattributed_wait;
static atomic_bool has_given_up;

/* Takes the lock. The record's clock is that of the stream's next work. */
static gs_stream_order *open_stream(CUstream stream)
{
    gs_mutex_lock(&lock);
    gs_stream_order *record = gs_stream_order_of(stream);
    const gs_context_order *context = record->context;
    if (record->is_blocking)
        gs_join_clock(&record->clock, record == &context->legacy ? &context->all_blocking : &context->legacy.clock);
    if (record == &context->legacy)
        legacy_work_tick = last_tick;
    return record;
}

static void close_stream(const gs_stream_order *record)
{
    if (record->is_blocking)
        gs_join_clock(&record->context->all_blocking, &record->clock);
    gs_mutex_unlock(&lock);
}

void gs_order_start(void)
{
    gs_has_stream_ordered_memory = gs_order_is_followed = true;
}

void gs_order_start_for_pools(void)
{
    gs_order_is_followed = true;
}

static void begin_work(gs_stream_order *record)
{
    record->tick_before_latest = last_tick;
    record->told_before_latest = written_to_host.entries[record->number % GS_CLOCK_ENTRIES];
    record->latest_writes_to_host = false;
    record->writing_ms = 0;
}

void gs_order_enqueue(CUstream stream)
{
    if (!gs_order_is_followed)
        return;
    if (gs_is_legacy_stream(stream)) {
        gs_stream_order *legacy = open_stream(stream);
        begin_work(legacy);
        close_stream(legacy);
        return;
    }
    gs_mutex_lock(&lock);
    gs_stream_order *record = gs_known_stream_order(stream);
    if (record)
        begin_work(record);
    gs_mutex_unlock(&lock);
}

void gs_order_record(CUevent event, CUstream stream)
{
    if (!gs_order_is_followed)
        return;
    gs_stream_order *record = open_stream(stream);
    gs_event_order *recorded = gs_event_order_of(event);
    if (recorded)
        *recorded = (gs_event_order){record->clock, record->awaits_flags ? NULL : record->context};
    close_stream(record);
}

void gs_order_wait(CUstream stream, CUevent event)
{
    if (!gs_order_is_followed)
        return;
    gs_stream_order *record = open_stream(stream);
    const gs_event_order *recorded = gs_known_event_order(event);
    if (recorded)
        gs_join_clock(&record->clock, &recorded->clock);
    begin_work(record);
    close_stream(record);
}

static uint64_t add_unseen_wait(gs_context_order *context)
{
    context->last_unseen_wait = ++last_tick;
    last_unseen_wait = context->last_unseen_wait;
    return context->last_unseen_wait;
}

void gs_order_wait_unseen(CUstream stream)
{
    if (!gs_order_is_followed) {
        gs_mutex_lock(&lock);
        last_unattributed_wait = add_unseen_wait(gs_current_context_order());
        gs_mutex_unlock(&lock);
        return;
    }
    gs_stream_order *record = open_stream(stream);
    record->clock.unseen_wait = add_unseen_wait(record->context);
    close_stream(record);
}

void gs_order_write_to_host(CUstream stream, uint64_t size_bytes)
{
    if (!gs_order_is_followed)
        return;
    gs_stream_order *record = open_stream(stream);
    gs_join_clock(&written_to_host, &record->clock);
    if (size_bytes <= GS_MAX_FLAG_BYTES)
        gs_join_clock(&flagged_to_host, &record->clock);
    record->latest_writes_to_host = true;
    record->writing_ms = (unsigned)(size_bytes / COPIED_BYTES_PER_MS);
    close_stream(record);
}

void gs_order_signal_host(CUstream stream)
{
    gs_stream_order *record = open_stream(stream);
    gs_join_clock(&signalled_to_host, &record->clock);
    close_stream(record);
}

void gs_order_read_flag(CUstream stream)
{
    gs_stream_order *record = open_stream(stream);
    record->context->flag_read_tick = last_tick;
    record->context->flag_reader = record->number;
    close_stream(record);
}

void gs_order_run_opaque(CUstream stream)
{
    if (!gs_order_is_followed)
        return;
    gs_stream_order *record = open_stream(stream);
    record->clock.opaque_kernel = ++last_tick;
    gs_join_clock(&before_opaque_kernel, &record->clock);
    close_stream(record);
}

void gs_order_give_up(void)
{
    has_given_up = true;
}

static bool waits_unseen(const gs_vector_clock *clock)
{
    return has_given_up || gs_order_records_ran_out() || clock->unseen_wait > finished_tick ||
           last_unattributed_wait > finished_tick;
}

static void pass_into(gs_vector_clock *all, const gs_vector_clock *clock)
{
    gs_join_clock(all, clock);
    if (waits_unseen(clock))
        unseen_pass_tick = last_tick;
}

void gs_order_signal_unseen(CUstream stream)
{
    if (!gs_order_is_followed)
        return;
    gs_stream_order *record = open_stream(stream);
    pass_into(&signalled, &record->clock);
    close_stream(record);
}

void gs_order_pass_stream(CUstream stream)
{
    if (!gs_order_is_followed)
        return;
    gs_stream_order *record = open_stream(stream);
    pass_into(&passed, &record->clock);
    record->passed_tick = last_tick;
    close_stream(record);
}

void gs_order_pass_event(CUevent event)
{
    if (!gs_order_is_followed)
        return;
    gs_mutex_lock(&lock);
    const gs_event_order *recorded = gs_known_event_order(event);
    if (recorded)
        pass_into(&passed, &recorded->clock);
    gs_mutex_unlock(&lock);
}

static void pass_context(gs_context_order *context)
{
    context->passed_tick = last_tick;
    for (const gs_context_order *other = gs_newest_context_order(); other; other = other->next)
        if (other->last_unseen_wait > other->passed_tick)
            return;
    finished_tick = last_tick;
}

void gs_order_pass_all(void)
{
    if (!gs_order_is_followed && finished_tick == last_tick)
        return;
    gs_mutex_lock(&lock);
    pass_context(gs_current_context_order());
    context_pass_tick = last_tick;
    gs_mutex_unlock(&lock);
}

void gs_order_pass_queued(void)
{
    gs_mutex_lock(&lock);
    passed_tick = last_tick;
    gs_mutex_unlock(&lock);
}

void gs_order_forget_stream(CUstream stream)
{
    if (!gs_order_is_followed)
        return;
    gs_mutex_lock(&lock);
    gs_drop_stream_order(stream);
    gs_mutex_unlock(&lock);
}

void gs_order_forget_event(CUevent event)
{
    if (!gs_order_is_followed)
        return;
    gs_mutex_lock(&lock);
    gs_drop_event_order(event);
    gs_mutex_unlock(&lock);
}

void gs_order_forget_context(CUcontext handle)
{
    gs_mutex_lock(&lock);
    gs_vector_clock work;
    gs_context_order *context = gs_empty_context_order(handle, &work);
    if (context) {
        pass_into(&passed, &work);
        pass_context(context);
    }
    gs_mutex_unlock(&lock);
}

gs_moment gs_order_now(CUstream stream)
{
    gs_stream_order *record = open_stream(stream);
    gs_moment moment = {++last_tick, record->number, stream, record->context};
    unsigned entry = record->number % GS_CLOCK_ENTRIES;
    record->clock.entries[entry] = moment.tick;
    if (entry_users[entry].stream_number != record->number) {
        entry_users[entry].stream_number = record->number;
        entry_users[entry].first_tick = moment.tick;
    }
    close_stream(record);
    return moment;
}

uint64_t gs_order_stream_number(CUstream stream)
{
    gs_mutex_lock(&lock);
    uint64_t number = gs_stream_order_of(stream)->number;
    gs_mutex_unlock(&lock);
    return number;
}

static bool has_reached(const gs_vector_clock *clock, gs_moment moment)
{
    return moment.tick <= clock->entries[moment.stream_number % GS_CLOCK_ENTRIES];
}

/* Streams share clock entries. Once another stream has used this one, a later tick may be that stream's. */
static bool has_surely_reached(const gs_vector_clock *clock, gs_moment moment)
{
    unsigned entry = moment.stream_number % GS_CLOCK_ENTRIES;
    return has_reached(clock, moment) &&
           (moment.tick == clock->entries[entry] || moment.tick >= entry_users[entry].first_tick);
}

static const gs_stream_order *record_at(gs_moment moment)
{
    const gs_stream_order *record = gs_known_stream_order(moment.stream);
    return record && record->number == moment.stream_number ? record : NULL;
}

static bool is_past(gs_moment moment)
{
    if (moment.tick <= passed_tick || moment.tick <= moment.context->passed_tick || has_surely_reached(&passed, moment))
        return true;
    const gs_stream_order *record = has_reached(&passed, moment) ? record_at(moment) : NULL;
    return record && moment.tick <= record->passed_tick;
}

static bool precedes(gs_moment moment, const gs_stream_order *next)
{
    return (next && (next->number == moment.stream_number || has_surely_reached(&next->clock, moment))) ||
           is_past(moment);
}

bool gs_order_precedes(gs_moment moment, CUstream stream)
{
    gs_stream_order *record = open_stream(stream);
    bool answer = precedes(moment, record);
    close_stream(record);
    return answer;
}

bool gs_order_is_past(gs_moment moment)
{
    gs_mutex_lock(&lock);
    bool answer = is_past(moment);
    gs_mutex_unlock(&lock);
    return answer;
}

/* Whether the stream's last work is the moment, or the first write to the host after it. If not, a busy stream may
 * be busy with something else. */
static bool ends_with(const gs_stream_order *record, gs_moment moment)
{
    return moment.tick > (record->latest_writes_to_host ? record->told_before_latest : record->tick_before_latest);
}

/* Needs the lock, which keeps the stream from being destroyed. A kernel may write to the host just before it ends. */
static bool is_still_running(gs_moment moment)
{
    const gs_stream_order *record = record_at(moment);
    if (!record || !ends_with(record, moment))
        return false;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    bool is_running = !gs_driver_is_capturing(moment.stream) &&
                      gs_driver_await_stream(moment.stream, LAST_WORDS_MS + record->writing_ms) == CUDA_ERROR_NOT_READY;
    gs_driver_scope_leave(scope);
    return is_running;
}

static bool may_host_know(gs_moment moment, const gs_vector_clock *seen_in_memory)
{
    const gs_context_order *context = moment.context;
    return has_reached(&signalled_to_host, moment) ||
           (moment.tick <= context->flag_read_tick && moment.stream_number != context->flag_reader) ||
           (has_reached(seen_in_memory, moment) && !is_still_running(moment));
}

static bool may_meet_in_opaque_kernels(gs_moment moment, const gs_stream_order *next)
{
    return has_reached(&before_opaque_kernel, moment) &&
           (passed.opaque_kernel > moment.tick || (next && next->clock.opaque_kernel > next->context->passed_tick));
}

/* `next` is the stream whose next work is compared, or NULL to compare with the present. */
static gs_ordering ordering_of(gs_moment moment, const gs_stream_order *next, const gs_vector_clock *seen_in_memory)
{
    if (gs_order_records_ran_out())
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
    bool is_foreign = moment.context != (next ? next->context : gs_current_context_order());
    if (moment.tick <= context_pass_tick || (is_foreign && moment.tick <= legacy_work_tick))
        return GS_ORDER_OTHER_CONTEXT;
    return may_host_know(moment, seen_in_memory) ? GS_ORDER_THROUGH_HOST : GS_UNORDERED;
}

static gs_ordering ordering_in(gs_moment moment, CUstream stream, const gs_vector_clock *seen_in_memory)
{
    gs_stream_order *record = open_stream(stream);
    gs_ordering ordering = ordering_of(moment, record, seen_in_memory);
    close_stream(record);
    return ordering;
}

gs_ordering gs_order_of_reuse(gs_moment moment, CUstream stream)
{
    return ordering_in(moment, stream, &flagged_to_host);
}

gs_ordering gs_order_of(gs_moment moment, const CUstream *stream)
{
    if (stream)
        return ordering_in(moment, *stream, &written_to_host);
    gs_mutex_lock(&lock);
    gs_ordering ordering = ordering_of(moment, NULL, &written_to_host);
    gs_mutex_unlock(&lock);
    return ordering;
}

bool gs_order_waits_unseen(CUstream stream)
{
    gs_stream_order *record = open_stream(stream);
    bool answer = waits_unseen(&record->clock);
    close_stream(record);
    return answer;
}

bool gs_order_has_unseen_waits(void)
{
    return last_unseen_wait > finished_tick;
}
