#include "libraries/operands.h"

#include <limits.h>

#include "cuda/allocator/slots.h"
#include "cuda/bounds/arguments.h"
#include "cuda/context/context.h"
#include "cuda/launch/async_free_races.h"
#include "cuda/memory/copies.h"
#include "cuda/objects/suballocations.h"
#include "libraries/operand_errors.h"
#include "runtime/host.h"

enum { MAX_SCATTERED_MEMBERS = 1024 };

/* An operand at the very end of a block belongs to it, unless another starts there. */
static bool find_block(uint64_t address, gs_object *block)
{
    return gs_suballocations_find_any(address, block) ||
           (gs_suballocations_exist() && gs_suballocations_find_any(address - 1, block) && !block->is_freed);
}

static void widen_to_extent(gs_object *object)
{
    uint64_t start;
    uint64_t end;
    gs_objects_extent(object, &start, &end);
    object->base = start;
    object->size_bytes = end - start;
}

static bool has_pageable_access(void)
{
    const gs_context *context = gs_context_current();
    return !context || context->device.has_pageable_access;
}

/* For an address in no object that is known to be live or freed. Returns NULL if it may be valid. */
static const char *fault_of_stray(gs_call *call, const gs_operand *operand)
{
    uint64_t address = operand->address;
    if (!address)
        return "is null";
    if (operand->residence == GS_ON_HOST)
        return NULL;
    /* Memory that a graph allocates has only its addresses until the graph runs. */
    bool is_on_device = gs_driver_knows(address) || gs_call_is_captured(call);
    if (!is_on_device && gs_host_is_unreadable(address))
        return "points to no memory";
    if (operand->residence == GS_ANYWHERE)
        return NULL;
    if (!is_on_device && !has_pageable_access())
        return "points to host memory that the device cannot reach";
    gs_call_skip(call, "an operand is in memory whose size gpusan does not know");
    return NULL;
}

static bool is_only_on_device(const gs_object *object)
{
    return object->kind == GS_OBJECT_TAGGED || object->kind == GS_OBJECT_PADDED || object->kind == GS_OBJECT_PITCHED;
}

/* Returns false, and fills in the rest of `error`, if the operand is wrong. */
static bool judge_in_allocation(gs_call *call, const gs_operand *operand, gs_operand_error *error)
{
    uint64_t address = operand->address;
    gs_object *object = &error->object;
    gs_address_verdict verdict = gs_judge_address(address, call->stream, object);
    if (verdict != GS_ADDRESS_IS_LIVE) {
        /* A workspace may be set before the stream in whose capture it was allocated. */
        if (operand->is_scratch && gs_captures_may_exist && !gs_is_tagged(address))
            return true;
        error->kind = gs_kind_of_verdict(verdict);
        error->remark = verdict == GS_ADDRESS_IS_WILD ? "points to no memory" : NULL;
        if (verdict != GS_ADDRESS_IS_UNKNOWN)
            return false;
        *object = (gs_object){0};
        error->remark = fault_of_stray(call, operand);
        return !error->remark;
    }
    if (operand->residence == GS_ON_HOST && is_only_on_device(object)) {
        error->kind = GS_WILD_ACCESS;
        error->remark = "must be on the host, but points to device memory";
        return false;
    }
    /* What follows a registered range may be more of the same host array. */
    if (object->kind == GS_OBJECT_REGISTERED && (operand->residence != GS_ON_DEVICE || has_pageable_access()))
        return true;
    widen_to_extent(object);
    return gs_footprint_fits(error->footprint, address, object->base, object->size_bytes);
}

