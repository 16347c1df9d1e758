#include "cuda/guard/checks.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "events/sender.h"

/* Zones that no argument points to are compared in rotation, up to this many tasks in a check. */
enum { TASKS_IN_TURN = 48 };

static gs_zone_check *obtain(gs_checks *checks, bool is_aside)
{
    gs_zone_check *check = TAILQ_FIRST(&checks->spare);
    if (check) {
        TAILQ_REMOVE(&checks->spare, check, queue);
    } else if (checks->made_count < GS_BATCHES && (check = malloc(sizeof *check))) {
        check->batch = checks->made_count;
        checks->by_batch[checks->made_count++] = check;
    } else {
        return NULL;
    }
    if (TAILQ_EMPTY(&checks->queued))
        TAILQ_INIT(&checks->queued);
    TAILQ_INSERT_TAIL(&checks->queued, check, queue);
    check->ticket = ++checks->last_ticket ? checks->last_ticket : ++checks->last_ticket;
    check->task_count = check->object_count = 0;
    check->is_aside = is_aside;
    checks->queued_count++;
    checks->queued_aside_count += is_aside;
    return check;
}

static void retire(gs_checks *checks, gs_zone_check *check)
{
    for (uint32_t i = 0; i < check->object_count; i++)
        check->objects[i]->holders--;
    checks->queued_count--;
    checks->queued_aside_count -= check->is_aside;
    TAILQ_REMOVE(&checks->queued, check, queue);
    if (TAILQ_EMPTY(&checks->spare))
        TAILQ_INIT(&checks->spare);
    TAILQ_INSERT_HEAD(&checks->spare, check, queue);
}

static bool is_filled_by(const gs_zoned *object, const gs_zone_check *check)
{
    return object->state == GS_ZONES_FILLING && object->fill_ticket == check->ticket;
}

static void add_task(gs_checks *checks, gs_zone_check *check, gs_zoned *object, gs_zone_side side)
{
    const gs_comparer *comparer = &checks->comparer;
    gs_zone zone = gs_zone_of(object, side);
    if (!zone.size_bytes)
        return;
    gs_task *task = &comparer->batches[check->batch][check->task_count];
    uint64_t phase = gs_hash_word(object->range.base) % GS_PATTERN_PHASES;
    *task = (gs_task){zone.address, zone.size_bytes, .phase = (uint32_t)(phase - phase % sizeof(uint64_t))};
    if (is_filled_by(object, check)) {
        object->fill_tasks[side] = check->task_count;
    } else if (object->state == GS_ZONES_FILLING) {
        task->awaited =
            gs_comparer_ticket_address(comparer, &comparer->batches[object->fill_batch][object->fill_tasks[side]]);
        task->awaited_ticket = object->fill_ticket;
    }
    check->task_count++;
}

/* Returns false if the check is full. */
static bool add_object(gs_checks *checks, gs_zone_check *check, gs_zoned *object)
{
    if (object->last_ticket == check->ticket)
        return true;
    if (check->task_count + GS_ZONE_SIDES > GS_BATCH_TASKS)
        return false;
    bool is_new = object->state == GS_ZONES_UNFILLED;
    gs_zones_set_state(&checks->zones, object, is_new ? GS_ZONES_FILLING : object->state);
    if (is_new) {
        object->fill_batch = check->batch;
        object->fill_ticket = check->ticket;
    }
    object->last_ticket = check->ticket;
    object->holders++;
    check->objects[check->object_count++] = object;
    for (gs_zone_side side = 0; side < GS_ZONE_SIDES; side++)
        add_task(checks, check, object, side);
    return true;
}

static bool add_launch(gs_checks *checks, gs_zone_check *check, const gs_noted_launch *launch)
{
    for (uint32_t i = 0; i < launch->pointer_count; i++) {
        gs_zoned *object = gs_zones_find(&checks->zones, launch->pointers[i].base);
        if (object && object->state >= GS_ZONES_FILLING && !add_object(checks, check, object))
            return false;
    }
    return true;
}

