#include "opencl/objects/notify.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "runtime/send_error.h"

enum { REMEMBERED_GAPS = 4096, OUTERMOST_BYTES = 16 };

/* Where no way is given, the launch is unchecked. */
static const gs_gap_event gaps[] = {
    [GS_CL_GAP_UNKNOWN_KERNEL] = {.reason = "gpusan had no room to keep track of the launch"},
    [GS_CL_GAP_IMAGE] = {.reason = "it uses an image, which cannot have red zones; its buffers are still guarded"},
    [GS_CL_GAP_NO_ZONES] = {.reason = "it uses a buffer that red zones could not be added to"},
    [GS_CL_GAP_FOREIGN] = {.reason = "it uses memory from the system, an extension or another API"},
    [GS_CL_GAP_MAPPED] = {.reason = "it uses a buffer that is still mapped", .advice = "unmap it before the launch"},
    [GS_CL_GAP_ROAMED] = {.reason = "it uses a buffer that several devices share"},
    [GS_CL_GAP_ALIASED] = {.reason = "it writes to a sub-buffer or host-pointer buffer that overlaps another argument"},
    [GS_CL_GAP_CONCURRENT] = {.reason = "it writes to a sub-buffer or host-pointer buffer that another launch may be "
                                        "using at the same time"},
    [GS_CL_GAP_OVERLAP] = {.reason = "it may have run while the host refilled red zones for another launch"},
    [GS_CL_GAP_TOO_LARGE] = {.reason = "it writes to a sub-buffer or host-pointer buffer that is too large to copy "
                                       "between red zones for every launch",
                             .advice = "declare pointers const where the kernel only reads"},
    [GS_CL_GAP_FREED] = {.reason = "it was given a pointer to freed SVM, and only writes through that are seen"},
    [GS_CL_GAP_ZONES_LOST] =
        {.reason = "both red zones of an object were wholly changed, perhaps by the driver when it moved the object"},
    [GS_CL_GAP_FORKED] = {.reason = "it was launched in a child that was forked while its parent was using OpenCL"},
    [GS_CL_GAP_NATIVE] = {.reason = "it is a native kernel"},
    [GS_CL_GAP_COMMAND_BUFFER] = {.reason =
                                      "it is a command buffer; an overflow there may be blamed on a later launch"},
    [GS_CL_GAP_NO_SOURCE] = {.reason = "gpusan has no source for its program", .way = GS_WAY_GUARDED},
    [GS_CL_GAP_CHECKED_REFUSED] =
        {.reason = "its checked form cannot take this launch's arguments, work-group size or device",
         .way = GS_WAY_GUARDED},
    [GS_CL_GAP_LOST_POINTER] = {.reason =
                                    "it has a pointer that gpusan cannot follow, such as one that is kept in a struct",
                                .way = GS_WAY_CHECKED},
    [GS_CL_GAP_UNKNOWN_SIZE] = {.reason = "it is given memory whose size gpusan does not know", .way = GS_WAY_CHECKED},
    [GS_CL_GAP_REPORT_FULL] = {.reason =
                                   "one queue's kernels have more than 92 faulty places, and the others are not shown",
                               .way = GS_WAY_CHECKED},
    [GS_CL_GAP_DOUBT] = {.reason =
                             "a pointer was used outside the object that it points into, and gpusan could not tell "
                             "whether the program meant that",
                         .way = GS_WAY_CHECKED},
    [GS_CL_GAP_NO_BOUNCE] =
        {.reason = "it writes to a sub-buffer or host-pointer buffer, whose neighbours leave no room for red zones",
         .advice = "--mode=guard runs it on a padded copy"},
    [GS_CL_GAP_GROUP_SIZE] =
        {.reason =
             "it can tell the size of its work-groups, which the driver may choose differently for its checked form",
         .advice = "give the launch a work-group size",
         .way = GS_WAY_GUARDED},
    [GS_CL_GAP_POLLS] =
        {.reason = "its work-groups may wait for others, and fewer of its checked form may fit on the device at once",
         .way = GS_WAY_GUARDED},
    [GS_CL_GAP_AWAITED] =
        {.reason = "a kernel that polls may wait for it, and its checked form could not start until that ends",
         .way = GS_WAY_GUARDED},
    [GS_CL_GAP_FAST_MATH] = {.reason = "it was built with fast math, under which checks could change its rounding",
                             .advice = "build it without -cl-fast-relaxed-math and -cl-unsafe-math-optimizations",
                             .way = GS_WAY_GUARDED},
};

static void notify_once(gs_gap_event gap, uint64_t reason_key, const gs_cl_signature *kernel)
{
    static _Atomic uint64_t sent[REMEMBERED_GAPS];
    uint64_t key = gs_hash_word(gs_hash_word(gs_cl_key(kernel)) + reason_key);
    _Atomic uint64_t *place = &sent[key % REMEMBERED_GAPS];
    if (*place == key || atomic_exchange(place, key) == key)
        return;
    gap.subject = kernel ? kernel->name : NULL;
    gs_send_gap(gap);
}

