#include "sim/functional/crypto.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_BYTES = 32, BLOCK_BYTES = 16, FIRST_REUSABLE_HMAC = 0x30000030 /* 3.0.3 */ };

typedef struct {
    EVP_MAC_CTX *context;
    uint8_t key[KEY_BYTES];
} keyed_hash;

struct gs_crypto {
    EVP_CIPHER_CTX *pad, *xts[2];
    keyed_hash mac, tree;
    bool failed;
};

static bool derive_key(uint64_t seed, char purpose, uint8_t key[KEY_BYTES])
{
    const uint64_t input[] = {seed, (uint64_t)purpose};
    return EVP_Digest(input, sizeof input, key, NULL, EVP_sha256(), NULL);
}

static bool start_cipher(EVP_CIPHER_CTX **context, const EVP_CIPHER *cipher, uint64_t seed, char purpose, bool encrypts)
{
    uint8_t key[KEY_BYTES];
    *context = EVP_CIPHER_CTX_new();
    return *context && derive_key(seed, purpose, key) &&
           EVP_CipherInit_ex2(*context, cipher, key, NULL, encrypts, NULL);
}

static bool start_hash(keyed_hash *hash, uint64_t seed, char purpose)
{
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    hash->context = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    EVP_MAC_free(hmac);
    char digest[] = "SHA256";
    const OSSL_PARAM parameters[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                                     OSSL_PARAM_construct_end()};
    return hash->context && derive_key(seed, purpose, hash->key) &&
           EVP_MAC_init(hash->context, hash->key, KEY_BYTES, parameters);
}

gs_crypto *gs_crypto_create(uint64_t seed)
{
    gs_crypto *crypto = calloc(1, sizeof *crypto);
    /* The machine's openssl.cnf may name modules that do not fit a library linked in from elsewhere. */
    if (crypto && OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL) &&
        start_cipher(&crypto->pad, EVP_aes_128_ecb(), seed, 'p', true) &&
        start_cipher(&crypto->xts[false], EVP_aes_128_xts(), seed, 'x', false) &&
        start_cipher(&crypto->xts[true], EVP_aes_128_xts(), seed, 'x', true) && start_hash(&crypto->mac, seed, 'm') &&
        start_hash(&crypto->tree, seed, 't'))
        return crypto;
    gs_crypto_destroy(crypto);
    return NULL;
}

bool gs_crypto_destroy(gs_crypto *crypto)
{
    if (!crypto)
        return true;
    bool worked = !crypto->failed;
    EVP_CIPHER_CTX_free(crypto->pad);
    EVP_CIPHER_CTX_free(crypto->xts[false]);
    EVP_CIPHER_CTX_free(crypto->xts[true]);
    EVP_MAC_CTX_free(crypto->mac.context);
    EVP_MAC_CTX_free(crypto->tree.context);
    free(crypto);
    return worked;
}

static uint64_t address_word(gs_sim_place place, unsigned part)
{
    return (uint64_t)part << 48 | (uint64_t)place.domain << 32 | place.line;
}

void gs_apply_pad(gs_crypto *crypto, gs_sim_place place, gs_counter counter, uint8_t *bytes, size_t length)
{
    uint64_t inputs[GS_LINE_BYTES / BLOCK_BYTES][2];
    for (unsigned block = 0; block < GS_LINE_BYTES / BLOCK_BYTES; block++) {
        inputs[block][0] = address_word(place, block);
        inputs[block][1] = counter;
    }
    uint8_t pad[GS_LINE_BYTES + BLOCK_BYTES] = {0};
    int made = 0;
    crypto->failed |= !EVP_CipherUpdate(crypto->pad, pad, &made, (const uint8_t *)inputs, (int)length);
    for (size_t i = 0; i < length; i++)
        bytes[i] ^= pad[i];
}

void gs_apply_xts(gs_crypto *crypto, gs_sim_place place, bool encrypts, uint8_t bytes[GS_LINE_BYTES])
{
    EVP_CIPHER_CTX *context = crypto->xts[encrypts];
    for (unsigned sector = 0; sector < GS_LINE_SECTORS; sector++, bytes += GS_SECTOR_BYTES) {
        const uint64_t tweak[2] = {address_word(place, sector)};
        int made = 0;
        crypto->failed |= !EVP_CipherInit_ex2(context, NULL, NULL, (const uint8_t *)tweak, encrypts, NULL) ||
                          !EVP_CipherUpdate(context, bytes, &made, bytes, GS_SECTOR_BYTES);
    }
}

static void digest(gs_crypto *crypto, const keyed_hash *hash, const uint64_t head[2], const void *bytes, size_t length,
                   void *out, size_t kept_bytes)
{
    const uint8_t *key = OpenSSL_version_num() < FIRST_REUSABLE_HMAC ? hash->key : NULL;
    uint8_t whole[EVP_MAX_MD_SIZE] = {0};
    size_t made = 0;
    crypto->failed |= !EVP_MAC_init(hash->context, key, key ? KEY_BYTES : 0, NULL) ||
                      !EVP_MAC_update(hash->context, (const uint8_t *)head, 2 * sizeof *head) ||
                      !EVP_MAC_update(hash->context, bytes, length) ||
                      !EVP_MAC_final(hash->context, whole, &made, sizeof whole);
    memcpy(out, whole, kept_bytes);
}

uint64_t gs_compute_mac(gs_crypto *crypto, gs_mac_context context, const void *bytes, size_t length, size_t kept_bytes)
{
    const uint64_t head[2] = {address_word(context.place, context.kind), context.counter};
    uint64_t mac = 0;
    digest(crypto, &crypto->mac, head, bytes, length, &mac, kept_bytes);
    return mac;
}

void gs_compute_hash(gs_crypto *crypto, uint64_t node, const void *bytes, size_t length, void *hash, size_t kept_bytes)
{
    const uint64_t head[2] = {node};
    digest(crypto, &crypto->tree, head, bytes, length, hash, kept_bytes);
}
