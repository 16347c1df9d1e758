#include "cuda/faults/race_report.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/faults/findings.h"
#include "cuda/objects/notify.h"
#include "cuda/objects/serials.h"

enum { REMEMBERED_RACES = 1024 };

static size_t text_bytes(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *copy_text(char **room, const char *text)
{
    const char *copy = text ? memcpy(*room, text, text_bytes(text)) : NULL;
    *room += text_bytes(text);
    return copy;
}

gs_error_event *gs_access_copy(const gs_error_event *error)
{
    const gs_source_frame *stack = error->device_stack;
    size_t size_bytes = sizeof *error + text_bytes(error->kernel);
    for (size_t i = 0; i < error->device_depth; i++)
        size_bytes += sizeof *stack + text_bytes(stack[i].function) + text_bytes(stack[i].file);
    gs_error_event *copy = malloc(size_bytes);
    if (!copy)
        return NULL;
    gs_source_frame *frames = (gs_source_frame *)(copy + 1);
    char *room = (char *)(frames + error->device_depth);
    *copy = *error;
    copy->kernel = copy_text(&room, error->kernel);
    copy->object.name = NULL;
    copy->device_stack = frames;
    for (size_t i = 0; i < error->device_depth; i++) {
        frames[i] = stack[i];
        frames[i].function = copy_text(&room, stack[i].function);
        frames[i].file = copy_text(&room, stack[i].file);
    }
    return copy;
}

gs_error_event *gs_kernel_access_make(const char *kernel, const gs_plan *plan, size_t input,
                                      const gs_access_place *place)
{
    gs_fault fault;
    gs_error_event error = {.access = place->access, .count = 1, .ptx_line = place->ptx_line};
    if (gs_plan_describe_access(plan, input, place, &fault))
        error = gs_finding_of(&fault, gs_last_launch_serial()).error;
    error.kernel = kernel;
    return gs_access_copy(&error);
}

void gs_race_send(const gs_race *race, gs_error_event access)
{
    static _Atomic uint64_t sent[REMEMBERED_RACES];
    if (race->id && atomic_exchange(&sent[race->id / 2 % REMEMBERED_RACES], race->id) == race->id)
        return;
    access.kind = GS_USE_AFTER_FREE;
    access.space = GS_SPACE_GLOBAL;
    access.note = race->note;
    const gs_reuse *reuse = &race->reuse;
    access.reuse = (gs_event_reuse){.base = reuse->block.base,
                                    .size_bytes = reuse->block.size_bytes,
                                    .stream = (uintptr_t)reuse->stream,
                                    .earlier_stream = (uintptr_t)reuse->earlier_stream};
    gs_send_object_error_with(access, &race->object,
                              (gs_error_stacks){.erred = race->used,
                                                .captured = race->captured,
                                                .reallocated = reuse->block.allocated,
                                                .reused = reuse->used});
}
