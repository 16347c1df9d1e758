/* blame.h: works out which launches can have changed a red zone or made the GPU fault, and reports them.
 * Not thread-safe. */
#ifndef GS_CUDA_GUARD_BLAME_H
#define GS_CUDA_GUARD_BLAME_H
#include "cuda/guard/zones.h"
#include "plan/abi.h"
#include "runtime/pattern.h"

/* What one check found around one object. */
typedef struct {
    const gs_zoned *object;
    gs_damage damage[GS_ZONE_SIDES];
} gs_damaged;

/* An overflow that crossed its whole red zone. Damage to the objects beyond it is not reported as a separate error. */
typedef struct {
    const gs_block *page;
    uint64_t offset;
    gs_zone_side side;
    uint64_t cleared_launches; /* the count of cleared launches when it was found */
} gs_breach;

typedef struct {
    const gs_stream_histories *histories;
    uint64_t ends[GS_STREAM_HISTORIES]; /* per stream, the first launch that cannot have run before the check */
    uint64_t cleared_launches;          /* the count before the check */
    gs_breach *latest_breach;
} gs_inquiry;

void gs_blame_damage(const gs_inquiry *inquiry, const gs_damaged *found, size_t count);

/* `error` has the kind, and the call that failed. Returns how many guarded launches were in flight. */
uint64_t gs_blame_fault(const gs_stream_histories *histories, gs_error_event error);

/* Reports a trap or a failed assertion, with its launch. With a mark, `error` has the kernel. `may_lack_launches` says
 * that some were not recorded. Returns false for what was taken for a trap, if no launch can have run one. */
bool gs_blame_abort(const gs_stream_histories *histories, gs_error_event error, const gs_mark_launch *mark,
                    bool may_lack_launches);
#endif
