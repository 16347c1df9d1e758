/* kernel_families.h: what a kernel's mangled name says about its habits. Thread-safe. */
#ifndef GS_CUDA_LAUNCH_KERNEL_FAMILIES_H
#define GS_CUDA_LAUNCH_KERNEL_FAMILIES_H
#include "cuda/context/modules.h"

/* Whether it is in at::native, as the kernels of PyTorch's operators are. */
bool gs_is_pytorchs_kernel(const char *kernel);
/* Whether a kernel's flags in memory are only for its own blocks, as those of CUB's scans and sorts are. */
bool gs_keeps_to_itself(const char *kernel);
/* Whether a kernel whose code was not read could wait for one in another stream. Of NVIDIA's, only those that
 * communicate do. `function` may be NULL. */
bool gs_may_meet_other_streams(const gs_function *function);
/* Whether a kernel that counts as a waiter is known to end with no help from the program. `function` may be NULL. */
bool gs_ends_by_itself(const gs_function *function);
/* The same for a host function. */
bool gs_host_function_ends_by_itself(const void *function);
#endif
