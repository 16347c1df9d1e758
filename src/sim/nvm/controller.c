#include "sim/nvm/controller.h"

#include "sim/parts/timeline.h"

typedef struct {
    gs_keyed keyed;
    gs_nvm_counters counters;
} page;

gs_nvm *gs_make_nvm(const gs_sim_settings *settings, uint64_t range_bytes, gs_arena *arena)
{
    gs_nvm *nvm = GS_NEW(arena, gs_nvm, 1);
    nvm->settings = nvm->updater.settings = settings;
    nvm->arena = arena;
    nvm->write_cycles = settings->nvm_write_ns * settings->core_mhz / 1000;
    nvm->updater.read_cycles = settings->nvm_read_ns * settings->core_mhz / 1000;
    nvm->updater.caches = &nvm->caches;
    gs_nvm_caches_init(&nvm->caches, settings, range_bytes, arena, &nvm->tally);
    nvm->slot_free = GS_NEW(arena, uint64_t, settings->write_queue);
    nvm->epoch_lines = GS_NEW(arena, uint32_t, settings->write_queue);
    nvm->updates = GS_NEW(arena, gs_tree_update, settings->write_queue);
    return nvm;
}

uint64_t gs_nvm_read(gs_nvm *nvm, uint32_t line)
{
    gs_nvm_count_line(&nvm->tally, GS_TRAFFIC_DATA, false);
    gs_nvm_verify_node(&nvm->caches, 0, line / GS_NVM_PAGE_LINES, false);
    gs_nvm_use_mac(&nvm->caches, line, false);
    return nvm->updater.read_cycles;
}

static uint64_t *slot_at(const gs_nvm *nvm, uint64_t number)
{
    return &nvm->slot_free[number % nvm->settings->write_queue];
}

/* Stalls the core until the queue has room, and encrypts the line under its next counter. */
static void admit(gs_nvm *nvm, uint32_t line)
{
    nvm->now = gs_later(nvm->now, *slot_at(nvm, nvm->admitted++));
    gs_nvm_count_line(&nvm->tally, GS_TRAFFIC_DATA, true);
    gs_nvm_counters *counters =
        &((page *)gs_index_get(&nvm->pages, nvm->arena, line / GS_NVM_PAGE_LINES, sizeof(page)))->counters;
    bool overflows = ++counters->minors[line % GS_NVM_PAGE_LINES] >> GS_MINOR_BITS;
    if (overflows) {
        *counters = (gs_nvm_counters){.major = counters->major + 1};
        nvm->tally.overflows++;
        for (unsigned i = 0; i < 2 * (GS_NVM_PAGE_LINES - 1); i++)
            gs_nvm_count_line(&nvm->tally, GS_TRAFFIC_OVERFLOW, i % 2);
    }
    gs_queue_tuple(nvm->crash_test, nvm->now, line, counters, overflows);
}

static void write_back(gs_nvm *nvm, uint32_t line)
{
    admit(nvm, line);
    bool missed = gs_nvm_verify_node(&nvm->caches, 0, line / GS_NVM_PAGE_LINES, true);
    gs_nvm_use_mac(&nvm->caches, line, true);
    *slot_at(nvm, nvm->admitted - 1) = nvm->now + (missed ? nvm->updater.read_cycles : 0) + nvm->write_cycles;
}

void gs_nvm_barrier(gs_nvm *nvm)
{
    size_t count = nvm->epoch_size;
    if (!count)
        return;
    uint64_t macs_ready = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t line = nvm->epoch_lines[i];
        admit(nvm, line);
        nvm->updates[i] = (gs_tree_update){line / GS_NVM_PAGE_LINES, nvm->now};
        if (gs_nvm_use_mac(&nvm->caches, line, false))
            macs_ready = nvm->now + nvm->updater.read_cycles;
        gs_nvm_count_line(&nvm->tally, GS_TRAFFIC_COUNTER, true);
        gs_nvm_count_line(&nvm->tally, GS_TRAFFIC_MAC, true);
    }
    nvm->last_commit =
        gs_later(gs_later(nvm->last_commit, macs_ready), gs_update_tree(&nvm->updater, nvm->updates, count));
    for (size_t i = 1; i <= count; i++)
        *slot_at(nvm, nvm->admitted - i) = nvm->last_commit + nvm->write_cycles;
    gs_schedule_tuples(nvm->crash_test, nvm->last_commit, nvm->last_commit + nvm->write_cycles);
    nvm->tally.persists += count;
    nvm->commits++;
    nvm->epoch_size = 0;
}

void gs_nvm_write(gs_nvm *nvm, uint32_t line)
{
    if (nvm->settings->persist == GS_PERSIST_NONE) {
        write_back(nvm, line);
        return;
    }
    size_t position = 0;
    while (position < nvm->epoch_size && nvm->epoch_lines[position] != line)
        position++;
    if (position == nvm->epoch_size) {
        /* An epoch becomes complete as a whole, so one that outgrows the queue has to be split. */
        if (nvm->epoch_size == nvm->settings->write_queue)
            gs_nvm_barrier(nvm);
        nvm->epoch_lines[nvm->epoch_size++] = line;
    }
    gs_log_store(nvm->crash_test, line);
    if (nvm->settings->persist <= GS_PERSIST_PIPE)
        gs_nvm_barrier(nvm);
}

uint64_t gs_nvm_finish(gs_nvm *nvm)
{
    gs_nvm_barrier(nvm);
    gs_advance_queue(nvm->crash_test, UINT64_MAX);
    return gs_later(nvm->now, nvm->last_commit);
}
