/* vendor_launches.h: names the calls of NVIDIA's libraries that launch kernels, and were not checked by their
 * arguments. Thread-safe. */
#ifndef GS_CUDA_LAUNCH_VENDOR_LAUNCHES_H
#define GS_CUDA_LAUNCH_VENDOR_LAUNCHES_H
#include "cuda/context/modules.h"

/* Call for each kernel that is launched unchanged, or captured. `function` may be NULL. */
void gs_vendor_launches_note(const gs_function *function);
#endif
