/* l2.h: one partition's share of L2: sectored, write-back, and allocating on fill. Stores fetch nothing; they leave
 * byte masks. A bank takes one sector a cycle, in order, so a request that must wait holds up those behind it. */
#ifndef GS_SIM_GPU_L2_H
#define GS_SIM_GPU_L2_H
#include "sim/engine/engine.h"

/* For one line. */
typedef struct {
    gs_timer answered; /* the sender sets `fire` */
    uint64_t arrival;  /* L2 numbers them */
    uint32_t local_line;
    uint32_t bytes[GS_LINE_SECTORS];
    uint8_t sectors;
    uint8_t operation; /* a gs_trace_operation */
} gs_l2_request;

/* Sees what L2 asks of the engine. */
typedef struct gs_l2_observer {
    void (*see)(struct gs_l2_observer *observer, gs_location location, unsigned sectors, bool is_write);
} gs_l2_observer;

typedef struct gs_l2_bank gs_l2_bank;

typedef struct {
    gs_victim_cache victims;
    gs_engine *engine;
    gs_l2_observer *observer;
    uint32_t partition;
    gs_l2_bank *banks;
    gs_timer room;
    gs_index misses;
    gs_pool miss_pool;
    bool may_be_dirty, may_hold_metadata;
    bool *recent_misses; /* a ring of the last data accesses, for the victim cache */
    uint64_t arrivals, access_count, recent_miss_count;
} gs_l2;

void gs_l2_init(gs_l2 *l2, gs_engine *engine, uint32_t partition, gs_l2_observer *observer);
void gs_l2_submit(gs_l2 *l2, gs_l2_request *request);

/* The rest is for when no request is under way. */
void gs_l2_write_back(gs_l2 *l2, uint32_t local_line);
void gs_l2_discard(gs_l2 *l2, uint32_t local_line);
/* Calls `found` for each dirty line. The caller must write them all back. */
void gs_l2_list_dirty(gs_l2 *l2, void (*found)(void *context, gs_location location), void *context);
/* Turning it off retires the metadata that L2 holds. Does nothing unless the scheme has a victim cache. */
void gs_l2_keep_victims(gs_l2 *l2, bool keeps);
#endif
