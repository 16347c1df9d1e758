#include "runtime/pattern.h"

#include <pthread.h>
#include <string.h>

#include "base/hash.h"

enum { LOWEST_BYTE = 0x81, BYTE_VALUES = 41 };

static unsigned char pattern[GS_PATTERN_BYTES];

static void make_pattern(void)
{
    uint64_t draws = 0;
    for (size_t i = 0; i < GS_PATTERN_BYTES; i++) {
        size_t recent = i < GS_PATTERN_WINDOW ? i : GS_PATTERN_WINDOW;
        do
            pattern[i] = LOWEST_BYTE + gs_hash_word(++draws) % BYTE_VALUES;
        while (memchr(pattern + i - recent, pattern[i], recent));
    }
}

const unsigned char *gs_pattern(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_pattern);
    return pattern;
}

static size_t period_at(size_t start, size_t size_bytes)
{
    return size_bytes - start < GS_ZONE_BYTES ? size_bytes - start : GS_ZONE_BYTES;
}

void gs_pattern_fill(unsigned char *bytes, size_t size_bytes, uint32_t phase)
{
    for (size_t start = 0; start < size_bytes; start += GS_ZONE_BYTES)
        memcpy(bytes + start, gs_pattern() + phase, period_at(start, size_bytes));
}

gs_damage gs_pattern_compare(const unsigned char *bytes, size_t size_bytes, uint32_t phase)
{
    const unsigned char *expected = gs_pattern() + phase;
    gs_damage damage = {0};
    for (size_t start = 0; start < size_bytes; start += GS_ZONE_BYTES) {
        size_t length = period_at(start, size_bytes);
        if (memcmp(bytes + start, expected, length) == 0)
            continue;
        for (size_t i = 0; i < length; i++)
            if (bytes[start + i] != expected[i])
                gs_damage_extend(&damage, start + i, start + i + 1);
    }
    return damage;
}
