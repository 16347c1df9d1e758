#include "runtime/work_queue.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/background.h"
#include "runtime/clock.h"
#include "runtime/libc.h"
#include "runtime/lock.h"

enum { LAST_WORK_US = 300000 };

typedef struct {
    gs_work_item *first, *running;
    bool has_thread;
} queue;

static gs_mutex lock = GS_MUTEX(GS_RANK_WORK_QUEUE);
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static queue queues[GS_WORK_KINDS];
static pid_t owner;
static bool is_exiting;

static void *serve(queue *own)
{
    gs_mutex_lock(&lock);
    while (!is_exiting) {
        gs_work_item *work = own->running = own->first;
        if (!work) {
            gs_mutex_wait(&lock, &changed);
            continue;
        }
        own->first = work->next;
        gs_mutex_unlock(&lock);
        work->run(work->subject);
        gs_mutex_lock(&lock);
        own->running = NULL;
        pthread_cond_broadcast(&changed);
    }
    gs_mutex_unlock(&lock);
    return NULL;
}

static void *serve_proofs(void *unused)
{
    (void)unused;
    return serve(&queues[GS_WORK_PROOF]);
}

static void *serve_compilations(void *unused)
{
    (void)unused;
    return serve(&queues[GS_WORK_COMPILATION]);
}

/* The driver must not be shut down during a compilation. Queued compilations get a moment to run too, so that the
 * next run finds them in the cache. */
static void stop_at_exit(void)
{
    if (getpid() != owner)
        return;
    queue *compilations = &queues[GS_WORK_COMPILATION];
    uint64_t start_us = gs_now_us();
    gs_mutex_lock(&lock);
    while (compilations->first && gs_now_us() - start_us < LAST_WORK_US)
        gs_mutex_wait(&lock, &changed);
    is_exiting = true;
    for (int kind = 0; kind < GS_WORK_KINDS; kind++)
        queues[kind].first = NULL;
    gs_mutex_unlock(&lock);
    gs_work_finish(GS_WORK_COMPILATION);
}

/* A compilation may load the compiler, whose exit handlers are then newer than gpusan's, and run first. Only the
 * destructors of the exiting thread run before them all. This is how glibc registers one. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming) */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *address_in_library);

static void leave_thread(void *unused)
{
    (void)unused;
    if (gs_thread_id() == getpid())
        stop_at_exit();
    else if (getpid() == owner)
        gs_work_finish(GS_WORK_COMPILATION);
}

__attribute__((constructor)) static void watch_this_thread(void)
{
    static _Thread_local bool is_watched;
    if (!is_watched)
        is_watched = __cxa_thread_atexit_impl(leave_thread, NULL, &lock) == 0;
}

static bool start_thread(gs_work_kind kind)
{
    int saved_errno = errno;
    owner = getpid();
    bool has_started = atexit(stop_at_exit) == 0 &&
                       gs_start_background_thread(kind == GS_WORK_PROOF ? serve_proofs : serve_compilations);
    errno = saved_errno;
    return has_started;
}

static gs_work_item **place_of(queue *own, const gs_work_item *work)
{
    gs_work_item **place = &own->first;
    while (*place && *place != work)
        place = &(*place)->next;
    return place;
}

bool gs_work_post(gs_work_item *work)
{
    queue *own = &queues[work->kind];
    if (work->kind == GS_WORK_COMPILATION)
        watch_this_thread();
    gs_mutex_lock(&lock);
    own->has_thread = own->has_thread || (!is_exiting && start_thread(work->kind));
    bool will_run = own->has_thread && !is_exiting;
    if (will_run) {
        work->next = NULL;
        *place_of(own, NULL) = work;
        pthread_cond_broadcast(&changed);
    }
    gs_mutex_unlock(&lock);
    return will_run;
}

void gs_work_cancel(gs_work_item *work)
{
    queue *own = &queues[work->kind];
    gs_mutex_lock(&lock);
    gs_work_item **place = place_of(own, work);
    if (*place)
        *place = work->next;
    while (own->running == work)
        gs_mutex_wait(&lock, &changed);
    gs_mutex_unlock(&lock);
}

void gs_work_finish(gs_work_kind kind)
{
    gs_mutex_lock(&lock);
    while (queues[kind].first || queues[kind].running)
        gs_mutex_wait(&lock, &changed);
    gs_mutex_unlock(&lock);
}
