#include "opencl/guard/faults.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clc/abi.h"
#include "opencl/driver/own_objects.h"
#include "opencl/objects/notify.h"
#include "opencl/objects/padding.h"
#include "opencl/objects/registry.h"
#include "opencl/programs/manifests.h"

enum { RECORDS_BYTES = GS_CLC_RECORD_COUNT * sizeof(gs_clc_record), NOTE_BYTES = 120, AXES = 3, ID_BITS = 32 };
_Static_assert((int)RECORDS_BYTES <= (int)GS_SLOT_BYTES, "the records fit in a staging slot");

/* Indexed by the stack that allocated an object, since that is all that a fault record says about it. */
static atomic_uchar breaches[UINT16_MAX + 1];
enum { AT_THE_EDGE = 1, ANYWHERE = 2 };
static atomic_bool has_seen_strays;

static gs_cl_object *make_report(gs_cl_context *context)
{
    static unsigned char zeros[GS_CLC_TABLE_OFFSET + sizeof(gs_clc_table)];
    gs_cl_object *report = gs_cl_object_new(GS_CL_REPORT, gs_cl_context_hold(context->handle, false), sizeof zeros);
    if (!report)
        return NULL;
    report->sent_counts = calloc(GS_CLC_RECORD_COUNT, sizeof *report->sent_counts);
    if (report->sent_counts && !(context->is_on_host && gs_cl_pad_buffer(report, CL_MEM_READ_WRITE, NULL)))
        report->handle =
            gs_cl.clCreateBuffer(context->handle, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    if (gs_cl_own(context->handle, report->handle))
        return report;
    gs_cl_object_unpin(report);
    return NULL;
}

gs_cl_object *gs_cl_report_of(gs_cl_queue *queue)
{
    gs_cl_object *known = queue->report;
    gs_cl_object *fresh = known ? NULL : make_report(queue->context);
    if (!fresh || atomic_compare_exchange_strong(&queue->report, &known, fresh))
        return fresh ? fresh : known;
    gs_cl_object_unpin(fresh);
    return known;
}

void gs_cl_enqueue_read_report(const gs_cl_object *report, gs_cl_chain *chain, unsigned char *copy)
{
    GS_CL_STEP(chain, true, clEnqueueReadBuffer, report->handle, CL_FALSE, 0, RECORDS_BYTES, copy);
}

static void describe_freed_block(gs_error_event *error, const gs_clc_record *record)
{
    gs_cl_lock();
    const gs_cl_object *block = gs_cl_find_svm_locked((const void *)(uintptr_t)record->object.base);
    error->object.has_size = block && block->address == record->object.base &&
                             block->allocated == (uint16_t)(record->object.tag >> GS_CLC_ALLOCATED_SHIFT);
    error->object.size_bytes = error->object.has_size ? block->size_bytes : 0;
    gs_cl_unlock();
    error->kind = GS_USE_AFTER_FREE;
    error->has_address = true;
    error->object.base = record->object.base;
    error->address = record->object.base + record->offset;
}

static gs_event_object describe(gs_clc_object object, gs_bytes manifest, gs_bytes kernel)
{
    uint32_t index = object.tag >> GS_CLC_INDEX_SHIFT & GS_CLC_INDEX_MASK;
    gs_event_object described = {.has_size = true, .size_bytes = object.size_bytes};
    if ((object.tag & GS_CLC_ORIGIN_MASK) == GS_CLC_VARIABLE) {
        described.name = gs_message_nth(manifest, "variable", index).start;
    } else if (index) {
        described.argument = index;
        described.argument_name = gs_message_nth(kernel, "parameter", index - 1).start;
    }
    return described;
}

static void describe_hit(gs_error_event *error, const gs_clc_record *record, gs_bytes manifest, gs_bytes kernel)
{
    uint64_t offset = record->object.base + record->offset - record->hit.base;
    error->has_hit = offset < record->hit.size_bytes && record->access_bytes <= record->hit.size_bytes - offset;
    if (!error->has_hit)
        return;
    error->hit = describe(record->hit, manifest, kernel);
    error->hit_offset = (int64_t)offset;
}

static void note_breach(const gs_clc_record *record, gs_clc_object object)
{
    bool goes_far = record->site & GS_CLC_SUPPRESSED || record->access_bytes > GS_CLC_VECTOR_BYTES;
    if (object.tag & GS_CLC_HAS_ZONES)
        breaches[(uint16_t)(object.tag >> GS_CLC_ALLOCATED_SHIFT)] |= goes_far ? ANYWHERE : AT_THE_EDGE;
}

static void describe_object(gs_error_event *error, const gs_clc_record *record, gs_bytes manifest, gs_bytes kernel,
                            char note[NOTE_BYTES])
{
    unsigned origin = record->object.tag & GS_CLC_ORIGIN_MASK;
    error->object = describe(record->object, manifest, kernel);
    uint32_t index = error->object.argument;
    error->has_object = error->has_offset = true;
    error->size_bytes = record->access_bytes;
    error->offset = (int64_t)record->offset;
    if (error->space == GS_SPACE_IMAGE) {
        error->size_bytes = error->has_offset = false;
        error->object.size_bytes = record->object.base % (UINT64_C(1) << GS_CLC_DEPTH_SHIFT);
        error->object.has_size = record->object.base != 0;
        if (snprintf(note, NOTE_BYTES, "along %c the image has a length of %llu, and the coordinate is %lld",
                     "xyz"[record->access_bytes % AXES], (unsigned long long)record -> object.size_bytes,
                     (long long)record->offset) > 0)
            error->note = note;
    } else if (origin == GS_CLC_FREED) {
        describe_freed_block(error, record);
    } else if (origin == GS_CLC_NOTHING) {
        error->kind = GS_WILD_ACCESS;
        error->has_object = error->has_offset = false;
        error->has_address = true;
        error->address = record->object.base + record->offset;
        if (index && snprintf(note, NOTE_BYTES, "argument %u (%.64s) is a null pointer", index,
                              error->object.argument_name ? error->object.argument_name : "") > 0)
            error->note = note;
    }
}

static void tell(const gs_clc_record *record, uint32_t count)
{
    gs_cl_manifest *found = gs_cl_manifest_find((uint32_t)(record->who >> GS_CLC_MANIFEST_SHIFT));
    gs_bytes manifest = found ? found->message : (gs_bytes){0};
    gs_bytes kernel = gs_message_nth(manifest, "kernel", (uint16_t)(record->who >> GS_CLC_KERNEL_SHIFT));
    gs_bytes place = gs_message_nth(manifest, "place", record->site % GS_CLC_HAS_NO_ADDRESS >> GS_CLC_ACCESS_BITS);
    gs_source_frame frame = {.function = gs_message_get(place, "function").start,
                             .file = gs_message_get(place, "file").start,
                             .line = (uint32_t)strtoul(gs_message_string(place, "line"), NULL, 10)};
    gs_error_event error = {.kind = GS_OUT_OF_BOUNDS,
                            .space = (gs_space)((uint8_t)record->object.tag >> GS_CLC_SPACE_SHIFT),
                            .access = (gs_access)(record->site % (1U << GS_CLC_ACCESS_BITS)),
                            .count = count,
                            .has_thread = true,
                            .kernel = kernel.start ? gs_message_string(kernel, "name") : "a kernel that is gone",
                            .device_stack = &frame,
                            .device_depth = place.start != NULL,
                            .source_line = gs_message_get(place, "text").start,
                            .is_opencl = true};
    for (int axis = 0; axis < AXES; axis++) {
        error.block[axis] = (uint32_t)(record->ids[axis] >> ID_BITS);
        error.thread[axis] = (uint32_t)record->ids[axis];
    }
    char note[NOTE_BYTES];
    describe_object(&error, record, manifest, kernel, note);
    describe_hit(&error, record, manifest, kernel);
    gs_error_stacks stacks = {.erred = (uint16_t)record->who,
                              .hit_allocated =
                                  error.has_hit ? (uint16_t)(record->hit.tag >> GS_CLC_ALLOCATED_SHIFT) : 0,
                              .allocated = (uint16_t)(record->object.tag >> GS_CLC_ALLOCATED_SHIFT),
                              .freed = (uint16_t)(record->object.tag >> GS_CLC_FREED_SHIFT)};
    if (error.access != GS_ACCESS_READ) {
        note_breach(record, record->object);
        note_breach(record, record->hit);
    }
    has_seen_strays = true;
    gs_send_error(error, stacks);
    gs_cl_manifest_drop(found);
}

/* Copies of a report may be read in any order. */
static uint32_t take_increase(gs_cl_object *report, size_t index, uint32_t count)
{
    gs_cl_lock();
    int32_t increase = (int32_t)(count - report->sent_counts[index]);
    if (increase > 0 || !report->sent_counts[index])
        report->sent_counts[index] = count;
    else
        increase = 0;
    gs_cl_unlock();
    return (uint32_t)increase;
}

void gs_cl_send_faults(gs_cl_object *report, const unsigned char *copy)
{
    const gs_clc_record *records =
        (const gs_clc_record *)(copy ? copy : report->zones.memory + report->context->front_bytes);
    for (size_t i = 1; i < GS_CLC_RECORD_COUNT; i++) {
        if (!records[i].is_ready)
            continue;
        atomic_thread_fence(memory_order_acquire);
        gs_clc_record record = records[i];
        gs_cl_note_failed_kernel(record.who);
        uint32_t increase = take_increase(report, i, record.count);
        if (increase)
            tell(&record, increase);
    }
    if (records[0].count || records[0].is_ready)
        gs_cl_note_unknown_failure();
    if (records[0].count)
        gs_cl_send_gap(GS_CL_GAP_REPORT_FULL, NULL);
    if (records[0].site) {
        has_seen_strays = true;
        gs_cl_send_gap(GS_CL_GAP_DOUBT, NULL);
    }
}

/* A launch pins the report from before it looks at the table's version, and so does a check until it is enqueued. */
void gs_cl_renew_report(gs_cl_queue *queue)
{
    gs_cl_lock();
    gs_cl_object *report = has_seen_strays ? queue->report : NULL;
    bool is_quiet = report && report->pins == 1 && !queue->oldest_check && !queue->is_collecting;
    bool has_faults = false;
    for (size_t i = 1; is_quiet && i < GS_CLC_RECORD_COUNT; i++)
        has_faults |= report->sent_counts[i] != 0;
    if (has_faults)
        memset(report->sent_counts, 0, GS_CLC_RECORD_COUNT * sizeof *report->sent_counts);
    if (has_faults && report->zones.is_visible) {
        memset(report->zones.memory + report->context->front_bytes, 0, RECORDS_BYTES);
    } else if (has_faults) {
        report->has_old_records = true;
    }
    gs_cl_unlock();
}

bool gs_cl_has_seen_strays(void)
{
    return has_seen_strays;
}

static void tell_if_visible(gs_cl_queue *queue, void *unused)
{
    (void)unused;
    gs_cl_lock();
    gs_cl_object *report = queue->report;
    if (report)
        report->pins++;
    gs_cl_unlock();
    if (report && report->zones.is_visible)
        gs_cl_send_faults(report, NULL);
    gs_cl_object_unpin(report);
}

void gs_cl_excuse_damage(const gs_cl_object *object, gs_damage damage[GS_SIDES])
{
    if (!damage[GS_FRONT].end && !damage[GS_REAR].end)
        return;
    gs_cl_queues_visit(tell_if_visible, NULL);
    unsigned breach = breaches[(uint16_t)object->allocated];
    if (!breach)
        return;
    if (breach & ANYWHERE || damage[GS_FRONT].start >= GS_ZONE_BYTES - GS_CLC_VECTOR_BYTES)
        damage[GS_FRONT].end = 0;
    if (breach & ANYWHERE || damage[GS_REAR].end <= GS_CLC_VECTOR_BYTES)
        damage[GS_REAR].end = 0;
}
