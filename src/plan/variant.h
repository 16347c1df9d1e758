/* variant.h: which twin of a kernel a rewriter is asked for. */
#ifndef GS_PLAN_VARIANT_H
#define GS_PLAN_VARIANT_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "rules/suppressions.h"

/* The accesses that need no check, in the launches that a twin is for. */
typedef struct gs_proved {
    bool (*includes)(const struct gs_proved *proved, const char *function, size_t statement);
    /* The same for just the destination of a cp.async. May be NULL. */
    bool (*includes_destination)(const struct gs_proved *proved, const char *function, size_t statement);
} gs_proved;

typedef struct gs_stand_in_request gs_stand_in_request;

/* All zero is the usual twin. A kernel's inputs are the same in every variant. */
typedef struct {
    /* Bit i: input i names no object for certain, so its accesses are checked by their own addresses.
     * Bit 63 stands for input 63 and all later ones. */
    uint64_t by_address;
    /* Tags of inputs that are neither loose nor reported in its launches, so that their uses need no note. */
    uint32_t unwatched_inputs;
    uint32_t null_inputs;        /* their tags: a hint for omits_repeating_checks, that no load goes through these */
    uint32_t max_registers;      /* 0: no cap */
    uint32_t register_budget;    /* the most that cost no occupancy: a hint, or 0 */
    uint32_t ptx_version;        /* 0: the module's own; else such as 84 for 8.4, for a driver that is too old */
    bool looks_up_arguments;     /* those inputs get their bounds as a pointer read from memory does */
    bool sees_heap;              /* its pointers may lead into the device heap of another module's kernels */
    bool sees_ended_frames;      /* or to the stack of an earlier kernel */
    bool sees_snapshots;         /* or to memory that only a snapshot describes. Machine code always looks */
    bool omits_repeating_checks; /* of machine code: those that an earlier clean launch can stand for */
    bool has_no_checks;          /* it only marks its aborts, in launches that are proved */
    bool checks_tensors;         /* it checks tensor copies against the gs_tensor_limits in its launch block */
    bool no_shared_sink;         /* the launch has no shared memory to spare */
    bool no_fused_multiply_add;  /* the original was assembled with -fmad=false, or with -O0 */
    bool is_outline;             /* only its plan is wanted. Its PTX is quicker to write, and of no use */
    bool allows_cross_object;    /* --cross-object=allow */
    const gs_suppressions *suppressions; /* or NULL. The accesses that they cover are checked, but never defused */
    const gs_proved *proved;             /* or NULL */
    const gs_stand_in_request *stand_in; /* or NULL */
} gs_variant;

/* Compares only the fields that a launch chooses. The rest are the same for all of a kernel's twins, but for `proved`
 * and `stand_in`, whose twins are kept apart. */
bool gs_is_same_variant(const gs_variant *a, const gs_variant *b);
#endif
