/* partial_twin.h: twins that have only the checks which a proof left in doubt. One is a second compilation, and
 * loading it waits for running kernels. So a short launch waits for neither: the twin is compiled on a background
 * thread once it would have saved some time, and loaded when the GPU is idle. These need the kernel locked, and may
 * upgrade its lock. */
#ifndef GS_CUDA_KERNELS_PARTIAL_TWIN_H
#define GS_CUDA_KERNELS_PARTIAL_TWIN_H
#include "cuda/kernels/launch_call.h"
#include "cuda/kernels/variants.h"
#include "prove/prove.h"

enum { GS_MAX_PARTIAL_TWINS = 6 };

typedef struct gs_partial_twin gs_partial_twin;

/* Valid when zeroed. */
typedef struct {
    gs_partial_twin *items[GS_MAX_PARTIAL_TWINS];
    size_t count;
} gs_partial_twins;

typedef struct {
    uint64_t launch_ns; /* a rough guess; 0 if there is none */
    bool is_first;      /* the kernel's first launch, which waits for a compilation anyway */
} gs_urgency;

/* Finds or adds a partial twin that checks at least what the verdict leaves in doubt, or returns NULL. Compiles
 * nothing. The kernel must be locked for writing. */
gs_partial_twin *gs_partial_twin_for(gs_partial_twins *partials, gs_kernel *kernel, const gs_prover *prover,
                                     const gs_verdict *verdict);

/* The accesses that it does not check. NULL gives NULL. */
const gs_proved *gs_partial_twin_proved(const gs_partial_twin *partial);
/* NULL gives false. */
bool gs_partial_twin_is_loaded(const gs_partial_twin *partial);

/* Returns the partial twin if it is loaded and fits the launch, and otherwise `full`. */
gs_loaded_twin *gs_partial_twin_choose(gs_partial_twin *partial, gs_loaded_twin *full, const gs_launch *launch,
                                       const gs_launch_needs *needs, gs_urgency urgency);

/* Returns it, if it can spare the launch a full twin that is still deferred; else NULL. That is for a first launch
 * which would wait for both, or whose kernel is large and mostly proved, and for later ones like it. */
gs_loaded_twin *gs_partial_twin_alone(gs_partial_twin *partial, const gs_launch *launch, const gs_launch_needs *needs,
                                      gs_urgency urgency);

/* The kernel must not be locked. `context` is as for gs_twin_release. */
void gs_partial_twins_release(gs_partial_twins *partials, gs_context *context);
#endif
