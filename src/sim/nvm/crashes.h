/* crashes.h: the persistent write queue with real bytes in it, and crashes between its events.
 *
 * A tuple enters the queue incomplete. One atomic step sets the root register and completes the tuples of a store, or
 * of an epoch. Later each drains to memory. A crash drops the incomplete tuples and drains the rest. */
#ifndef GS_SIM_NVM_CRASHES_H
#define GS_SIM_NVM_CRASHES_H
#include "sim/nvm/recovery.h"
#include "sim/parts/pool.h"

typedef struct {
    uint64_t crashes;
    uint64_t recovered;               /* with no error, to just the stores that were complete */
    uint64_t tree_errors, mac_errors; /* crashes that had any */
    uint64_t wrong_states;            /* crashes that left something else than those stores */
} gs_crash_report;

/* Zero it, and set the first three and what `contents` asks for. */
typedef struct {
    const gs_sim_settings *settings;
    uint64_t crash_period; /* in events */
    gs_nvm_contents contents;
    gs_crash_report report;
    uint64_t events, complete_stores;
    GS_VECTOR(gs_logged_store) log;
    gs_index last_stores, tree;
    gs_fifo unscheduled, incomplete, complete;
    gs_pool tuples;
    uint64_t volatile_root;
} gs_crash_test;

/* Each does nothing if `test` is NULL. Times are in cycles, and never go back. */
void gs_log_store(gs_crash_test *test, uint32_t line);
/* With `overflows`, the tuple also holds the other lines of the page, encrypted anew. */
void gs_queue_tuple(gs_crash_test *test, uint64_t now, uint32_t line, const gs_nvm_counters *counters, bool overflows);
/* The tuples queued since the last call hold every store so far, and will become complete together. */
void gs_schedule_tuples(gs_crash_test *test, uint64_t complete_at, uint64_t drained_at);
void gs_advance_queue(gs_crash_test *test, uint64_t now);
#endif
