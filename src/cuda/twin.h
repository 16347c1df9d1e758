/* twin.h: one checked form of a kernel, loaded into one context. */
#ifndef GS_CUDA_TWIN_H
#define GS_CUDA_TWIN_H
#include "cuda/context.h"
#include "cuda/sources.h"

typedef struct {
    gs_plan plan;
    const char *name;
    CUmodule module;
    CUfunction function;
    gs_bounds *variables;    /* one for each of the plan's inputs; set for those that are variables */
    gs_launch_header header; /* all but what differs from launch to launch */
    uint32_t max_threads, static_shared_bytes;
    /* These two belong to the kernel's lock. */
    uint32_t max_dynamic_shared_bytes;
    unsigned settings_version;
    atomic_bool gaps_are_sent, untagged_gap_is_sent;
} gs_loaded_twin;

/* Rewrites and compiles the kernel for the current context. Like any module load, this may wait for running kernels.
 * Returns NULL with the obstacle. */
gs_loaded_twin *gs_twin_build(gs_context *context, const gs_function *original, gs_variant variant,
                              gs_obstacle *obstacle);

/* Reports the twin's last faults and frees it. `context` is NULL if it is gone, and took the twin's module along. */
void gs_twin_release(gs_loaded_twin *twin, gs_context *context);
#endif
