/* value_range.h: what is known about an integer before the kernel runs: a range, and its lowest bits.
 * A register equals a number in the range only modulo its own width, so gs_value_range_as must come before anything
 * that depends on the sign or on higher bits. Zeroed, it knows nothing. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_VALUE_RANGE_H
#define GS_INSTRUMENT_PTX_ANALYSIS_VALUE_RANGE_H
#include "ptx/facts.h"

enum { GS_RANGE_LOW_BITS = 8 };

typedef struct {
    bool is_bounded;
    uint8_t known_bits; /* at most GS_RANGE_LOW_BITS */
    uint8_t residue;    /* modulo 2^known_bits */
    int64_t low, high;
} gs_value_range;

gs_value_range gs_value_range_exactly(int64_t value);
gs_value_range gs_value_range_between(int64_t low, int64_t high);
bool gs_value_range_is_exact(gs_value_range range);
bool gs_value_range_is_within(gs_value_range range, int64_t low, int64_t high);
bool gs_value_range_equals(gs_value_range a, gs_value_range b);
/* Whether the number is `residue` modulo the power of two `modulus`, for some residue. */
bool gs_value_range_residue(gs_value_range range, uint32_t modulus, uint32_t *residue);

/* The register's bits, read as this type. */
gs_value_range gs_value_range_as(gs_value_range range, gs_ptx_type type);
gs_value_range gs_value_range_join(gs_value_range a, gs_value_range b);
gs_value_range gs_value_range_add(gs_value_range a, gs_value_range b);
gs_value_range gs_value_range_multiply(gs_value_range a, gs_value_range b);
gs_value_range gs_value_range_negate(gs_value_range range);
/* AND, OR, XOR, SHL, SHR, REM, MIN or MAX. */
gs_value_range gs_value_range_apply(gs_ptx_operation operation, gs_ptx_type type, gs_value_range a, gs_value_range b);
#endif
