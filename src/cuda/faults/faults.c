#include "cuda/faults/faults.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/map.h"
#include "cuda/context/shared_maps.h"
#include "cuda/driver/failures.h"
#include "cuda/faults/aborts.h"
#include "cuda/faults/assert_messages.h"
#include "cuda/faults/findings.h"
#include "cuda/faults/marks.h"
#include "cuda/faults/samples.h"
#include "cuda/faults/scans.h"
#include "cuda/faults/watchpoints.h"
#include "cuda/guard/guard.h"
#include "cuda/objects/notify.h"
#include "runtime/lock.h"

typedef struct {
    gs_context *context;
    const char *kernel;
    const gs_plan *plan;
    const gs_bounds *variables; /* by input */
    CUdeviceptr hits;
    atomic_bool *has_failed;
    gs_map settled;   /* by counter, from 1: the failures that have been reported. Needs driver_work_lock */
    bool has_samples; /* since gs_faults_renew. Needs the first lock */
} enrolment;

/* A fault that was reported with a count of 1. Its site stays silent until gs_faults_settle. */
typedef struct unsettled {
    enrolment *twin;
    uint32_t counter;
    gs_fault_report report;
    struct unsettled *next;
} unsettled;

/* The first lock is never held across a driver call, so that the watcher can report while the driver hangs. */
static gs_mutex lock = GS_MUTEX(GS_RANK_FAULTS);
static gs_mutex driver_work_lock = GS_MUTEX(GS_RANK_FAULTS_DRIVER_WORK);
static gs_map enrolments; /* by twin_id */
static _Atomic uint32_t last_twin_id;
static unsettled *unsettled_faults;
static atomic_uint unsettled_count; /* also of those that a thread has taken off the list, and is settling */
static atomic_bool has_lost_records, has_any_samples;

