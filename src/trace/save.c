#include "trace/save.h"

#include "trace/writer.h"

static void save_blocks(gs_source *source, gs_trace_writer *writer, unsigned warp_count)
{
    gs_trace_record record;
    for (gs_source_block *block; !writer->failed && (block = source->open_block(source));) {
        for (unsigned i = 0; i < warp_count; i++) {
            gs_trace_warp_writer warp = {.block = block->index, .warp = i};
            while (source->next_record(source, block, i, &record))
                gs_trace_write_record(writer, &warp, &record);
            gs_trace_end_warp(writer, &warp);
        }
        source->close_block(source, block);
    }
}

bool gs_trace_save(gs_source *source, FILE *stream, gs_problem *problem)
{
    gs_trace_writer writer = {.stream = stream};
    gs_trace_item item;
    while (!writer.failed && source->next_item(source, &item)) {
        gs_trace_write(&writer, &item);
        if (item.type == GS_TRACE_KERNEL)
            save_blocks(source, &writer, gs_trace_block_warps(&item.kernel));
    }
    if (source->failed) {
        writer.failed = true;
        writer.problem = source->problem;
    }
    return gs_trace_finish(&writer, problem);
}
