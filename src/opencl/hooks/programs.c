/* Programs, their builds, and the queries that would show gpusan's option or that fetch binaries. */
#include <stdlib.h>

#include "opencl/hooks/hook.h"
#include "opencl/programs/build_inputs.h"
#include "opencl/programs/builds.h"
#include "opencl/programs/programs.h"
#include "opencl/programs/signatures.h"

typedef void(CL_CALLBACK *build_callback)(cl_program, void *);

static bool is_exact(void)
{
    return gs_cl_enter() && gs_sender_settings()->rewrite_kernels;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                     cl_int *result)
{
    bool has_record = is_exact();
    cl_program program = gs_cl.clCreateProgramWithSource(context, count, strings, lengths, result);
    if (has_record)
        gs_cl_program_add_source(program);
    return program;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint device_count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries, cl_int *statuses,
                                     cl_int *result)
{
    bool has_record = is_exact();
    cl_program program =
        gs_cl.clCreateProgramWithBinary(context, device_count, devices, lengths, binaries, statuses, result);
    if (has_record)
        gs_cl_program_add(program, gs_cl_checked_program_for_binaries(
                                       program, (gs_cl_device_list){device_count, devices}, lengths, binaries));
    return program;
}

cl_int clRetainProgram(cl_program program)
{
    if (is_exact())
        gs_cl_program_note_retain(program);
    return gs_cl.clRetainProgram(program);
}

cl_int clReleaseProgram(cl_program program)
{
    if (is_exact())
        gs_cl_program_note_release(program);
    return gs_cl.clReleaseProgram(program);
}

/* Runs before the driver's call, whose callback may create kernels. Returns a reference to the previous checked
 * program. */
static gs_cl_checked_program *begin_checked(cl_program program, gs_cl_device_list devices, const char *options,
                                            gs_cl_headers headers)
{
    if (!is_exact())
        return NULL;
    gs_cl_checked_program *previous = gs_cl_checked_program_of(program);
    if (gs_cl_program_was_given_source(program))
        gs_cl_program_set_checked(program, gs_cl_checked_program_for_source(program, devices, options, headers));
    return previous;
}

/* A call that the driver refuses leaves the last build as it was. */
static cl_int end_checked(cl_program program, gs_cl_checked_program *previous, cl_int result)
{
    if (result != CL_SUCCESS && is_exact())
        gs_cl_program_set_checked(program, previous);
    else
        gs_cl_checked_program_drop(previous);
    return result;
}

cl_int clBuildProgram(cl_program program, cl_uint device_count, const cl_device_id *devices, const char *options,
                      build_callback on_built, void *context)
{
    gs_cl_checked_program *previous =
        begin_checked(program, (gs_cl_device_list){device_count, devices}, options, (gs_cl_headers){0});
    char *amended = gs_cl_enter() ? gs_cl_begin_build(program, options) : NULL;
    cl_int result =
        gs_cl.clBuildProgram(program, device_count, devices, amended ? amended : options, on_built, context);
    free(amended);
    return end_checked(program, previous, result);
}

cl_int clCompileProgram(cl_program program, cl_uint device_count, const cl_device_id *devices, const char *options,
                        cl_uint header_count, const cl_program *headers, const char **header_names,
                        build_callback on_built, void *context)
{
    gs_cl_checked_program *previous = begin_checked(program, (gs_cl_device_list){device_count, devices}, options,
                                                    (gs_cl_headers){header_count, headers, header_names});
    char *amended = gs_cl_enter() ? gs_cl_begin_build(program, options) : NULL;
    cl_int result = gs_cl.clCompileProgram(program, device_count, devices, amended ? amended : options, header_count,
                                           headers, header_names, on_built, context);
    free(amended);
    return end_checked(program, previous, result);
}

cl_program clLinkProgram(cl_context context, cl_uint device_count, const cl_device_id *devices, const char *options,
                         cl_uint part_count, const cl_program *parts, build_callback on_built, void *callback_context,
                         cl_int *result)
{
    bool has_record = is_exact();
    cl_program program = gs_cl.clLinkProgram(context, device_count, devices, options, part_count, parts, on_built,
                                             callback_context, result);
    if (gs_cl_is_checking())
        gs_cl_forget_build(program);
    if (has_record)
        gs_cl_program_add(program, gs_cl_checked_program_for_link(program, (gs_cl_device_list){device_count, devices},
                                                                  options, part_count, parts));
    return program;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t room_bytes, void *value, size_t *needed_bytes)
{
    bool remembers = is_exact() && name == CL_PROGRAM_BINARIES && value;
    cl_int result = gs_cl.clGetProgramInfo(program, name, room_bytes, value, needed_bytes);
    if (remembers && result == CL_SUCCESS)
        gs_cl_remember_binaries(program, value);
    return result;
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name, size_t room_bytes,
                             void *value, size_t *needed_bytes)
{
    if (gs_cl_enter() && name == CL_PROGRAM_BUILD_OPTIONS)
        return gs_cl_answer_options(program, device, room_bytes, value, needed_bytes);
    return gs_cl.clGetProgramBuildInfo(program, device, name, room_bytes, value, needed_bytes);
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room_bytes, void *value,
                          size_t *needed_bytes)
{
    bool exists = gs_cl_enter() &&
                  gs_cl.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME, 0, NULL, &(size_t){0}) == CL_SUCCESS;
    if (exists && gs_cl_would_hide_parameters(kernel))
        return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    return gs_cl.clGetKernelArgInfo(kernel, index, name, room_bytes, value, needed_bytes);
}