static bool open_mailbox(gs_context *context)
{
    gs_mailbox *box = &context->visited.mailbox;
    if (box->device_address)
        return true;
    if (!box->records) {
        void *records = mmap(NULL, gs_mailbox_bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (records == MAP_FAILED)
            return false;
        box->records = records;
    }
    size_t usage_bytes = GS_USAGE_SLOTS * sizeof(gs_usage);
    box->usage = gs_context_take_scratch(context, usage_bytes);
    CUresult result = gs_driver.cuMemHostRegister_v2(box->records, gs_mailbox_bytes(), CU_MEMHOSTREGISTER_DEVICEMAP);
    return (result == CUDA_SUCCESS || result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) && box->usage &&
           gs_context_zero(context, context->scratch, GS_MAILBOX_HEAD_END) &&
           gs_context_zero(context, box->usage, usage_bytes) &&
           gs_driver.cuMemHostGetDevicePointer_v2(&box->device_address, box->records, 0) == CUDA_SUCCESS;
}

/* Returns the new twin_id, or 0. */
static uint32_t add_enrolment(enrolment value)
{
    enrolment *twin = malloc(sizeof *twin);
    if (!twin)
        return 0;
    *twin = value;
    gs_mutex_lock(&lock);
    uint32_t id = gs_map_put(&enrolments, last_twin_id + 1, twin) ? ++last_twin_id : 0;
    gs_mutex_unlock(&lock);
    if (!id)
        free(twin);
    return id;
}

static void release_hits(const gs_context *context, CUdeviceptr hits)
{
    if (!context || gs_context_owns_scratch(context, hits))
        return;
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    gs_driver.cuMemFree_v2(hits);
    gs_driver_scope_leave(scope);
}

bool gs_faults_enrol(gs_context *context, const char *kernel, const gs_plan *plan, const gs_bounds *variables,
                     atomic_bool *has_failed, gs_launch_header *header) // NOLINT(readability-non-const-parameter)
{
    gs_mutex_lock(&driver_work_lock);
    bool is_open = open_mailbox(context);
    gs_mutex_unlock(&driver_work_lock);
    size_t hits_bytes = plan->counter_count * sizeof(gs_hit_counter) + (plan->sites.count + 1) * sizeof(uint32_t);
    uint64_t live_map = is_open ? gs_shared_map_of(context) : 0;
    CUdeviceptr hits = gs_context_take_scratch(context, hits_bytes);
    if (!live_map || (!hits && gs_driver.cuMemAlloc_v2(&hits, hits_bytes) != CUDA_SUCCESS))
        return false;

    uint32_t id = gs_context_zero(context, hits, hits_bytes)
                      ? add_enrolment((enrolment){context, kernel, plan, variables, hits, .has_failed = has_failed})
                      : 0;
    if (!id) {
        release_hits(context, hits);
        return false;
    }
    *header = (gs_launch_header){.sink = context->scratch,
                                 .mailbox = context->visited.mailbox.device_address,
                                 .mailbox_head = context->scratch + GS_SINK_BYTES,
                                 .hits = hits,
                                 .live_map = live_map,
                                 .usage = context->visited.mailbox.usage,
                                 .abort_marks = gs_marks_of_twin(&context->visited.mailbox, id),
                                 .twin_id = id};
    return true;
}

bool gs_faults_are_absent(const atomic_bool *has_failed)
{
    return !*has_failed && !has_lost_records;
}

static const char *variable_at(const enrolment *twin, uint64_t address)
{
    for (size_t i = 0; address && i < twin->plan->inputs.count; i++)
        if (address - twin->variables[i].base < twin->variables[i].size_bytes)
            return twin->plan->inputs.items[i].variable;
    return NULL;
}

/* Returns NULL for an error. */
static const char *gap_of(gs_cause cause)
{
    if (cause == GS_CAUSE_TOO_DEEP)
        return "its recursion went deeper than checks have stack for, and ran on unchecked";
    if (cause == GS_CAUSE_UNKNOWN_MAP)
        return "it acquired a tensor map that is interleaved, packed or has element strides, or whose object is not "
               "known, and the copies through it were not checked";
    return NULL;
}

static void report_fault(enrolment *twin, const gs_fault_record *record)
{
    gs_fault_report report = {twin->plan, record->launch_serial, .launched = record->launch_tag};
    if (record->counter >= twin->plan->counter_count || !gs_plan_explain(twin->plan, record, &report.fault))
        return;
    const char *gap = gap_of(report.fault.cause);
    if (gap) {
        gs_send_gap((gs_gap_event){.subject = twin->kernel, .reason = gap, .way = GS_WAY_CHECKED});
        return;
    }
    report.finding = gs_finding_of(&report.fault, record->launch_serial);
    gs_error_event *error = &report.finding.error;
    error->kernel = twin->kernel;
    error->has_thread = true;
    error->hit.name = variable_at(twin, report.fault.hit.address);
    memcpy(error->block, record->block, sizeof record->block);
    memcpy(error->thread, record->thread, sizeof record->thread);
    if (report.fault.hit.is_sample)
        has_any_samples = twin->has_samples = true;
    if (report.fault.hit.address && !gs_samples_judge(&report))
        return;
    gs_send_fault_report(&report);

    unsettled *entry = report.fault.hit.is_sample ? NULL : malloc(sizeof *entry);
    if (entry) {
        *entry = (unsettled){twin, record->counter, report, unsettled_faults};
        unsettled_faults = entry;
        unsettled_count++;
    }
}

static void report(const gs_fault_record *record)
{
    enrolment *twin = gs_map_get(&enrolments, record->twin_id);
    if (twin && (record->site != GS_USE_NOTICE || record->flags))
        *twin->has_failed = true;
    if (twin && record->site == GS_USE_NOTICE) {
        gs_samples_refute(record->launch_serial, record->flags);
        if (record->tag)
            gs_watch_note_accesses((gs_watch){record->launch_serial, record->tag}, twin->kernel, twin->plan);
    } else if (twin) {
        report_fault(twin, record);
    }
}

/* Returns 1 if the next record has arrived, more if a later one has overwritten it, and less if there is none. */
static int32_t lead_of(const gs_mailbox *box)
{
    const gs_fault_record *records = box->records;
    uint32_t tail = box->tail;
    return records ? (int32_t)(__atomic_load_n(&records[tail % GS_MAILBOX_RECORDS].sequence, __ATOMIC_ACQUIRE) - tail)
                   : 0;
}

static void drain(gs_mailbox *box)
{
    /* The tail moves last, so that a thread which finds the mailbox empty knows that all is sent. */
    for (int32_t lead; (lead = lead_of(box)) > 0; box->tail++) {
        gs_fault_record record = box->records[box->tail % GS_MAILBOX_RECORDS];
        if (lead == 1)
            report(&record);
        else
            gs_send_gap_once(
                &has_lost_records,
                (gs_gap_event){.reason = "more places failed at once than can be recorded", .way = GS_WAY_CHECKED});
    }
}

void gs_faults_drain(void)
{
    gs_shared_maps_grow();
    gs_context *context;
    for (unsigned i = 0; (context = gs_context_at(i)); i++) {
        gs_scans_drain(context);
        if (lead_of(&context->visited.mailbox) > 0) {
            gs_mutex_lock(&lock);
            drain(&context->visited.mailbox);
            gs_mutex_unlock(&lock);
        }
    }
}

/* Once `recent` is zeroed, later failures belong to the site's next record. The rest are this one's. */
static void settle(unsettled *fault)
{
    gs_context *context = fault->twin->context;
    if (context->is_gone)
        return;
    CUdeviceptr address = fault->twin->hits + fault->counter * sizeof(gs_hit_counter);
    gs_hit_counter counter;
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    bool is_read = gs_context_zero(context, address, sizeof counter.recent) &&
                   gs_driver.cuMemcpyDtoHAsync_v2(&counter, address, sizeof counter, context->stream) == CUDA_SUCCESS;
    gs_driver_scope_leave(scope);
    if (!is_read)
        return;
    gs_map *settled = &fault->twin->settled;
    uint32_t due = counter.total - counter.recent;
    uint32_t hits = due - (uint32_t)(uintptr_t)gs_map_get(settled, fault->counter + 1);
    if (due && gs_map_put(settled, fault->counter + 1, (void *)(uintptr_t)due) && hits > 1) {
        fault->report.finding.error.count = hits - 1;
        gs_send_fault_report(&fault->report);
    }
}

/* Needs driver_work_lock, which keeps the faults' twins enrolled. */
static void settle_all(void)
{
    gs_mutex_lock(&lock);
    unsettled *faults = unsettled_faults;
    unsettled_faults = NULL;
    gs_mutex_unlock(&lock);
    while (faults) {
        unsettled *next = faults->next;
        settle(faults);
        unsettled_count--;
        free(faults);
        faults = next;
    }
}

void gs_faults_settle(void)
{
    gs_faults_drain();
    gs_samples_accept();
    if (!unsettled_count)
        return;
    gs_mutex_lock(&driver_work_lock);
    settle_all();
    gs_mutex_unlock(&driver_work_lock);
}

/* A site sends one sample for each launch's serial, and all replays of a graph have the same. */
static void forget_samples(uint32_t twin_id)
{
    gs_mutex_lock(&lock);
    enrolment *twin = gs_map_get(&enrolments, twin_id);
    bool has_samples = twin && twin->has_samples;
    if (has_samples)
        twin->has_samples = false;
    gs_mutex_unlock(&lock);
    if (!has_samples || twin->context->is_gone)
        return;
    gs_driver_scope scope = gs_driver_scope_enter(twin->context->handle);
    gs_context_zero(twin->context, twin->hits + twin->plan->counter_count * sizeof(gs_hit_counter),
                    twin->plan->sites.count * sizeof(uint32_t));
    gs_driver_scope_leave(scope);
}

void gs_faults_renew(void)
{
    gs_faults_settle();
    if (!has_any_samples || !atomic_exchange(&has_any_samples, false))
        return;
    gs_mutex_lock(&driver_work_lock);
    for (uint32_t id = last_twin_id; id; id--)
        forget_samples(id);
    gs_mutex_unlock(&driver_work_lock);
}

/* A context dies only once. Whatever fails in it later is no new error. */
static void report_aborts(gs_context *context, CUresult result)
{
    enum { MOST_REPORTED = 32 };
    gs_mailbox *box = &context->visited.mailbox;
    gs_abort_mark marks[MOST_REPORTED];
    gs_marked_abort marked[MOST_REPORTED];
    size_t count = 0;
    gs_mutex_lock(&lock);
    size_t mark_count = gs_marks_read(box, marks, MOST_REPORTED);
    for (const gs_abort_mark *mark = marks; mark < marks + mark_count; mark++) {
        const enrolment *twin = gs_map_get(&enrolments, mark->launch.twin_id);
        if (twin && mark->place.abort && mark->place.abort <= twin->plan->aborts.count)
            marked[count++] = (gs_marked_abort){*mark, twin->kernel, twin->plan};
    }
    if (!box->has_aborted && !context->is_gone)
        box->has_aborted = gs_aborts_report(context, marked, count, result);
    gs_mutex_unlock(&lock);
}

/* A mark is left for at least one round, in which its kernel dies, and then until the driver has finished printing. */
void gs_faults_watch_aborts(void)
{
    static uint32_t progress;
    uint32_t earlier = progress;
    progress = gs_assert_messages_progress();
    gs_context *context;
    for (unsigned i = 0; (context = gs_context_at(i)); i++) {
        gs_mailbox *box = &context->visited.mailbox;
        if (atomic_exchange(&box->had_marks, !box->has_aborted && gs_marks_exist(box)) && progress == earlier)
            report_aborts(context, CUDA_SUCCESS);
    }
}

void gs_faults_withdraw(gs_context *context, const gs_launch_header *header)
{
    gs_faults_drain();
    /* Unloading waits for the module's kernels, and fails if they have killed the context. */
    if (context && gs_marks_exist(&context->visited.mailbox))
        report_aborts(context, CUDA_ERROR_UNKNOWN);
    gs_mutex_lock(&driver_work_lock);
    gs_mutex_lock(&lock);
    enrolment *twin = gs_map_remove(&enrolments, header->twin_id);
    gs_mutex_unlock(&lock);
    if (twin)
        gs_samples_forget(twin->plan);
    settle_all();
    gs_mutex_unlock(&driver_work_lock);
    if (twin)
        gs_map_release(&twin->settled);
    free(twin);
    release_hits(context, header->hits);
}

/* A fault that killed the context happened where there was no check, so nothing else will report it. */
static void report_fatal_fault(const char *call, gs_error_kind kind)
{
    CUcontext handle = NULL;
    gs_driver.cuCtxGetCurrent(&handle);
    gs_context *context = gs_context_find(handle);
    static atomic_bool reported_without_context;
    if (!atomic_exchange(context ? &context->has_faulted : &reported_without_context, true))
        gs_guard_report_fault(context, (gs_error_event){.kind = kind, .count = 1, .call = call});
}

/* A trap can kill a thread between claiming a record and finishing it, which would hide all later ones. */
static void skip_unfinished_records(gs_mailbox *box)
{
    gs_mutex_lock(&lock);
    drain(box);
    for (uint32_t ahead = 1; box->records && ahead < GS_MAILBOX_RECORDS; ahead++) {
        uint32_t number = box->tail + ahead;
        if (box->records[number % GS_MAILBOX_RECORDS].sequence == number + 1) {
            box->tail = number;
            drain(box);
            ahead = 0;
        }
    }
    gs_mutex_unlock(&lock);
}

/* A call on another context's stream or event fails with that context's error. */
static bool has_died_of(const gs_context *context, CUresult result)
{
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    bool has_died = gs_driver.cuStreamQuery(context->stream) == result;
    gs_driver_scope_leave(scope);
    return has_died;
}

static void report_death(CUresult result)
{
    CUcontext handle = NULL;
    gs_driver.cuCtxGetCurrent(&handle);
    const gs_context *current = gs_context_find(gs_context_primary_of(handle));
    for (gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context)) {
        bool is_dead = context == current && (!gs_context_at(1) || has_died_of(context, result));
        if (is_dead || gs_marks_exist(&context->visited.mailbox)) {
            skip_unfinished_records(&context->visited.mailbox);
            report_aborts(context, is_dead ? result : CUDA_SUCCESS);
        }
        if (context->visited.mailbox.has_aborted)
            gs_failures_excuse(result);
    }
}

