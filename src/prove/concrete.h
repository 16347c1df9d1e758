/* concrete.h: what one thread holds in a slot, as far as the launch's shape and arguments decide it. */
#ifndef GS_PROVE_CONCRETE_H
#define GS_PROVE_CONCRETE_H
#include "prove/program.h"
#include "prove/witness.h"

/* Valid when zeroed. */
typedef struct {
    enum {
        GS_CONCRETE_UNKNOWN,
        GS_CONCRETE_KNOWN,
        GS_CONCRETE_INDEX,   /* unknown, but made from numbers too narrow to be addresses or distances between them */
        GS_CONCRETE_ELEMENT, /* an address in the target, plus such an index */
    } kind;
    uint64_t bits; /* if it is known */
} gs_concrete;

static inline gs_concrete gs_known_concrete(uint64_t bits)
{
    return (gs_concrete){GS_CONCRETE_KNOWN, bits};
}

static inline bool gs_concrete_is(gs_concrete value, uint64_t bits)
{
    return value.kind == GS_CONCRETE_KNOWN && value.bits == bits;
}

/* Any value of that width. */
gs_concrete gs_unknown_concrete(uint32_t width);

/* The result of an operation other than an access or a call, from its sources a, b and c. */
gs_concrete gs_concrete_result(const gs_operation *operation, uint32_t result_width, const gs_concrete sources[3],
                               const gs_witness_target *target);

bool gs_concrete_is_inside(gs_concrete address, int64_t offset, const gs_witness_target *target);
#endif
