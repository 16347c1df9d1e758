#include "cuda/guard/stream_history.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

enum { SHARED_LANE = GS_STREAM_HISTORIES - 1 };

static uint64_t key_of(CUstream stream)
{
    static _Thread_local char own_stream;
    return stream == CU_STREAM_PER_THREAD ? (uintptr_t)&own_stream : (uintptr_t)(stream ? stream : CU_STREAM_LEGACY);
}

gs_stream_history *gs_stream_histories_find(gs_stream_histories *lanes, CUstream stream)
{
    uint64_t key = key_of(stream);
    if (lanes->all[lanes->last_used].key == key)
        return &lanes->all[lanes->last_used];
    for (uint32_t i = 0; i < lanes->count; i++)
        if (lanes->all[i].key == key)
            return &lanes->all[lanes->last_used = i];
    return NULL;
}

static bool is_idle(const gs_stream_history *lane)
{
    return lane->finished.launches == lane->issued.launches && lane->cleared.guarded == lane->issued.guarded;
}

gs_stream_history *gs_stream_histories_open(gs_stream_histories *lanes, CUstream stream)
{
    gs_stream_history *lane = gs_stream_histories_find(lanes, stream);
    if (lane)
        return lane;
    uint32_t index = 0;
    while (index < lanes->count && index < SHARED_LANE && !is_idle(&lanes->all[index]))
        index++;
    lane = &lanes->all[index];
    if (index == lanes->count) {
        lane->ring = calloc(GS_HISTORY_LAUNCHES, sizeof *lane->ring);
        if (!lane->ring)
            return NULL;
        lanes->count++;
    }
    if (index != SHARED_LANE)
        lane->key = key_of(stream);
    return lane;
}

bool gs_stream_history_is_shared(const gs_stream_histories *lanes, const gs_stream_history *lane)
{
    return lane == &lanes->all[SHARED_LANE];
}

void gs_stream_histories_finish(gs_stream_histories *lanes)
{
    for (uint32_t i = 0; i < lanes->count; i++)
        lanes->all[i].finished = lanes->all[i].issued;
}

bool gs_stream_histories_are_finished(const gs_stream_histories *lanes)
{
    for (uint32_t i = 0; i < lanes->count; i++)
        if (lanes->all[i].finished.launches < lanes->all[i].issued.launches)
            return false;
    return true;
}

void gs_stream_histories_release(gs_stream_histories *lanes)
{
    for (uint32_t i = 0; i < lanes->count; i++)
        free(lanes->all[i].ring);
    memset(lanes, 0, sizeof *lanes);
}

static size_t slot_of(CUevent event)
{
    return gs_hash_word((uintptr_t)event) % GS_HISTORY_EVENTS;
}

void gs_stream_histories_record_event(gs_stream_histories *lanes, CUevent event, CUstream stream)
{
    const gs_stream_history *lane = gs_stream_histories_find(lanes, stream);
    size_t slot = slot_of(event);
    lanes->events[slot].event = lane ? event : NULL;
    if (lane) {
        lanes->events[slot].lane = (uint32_t)(lane - lanes->all);
        lanes->events[slot].mark = lane->issued;
    }
}

void gs_stream_histories_pass_event(gs_stream_histories *lanes, CUevent event)
{
    size_t slot = slot_of(event);
    if (event && lanes->events[slot].event == event)
        gs_mark_advance(&lanes->all[lanes->events[slot].lane].finished, lanes->events[slot].mark);
}

void gs_stream_history_add(gs_stream_history *lane, const gs_noted_launch *launch)
{
    /* No check is queued before a twin, so a long run of twins would push out launches that are still suspects.
     * Overwrite the previous twin instead. */
    if (launch->role == GS_ROLE_TWIN && lane->covered.guarded < lane->issued.guarded &&
        lane->issued.launches - lane->covered.launches > GS_HISTORY_LAUNCHES / 2 &&
        gs_stream_history_launch(lane, lane->issued.launches - 1)->role == GS_ROLE_TWIN) {
        lane->finished.launches -= lane->finished.launches == lane->issued.launches;
        lane->issued.launches--;
    }
    memcpy(&lane->ring[lane->issued.launches++ % GS_HISTORY_LAUNCHES], launch,
           offsetof(gs_noted_launch, pointers) + launch->pointer_count * sizeof launch->pointers[0]);
    lane->issued.guarded += launch->role == GS_ROLE_GUARDED;
    if (launch->pointer_count)
        lane->last_with_pointers = lane->issued.launches;
    lane->has_had_left_out |= launch->role == GS_ROLE_LEFT_OUT;
}

uint64_t gs_stream_history_first_kept(const gs_stream_history *lane, gs_mark from)
{
    bool has_lost_some = lane->issued.launches - from.launches > GS_HISTORY_LAUNCHES;
    return has_lost_some ? lane->issued.launches - GS_HISTORY_LAUNCHES : from.launches;
}
