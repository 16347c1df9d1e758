/* checks.h: the runs of the comparer that are queued in a context: what each is given, and what its answer proves.
 *
 * A check fills new zones, and compares those of the launches that it follows, and a few more in turn. A changed byte
 * is an error whenever it is seen, so no check needs to wait for anything. Order only decides who is blamed.
 * Valid when zeroed. Not thread-safe. */
#ifndef GS_CUDA_GUARD_CHECKS_H
#define GS_CUDA_GUARD_CHECKS_H
#include "cuda/guard/blame.h"
#include "cuda/guard/comparer.h"

typedef struct gs_zone_check {
    uint32_t batch, ticket, task_count, object_count;
    gs_stream_history *lane; /* in whose stream it runs, or NULL */
    bool is_aside;
    gs_mark place;                     /* in that lane */
    gs_mark ends[GS_STREAM_HISTORIES]; /* it covers each lane up to here */
    gs_zoned *objects[GS_BATCH_TASKS];
    TAILQ_ENTRY(gs_zone_check) queue;
} gs_zone_check;

typedef struct {
    gs_comparer comparer;
    gs_zones zones;
    gs_stream_histories lanes;
    gs_zone_check *by_batch[GS_BATCHES];
    TAILQ_HEAD(gs_check_queue, gs_zone_check) queued, spare;
    uint32_t made_count, last_ticket;
    uint32_t queued_count, queued_aside_count; /* the second is of those in the comparer's own stream */
    uint64_t cleared_launches;                 /* that were guarded */
    gs_breach latest_breach;
} gs_checks;

typedef struct {
    gs_stream_history *lane; /* the check goes into its stream; NULL for the comparer's own */
    bool fills;              /* a guarded launch follows */
    bool takes_all;          /* of the zones that have not been compared since the last guarded launch */
    gs_zoned *first;         /* must be compared, or NULL */
} gs_check_request;

/* Returns NULL if too many are queued, or there is no need for one. Else launch it, or withdraw it.
 * `is_enough` is false if another check is needed for the rest. */
gs_zone_check *gs_checks_prepare(gs_checks *checks, gs_check_request request, bool *is_enough);
void gs_checks_withdraw(gs_checks *checks, gs_zone_check *check);
/* Judges the checks that have answered. Makes no driver call. */
void gs_checks_collect(gs_checks *checks);
/* Whether some guarded launch is known to have finished, and no check follows it yet. */
bool gs_checks_are_due(const gs_checks *checks);
/* Whether a guarded launch may have run since the object's zones were last compared. */
bool gs_checks_may_find(const gs_checks *checks, const gs_zoned *object);
/* For when the context is gone. */
void gs_checks_release(gs_checks *checks);
#endif
