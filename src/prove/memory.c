#include "prove/memory.h"

#include <stdlib.h>

gs_remembered *gs_recall(gs_verdicts *verdicts, const gs_launch_value *launch)
{
    gs_remembered *last = &verdicts->items[atomic_load_explicit(&verdicts->last_recalled, memory_order_relaxed)];
    gs_remembered *best =
        last->verdict && !last->verdict->doubt_count && gs_verdict_covers(last->verdict, launch) ? last : NULL;
    for (size_t i = verdicts->count; i-- > 0 && (!best || best->verdict->doubt_count);) {
        const gs_verdict *verdict = verdicts->items[i].verdict;
        if ((!best || verdict->doubt_count < best->verdict->doubt_count) && gs_verdict_covers(verdict, launch))
            best = &verdicts->items[i];
    }
    if (best && best != last)
        atomic_store_explicit(&verdicts->last_recalled, (size_t)(best - verdicts->items), memory_order_relaxed);
    if (best && !best->was_recalled)
        best->was_recalled = true;
    return best;
}

gs_remembered *gs_remember(gs_verdicts *verdicts, gs_verdict *verdict)
{
    gs_remembered *place = verdicts->count < GS_REMEMBERED_VERDICTS ? &verdicts->items[verdicts->count++] : NULL;
    while (!place) {
        gs_remembered *candidate = &verdicts->items[verdicts->next_to_go++ % GS_REMEMBERED_VERDICTS];
        place = atomic_exchange(&candidate->was_recalled, false) ? NULL : candidate;
    }
    free(place->verdict);
    place->verdict = verdict;
    place->use = NULL;
    return place;
}

void gs_verdicts_release(gs_verdicts *verdicts)
{
    for (size_t i = 0; i < verdicts->count; i++)
        free(verdicts->items[i].verdict);
    *verdicts = (gs_verdicts){0};
}
