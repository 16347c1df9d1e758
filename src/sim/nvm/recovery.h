/* recovery.h: what a non-volatile memory holds, and the check that it gets after a crash. */
#ifndef GS_SIM_NVM_RECOVERY_H
#define GS_SIM_NVM_RECOVERY_H
#include "sim/functional/crypto.h"
#include "sim/nvm/caches.h"
#include "sim/parts/index.h"

typedef struct {
    uint32_t major;
    uint8_t minors[GS_NVM_PAGE_LINES];
} gs_nvm_counters;

typedef struct {
    uint8_t ciphertext[GS_NVM_LINE_BYTES];
    uint64_t mac;
} gs_sealed_line;

/* Stores are numbered from 1, and a line's plaintext is made from the number of its last store. */
typedef struct {
    uint32_t line;
    bool ends_prefix; /* a crash may leave memory as it was just after this store */
} gs_logged_store;

/* Zero it, and set the first three. */
typedef struct {
    gs_arena *arena;
    gs_crypto *crypto;
    const gs_nvm_caches *shape;
    gs_index lines, pages;
    uint64_t root;
    gs_arena scratch; /* the owner releases it */
} gs_nvm_contents;

gs_sealed_line gs_seal_store(gs_crypto *crypto, uint32_t line, const gs_nvm_counters *counters, uint64_t store);
gs_sealed_line *gs_nvm_line(gs_nvm_contents *contents, uint32_t line);
gs_nvm_counters *gs_nvm_page(gs_nvm_contents *contents, uint32_t page);

/* Puts a counter line into a tree of nodes, which grows in the arena. Returns the new root. */
uint64_t gs_hash_into_tree(const gs_nvm_contents *contents, gs_index *nodes, gs_arena *arena, uint32_t page,
                           const gs_nvm_counters *counters);

typedef struct {
    bool has_tree_error, has_mac_error;
    bool is_prefix; /* of the log, and one that a crash may leave */
    uint64_t stores;
} gs_recovery;

/* Rebuilds the tree from the counters, compares the roots, checks each MAC, and compares the plaintext with the log. */
gs_recovery gs_recover(gs_nvm_contents *contents, const gs_logged_store *log, size_t log_length);
#endif
