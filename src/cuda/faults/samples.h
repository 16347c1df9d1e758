/* samples.h: accesses that landed in another object, and may be those of a biased pointer. One is an error if the same
 * input of the same launch leads anywhere else, and the host can hear of that before or after it. Thread-safe. */
#ifndef GS_CUDA_FAULTS_SAMPLES_H
#define GS_CUDA_FAULTS_SAMPLES_H
#include "cuda/faults/fault_report.h"

/* For an access with a hit, which it describes. Returns true for an error. Otherwise it may send the report later. */
bool gs_samples_judge(gs_fault_report *report);
/* These inputs of the launch are no biased pointers. */
void gs_samples_refute(uint32_t launch_serial, uint32_t inputs);

/* After a wait: takes those that are left for biased pointers, and names their kernels in the summary. */
void gs_samples_accept(void);
/* Must precede the plan's release. */
void gs_samples_forget(const gs_plan *plan);
#endif
