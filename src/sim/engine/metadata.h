/* metadata.h: one partition's caches of counters, MACs, summaries and tree nodes.
 *
 * They allocate on fill and write back. A miss fetches at once every ancestor up to the first that is on chip, and a
 * parent is updated only when a dirty child leaves the chip. Lines come and go only in timers, never inside a request,
 * so evictions do not nest. */
#ifndef GS_SIM_ENGINE_METADATA_H
#define GS_SIM_ENGINE_METADATA_H
#include "sim/functional/image.h"
#include "sim/parts/cache.h"
#include "sim/parts/dram.h"

/* Somewhere else on the chip for evicted lines. */
typedef struct gs_victim_cache {
    bool (*keep)(struct gs_victim_cache *victims, gs_tag line);
    gs_tag (*take)(struct gs_victim_cache *victims, uint64_t key); /* 0 if it is not there */
} gs_victim_cache;

typedef struct {
    gs_tags tags;
    uint64_t mshr_limit, mshr_count;
    unsigned levels; /* a bit for each tree level that it may hold */
    gs_fifo stalled; /* accesses that found no room in an MSHR */
} gs_metadata_store;

typedef struct {
    gs_world *world;
    const gs_sim_layout *layout;
    gs_dram *dram;
    gs_dram_image *image; /* NULL outside the functional mode */
    uint32_t domain;
    gs_victim_cache *victims; /* may be NULL */
    gs_metadata_store stores[GS_METADATA_CACHES];
    gs_index misses;
    size_t stalled_count;
    gs_pool miss_pool, waiter_pool, stall_pool;
    GS_VECTOR(gs_tag) leaving;
} gs_metadata;

typedef enum {
    GS_METADATA_READ,
    GS_METADATA_WRITE,
    GS_METADATA_CREATE, /* a write of the whole line, which needs no fetch */
    GS_METADATA_SCAN,   /* a read whose traffic is counted apart */
} gs_metadata_use;

typedef struct {
    gs_slot slot;
    gs_metadata_use use;
    unsigned repeats;  /* further lookups at the same moment, as for the other sectors of a line */
    gs_gate *arrived;  /* held until the line is here; may be NULL */
    gs_gate *verified; /* held until its ancestors are; may be NULL */
} gs_metadata_access;

/* The first five fields must be set. */
void gs_metadata_init(gs_metadata *metadata);
void gs_metadata_request(gs_metadata *metadata, const gs_metadata_access *access);
/* A line leaves the chip. */
void gs_metadata_retire(gs_metadata *metadata, gs_tag line);
/* Retires every cached line of that tree level; leaves and lines under no tree have level 0. */
void gs_metadata_retire_level(gs_metadata *metadata, unsigned level);
#endif
