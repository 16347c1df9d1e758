/* scalars.h: the factors alpha and beta of a product, whose values decide which operands are read. */
#ifndef GS_LIBRARIES_SCALARS_H
#define GS_LIBRARIES_SCALARS_H
#include "libraries/operands.h"

typedef enum { GS_SCALAR_IS_ZERO, GS_SCALAR_IS_ONE, GS_SCALAR_IS_OTHER, GS_SCALAR_IS_UNKNOWN } gs_scalar_value;

typedef struct {
    uint32_t part_bits; /* of the real part */
    bool is_complex, is_integer;
} gs_scalar_type;

gs_scalar_type gs_scalar_type_of(int data_type);

/* Checks the scalar. Its value is known only if it is on the host. */
gs_scalar_value gs_call_read_scalar(gs_call *call, const char *name, uint64_t address, gs_scalar_type type,
                                    bool is_on_device);
/* Whether to check an operand that is multiplied by such a factor. */
bool gs_call_uses_operand(gs_call *call, gs_scalar_value factor, uint64_t address);
#endif
