#include "cuda/guard/guard.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/guard/blame.h"
#include "cuda/guard/checks.h"
#include "cuda/guard/library_calls.h"
#include "cuda/guard/pace.h"
#include "cuda/objects/notify.h"
#include "cuda/objects/suballocations.h"
#include "events/sender.h"
#include "runtime/hot_memory.h"
#include "runtime/lock.h"

enum {
    MAX_CHECKS_AT_ONCE = 16,
    /* A check needs room on the GPU, which kernels of other streams may keep for as long as they like. */
    BUSY_LIMIT_MS = 1,
    IDLE_LIMIT_MS = 50,
    LAST_LIMIT_MS = 2000,
    /* A kernel may be waiting for one that has yet to be launched. */
    SYNC_LIMIT_MS = 3000,
};
enum { NOT_LOADED, LOADED, FAILED };

typedef struct gs_guard {
    gs_mutex lock;
    atomic_int comparer_state;
    atomic_bool has_launches;
    bool is_busy; /* see gs_count_busy_context */
    gs_checks checks;
    gs_pace pace;
} guard;

static gs_mutex setup_lock = GS_MUTEX(GS_RANK_GUARD_SETUP);
static gs_mutex loading_lock = GS_MUTEX(GS_RANK_GUARD_LOADING);
static _Atomic uint64_t free_count;
static atomic_bool has_any_launch, has_lost_track;

static guard *guard_of(gs_context *context)
{
    if (context->visited.guard)
        return context->visited.guard;
    gs_mutex_lock(&setup_lock);
    guard *self = context->visited.guard;
    if (!self && (self = gs_hot_alloc(sizeof *self))) {
        self->lock = (gs_mutex)GS_MUTEX(GS_RANK_ONE_GUARD);
        context->visited.guard = self;
    }
    gs_mutex_unlock(&setup_lock);
    return self;
}

static guard *lock(gs_context *context)
{
    guard *self = guard_of(context);
    if (self)
        gs_mutex_lock(&self->lock);
    return self;
}

static guard *lock_if_used(gs_context *context)
{
    const guard *self = context ? context->visited.guard : NULL;
    return self && self->has_launches ? lock(context) : NULL;
}

static void set_busy(guard *self, bool is_busy)
{
    if (self->is_busy != is_busy)
        gs_count_busy_context(is_busy ? 1 : -1);
    self->is_busy = is_busy;
}

static void unlock(guard *self)
{
    if (self->is_busy && gs_stream_histories_are_finished(&self->checks.histories))
        set_busy(self, false);
    gs_mutex_unlock(&self->lock);
}

static gs_context *current_context(void)
{
    CUcontext handle = NULL;
    return has_any_launch && gs_driver.cuCtxGetCurrent(&handle) == CUDA_SUCCESS ? gs_context_find(handle) : NULL;
}

/* Releases the lock while it launches. Returns whether a check was queued. */
static bool queue_checks(guard *self, gs_context *context, gs_check_request request, const CUstream *stream)
{
    bool has_queued = false;
    bool is_enough = false;
    for (unsigned round = 0; !is_enough && round < MAX_CHECKS_AT_ONCE; round++, request.first = NULL) {
        gs_zone_check *check = gs_checks_prepare(&self->checks, request, &is_enough);
        if (!check)
            break;
        gs_comparer comparer = self->checks.comparer;
        uint32_t batch = check->batch;
        uint32_t count = check->task_count;
        uint32_t ticket = check->ticket;
        unlock(self);
        gs_driver_scope scope = gs_driver_scope_enter(context->handle);
        bool is_queued = gs_comparer_launch(&comparer, stream ? *stream : comparer.stream, batch, count, ticket);
        gs_driver_scope_leave(scope);
        gs_mutex_lock(&self->lock);
        if (!is_queued) {
            gs_checks_withdraw(&self->checks, check);
            break;
        }
        has_queued = true;
    }
    return has_queued;
}

