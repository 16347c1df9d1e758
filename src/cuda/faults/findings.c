#include "cuda/faults/findings.h"

#include "cuda/allocator/slots.h"
#include "cuda/bounds/arguments.h"
#include "cuda/bounds/loaded_pointers.h"
#include "cuda/faults/device_heap.h"
#include "cuda/objects/captured_blocks.h"
#include "cuda/objects/suballocations.h"

static void describe_object(gs_error_event *error, const gs_fault *fault)
{
    error->has_object = fault->has_bounds;
    error->object.has_size = fault->has_bounds;
    error->object.size_bytes = fault->bounds.size_bytes;
    error->object.name = fault->variable;
    error->has_offset = fault->has_offset;
    error->offset = fault->offset;
}

/* Bounds may span several objects. Then the one that the pointer lies in is the best guess. */
static bool find_object(const gs_bounds *bounds, gs_object *object)
{
    if (bounds->pointer - bounds->base < bounds->size_bytes && gs_objects_find(bounds->pointer, object))
        return true;
    return (gs_objects_find(bounds->base, object) || gs_objects_find_freed(bounds->base, object)) &&
           object->base == bounds->base;
}

/* Finds a freed object that the bounds do not show: one beside them that the argument points into, or a part of a
 * reservation that was unmapped. */
static bool find_freed_object(const gs_fault *fault, uint64_t address, gs_object *object)
{
    uint64_t pointer = fault->bounds.pointer;
    if (!fault->has_offset || !gs_objects_find_freed(address, object))
        return false;
    bool is_meant = pointer == object->base || (pointer < fault->bounds.base && gs_object_holds(object, pointer));
    return object->kind == GS_OBJECT_MAPPED || (is_meant && fault->argument);
}

static bool judge_dropped_input(gs_finding *finding, const gs_fault *fault, uint32_t launch_serial)
{
    uint64_t pointer = fault->bounds.pointer;
    uint64_t address = fault->has_offset ? finding->error.address : pointer;
    if (!gs_captured_explain(launch_serial, pointer, address, &finding->object))
        return false;
    finding->has_record = finding->is_dropped_input = true;
    finding->error.kind = GS_USE_AFTER_FREE;
    finding->error.note = GS_DROPPED_INPUT_NOTE;
    gs_object next;
    if (gs_suballocations_find(address, &next)) {
        finding->error.reuse = (gs_event_reuse){.base = next.base, .size_bytes = next.size_bytes};
        finding->reallocated = next.allocated;
    }
    return true;
}

static void judge_global(gs_finding *finding, const gs_fault *fault, uint32_t launch_serial)
{
    const gs_bounds *bounds = &fault->bounds;
    gs_error_event *error = &finding->error;
    error->has_address = fault->has_offset;
    error->address = bounds->base + (uint64_t)fault->offset;
    if (judge_dropped_input(finding, fault, launch_serial))
        return;
    if (gs_bounds_are_unknown(bounds)) {
        error->kind = GS_WILD_ACCESS;
        return;
    }
    if (gs_loaded_pointer_object(fault, &finding->object)) {
        finding->has_record = true;
        error->kind = finding->object.is_freed ? GS_USE_AFTER_FREE : GS_OUT_OF_BOUNDS;
        return;
    }
    if (gs_suballocations_explain(bounds, launch_serial, &finding->object) ||
        gs_objects_find_replaced(bounds, launch_serial, &finding->object)) {
        finding->has_record = true;
        error->kind = bounds->size_bytes ? GS_OUT_OF_BOUNDS : GS_USE_AFTER_FREE;
        return;
    }
    if (find_freed_object(fault, error->address, &finding->object)) {
        finding->has_record = true;
        error->kind = GS_USE_AFTER_FREE;
        return;
    }
    finding->has_record = find_object(bounds, &finding->object);
    if (finding->has_record && !finding->object.is_freed && !bounds->size_bytes && fault->argument) {
        /* Its address has been handed out again since the launch. */
        finding->has_record = false;
        error->kind = GS_USE_AFTER_FREE;
    } else if (finding->has_record) {
        if (finding->object.kind == GS_OBJECT_MAPPED && bounds->size_bytes) {
            finding->object.base = bounds->base;
            finding->object.size_bytes = bounds->size_bytes;
        }
        /* If the bounds have a size, the launch came before the free. */
        error->kind = finding->object.is_freed && !bounds->size_bytes ? GS_USE_AFTER_FREE : GS_OUT_OF_BOUNDS;
        if (bounds->size_bytes)
            finding->object.freed = 0;
    } else if (!bounds->size_bytes && gs_is_tagged(bounds->base)) {
        error->kind = GS_USE_AFTER_FREE;
        describe_object(error, fault);
        error->object.has_size = false;
    } else if (!bounds->size_bytes || bounds->base <= gs_lowest_address(false)) {
        error->kind = GS_WILD_ACCESS;
    } else {
        describe_object(error, fault);
    }
}

