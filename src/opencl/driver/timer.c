#include "opencl/driver/timer.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "runtime/background.h"
#include "runtime/clock.h"

enum { STOP_LIMIT_MS = 2000 };

static sem_t requests;
static _Atomic(void (*)(void)) due_task;
static atomic_bool is_open, is_running;

static void *serve(void *unused)
{
    for (;;) {
        if (sem_wait(&requests) != 0)
            continue;
        usleep(GS_TIMER_DELAY_US);
        is_running = true;
        void (*task)(void) = atomic_exchange(&due_task, NULL);
        if (is_open)
            task();
        is_running = false;
    }
    return unused;
}

static pthread_once_t start_once = PTHREAD_ONCE_INIT;

static void start(void)
{
    is_open = sem_init(&requests, 0, 0) == 0 && gs_start_background_thread(serve);
}

bool gs_cl_timer_schedule(void (*task)(void))
{
    pthread_once(&start_once, start);
    if (is_open && !atomic_exchange(&due_task, task))
        sem_post(&requests);
    return is_open;
}

static void never_start(void)
{
}

void gs_cl_timer_stop(void)
{
    pthread_once(&start_once, never_start);
    is_open = false;
    for (uint64_t start_us = gs_now_us(); is_running && gs_keep_waiting(start_us, STOP_LIMIT_MS);)
        continue;
}
