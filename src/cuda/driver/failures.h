/* failures.h: --report-api-errors. Thread-safe. */
#ifndef GS_CUDA_DRIVER_FAILURES_H
#define GS_CUDA_DRIVER_FAILURES_H
#include "cuda/driver/driver.h"

/* Reports the call if it failed. Returns `result`, which the hook then returns to the program. */
CUresult gs_outcome_of(const char *call, CUresult result);
#define GS_OUTCOME(result) gs_outcome_of(__func__, result)
/* Notes what all calls return in a context whose death has been reported. */
void gs_failures_excuse(CUresult result);
#endif
