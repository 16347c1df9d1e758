#include "cuda/faults/process.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "cuda/faults/checkpoint.h"
#include "cuda/faults/faults.h"
#include "cuda/guard/guard.h"
#include "cuda/objects/leaks.h"
#include "events/sender.h"
#include "runtime/background.h"
#include "runtime/last_checks.h"

enum { WATCH_INTERVAL_NS = 20000000 };
enum { NOT_STARTED, CHECKING, FORKED };

static atomic_int state;

/* The child may have inherited any lock in a held state, so it must touch none. */
static void stand_down(void)
{
    state = FORKED;
}

bool gs_checking(void)
{
    if (state != NOT_STARTED)
        return state == CHECKING;
    CUcontext context;
    if (!gs_driver_open() || !gs_sender_settings() || gs_driver.cuCtxGetCurrent(&context) != CUDA_SUCCESS)
        return false;
    if (atomic_compare_exchange_strong(&state, &(int){NOT_STARTED}, CHECKING)) {
        pthread_atfork(NULL, NULL, stand_down);
        gs_note_gpu_use();
    }
    return true;
}

bool gs_has_begun_checking(void)
{
    return state == CHECKING;
}

static void *watch(void *unused)
{
    while (state == CHECKING) {
        nanosleep(&(struct timespec){.tv_nsec = WATCH_INTERVAL_NS}, NULL);
        gs_faults_drain();
        gs_guard_drain();
        gs_faults_watch_aborts();
    }
    return unused;
}

static void await_last_kernels(bool is_at_exit)
{
    (void)is_at_exit;
    if (state != CHECKING)
        return;
    for (gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context))
        gs_faults_before_end(context, "exit");
}

void gs_process_watch_faults(void)
{
    static atomic_bool is_watching;
    if (atomic_exchange(&is_watching, true))
        return;
    gs_last_checks_add(await_last_kernels);
    gs_start_background_thread(watch);
}

void gs_process_checkpoint(void)
{
    if (state == CHECKING)
        gs_cuda_checkpoint();
}

static void say_last_words(int status, void *unused)
{
    (void)status;
    (void)unused;
    gs_faults_drain();
    gs_leaks_report(NULL);
}

/* Other libraries' destructors may still free memory. A handler registered now runs after all of them. */
__attribute__((destructor)) static void schedule_last_words(void)
{
    if (state == CHECKING && on_exit(say_last_words, NULL) != 0)
        say_last_words(0, NULL);
}
