#include "cuda/objects/changes.h"

#include "runtime/lock.h"

enum { KEPT = 1024 };

static gs_mutex lock = GS_MUTEX(GS_RANK_CHANGES);
static struct {
    _Atomic uint64_t count;
    uint64_t count_at_last_read;
    gs_change ring[KEPT];
} logs[GS_CHANGE_LOGS];

atomic_bool gs_changes_are_read[GS_CHANGE_LOGS];

/* Leaves every reader too far behind. */
static void lose(gs_change_log log)
{
    logs[log].count += KEPT + 1;
    gs_changes_are_read[log] = false;
}

void gs_changes_write(gs_change_log log, gs_change change)
{
    gs_mutex_lock(&lock);
    uint64_t count = logs[log].count;
    uint64_t unread = count - logs[log].count_at_last_read;
    gs_change *last = &logs[log].ring[(count - 1) % KEPT];
    if (unread >= KEPT) {
        lose(log);
    } else if (unread && last->start == change.start) {
        last->end = last->end > change.end ? last->end : change.end;
    } else {
        logs[log].ring[count % KEPT] = change;
        atomic_store_explicit(&logs[log].count, count + 1, memory_order_release);
    }
    gs_mutex_unlock(&lock);
}

void gs_changes_note_all(gs_change_log log)
{
    gs_mutex_lock(&lock);
    lose(log);
    gs_mutex_unlock(&lock);
}

bool gs_changes_read(gs_change_log log, uint64_t *cursor, gs_text *changes)
{
    if (*cursor && *cursor == logs[log].count)
        return true;
    gs_mutex_lock(&lock);
    if (!logs[log].count)
        lose(log);
    uint64_t count = logs[log].count;
    bool is_whole = count - *cursor <= KEPT;
    for (uint64_t i = *cursor; is_whole && i < count; i++)
        gs_text_append(changes, &logs[log].ring[i % KEPT], sizeof(gs_change));
    *cursor = logs[log].count_at_last_read = count;
    gs_changes_are_read[log] = true;
    gs_mutex_unlock(&lock);
    return is_whole && !changes->failed;
}
