/* unseen_modules.h: finds the image of a module that was loaded without any hooked call, as the runtime of CUDA 11
 * loads all of a program's. The image is the one fatbin in the program that has exactly the module's kernels.
 * Thread-safe. */
#ifndef GS_CUDA_CONTEXT_UNSEEN_MODULES_H
#define GS_CUDA_CONTEXT_UNSEEN_MODULES_H
#include "cuda/driver/driver.h"

/* Registers the module with modules.h if it is unknown. The program has just looked up the kernel `name` in it. */
void gs_unseen_module_adopt(CUmodule module, const char *name);
#endif
