#include "trace/writer.h"

#include <errno.h>
#include <string.h>

#include "trace/chunks.h"
#include "trace/records.h"

/* A reader holds a run for each resident warp, and may unpack a chunk for each run, so both are kept small. */
enum { FULL_RUN_BYTES = 2 << 10, FULL_CHUNK_BYTES = 64 << 10 };

static void fail(gs_trace_writer *writer, const char *reason)
{
    if (!writer->failed)
        gs_fail(&writer->problem, "%s", reason);
    writer->failed = true;
}

static void write_chunk(gs_trace_writer *writer)
{
    gs_text out = {0};
    if (!writer->chunk_count)
        gs_trace_put_preamble(&out, GS_TRACE_VERSION);
    gs_trace_put_chunk(&out, writer->chunk_count++, (gs_trace_bytes){writer->chunk.bytes, writer->chunk.length});
    if (out.failed)
        fail(writer, "out of memory");
    else if (fwrite(out.bytes, 1, out.length, writer->stream) != out.length)
        fail(writer, strerror(errno));
    writer->chunk.length = 0;
    gs_text_release(&out);
}

void gs_trace_write(gs_trace_writer *writer, const gs_trace_item *item)
{
    const char *fault = gs_trace_advance(&writer->position, item);
    if (fault)
        fail(writer, fault);
    if (writer->failed)
        return;
    gs_trace_put_item(&writer->chunk, item);
    if (writer->chunk.failed)
        fail(writer, "out of memory");
    else if (writer->chunk.length > GS_TRACE_MAX_CHUNK_BYTES)
        fail(writer, "an item is too large for a chunk");
    else if (writer->chunk.length >= FULL_CHUNK_BYTES || item->type == GS_TRACE_END)
        write_chunk(writer);
}

static void write_run(gs_trace_writer *writer, gs_trace_warp_writer *warp, bool is_last)
{
    if (warp->run.failed)
        fail(writer, "out of memory");
    gs_trace_run run = {warp->block, warp->warp, is_last, {warp->run.bytes, warp->run.length}};
    gs_trace_write(writer, &(gs_trace_item){.type = GS_TRACE_RUN, .run = run});
    warp->run.length = 0;
    warp->last_line = 0;
}

void gs_trace_write_record(gs_trace_writer *writer, gs_trace_warp_writer *warp, const gs_trace_record *record)
{
    if (gs_trace_is_access(record->operation) && (!record->touch_count || record->touch_count > GS_TRACE_MAX_TOUCHES)) {
        fail(writer, "an access must touch 1 to 32 lines");
        return;
    }
    if (warp->run.length >= FULL_RUN_BYTES)
        write_run(writer, warp, false);
    gs_trace_put_record(&warp->run, record, &warp->last_line);
}

void gs_trace_end_warp(gs_trace_writer *writer, gs_trace_warp_writer *warp)
{
    write_run(writer, warp, true);
    gs_text_release(&warp->run);
}

bool gs_trace_finish(gs_trace_writer *writer, gs_problem *problem)
{
    gs_trace_write(writer, &(gs_trace_item){.type = GS_TRACE_END});
    if (fflush(writer->stream) != 0)
        fail(writer, strerror(errno));
    gs_text_release(&writer->chunk);
    if (writer->failed)
        *problem = writer->problem;
    return !writer->failed;
}
