#include "cuda/leaks.h"

#include <string.h>

#include "base/map.h"
#include "cuda/notify.h"
#include "events/sender.h"

typedef struct leak {
    gs_object first;
    uint64_t count, bytes;
    struct leak *next;
} leak;

/* These keep memory for themselves until the process ends, and the program cannot free it. */
static const char *const vendor_libraries[] = {
    "libcublas", "libcudnn",    "libcufft", "libcufile", "libcurand", "libcusolver", "libcusparse",
    "libcupti",  "libcutensor", "libnccl",  "libnpp",    "libnvjpeg", "libnvshmem",  "libnvinfer",
};

static bool must_be_freed(const gs_object *object)
{
    switch (object->kind) {
    case GS_OBJECT_TAGGED:
    case GS_OBJECT_PADDED:
    case GS_OBJECT_PITCHED:
    case GS_OBJECT_MANAGED:
    case GS_OBJECT_PINNED:
    case GS_OBJECT_STREAM_ORDERED:
        return !object->is_given_up;
    default:
        return false;
    }
}

static bool file_name_starts(const char *path, const char *prefix)
{
    const char *slash = strrchr(path, '/');
    return strncmp(slash ? slash + 1 : path, prefix, strlen(prefix)) == 0;
}

static bool is_vendors(gs_stack_id id, gs_arena *arena)
{
    gs_host_stack stack = gs_stack_resolve(id, arena);
    size_t caller = 0;
    while (caller < stack.count && file_name_starts(stack.frames[caller].module, "libcudart"))
        caller++;
    for (size_t i = 0; caller < stack.count && i < GS_COUNT_OF(vendor_libraries); i++)
        if (file_name_starts(stack.frames[caller].module, vendor_libraries[i]))
            return true;
    return false;
}

static leak *gather(const struct gs_context *context, gs_arena *arena)
{
    gs_map by_stack = {0};
    leak *leaks = NULL;
    for (gs_object object = {0}; gs_objects_above(object.base, &object);) {
        if (!must_be_freed(&object) || (context && object.context != context))
            continue;
        leak *group = gs_map_get(&by_stack, object.allocated);
        if (!group) {
            group = GS_NEW(arena, leak, 1);
            if (!group || !gs_map_put(&by_stack, object.allocated, group))
                break;
            *group = (leak){.first = object, .next = leaks};
            leaks = group;
        }
        group->count++;
        group->bytes += object.size_bytes;
    }
    gs_map_release(&by_stack);
    return leaks;
}

void gs_leaks_report(const struct gs_context *context)
{
    if (!gs_sender_settings()->leak_check)
        return;
    gs_arena arena = {0};
    for (const leak *group = gather(context, &arena); group; group = group->next) {
        gs_error_event error = {
            .kind = GS_LEAK, .space = GS_SPACE_GLOBAL, .count = group->count, .leaked_bytes = group->bytes};
        if (!is_vendors(group->first.allocated, &arena))
            gs_notify_error(error, &group->first, group->first.allocated);
    }
    gs_arena_release(&arena);
}
