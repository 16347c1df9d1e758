/* sealing.h: the engine's decisions, carried out on real bytes. Each call does nothing if `image` is NULL.
 * A failed check counts an alarm, and plaintext that differs from the shadow counts a wrong read. */
#ifndef GS_SIM_FUNCTIONAL_SEALING_H
#define GS_SIM_FUNCTIONAL_SEALING_H
#include "sim/functional/image.h"

/* How the engine chose to read a line. */
typedef struct {
    bool has_counter; /* on chip; otherwise it comes from DRAM */
    gs_counter counter;
    const uint64_t *major_registers; /* unless NULL, the page's summary is tried first */
    bool defers_check;               /* to the chunk's tracker */
} gs_unsealing;

void gs_unseal(gs_dram_image *image, gs_sim_place place, unsigned sectors, gs_unsealing how);

/* How it chose to write one. */
typedef struct {
    unsigned new_sectors; /* get new contents, made from their address and the number of the write */
    unsigned stored_sectors;
    gs_counter counter;
    bool is_inline;
} gs_sealing;

void gs_seal(gs_dram_image *image, gs_sim_place place, gs_sealing how);
void gs_store_counter(gs_dram_image *image, gs_sim_place place, gs_counter counter);
void gs_store_summary(gs_dram_image *image, gs_sim_place place, gs_delta_summary summary);

/* The checks that a tracker owes. A chunk that does not match is no alarm: its lines' own MACs then decide. */
bool gs_chunk_matches(gs_dram_image *image, gs_sim_place first);
void gs_check_tracked_line(gs_dram_image *image, gs_sim_place place);
void gs_store_chunk_mac(gs_dram_image *image, gs_sim_place first);
#endif
