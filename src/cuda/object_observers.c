/* object_observers.c: the parts above objects.h that follow objects as they come and go. */
#include "cuda/objects/suballocations.h"
#include "cuda/recorder/recorder.h"
#include "events/sender.h"

static void record_if_tracing(const gs_object *object, bool has_come)
{
    const gs_settings *settings = gs_sender_settings();
    if (settings && settings->records)
        gs_recorder_note_object(object, has_come);
}

static void forget_suballocations(const gs_object *object, bool has_come)
{
    if (!has_come)
        gs_suballocations_forget_range(object->base, object->size_bytes);
}

gs_object_observer *const gs_object_observers[] = {record_if_tracing, forget_suballocations, NULL};
