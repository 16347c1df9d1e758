#include "cuda/faults/fault_report.h"

#include "cuda/objects/notify.h"

enum { MAX_DEVICE_FRAMES = 64 };

void gs_send_fault_report(const gs_fault_report *report)
{
    gs_source_frame frames[MAX_DEVICE_FRAMES];
    gs_error_event error = report->finding.error;
    error.device_stack = frames;
    error.device_depth = gs_plan_stack_of(report->plan, &report->fault, frames, MAX_DEVICE_FRAMES);
    gs_send_object_error_with(error, report->finding.has_record ? &report->finding.object : NULL,
                              (gs_error_stacks){.erred = report->launched,
                                                .hit_allocated = report->hit_allocated,
                                                .reallocated = report->finding.reallocated});
}
