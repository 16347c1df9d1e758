/* twin_resources.h: per-context resources that only some twins need: the device heap's entries, the bounds table,
 * and a table for the bounds of stored pointers. Each is made when a twin first needs it, and stays. Thread-safe. */
#ifndef GS_CUDA_KERNELS_TWIN_RESOURCES_H
#define GS_CUDA_KERNELS_TWIN_RESOURCES_H
#include "cuda/context/context.h"
#include "cuda/kernels/twin_code.h"

/* Sets the header's fields for them. The context must be current. */
bool gs_twin_resources_provide(gs_context *context, const gs_plan *plan, gs_launch_header *header,
                               gs_skip_reason *skip);

/* Makes the variant recognise heap blocks and ended stack frames that earlier twins of the context may have left
 * pointers to, if the default variant's plan could read such a pointer. */
void gs_twin_resources_widen(const gs_context *context, const gs_plan *plan, gs_variant *variant);
#endif
