/* stand_in.h: a stand-in is a twin of machine code that runs in place of a twin of PTX, its model, so that no compiler
 * is needed. It has the model's inputs, and gives the model's reports. */
#ifndef GS_PLAN_STAND_IN_H
#define GS_PLAN_STAND_IN_H
#include "plan/site.h"
#include "plan/variant.h"

enum { GS_MOST_MODEL_INPUTS = 32 };

/* An access that the model checks. */
typedef struct {
    uint32_t statement, ptx_line, site, block;
    uint8_t width_bytes, skipped_bytes, used_bytes;
    uint8_t lanes;       /* if not 0, only that many of the first lanes give an address */
    bool is_one_side;    /* of a copy */
    bool is_plain;       /* it is small, its pointer has been traced, and no special rule applies to it */
    bool is_repeat;      /* an earlier access has passed the same check */
    bool is_reread;      /* an earlier access, on any line, has had the same bytes */
    uint32_t end_bytes;  /* in dynamic shared memory, if its address is a constant; else 0 */
    bool is_conditional; /* it has a guard, or its block is one arm of a branch */
} gs_model_access;

typedef struct {
    uint32_t ptx_line;              /* where it starts */
    uint32_t tree_first, tree_size; /* its span in a pre-order of the dominator tree */
    bool is_latch;                  /* its branch may lead back to the start of a loop */
} gs_model_block;

/* What the plan of a usual twin of PTX says of its kernel. Accesses and blocks are in the order of the text. */
struct gs_model {
    GS_VECTOR(gs_model_access) accesses;
    GS_VECTOR(gs_model_block) blocks;
    GS_VECTOR(uint32_t) cleared; /* the statements of the checks in those loops that have a copy with none */
    uint32_t last_branch_line;   /* of a conditional one; or 0 */
    bool has_cubins_lines;       /* its lines are numbered as in the cubin's line table */
};

/* `lines` has the cubin's number for each line of the PTX, from the first; or is NULL if they are the same. */
void gs_model_number_lines(gs_model *model, const uint32_t *lines);

struct gs_stand_in_request {
    const gs_plan *model;    /* it must outlive the stand-in's plan */
    const gs_proved *proved; /* or NULL */
    bool is_permanent;       /* no twin of PTX will take over */
    bool is_never_replayed;  /* by a graph */
};
#endif
