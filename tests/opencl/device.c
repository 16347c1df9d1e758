#include "device.h"

#include <unistd.h>

enum { DEADLOCK_SECONDS = 180 };

cl_device_id device;
cl_context context;
cl_command_queue queue;
cl_program program;

static const char *source =
    "#define ADDER(name) kernel void name(global int *p, int at, int value) { p[at] += value; }\n"
    "ADDER(first) ADDER(second) ADDER(third)\n"
    "kernel void stamp(global int *p, int at, int value) { p[at] = value; }\n"
    "kernel void move(global const int *from, global int *to, int at) { to[at] = from[at]; }\n"
    "kernel void pair(global int *left, global int *right, int at) { left[at] += 1; right[0] += left[at]; }\n"
    "kernel void append(global int *log, global int *length) { log[length[0]++] = 1; }\n"
    "kernel void smear(global int *p, int at, int end) { while (at < end) p[at++] = 0; }\n"
    "kernel void tally(global int *p, int at, int times) { while (times--) atomic_inc(p + at); }\n";

void require(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    exit(1);
}

void open_context(void)
{
    cl_platform_id platform = NULL;
    alarm(DEADLOCK_SECONDS);
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = make_queue(0);
}

void build_or_show_log(cl_program built, const char *options)
{
    static char log[1 << 16];
    cl_int result = clBuildProgram(built, 0, NULL, options, NULL, NULL);
    if (result != CL_SUCCESS &&
        clGetProgramBuildInfo(built, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL) == CL_SUCCESS)
        (void)fputs(log, stderr);
    CHECK(result);
}

void open_device(void)
{
    open_context();
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    build_or_show_log(program, "-w");
}

void close_device(void)
{
    CHECK(clFinish(queue));
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
}

void need_svm(cl_device_svm_capabilities capability)
{
    cl_device_svm_capabilities capabilities = 0;
    clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof capabilities, &capabilities, NULL);
    if (!(capabilities & capability))
        exit(SKIPPED);
}

size_t alignment_bytes(void)
{
    cl_uint bits = 0;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof bits, &bits, NULL));
    return bits / 8;
}

cl_kernel make_kernel(const char *name)
{
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    REQUIRE(kernel);
    return kernel;
}

cl_kernel make_kernel_of(const char *own_source, const char *name)
{
    static cl_program built;
    if (!built) {
        built = clCreateProgramWithSource(context, 1, &own_source, NULL, NULL);
        build_or_show_log(built, "");
    }
    program = built;
    return make_kernel(name);
}

cl_command_queue make_queue(cl_command_queue_properties properties)
{
    cl_command_queue made = clCreateCommandQueue(context, device, properties, NULL);
    REQUIRE(made);
    return made;
}

cl_mem make_buffer_with(cl_mem_flags flags, size_t size_bytes, void *host)
{
    cl_mem buffer = clCreateBuffer(context, flags, size_bytes, host, NULL);
    REQUIRE(buffer);
    return buffer;
}

cl_mem make_buffer(size_t size_bytes)
{
    cl_mem buffer = make_buffer_with(CL_MEM_READ_WRITE, size_bytes, NULL);
    CHECK(clEnqueueFillBuffer(queue, buffer, "", 1, 0, size_bytes, 0, NULL, NULL));
    CHECK(clFinish(queue));
    return buffer;
}

cl_mem make_sub_buffer(cl_mem parent, size_t origin_bytes, size_t size_bytes)
{
    cl_buffer_region region = {origin_bytes, size_bytes};
    cl_mem part = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    REQUIRE(part);
    return part;
}

int read_element(cl_mem buffer, size_t index)
{
    int value = 0;
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, 0, NULL, NULL));
    return value;
}

cl_event enqueue(cl_command_queue on, cl_kernel kernel, cl_event after, bool wants_event)
{
    cl_event event = NULL;
    size_t one = 1;
    CHECK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &one, &one, after != NULL, after ? &after : NULL,
                                 wants_event ? &event : NULL));
    return event;
}

cl_kernel aim(cl_kernel kernel, cl_mem buffer, int at, int value)
{
    SET(kernel, 0, buffer);
    SET(kernel, 1, at);
    SET(kernel, 2, value);
    return kernel;
}

int run_scenario(const scenario *scenarios, int argc, char **argv)
{
    while (scenarios->name && (argc != 2 || strcmp(scenarios->name, argv[1]) != 0))
        scenarios++;
    REQUIRE(scenarios->name);
    open_device();
    scenarios->run();
    return 0;
}
