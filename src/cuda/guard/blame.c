#include "cuda/guard/blame.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/guard/library_calls.h"
#include "cuda/objects/notify.h"
#include "events/sender.h"
#include "rules/function_names.h"

enum { NOTE_BYTES = 256 };

/* The suspected launches. Launches of one kernel from one call site count once. */
typedef struct {
    const gs_noted_launch *launches[GS_MAX_SUSPECTS];
    size_t count;
    bool has_more, has_left_out, has_several_nodes;
} lineup;

static void line_up(lineup *suspects, const gs_noted_launch *launch)
{
    suspects->has_left_out |= launch->role == GS_ROLE_LEFT_OUT;
    for (size_t i = 0; i < suspects->count; i++)
        if (suspects->launches[i]->kernel == launch->kernel && suspects->launches[i]->stack == launch->stack) {
            suspects->has_several_nodes |= suspects->launches[i]->node_tag != launch->node_tag;
            return;
        }
    if (suspects->count < GS_MAX_SUSPECTS)
        suspects->launches[suspects->count++] = launch;
    else
        suspects->has_more = true;
}

static const char *name_of(const gs_noted_launch *launch)
{
    return launch->kernel ? launch->kernel->name : "an unknown kernel";
}

static void tell_with(gs_error_event error, const gs_object *object, gs_error_stacks stacks, const lineup *suspects)
{
    gs_arena arena = {0};
    gs_suspected_launch listed[GS_MAX_SUSPECTS];
    error.suspects = listed;
    for (size_t i = 0; suspects->count > 1 && i < suspects->count; i++)
        listed[error.suspect_count++] = (gs_suspected_launch){name_of(suspects->launches[i]),
                                                              gs_stack_resolve(suspects->launches[i]->stack, &arena)};
    gs_send_object_error_with(error, object, stacks);
    gs_arena_release(&arena);
}

static void tell(gs_error_event error, const gs_object *object, gs_stack_id stack, const lineup *suspects)
{
    tell_with(error, object, (gs_error_stacks){.erred = stack}, suspects);
}

static const char *doubt_about(const lineup *suspects)
{
    if (suspects->count < 2)
        return NULL;
    if (gs_sender_settings()->waits_for_launches)
        return suspects->has_more ? "these are only the first of the suspects" : NULL;
    return suspects->has_more ? "these are only the first of the suspects; run with --sync to narrow them down"
                              : "run with --sync to narrow the suspects down";
}

static const gs_noted_pointer *pointer_to(const gs_noted_launch *launch, uint64_t base)
{
    for (uint32_t i = 0; i < launch->pointer_count; i++)
        if (launch->pointers[i].base == base)
            return &launch->pointers[i];
    return NULL;
}

static uint64_t end_of(const gs_inquiry *inquiry, uint32_t history)
{
    uint64_t issued = inquiry->histories->all[history].issued.launches;
    return inquiry->ends[history] < issued ? inquiry->ends[history] : issued;
}

static lineup given(const gs_inquiry *inquiry, uint64_t base)
{
    lineup suspects = {0};
    for (uint32_t i = 0; i < inquiry->histories->count; i++) {
        const gs_stream_history *history = &inquiry->histories->all[i];
        for (uint64_t number = gs_stream_history_first_kept(history, history->cleared); number < end_of(inquiry, i);
             number++) {
            const gs_noted_launch *launch = gs_stream_history_launch(history, number);
            if (launch->has_more_pointers || pointer_to(launch, base))
                line_up(&suspects, launch);
        }
    }
    return suspects;
}

/* Lists the launches since the object was last found clean, latest first. Those cleared since then could all belong
 * to any one stream, so each stream is searched back by the full count. */
static lineup since_last_check(const gs_inquiry *inquiry, const gs_zoned *object)
{
    lineup suspects = {0};
    for (uint32_t i = 0; i < inquiry->histories->count; i++) {
        const gs_stream_history *history = &inquiry->histories->all[i];
        uint64_t cleared = inquiry->cleared_launches - object->clean_at;
        uint64_t first = gs_stream_history_first_kept(history, (gs_mark){0});
        for (uint64_t number = end_of(inquiry, i); number > first && (number > history->cleared.launches || cleared);) {
            const gs_noted_launch *launch = gs_stream_history_launch(history, --number);
            cleared -= number < history->cleared.launches && launch->role == GS_ROLE_GUARDED;
            if (launch->role != GS_ROLE_TWIN)
                line_up(&suspects, launch);
        }
    }
    return suspects;
}

