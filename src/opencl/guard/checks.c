#include "opencl/guard/checks.h"

#include <stdlib.h>

#include "opencl/driver/timer.h"
#include "opencl/guard/faults.h"
#include "opencl/objects/notify.h"
#include "runtime/clock.h"

enum { MAX_WAITING_OBJECTS = 8192, LOW_SLOTS = GS_SLOT_COUNT / 2, GLANCED_CHECKS = 8 };

typedef enum { AT_A_GLANCE, THOROUGHLY, THOROUGHLY_WITHOUT_CALLBACK } manner;

static size_t waiting_objects;
static atomic_bool stays_on_host;

gs_cl_check *gs_cl_check_new_locked(gs_cl_queue *queue, size_t capacity)
{
    bool has_room = !waiting_objects || waiting_objects + capacity <= MAX_WAITING_OBJECTS;
    gs_cl_check *check = has_room ? malloc(sizeof *check + capacity * sizeof check->items[0]) : NULL;
    if (!check)
        return NULL;
    *check = (gs_cl_check){.queue = queue, .context = queue->context, .references = 1};
    queue->holds++;
    queue->context->holds++;
    return check;
}

gs_cl_item *gs_cl_check_add_locked(gs_cl_check *check, gs_cl_object *object, gs_cl_suspect suspect)
{
    waiting_objects++;
    object->references++;
    gs_cl_item *item = &check->items[check->count++];
    if (check->has_report) {
        item[0] = item[-1];
        item--;
    }
    check->has_report |= object->kind == GS_CL_REPORT;
    *item = (gs_cl_item){.object = object, .suspect = suspect, .is_pinned = true};
    return item;
}

static size_t zoned_count(const gs_cl_check *check)
{
    return check->count - check->has_report;
}

void gs_cl_check_unrefer(gs_cl_check *check)
{
    gs_cl_lock();
    bool is_last = --check->references == 0;
    gs_cl_unlock();
    if (!is_last)
        return;
    if (check->done)
        gs_cl.clReleaseEvent(check->done);
    gs_cl_lock();
    gs_cl_context_drop_locked(check->context);
    gs_cl_queue_drop_locked(check->queue);
    gs_cl_unlock();
    free(check);
}

static void finish(gs_cl_check *check, bool has_compared)
{
    gs_cl_lock();
    for (gs_cl_item *item = check->items; item < check->items + check->count; item++) {
        gs_cl_object *object = item->object;
        /* What was not repaired must not be blamed on the next launch. */
        if (!has_compared && !item->freed_bytes)
            object->must_refill = true;
        if (object->last_check == check)
            object->last_check = NULL;
        gs_cl_staging_give_back_locked(&check->context->staging, item->slot);
        if (item->is_pinned)
            gs_cl_object_unpin_locked(object);
        gs_cl_object_unrefer_locked(object);
    }
    waiting_objects -= check->count;
    gs_cl_unlock();
    if (has_compared) {
        gs_count_compared(check->launches.guarded);
        gs_count_as_checked(check->launches.exact);
        gs_cl_note_clean(&check->keys);
    }
    gs_cl_check_unrefer(check);
}

static void judge_zones(gs_cl_check *check, gs_cl_item *item, gs_damage damage[GS_SIDES])
{
    gs_cl_excuse_damage(item->object, damage);
    gs_cl_lock();
    gs_cl_suspect suspect = item->suspect;
    item->object->is_armed = true;
    gs_cl_unlock();
    if (!gs_cl_send_damage(item->object, damage, &suspect, NULL))
        check->launches.guarded = 0;
}

