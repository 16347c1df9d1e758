/* steps.h: a proof as it is being written, and what is known of the variables at the place that it has reached. */
#ifndef GS_CLC_PROVE_STEPS_H
#define GS_CLC_PROVE_STEPS_H
#include "clc/loops.h"
#include "clc/proof.h"

/* An integer, or a pointer's offset in its object. Both are steps; 0 is unknown. */
typedef struct {
    uint16_t number, object_size;       /* the latter also tells one object from another */
    const struct gs_distance *distance; /* of an integer: see distances.h */
} gs_clc_value;

typedef struct gs_clc_fact {
    const gs_clc_variable *variable;
    gs_clc_value value;
    const struct gs_clc_fact *older;
} gs_clc_fact;

typedef struct {
    const gs_clc_function *function;
    GS_VECTOR(gs_proof_step) steps;
    const gs_clc_fact *facts;    /* the newest first */
    struct gs_loop_entry *entry; /* NULL for a whole kernel */
    size_t visited_nodes;
    bool is_abandoned;
} gs_clc_proof;

/* Offsets, and the step of a loop before it is stored, have this type. */
#define GS_OFFSET_TYPE ((CXType){.kind = CXType_Long})
#define GS_ADDRESS_TYPE ((CXType){.kind = CXType_ULong})

uint16_t gs_add_step(gs_clc_proof *proof, gs_step_kind kind, CXType type, uint16_t a, uint16_t b, int64_t constant);
uint16_t gs_add_constant(gs_clc_proof *proof, int64_t constant);
/* Adds or subtracts so many items. */
gs_clc_value gs_move(gs_clc_proof *proof, gs_clc_value pointer, gs_step_kind direction, uint16_t count,
                     long long item_bytes);
/* The step for an operator such as + or <<=, or GS_STEP_ANYTHING. */
gs_step_kind gs_step_for(const char *sign);

void gs_add_fact(gs_clc_proof *proof, const gs_clc_variable *variable, gs_clc_value value);
const gs_clc_fact *gs_find_fact(const gs_clc_proof *proof, const gs_clc_variable *variable);
/* From here on, those variables can have any value. */
void gs_forget(gs_clc_proof *proof, gs_clc_changes changes);
/* Where two paths meet that parted with the present facts, and made those changes. */
void gs_join(gs_clc_proof *proof, gs_clc_changes changes, const gs_clc_fact *one, const gs_clc_fact *other);
/* Whether the numbers of pointers into those objects can be compared. */
bool gs_can_compare(const gs_clc_proof *proof, uint16_t object, uint16_t other);
/* Leaves only the steps that the tests of accesses need. */
void gs_drop_unused_steps(gs_clc_proof *proof);

/* Adds what follows from a condition that has been evaluated, if it came out as `holds`. */
void gs_assume(gs_clc_proof *proof, gs_clc_node *condition, bool holds);
#endif
