#include "cuda/leaks.h"

#include <string.h>

#include "cuda/objects.h"
#include "events/sender.h"
#include "process/telling.h"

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

static bool is_vendors(gs_host_stack stack)
{
    size_t caller = 0;
    while (caller < stack.count && file_name_starts(stack.frames[caller].module, "libcudart"))
        caller++;
    for (size_t i = 0; caller < stack.count && i < GS_COUNT_OF(vendor_libraries); i++)
        if (file_name_starts(stack.frames[caller].module, vendor_libraries[i]))
            return true;
    return false;
}

void gs_leaks_report(const struct gs_context *context)
{
    if (!gs_sender_settings()->leak_check)
        return;
    gs_leak_list leaks = {0};
    for (gs_object object = {0}; gs_objects_above(object.base, &object);)
        if (must_be_freed(&object) && (!context || object.context == context))
            gs_leak_list_add(&leaks, object.allocated, GS_SPACE_GLOBAL, object.base, object.size_bytes);
    gs_leak_list_tell(&leaks, is_vendors);
}
