/* process.h: whether gpusan is active in this process, and what it does as the process ends. Thread-safe. */
#ifndef GS_CUDA_FAULTS_PROCESS_H
#define GS_CUDA_FAULTS_PROCESS_H
#include <stdbool.h>

/* Every hook asks this first. Either way, gs_driver can be called afterwards.
 * False outside gpusan, before cuInit, and in a child forked after cuInit, where the driver refuses all work. */
bool gs_checking(void);
/* The same, for hooks that run often in programs that never use CUDA. It does not look for the driver. */
bool gs_has_begun_checking(void);

/* From now on, faults are reported even if the program hangs, or ends or execs without waiting for its kernels. */
void gs_process_watch_faults(void);

/* See checkpoint.h. Does nothing in a process that has not used CUDA, or is not checked. */
void gs_process_checkpoint(void);
#endif
