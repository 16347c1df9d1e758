/* footprint.h: how far an operand reaches from its address, as numbers and in words. */
#ifndef GS_LIBRARIES_FOOTPRINT_H
#define GS_LIBRARIES_FOOTPRINT_H
#include "base/text.h"
#include "libraries/operands.h"

/* Sizes stop at GS_HUGE_BYTES. */
#define GS_HUGE_BYTES (UINT64_C(1) << 60)

typedef struct {
    uint64_t below_bytes; /* from its first byte to its address */
    uint64_t size_bytes;  /* from its first byte to its last; 0 if it has no element */
} gs_footprint;

gs_footprint gs_footprint_of(const gs_operand *operand);

static inline bool gs_footprint_fits(gs_footprint footprint, uint64_t address, uint64_t base, uint64_t size_bytes)
{
    uint64_t offset = address - footprint.below_bytes - base;
    return offset < size_bytes && footprint.size_bytes <= size_bytes - offset;
}

/* "65,536" */
void gs_append_grouped(gs_text *text, int64_t number);
/* "ldc 128 x n 128 x 4 = 65,536 bytes" */
void gs_append_arithmetic(gs_text *text, const gs_operand *operand);
#endif
