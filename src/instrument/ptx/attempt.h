/* attempt.h: what the PTX rewriters share: finding the kernel, working memory, and recovery from a refusal. */
#ifndef GS_INSTRUMENT_PTX_ATTEMPT_H
#define GS_INSTRUMENT_PTX_ATTEMPT_H
#include "instrument/ptx/analysis/passes.h"

/* Returns NULL, with the reason, unless the module defines such a kernel. */
const gs_ptx_function *gs_kernel_named(const gs_ptx_module *module, const char *name, gs_problem *problem);

/* The PTX version to write: `wanted`, or if that is 0 the module's own, raised to `least`. */
uint32_t gs_version_to_write(const gs_ptx_module *module, uint32_t wanted, uint32_t least);

/* Plans the twin and writes its text. It may leave at any point, by gs_refuse or when an arena is exhausted. */
typedef void gs_twin_writer(gs_rewrite_state *twin, const gs_ptx_function *kernel, gs_text *out, void *context);

/* Runs `write` with an empty plan and a new twin->arena, which is released afterwards.
 * On failure twin->problem has the reason, and there is no plan to release. */
bool gs_attempt_twin(gs_rewrite_state *twin, const gs_ptx_function *kernel, gs_text *out, gs_twin_writer *write,
                     void *context);
#endif
