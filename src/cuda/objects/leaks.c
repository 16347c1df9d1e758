#include "cuda/objects/leaks.h"

#include "cuda/driver/vendors.h"
#include "cuda/objects/objects.h"
#include "events/sender.h"
#include "runtime/send_error.h"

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

void gs_leaks_report(const struct gs_context *context)
{
    if (!gs_sender_settings()->leak_check)
        return;
    gs_leak_list leaks = {0};
    for (gs_object object = {0}; gs_objects_above(object.base, &object);)
        if (must_be_freed(&object) && (!context || object.context == context))
            gs_leak_list_add(&leaks, object.allocated, GS_SPACE_GLOBAL, object.base, object.size_bytes);
    /* NVIDIA's libraries keep memory for themselves until the process ends. */
    gs_leak_list_send(&leaks, gs_is_vendors_call);
}
