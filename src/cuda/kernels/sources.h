/* sources.h: from a loaded kernel to the PTX of its twin. Keeps the last few modules parsed. Thread-safe. */
#ifndef GS_CUDA_KERNELS_SOURCES_H
#define GS_CUDA_KERNELS_SOURCES_H
#include "cuda/context/modules.h"
#include "instrument/ptx/rewrite.h"
#include "prove/prove.h"

/* Why a kernel cannot be checked, in the words of a gs_gap_event. */
typedef struct {
    gs_problem reason;
    const char *advice;
} gs_skip_reason;

typedef struct {
    gs_text ptx;
    gs_text cubin;          /* empty until it has been compiled without being loaded */
    int optimisation_level; /* the original's, or -1 */
    unsigned max_registers; /* the original's, if that is below the variant's; or 0 */
    bool bypasses_l1;
} gs_twin_source;

/* On success the caller releases source->ptx and the plan. */
bool gs_sources_rewrite(const gs_function *function, unsigned capability, gs_variant variant, gs_twin_source *source,
                        gs_plan *plan, gs_skip_reason *obstacle);

/* Returns NULL, with the reason, if no launch of the kernel can be proved. */
gs_prover *gs_sources_prover(const gs_function *function, unsigned capability, gs_problem *problem);
/* The same, by gs_prover_make_any. It must not decide how a launch runs. */
gs_prover *gs_sources_any_prover(const gs_function *function, unsigned capability);

/* For each launch of the kernel's own code that is not proved. Tells if that code cannot be trusted to run. */
void gs_sources_note_original(gs_function *function, unsigned capability);
#endif
