/* widen.h: verdicts on launches that have not come yet, since arguments often change at every launch. */
#ifndef GS_PROVE_WIDEN_H
#define GS_PROVE_WIDEN_H
#include "prove/prove.h"

/* One for each kernel. Set its first three fields and zero the rest. Not thread-safe. */
typedef struct {
    const gs_prover *prover;
    /* Takes ownership of a verdict. Each verdict covers all the launches that earlier ones of the same search did. */
    void (*take)(gs_verdict *verdict, void *context);
    void *context;
    bool has_seen;
    struct {
        int64_t low, high;
    } seen[GS_MAX_LAUNCH_VALUES];
} gs_widener;

/* Looks for verdicts that cover `launch` and more, and leave no more in doubt than `exact`, which covers only
 * `launch`. `earlier` is the launch before. Takes many proofs, and returns whether it found any. */
bool gs_prove_widely(gs_widener *widener, const gs_launch_value *launch, const gs_launch_value *earlier,
                     const gs_verdict *exact);

/* A cheap form that needs only one launch. The verdict covers other grids, and other values of each argument that
 * only shifts addresses. Returns NULL if there is no such argument, or more would be left in doubt. */
gs_verdict *gs_prove_for_any_offset(const gs_prover *prover, const gs_launch_value *launch, const gs_verdict *exact);

/* Whether the launches differ in their pointers at most. */
bool gs_same_numbers(const gs_prover *prover, const gs_launch_value *a, const gs_launch_value *b);
#endif
