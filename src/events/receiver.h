/* receiver.h: gpusan's end of the channel. The thread that opens it must be the one that uses and closes it. */
#ifndef GS_EVENTS_RECEIVER_H
#define GS_EVENTS_RECEIVER_H
#include "base/problem.h"
#include "events/sender.h"

typedef struct gs_receiver gs_receiver;

typedef struct {
    uint64_t launches[GS_WAY_COUNT];
    uint64_t uncompared_launches; /* guarded, but counted as unchecked */
    uint64_t library_calls;
    uint64_t lost_events; /* begun but never read, or unreadable; a process that could not attach counts as one */
    bool saw_gpu, saw_required_launch, saw_left_out_process;
    bool has_unfinished_launches; /* checked ones, whose last reports may be missing */
} gs_tally;

/* Makes the channel in a new folder that only this user can enter. Returns NULL on failure. */
gs_receiver *gs_receiver_open(const gs_settings *settings, gs_problem *problem);

/* The value that GS_CHANNEL_VARIABLE must have in the program. */
const char *gs_receiver_folder(const gs_receiver *receiver);

/* Returns NULL if no event is waiting. The event holds until the next call, which also lets its sender go on. */
const gs_event *gs_receiver_next(gs_receiver *receiver);

/* Sleeps until an event may be waiting, gs_receiver_wake is called, or the time is up. */
void gs_receiver_wait(gs_receiver *receiver, unsigned timeout_ms);
/* May be called from a signal handler. */
void gs_receiver_wake(gs_receiver *receiver);

/* Refuses new events from now on. Those already sent can still be read. */
void gs_receiver_stop(gs_receiver *receiver);
/* Exact once the receiver is stopped and every event has been read. */
gs_tally gs_receiver_tally(const gs_receiver *receiver);

typedef struct {
    char name[NAME_MAX + 1];      /* empty for those that were too many to name */
    gs_preload_obstacle obstacle; /* 0 if the name is empty */
} gs_escape;

/* Once the receiver is stopped, visits the programs that were started outside gpusan. `position` starts at 0. */
bool gs_receiver_next_escape(const gs_receiver *receiver, size_t *position, gs_escape *escape);

/* Removes the folder. */
void gs_receiver_close(gs_receiver *receiver);
#endif
