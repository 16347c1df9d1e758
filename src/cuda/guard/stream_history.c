#include "cuda/guard/stream_history.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

enum { SHARED_HISTORY = GS_STREAM_HISTORIES - 1 };

static uint64_t key_of(CUstream stream)
{
    static _Thread_local char own_stream;
    return stream == CU_STREAM_PER_THREAD ? (uintptr_t)&own_stream : (uintptr_t)gs_legacy_if_null(stream);
}

gs_stream_history *gs_stream_histories_find(gs_stream_histories *histories, CUstream stream)
{
    uint64_t key = key_of(stream);
    if (histories->all[histories->last_used].key == key)
        return &histories->all[histories->last_used];
    for (uint32_t i = 0; i < histories->count; i++)
        if (histories->all[i].key == key)
            return &histories->all[histories->last_used = i];
    return NULL;
}

static bool is_idle(const gs_stream_history *history)
{
    return history->finished.launches == history->issued.launches &&
           history->cleared.guarded == history->issued.guarded;
}

gs_stream_history *gs_stream_histories_open(gs_stream_histories *histories, CUstream stream)
{
    gs_stream_history *history = gs_stream_histories_find(histories, stream);
    if (history)
        return history;
    uint32_t index = 0;
    while (index < histories->count && index < SHARED_HISTORY && !is_idle(&histories->all[index]))
        index++;
    history = &histories->all[index];
    if (index == histories->count) {
        history->ring = calloc(GS_HISTORY_LAUNCHES, sizeof *history->ring);
        if (!history->ring)
            return NULL;
        histories->count++;
    }
    if (index != SHARED_HISTORY)
        history->key = key_of(stream);
    return history;
}

bool gs_stream_history_is_shared(const gs_stream_histories *histories, const gs_stream_history *history)
{
    return history == &histories->all[SHARED_HISTORY];
}

void gs_stream_histories_finish(gs_stream_histories *histories)
{
    for (uint32_t i = 0; i < histories->count; i++)
        histories->all[i].finished = histories->all[i].issued;
}

bool gs_stream_histories_are_finished(const gs_stream_histories *histories)
{
    for (uint32_t i = 0; i < histories->count; i++)
        if (histories->all[i].finished.launches < histories->all[i].issued.launches)
            return false;
    return true;
}

void gs_stream_histories_release(gs_stream_histories *histories)
{
    for (uint32_t i = 0; i < histories->count; i++)
        free(histories->all[i].ring);
    memset(histories, 0, sizeof *histories);
}

static size_t slot_of(CUevent event)
{
    return gs_hash_word((uintptr_t)event) % GS_HISTORY_EVENTS;
}

void gs_stream_histories_record_event(gs_stream_histories *histories, CUevent event, CUstream stream)
{
    const gs_stream_history *history = gs_stream_histories_find(histories, stream);
    size_t slot = slot_of(event);
    histories->events[slot].event = history ? event : NULL;
    if (history) {
        histories->events[slot].history = (uint32_t)(history - histories->all);
        histories->events[slot].mark = history->issued;
    }
}

void gs_stream_histories_pass_event(gs_stream_histories *histories, CUevent event)
{
    size_t slot = slot_of(event);
    if (event && histories->events[slot].event == event)
        gs_mark_advance(&histories->all[histories->events[slot].history].finished, histories->events[slot].mark);
}

void gs_stream_history_add(gs_stream_history *history, const gs_noted_launch *launch)
{
    /* No check is queued before a twin, so a long run of twins would push out launches that are still suspects.
     * Overwrite the previous twin instead. */
    if (launch->role == GS_ROLE_TWIN && history->covered.guarded < history->issued.guarded &&
        history->issued.launches - history->covered.launches > GS_HISTORY_LAUNCHES / 2 &&
        gs_stream_history_launch(history, history->issued.launches - 1)->role == GS_ROLE_TWIN) {
        history->finished.launches -= history->finished.launches == history->issued.launches;
        history->issued.launches--;
    }
    gs_noted_launch *added = &history->ring[history->issued.launches++ % GS_HISTORY_LAUNCHES];
    memcpy(added, launch, offsetof(gs_noted_launch, pointers));
    if (launch->pointer_count)
        memcpy(added->pointers, launch->pointers, sizeof launch->pointers);
    /* The caller's unlock would wait for a store that misses the cache. */
    __builtin_prefetch(gs_stream_history_launch(history, history->issued.launches), 1);
    history->issued.guarded += launch->role == GS_ROLE_GUARDED;
    if (launch->pointer_count)
        history->last_with_pointers = history->issued.launches;
    history->has_had_left_out |= launch->role == GS_ROLE_LEFT_OUT;
}

uint64_t gs_stream_history_first_kept(const gs_stream_history *history, gs_mark from)
{
    bool has_lost_some = history->issued.launches - from.launches > GS_HISTORY_LAUNCHES;
    return has_lost_some ? history->issued.launches - GS_HISTORY_LAUNCHES : from.launches;
}
