/* ending.h: what gpusan does for OpenCL as the process ends. */
#ifndef GS_OPENCL_COMMANDS_ENDING_H
#define GS_OPENCL_COMMANDS_ENDING_H

/* From now on, checks that were put off are made at exit, _exit and exec. Thread-safe. */
void gs_cl_watch_exit(void);
#endif
