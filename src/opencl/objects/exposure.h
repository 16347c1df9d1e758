/* exposure.h: the buffers of GPUs whose addresses the program may know, since it gave them to a kernel that can tell
 * it. Only those can be reached on purpose through a pointer to another. gpusan itself never learns where they are. */
#ifndef GS_OPENCL_OBJECTS_EXPOSURE_H
#define GS_OPENCL_OBJECTS_EXPOSURE_H
#include "opencl/objects/kernels.h"

/* For every launch. */
void gs_cl_expose_arguments(const gs_cl_kernel *kernel);

/* The bits of a gs_clc_launch's mode that let an access to such a buffer go ahead. */
uint32_t gs_cl_mode_for_exposed_locked(const gs_cl_kernel *kernel, const gs_cl_context *context);
#endif
