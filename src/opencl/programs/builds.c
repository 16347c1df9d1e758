#include "opencl/programs/builds.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "opencl/programs/signatures.h"

#define OPTION "-cl-kernel-arg-info"

enum { MAX_PROGRAMS = 1 << 16 };

/* How a program that got the option was built. PoCL describes parameters if there is no string of options at all. */
static const char *const own_options[] = {NULL, ""};

/* An entry may outlive its program. The next program with that handle replaces it when it is built. */
static gs_map amended;

static const char *const *own_options_of(cl_program program)
{
    gs_cl_lock();
    const char *const *options = gs_map_get(&amended, gs_cl_key(program));
    gs_cl_unlock();
    return options;
}

static bool knows_option(cl_program program)
{
    cl_device_id devices[GS_CL_MAX_DEVICES];
    size_t bytes = 0;
    if (gs_cl.clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, &bytes) != CL_SUCCESS)
        return false;
    for (size_t i = 0; i < bytes / sizeof devices[0]; i++) {
        char version[GS_CL_VERSION_BYTES];
        if (!GS_CL_ASK(clGetDeviceInfo, devices[i], CL_DEVICE_VERSION, &version) || strcmp(version, "OpenCL 1.2") < 0)
            return false;
    }
    return true;
}

void gs_cl_forget_build(cl_program program)
{
    gs_cl_signatures_forget(program);
    gs_cl_lock();
    gs_map_remove(&amended, gs_cl_key(program));
    gs_cl_unlock();
}

char *gs_cl_begin_build(cl_program program, const char *options)
{
    gs_cl_forget_build(program);
    char *longer = NULL;
    /* gpusan's option goes first, so that an incomplete option of the program's cannot take it as its value. */
    if ((options && strstr(options, OPTION)) || !gs_cl_is_from_source(program) || !knows_option(program) ||
        asprintf(&longer, OPTION " %s", options ? options : "") < 0)
        return NULL;
    gs_cl_lock();
    bool is_noted =
        amended.count < MAX_PROGRAMS && gs_map_put(&amended, gs_cl_key(program), (void *)&own_options[options != NULL]);
    gs_cl_unlock();
    if (is_noted)
        return longer;
    free(longer);
    return NULL;
}

cl_int gs_cl_answer_options(cl_program program, cl_device_id device, size_t room_bytes, void *value,
                            size_t *needed_bytes)
{
    __typeof__(gs_cl.clGetProgramBuildInfo) ask = gs_cl.clGetProgramBuildInfo;
    size_t bytes = 0;
    char *options = NULL;
    if (own_options_of(program) && ask(program, device, CL_PROGRAM_BUILD_OPTIONS, 0, NULL, &bytes) == CL_SUCCESS)
        options = calloc(bytes + 1, 1);
    char *added = options && ask(program, device, CL_PROGRAM_BUILD_OPTIONS, bytes, options, NULL) == CL_SUCCESS
                      ? strstr(options, OPTION)
                      : NULL;
    if (added) {
        const char *rest = added + strlen(OPTION) + (added[strlen(OPTION)] == ' ');
        memmove(added, rest, strlen(rest) + 1);
    }
    cl_int result = added ? gs_cl_answer(options, strlen(options) + 1, room_bytes, value, needed_bytes)
                          : ask(program, device, CL_PROGRAM_BUILD_OPTIONS, room_bytes, value, needed_bytes);
    free(options);
    return result;
}

static bool hides_parameters(cl_context context, const char *options)
{
    const char *source = "kernel void gpusan_probe(int a) {}";
    cl_program program = gs_cl.clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (!program)
        return false;
    cl_kernel kernel = NULL;
    if (gs_cl.clBuildProgram(program, 0, NULL, options, NULL, NULL) == CL_SUCCESS)
        kernel = gs_cl.clCreateKernel(program, "gpusan_probe", NULL);
    bool hides = kernel && gs_cl.clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, 0, NULL, &(size_t){0}) ==
                               CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    if (kernel)
        gs_cl.clReleaseKernel(kernel);
    gs_cl.clReleaseProgram(program);
    return hides;
}

bool gs_cl_would_hide_parameters(cl_kernel kernel)
{
    static struct {
        cl_device_id device;
        bool hides;
    } last_probes[2];
    cl_program program = NULL;
    cl_context context = NULL;
    cl_device_id devices[GS_CL_MAX_DEVICES];
    const char *const *options =
        GS_CL_ASK(clGetKernelInfo, kernel, CL_KERNEL_PROGRAM, &program) ? own_options_of(program) : NULL;
    if (!options || !GS_CL_ASK(clGetProgramInfo, program, CL_PROGRAM_CONTEXT, &context) ||
        !GS_CL_ASK(clGetProgramInfo, program, CL_PROGRAM_DEVICES, &devices))
        return false;
    gs_cl_lock();
    __typeof__(last_probes[0]) probe = last_probes[options - own_options];
    gs_cl_unlock();
    if (probe.device != devices[0]) {
        probe.device = devices[0];
        probe.hides = hides_parameters(context, *options);
        gs_cl_lock();
        last_probes[options - own_options] = probe;
        gs_cl_unlock();
    }
    return probe.hides;
}
