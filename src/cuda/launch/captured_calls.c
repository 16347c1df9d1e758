#include "cuda/launch/captured_calls.h"

#include <stdlib.h>

#include "base/map.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

enum { MAX_CALLS = 1 << 20 };

typedef struct {
    gs_text calls;
    size_t node_count;
} capture_record;

static gs_mutex lock = GS_MUTEX(GS_RANK_CAPTURED_CALLS);
static gs_map by_capture, by_graph;
static _Atomic size_t total_count;

/* From 1, or 0 if the stream is not capturing. */
static uint64_t capture_of(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t id = 0;
    gs_driver.cuStreamGetCaptureInfo_v3(stream, &status, &id, NULL, NULL, NULL, NULL);
    return status == CU_STREAM_CAPTURE_STATUS_NONE ? 0 : id + 1;
}

static size_t node_count_of(CUgraph graph)
{
    size_t count = 0;
    gs_driver.cuGraphGetNodes(graph, NULL, &count);
    return count;
}

void gs_captured_calls_release(gs_text *calls)
{
    for (size_t i = 0; i < gs_captured_call_count(calls); i++)
        gs_captured_block_release(gs_captured_call_at(calls, i)->block);
    gs_text_release(calls);
}

static void release(capture_record *record)
{
    if (!record)
        return;
    total_count -= gs_captured_call_count(&record->calls);
    gs_captured_calls_release(&record->calls);
    free(record);
}

static bool keep(uint64_t capture, const gs_captured_call *call)
{
    capture_record *record = gs_map_get(&by_capture, capture);
    if (!record && (record = calloc(1, sizeof *record)) && !gs_map_put(&by_capture, capture, record)) {
        free(record);
        return false;
    }
    if (!record || total_count == MAX_CALLS)
        return false;
    gs_text_append(&record->calls, call, sizeof *call);
    total_count += !record->calls.failed;
    return !record->calls.failed;
}

void gs_captured_calls_add(CUstream stream, const gs_use *use)
{
    static atomic_bool gap_is_sent;
    gs_captured_block *block = gs_captured_block_take(use->address);
    if (!block)
        return;
    gs_captured_call call = {use->call, use->access, gs_stack_capture_briefly(), use->address, use->size_bytes, block};
    uint64_t capture = capture_of(stream);
    gs_mutex_lock(&lock);
    bool is_kept = capture && keep(capture, &call);
    gs_mutex_unlock(&lock);
    if (is_kept)
        return;
    gs_captured_block_release(block);
    gs_send_gap_once(&gap_is_sent, (gs_gap_event){.reason = "the operands of some library calls in graphs were not "
                                                            "followed, so a replay after they are dropped is missed",
                                                  .way = GS_WAY_GUARDED});
}

uint64_t gs_captured_calls_before_end(CUstream stream)
{
    return total_count ? capture_of(stream) : 0;
}

void gs_captured_calls_end(uint64_t capture, CUgraph graph)
{
    if (!capture)
        return;
    size_t node_count = graph ? node_count_of(graph) : 0;
    gs_mutex_lock(&lock);
    capture_record *record = gs_map_remove(&by_capture, capture);
    release(gs_map_remove(&by_graph, (uintptr_t)graph));
    if (record && graph && gs_map_put(&by_graph, (uintptr_t)graph, record))
        record->node_count = node_count;
    else
        release(record);
    gs_mutex_unlock(&lock);
}

void gs_captured_calls_forget(CUgraph graph)
{
    if (!total_count)
        return;
    gs_mutex_lock(&lock);
    release(gs_map_remove(&by_graph, (uintptr_t)graph));
    gs_mutex_unlock(&lock);
}

gs_text gs_captured_calls_of(CUgraph graph)
{
    gs_text calls = {0};
    if (!total_count)
        return calls;
    size_t node_count = node_count_of(graph);
    gs_mutex_lock(&lock);
    const capture_record *record = gs_map_get(&by_graph, (uintptr_t)graph);
    if (record && record->node_count == node_count && record->calls.length)
        gs_text_append(&calls, record->calls.bytes, record->calls.length);
    for (size_t i = 0; i < gs_captured_call_count(&calls); i++)
        gs_captured_block_retain(gs_captured_call_at(&calls, i)->block);
    gs_mutex_unlock(&lock);
    return calls;
}
