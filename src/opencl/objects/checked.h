/* checked.h: the twin of one of the program's kernels, which comes from the checked program and is launched in its
 * place. It is made when a launch first needs it: see twin.h. Valid when zeroed. As thread-safe as the OpenCL calls
 * that it mirrors. */
#ifndef GS_OPENCL_OBJECTS_CHECKED_H
#define GS_OPENCL_OBJECTS_CHECKED_H
#include "opencl/programs/checked_programs.h"
#include "opencl/programs/prover.h"
#include "opencl/programs/signatures.h"

typedef struct {
    size_t size_bytes; /* 0 unless clSetKernelArg has set it */
    void *value;       /* a copy, or NULL */
} gs_cl_kept_argument;

typedef struct {
    gs_cl_checked_program *program;
    const char *roles;   /* a gs_clc_role for each parameter */
    uint64_t who;        /* gs_clc_launch's `who`, without the launch's stack */
    uint64_t dependence; /* see clc/protocol.h */
    bool is_described;   /* the manifest has the kernel, and there was memory for the arrays below */
    atomic_bool was_explained;
    bool is_partial, writes_unseen, sees_groups, polls, may_be_reordered;
    bool hides_addresses;     /* it is known never to reveal an address to the program */
    size_t required_items;    /* in a group; 0 unless the source gives a size */
    uint64_t most_work_items; /* in a group, on a CPU */
    gs_bytes entry;           /* this kernel's entry in the manifest */
    size_t index;             /* of that entry among the kernels' */
    size_t entry_count;       /* of bounds, in each half of gs_clc_launch's array */
    size_t launch_bytes, step_count;
    gs_proof_step *steps;
    uint64_t *scalars; /* for each parameter: its value, the size of a __local one, or a sampler's rule */

    /* Under the kernel's swap_lock. */
    cl_kernel handle; /* NULL if it could not be made, or has refused an argument */
    cl_ulong own_local_bytes;
    gs_cl_kept_argument *kept;    /* for each parameter, until the twin is made */
    gs_clc_bounds *bounds;        /* of each argument, and then of each one's parent buffer */
    gs_clc_launch *launch;        /* as it was last set */
    bool is_launch_set, was_made; /* the latter: an attempt was made at `handle` */
    uint64_t launched_items;      /* see exact.c */
    uint64_t queue_serial;        /* of the queue whose report buffer is set as an argument */
    gs_cl_interval *values;
    uint64_t last_question; /* a hash of the arguments and the shape */
    bool last_verdict;
} gs_cl_checked;

/* The first call for a program has it rewritten. Takes over the reference to `program`, which may be NULL. */
void gs_cl_checked_describe(gs_cl_checked *checked, gs_cl_checked_program *program, cl_kernel original,
                            const gs_cl_signature *signature);
void gs_cl_checked_release(gs_cl_checked *checked);

/* Call when the program fetches an extension that sets arguments behind gpusan's back. No launch is proved or checked
 * from then on. */
void gs_cl_checked_expect_unseen_arguments(void);
bool gs_cl_checked_applies(const gs_cl_checked *checked, cl_device_id device);

/* Tells the summary, once, why the program's own kernel runs. */
void gs_cl_checked_explain(gs_cl_checked *checked, const gs_cl_signature *signature);
#endif
