/* checks.h: the checks that are queued in a context. A check is one run of the comparer kernel. It fills new red
 * zones, compares those of the launches before it, and compares a few others in rotation.
 *
 * A changed byte is an error whenever it is seen, so no check needs to wait for anything. Order only decides who is
 * blamed. Valid when zeroed. Not thread-safe. */
#ifndef GS_CUDA_GUARD_CHECKS_H
#define GS_CUDA_GUARD_CHECKS_H
#include "cuda/guard/blame.h"
#include "cuda/guard/comparer.h"

typedef struct gs_zone_check {
    uint32_t batch, ticket, task_count, object_count;
    gs_stream_history *history; /* the history of the stream that it runs in, or NULL */
    bool is_aside;
    gs_mark place;                     /* its position in that history */
    gs_mark ends[GS_STREAM_HISTORIES]; /* it covers each stream's launches up to here */
    gs_zoned *objects[GS_BATCH_TASKS];
    TAILQ_ENTRY(gs_zone_check) queue;
} gs_zone_check;

typedef struct {
    gs_comparer comparer;
    gs_zones zones;
    gs_stream_histories histories;
    gs_zone_check *by_batch[GS_BATCHES];
    TAILQ_HEAD(gs_check_queue, gs_zone_check) queued, spare;
    uint32_t made_count, last_ticket;
    uint32_t queued_count, queued_aside_count; /* the second counts those in the comparer's own stream */
    uint64_t cleared_launches;                 /* guarded launches that a judged check has covered */
    gs_breach latest_breach;
} gs_checks;

typedef struct {
    gs_stream_history *history; /* the stream to run in; NULL for the comparer's own */
    bool fills;                 /* fill new zones, since a guarded launch follows */
    bool takes_all;             /* compare every zone not compared since the last guarded launch */
    gs_zoned *first;            /* an object that must be compared, or NULL */
} gs_check_request;

/* Returns NULL if too many are queued, or there is no need for one. Otherwise the caller must launch or withdraw the
 * check. `is_enough` is false if another check is needed for the rest. */
gs_zone_check *gs_checks_prepare(gs_checks *checks, gs_check_request request, bool *is_enough);
void gs_checks_withdraw(gs_checks *checks, gs_zone_check *check);
/* Processes the checks that have answered, and reports any damage. Makes no driver call. */
void gs_checks_collect(gs_checks *checks);
/* Whether some guarded launch is known to have finished, and no check follows it yet. */
bool gs_checks_are_due(const gs_checks *checks);
/* Whether a guarded launch may have run since the object's zones were last compared. */
bool gs_checks_may_find(const gs_checks *checks, const gs_zoned *object);
/* For when the context is gone. */
void gs_checks_release(gs_checks *checks);
#endif