void gs_cl_send_gap(gs_cl_gap gap, const gs_cl_signature *kernel)
{
    gs_gap_event event = gaps[gap];
    event.way = event.way ? event.way : GS_WAY_UNCHECKED;
    notify_once(event, gap, kernel);
}

void gs_cl_send_own_gap(gs_gap_event gap, const gs_cl_signature *kernel)
{
    notify_once(gap, gs_hash_bytes(gap.reason, strlen(gap.reason)), kernel);
}

void gs_cl_send_error(gs_error_event error, const gs_cl_object *object, gs_stack_id stack)
{
    gs_error_stacks stacks = {.erred = stack};
    error.count = 1;
    error.is_opencl = true;
    error.space = object && object->kind == GS_CL_IMAGE ? GS_SPACE_IMAGE : GS_SPACE_GLOBAL;
    if (object) {
        error.has_object = error.object.has_size = true;
        error.object.size_bytes = object->size_bytes;
        stacks.allocated = object->allocated;
        gs_cl_lock();
        stacks.freed = error.kind == GS_OUT_OF_BOUNDS ? 0 : object->freed;
        gs_cl_unlock();
    }
    if (object && object->kind == GS_CL_SVM) {
        error.object.base = object->address;
        error.has_address = error.has_offset;
        error.address = object->address + error.offset;
    }
    gs_send_error(error, stacks);
}

static gs_cl_parameter parameter_of(const gs_cl_suspect *suspect, uint32_t argument)
{
    bool exists = argument && argument <= suspect->kernel->parameter_count;
    return exists ? suspect->kernel->parameters[argument - 1] : (gs_cl_parameter){0};
}

void gs_cl_send_launch(gs_error_event error, const gs_cl_object *object, const gs_cl_suspect *suspect)
{
    if (suspect->stack == GS_CL_LEFT_OUT)
        return;
    gs_cl_parameter first = parameter_of(suspect, suspect->argument);
    gs_cl_parameter second = parameter_of(suspect, suspect->second_argument);
    error.kernel = suspect->kernel->name;
    error.object.argument = suspect->argument;
    error.object.argument_name = first.name;
    if (error.access == GS_ACCESS_WRITE && first.is_atomic && (!suspect->second_argument || second.is_atomic))
        error.access = GS_ACCESS_ATOMIC;

    gs_text note = {0};
    if (suspect->second_argument)
        gs_text_printf(&note, "the object was also passed as argument %u", suspect->second_argument);
    if (second.name)
        gs_text_printf(&note, " (%s)", second.name);
    if (suspect->has_many_rivals)
        gs_text_printf(&note, "%sother launches that had the object may have done it instead", note.length ? "; " : "");
    else if (suspect->rival)
        gs_text_printf(&note, "%sa launch of %s may have used the object at the same time", note.length ? "; " : "",
                       suspect->rival->name);
    error.note = note.failed ? NULL : note.bytes;
    gs_cl_send_error(error, object, suspect->stack);
    gs_text_release(&note);
}

static bool look_unfilled(const gs_cl_object *object, const gs_damage damage[GS_SIDES])
{
    if (object->zones.is_visible || !damage[GS_FRONT].end || damage[GS_FRONT].start >= OUTERMOST_BYTES ||
        damage[GS_REAR].end <= GS_ZONE_BYTES - OUTERMOST_BYTES)
        return false;
    gs_cl_lock();
    bool was_moved = object->was_moved;
    gs_cl_unlock();
    return was_moved || gs_cl_has_cancelled_commands();
}

bool gs_cl_send_damage(const gs_cl_object *object, const gs_damage damage[GS_SIDES], const gs_cl_suspect *suspect,
                       const char *finder)
{
    if (look_unfilled(object, damage)) {
        gs_cl_send_gap(GS_CL_GAP_ZONES_LOST, suspect ? suspect->kernel : NULL);
        return false;
    }
    for (int side = 0; side < GS_SIDES; side++) {
        if (!damage[side].end)
            continue;
        int64_t zone_offset = side == GS_FRONT ? -GS_ZONE_BYTES : (int64_t)object->size_bytes;
        gs_error_event error = {.kind = GS_OUT_OF_BOUNDS,
                                .access = GS_ACCESS_WRITE,
                                .size_bytes = damage[side].end - damage[side].start,
                                .has_offset = true,
                                .offset = zone_offset + (int64_t)damage[side].start,
                                .in_red_zone = true};
        if (suspect) {
            gs_cl_send_launch(error, object, suspect);
        } else {
            error.call = finder;
            error.note = "this call only found it: the host wrote it, or a kernel that was not given the object";
            gs_cl_send_error(error, object, gs_stack_capture_short());
        }
    }
    return true;
}
