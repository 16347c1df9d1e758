/* hash.h: hashes for tables. Not for anything that must resist a chosen collision. */
#ifndef GS_BASE_HASH_H
#define GS_BASE_HASH_H
#include <stddef.h>
#include <stdint.h>

/* The finaliser of SplitMix64. */
static inline uint64_t gs_hash_word(uint64_t word)
{
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9U;
    word = (word ^ (word >> 27)) * 0x94d049bb133111ebU;
    return word ^ (word >> 31);
}

/* Takes one more word into a hash. It is quick, but mixes the low bits badly, so gs_hash_word must follow. */
static inline uint64_t gs_hash_step(uint64_t hash, uint64_t word)
{
    return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15U;
}

/* FNV-1a. */
static inline uint64_t gs_hash_bytes(const void *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash ^ (hash >> 32);
}
#endif
