/* prover.h: evaluates a proof of clc/proof.h for one launch. It makes no OpenCL call. */
#ifndef GS_OPENCL_PROGRAMS_PROVER_H
#define GS_OPENCL_PROGRAMS_PROVER_H
#include <stddef.h>

#include "clc/abi.h"
#include "clc/proof.h"

typedef struct {
    unsigned dimensions;
    const size_t *offset, *global_size, *group_size; /* the first and the last may be NULL */
} gs_cl_shape;

typedef struct {
    __extension__ __int128 low, high; /* empty if low > high */
} gs_cl_interval;

typedef struct {
    gs_cl_shape shape;
    const gs_clc_bounds *objects;
    const uint64_t *scalars; /* the bytes of each argument, in the low end of a word */
} gs_proof_inputs;

/* `values` has room for one interval a step. */
bool gs_prove(const gs_proof_step *steps, size_t count, const gs_proof_inputs *inputs, gs_cl_interval *values);
#endif
