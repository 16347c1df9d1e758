/* aborts.h: reports the traps and failed assertions that have killed a context. The marks that twins leave (abi.h) name
 * the launch, and the driver's messages give the text. Not thread-safe. */
#ifndef GS_CUDA_FAULTS_ABORTS_H
#define GS_CUDA_FAULTS_ABORTS_H
#include "cuda/context/context.h"
#include "plan/plan.h"

typedef struct {
    gs_abort_mark mark;
    const char *kernel;
    const gs_plan *plan;
} gs_marked_abort;

/* `result` is what the driver has returned in the dead context, or CUDA_SUCCESS if only the marks tell of its death.
 * Returns false if there is nothing to report, or not yet all that a report needs. */
bool gs_aborts_report(gs_context *context, const gs_marked_abort *marked, size_t count, CUresult result);
#endif
