/* exposure.h: tracks the GPU buffers whose addresses the program may know, because it passed them to a kernel that can
 * reveal addresses. Only those can be reached on purpose through a pointer to another buffer. gpusan itself never
 * learns their addresses. */
#ifndef GS_OPENCL_OBJECTS_EXPOSURE_H
#define GS_OPENCL_OBJECTS_EXPOSURE_H
#include "opencl/objects/kernels.h"

/* Must be called for every launch. */
void gs_cl_expose_arguments(const gs_cl_kernel *kernel);

/* The bits of a gs_clc_launch's mode that let an access to such a buffer go ahead. */
uint32_t gs_cl_mode_for_exposed_locked(const gs_cl_kernel *kernel, const gs_cl_context *context);
#endif