static void judge_freed(const gs_cl_item *item)
{
    gs_damage damage = gs_pattern_compare(item->slot, item->freed_bytes, item->object->zones.phase);
    gs_error_event error = {.kind = GS_USE_AFTER_FREE,
                            .access = GS_ACCESS_WRITE,
                            .size_bytes = damage.end - damage.start,
                            .has_offset = true,
                            .offset = (int64_t)(item->freed_offset + damage.start),
                            .in_red_zone = true};
    if (damage.end)
        gs_cl_send_launch(error, item->object, &item->suspect);
    else
        gs_cl_send_gap(GS_CL_GAP_FREED, item->suspect.kernel);
}

static void judge(gs_cl_check *check)
{
    if (check->has_report)
        gs_cl_send_faults(check->items[check->count - 1].object, check->items[check->count - 1].slot);
    for (size_t i = 0; i < zoned_count(check); i++) {
        gs_cl_item *item = &check->items[i];
        gs_damage damage[GS_SIDES];
        if (item->freed_bytes) {
            judge_freed(item);
            continue;
        }
        if (i < check->items_on_device)
            gs_cl_read_verdict(check->items[i - i % GS_BATCH_OBJECTS].slot, i % GS_BATCH_OBJECTS, damage);
        else
            for (int side = 0; side < GS_SIDES; side++)
                damage[side] =
                    gs_pattern_compare(item->slot + side * GS_ZONE_BYTES, GS_ZONE_BYTES, item->object->zones.phase);
        judge_zones(check, item, damage);
    }
}

void gs_cl_check_directly(gs_cl_check *check)
{
    if (check->has_report)
        gs_cl_send_faults(check->items[check->count - 1].object, NULL);
    for (gs_cl_item *item = check->items; item < check->items + zoned_count(check); item++) {
        gs_damage damage[GS_SIDES];
        gs_cl_zones_compare(&item->object->zones, damage);
        judge_zones(check, item, damage);
    }
    finish(check, true);
}

/* Zones are refilled every time: by the time the host sees damage, the next kernel and its check may have run. */
static void enqueue_on_host(gs_cl_check *check, gs_cl_chain *chain)
{
    for (size_t i = check->items_on_device; i < check->count && !chain->has_failed; i++) {
        gs_cl_item *item = &check->items[i];
        if (item->freed_bytes) {
            const void *block = (const void *)(item->object->address + item->freed_offset);
            GS_CL_STEP(chain, true, clEnqueueSVMMemcpy, CL_FALSE, item->slot, block, item->freed_bytes);
            continue;
        }
        if (!item->slot)
            item->slot = gs_cl_staging_take(&check->context->staging);
        if (!item->slot)
            item->slot = malloc(GS_SLOT_BYTES);
        chain->has_failed = !item->slot;
        if (i == zoned_count(check)) {
            gs_cl_enqueue_read_report(item->object, chain, item->slot);
            continue;
        }
        gs_cl_zones_enqueue_read(&item->object->zones, chain, item->slot);
        gs_cl_zones_enqueue_fill(&item->object->zones, chain, i + 1 == check->count);
    }
}

/* The host compares whatever the device refuses to. */
static void enqueue_on_device(gs_cl_check *check, gs_cl_chain *chain)
{
    for (size_t first = 0; first < zoned_count(check); first += GS_BATCH_OBJECTS) {
        const gs_cl_zones *batch[GS_BATCH_OBJECTS];
        size_t count = 0;
        for (; count < GS_BATCH_OBJECTS && first + count < zoned_count(check); count++)
            batch[count] = &check->items[first + count].object->zones;
        unsigned char *slot = check->items[first].slot;
        if (!gs_cl_enqueue_comparison(&check->context->zone_kernels, chain, batch, count,
                                      gs_cl_staging_index(&check->context->staging, slot), slot))
            return;
        check->items_on_device += count;
    }
}

