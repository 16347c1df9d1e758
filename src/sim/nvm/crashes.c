#include "sim/nvm/crashes.h"

typedef struct {
    gs_link link;
    uint64_t complete_at, drained_at;
    uint64_t root, stores; /* after the group that this tuple ends; else 0 */
    gs_nvm_counters counters;
    uint32_t first_line, line_count;
    gs_sealed_line lines[GS_NVM_PAGE_LINES];
} tuple;

typedef struct {
    gs_keyed keyed;
    uint64_t logged, queued;
} last_store;

static last_store *last_store_to(gs_crash_test *test, uint32_t line)
{
    return gs_index_get(&test->last_stores, test->contents.arena, line, sizeof(last_store));
}

static void drain(gs_crash_test *test, const tuple *drained)
{
    uint64_t dropped = test->settings->drop;
    if (dropped != GS_DROP_COUNTER)
        *gs_nvm_page(&test->contents, drained->first_line / GS_NVM_PAGE_LINES) = drained->counters;
    for (uint32_t i = 0; i < drained->line_count; i++) {
        gs_sealed_line *stored = gs_nvm_line(&test->contents, drained->first_line + i);
        uint64_t mac = dropped == GS_DROP_MAC ? stored->mac : drained->lines[i].mac;
        if (dropped != GS_DROP_DATA)
            *stored = drained->lines[i];
        stored->mac = mac;
    }
}

/* The run goes on after the crash as if there had been none: complete tuples would have drained anyway. */
static void end_event(gs_crash_test *test)
{
    if (++test->events % test->crash_period)
        return;
    for (const gs_link *next = test->complete.first; next; next = next->next)
        drain(test, (const tuple *)next);
    gs_recovery found = gs_recover(&test->contents, test->log.items, test->log.count);
    bool is_right = found.is_prefix && found.stores == test->complete_stores;
    test->report.crashes++;
    test->report.tree_errors += found.has_tree_error;
    test->report.mac_errors += found.has_mac_error;
    test->report.wrong_states += !is_right;
    test->report.recovered += is_right && !found.has_tree_error && !found.has_mac_error;
}

static void complete_group(gs_crash_test *test)
{
    tuple *last = NULL;
    do {
        last = (tuple *)gs_fifo_pop(&test->incomplete);
        gs_fifo_push(&test->complete, &last->link);
    } while (!last->stores);
    test->complete_stores = last->stores;
    if (test->settings->drop != GS_DROP_ROOT)
        test->contents.root = last->root;
}

void gs_advance_queue(gs_crash_test *test, uint64_t now)
{
    while (test) {
        const tuple *waiting = (const tuple *)test->incomplete.first;
        const tuple *draining = (const tuple *)test->complete.first;
        bool can_complete = waiting && waiting->complete_at <= now;
        if (draining && draining->drained_at <= (can_complete ? waiting->complete_at : now)) {
            drain(test, draining);
            gs_pool_give(&test->tuples, gs_fifo_pop(&test->complete));
        } else if (can_complete) {
            complete_group(test);
        } else {
            return;
        }
        end_event(test);
    }
}

void gs_log_store(gs_crash_test *test, uint32_t line)
{
    if (!test)
        return;
    GS_PUSH(test->contents.arena, test->log)->line = line;
    last_store_to(test, line)->logged = test->log.count;
}

void gs_queue_tuple(gs_crash_test *test, uint64_t now, uint32_t line, const gs_nvm_counters *counters, bool overflows)
{
    if (!test)
        return;
    gs_advance_queue(test, now);
    last_store *own = last_store_to(test, line);
    own->queued = own->logged;
    tuple *added = gs_pool_take(&test->tuples, test->contents.arena, sizeof *added);
    added->stores = 0;
    added->counters = *counters;
    added->first_line = overflows ? line - line % GS_NVM_PAGE_LINES : line;
    added->line_count = overflows ? GS_NVM_PAGE_LINES : 1;
    for (uint32_t i = 0, at = added->first_line; i < added->line_count; i++, at++)
        added->lines[i] = gs_seal_store(test->contents.crypto, at, counters, last_store_to(test, at)->queued);
    test->volatile_root =
        gs_hash_into_tree(&test->contents, &test->tree, test->contents.arena, line / GS_NVM_PAGE_LINES, counters);
    gs_fifo_push(&test->unscheduled, &added->link);
    end_event(test);
}

void gs_schedule_tuples(gs_crash_test *test, uint64_t complete_at, uint64_t drained_at)
{
    if (!test)
        return;
    tuple *last = (tuple *)test->unscheduled.last;
    last->root = test->volatile_root;
    last->stores = test->log.count;
    test->log.items[test->log.count - 1].ends_prefix = true;
    for (tuple *next; (next = (tuple *)gs_fifo_pop(&test->unscheduled));) {
        next->complete_at = complete_at;
        next->drained_at = drained_at;
        gs_fifo_push(&test->incomplete, &next->link);
    }
}
