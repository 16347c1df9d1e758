/* timer.h: runs a task a little later, on a thread of gpusan's own. Thread-safe, and free to use under the lock. */
#ifndef GS_OPENCL_DRIVER_TIMER_H
#define GS_OPENCL_DRIVER_TIMER_H
#include <stdbool.h>

enum { GS_TIMER_DELAY_US = 50000 };

/* Starts the task within GS_TIMER_DELAY_US. Every caller must pass the same task. Returns false if it will not run. */
bool gs_cl_timer_schedule(void (*task)(void));
/* For the end of the program, when the driver is about to be torn down. Waits a while for a task that is running. */
void gs_cl_timer_stop(void);
#endif
