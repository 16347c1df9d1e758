/* watchpoints.h: launches whose twins report their first access through some inputs. A race is reported once both it
 * and such an access are known, in either order. Thread-safe, and makes no driver call. */
#ifndef GS_CUDA_FAULTS_WATCHPOINTS_H
#define GS_CUDA_FAULTS_WATCHPOINTS_H
#include "cuda/faults/race_report.h"

enum { GS_WATCHABLE_INPUTS = GS_TAGGED_INPUTS };

/* Zeroed for a launch that is not watched. */
typedef struct {
    uint32_t serial;
    uint32_t inputs; /* a bit mask */
} gs_watch;

/* Gives the launch its serial. */
gs_watch gs_watch_begin(uint32_t inputs);

/* The launch will not be watched after all. */
void gs_watch_cancel(gs_watch watch);
/* Whether it is still known what the launch has accessed. Takes no lock. */
bool gs_watch_is_kept(gs_watch watch);

/* The launch made an access through each of these inputs. */
void gs_watch_note_accesses(gs_watch accessed, const char *kernel, const gs_plan *plan);

typedef enum { GS_WATCH_LOST, GS_WATCH_WAITING, GS_WATCH_REPORTED } gs_watch_state;

/* Reports the race, now or later, if the launch makes an access through one of these inputs. */
gs_watch_state gs_watch_note_race(gs_watch watch, const gs_race *race);
/* The same for a race that also needs an access by a later launch. The first access is `sure`, which is copied, or if
 * that is NULL, any that `earlier` sees. */
gs_watch_state gs_watch_note_race_with(gs_watch later, const gs_error_event *sure, gs_watch earlier,
                                       const gs_race *race);
#endif
