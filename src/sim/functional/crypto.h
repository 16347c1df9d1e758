/* crypto.h: the ciphers, MACs and hashes of the functional mode, from OpenSSL. Each has a key of its own.
 * The keys come from a seed, so that runs repeat: nothing here is fit to protect real data. */
#ifndef GS_SIM_FUNCTIONAL_CRYPTO_H
#define GS_SIM_FUNCTIONAL_CRYPTO_H
#include "sim/parts/counters.h"

typedef struct gs_crypto gs_crypto;

/* What a MAC is of. Kinds 0 to 3 are the sectors of a line. */
enum { GS_MAC_OF_LINE = GS_LINE_SECTORS, GS_MAC_OF_INLINE, GS_MAC_OF_CHUNK };

typedef struct {
    unsigned kind;
    gs_sim_place place;
    gs_counter counter;
} gs_mac_context;

/* Returns NULL if OpenSSL cannot provide the algorithms. */
gs_crypto *gs_crypto_create(uint64_t seed);
/* Returns false if any call into OpenSSL failed. Takes NULL. */
bool gs_crypto_destroy(gs_crypto *crypto);

/* Counter mode, in either direction. `length` is a multiple of 16, and a line at most. */
void gs_apply_pad(gs_crypto *crypto, gs_sim_place place, gs_counter counter, uint8_t *bytes, size_t length);
/* AES-XTS on each sector of a line. */
void gs_apply_xts(gs_crypto *crypto, gs_sim_place place, bool encrypts, uint8_t bytes[GS_LINE_BYTES]);

/* These two keep the first `kept_bytes` of an HMAC-SHA-256. A MAC has 8 at most, and comes in the host's order. */
uint64_t gs_compute_mac(gs_crypto *crypto, gs_mac_context context, const void *bytes, size_t length, size_t kept_bytes);
void gs_compute_hash(gs_crypto *crypto, uint64_t node, const void *bytes, size_t length, void *hash, size_t kept_bytes);
#endif
