/* A workload as a source: its allocations, its first copy and its launches, as a recorder would have seen them. */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "sim/input/workloads.h"
#include "sim/parts/pool.h"

enum { BLOCK_WARPS = 8, SIZES_PER_ITEM = 512 };

typedef enum { HEADER, ALLOCATIONS, COPY_IN, SIZES, KERNEL, KERNEL_END, COPY_OUT } stage;

typedef struct {
    gs_source_block base;
    uint64_t steps[BLOCK_WARPS];
} generated_block;

typedef struct {
    gs_source base;
    const gs_workload *workload;
    const gs_sim_settings *settings;
    stage stage;
    uint64_t array, line, launch, next_block;
    uint64_t warp_count, block_warps;
    uint8_t sizes[SIZES_PER_ITEM];
    gs_arena arena;
    gs_pool blocks;
} generator;

static gs_trace_bytes text(const char *string)
{
    return (gs_trace_bytes){string, strlen(string)};
}

static uint64_t block_count(const generator *source)
{
    return (source->warp_count + source->block_warps - 1) / source->block_warps;
}

static gs_trace_item next_sizes(generator *source)
{
    const gs_sim_settings *settings = source->settings;
    uint64_t array_lines = settings->size_bytes / GS_LINE_BYTES;
    uint64_t first =
        gs_array_address(settings, source->line / array_lines) / GS_LINE_BYTES + source->line % array_lines;
    for (unsigned i = 0; i < SIZES_PER_ITEM; i++) {
        bool compresses = gs_hash_word(first + i + settings->seed) % 100 < settings->compressible_percent;
        source->sizes[i] = compresses ? GS_LINE_BYTES / 2 : GS_LINE_BYTES;
    }
    source->line += SIZES_PER_ITEM;
    if (source->line == source->workload->arrays * array_lines)
        source->stage = KERNEL;
    return (gs_trace_item){GS_TRACE_SIZES, .sizes = {first, {source->sizes, SIZES_PER_ITEM}}};
}

static gs_trace_item make_item(generator *source)
{
    const gs_workload *workload = source->workload;
    uint64_t size_bytes = source->settings->size_bytes;
    uint64_t first_array = gs_array_address(source->settings, 0);
    switch (source->stage) {
    case HEADER:
        source->stage = ALLOCATIONS;
        return (gs_trace_item){GS_TRACE_HEADER, .header = {text("gpusan sim"), text(""), text(workload->name), 0}};
    case ALLOCATIONS: {
        uint64_t array = source->array++;
        if (source->array == workload->arrays)
            source->stage = workload->features & GS_HAS_GPU ? COPY_IN : KERNEL;
        return (gs_trace_item){GS_TRACE_ALLOCATE,
                               .allocation = {array, gs_array_address(source->settings, array), size_bytes, 0}};
    }
    case COPY_IN:
        source->stage = SIZES;
        return (gs_trace_item){GS_TRACE_TRANSFER, .transfer = {GS_TRACE_TO_DEVICE, first_array, 0, size_bytes}};
    case SIZES:
        return next_sizes(source);
    case KERNEL:
        source->stage = KERNEL_END;
        source->next_block = 0;
        return (gs_trace_item){GS_TRACE_KERNEL, .kernel = {text(workload->name),
                                                           {block_count(source), 1, 1},
                                                           {source->block_warps * GS_WARP_THREADS, 1, 1},
                                                           0}};
    case KERNEL_END:
        source->stage = workload->read_backs ? COPY_OUT : KERNEL;
        source->launch++;
        return (gs_trace_item){.type = GS_TRACE_KERNEL_END};
    default:
        source->stage = KERNEL;
        return (gs_trace_item){GS_TRACE_TRANSFER, .transfer = {GS_TRACE_TO_HOST, 0, first_array, GS_LINE_BYTES}};
    }
}

static bool next_item(gs_source *base, gs_trace_item *item)
{
    generator *source = (generator *)base;
    uint64_t launches = source->settings->passes * (source->workload->read_backs ? source->workload->read_backs : 1);
    if (base->failed || (source->stage == KERNEL && source->launch == launches))
        return false;
    *item = make_item(source);
    return true;
}

static gs_source_block *open_block(gs_source *base)
{
    generator *source = (generator *)base;
    if (base->failed || source->next_block == block_count(source))
        return NULL;
    generated_block *block = gs_pool_take(&source->blocks, &source->arena, sizeof *block);
    if (!block) {
        base->failed = !gs_fail(&base->problem, "out of memory");
        return NULL;
    }
    *block = (generated_block){.base.index = source->next_block++};
    return &block->base;
}

static bool next_record(gs_source *base, gs_source_block *block, unsigned warp, gs_trace_record *record)
{
    generator *source = (generator *)base;
    uint64_t *step = &((generated_block *)block)->steps[warp];
    gs_workload_point at = {source->settings, source->launch, block->index * source->block_warps + warp, *step};
    if (at.warp >= source->warp_count || !source->workload->make_record(at, record))
        return false;
    ++*step;
    return true;
}

static void close_block(gs_source *base, gs_source_block *block)
{
    gs_pool_give(&((generator *)base)->blocks, block);
}

static void destroy(gs_source *base)
{
    gs_arena_release(&((generator *)base)->arena);
    free(base);
}

static gs_source *open_workload(const gs_sim_input *input, const gs_sim_settings *settings)
{
    const gs_workload *workload = input->workload;
    generator *source = malloc(sizeof *source);
    if (!source)
        return NULL;
    *source = (generator){.base = {next_item, open_block, next_record, close_block, destroy, .failed = false},
                          .workload = workload,
                          .settings = settings,
                          .warp_count = workload->bytes_per_warp ? settings->size_bytes / workload->bytes_per_warp : 1,
                          .block_warps = workload->bytes_per_warp ? BLOCK_WARPS : 1};
    return &source->base;
}

gs_sim_input gs_input_of_workload(const gs_workload *workload)
{
    return (gs_sim_input){.open = open_workload, .workload = workload};
}
