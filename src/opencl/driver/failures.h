/* failures.h: --report-api-errors. Thread-safe. */
#ifndef GS_OPENCL_DRIVER_FAILURES_H
#define GS_OPENCL_DRIVER_FAILURES_H
#include "opencl/driver/driver.h"

/* Returns the result, which the program is about to get from that call. */
cl_int gs_cl_outcome_of(const char *call, cl_int result);
#define GS_CL_OUTCOME(result) gs_cl_outcome_of(__func__, result)
#endif
