/* address_taken.h: the functions whose addresses a module takes. Only the original module gives those addresses a
 * meaning. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_ADDRESS_TAKEN_H
#define GS_INSTRUMENT_PTX_ANALYSIS_ADDRESS_TAKEN_H
#include "instrument/ptx/analysis/passes.h"

struct gs_address_taken {
    const gs_ptx_function *function;
    const gs_ptx_variable *holder; /* whose initialiser has the address, a virtual table for choice; or NULL */
    uint64_t holder_offset;
    int input; /* or GS_NONE */
};

/* Fills twin->pointed, once. */
void gs_find_address_taken(gs_rewrite_state *twin);

/* The input whose pointer is the function's address. Has the host supply it. */
size_t gs_function_input(gs_rewrite_state *twin, const gs_ptx_function *function);
#endif
