/* unseen_modules.h: finds the image of a module that was loaded without any hooked call, as the runtime of CUDA 11
 * loads all of a program's. It is the one fatbin of the program that has just the module's kernels. Thread-safe. */
#ifndef GS_CUDA_CONTEXT_UNSEEN_MODULES_H
#define GS_CUDA_CONTEXT_UNSEEN_MODULES_H
#include "cuda/driver/driver.h"

/* Adds the module to modules.h if it is not known there. The program has just asked it for the kernel of this name. */
void gs_unseen_module_adopt(CUmodule module, const char *name);
#endif
