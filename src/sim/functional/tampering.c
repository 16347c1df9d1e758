#include "sim/functional/tampering.h"

#include <string.h>

static void exchange(uint8_t *dram, uint8_t *captured, size_t length, bool plants)
{
    memcpy(plants ? dram : captured, plants ? captured : dram, length);
}

static uint8_t *dram_at(gs_dram_image *image, gs_sim_place place, gs_slot slot)
{
    return gs_metadata_at(image, place.domain, slot.key)->dram + slot.offset;
}

static void exchange_all(gs_dram_image *image, gs_sim_place place, gs_capture *capture, bool counters, bool plants)
{
    const gs_sim_layout *layout = image->layout;
    uint64_t mac = layout->settings->mac;
    gs_data_line *line = gs_data_at(image, place);
    exchange(line->dram, capture->data, sizeof line->dram, plants);
    exchange(line->ecc, capture->ecc, sizeof line->ecc, plants);
    if (mac != GS_MAC_NONE && mac != GS_MAC_ECC)
        exchange(dram_at(image, place, gs_mac_slot(layout, place.line)), capture->macs, layout->line_mac_bytes, plants);
    if (mac == GS_MAC_CHUNK)
        exchange(dram_at(image, place, gs_chunk_mac_slot(layout, place.line >> layout->chunk_shift)),
                 capture->chunk_mac, layout->settings->mac_bytes, plants);
    if (counters && layout->has_counters)
        exchange(dram_at(image, place, (gs_slot){gs_counter_key(place.line), 0}), capture->counters, GS_LINE_BYTES,
                 plants);
}

gs_capture gs_capture_line(gs_dram_image *image, gs_sim_place place)
{
    gs_capture capture = {0};
    exchange_all(image, place, &capture, true, false);
    return capture;
}

void gs_plant_line(gs_dram_image *image, gs_sim_place place, gs_capture capture, bool counters)
{
    exchange_all(image, place, &capture, counters, true);
}
