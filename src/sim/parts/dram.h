/* dram.h: one partition's channel. Banks keep their rows open, and each serves its row hits first, then its oldest
 * request. The bus takes whichever bank's request can start first, and of those the oldest. */
#ifndef GS_SIM_PARTS_DRAM_H
#define GS_SIM_PARTS_DRAM_H
#include "sim/config/settings.h"
#include "sim/parts/tally.h"
#include "sim/parts/timeline.h"

/* What all the parts of one simulated machine share. */
typedef struct {
    const gs_sim_settings *settings;
    gs_arena *arena;
    gs_timeline *timeline;
    gs_sim_tally *tally; /* the kernels' or the transfers' */
    uint64_t cycle_ps, dram_clock_ps;
    gs_pool deliveries; /* the channels' own */
} gs_world;

typedef struct gs_dram_bank gs_dram_bank;
typedef struct gs_dram_offer gs_dram_offer;

typedef struct {
    gs_world *world;
    gs_timer turn;
    gs_timer *room; /* fired when the channel stops being full; may be NULL */
    gs_dram_offer *offers;
    gs_dram_bank *banks;
    uint64_t busy_banks, bus_free_ps, arrivals;
    uint64_t chosen_ps, chosen_order;
    bool has_chosen; /* and no bank has had another request since */
    bool is_writing;
    unsigned queued, row_shift;
    gs_fifo overflow;
    gs_pool requests;
} gs_dram;

void gs_dram_init(gs_dram *dram, gs_world *world);
/* `line` is any number that tells the channel's lines apart. A read holds the gate, unless that is NULL. */
void gs_dram_read(gs_dram *dram, uint64_t line, unsigned sector_count, gs_traffic_class traffic, gs_gate *gate);
void gs_dram_write(gs_dram *dram, uint64_t line, unsigned sector_count, gs_traffic_class traffic);

/* A full channel still takes requests, so that work under way can end. New work should wait. */
static inline bool gs_dram_is_full(const gs_dram *dram)
{
    return dram->queued == dram->world->settings->dram_queue;
}
#endif