static gs_finding of_host_object(const gs_fault *fault, uint32_t launch_serial)
{
    gs_finding finding = {.error = {.kind = GS_OUT_OF_BOUNDS,
                                    .space = fault->space,
                                    .access = fault->access,
                                    .size_bytes = fault->size_bytes,
                                    .count = 1,
                                    .object.argument = fault->argument,
                                    .device_stack = fault->device_stack,
                                    .device_depth = fault->device_depth,
                                    .ptx_line = fault->ptx_line,
                                    .has_code_offset = fault->has_code_offset,
                                    .code_offset = fault->code_offset,
                                    .first_code_offset = fault->first_code_offset}};
    if (fault->space == GS_SPACE_GLOBAL && fault->has_bounds && !fault->variable)
        judge_global(&finding, fault, launch_serial);
    else
        describe_object(&finding.error, fault);
    if (fault->is_misaligned && finding.error.kind != GS_USE_AFTER_FREE)
        finding.error.kind = GS_MISALIGNED;
    return finding;
}

static gs_finding of_heap_block(gs_fault fault, uint32_t launch_serial)
{
    fault.space = GS_SPACE_HEAP;
    gs_finding finding = of_host_object(&fault, launch_serial);
    gs_error_event *error = &finding.error;
    error->has_address = fault.has_offset;
    error->address = fault.bounds.base + (uint64_t)fault.offset;
    error->object.base = fault.bounds.base;
    error->object.allocated_in_kernel = gs_device_heap_call(fault.allocating_call);
    if (fault.has_ended) {
        error->kind = GS_USE_AFTER_FREE;
        error->object.freed_in_kernel = gs_device_heap_call(fault.freeing_call);
    }
    return finding;
}

static gs_finding of_access(const gs_fault *fault, uint32_t launch_serial)
{
    if (fault->space == GS_SPACE_HEAP || (fault->has_ended && fault->space == GS_SPACE_GLOBAL))
        return of_heap_block(*fault, launch_serial);
    gs_finding finding = of_host_object(fault, launch_serial);
    if (fault->has_ended) {
        finding.error.kind = GS_USE_AFTER_SCOPE;
        /* Nothing is known about an earlier kernel's stack. */
        finding.error.has_object = finding.error.has_offset = fault->bounds.size_bytes > 0;
    }
    return finding;
}

gs_finding gs_finding_of(const gs_fault *fault, uint32_t launch_serial)
{
    gs_finding finding = of_access(fault, launch_serial);
    gs_error_event *error = &finding.error;
    if (fault->cause == GS_CAUSE_BAD_CALL) {
        error->kind = GS_WILD_ACCESS;
        error->space = GS_SPACE_NONE;
        error->note = "this calls through a pointer that is to no function of its type; the call was skipped";
    } else if (fault->cause != GS_CAUSE_ACCESS) {
        error->kind = fault->cause == GS_CAUSE_DOUBLE_FREE ? GS_DOUBLE_FREE : GS_INVALID_FREE;
        if (error->space != GS_SPACE_HEAP)
            error->note = "free and delete in a kernel take only what malloc or new in a kernel gave";
        error->space = GS_SPACE_HEAP;
    }
    return finding;
}
