#include "cuda/recorder/serialise.h"

#include <time.h>

#include "base/map.h"
#include "cuda/recorder/recorder.h"
#include "cuda/recorder/ring.h"
#include "runtime/lock.h"

/* Counted in naps, so that the time for which a process is stopped does not count. */
enum { NAP_MS = 1, PATIENT_NAPS = 10000, IMPATIENT_NAPS = 50, MAX_MARKS = 4096 };

static gs_mutex lock = GS_MUTEX(GS_RANK_SERIALISE);
static _Atomic(const gs_context *) owner;
static atomic_bool is_taken, holder_is_stuck;
static bool ring_is_open;
static CUevent marks[MAX_MARKS];
static size_t mark_count;
static gs_map slow_subjects;

typedef struct {
    uint64_t progress;
    unsigned naps, limit;
} patience;

static bool nap(patience *left)
{
    uint64_t progress = gs_ring_progress();
    left->naps = progress == left->progress ? left->naps + 1 : 0;
    left->progress = progress;
    nanosleep(&(struct timespec){.tv_nsec = NAP_MS * 1000000}, NULL);
    return left->naps < left->limit;
}

/* Work that has failed has ended too. */
static bool all_work_has_ended(void)
{
    gs_mutex_lock(&lock);
    for (size_t i = mark_count; i-- > 0;) {
        if (gs_driver.cuEventQuery(marks[i]) != CUDA_ERROR_NOT_READY) {
            gs_driver.cuEventDestroy_v2(marks[i]);
            marks[i] = marks[--mark_count];
        }
    }
    bool has_ended = mark_count == 0;
    gs_mutex_unlock(&lock);
    return has_ended;
}

bool gs_turns_belong_to(const gs_context *context)
{
    const gs_context *first = NULL;
    return atomic_compare_exchange_strong(&owner, &first, context) || first == context;
}

static void close_ring_if_open(const gs_context *context)
{
    if (ring_is_open)
        gs_ring_close(context, 0);
    ring_is_open = false;
}

bool gs_turn_take(const gs_context *context)
{
    if (!gs_turns_belong_to(context))
        return false;
    /* The holder may be inside the driver, and waiting there for this thread. */
    for (patience left = {.limit = 2 * PATIENT_NAPS}; atomic_exchange(&is_taken, true);) {
        if (holder_is_stuck || !nap(&left)) {
            holder_is_stuck = true;
            return false;
        }
    }
    holder_is_stuck = false;
    if (!all_work_has_ended()) {
        gs_turn_give_back();
        return false;
    }
    close_ring_if_open(context);
    return true;
}

void gs_turn_give_back(void)
{
    holder_is_stuck = false;
    is_taken = false;
}

void gs_turn_leave_ring_open(void)
{
    ring_is_open = true;
}

void gs_turn_note_work(const gs_context *context, CUstream stream)
{
    CUevent mark;
    if (context != owner || gs_driver.cuEventCreate(&mark, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return;
    bool is_kept = gs_driver.cuEventRecord(mark, stream) == CUDA_SUCCESS;
    gs_mutex_lock(&lock);
    is_kept &= mark_count < MAX_MARKS;
    if (is_kept)
        marks[mark_count++] = mark;
    gs_mutex_unlock(&lock);
    if (!is_kept)
        gs_driver.cuEventDestroy_v2(mark);
}

bool gs_turn_await(const gs_context *context, CUstream stream, const void *subject)
{
    gs_turn_note_work(context, stream);
    patience left = {.limit = gs_map_get(&slow_subjects, (uintptr_t)subject) ? IMPATIENT_NAPS : PATIENT_NAPS};
    for (uint64_t start_us = gs_now_us(); !all_work_has_ended();) {
        if (!gs_keep_waiting(start_us, NAP_MS) && !nap(&left)) {
            gs_map_put(&slow_subjects, (uintptr_t)subject, &slow_subjects);
            return false;
        }
    }
    return true;
}

void gs_recorder_leave_context(const gs_context *context)
{
    if (context != owner)
        return;
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    bool has_turn = gs_turn_take(context);
    gs_mutex_lock(&lock);
    while (mark_count)
        gs_driver.cuEventDestroy_v2(marks[--mark_count]);
    gs_mutex_unlock(&lock);
    gs_ring_unmap();
    owner = NULL;
    if (has_turn)
        gs_turn_give_back();
    gs_driver_scope_leave(scope);
}