/* Adds the objects of the stream's launches up to `end`. Returns false if the check fills up first. */
static bool cover(gs_checks *checks, gs_zone_check *check, gs_stream_history *history, gs_mark end)
{
    gs_mark mark = {gs_stream_history_first_kept(history, history->covered), history->covered.guarded};
    for (; mark.launches < end.launches; mark.launches++) {
        const gs_noted_launch *launch = gs_stream_history_launch(history, mark.launches);
        if (!add_launch(checks, check, launch)) {
            history->covered = mark;
            return false;
        }
        mark.guarded += launch->role == GS_ROLE_GUARDED;
    }
    gs_mark_advance(&history->covered, end);
    return true;
}

static uint64_t covered_launches(const gs_checks *checks)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < checks->histories.count; i++)
        count += checks->histories.all[i].covered.guarded;
    return count;
}

/* Adds the objects that were compared longest ago. Returns false if some remain that have not been compared since
 * the last covered launch. */
static bool add_in_turn(gs_checks *checks, gs_zone_check *check, uint32_t task_limit)
{
    uint64_t covered = covered_launches(checks);
    for (uint32_t i = 0; i < check->object_count; i++)
        check->objects[i]->compared_at = covered;
    for (gs_zoned *object; (object = TAILQ_FIRST(&checks->zones.filled)) && object->compared_at < covered;) {
        if (check->task_count >= task_limit || !add_object(checks, check, object))
            return false;
        object->compared_at = covered;
    }
    return true;
}

static void clear(gs_checks *checks, const gs_zone_check *check)
{
    for (uint32_t i = 0; i < checks->histories.count; i++) {
        gs_stream_history *history = &checks->histories.all[i];
        uint64_t before = history->cleared.guarded;
        gs_mark_advance(&history->cleared, check->ends[i]);
        gs_mark_advance(&history->finished, check->ends[i]);
        if (history->cleared.guarded > before)
            gs_count_compared(history->cleared.guarded - before);
        checks->cleared_launches += history->cleared.guarded - before;
    }
    if (check->history)
        gs_mark_advance(&check->history->finished, check->place);
}

/* A check in one of the program's streams may be delayed for long, so it leaves other streams to their own checks. */
static bool can_cover(const gs_checks *checks, const gs_stream_history *history, const gs_stream_history *own)
{
    if (history == own)
        return true;
    return history->covered.launches < history->finished.launches &&
           (!own || gs_stream_history_is_shared(&checks->histories, history));
}

gs_zone_check *gs_checks_prepare(gs_checks *checks, gs_check_request request, bool *is_enough)
{
    gs_zone_check *check = obtain(checks, !request.history);
    *is_enough = true;
    if (!check)
        return NULL;
    gs_stream_histories *histories = &checks->histories;
    check->history =
        request.history && !gs_stream_history_is_shared(histories, request.history) ? request.history : NULL;
    check->place = check->history ? check->history->issued : (gs_mark){0};
    memset(check->ends, 0, sizeof check->ends);
    if (request.first && request.first->state >= GS_ZONES_FILLING)
        add_object(checks, check, request.first);
    for (uint32_t i = 0; i < histories->count && *is_enough; i++) {
        gs_stream_history *history = &histories->all[i];
        if (!can_cover(checks, history, check->history))
            continue;
        *is_enough = cover(checks, check, history, history == check->history ? history->issued : history->finished);
        check->ends[i] = history->covered;
    }
    bool has_all = add_in_turn(checks, check, request.takes_all ? GS_BATCH_TASKS : TASKS_IN_TURN);
    *is_enough &= has_all || !request.takes_all;
    for (gs_zoned *object; request.fills && *is_enough && (object = TAILQ_FIRST(&checks->zones.unfilled));) {
        *is_enough = add_object(checks, check, object);
        object->compared_at = covered_launches(checks);
    }

    if (!check->task_count && !check->history) {
        clear(checks, check);
        retire(checks, check);
        return NULL;
    }
    /* Even with no zone to compare, its answer shows how far the stream has run. */
    if (!check->task_count)
        checks->comparer.batches[check->batch][check->task_count++] = (gs_task){0};
    return check;
}

