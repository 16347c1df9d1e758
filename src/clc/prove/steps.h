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

/* Is about a variable, or else about the value with that identity. */
typedef struct gs_clc_fact {
    const gs_clc_variable *variable;
    uint16_t identity;
    gs_clc_value value;
    const struct gs_clc_fact *older;
} gs_clc_fact;

/* In place of an identity. The step of such a fact is empty if the launch cannot get here. */
enum { GS_PATH = UINT16_MAX };

/* What makes a step other than zero. Its operands are steps. */
typedef struct {
    enum {
        GS_NO_CONDITION,
        GS_EQUAL,
        GS_UNEQUAL,
        GS_BELOW,
        GS_NOT_ABOVE,
        GS_BOTH_HOLD,
        GS_EITHER_HOLDS,
        GS_CHOICE
    } kind;
    uint16_t a, b, chooser; /* a choice is `chooser ? a : b` */
} gs_clc_condition;

/* A step that only narrows another has that one's meaning, but for `is_plain`. */
typedef struct {
    uint16_t definition; /* the step that made the value */
    uint16_t identity;   /* steps that share one have the same value, in one work-item and one round */
    bool is_recognised;  /* the definition is an operation of the kernel's, on the values of its operands */
    bool is_plain;       /* made only of arguments, constants and the work-item's functions */
    gs_clc_condition condition;
} gs_clc_meaning;

typedef struct {
    const gs_clc_function *function;
    GS_VECTOR(gs_proof_step) steps;
    GS_VECTOR(gs_clc_meaning) meanings; /* of each step */
    gs_string_map identities;
    bool follows_conditions;     /* see conditions.h */
    const gs_clc_fact *facts;    /* the newest first */
    struct gs_loop_entry *entry; /* NULL for a whole kernel */
    size_t visited_nodes;
    bool is_abandoned;
} gs_clc_proof;

/* Offsets, and the step of a loop before it is stored, have this type. */
#define GS_OFFSET_TYPE ((CXType){.kind = CXType_Long})
#define GS_ADDRESS_TYPE ((CXType){.kind = CXType_ULong})

void gs_add_first_step(gs_clc_proof *proof);
uint16_t gs_add_step(gs_clc_proof *proof, gs_step_kind kind, CXType type, uint16_t a, uint16_t b, int64_t constant);
/* With the type of the step `model`. */
uint16_t gs_add_step_like(gs_clc_proof *proof, gs_step_kind kind, uint16_t model, uint16_t a, uint16_t b,
                          int64_t constant);
uint16_t gs_add_constant(gs_clc_proof *proof, int64_t constant);
/* Adds or subtracts so many items. */
gs_clc_value gs_move(gs_clc_proof *proof, gs_clc_value pointer, gs_step_kind direction, uint16_t count,
                     long long item_bytes);
/* The step for an operator such as + or <<=, or GS_STEP_ANYTHING. */
gs_step_kind gs_step_for(const char *sign);

void gs_add_fact(gs_clc_proof *proof, const gs_clc_variable *variable, gs_clc_value value);
const gs_clc_fact *gs_find_fact(const gs_clc_proof *proof, const gs_clc_variable *variable);
void gs_add_fact_of_value(gs_clc_proof *proof, uint16_t identity, uint16_t step);
const gs_clc_fact *gs_find_fact_of_value(const gs_clc_fact *facts, uint16_t identity);
/* The same step, or one that is empty if no work-item can get to where those facts hold. */
uint16_t gs_if_reached(gs_clc_proof *proof, const gs_clc_fact *facts, uint16_t step);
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
