#include "opencl/guard/table_upload.h"

#include <string.h>

#include "opencl/objects/live_table.h"

/* On an out-of-order queue, every launch must wait for the last upload, which waits for no command of the program. */
static bool enqueue_write(gs_cl_plan *plan, const unsigned char *table, uint64_t sent_version)
{
    gs_cl_object *report = plan->report;
    gs_cl_chain chain = {.queue = plan->queue->handle, .is_in_order = plan->queue->is_in_order};
    /* A launch waits only for the last upload, and each has only what is new. */
    chain.wait_count = report->table_write != NULL;
    chain.waits = report->table_write ? &report->table_write : NULL;
    static const gs_clc_record empty[GS_CLC_RECORD_COUNT];
    if (report->has_old_records)
        GS_CL_STEP(&chain, false, clEnqueueWriteBuffer, report->handle, CL_FALSE, 0, sizeof empty, empty);
    gs_cl_lock();
    for (gs_cl_table_span span = {0}; gs_cl_table_next_change_locked(report->table_version, &span);) {
        gs_cl_unlock();
        GS_CL_STEP(&chain, false, clEnqueueWriteBuffer, report->handle, CL_FALSE, GS_CLC_TABLE_OFFSET + span.start,
                   span.end - span.start, table + span.start);
        gs_cl_lock();
    }
    if (!chain.has_failed) {
        report->table_version = sent_version > report->table_version ? sent_version : report->table_version;
        report->has_old_records = false;
        if (chain.last && !chain.is_in_order) {
            cl_event previous = report->table_write;
            report->table_write = chain.last;
            chain.last = previous;
        }
    }
    gs_cl_unlock();
    gs_cl_chain_release(&chain);
    return !chain.has_failed;
}

bool gs_cl_table_upload(gs_cl_plan *plan)
{
    /* Keeps the event of the last write from being released while another launch takes it. */
    static gs_mutex lock = GS_MUTEX(GS_RANK_CL_TABLE_UPLOAD);
    gs_cl_object *report = plan->report;
    gs_cl_lock();
    uint64_t latest = 0;
    const unsigned char *table = (const unsigned char *)gs_cl_table_locked(&latest);
    if (report->zones.is_visible && report->table_version != latest) {
        unsigned char *copy = report->zones.memory + report->context->front_bytes + GS_CLC_TABLE_OFFSET;
        for (gs_cl_table_span span = {0}; gs_cl_table_next_change_locked(report->table_version, &span);)
            memcpy(copy + span.start, table + span.start, span.end - span.start);
        report->table_version = latest;
    }
    bool is_current = report->table_version == latest && !report->has_old_records;
    bool has_event = report->table_write != NULL;
    gs_cl_unlock();
    if (is_current && !has_event)
        return true;
    gs_mutex_lock(&lock);
    bool is_sent = (is_current || enqueue_write(plan, table, latest)) &&
                   (!report->table_write || gs_cl_plan_add_wait(plan, report->table_write));
    gs_mutex_unlock(&lock);
    return is_sent;
}