/* Releases the lock while it waits. Returns whether a check was made and has answered. */
static bool check_now(guard *self, gs_context *context, gs_check_request request, unsigned limit_ms)
{
    uint64_t start_us = gs_now_us();
    if (!queue_checks(self, context, request, NULL))
        return false;
    gs_checks_collect(&self->checks);
    for (bool goes_on = true; goes_on && self->checks.queued_aside_count;) {
        unlock(self);
        goes_on = gs_keep_waiting(start_us, limit_ms);
        gs_mutex_lock(&self->lock);
        gs_checks_collect(&self->checks);
    }
    gs_allowance_spend(&self->pace.at_waits, gs_now_us() - start_us);
    return !self->checks.queued_aside_count;
}

static unsigned patience_ms(const guard *self)
{
    if (self->checks.queued_aside_count)
        return 0;
    return gs_stream_histories_are_finished(&self->checks.histories) ? IDLE_LIMIT_MS : BUSY_LIMIT_MS;
}

/* Called when more launches are known to have finished. Checks them if the budget allows, and unlocks. */
static void catch_up(guard *self, gs_context *context)
{
    gs_checks *checks = &self->checks;
    gs_checks_collect(checks);
    if (gs_checks_are_due(checks) && !checks->queued_aside_count &&
        (TAILQ_EMPTY(&checks->zones.filled) || gs_sender_settings()->waits_for_launches ||
         gs_has_listening_ancestor() || gs_pace_wants_check_at_wait(&self->pace, &checks->histories)))
        check_now(self, context, (gs_check_request){.takes_all = true}, patience_ms(self));
    gs_zones_give_back(&checks->zones, &context->heap);
    unlock(self);
}

bool gs_guard_adopt(const gs_object *object, gs_placement placement)
{
    guard *self = lock(object->context);
    if (!self)
        return false;
    bool is_added = gs_zones_add(&self->checks.zones, object, placement);
    unlock(self);
    return is_added;
}

void gs_guard_free(const gs_object *object)
{
    guard *self = lock(object->context);
    gs_zoned *zoned = gs_zones_find(&self->checks.zones, object->base);
    free_count++;
    gs_checks_collect(&self->checks);
    if (zoned && gs_checks_may_find(&self->checks, zoned))
        check_now(self, object->context, (gs_check_request){.first = zoned}, patience_ms(self));
    if (zoned)
        gs_zones_remove(&self->checks.zones, zoned);
    gs_zones_give_back(&self->checks.zones, &object->context->heap);
    unlock(self);
}

uint64_t gs_guard_free_count(void)
{
    return free_count;
}

bool gs_guard_give_back(gs_context *context)
{
    guard *self = lock_if_used(context);
    if (!self)
        return false;
    gs_checks_collect(&self->checks);
    bool had_any = gs_zones_give_back(&self->checks.zones, &context->heap);
    unlock(self);
    return had_any;
}

bool gs_guard_prepare(gs_context *context, gs_patience patience)
{
    guard *self = guard_of(context);
    if (!self || !context->device.can_tag || gs_sender_settings()->native_allocator)
        return false;
    if (self->comparer_state == NOT_LOADED && gs_waiters_exclude(context, patience)) {
        gs_mutex_lock(&loading_lock);
        if (self->comparer_state == NOT_LOADED)
            self->comparer_state = gs_comparer_load(&self->checks.comparer, context) ? LOADED : FAILED;
        context->heap.is_guarded = self->comparer_state == LOADED;
        gs_mutex_unlock(&loading_lock);
        gs_waiters_admit(context);
    }
    return self->comparer_state == LOADED;
}

void gs_guard_describe(gs_context *context, void *handle, gs_function *function, void *const *parameters,
                       void *const *extra, gs_role role, gs_noted_launch *launch)
{
    launch->kernel = gs_signature_of(handle, function);
    launch->pointer_count = 0;
    launch->library_call = role == GS_ROLE_TWIN ? 0 : gs_library_call_of_launch();
    launch->role = (uint8_t)role;
    launch->beacon.word = NULL;
    launch->node_tag = 0;
    launch->is_proved = launch->marks_aborts = false;
    launch->has_more_pointers = launch->has_bare_object = launch->is_in_graph = launch->follows_check = false;
    guard *self = role == GS_ROLE_TWIN ? NULL : lock(context);
    if (self) {
        gs_zones_note_arguments(&self->checks.zones, context, parameters, extra, launch);
        unlock(self);
    }
}

