/* fault_report.h: a twin's fault, with all that is needed to send it as an error, now or later. */
#ifndef GS_CUDA_FAULTS_FAULT_REPORT_H
#define GS_CUDA_FAULTS_FAULT_REPORT_H
#include "cuda/faults/findings.h"

typedef struct {
    const gs_plan *plan; /* borrowed, as is the finding's kernel name */
    uint32_t launch_serial;
    gs_stack_id launched, hit_allocated;
    gs_fault fault;
    gs_finding finding;
} gs_fault_report;

void gs_send_fault_report(const gs_fault_report *report);
#endif
