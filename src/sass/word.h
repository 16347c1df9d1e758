/* word.h: the 128 bits of one instruction of NVIDIA's machine code (SASS), and the fields that all of them share. */
#ifndef GS_SASS_WORD_H
#define GS_SASS_WORD_H
#include <stdbool.h>
#include <stdint.h>

/* Architectures that encode their instructions alike. */
typedef enum {
    GS_SASS_SM75,
    GS_SASS_SM80, /* to sm_89 */
    GS_SASS_SM90,
    GS_SASS_SM100, /* to sm_121 */
} gs_sass_family;

typedef struct {
    uint64_t low, high;
} gs_sass_word;

enum { GS_SASS_WORD_BYTES = 16 };

/* The hardware has no interlocks, so each instruction says what to wait for. A result of fixed latency is covered by
 * stalls. Any other raises one of six counters, the scoreboards, until it is there. */
enum {
    GS_SASS_GUARD_BIT = 12,             /* 3 bits, and one that negates */
    GS_SASS_STALL_BIT = 105,            /* 4 bits: cycles until the next instruction */
    GS_SASS_YIELD_BIT = 109,            /* 1 bit */
    GS_SASS_WRITE_SCOREBOARD_BIT = 110, /* 3 bits: raised until the results are written */
    GS_SASS_READ_SCOREBOARD_BIT = 113,  /* 3 bits: raised until the sources have been read */
    GS_SASS_WAIT_BIT = 116,             /* 6 bits: the scoreboards that must be at zero first */
    GS_SASS_REUSE_BIT = 122,            /* sources that are kept for the next instruction */
    GS_SASS_REUSE_BITS = 4,
};

enum { GS_SASS_SCOREBOARDS = 6, GS_SASS_NO_SCOREBOARD = 7, GS_SASS_ALL_SCOREBOARDS = 0x3f };

/* A field has 1 to 64 bits, and may span both halves. */
static inline uint64_t gs_sass_field(gs_sass_word word, unsigned first_bit, unsigned bits)
{
    uint64_t value = first_bit >= 64 ? word.high >> (first_bit - 64) : word.low >> first_bit;
    if (first_bit && first_bit < 64)
        value |= word.high << (64 - first_bit);
    return value & UINT64_MAX >> (64 - bits);
}

static inline void gs_sass_set_field(gs_sass_word *word, unsigned first_bit, unsigned bits, uint64_t value)
{
    uint64_t change = (gs_sass_field(*word, first_bit, bits) ^ value) & UINT64_MAX >> (64 - bits);
    if (first_bit >= 64) {
        word->high ^= change << (first_bit - 64);
        return;
    }
    word->low ^= change << first_bit;
    if (first_bit)
        word->high ^= change >> (64 - first_bit);
}
#endif
