/* engine.h: everything below L2: each partition's security engine and channel. There is one engine for all schemes.
 *
 * A request changes counters and bytes at once, in the order of requests. What takes time is its traffic. */
#ifndef GS_SIM_ENGINE_ENGINE_H
#define GS_SIM_ENGINE_ENGINE_H
#include "sim/engine/common.h"
#include "sim/engine/streams.h"

typedef struct {
    gs_dram dram;
    gs_metadata metadata;
    gs_streams streams;
    gs_registers majors;
    uint64_t aes_free_ps, mac_free_ps;
    uint64_t writes_in_flight;
} gs_partition;

typedef struct {
    gs_world *world;
    gs_sim_layout layout;
    gs_dram_image *image; /* NULL outside the functional mode */
    bool encrypts;        /* in hardware */
    gs_partition *partitions;
    gs_pages pages;
    gs_common_map common;
    gs_pool reads, writes;
} gs_engine;

/* `crypto` is NULL outside the functional mode. The engine must not move afterwards. */
void gs_engine_init(gs_engine *engine, gs_world *world, uint64_t protected_bytes, gs_crypto *crypto);

/* What a read of these sectors brings: a MAC of a whole line needs all of it. */
unsigned gs_engine_read_unit(const gs_engine *engine, unsigned sectors);
/* Holds the gate, unless that is NULL, until the plaintext can be used. `sectors` is a read unit. */
void gs_engine_read(gs_engine *engine, gs_location location, unsigned sectors, gs_gate *gate);
/* A dirty sector that is not also valid was written only in part. */
void gs_engine_write(gs_engine *engine, gs_location location, unsigned valid, unsigned dirty);

/* While it is, new work should wait for the channel's `room` timer. */
static inline bool gs_engine_is_busy(const gs_engine *engine, unsigned partition)
{
    const gs_partition *asked = &engine->partitions[partition];
    return gs_dram_is_full(&asked->dram) || asked->metadata.stalled_count ||
           asked->writes_in_flight >= engine->world->settings->dram_queue;
}

/* Lets time pass until the partition is not busy, or until everything has ended. Not for use inside a timer. */
void gs_engine_await_room(gs_engine *engine, unsigned partition);
void gs_engine_await_idle(gs_engine *engine);

/* Ends a kernel or a transfer: settles the checks that are owed, and refreshes the common counters. */
void gs_engine_end_phase(gs_engine *engine);
/* Writes all cached metadata back, and leaves the caches empty. */
void gs_engine_empty_caches(gs_engine *engine);

/* A host copy names each line that it wholly covers before it writes any, so that pages can become read-only. */
void gs_engine_announce_copy(gs_engine *engine, gs_location location);
void gs_engine_set_copying(gs_engine *engine, bool is_copying);
void gs_engine_set_compressed_size(gs_engine *engine, gs_location location, unsigned size_bytes);
#endif
