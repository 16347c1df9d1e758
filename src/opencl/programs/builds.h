/* builds.h: many drivers describe a kernel's parameters only if it was built with -cl-kernel-arg-info. gpusan adds
 * that option to builds from source, and keeps the program from noticing. Thread-safe. */
#ifndef GS_OPENCL_PROGRAMS_BUILDS_H
#define GS_OPENCL_PROGRAMS_BUILDS_H
#include "opencl/driver/driver.h"

/* Returns the options to build with, to be freed; or NULL if the program's own are to be used. */
char *gs_cl_begin_build(cl_program program, const char *options);
void gs_cl_forget_build(cl_program program);

/* Answers for CL_PROGRAM_BUILD_OPTIONS. */
cl_int gs_cl_answer_options(cl_program program, cl_device_id device, size_t room_bytes, void *value,
                            size_t *needed_bytes);

/* Whether the driver would have refused to describe this kernel's parameters, but for gpusan's option. */
bool gs_cl_would_hide_parameters(cl_kernel kernel);
#endif
