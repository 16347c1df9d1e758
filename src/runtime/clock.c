#include "runtime/clock.h"

#include <time.h>

enum { SPIN_US = 500, NAP_NS = 100000 };

static uint64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t gs_now_us(void)
{
    return read_us(CLOCK_MONOTONIC);
}

uint64_t gs_thread_cpu_us(void)
{
    return read_us(CLOCK_THREAD_CPUTIME_ID);
}

bool gs_keep_waiting(uint64_t start_us, unsigned limit_ms)
{
    uint64_t waited_us = gs_now_us() - start_us;
    if (waited_us > limit_ms * UINT64_C(1000))
        return false;
    if (waited_us > SPIN_US)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    return true;
}
