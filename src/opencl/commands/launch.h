/* launch.h: runs a kernel between red zones. Never waits for a command. Thread-safe. */
#ifndef GS_OPENCL_COMMANDS_LAUNCH_H
#define GS_OPENCL_COMMANDS_LAUNCH_H
#include "opencl/driver/driver.h"

/* The arguments of clEnqueueNDRangeKernel, or those of clEnqueueTask. */
typedef struct {
    cl_command_queue queue;
    cl_kernel kernel;
    bool is_task;
    cl_uint dimensions;
    const size_t *offset, *global_size, *group_size;
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *event;
} gs_cl_launch_call;

cl_int gs_cl_launch(const gs_cl_launch_call *call);
#endif
