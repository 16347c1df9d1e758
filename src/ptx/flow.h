/* flow.h: a function's control-flow graph, with dominators, natural loops, and where each register is written. */
#ifndef GS_PTX_FLOW_H
#define GS_PTX_FLOW_H
#include "ptx/ir.h"

typedef struct gs_ptx_block gs_ptx_block;
typedef GS_VECTOR(gs_ptx_block *) gs_ptx_blocks;

struct gs_ptx_block {
    size_t index;      /* in the order of the text */
    size_t first, end; /* statements */
    gs_ptx_blocks successors, predecessors;
    bool is_reachable;
    size_t order;                 /* in reverse post-order */
    gs_ptx_block *dominator;      /* the immediate one; NULL for the entry */
    size_t tree_first, tree_size; /* its span in a pre-order of the dominator tree */
    uint32_t loop_depth;
    gs_ptx_blocks loop; /* for a loop's header: the loop's blocks, itself first */
};

typedef struct {
    GS_VECTOR(size_t) writers; /* statements */
    size_t read_count;
} gs_ptx_usage;

typedef struct {
    const gs_ptx_function *function;
    gs_ptx_blocks blocks;    /* in the order of the text */
    gs_ptx_blocks order;     /* the reachable ones, in reverse post-order */
    gs_ptx_block **block_of; /* by statement */
    gs_ptx_usage *usage;     /* by register */
} gs_ptx_flow;

/* The arena needs a jump target. */
gs_ptx_flow gs_ptx_flow_of(gs_arena *arena, const gs_ptx_function *function);

/* Whether statement `a` has run on every path that reaches statement `b`. */
bool gs_ptx_dominates(const gs_ptx_flow *flow, size_t a, size_t b);

/* The one unguarded instruction that writes the register, if it dominates statement `use`; else NULL. */
const gs_ptx_statement *gs_ptx_sole_writer(const gs_ptx_flow *flow, const gs_ptx_register *reg, size_t use);

/* The block's last instruction, or NULL. */
const gs_ptx_statement *gs_ptx_last_instruction(const gs_ptx_flow *flow, const gs_ptx_block *block);
#endif