CUresult gs_faults_after_wait(const char *call, CUresult result)
{
    if (gs_driver_has_killed_context(result))
        report_death(result);
    gs_faults_settle();
    if (gs_driver_is_access_fault(result))
        report_fatal_fault(call, result == CUDA_ERROR_MISALIGNED_ADDRESS ? GS_MISALIGNED : GS_WILD_ACCESS);
    return result;
}

void gs_faults_before_end(gs_context *context, const char *call)
{
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    CUresult result = gs_faults_after_wait(call, gs_context_await_launches(context));
    gs_guard_before_end(context, result == CUDA_SUCCESS);
    if (result == CUDA_ERROR_NOT_READY)
        gs_send_gap((gs_gap_event){.reason = "kernels were still running when the process or its context ended",
                                   .advice = "call cudaDeviceSynchronize first",
                                   .way = GS_WAY_CHECKED});
    gs_driver_scope_leave(scope);
}

void gs_faults_drop_context(gs_context *context)
{
    gs_scans_drop_context(context);
    gs_mailbox *box = &context->visited.mailbox;
    gs_mutex_lock(&lock);
    /* Only its sequence number tells that a record is there, and the watcher reads that without the lock. */
    for (size_t i = 0; box->records && i < GS_MAILBOX_RECORDS; i++)
        __atomic_store_n(&box->records[i].sequence, 0, __ATOMIC_RELAXED);
    gs_marks_clear(box);
    if (atomic_exchange(&box->has_aborted, false))
        gs_assert_messages_forget();
    box->device_address = 0;
    box->tail = 0;
    gs_mutex_unlock(&lock);
}
