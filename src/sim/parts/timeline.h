/* timeline.h: simulated time, in picoseconds. Timers fire in order of time, and at one time in the order of setting. */
#ifndef GS_SIM_PARTS_TIMELINE_H
#define GS_SIM_PARTS_TIMELINE_H
#include <stdint.h>

#include "sim/parts/pool.h"

typedef struct gs_timer {
    gs_link link; /* its owner may use this while the timer is not set */
    uint64_t due_ps;
    void (*fire)(struct gs_timer *timer);
    bool is_set;
} gs_timer;

enum { GS_TIMELINE_SLOTS = 1 << 13 };

typedef struct {
    gs_link *first, *last;
    uint64_t last_due_ps;
} gs_timeline_slot;

/* Valid when zeroed. */
typedef struct {
    uint64_t now_ps;
    bool is_frozen;  /* every timer is due at once; change it only while none is set */
    gs_fifo at_once; /* the timers that are due now */
    size_t occupied_count;
    uint64_t occupied[GS_TIMELINE_SLOTS / 64];
    gs_timeline_slot slots[GS_TIMELINE_SLOTS];
} gs_timeline;

/* For the two below. */
void gs_timeline_insert(gs_timeline *timeline, gs_timer *timer, uint64_t due_ps);
void gs_timeline_remove(gs_timeline *timeline, gs_timer *timer);

/* The timer must not be set. A time in the past means now. */
static inline void gs_timer_set(gs_timeline *timeline, gs_timer *timer, uint64_t due_ps)
{
    timer->is_set = true;
    if (due_ps > timeline->now_ps && !timeline->is_frozen) {
        gs_timeline_insert(timeline, timer, due_ps);
    } else {
        timer->due_ps = timeline->now_ps;
        gs_fifo_push(&timeline->at_once, &timer->link);
    }
}

/* Makes it fire at that time or sooner, whether or not it is set. */
static inline void gs_timer_hasten(gs_timeline *timeline, gs_timer *timer, uint64_t due_ps)
{
    if (timer->is_set) {
        if (timer->due_ps <= due_ps || timer->due_ps == timeline->now_ps)
            return;
        gs_timeline_remove(timeline, timer);
    }
    gs_timer_set(timeline, timer, due_ps);
}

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
