/* launches.h: a launch, from the checking of its arguments to its running. Needs the driver's lock. */
#ifndef DRIVER_LAUNCHES_H
#define DRIVER_LAUNCHES_H
#include "device/launch.h"
#include "driver/state.h"

typedef struct {
    vm_launch launch; /* its parameters are on the heap */
    CUfunction handle;
} kernel_work;

CUresult prepare_kernel(kernel_work *work, void *const *arguments);
/* A fault shows only at the next call. */
void run_kernel(vm_launch launch);
#endif
