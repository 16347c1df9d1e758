/* sm.h: an SM's side of memory: a sectored, write-through L1, and a limit on its requests to L2. */
#ifndef GS_SIM_GPU_SM_H
#define GS_SIM_GPU_SM_H
#include "sim/gpu/memory.h"

typedef struct gs_sm {
    gs_gpu_memory *memory;
    gs_pool *request_pool;
    gs_tags l1;
    bool has_cached;
    uint64_t requests_in_flight;
    gs_fifo stalled; /* timers that fire when there is room for requests */
    uint64_t issue_free_ps;
} gs_sm;

/* Is told of each answer to a load. */
typedef struct gs_loader {
    void (*answered)(struct gs_loader *loader, unsigned ticket);
} gs_loader;

void gs_sm_init(gs_sm *sm, gs_gpu_memory *memory, gs_pool *request_pool);
void gs_sm_empty_l1(gs_sm *sm);

static inline bool gs_sm_has_room(const gs_sm *sm)
{
    return sm->requests_in_flight < sm->memory->world.settings->sm_requests;
}

/* Sends the access. Returns how many answers the loader will get, each with the ticket; a store has none. */
unsigned gs_sm_access(gs_sm *sm, const gs_trace_record *record, gs_loader *loader, unsigned ticket);
#endif
