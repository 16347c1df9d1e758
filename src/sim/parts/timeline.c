/* A calendar queue: a ring of short sorted lists, one for each slice of time. Nearly every timer goes at the end of its
 * list, which a heap of some ten thousand timers cannot match. A timer that is due in a later lap waits in its list. */
#include "sim/parts/timeline.h"

enum { SLICE_BITS = 6 };

static size_t slot_of(uint64_t time_ps)
{
    return (time_ps >> SLICE_BITS) % GS_TIMELINE_SLOTS;
}

static uint64_t due_of(const gs_link *link)
{
    return ((const gs_timer *)link)->due_ps;
}

void gs_timer_set(gs_timeline *timeline, gs_timer *timer, uint64_t due_ps)
{
    timer->due_ps = timeline->is_frozen ? timeline->now_ps : gs_later(due_ps, timeline->now_ps);
    timer->is_set = true;
    timeline->timer_count++;
    size_t slot = slot_of(timer->due_ps);
    timeline->occupied[slot / 64] |= (uint64_t)1 << slot % 64;
    gs_fifo *list = &timeline->slots[slot];
    if (!list->first || due_of(list->last) <= timer->due_ps) {
        gs_fifo_push(list, &timer->link);
        return;
    }
    gs_link **place = &list->first;
    while (due_of(*place) <= timer->due_ps)
        place = &(*place)->next;
    timer->link.next = *place;
    *place = &timer->link;
}

static void unset(gs_timeline *timeline, gs_timer *timer)
{
    size_t slot = slot_of(timer->due_ps);
    gs_fifo *list = &timeline->slots[slot];
    gs_link *before = NULL;
    for (gs_link *link = list->first; link != &timer->link; link = link->next)
        before = link;
    *(before ? &before->next : &list->first) = timer->link.next;
    if (!timer->link.next)
        list->last = before;
    if (!list->first)
        timeline->occupied[slot / 64] &= ~((uint64_t)1 << slot % 64);
    timer->is_set = false;
    timeline->timer_count--;
}

void gs_timer_hasten(gs_timeline *timeline, gs_timer *timer, uint64_t due_ps)
{
    if (timer->is_set) {
        if (timer->due_ps <= gs_later(due_ps, timeline->now_ps))
            return;
        unset(timeline, timer);
    }
    gs_timer_set(timeline, timer, due_ps);
}

static gs_timer *earliest(const gs_timeline *timeline)
{
    gs_link *best = NULL;
    uint64_t slice = timeline->now_ps >> SLICE_BITS;
    for (uint64_t lap_end = slice + GS_TIMELINE_SLOTS; slice < lap_end;) {
        size_t slot = slice % GS_TIMELINE_SLOTS;
        uint64_t ahead = timeline->occupied[slot / 64] >> slot % 64;
        if (!ahead) {
            slice += 64 - slot % 64;
            continue;
        }
        slice += (unsigned)__builtin_ctzll(ahead);
        gs_link *first = timeline->slots[slice % GS_TIMELINE_SLOTS].first;
        if (due_of(first) >> SLICE_BITS == slice)
            return (gs_timer *)first;
        if (!best || due_of(first) < due_of(best))
            best = first;
        slice++;
    }
    return (gs_timer *)best;
}

bool gs_timeline_step(gs_timeline *timeline)
{
    gs_timer *timer = timeline->timer_count ? earliest(timeline) : NULL;
    if (!timer)
        return false;
    unset(timeline, timer);
    timeline->now_ps = timer->due_ps;
    gs_prefetch_record(timer->link.next);
    timer->fire(timer);
    return true;
}

void gs_timeline_run(gs_timeline *timeline)
{
    while (gs_timeline_step(timeline))
        continue;
}
