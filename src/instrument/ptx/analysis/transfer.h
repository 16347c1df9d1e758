/* transfer.h: what one instruction makes of its operands' values. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_TRANSFER_H
#define GS_INSTRUMENT_PTX_ANALYSIS_TRANSFER_H
#include "instrument/ptx/analysis/value.h"
#include "ptx/idioms.h"

/* Where the result's bounds come from, should they be needed at run time. */
typedef enum {
    GS_BOUNDS_LOOKED_UP, /* from the table, by the result itself */
    GS_BOUNDS_CARRIED,   /* from operand `pointer_operand` */
    GS_BOUNDS_SELECTED,  /* from the operand that selp chose */
    GS_BOUNDS_OF_ORIGIN, /* from the result's own origin */
    GS_BOUNDS_PASSED,    /* from the word that `lane` of an ld.param reads */
} gs_bounds_source;

typedef struct {
    gs_value value;
    gs_bounds_source source;
    size_t pointer_operand, lane;
} gs_step;

/* `result` is one of the registers in the statement's destination. */
gs_step gs_transfer(gs_rewrite_state *twin, const gs_unit *unit, size_t statement, const gs_ptx_operand *result);
#endif