static bool has_had_left_out(const gs_stream_histories *histories)
{
    for (uint32_t i = 0; i < histories->count; i++)
        if (histories->all[i].has_had_left_out)
            return true;
    return false;
}

static void report(const gs_inquiry *inquiry, const gs_damaged *found, gs_zone_side side)
{
    const gs_zoned *zoned = found->object;
    gs_damage damage = found->damage[side];
    gs_object object = {.base = zoned->range.base,
                        .size_bytes = zoned->range.size_bytes,
                        .allocated = zoned->allocated,
                        .freed = zoned->freed};
    gs_error_event error = {.kind = zoned->is_trap ? GS_USE_AFTER_FREE : GS_OUT_OF_BOUNDS,
                            .space = GS_SPACE_GLOBAL,
                            .access = GS_ACCESS_WRITE,
                            .size_bytes = damage.end - damage.start,
                            .count = 1,
                            .has_address = true,
                            .address = gs_zone_of(zoned, side).address + damage.start,
                            .in_red_zone = true};
    if (gs_library_calls_explain_damage(error.address, error.address + error.size_bytes))
        return;
    lineup suspects = given(inquiry, object.base);
    bool was_given = suspects.count > 0;
    if (!was_given)
        suspects = since_last_check(inquiry, zoned);
    if (suspects.has_left_out || (!was_given && suspects.count != 1 && has_had_left_out(inquiry->histories)))
        return;
    if (!was_given && suspects.count != 1) {
        error.kernel = "an unknown kernel";
        error.note = "no recent launch had the object among its arguments; run with --sync to name the kernel";
        tell(error, &object, 0, &suspects);
        return;
    }
    const gs_noted_launch *first = suspects.launches[0];
    const gs_noted_pointer *pointer = pointer_to(first, object.base);
    error.kernel = name_of(first);
    error.object.argument = pointer ? pointer->argument : 0;
    error.note = doubt_about(&suspects);
    if (!error.note && !pointer && !first->has_more_pointers)
        error.note = "the object is not among its arguments: it read the pointer from memory, or strayed from another";
    if (!error.note && gs_sender_settings()->skip_host_calls)
        error.note = "or else a copy or a fill did it, which --check-host-calls=no allows";
    tell(error, &object, first->stack, &suspects);
}

/* Allows some leeway, because a write that stores the pattern's own byte at the edge leaves no trace. */
static bool reaches_far_edge(const gs_damaged *found, gs_zone_side side)
{
    enum { LEEWAY_BYTES = 16 };
    gs_damage damage = found->damage[side];
    return damage.end && (side == GS_BEFORE ? damage.start < LEEWAY_BYTES
                                            : damage.end + LEEWAY_BYTES > gs_zone_of(found->object, side).size_bytes);
}

static bool find_breach(const gs_inquiry *inquiry, const gs_damaged *found, size_t count, gs_zone_side side)
{
    for (size_t i = 0; i < count; i++) {
        const gs_placement *place = &found[i].object->placement;
        if (reaches_far_edge(&found[i], side) && !found[i].damage[!side].end && given(inquiry, place->base).count) {
            *inquiry->latest_breach = (gs_breach){place->mapping->block, place->base - place->mapping->address, side,
                                                  inquiry->cleared_launches};
            return true;
        }
    }
    return false;
}

static bool lies_behind(const gs_damaged *found, const gs_breach *breach)
{
    const gs_zoned *object = found->object;
    uint64_t offset = object->range.base - object->placement.mapping->address;
    gs_zone_side facing = !breach->side;
    return object->placement.mapping->block == breach->page && object->clean_at <= breach->cleared_launches &&
           (found->damage[facing].end || !gs_zone_of(object, facing).size_bytes) &&
           (breach->side == GS_AFTER ? offset > breach->offset : offset < breach->offset);
}

