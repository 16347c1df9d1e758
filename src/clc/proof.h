/* proof.h: a kernel's accesses as a list of steps on intervals, which the library evaluates for a launch. If every
 * step that is a test holds, no access can leave its object, and the program's own kernel runs.
 *
 * Step N makes value N. Step 0 is the value that could be anything. A result that does not fit its type becomes the
 * type's whole range. An empty interval marks code that cannot be reached, and passes every test. */
#ifndef GS_CLC_PROOF_H
#define GS_CLC_PROOF_H
#include <stdbool.h>
#include <stdint.h>

enum { GS_MAX_PROOF_STEPS = 4096 };

typedef enum {
    GS_STEP_ANYTHING,
    GS_STEP_CONSTANT,
    GS_STEP_ARGUMENT,    /* `constant` is the parameter's index */
    GS_STEP_OBJECT_SIZE, /* for these two, it is the index in gs_clc_launch */
    GS_STEP_OBJECT_OFFSET,
    GS_STEP_GLOBAL_ID, /* for these, the axis */
    GS_STEP_GLOBAL_SIZE,
    GS_STEP_GLOBAL_OFFSET,
    GS_STEP_LOCAL_ID,
    GS_STEP_LOCAL_SIZE,
    GS_STEP_GROUP_ID,
    GS_STEP_GROUP_COUNT,
    /* These four are only in the proofs of loops, which kernels evaluate themselves. A pointer there is an address. */
    GS_STEP_INPUT,  /* for these two, `constant` is the index of an expression */
    GS_STEP_BOUNDS, /* in place of an object's size, as is the next */
    GS_STEP_LOOKUP, /* the bounds at address a */
    GS_STEP_LOAD,   /* from address a within bounds b, in the space `constant` */
    GS_STEP_CONVERT,
    GS_STEP_ADD,
    GS_STEP_SUBTRACT,
    GS_STEP_MULTIPLY,
    GS_STEP_DIVIDE,
    GS_STEP_REMAINDER,
    GS_STEP_AND,
    GS_STEP_SHIFT_LEFT,
    GS_STEP_SHIFT_RIGHT,
    GS_STEP_MINIMUM,
    GS_STEP_MAXIMUM,
    GS_STEP_EITHER,
    GS_STEP_AT_MOST,  /* those values of a that can be at most b + `constant` */
    GS_STEP_AT_LEAST, /* and at least */
    GS_STEP_BOTH,
    /* These two are only in the proofs of kernels. */
    GS_STEP_PROVIDED, /* a, unless b is empty */
    GS_STEP_OPERAND,  /* those values of step a's first operand, or its second if `constant`, that can make it one of b
                       */
    GS_STEP_TEST_WITHIN, /* every value of a is one of b */
    GS_STEP_TEST_ACCESS, /* `constant` bytes at offset a lie in an object of size b */
} gs_step_kind;

typedef struct {
    int64_t constant;
    uint16_t a, b;
    uint16_t kind;
    uint8_t bits; /* of the result's type; 0 if it is no integer */
    bool is_signed;
} gs_proof_step;
#endif