void gs_checks_withdraw(gs_checks *checks, gs_zone_check *check)
{
    for (uint32_t i = 0; i < check->object_count; i++)
        if (is_filled_by(check->objects[i], check))
            gs_zones_set_state(&checks->zones, check->objects[i], GS_ZONES_UNFILLED);
    for (uint32_t i = 0; i < checks->histories.count; i++)
        if (check->ends[i].launches)
            checks->histories.all[i].covered = checks->histories.all[i].cleared;
    retire(checks, check);
}

static void judge(gs_checks *checks, gs_zone_check *check)
{
    gs_damaged found[GS_BATCH_TASKS];
    size_t count = 0;
    const gs_task *task = checks->comparer.batches[check->batch];
    for (uint32_t i = 0; i < check->object_count; i++) {
        gs_zoned *object = check->objects[i];
        found[count] = (gs_damaged){.object = object};
        for (gs_zone_side side = 0; side < GS_ZONE_SIDES; side++) {
            if (gs_zone_of(object, side).size_bytes) {
                found[count].damage[side] = (gs_damage){task->damage_start, task->damage_end};
                task++;
            }
        }
        if (is_filled_by(object, check))
            object->state = GS_ZONES_FILLED;
        else if (found[count].damage[GS_BEFORE].end || found[count].damage[GS_AFTER].end)
            count++;
    }
    if (count) {
        gs_inquiry inquiry = {&checks->histories, .cleared_launches = checks->cleared_launches, &checks->latest_breach};
        for (uint32_t i = 0; i < GS_STREAM_HISTORIES; i++)
            inquiry.ends[i] = &checks->histories.all[i] == check->history ? check->place.launches : UINT64_MAX;
        gs_blame_damage(&inquiry, found, count);
    }
    clear(checks, check);
    for (uint32_t i = 0; i < check->object_count; i++)
        check->objects[i]->clean_at = checks->cleared_launches;
}

void gs_checks_collect(gs_checks *checks)
{
    /* The checks of one stream are judged in order, even if their answers arrive during this loop. */
    uint64_t held_up = 0;
    for (gs_zone_check *check = TAILQ_FIRST(&checks->queued), *next; check; check = next) {
        next = TAILQ_NEXT(check, queue);
        uint64_t stream = UINT64_C(1) << (check->history ? check->history - checks->histories.all
                                                         : GS_STREAM_HISTORIES + check->is_aside);
        if (held_up & stream ||
            !gs_comparer_is_done(&checks->comparer, check->batch, check->task_count, check->ticket)) {
            held_up |= stream;
            continue;
        }
        judge(checks, check);
        retire(checks, check);
    }
}

bool gs_checks_are_due(const gs_checks *checks)
{
    for (uint32_t i = 0; i < checks->histories.count; i++)
        if (checks->histories.all[i].covered.guarded < checks->histories.all[i].finished.guarded)
            return true;
    return false;
}

bool gs_checks_may_find(const gs_checks *checks, const gs_zoned *object)
{
    uint64_t issued = 0;
    for (uint32_t i = 0; i < checks->histories.count; i++)
        issued += checks->histories.all[i].issued.guarded;
    return object->state >= GS_ZONES_FILLING && object->compared_at < issued;
}

void gs_checks_release(gs_checks *checks)
{
    for (uint32_t i = 0; i < checks->made_count; i++)
        free(checks->by_batch[i]);
    gs_comparer_abandon(&checks->comparer);
    gs_zones_release(&checks->zones);
    gs_stream_histories_release(&checks->histories);
    *checks = (gs_checks){.comparer = checks->comparer};
}
