/* build_inputs.h: makes a checked program for each way to build a program. Each gives NULL for a call that the driver
 * is going to refuse. `devices` may be NULL, for all. Thread-safe. */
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

/* A binary that a program fetches is its own, unchanged. gpusan's cache remembers what it was made from. */
void gs_cl_remember_binaries(cl_program program, unsigned char *const *binaries);
gs_cl_checked_program *gs_cl_checked_program_for_binaries(cl_program program, gs_cl_device_list devices,
                                                          const size_t *lengths, const unsigned char **binaries);
#endif