static bool prepare_device(gs_cl_check *check)
{
    gs_cl_context *context = check->context;
    gs_comparison wish = gs_sender_settings()->comparison;
    if (wish == GS_COMPARE_ON_HOST || stays_on_host || context->has_several_devices || check->items[0].freed_bytes)
        return false;
    gs_cl_lock();
    bool is_picked = wish == GS_COMPARE_ON_DEVICE || context->has_overlaps ||
                     gs_compare_tuning_picks_device(&context->tuning, check->count);
    gs_cl_unlock();
    if (!is_picked || context->zone_kernels.refuses_comparisons ||
        !gs_cl_zone_kernels_build(&context->zone_kernels, context->handle))
        return false;
    for (size_t first = 0; first < zoned_count(check); first += GS_BATCH_OBJECTS) {
        check->items[first].slot = gs_cl_staging_take(&context->staging);
        if (!check->items[first].slot)
            return false;
    }
    return true;
}

/* The driver keeps a buffer alive for enqueued commands, so it can be unpinned before the check is collected. Two cases
 * stay pinned: SVM, which the driver does not keep alive, and buffers while a user event is unset, since NVIDIA's
 * driver may block in the release until those commands end. */
static void add_to_queue_locked(gs_cl_check *check)
{
    for (gs_cl_item *item = check->items; item < check->items + check->count; item++) {
        item->object->last_check = check;
        item->is_pinned = item->object->kind == GS_CL_SVM || gs_cl_has_open_user_events();
        if (!item->is_pinned)
            gs_cl_object_unpin_locked(item->object);
    }
    gs_cl_queue *queue = check->queue;
    *(queue->oldest_check ? &queue->newest_check->next : &queue->oldest_check) = check;
    queue->newest_check = check;
    gs_cl_queue_note_busy_locked(queue);
}

void gs_cl_check_enqueue(gs_cl_check *check, gs_cl_chain *chain)
{
    bool tries_device = !chain->has_failed && zoned_count(check) && prepare_device(check);
    check->enqueued_us = gs_now_us();
    if (tries_device)
        enqueue_on_device(check, chain);
    enqueue_on_host(check, chain);
    if (chain->has_failed || gs_cl.clRetainEvent(chain->last) != CL_SUCCESS) {
        /* Some commands may be enqueued, and nothing tells when they stop writing to the slots. So the slots are
         * leaked. */
        for (size_t i = 0; i < check->count; i++)
            check->items[i].slot = NULL;
        finish(check, false);
        return;
    }
    check->done = chain->last;
    uint64_t spent_us = gs_now_us() - check->enqueued_us;
    gs_cl_lock();
    if (zoned_count(check) && !check->items[0].freed_bytes)
        gs_compare_tuning_record(&check->context->tuning, check->count, tries_device, spent_us);
    add_to_queue_locked(check);
    gs_cl_unlock();
}

void gs_cl_checks_prepare_for_exit(void)
{
    stays_on_host = true;
    gs_cl_timer_stop();
}

/* Only the thread that is collecting takes checks off the queue's list. Out of order, any of thousands may have
 * finished, but only a wait can afford to ask about them all. */
static void collect_finished_locked(gs_cl_queue *queue)
{
    size_t patience = queue->is_in_order ? 0 : queue->must_collect_all ? SIZE_MAX : GLANCED_CHECKS;
    queue->must_collect_all = false;
    gs_cl_check *previous = NULL;
    for (gs_cl_check *check; (check = previous ? previous->next : queue->oldest_check);) {
        gs_cl_unlock();
        cl_int status = CL_QUEUED;
        if (!GS_CL_ASK(clGetEventInfo, check->done, CL_EVENT_COMMAND_EXECUTION_STATUS, &status))
            status = CL_INVALID_EVENT;
        if (status == CL_COMPLETE)
            judge(check);
        gs_cl_lock();
        if (status > CL_COMPLETE && patience-- == 0)
            return;
        if (status > CL_COMPLETE) {
            previous = check;
            continue;
        }
        *(previous ? &previous->next : &queue->oldest_check) = check->next;
        if (queue->newest_check == check)
            queue->newest_check = previous;
        gs_cl_unlock();
        finish(check, status == CL_COMPLETE);
        gs_cl_lock();
    }
}

