#include "sim/engine/registers.h"

gs_registers gs_make_registers(gs_arena *arena, unsigned count)
{
    return (gs_registers){GS_NEW(arena, uint64_t, count), GS_NEW(arena, uint64_t, count), count};
}

int gs_claim_register(gs_registers *registers, uint64_t value)
{
    int chosen = -1;
    for (unsigned i = 0; i < registers->count; i++)
        if (registers->users[i] ? registers->values[i] == value : chosen < 0)
            chosen = (int)i;
    if (chosen >= 0) {
        registers->values[chosen] = value;
        registers->users[chosen]++;
    }
    return chosen;
}
