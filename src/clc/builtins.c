#include "clc/builtins.h"

#include <stdlib.h>

#include "clc/checks.h"
#include "clc/images.h"

bool gs_measure_transfer(const gs_clc_node *call, const char *name, gs_clc_transfer *transfer)
{
    size_t arguments = gs_starts_with(name, "vload") ? 2 : gs_starts_with(name, "vstore") ? 3 : 0;
    if (call->children.count != arguments + 1 || !gs_last(call)->is_pointer)
        return false;
    const char *digits = name + strcspn(name, "0123456789");
    long lanes = *digits ? strtol(digits, NULL, 10) : 1;
    long stride = lanes == 3 && strstr(name, "a_half") ? 4 : lanes;
    long long lane_bytes = gs_clang.Type_getSizeOf(gs_pointee(gs_last(call)));
    *transfer = (gs_clc_transfer){lanes * lane_bytes, stride * lane_bytes};
    return true;
}

static bool check_vector_transfer(gs_clc_function *function, gs_clc_node *call, const char *name)
{
    gs_clc_transfer transfer;
    if (!gs_measure_transfer(call, name, &transfer))
        return false;
    gs_check_reach(function, call,
                   (gs_reach){.pointer = gs_last(call),
                              .index = call->children.items[call->children.count - 2],
                              .bytes = GS_CLC_FORMAT("%lld", transfer.bytes),
                              .stride_bytes = GS_CLC_FORMAT("%lld", transfer.stride_bytes),
                              .access = gs_starts_with(name, "vload") ? GS_ACCESS_READ : GS_ACCESS_WRITE});
    return true;
}

static bool check_pointers(gs_clc_function *function, gs_clc_node *call, gs_access first, gs_access others)
{
    for (size_t i = 1; i < call->children.count; i++) {
        gs_clc_node *argument = call->children.items[i];
        if (argument->is_pointer)
            gs_check_reach(function, call,
                           (gs_reach){.pointer = argument,
                                      .bytes = gs_pointee_bytes(argument),
                                      .access = i == 1 ? first : others});
    }
    return true;
}

static bool check_atomic(gs_clc_function *function, gs_clc_node *call, const char *name)
{
    return check_pointers(function, call, strcmp(name, "atomic_init") == 0 ? GS_ACCESS_WRITE : GS_ACCESS_ATOMIC,
                          GS_ACCESS_READ);
}

static bool check_second_result(gs_clc_function *function, gs_clc_node *call, const char *name)
{
    (void)name;
    return check_pointers(function, call, GS_ACCESS_WRITE, GS_ACCESS_WRITE);
}

/* In items, between those that one end of a copy touches. */
static const char *stride_of_end(const gs_clc_node *pointer, bool is_strided)
{
    return is_strided && gs_pointee_space(pointer) == GS_IN_GLOBAL ? "gpusan_stride" : "1";
}

static const char *items_of_end(gs_clc_function *function, const gs_clc_node *call, gs_clc_node *argument,
                                const char *stride, gs_access access)
{
    const char *name = access == GS_ACCESS_WRITE ? "gpusan_to" : "gpusan_from";
    gs_target target = {.node = gs_unconverted(argument), .moved = argument->moved_value};
    return GS_CLC_FORMAT("gpusan_items((size_t)%s, gpusan_count, %s, sizeof *%s, %s)", name, stride, name,
                         gs_check_arguments(function, target, call, access));
}

/* Every work-item of the group has the same arguments, so they all agree on which items to copy. */
static bool check_group_copy(gs_clc_function *function, gs_clc_node *call, const char *name)
{
    bool is_strided = strstr(name, "strided") != NULL;
    gs_clc_node **arguments = call->children.items + 1;
    size_t last = is_strided ? 4 : 3;
    if (call->children.count != last + 2 || !arguments[0]->is_pointer || !arguments[1]->is_pointer)
        return false;
    gs_clc_node *to = gs_unconverted(arguments[0]);
    gs_clc_node *from = gs_unconverted(arguments[1]);
    const char *leads[] = {GS_CLC_FORMAT("({ %s gpusan_to = ", gs_type_of_pointer(to)),
                           GS_CLC_FORMAT("; %s gpusan_from = ", gs_type_of_pointer(from)),
                           "; size_t gpusan_count = ", "; size_t gpusan_stride = "};
    gs_edits *edits = &function->unit->edits;
    for (size_t i = 0; i < last; i++)
        gs_edit_replace(edits, call, i ? arguments[i - 1]->end : call->start, arguments[i]->start, leads[i]);
    const char *to_stride = stride_of_end(to, is_strided);
    const char *from_stride = stride_of_end(from, is_strided);
    const char *to_items = items_of_end(function, call, arguments[0], to_stride, GS_ACCESS_WRITE);
    const char *from_items = items_of_end(function, call, arguments[1], from_stride, GS_ACCESS_READ);
    gs_edit_replace(
        edits, call, arguments[last - 1]->end, arguments[last]->start,
        GS_CLC_FORMAT("; ulong2 gpusan_kept = gpusan_common_items(%s, %s); %s(gpusan_to + gpusan_kept.x * %s, "
                      "gpusan_from + gpusan_kept.x * %s, (size_t)gpusan_kept.y, %s",
                      to_items, from_items, name, to_stride, from_stride, is_strided ? "gpusan_stride, " : ""));
    gs_edit_replace(edits, call, call->end - 1, call->end, "); })");
    return true;
}

static bool leave(gs_clc_function *function, gs_clc_node *call, const char *name)
{
    (void)function;
    (void)call;
    (void)name;
    return true;
}

static const struct {
    const char *prefix;
    bool (*check)(gs_clc_function *function, gs_clc_node *call, const char *name);
} families[] = {
    {"vload", check_vector_transfer},
    {"vstore", check_vector_transfer},
    {"atomic_", check_atomic},
    {"atom_", check_atomic},
    {"async_work_group_copy", check_group_copy},
    {"async_work_group_strided_copy", check_group_copy},
    {"read_image", gs_check_image_call},
    {"write_image", gs_check_image_call},
    {"fract", check_second_result},
    {"frexp", check_second_result},
    {"lgamma_r", check_second_result},
    {"modf", check_second_result},
    {"remquo", check_second_result},
    {"sincos", check_second_result},
    {"as_", leave},
    {"get_image_", leave},
    {"get_fence", leave},
    {"prefetch", leave},
    {"printf", leave},
    {"wait_group_events", leave},
};

bool gs_touches_one_element(const char *name)
{
    for (size_t i = 0; i < GS_COUNT_OF(families); i++)
        if (gs_starts_with(name, families[i].prefix))
            return families[i].check == check_atomic || families[i].check == check_second_result;
    return false;
}

void gs_check_builtin(gs_clc_function *function, gs_clc_node *call)
{
    bool touches_memory = false;
    for (size_t i = 1; i < call->children.count; i++)
        touches_memory |= call->children.items[i]->is_pointer || gs_is_image(call->children.items[i]);
    const char *name = touches_memory ? gs_name_of_callee(function, call) : "";
    for (size_t i = 0; i < GS_COUNT_OF(families); i++)
        if (gs_starts_with(name, families[i].prefix) && families[i].check(function, call, name))
            return;
    if (touches_memory)
        function->routine->needs |= GS_IS_PARTIAL | GS_WRITES_UNSEEN;
}
