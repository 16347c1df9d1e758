/* Builds, and the queries that would show gpusan's option. */
#include <stdlib.h>

#include "opencl/builds.h"
#include "opencl/hooks/hook.h"

typedef void(CL_CALLBACK *build_callback)(cl_program, void *);

cl_int clBuildProgram(cl_program program, cl_uint device_count, const cl_device_id *devices, const char *options,
                      build_callback on_built, void *context)
{
    char *amended = gs_cl_enter() ? gs_cl_begin_build(program, options) : NULL;
    cl_int result =
        gs_cl.clBuildProgram(program, device_count, devices, amended ? amended : options, on_built, context);
    free(amended);
    return result;
}

cl_int clCompileProgram(cl_program program, cl_uint device_count, const cl_device_id *devices, const char *options,
                        cl_uint header_count, const cl_program *headers, const char **header_names,
                        build_callback on_built, void *context)
{
    char *amended = gs_cl_enter() ? gs_cl_begin_build(program, options) : NULL;
    cl_int result = gs_cl.clCompileProgram(program, device_count, devices, amended ? amended : options, header_count,
                                           headers, header_names, on_built, context);
    free(amended);
    return result;
}

cl_program clLinkProgram(cl_context context, cl_uint device_count, const cl_device_id *devices, const char *options,
                         cl_uint part_count, const cl_program *parts, build_callback on_built, void *callback_context,
                         cl_int *result)
{
    gs_cl_enter();
    cl_program program = gs_cl.clLinkProgram(context, device_count, devices, options, part_count, parts, on_built,
                                             callback_context, result);
    gs_cl_forget_build(program);
    return program;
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
