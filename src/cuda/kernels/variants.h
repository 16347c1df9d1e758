/* variants.h: chooses a twin that can run wherever the original could. */
#ifndef GS_CUDA_KERNELS_VARIANTS_H
#define GS_CUDA_KERNELS_VARIANTS_H
#include "cuda/kernels/kernels.h"
#include "cuda/kernels/launch_call.h"

typedef struct {
    uint64_t blocks, threads_per_block;
    uint32_t dynamic_shared_bytes;
    bool is_cooperative;
    bool has_shared_memory_mode; /* among the launch's attributes */
    bool may_be_joined;          /* later launches may run beside it */
    bool checks_tensors;         /* as in gs_variant */
    gs_room room;
    uint32_t loose_inputs;  /* their tags, once the launch is known to need checks */
    uint64_t by_address;    /* as in gs_variant */
    uint64_t maybe_in_heap; /* the same, for inputs that could point into the device heap */
} gs_launch_needs;

/* At a kernel's first launch: notes how many registers its twins can take and still have as many blocks resident. */
void gs_variants_set_register_budget(gs_kernel *kernel, const gs_launch_needs *needs);

/* Returns NULL with the reason in `skip`. An invalid launch gets NULL too, so that the driver refuses the original.
 * The kernel must be locked. */
gs_loaded_twin *gs_variants_choose(gs_kernel *kernel, const gs_launch_needs *needs, gs_skip_reason *skip);

/* The variant that it would try first. Returns false unless the usual twin is deferred, and the launch is valid. */
bool gs_variants_foresee(gs_kernel *kernel, const gs_launch_needs *needs, gs_variant *variant);

/* Whether a partial twin can run in place of the chosen one. The kernel must be locked. */
bool gs_variants_also_fits(gs_kernel *kernel, gs_loaded_twin *twin, const gs_launch_needs *needs);

/* The twin that runs a proved launch in the original's place, so that a trap or an assertion leaves its mark. Returns
 * NULL if none costs as little as the original. The kernel must be locked. */
gs_loaded_twin *gs_variants_without_checks(gs_kernel *kernel, const gs_launch *launch, gs_launch_needs *needs);
#endif