bool gs_guard_before_launch(gs_context *context, CUstream stream, const gs_noted_launch *launch)
{
    guard *self = lock(context);
    if (!self)
        return false;
    gs_checks *checks = &self->checks;
    bool is_guarded = launch->role == GS_ROLE_GUARDED;
    gs_check_request request = {
        .history = self->comparer_state == LOADED ? gs_stream_histories_open(&checks->histories, stream) : NULL,
        .fills = is_guarded && !TAILQ_EMPTY(&checks->zones.unfilled)};
    bool has_queued = false;
    if (request.history && (gs_pace_wants_check(&self->pace, request.history, launch) || request.fills)) {
        gs_checks_collect(checks);
        gs_zones_give_back(&checks->zones, &context->heap);
        /* The last quarter of the batches is reserved for filling zones and for checks at waits. */
        if (request.fills || checks->queued_count < GS_BATCHES * 3 / 4)
            has_queued = queue_checks(self, context, request, &stream);
        has_queued &= !gs_stream_history_is_shared(&checks->histories, request.history);
    }
    unlock(self);
    return has_queued;
}

static bool launches_block(void)
{
    static atomic_int answer = -1;
    if (answer < 0) {
        const char *value = getenv("CUDA_LAUNCH_BLOCKING");
        answer = value && strcmp(value, "1") == 0;
    }
    return answer;
}

static void note_weak_spots(const gs_noted_launch *launch)
{
    gs_gap_event gap = {
        .subject = launch->kernel ? launch->kernel->name : NULL, .way = GS_WAY_GUARDED, .hides_nothing = true};
    gap.reason = "some small objects have little or no red zone, to save memory";
    if (launch->has_bare_object)
        gs_send_gap_about_kernel(gap);
    gap.reason = "an argument points to freed memory; that is harmless if it is not used, but a read may be missed";
    for (uint32_t i = 0; i < launch->pointer_count; i++)
        if (launch->pointers[i].is_freed && launch->pointers[i].is_whole)
            gs_send_gap_about_kernel(gap);
}

static void state_limits(void)
{
    static atomic_bool is_sent;
    if (is_sent)
        return;
    bool pages_can_help = !gs_sender_settings()->guard_pages && !gs_suballocations_exist();
    gs_send_gap_once(
        &is_sent,
        (gs_gap_event){
            .reason = "guarded CUDA launches show only writes next to cudaMalloc objects, and "
                      "accesses that make the GPU fault; they can miss reads, long jumps, "
                      "overflows inside a pool, and errors in any other kind of memory",
            .advice =
                pages_can_help
                    ? "--guard-pages also catches reads past the end of a cudaMalloc object, but not inside a pool"
                    : NULL,
            .way = GS_WAY_GUARDED,
            .hides_nothing = true});
}

/* A launch that blocks returns its own fault. Every later one is refused with the same result. */
static bool is_own_fault(const gs_context *context, CUresult result)
{
    return launches_block() && gs_driver_has_killed_context(result) && !context->has_faulted &&
           !context->visited.mailbox.has_aborted;
}

bool gs_guard_note_launch(gs_context *context, CUstream stream, const gs_noted_launch *launch, CUresult result)
{
    if (result != CUDA_SUCCESS && !is_own_fault(context, result))
        return false;
    guard *self = lock(context);
    gs_stream_history *history = self ? gs_stream_histories_open(&self->checks.histories, stream) : NULL;
    if (history)
        gs_stream_history_add(history, launch);
    if (history && launch->role == GS_ROLE_TWIN)
        set_busy(self, true);
    if (history && !self->has_launches)
        has_any_launch = self->has_launches = true;
    if (self)
        unlock(self);
    if (launch->role == GS_ROLE_GUARDED) {
        state_limits();
        note_weak_spots(launch);
    }
    return true;
}

static void pass_stream(gs_context *context, CUstream stream)
{
    guard *self = lock_if_used(context);
    if (!self)
        return;
    gs_stream_history *history = gs_stream_histories_find(&self->checks.histories, stream);
    if (history)
        history->finished = history->issued;
    catch_up(self, context);
}

