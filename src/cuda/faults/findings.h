/* findings.h: decides what a twin's fault amounts to. Thread-safe. */
#ifndef GS_CUDA_FAULTS_FINDINGS_H
#define GS_CUDA_FAULTS_FINDINGS_H
#include "cuda/objects/objects.h"
#include "plan/plan.h"

typedef struct {
    gs_error_event error; /* for gs_send_object_error; it borrows from the fault's plan */
    bool has_record;
    gs_object object;
    bool is_dropped_input;   /* of a graph, so it is an error wherever it landed */
    gs_stack_id reallocated; /* as in gs_error_stacks */
} gs_finding;

/* For any fault but GS_CAUSE_TOO_DEEP. The object is described as it was at the launch. */
gs_finding gs_finding_of(const gs_fault *fault, uint32_t launch_serial);
#endif
