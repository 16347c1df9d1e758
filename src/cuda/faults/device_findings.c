#include "cuda/faults/device_findings.h"

#include "cuda/faults/device_heap.h"

static gs_finding in_block(gs_fault fault)
{
    fault.space = GS_SPACE_HEAP;
    gs_finding finding = gs_finding_of(&fault);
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

static gs_finding of_access(const gs_fault *fault)
{
    if (fault->space == GS_SPACE_HEAP || (fault->has_ended && fault->space == GS_SPACE_GLOBAL))
        return in_block(*fault);
    gs_finding finding = gs_finding_of(fault);
    if (fault->has_ended) {
        finding.error.kind = GS_USE_AFTER_SCOPE;
        /* Of an earlier kernel's stack, nothing is known. */
        finding.error.has_object = finding.error.has_offset = fault->bounds.size_bytes > 0;
    }
    return finding;
}

gs_finding gs_finding_of_any(const gs_fault *fault)
{
    gs_finding finding = of_access(fault);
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
