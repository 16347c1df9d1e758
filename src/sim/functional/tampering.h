/* tampering.h: what an attacker on the memory bus can do. Only DRAM changes, so nothing should be cached meanwhile. */
#ifndef GS_SIM_FUNCTIONAL_TAMPERING_H
#define GS_SIM_FUNCTIONAL_TAMPERING_H
#include "sim/functional/image.h"

/* All that DRAM holds about one line. */
typedef struct {
    uint8_t data[GS_LINE_BYTES], ecc[16], macs[32], chunk_mac[8], counters[GS_LINE_BYTES];
} gs_capture;

gs_capture gs_capture_line(gs_dram_image *image, gs_sim_place place);
/* Writes the captured data and MACs over a line's own, and with `counters`, its counter line too. */
void gs_plant_line(gs_dram_image *image, gs_sim_place place, gs_capture capture, bool counters);
#endif
