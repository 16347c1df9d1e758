/* image.h: the bytes of the simulated DRAM, and the chip's verified copies of its metadata.
 *
 * Memory is sparse. An untouched line holds zeros, encrypted under counter 0, and comes into being with its MACs when
 * it is first needed. In a tree node, a hash of all zeros stands for an untouched child. */
#ifndef GS_SIM_FUNCTIONAL_IMAGE_H
#define GS_SIM_FUNCTIONAL_IMAGE_H
#include "sim/functional/crypto.h"
#include "sim/parts/index.h"

typedef struct {
    gs_keyed keyed;
    uint8_t dram[GS_LINE_BYTES], ecc[16];
    uint8_t shadow[GS_LINE_BYTES]; /* the plaintext that the program should see */
    uint64_t tracked_mac;          /* of what was last read or written, as a chunk's tracker holds it */
    uint32_t write_count;
} gs_data_line;

typedef struct {
    gs_keyed keyed;
    uint8_t dram[GS_LINE_BYTES], chip[GS_LINE_BYTES];
    bool is_on_chip, is_dirty;
} gs_metadata_line;

/* Zero it, and set the first three. */
typedef struct {
    const gs_sim_layout *layout;
    gs_arena *arena;
    gs_crypto *crypto;
    gs_index data, metadata;
    uint64_t alarms;      /* checks that failed */
    uint64_t wrong_reads; /* that differed from the shadow */
} gs_dram_image;

gs_data_line *gs_data_at(gs_dram_image *image, gs_sim_place place);
gs_metadata_line *gs_metadata_at(gs_dram_image *image, uint32_t domain, uint64_t key);

/* The chip's copy, which is first fetched and checked against the tree if need be. */
uint8_t *gs_trusted_bytes(gs_dram_image *image, uint32_t domain, gs_slot slot, bool will_write);
/* The line leaves the chip: if it is dirty, it goes to DRAM and its hash into its parent. */
void gs_evict_trusted(gs_dram_image *image, uint32_t domain, uint64_t key);
void gs_evict_all_trusted(gs_dram_image *image);

void gs_apply_cipher(gs_dram_image *image, gs_sim_place place, gs_counter counter, bool encrypts, uint8_t *bytes);
/* Of one sector, or of the line if the scheme has no sector MACs. */
uint64_t gs_data_mac(gs_dram_image *image, gs_sim_place place, gs_counter counter, const uint8_t *line,
                     unsigned sector);
uint64_t gs_chunk_mac(gs_dram_image *image, gs_sim_place first, const uint64_t *line_macs);
#endif
