/* findings.h: decides what a twin's fault amounts to, from the objects that the host knows. Thread-safe. */
#ifndef GS_CUDA_FAULTS_FINDINGS_H
#define GS_CUDA_FAULTS_FINDINGS_H
#include "cuda/objects/objects.h"
#include "plan/plan.h"

typedef struct {
    gs_error_event error; /* for gs_send_object_error; it borrows from the fault's plan */
    bool has_record;
    gs_object object;
} gs_finding;

gs_finding gs_finding_of(const gs_fault *fault);
#endif
