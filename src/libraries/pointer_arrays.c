#include "libraries/pointer_arrays.h"

#include <stdio.h>
#include <string.h>

#include "cuda/allocator/slots.h"
#include "cuda/faults/scans.h"
#include "cuda/guard/library_calls.h"
#include "cuda/objects/serials.h"
#include "cuda/objects/suballocations.h"
#include "libraries/operand_errors.h"

enum { POINTER_BITS = 64, NAME_BYTES = 64 };

/* What travels with a scan. */
typedef struct {
    const char *call;
    gs_operand member;
    gs_axis axes[GS_MAX_MEMBER_AXES];
    uint64_t first_index;
    uint64_t last_object; /* the serial of the newest at the call */
    uint32_t date, call_number;
    gs_stack_id stack;
    bool is_captured;
} request;
_Static_assert(sizeof(request) <= GS_SCAN_NOTE_BYTES, "a scan cannot carry this");

static bool fits(const gs_operand_error *error)
{
    return gs_footprint_fits(error->footprint, error->address, error->object.base, error->object.size_bytes);
}

/* Mappings and registrations can be parts of one array, whose extent may have changed since. */
static bool judge_in_live_object(const request *asked, gs_operand_error *error)
{
    gs_object block = {0};
    if (error->object.serial > asked->last_object || error->object.kind == GS_OBJECT_REGISTERED)
        return true;
    gs_presence presence = gs_suballocations_presence(&error->object, error->address, asked->date, &block);
    if (!block.base)
        return error->object.kind == GS_OBJECT_MAPPED || fits(error);
    error->object = block;
    if (presence == GS_WAS_LIVE)
        return fits(error);
    error->kind = GS_USE_AFTER_FREE;
    gs_suballocations_explain(&(gs_bounds){error->address, block.base, 0}, asked->date, &error->object);
    return asked->is_captured;
}

/* Returns false, and fills in the rest of `error`, if the pointer is surely wrong. */
static bool judge(const request *asked, gs_operand_error *error)
{
    gs_object *object = &error->object;
    if (gs_objects_find(error->address, object))
        return judge_in_live_object(asked, error);
    if (gs_objects_find_freed(error->address, object)) {
        if (object->serial > asked->last_object || (object->kind != GS_OBJECT_TAGGED && !object->is_held))
            return true;
        if (!gs_precedes_launch(object->freed_date, asked->date)) {
            object->freed = 0;
            return asked->is_captured || fits(error);
        }
        error->kind = GS_USE_AFTER_FREE;
        return false;
    }
    /* The rest of a tagged object's slot is its own. */
    if (gs_is_tagged(error->address) && gs_objects_at_or_below(error->address, object) &&
        (object->base ^ error->address) >> (error->address >> GS_CLASS_SHIFT) == 0)
        return object->serial > asked->last_object;
    *object = (gs_object){0};
    error->kind = GS_WILD_ACCESS;
    error->remark = "is null";
    return error->address != 0;
}

static void read_pointers(const void *bytes, uint64_t first_index, const int64_t *pointers, size_t count)
{
    const request *asked = bytes;
    gs_operand member = asked->member;
    member.axes = asked->axes;
    gs_footprint footprint = gs_footprint_of(&member);
    for (size_t i = 0; i < count; i++) {
        gs_operand_error error = {.kind = GS_OUT_OF_BOUNDS,
                                  .access = member.access,
                                  .address = (uint64_t)pointers[i],
                                  .footprint = footprint};
        if (judge(asked, &error))
            continue;
        char name[NAME_BYTES];
        (void)snprintf(name, sizeof name, "%s[%zu]", asked->member.name, asked->first_index + first_index + i);
        member.name = name;
        gs_operand_errors_excuse(&error, asked->call_number, asked->is_captured);
        gs_operand_errors_send(asked->call, asked->stack, &member, &error);
    }
}

void gs_call_touch_each(gs_call *call, const gs_operand *member, int64_t first, const char *count_name, int64_t count)
{
    gs_operand array = {.name = member->name,
                        .address = member->address,
                        .access = GS_ACCESS_READ,
                        .element_bits = POINTER_BITS,
                        .axis_count = 1,
                        .axes = &(gs_axis){first ? NULL : count_name, first + count, NULL, 1}};
    gs_object holder;
    if (!member->element_bits)
        gs_call_touch(call, member);
    if (!gs_footprint_of(member).size_bytes || !gs_call_touch(call, &array))
        return;
    if (array.address % sizeof(uint64_t) || !gs_objects_find(array.address, &holder)) {
        gs_call_skip(call, "its array of pointers is in memory that gpusan does not know");
        return;
    }
    request asked = {.call = call->bound->name,
                     .member = *member,
                     .last_object = gs_objects_last_serial(),
                     .date = gs_next_launch_serial(),
                     .call_number = gs_library_call_number(),
                     .stack = gs_stack_capture(),
                     .is_captured = gs_call_is_captured(call)};
    memcpy(asked.axes, member->axes, member->axis_count * sizeof *member->axes);
    for (int64_t done = 0; done < count; done += GS_SCAN_MOST_WORDS) {
        gs_scan_note note = {.read = read_pointers};
        asked.first_index = (uint64_t)(first + done);
        memcpy(note.bytes, &asked, sizeof asked);
        const char *obstacle =
            gs_scan_fetch(&call->ticket, call->stream, array.address + asked.first_index * sizeof(uint64_t),
                          (uint64_t)(count - done < GS_SCAN_MOST_WORDS ? count - done : GS_SCAN_MOST_WORDS), &note);
        if (obstacle) {
            gs_call_skip(call, obstacle);
            return;
        }
    }
}
