/* rewrite.h: PTX in, checked PTX out. Knows no driver, keeps no state, never prints or exits.
 * The module is only read, so several threads may rewrite from one. */
#ifndef GS_INSTRUMENT_PTX_REWRITE_H
#define GS_INSTRUMENT_PTX_REWRITE_H
#include "base/problem.h"
#include "base/text.h"
#include "plan/plan.h"
#include "ptx/parse.h"
#include "rules/suppressions.h"

/* The accesses that need no check, in the launches that a twin is for. */
typedef struct gs_proved {
    bool (*includes)(const struct gs_proved *proved, const char *function, size_t statement);
} gs_proved;

/* All zero is the usual twin. A kernel's inputs are the same in every variant. */
typedef struct {
    /* Bit i: input i names no object for certain, so its accesses are checked by their own addresses.
     * Bit 63 stands for input 63 and all later ones. */
    uint64_t by_address;
    uint32_t max_registers;     /* 0: no cap */
    uint32_t ptx_version;       /* 0: the module's own; else such as 84 for 8.4, for a driver that is too old */
    bool looks_up_arguments;    /* those inputs get their bounds as a pointer read from memory does */
    bool sees_heap;             /* pointers read from memory may be to the device heap of another module's kernels */
    bool sees_ended_frames;     /* or to the stack of an earlier kernel */
    bool no_shared_sink;        /* the launch has no shared memory to spare */
    bool no_fused_multiply_add; /* the original was assembled with -fmad=false, or with -O0 */
    bool allows_cross_object;   /* --cross-object=allow */
    const gs_suppressions *suppressions; /* or NULL. The accesses that they cover are checked, but never defused */
    const gs_proved *proved;             /* or NULL */
} gs_variant;

/* Appends a PTX module that holds the kernel's twin, under the kernel's own name, and its callees.
 * On failure `problem` has a gs_gap_event reason, and there is no plan to release. */
bool gs_rewrite_kernel(const gs_ptx_module *module, const char *kernel, const gs_variant *variant, gs_text *ptx,
                       gs_plan *plan, gs_problem *problem);

/* Whether a twin's text has any function besides its kernel and gpusan's two handlers. */
bool gs_twin_has_program_functions(const char *ptx);

/* Appends one PTX module that holds the usual twin of every kernel. A kernel that cannot be rewritten is left out,
 * with a comment that says why, and is passed to `skipped`. */
typedef void gs_skipped_kernel(const char *kernel, const char *reason, void *context);
bool gs_rewrite_module(const gs_ptx_module *module, bool no_fused_multiply_add, gs_text *ptx,
                       gs_skipped_kernel *skipped, void *context, gs_problem *problem);
#endif
