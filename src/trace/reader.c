#include "trace/reader.h"

#include <inttypes.h>
#include <unistd.h>

bool gs_trace_blame(uint64_t chunk_offset, gs_problem *problem)
{
    gs_problem cause = *problem;
    return gs_fail(problem, "byte %" PRIu64 ": %s", chunk_offset, cause.message);
}

static bool corrupt(const gs_trace_reader *reader, const char *fault, gs_problem *problem)
{
    gs_fail(problem, "the trace is corrupt: %s", fault);
    return gs_trace_blame(reader->chunk.offset, problem);
}

static bool next_chunk(gs_trace_reader *reader, gs_problem *problem)
{
    uint64_t offset = reader->chunk.next_offset;
    if (!offset) {
        if (!gs_trace_check_preamble(reader->file, problem))
            return false;
        offset = GS_TRACE_PREAMBLE_BYTES;
    }
    if (!gs_trace_load_chunk(&reader->chunk, reader->file, offset, problem))
        return false;
    reader->rest = gs_trace_cursor_over(reader->chunk.content);
    return reader->chunk.number == reader->chunk_count++ ||
           corrupt(reader, "a chunk is missing or out of order", problem);
}

static bool has_more(const gs_trace_reader *reader)
{
    char byte = 0;
    return reader->rest.next != reader->rest.end || pread(reader->file, &byte, 1, (off_t)reader->chunk.next_offset) > 0;
}

bool gs_trace_read(gs_trace_reader *reader, gs_trace_item *item, gs_problem *problem)
{
    do {
        while (reader->rest.next == reader->rest.end)
            if (!next_chunk(reader, problem))
                return false;
        if (!gs_trace_take_item(&reader->rest, item, problem))
            return gs_trace_blame(reader->chunk.offset, problem);
        const char *fault = gs_trace_advance(&reader->position, item);
        if (fault)
            return corrupt(reader, fault, problem);
    } while (item->type == GS_TRACE_FIRST_OPTIONAL);
    return item->type != GS_TRACE_END || !has_more(reader) || corrupt(reader, "something follows the end", problem);
}

void gs_trace_release_reader(gs_trace_reader *reader)
{
    gs_trace_release_chunk(&reader->chunk);
}
