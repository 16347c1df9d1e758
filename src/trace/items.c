#include "trace/items.h"

#include <inttypes.h>

typedef struct {
    enum { NO_FIELD, NUMBER_FIELD, BYTES_FIELD } type;
    size_t offset;
} field;

/* clang-format off */
#define NUMBER(name) {NUMBER_FIELD, offsetof(gs_trace_item, name)}
#define BYTES(name) {BYTES_FIELD, offsetof(gs_trace_item, name)}
/* clang-format on */

/* Released rows never change, except that a row may grow at its end. */
static const field fields_of[GS_TRACE_END + 1][9] = {
    [GS_TRACE_HEADER] = {BYTES(header.recorder), BYTES(header.device), BYTES(header.program),
                         NUMBER(header.block_limit)},
    [GS_TRACE_ALLOCATE] = {NUMBER(allocation.id), NUMBER(allocation.address), NUMBER(allocation.size_bytes),
                           NUMBER(allocation.memory)},
    [GS_TRACE_FREE] = {NUMBER(allocation.id)},
    [GS_TRACE_TRANSFER] = {NUMBER(transfer.direction), NUMBER(transfer.destination), NUMBER(transfer.source),
                           NUMBER(transfer.size_bytes)},
    [GS_TRACE_KERNEL] = {BYTES(kernel.name), NUMBER(kernel.grid[0]), NUMBER(kernel.grid[1]), NUMBER(kernel.grid[2]),
                         NUMBER(kernel.block[0]), NUMBER(kernel.block[1]), NUMBER(kernel.block[2]),
                         NUMBER(kernel.blocks_per_sm)},
    [GS_TRACE_RUN] = {NUMBER(run.block), NUMBER(run.warp), NUMBER(run.is_last), BYTES(run.records)},
    [GS_TRACE_KERNEL_END] = {NUMBER(lost_records)},
    [GS_TRACE_UNSEEN] = {BYTES(unseen.name), BYTES(unseen.reason)},
    [GS_TRACE_SIZES] = {NUMBER(sizes.first_line), BYTES(sizes.sizes)},
};

void gs_trace_put_item(gs_text *out, const gs_trace_item *item)
{
    gs_text body = {0};
    for (const field *next = fields_of[item->type]; next->type; next++) {
        const void *value = (const char *)item + next->offset;
        if (next->type == NUMBER_FIELD)
            gs_trace_put_number(&body, *(const uint64_t *)value);
        else
            gs_trace_put_bytes(&body, *(const gs_trace_bytes *)value);
    }
    gs_trace_put_number(out, item->type);
    gs_trace_put_bytes(out, (gs_trace_bytes){body.bytes, body.length});
    out->failed |= body.failed;
    gs_text_release(&body);
}

bool gs_trace_take_item(gs_trace_cursor *in, gs_trace_item *item, gs_problem *problem)
{
    uint64_t type = gs_trace_take_number(in);
    gs_trace_cursor body = gs_trace_cursor_over(gs_trace_take_bytes(in));
    if (in->failed || !type)
        return gs_fail(problem, "the trace is corrupt: an item is malformed");
    if (type >= GS_TRACE_FIRST_OPTIONAL) {
        item->type = GS_TRACE_FIRST_OPTIONAL;
        return true;
    }
    if (type > GS_TRACE_END)
        return gs_fail(problem, "the trace needs a newer gpusan: it has an item of the unknown type %" PRIu64, type);
    *item = (gs_trace_item){.type = (gs_trace_type)type};
    for (const field *next = fields_of[type]; next->type; next++) {
        void *value = (char *)item + next->offset;
        if (next->type == NUMBER_FIELD)
            *(uint64_t *)value = gs_trace_take_number(&body);
        else
            *(gs_trace_bytes *)value = gs_trace_take_bytes(&body);
    }
    if (type == GS_TRACE_TRANSFER && item->transfer.direction > GS_TRACE_FILL)
        return gs_fail(problem, "the trace needs a newer gpusan: it has a transfer of an unknown direction");
    return !body.failed || gs_fail(problem, "the trace is corrupt: an item of type %" PRIu64 " lacks a field", type);
}

static bool product_is_within(const uint64_t factors[3], uint64_t highest)
{
    uint64_t product = 0;
    return !__builtin_mul_overflow(factors[0], factors[1], &product) &&
           !__builtin_mul_overflow(product, factors[2], &product) && product && product <= highest;
}

static bool wraps(uint64_t address, uint64_t size_bytes)
{
    return address + size_bytes < address;
}

static const char *check_values(const gs_trace_position *position, const gs_trace_item *item)
{
    static const char wrapping[] = "a range passes the end of the address space";
    switch (item->type) {
    case GS_TRACE_ALLOCATE:
        return wraps(item->allocation.address, item->allocation.size_bytes) ? wrapping : NULL;
    case GS_TRACE_TRANSFER:
        return wraps(item->transfer.destination, item->transfer.size_bytes) ||
                       wraps(item->transfer.source, item->transfer.size_bytes)
                   ? wrapping
                   : NULL;
    case GS_TRACE_SIZES:
        return item->sizes.first_line > UINT64_MAX / GS_LINE_BYTES + 1 - item->sizes.sizes.length ? wrapping : NULL;
    case GS_TRACE_KERNEL:
        if (!product_is_within(item->kernel.block, GS_TRACE_MAX_WARPS * GS_WARP_THREADS))
            return "a kernel's block is empty or has over 2048 threads";
        return product_is_within(item->kernel.grid, UINT64_MAX) ? NULL : "a kernel's grid is empty or too large";
    case GS_TRACE_RUN:
        if (item->run.records.length > GS_TRACE_MAX_RUN_BYTES)
            return "a run is longer than 16 KiB";
        return item->run.block < position->grid_blocks && item->run.warp < position->block_warps
                   ? NULL
                   : "a run's warp is not in its kernel's grid";
    default:
        return NULL;
    }
}

const char *gs_trace_advance(gs_trace_position *position, const gs_trace_item *item)
{
    if (position->has_ended)
        return "something follows the end";
    if (position->has_begun == (item->type == GS_TRACE_HEADER))
        return "there must be one header, at the start";
    if (item->type == GS_TRACE_FIRST_OPTIONAL)
        return NULL;
    bool belongs_in_kernel = item->type == GS_TRACE_RUN || item->type == GS_TRACE_KERNEL_END;
    if (belongs_in_kernel != (position->block_warps != 0))
        return belongs_in_kernel ? "a kernel has no beginning" : "a kernel has no end";
    const char *fault = check_values(position, item);
    if (fault)
        return fault;

    position->has_begun = true;
    position->has_ended = item->type == GS_TRACE_END;
    if (item->type == GS_TRACE_KERNEL) {
        position->block_warps = gs_trace_block_warps(&item->kernel);
        position->grid_blocks = gs_trace_grid_blocks(&item->kernel);
    } else if (item->type == GS_TRACE_KERNEL_END) {
        position->block_warps = 0;
    }
    return NULL;
}
