/* timeline.h: simulated time, in picoseconds. Timers fire in order of time, and at one time in the order of setting. */
#ifndef GS_SIM_TIMELINE_H
#define GS_SIM_TIMELINE_H
#include <stdint.h>

#include "sim/parts/pool.h"

typedef struct gs_timer {
    gs_link link; /* its owner may use this while the timer is not set */
    uint64_t due_ps;
    void (*fire)(struct gs_timer *timer);
    bool is_set;
} gs_timer;

enum { GS_TIMELINE_SLOTS = 1 << 15 };

/* Valid when zeroed. */
typedef struct {
    uint64_t now_ps;
    bool is_frozen; /* every timer is due at once; change it only while none is set */
    size_t timer_count;
    uint64_t occupied[GS_TIMELINE_SLOTS / 64];
    gs_fifo slots[GS_TIMELINE_SLOTS];
} gs_timeline;

/* The timer must not be set. A time in the past means now. */
void gs_timer_set(gs_timeline *timeline, gs_timer *timer, uint64_t due_ps);
/* Makes it fire at that time or sooner, whether or not it is set. */
void gs_timer_hasten(gs_timeline *timeline, gs_timer *timer, uint64_t due_ps);
/* Fires the next timer. Returns false if none is set. */
bool gs_timeline_step(gs_timeline *timeline);
void gs_timeline_run(gs_timeline *timeline);

/* Rounded up, so that nothing is faster than its clock. */
static inline uint64_t gs_period_ps(uint64_t mhz)
{
    return (1000000 + mhz - 1) / mhz;
}

static inline uint64_t gs_later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Opens when the last of those who hold it lets go. */
typedef struct gs_gate {
    unsigned holds;
    void (*open)(struct gs_gate *gate);
} gs_gate;

static inline void gs_gate_release(gs_gate *gate)
{
    if (--gate->holds == 0)
        gate->open(gate);
}
#endif
