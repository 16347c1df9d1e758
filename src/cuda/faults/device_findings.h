/* device_findings.h: the faults that concern objects which only the device knows, or that are no access at all. */
#ifndef GS_CUDA_FAULTS_DEVICE_FINDINGS_H
#define GS_CUDA_FAULTS_DEVICE_FINDINGS_H
#include "cuda/faults/findings.h"

/* gs_finding_of, for any fault but GS_CAUSE_TOO_DEEP. */
gs_finding gs_finding_of_any(const gs_fault *fault);
#endif