CUresult gs_guard_after_launch(gs_context *context, CUstream stream)
{
    CUresult result = launches_block() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    if (gs_sender_settings()->waits_for_launches) {
        gs_driver_scope scope = gs_driver_scope_enter(NULL);
        result = gs_driver_await_stream(stream, SYNC_LIMIT_MS);
        gs_driver_scope_leave(scope);
    }
    if (result == CUDA_SUCCESS)
        pass_stream(context, stream);
    return result;
}

void gs_guard_lose_track(void)
{
    has_lost_track = true;
}

void gs_guard_record_event(CUevent event, CUstream stream)
{
    guard *self = lock_if_used(current_context());
    if (self) {
        gs_stream_histories_record_event(&self->checks.histories, event, stream);
        unlock(self);
    }
}

void gs_guard_pass_event(CUevent event)
{
    gs_context *context = current_context();
    guard *self = lock_if_used(context);
    if (self) {
        gs_stream_histories_pass_event(&self->checks.histories, event);
        catch_up(self, context);
    }
}

void gs_guard_pass_stream(CUstream stream)
{
    pass_stream(current_context(), stream);
}

void gs_guard_ask_stream(CUstream stream)
{
    gs_context *context = current_context();
    guard *self = lock_if_used(context);
    if (!self)
        return;
    const gs_stream_history *history = gs_stream_histories_find(&self->checks.histories, stream);
    bool is_in_doubt = history && history->finished.launches < history->issued.launches;
    unlock(self);
    if (!is_in_doubt)
        return;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    bool is_idle = !gs_driver_is_capturing(stream) && gs_driver.cuStreamQuery(stream) == CUDA_SUCCESS;
    gs_driver_scope_leave(scope);
    if (is_idle)
        pass_stream(context, stream);
}

void gs_guard_pass_all(gs_context *context)
{
    guard *self = lock_if_used(context);
    if (!self)
        return;
    if (gs_context_is_idle(context))
        gs_stream_histories_finish(&self->checks.histories);
    catch_up(self, context);
}

void gs_guard_drain(void)
{
    gs_context *context;
    for (unsigned i = 0; (context = gs_context_at(i)); i++) {
        guard *self = context->visited.guard;
        if (self && self->has_launches && gs_mutex_try(&self->lock)) {
            gs_checks_collect(&self->checks);
            unlock(self);
        }
    }
}

void gs_guard_before_end(gs_context *context, bool has_finished)
{
    guard *self = lock_if_used(context);
    if (!self)
        return;
    set_busy(self, false); /* the caller reports kernels that are still running */
    if (has_finished)
        gs_stream_histories_finish(&self->checks.histories);
    gs_checks_collect(&self->checks);
    uint64_t end_us = gs_now_us() + LAST_LIMIT_MS * UINT64_C(1000);
    for (bool goes_on = self->comparer_state == LOADED; goes_on && gs_now_us() < end_us;)
        goes_on = check_now(self, context, (gs_check_request){.takes_all = true},
                            has_finished ? LAST_LIMIT_MS : IDLE_LIMIT_MS);
    unlock(self);
}

void gs_guard_report_fault(gs_context *context, gs_error_event error)
{
    guard *self = has_lost_track ? NULL : lock_if_used(context);
    if (self) {
        gs_checks_collect(&self->checks);
        gs_count_compared(gs_blame_fault(&self->checks.histories, error));
        unlock(self);
    } else {
        gs_send_object_error(error, NULL, gs_stack_capture());
    }
}

bool gs_guard_report_abort(gs_context *context, gs_error_event error, const gs_mark_launch *mark)
{
    static const gs_stream_histories none;
    guard *self = lock_if_used(context);
    if (self)
        gs_checks_collect(&self->checks);
    bool is_reported = gs_blame_abort(self ? &self->checks.histories : &none, error, mark, has_lost_track);
    if (self)
        unlock(self);
    return is_reported;
}

void gs_guard_drop_context(gs_context *context)
{
    guard *self = context->visited.guard ? lock(context) : NULL;
    if (!self)
        return;
    gs_checks_release(&self->checks);
    self->comparer_state = NOT_LOADED;
    self->has_launches = false;
    unlock(self);
}
