/* units.h: what the engine's read and write paths share. */
#ifndef GS_SIM_ENGINE_UNITS_H
#define GS_SIM_ENGINE_UNITS_H
#include "sim/engine/engine.h"

/* Queues the sectors in the partition's AES pipeline, and returns when they are through. */
uint64_t gs_pass_through_aes(const gs_engine *engine, gs_partition *partition, unsigned sector_count);

static inline gs_slot gs_counter_slot(uint32_t line)
{
    return (gs_slot){gs_counter_key(line), line % GS_PAGE_LINES};
}

static inline bool gs_uses_counters(const gs_engine *engine, uint64_t source)
{
    return engine->layout.has_counters && engine->world->settings->counters == source;
}

/* Whether the line's MAC is fetched from a line of MACs. */
static inline bool gs_has_separate_mac(const gs_engine *engine, gs_sim_place place)
{
    uint64_t mac = engine->world->settings->mac;
    if (mac == GS_MAC_INLINE)
        return !gs_has_line(&gs_page_to_read(&engine->pages, place)->stored_inline, place.line);
    return mac != GS_MAC_NONE && mac != GS_MAC_ECC;
}

/* gs_engine_read, for the engine's own needs too. Only reads of data are shown to the stream detector. */
void gs_read_as(gs_engine *engine, gs_location location, unsigned sectors, gs_traffic_class traffic, gs_gate *gate);
#endif
