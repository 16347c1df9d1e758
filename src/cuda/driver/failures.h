/* failures.h: --report-api-errors. Thread-safe. */
#ifndef GS_CUDA_DRIVER_FAILURES_H
#define GS_CUDA_DRIVER_FAILURES_H
#include "cuda/driver/driver.h"

/* Returns the result, which the program is about to get from that call. */
CUresult gs_outcome_of(const char *call, CUresult result);
#define GS_OUTCOME(result) gs_outcome_of(__func__, result)
#endif
