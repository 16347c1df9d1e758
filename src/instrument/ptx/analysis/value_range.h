/* value_range.h: what is known about an integer before the kernel runs: a range, and its lowest bits.
 * A register equals a number in the range only modulo its own width, so gs_number_as must come before anything that
 * depends on the sign or on higher bits. Zeroed, it knows nothing. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_VALUE_RANGE_H
#define GS_INSTRUMENT_PTX_ANALYSIS_VALUE_RANGE_H
#include "ptx/facts.h"

enum { GS_NUMBER_LOW_BITS = 8 };

typedef struct {
    bool is_bounded;
    uint8_t known_bits; /* at most GS_NUMBER_LOW_BITS */
    uint8_t residue;    /* modulo 2^known_bits */
    int64_t low, high;
} gs_number;

gs_number gs_number_exactly(int64_t value);
gs_number gs_number_between(int64_t low, int64_t high);
bool gs_number_is_exact(gs_number number);
bool gs_number_is_within(gs_number number, int64_t low, int64_t high);
bool gs_number_equals(gs_number a, gs_number b);
/* Whether the number is `residue` modulo the power of two `modulus`, for some residue. */
bool gs_number_residue(gs_number number, uint32_t modulus, uint32_t *residue);

/* The register's bits, read as this type. */
gs_number gs_number_as(gs_number number, gs_ptx_type type);
gs_number gs_number_join(gs_number a, gs_number b);
gs_number gs_number_add(gs_number a, gs_number b);
gs_number gs_number_multiply(gs_number a, gs_number b);
gs_number gs_number_negate(gs_number number);
/* AND, OR, XOR, SHL, SHR, REM, MIN or MAX. */
gs_number gs_number_apply(gs_ptx_operation operation, gs_ptx_type type, gs_number a, gs_number b);
#endif
