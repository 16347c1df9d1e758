/* launch_inputs.h: a launch's arguments, and the bounds of the pointers among them. These allocate nothing. */
#ifndef GS_CUDA_LAUNCH_LAUNCH_INPUTS_H
#define GS_CUDA_LAUNCH_LAUNCH_INPUTS_H
#include "cuda/kernels/kernels.h"
#include "cuda/launch/launch.h"

/* Finds each parameter's bytes. Fails for anything irregular, so that the original is launched and the driver judges
 * it. */
bool gs_list_parameters(const gs_launch *launch, const gs_plan *plan, void **parameters);

/* Sets the bounds of the plan's inputs, other than its variables and the words of its tables. Returns the by_address
 * mask. */
uint64_t gs_resolve_arguments(gs_kernel *kernel, const gs_plan *plan, void *const *parameters, gs_bounds *bounds);
/* Sets those of its tables' words. */
void gs_resolve_tables(const gs_kernel *kernel, const gs_plan *plan, void *const *parameters, gs_bounds *bounds);
/* The same for just the words that are in the launch's key. A table has hundreds, and most launches read a few. */
void gs_resolve_read_words(const gs_kernel *kernel, const gs_plan *plan, const CUlaunchConfig *config,
                           void *const *parameters, gs_bounds *bounds);
#endif
