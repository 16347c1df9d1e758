#include "cuda/recorder/sizes.h"

#include "cuda/recorder/subject.h"
#include "events/sender.h"
#include "trace/compression.h"

enum { COPY_LIMIT_MS = 2000, BUFFER_BYTES = 1 << 20 };

static bool send_lines(const gs_context *context, uint64_t start, size_t size_bytes)
{
    static uint8_t contents[BUFFER_BYTES];
    static uint8_t sizes[BUFFER_BYTES / GS_LINE_BYTES];
    if (gs_driver.cuMemcpyDtoHAsync_v2(contents, start, size_bytes, context->stream) != CUDA_SUCCESS ||
        gs_driver_await_stream(context->stream, COPY_LIMIT_MS) != CUDA_SUCCESS)
        return false;
    size_t count = size_bytes / GS_LINE_BYTES;
    for (size_t i = 0; i < count; i++)
        sizes[i] = (uint8_t)gs_compressed_size(contents + i * GS_LINE_BYTES);
    gs_send_item(&(gs_trace_item){.type = GS_TRACE_SIZES, .sizes = {start / GS_LINE_BYTES, {sizes, count}}});
    return true;
}

/* Only lines that lie wholly in the object can be read. */
static void send_part_of(const gs_context *context, const gs_object *object, uint64_t start, uint64_t end)
{
    uint64_t lowest = gs_round_up(object->base, GS_LINE_BYTES);
    uint64_t highest = (object->base + object->size_bytes) / GS_LINE_BYTES * GS_LINE_BYTES;
    start = start < lowest ? lowest : start;
    end = end > highest ? highest : end;
    while (start < end && send_lines(context, start, end - start < BUFFER_BYTES ? end - start : BUFFER_BYTES))
        start += BUFFER_BYTES;
}

void gs_send_sizes(const gs_context *context, uint64_t address, uint64_t size_bytes)
{
    if (gs_sender_settings()->skip_sizes)
        return;
    uint64_t start = address / GS_LINE_BYTES * GS_LINE_BYTES;
    uint64_t end = gs_round_up(address + size_bytes, GS_LINE_BYTES);
    gs_object object;
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    for (bool is_found = gs_objects_at_or_below(start, &object) || gs_objects_above(start, &object);
         is_found && object.base < end; is_found = gs_objects_above(object.base, &object))
        if (gs_is_traced_memory(&object))
            send_part_of(context, &object, start, end);
    gs_driver_scope_leave(scope);
}
