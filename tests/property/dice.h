/* dice.h: the test's only source of chance, so that a seed decides everything. */
#ifndef PROPERTY_DICE_H
#define PROPERTY_DICE_H
#include <stdbool.h>

#include "base/arena.h"
#include "base/hash.h"

typedef struct {
    uint64_t state;
} dice;

/* From 0 to sides - 1. */
static inline uint32_t roll(dice *chance, size_t sides)
{
    chance->state += UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)(gs_hash_word(chance->state) % sides);
}

static inline int32_t between(dice *chance, int32_t low, int32_t high)
{
    return low + (int32_t)roll(chance, (size_t)high - (size_t)low + 1);
}

static inline bool one_in(dice *chance, size_t sides)
{
    return roll(chance, sides) == 0;
}

#define ONE_OF(chance, array) ((array)[roll(chance, GS_COUNT_OF(array))])
#endif