void gs_blame_damage(const gs_inquiry *inquiry, const gs_damaged *found, size_t count)
{
    gs_library_calls_catch_up();
    if (!find_breach(inquiry, found, count, GS_AFTER))
        find_breach(inquiry, found, count, GS_BEFORE);
    for (size_t i = 0; i < count; i++) {
        if (lies_behind(&found[i], inquiry->latest_breach))
            continue;
        for (gs_zone_side side = 0; side < GS_ZONE_SIDES; side++)
            if (found[i].damage[side].end)
                report(inquiry, &found[i], side);
    }
}

typedef struct {
    bool is_unproved, lacks_mark;
    bool is_reported;  /* it is of a library's call whose arguments were wrong */
    uint32_t node_tag; /* with the kernel, or 0 */
    const char *kernel;
    const char *function; /* that the kernel is, or NULL */
} description;

static bool is_function(const gs_noted_launch *launch, const char *function)
{
    char *kernel = gs_demangle(name_of(launch));
    gs_identifier own = gs_function_identifier(kernel ? kernel : "");
    gs_identifier wanted = gs_function_identifier(function);
    bool is_same = own.length == wanted.length && memcmp(own.start, wanted.start, own.length) == 0;
    free(kernel);
    return is_same;
}

static bool fits(const gs_noted_launch *launch, description wanted)
{
    return (!wanted.is_unproved || !launch->is_proved) && (!wanted.lacks_mark || !launch->marks_aborts) &&
           (!wanted.is_reported || gs_library_calls_explain_fault(launch->library_call, launch->is_in_graph)) &&
           (!wanted.node_tag || (launch->node_tag == wanted.node_tag && strcmp(name_of(launch), wanted.kernel) == 0)) &&
           (!wanted.function || is_function(launch, wanted.function));
}

static bool is_reached(gs_beacon beacon)
{
    return (int32_t)(__atomic_load_n(beacon.word, __ATOMIC_ACQUIRE) - beacon.number) >= 0;
}

static uint64_t first_unfinished(const gs_stream_history *history)
{
    uint64_t first = gs_stream_history_first_kept(history, history->finished);
    for (uint64_t number = first; number < history->issued.launches; number++) {
        gs_beacon beacon = gs_stream_history_launch(history, number)->beacon;
        first = beacon.word && is_reached(beacon) ? number : first;
    }
    return first;
}

/* If a check or a beacon is queued in a stream and has not answered, the launches behind it there have not started. */
static lineup in_flight(const gs_stream_histories *histories, description wanted)
{
    lineup suspects = {0};
    for (uint32_t i = 0; i < histories->count; i++) {
        const gs_stream_history *history = &histories->all[i];
        bool is_ordered = !gs_stream_history_is_shared(histories, history);
        uint64_t first =
            is_ordered ? first_unfinished(history) : gs_stream_history_first_kept(history, history->finished);
        for (uint64_t number = first; number < history->issued.launches; number++) {
            const gs_noted_launch *launch = gs_stream_history_launch(history, number);
            if ((launch->follows_check || (launch->beacon.word && is_ordered)) && number > first)
                break;
            if (fits(launch, wanted))
                line_up(&suspects, launch);
        }
    }
    return suspects;
}

static const gs_noted_pointer *freed_pointer_of(const gs_noted_launch *launch)
{
    const gs_noted_pointer *best = NULL;
    for (uint32_t i = 0; i < launch->pointer_count; i++) {
        const gs_noted_pointer *pointer = &launch->pointers[i];
        if (pointer->is_freed && (!best || pointer->is_whole > best->is_whole) && !gs_driver_knows(pointer->base))
            best = pointer;
    }
    return best;
}

