/* caches.h: the metadata caches of a secure non-volatile memory, whose lines have 64 bytes. */
#ifndef GS_SIM_NVM_CACHES_H
#define GS_SIM_NVM_CACHES_H
#include "sim/config/settings.h"
#include "sim/parts/cache.h"
#include "sim/parts/tally.h"

enum { GS_NVM_LINE_BYTES = 64, GS_NVM_PAGE_LINES = 64, GS_NVM_MACS_PER_LINE = 8, GS_NVM_MAX_LEVELS = 32 };

typedef struct {
    gs_sim_tally *tally;
    gs_tags tags[GS_TREE_CACHE + 1];
    unsigned arity_shift;
    unsigned levels; /* from the counter lines to the top node, whose hash is the root: the hashes of one persist */
} gs_nvm_caches;

void gs_nvm_caches_init(gs_nvm_caches *caches, const gs_sim_settings *settings, uint64_t range_bytes, gs_arena *arena,
                        gs_sim_tally *tally);
void gs_nvm_count_line(gs_sim_tally *tally, gs_traffic_class traffic, bool is_write);

/* These return whether the line had to be read from memory. Level 0 is the counter lines. */
bool gs_nvm_use_node(gs_nvm_caches *caches, unsigned level, uint32_t number, bool dirties);
bool gs_nvm_use_mac(gs_nvm_caches *caches, uint32_t line, bool dirties);
/* A node, and its ancestors up to the first that is cached. */
bool gs_nvm_verify_node(gs_nvm_caches *caches, unsigned level, uint32_t number, bool dirties);
#endif