static void collect(gs_cl_queue *queue, manner how);

static void CL_CALLBACK on_check_done(cl_event event, cl_int status, void *context)
{
    (void)event;
    (void)status;
    gs_cl_queue *queue = context;
    gs_cl_lock();
    queue->has_callback = false;
    gs_cl_unlock();
    collect(queue, AT_A_GLANCE);
    gs_cl_lock();
    gs_cl_queue_drop_locked(queue);
    gs_cl_unlock();
}

static void collect_if_timer_set(gs_cl_queue *queue, void *unused)
{
    (void)unused;
    gs_cl_lock();
    bool had_timer = queue->has_timer;
    queue->has_timer = false;
    gs_cl_unlock();
    if (had_timer)
        gs_cl_checks_collect(queue);
}

static void collect_on_timer(void)
{
    gs_cl_queues_visit(collect_if_timer_set, NULL);
}

/* After a callback, NVIDIA's driver launches a third more slowly for many milliseconds. So a queue has one callback at
 * a time, which sets the next. On a GPU it is set only for a check that no wait has collected for a while. */
static void set_callback_locked(gs_cl_queue *queue)
{
    const gs_cl_check *oldest = queue->oldest_check;
    if (!oldest || queue->has_callback)
        return;
    bool is_young = !oldest->context->is_on_host && gs_now_us() - oldest->enqueued_us < GS_TIMER_DELAY_US;
    queue->has_timer = is_young && gs_cl_timer_schedule(collect_on_timer);
    if (queue->has_timer)
        return;
    cl_event event = oldest->done;
    queue->has_callback = true;
    queue->holds++;
    gs_cl_unlock();
    cl_int result = gs_cl.clSetEventCallback(event, CL_COMPLETE, on_check_done, queue);
    gs_cl_lock();
    if (result != CL_SUCCESS) {
        queue->has_callback = false;
        queue->holds--;
    }
}

static void collect(gs_cl_queue *queue, manner how)
{
    gs_cl_lock();
    queue->must_collect_all |= how != AT_A_GLANCE;
    queue->must_collect_again = true;
    if (!queue->is_collecting) {
        queue->is_collecting = true;
        while (queue->must_collect_again) {
            queue->must_collect_again = false;
            collect_finished_locked(queue);
            if (how != THOROUGHLY_WITHOUT_CALLBACK || queue->must_collect_again)
                set_callback_locked(queue);
        }
        queue->is_collecting = false;
    }
    gs_cl_unlock();
}

void gs_cl_checks_collect(gs_cl_queue *queue)
{
    collect(queue, THOROUGHLY);
}

void gs_cl_checks_watch(gs_cl_queue *queue)
{
    gs_cl_lock();
    bool is_needed = (!queue->has_callback && !queue->has_timer) || queue->context->staging.free_count < LOW_SLOTS;
    gs_cl_unlock();
    if (is_needed)
        collect(queue, AT_A_GLANCE);
}

/* A check that another thread has taken off the list may still hold its context, so that is waited for too. */
static bool has_awaited(const gs_cl_queue *queue, bool *has_others)
{
    gs_cl_lock();
    bool is_found = queue->is_collecting;
    for (const gs_cl_check *check = queue->oldest_check; check && !is_found; check = check->next)
        is_found = check->is_awaited;
    *has_others = queue->oldest_check != NULL;
    gs_cl_unlock();
    return is_found;
}

void gs_cl_checks_await(gs_cl_queue *queue, unsigned limit_ms)
{
    bool has_others = false;
    for (uint64_t start_us = 0; has_awaited(queue, &has_others);) {
        if (start_us && !gs_keep_waiting(start_us, limit_ms))
            break;
        start_us = start_us ? start_us : gs_now_us();
        collect(queue, THOROUGHLY_WITHOUT_CALLBACK);
    }
    if (has_others)
        collect(queue, THOROUGHLY);
}
