/* sources.h: from a loaded kernel to the PTX of its twin. Keeps the last few modules parsed. Thread-safe. */
#ifndef GS_SOURCES_H
#define GS_SOURCES_H
#include "check/rewrite.h"
#include "cuda/modules.h"

/* Why a kernel cannot be checked, in the words of a gs_gap_event. */
typedef struct {
    gs_problem reason;
    const char *advice;
} gs_obstacle;

typedef struct {
    gs_text ptx;
    int optimisation_level; /* the original's, or -1 */
    unsigned max_registers; /* the original's, or 0 */
    bool bypasses_l1;
} gs_twin_source;

/* On success the caller releases source->ptx and the plan. */
bool gs_sources_rewrite(const gs_function *function, unsigned capability, gs_variant variant, gs_twin_source *source,
                        gs_plan *plan, gs_obstacle *obstacle);
#endif
