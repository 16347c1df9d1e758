/* A number is 8 bytes in the machine's order. A string is its size with the NUL (0 for NULL), then those bytes.
 * A stack is its depth, then its frames. decode.c reads the fields in the order in which they are written here. */
#include "events/encoding.h"

#include <string.h>

static void put_number(gs_text *out, uint64_t number)
{
    gs_text_append(out, &number, sizeof number);
}

static void put_string(gs_text *out, const char *string)
{
    if (!string) {
        put_number(out, 0);
        return;
    }
    size_t length = strnlen(string, GS_MAX_STRING_BYTES);
    put_number(out, length + 1);
    gs_text_append(out, string, length);
    gs_text_append(out, "", 1);
}

static size_t put_depth(gs_text *out, size_t depth)
{
    size_t kept = depth < GS_MAX_FRAMES ? depth : GS_MAX_FRAMES;
    put_number(out, kept);
    return kept;
}

static void put_source_frame(gs_text *out, const gs_source_frame *frame)
{
    put_string(out, frame->function);
    put_string(out, frame->file);
    put_number(out, frame->line);
    put_number(out, frame->column);
}

static void put_host_stack(gs_text *out, gs_host_stack stack)
{
    size_t depth = put_depth(out, stack.count);
    for (size_t i = 0; i < depth; i++) {
        put_string(out, stack.frames[i].module);
        put_number(out, stack.frames[i].address);
        put_source_frame(out, &stack.frames[i].source);
    }
}

static void put_device_stack(gs_text *out, gs_device_stack stack)
{
    size_t depth = put_depth(out, stack.depth);
    for (size_t i = 0; i < depth; i++)
        put_source_frame(out, &stack.frames[i]);
}

static void put_object(gs_text *out, const gs_event_object *object)
{
    put_number(out, object->has_size);
    put_number(out, object->size_bytes);
    put_number(out, object->base);
    put_string(out, object->name);
    put_number(out, object->argument);
    put_string(out, object->argument_name);
    put_host_stack(out, object->allocated);
    put_host_stack(out, object->freed);
    put_device_stack(out, object->allocated_in_kernel);
    put_device_stack(out, object->freed_in_kernel);
}

static void put_suspects(gs_text *out, const gs_error_event *error)
{
    size_t count = error->suspect_count < GS_MAX_SUSPECTS ? error->suspect_count : GS_MAX_SUSPECTS;
    put_number(out, count);
    for (size_t i = 0; i < count; i++) {
        gs_host_stack stack = error->suspects[i].stack;
        stack.count = stack.count < GS_MAX_SUSPECT_FRAMES ? stack.count : GS_MAX_SUSPECT_FRAMES;
        put_string(out, error->suspects[i].kernel);
        put_host_stack(out, stack);
    }
}

static void put_error(gs_text *out, const gs_error_event *error)
{
    put_number(out, error->kind);
    put_number(out, error->space);
    put_number(out, error->access);
    put_number(out, error->size_bytes);
    put_number(out, error->count);
    put_number(out, error->leaked_bytes);
    put_number(out, error->has_address);
    put_number(out, error->has_offset);
    put_number(out, error->has_object);
    put_number(out, error->has_thread);
    put_number(out, error->address);
    put_number(out, (uint64_t)error->offset);
    put_object(out, &error->object);
    put_number(out, error->has_hit);
    put_object(out, &error->hit);
    put_number(out, (uint64_t)error->hit_offset);
    put_string(out, error->kernel);
    put_string(out, error->call);
    for (size_t axis = 0; axis < 3; axis++) {
        put_number(out, error->block[axis]);
        put_number(out, error->thread[axis]);
    }
    put_device_stack(out, (gs_device_stack){error->device_stack, error->device_depth});
    put_number(out, error->ptx_line);
    put_host_stack(out, error->stack);
    put_string(out, error->source_line);
    put_number(out, error->is_opencl);
    put_number(out, error->in_red_zone);
    put_string(out, error->note);
    put_suspects(out, error);
    put_number(out, error->rank.is_known);
    put_number(out, error->rank.number);
}

static void put_gap(gs_text *out, const gs_gap_event *gap)
{
    put_string(out, gap->subject);
    put_string(out, gap->reason);
    put_string(out, gap->advice);
    put_number(out, gap->way);
    put_number(out, gap->hides_nothing);
}

static void put_traffic(gs_text *out, const gs_traffic_event *traffic)
{
    put_number(out, traffic->is_raw);
    put_number(out, traffic->local_bytes);
    put_number(out, traffic->resident_blocks);
    put_number(out, traffic->length);
    gs_text_append(out, traffic->bytes, traffic->length);
}

static void put_kernel(gs_text *out, const gs_kernel_event *kernel)
{
    put_number(out, kernel->id);
    put_string(out, kernel->kernel);
    put_number(out, kernel->site_count);
    put_number(out, kernel->site);
    put_string(out, kernel->reason);
    put_string(out, kernel->file);
    put_number(out, kernel->line);
}

bool gs_event_encode(const gs_event *event, gs_text *bytes)
{
    put_number(bytes, event->type);
    if (event->type == GS_EVENT_ERROR)
        put_error(bytes, &event->error);
    else if (event->type == GS_EVENT_TRAFFIC)
        put_traffic(bytes, &event->traffic);
    else if (event->type == GS_EVENT_KERNEL)
        put_kernel(bytes, &event->kernel);
    else
        put_gap(bytes, &event->gap);
    return !bytes->failed && bytes->length <= GS_MAX_EVENT_BYTES;
}
