/* demand.h: how soon each statement's result is needed. ptxas drops a statement whose result is not needed, and may
 * move one whose result is needed only after a branch. */
#ifndef GS_PTX_DEMAND_H
#define GS_PTX_DEMAND_H
#include "ptx/flow.h"

typedef enum {
    GS_PTX_UNNEEDED,
    GS_PTX_NEEDED_LATER, /* if at all */
    GS_PTX_NEEDED_HERE,  /* it has an effect, or leads to one in the same straight-line code */
} gs_ptx_need;

typedef struct {
    uint8_t *needs;    /* by statement: a gs_ptx_need */
    size_t *read_from; /* by register: 1 + the order of the last block that reads it before writing it, or 0 */
} gs_ptx_demand;

/* Whether the statement only computes from its own thread's registers, with no carry. */
bool gs_ptx_is_pure(const gs_ptx_statement *statement);

/* Whether ptxas is known to make no branch of the statement. */
bool gs_ptx_keeps_code_straight(const gs_ptx_statement *statement);

gs_ptx_demand gs_ptx_demand_of(gs_arena *arena, const gs_ptx_flow *flow);

/* Whether the value that the register has at the block's end may be read. */
bool gs_ptx_may_be_live(const gs_ptx_demand *demand, const gs_ptx_block *block, const gs_ptx_register *reg);
#endif
