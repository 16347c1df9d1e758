/* The reverse of encode.c. The bytes come from a program that may have corrupted them, so nothing is trusted. */
#include "events/encoding.h"

#include <string.h>

/* Once `failed` is set, every read yields zero or NULL. */
typedef struct {
    const char *next;
    size_t left;
    bool failed;
} reader;

static const char *take(reader *in, size_t length)
{
    in->failed |= length > in->left;
    if (in->failed)
        return NULL;
    in->next += length;
    in->left -= length;
    return in->next - length;
}

static uint64_t get_number(reader *in, uint64_t highest)
{
    uint64_t number = 0;
    const char *bytes = take(in, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    in->failed |= number > highest;
    return in->failed ? 0 : number;
}

static uint64_t get_u64(reader *in)
{
    return get_number(in, UINT64_MAX);
}

static uint32_t get_u32(reader *in)
{
    return (uint32_t)get_number(in, UINT32_MAX);
}

static bool get_flag(reader *in)
{
    return get_number(in, 1) != 0;
}

static const char *get_string(reader *in)
{
    size_t size = get_number(in, GS_MAX_STRING_BYTES + 1);
    const char *string = size ? take(in, size) : NULL;
    in->failed |= string && strnlen(string, size) != size - 1;
    return in->failed ? NULL : string;
}

static void get_source_frame(reader *in, gs_source_frame *frame)
{
    frame->function = get_string(in);
    frame->file = get_string(in);
    frame->line = get_u32(in);
    frame->column = get_u32(in);
}

static gs_host_stack get_host_stack(reader *in, gs_host_frame *frames, size_t limit)
{
    size_t depth = get_number(in, limit);
    for (size_t i = 0; i < depth; i++) {
        frames[i].module = get_string(in);
        frames[i].address = get_u64(in);
        get_source_frame(in, &frames[i].source);
    }
    return (gs_host_stack){.frames = frames, .count = depth};
}

static size_t get_device_stack(reader *in, gs_source_frame *frames)
{
    size_t depth = get_number(in, GS_MAX_FRAMES);
    for (size_t i = 0; i < depth; i++)
        get_source_frame(in, &frames[i]);
    return depth;
}

static void get_object(reader *in, gs_event_object *object, gs_object_frames *frames)
{
    object->has_size = get_flag(in);
    object->size_bytes = get_u64(in);
    object->base = get_u64(in);
    object->name = get_string(in);
    object->argument = get_u32(in);
    object->argument_name = get_string(in);
    object->allocated = get_host_stack(in, frames->allocated, GS_MAX_FRAMES);
    object->freed = get_host_stack(in, frames->freed, GS_MAX_FRAMES);
    object->allocated_in_kernel =
        (gs_device_stack){frames->allocated_in_kernel, get_device_stack(in, frames->allocated_in_kernel)};
    object->freed_in_kernel = (gs_device_stack){frames->freed_in_kernel, get_device_stack(in, frames->freed_in_kernel)};
}

static void get_suspects(reader *in, gs_decoded_event *decoded)
{
    gs_error_event *error = &decoded->event.error;
    error->suspects = decoded->suspects;
    error->suspect_count = get_number(in, GS_MAX_SUSPECTS);
    for (size_t i = 0; i < error->suspect_count; i++) {
        decoded->suspects[i].kernel = get_string(in);
        decoded->suspects[i].stack = get_host_stack(in, decoded->suspect_stacks[i], GS_MAX_SUSPECT_FRAMES);
    }
}

static void get_error(reader *in, gs_decoded_event *decoded)
{
    gs_error_event *error = &decoded->event.error;
    error->kind = (gs_error_kind)get_number(in, GS_ERROR_KIND_COUNT - 1);
    error->space = (gs_space)get_number(in, GS_SPACE_IMAGE);
    error->access = (gs_access)get_number(in, GS_ACCESS_ATOMIC);
    error->size_bytes = get_u64(in);
    error->count = get_u64(in);
    error->leaked_bytes = get_u64(in);
    error->has_address = get_flag(in);
    error->has_offset = get_flag(in);
    error->has_object = get_flag(in);
    error->has_thread = get_flag(in);
    error->address = get_u64(in);
    error->offset = (int64_t)get_u64(in);
    get_object(in, &error->object, &decoded->object_frames);
    error->has_hit = get_flag(in);
    get_object(in, &error->hit, &decoded->hit_frames);
    error->hit_offset = (int64_t)get_u64(in);
    error->kernel = get_string(in);
    error->call = get_string(in);
    for (size_t axis = 0; axis < 3; axis++) {
        error->block[axis] = get_u32(in);
        error->thread[axis] = get_u32(in);
    }
    error->device_stack = decoded->device_stack;
    error->device_depth = get_device_stack(in, decoded->device_stack);
    error->ptx_line = get_u32(in);
    error->stack = get_host_stack(in, decoded->stack, GS_MAX_FRAMES);
    error->source_line = get_string(in);
    error->is_opencl = get_flag(in);
    error->in_red_zone = get_flag(in);
    error->note = get_string(in);
    get_suspects(in, decoded);
    error->rank.is_known = get_flag(in);
    error->rank.number = get_u32(in);
}

static void get_gap(reader *in, gs_gap_event *gap)
{
    gap->subject = get_string(in);
    gap->reason = get_string(in);
    gap->advice = get_string(in);
    gap->way = (gs_way)get_number(in, GS_WAY_COUNT - 1);
    gap->hides_nothing = get_flag(in);
    in->failed |= !gap->reason;
}

static void get_traffic(reader *in, gs_traffic_event *traffic)
{
    traffic->is_raw = get_flag(in);
    traffic->local_bytes = get_u32(in);
    traffic->resident_blocks = get_u32(in);
    traffic->length = get_number(in, GS_MAX_EVENT_BYTES);
    traffic->bytes = take(in, traffic->length);
}

static void get_kernel(reader *in, gs_kernel_event *kernel)
{
    *kernel = (gs_kernel_event){.id = get_u64(in)};
    kernel->kernel = get_string(in);
    kernel->site_count = get_u32(in);
    kernel->site = get_u32(in);
    kernel->reason = get_string(in);
    kernel->file = get_string(in);
    kernel->line = get_u32(in);
}

bool gs_event_decode(const void *bytes, size_t length, gs_decoded_event *decoded)
{
    reader in = {.next = bytes, .left = length};
    decoded->event = (gs_event){.type = (gs_event_type)get_number(&in, GS_EVENT_KERNEL)};
    if (decoded->event.type == GS_EVENT_ERROR)
        get_error(&in, decoded);
    else if (decoded->event.type == GS_EVENT_TRAFFIC)
        get_traffic(&in, &decoded->event.traffic);
    else if (decoded->event.type == GS_EVENT_KERNEL)
        get_kernel(&in, &decoded->event.kernel);
    else
        get_gap(&in, &decoded->event.gap);
    return !in.failed && in.left == 0;
}