static bool judge(gs_call *call, const gs_operand *operand, gs_footprint footprint, gs_operand_error *error)
{
    uint64_t address = operand->address;
    if (operand->residence != GS_ON_DEVICE && address && !gs_objects_may_hold(address))
        return true;
    error->kind = GS_OUT_OF_BOUNDS;
    error->access = operand->access;
    error->address = address;
    error->footprint = footprint;
    error->remark = NULL;
    if (operand->residence == GS_ON_HOST)
        return judge_in_allocation(call, operand, error);
    gs_object *block = &error->object;
    if (find_block(address, block)) {
        error->kind = block->is_freed ? GS_USE_AFTER_FREE : GS_OUT_OF_BOUNDS;
        return !block->is_freed && gs_footprint_fits(footprint, address, block->base, block->size_bytes);
    }
    /* Tagged objects are mostly found with no lock. */
    gs_bounds bounds = gs_unknown_bounds(address, 0);
    if (gs_is_tagged(address) && gs_argument_find_allocation(&bounds, true) == GS_ARGUMENT_RESOLVED &&
        gs_footprint_fits(footprint, address, bounds.base, bounds.size_bytes))
        return true;
    return judge_in_allocation(call, operand, error);
}

bool gs_operand_holder(uint64_t address, gs_object *holder)
{
    if (find_block(address, holder))
        return !holder->is_freed;
    if (!gs_objects_find(address, holder))
        return false;
    widen_to_extent(holder);
    return true;
}

/* A batch's stride may be the distance from one allocation to another. That is told from a wrong stride by its leaving
 * a gap, and by each member's lying at the start of its object, or as far in as the first. */
static bool is_scattered_batch(gs_call *call, const gs_operand *operand)
{
    if (operand->axis_count < 2 || operand->element_bits % CHAR_BIT)
        return false;
    gs_operand member = *operand;
    const gs_axis *batch = &operand->axes[--member.axis_count];
    gs_footprint footprint = gs_footprint_of(&member);
    uint64_t step_bytes = (uint64_t)batch->stride * (operand->element_bits / CHAR_BIT);
    gs_object home;
    if (batch->count > MAX_SCATTERED_MEMBERS || step_bytes == footprint.size_bytes ||
        !gs_operand_holder(operand->address, &home))
        return false;
    uint64_t first_offset = operand->address - home.base;
    for (int64_t i = 0; i < batch->count; i++, member.address += step_bytes) {
        gs_operand_error unused;
        if (!gs_operand_holder(member.address, &home) ||
            (member.address != home.base && member.address - home.base != first_offset) ||
            !judge(call, &member, footprint, &unused))
            return false;
    }
    return true;
}

bool gs_call_touch(gs_call *call, const gs_operand *operand)
{
    gs_footprint footprint = gs_footprint_of(operand);
    gs_operand_error error;
    if (!operand->element_bits)
        gs_call_skip(call, "a type of data is unknown to gpusan");
    if (!footprint.size_bytes)
        return true;
    if (judge(call, operand, footprint, &error)) {
        if (gs_uses_are_followed() && operand->residence == GS_ON_DEVICE && !operand->is_scratch) {
            call->queuing.stream = call->stream;
            gs_uses_note_call(&call->queuing, call->bound->name, operand->access,
                              operand->address - footprint.below_bytes, footprint.size_bytes);
        }
        return true;
    }
    if (error.kind == GS_OUT_OF_BOUNDS && operand->may_be_scattered && is_scattered_batch(call, operand))
        return true;
    gs_operand_errors_add(call, operand, &error);
    return false;
}

static bool touch_bytes(gs_call *call, gs_operand operand, const char *size_name, uint64_t size_bytes)
{
    gs_axis axis = {size_name, size_bytes < INT64_MAX ? (int64_t)size_bytes : INT64_MAX, NULL, 1};
    operand.element_bits = CHAR_BIT;
    operand.axis_count = 1;
    operand.axes = &axis;
    return gs_call_touch(call, &operand);
}

bool gs_call_touch_bytes(gs_call *call, const char *name, uint64_t address, gs_access access, const char *size_name,
                         uint64_t size_bytes)
{
    return touch_bytes(call, (gs_operand){.name = name, .address = address, .access = access}, size_name, size_bytes);
}

bool gs_call_touch_workspace(gs_call *call, const char *name, uint64_t address, const char *size_name,
                             uint64_t size_bytes)
{
    gs_operand workspace = {.name = name, .address = address, .access = GS_ACCESS_WRITE, .is_scratch = true};
    return !address || touch_bytes(call, workspace, size_name, size_bytes);
}
