/* proofs.h: what has been proved about one kernel's launches, and when to prove more. A kernel's first launch,
 * a graph's node and a long launch wait for a proof. So do others while the twin is deferred, until that has taken as
 * long as compiling would. A short launch waits only a few milliseconds if it has a stand-in that needs no proof.
 * The rest run fully checked while a background thread proves the launches that repeat.
 * These need the kernel locked, and may upgrade its lock. */
#ifndef GS_CUDA_KERNELS_PROOFS_H
#define GS_CUDA_KERNELS_PROOFS_H
#include "cuda/kernels/partial_twin.h"

typedef struct {
    bool is_whole;
    bool proves_arrays; /* all that is left in doubt is in global memory. Set only for a plan that replaces_ptx_twin */
    gs_partial_twin *partial; /* for a launch that is proved in part; or NULL */
    gs_urgency urgency;
} gs_proof_outcome;

/* Fills in the prover's values, taking each for a plain number. Needs no lock. */
void gs_read_launch_numbers(const gs_prover *prover, const CUlaunchConfig *config, void *const *parameters,
                            gs_launch_value *values);

static inline bool gs_proofs_may_apply(const gs_plan *plan)
{
    return !plan->is_machine_code || plan->replaces_ptx_twin;
}

/* `bounds` has those of the plan's arguments. Allocates nothing for a launch that an earlier proof covers. */
gs_proof_outcome gs_proofs_consult(gs_kernel *kernel, const gs_launch *launch, const gs_launch_needs *needs,
                                   const gs_plan *plan, void *const *parameters, const gs_bounds *bounds);

/* The kernel must not be locked. `context` is as for gs_twin_release. */
void gs_proofs_release(gs_kernel *kernel, gs_context *context);
#endif
