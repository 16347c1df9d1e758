/* samples.h: accesses that landed in another object, and may come from a biased pointer: one that points outside its
 * object on purpose. Such an access is an error if the same input of the same launch also reaches somewhere else.
 * The host may learn that before or after it sees the access. Thread-safe. */
#ifndef GS_CUDA_FAULTS_SAMPLES_H
#define GS_CUDA_FAULTS_SAMPLES_H
#include "cuda/faults/fault_report.h"

/* Judges an access that hit another object, and adds that object to the report. Returns true if it is an error now.
 * Otherwise the report may still be sent later. */
bool gs_samples_judge(gs_fault_report *report);
/* Notes that these inputs of the launch are not biased pointers, and reports their kept accesses. */
void gs_samples_refute(uint32_t launch_serial, uint32_t inputs);

/* Call after a wait. Accepts the remaining accesses as those of biased pointers, and names their kernels in the
 * summary. */
void gs_samples_accept(void);
/* Must precede the plan's release. */
void gs_samples_forget(const gs_plan *plan);
#endif
