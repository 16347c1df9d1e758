/* controller.h: a secure non-volatile memory's controller, as its core sees it. Time is in the core's cycles. */
#ifndef GS_SIM_NVM_CONTROLLER_H
#define GS_SIM_NVM_CONTROLLER_H
#include "sim/nvm/crashes.h"
#include "sim/nvm/updates.h"

typedef struct {
    const gs_sim_settings *settings;
    gs_arena *arena;
    gs_crash_test *crash_test; /* may be NULL */
    uint64_t now;              /* the core's time, which a full queue pushes on */
    uint64_t last_commit;
    uint64_t write_cycles;
    gs_sim_tally tally;
    uint64_t commits;
    gs_nvm_caches caches;
    gs_tree_updater updater;
    gs_index pages;
    uint64_t *slot_free; /* a ring: when each entry of the write queue has drained */
    uint64_t admitted;
    uint32_t *epoch_lines;
    size_t epoch_size;
    gs_tree_update *updates;
} gs_nvm;

gs_nvm *gs_make_nvm(const gs_sim_settings *settings, uint64_t range_bytes, gs_arena *arena);

/* Returns the latency. */
uint64_t gs_nvm_read(gs_nvm *nvm, uint32_t line);
/* A persist, or without a persist order, a write-back. */
void gs_nvm_write(gs_nvm *nvm, uint32_t line);
void gs_nvm_barrier(gs_nvm *nvm);
/* Returns the time at which the core is done and all that it stored is as durable as the order promises. */
uint64_t gs_nvm_finish(gs_nvm *nvm);
#endif
