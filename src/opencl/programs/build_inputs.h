/* build_inputs.h: collects what the rewriter needs from each way to build a program: from source, by linking, or from
 * binaries. Each function returns NULL for a call that the driver will refuse. `devices` may be NULL, for all.
 * Thread-safe. */
#ifndef GS_OPENCL_PROGRAMS_BUILD_INPUTS_H
#define GS_OPENCL_PROGRAMS_BUILD_INPUTS_H
#include "opencl/programs/checked_programs.h"

typedef struct {
    cl_uint count;
    const cl_device_id *devices;
} gs_cl_device_list;

typedef struct {
    cl_uint count;
    const cl_program *programs;
    const char **names;
} gs_cl_headers;

gs_cl_checked_program *gs_cl_checked_program_for_source(cl_program program, gs_cl_device_list devices,
                                                        const char *options, gs_cl_headers headers);
gs_cl_checked_program *gs_cl_checked_program_for_link(cl_program linked, gs_cl_device_list devices, const char *options,
                                                      cl_uint part_count, const cl_program *parts);

/* The program gets its binaries unchanged. gpusan's cache maps each to its build inputs, for when it is loaded
 * again. */
void gs_cl_remember_binaries(cl_program program, unsigned char *const *binaries);
gs_cl_checked_program *gs_cl_checked_program_for_binaries(cl_program program, gs_cl_device_list devices,
                                                          const size_t *lengths, const unsigned char **binaries);
#endif
