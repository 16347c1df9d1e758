/* pace.h: how often red zones are checked: promptly while that is cheap, and otherwise for about 0.5% of the run
 * time. Valid when zeroed. Not thread-safe. */
#ifndef GS_CUDA_GUARD_PACE_H
#define GS_CUDA_GUARD_PACE_H
#include "cuda/guard/stream_history.h"

enum { GS_PLACE_BITS = 1 << 16 };

/* A time budget for checks, which refills as time passes. */
typedef struct {
    uint64_t spent_us, paid_at_us;
} gs_allowance;

typedef struct {
    gs_allowance in_streams, at_waits;
    uint32_t launches_to_skip; /* launches to skip before the clock is read again */
    uint64_t seen_places[GS_PLACE_BITS / 64];
} gs_pace;

bool gs_allowance_remains(const gs_allowance *allowance);
void gs_allowance_spend(gs_allowance *allowance, uint64_t cost_us);

/* Whether a check should follow a wait. */
bool gs_pace_wants_check_at_wait(const gs_pace *pace, const gs_stream_histories *histories);
/* Whether a check should run between the stream's earlier launches and this one. Call once for each launch. */
bool gs_pace_wants_check(gs_pace *pace, gs_stream_history *history, const gs_noted_launch *next);
#endif