static void report_fault(const gs_stream_histories *histories, gs_error_event error)
{
    lineup suspects = in_flight(histories, (description){.is_unproved = true});
    error.note = doubt_about(&suspects);
    if (suspects.count != 1) {
        tell(error, NULL, gs_stack_capture(), &suspects);
        return;
    }
    const gs_noted_launch *culprit = suspects.launches[0];
    const gs_noted_pointer *pointer = error.kind == GS_WILD_ACCESS ? freed_pointer_of(culprit) : NULL;
    gs_object freed;
    char note[NOTE_BYTES];
    bool has_freed = pointer && gs_objects_find_freed(pointer->base, &freed);
    bool is_stale = has_freed && pointer->is_whole;
    (void)snprintf(note, sizeof note, "the GPU faulted, and gave no address%s%s",
                   is_stale    ? "; this argument points to memory that is no longer mapped"
                   : has_freed ? "; a struct among the arguments seems to hold a pointer to freed memory"
                   : gs_sender_settings()->guard_pages ? "; an access beyond an object faults under --guard-pages"
                                                       : "",
                   culprit->is_in_graph ? "; the kernel is a node of a graph" : "");
    error.kernel = name_of(culprit);
    error.note = note;
    if (is_stale) {
        error.kind = GS_USE_AFTER_FREE;
        error.space = GS_SPACE_GLOBAL;
        error.object.argument = pointer->argument;
    }
    tell(error, is_stale ? &freed : NULL, culprit->stack, &suspects);
}

uint64_t gs_blame_fault(const gs_stream_histories *histories, gs_error_event error)
{
    uint64_t count = 0;
    gs_library_calls_catch_up();
    if (!in_flight(histories, (description){.is_reported = true}).count)
        report_fault(histories, error);
    for (uint32_t i = 0; i < histories->count; i++)
        count += histories->all[i].issued.guarded - histories->all[i].finished.guarded;
    return count;
}

/* A node's mark has the graph's first launch, which need not be the one that failed. */
static void report_marked(const gs_stream_histories *histories, gs_error_event error, const gs_mark_launch *mark)
{
    lineup replays = {0};
    gs_error_stacks stacks = {.erred = mark->launch_tag, .captured = gs_capture_of(mark->node_tag)};
    if (mark->node_tag) {
        replays = in_flight(histories, (description){.node_tag = mark->node_tag, .kernel = error.kernel});
        error.note = replays.count > 1  ? doubt_about(&replays)
                     : !stacks.captured ? "the kernel is a node of a graph"
                                        : NULL;
    }
    if (replays.count)
        stacks.erred = replays.count == 1 ? replays.launches[0]->stack : 0;
    tell_with(error, NULL, stacks, &replays);
}

static const char *common_name(const lineup *suspects)
{
    for (size_t i = 1; i < suspects->count; i++)
        if (suspects->launches[i]->kernel != suspects->launches[0]->kernel)
            return NULL;
    return suspects->count && !suspects->has_more ? name_of(suspects->launches[0]) : NULL;
}

bool gs_blame_abort(const gs_stream_histories *histories, gs_error_event error, const gs_mark_launch *mark,
                    bool may_lack_launches)
{
    if (mark) {
        report_marked(histories, error, mark);
        return true;
    }
    /* An assertion in a kernel's own body can be in no other kernel. */
    lineup suspects =
        in_flight(histories, (description){.lacks_mark = true, .function = error.assertion.place.function});
    if (!suspects.count)
        suspects = in_flight(histories, (description){.lacks_mark = true});
    if (error.is_trap && !suspects.count && !may_lack_launches)
        return false;
    const gs_noted_launch *culprit = suspects.count == 1 ? suspects.launches[0] : NULL;
    const char *doubt = may_lack_launches
                            ? "it may also be of a launch that gpusan could not record, as in a green context"
                            : doubt_about(&suspects);
    char note[NOTE_BYTES];
    (void)snprintf(note, sizeof note, "%s%s%s",
                   error.is_trap ? "the driver says only that a launch failed, as it does after a trap" : "",
                   error.is_trap && doubt ? "; " : "", doubt ? doubt : "");
    error.note = *note ? note : NULL;
    error.kernel = common_name(&suspects) ? common_name(&suspects) : "an unknown kernel";
    gs_error_stacks stacks = {0};
    if (culprit)
        stacks = (gs_error_stacks){.erred = culprit->stack,
                                   .captured = suspects.has_several_nodes ? 0 : gs_capture_of(culprit->node_tag)};
    tell_with(error, NULL, stacks, &suspects);
    return true;
}
