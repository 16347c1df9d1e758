/* registers.h: a few on-chip values that many pages share: the common counters, or a partition's majors. */
#ifndef GS_SIM_ENGINE_REGISTERS_H
#define GS_SIM_ENGINE_REGISTERS_H
#include "base/arena.h"

#include <stdint.h>

typedef struct {
    uint64_t *values, *users;
    unsigned count;
} gs_registers;

gs_registers gs_make_registers(gs_arena *arena, unsigned count);
/* Adds a user to the register that has the value, or to a free one. Returns its number, or -1 if there is none. */
int gs_claim_register(gs_registers *registers, uint64_t value);
#endif
