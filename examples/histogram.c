/* A histogram in OpenCL with a classic mistake. Without a checker it runs, exits with 0, and its chart looks right. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 10000, BINS = 12, SAMPLES_PER_MARK = 40, MAX_PLATFORMS = 8 };

/* The highest sample lands in bin number `bins`, and the last bin is bins - 1. */
static const char *source = "kernel void histogram(global const int *samples, global int *counts,\n"
                            "                      int bins, int highest) {\n"
                            "    int bin = samples[get_global_id(0)] * bins / highest;\n"
                            "    atomic_inc(&counts[bin]);\n"
                            "}\n";

static void check(cl_int status, const char *step)
{
    if (status != CL_SUCCESS) {
        (void)fprintf(stderr, "histogram: cannot %s: OpenCL error %d\n", step, status);
        exit(1);
    }
}

static cl_device_id first_device(void)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    check(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count), "find a platform");
    cl_device_id device = NULL;
    cl_int status = CL_DEVICE_NOT_FOUND;
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS && status != CL_SUCCESS; i++)
        status = clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    check(status, "find a device");
    return device;
}

static cl_kernel build_kernel(cl_context context)
{
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "histogram", &status);
    check(status, "create the kernel");
    clReleaseProgram(program);
    return kernel;
}

static void count_on_device(cl_int samples[SAMPLES], cl_int highest, cl_int counts[BINS])
{
    cl_int status = CL_SUCCESS;
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");
    cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SAMPLES * sizeof(cl_int), samples, &status);
    check(status, "upload the samples");
    cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BINS * sizeof(cl_int), counts, &status);
    check(status, "upload the counts");

    cl_kernel kernel = build_kernel(context);
    cl_int bins = BINS;
    size_t work_items = SAMPLES;
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &in);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &out);
    clSetKernelArg(kernel, 2, sizeof bins, &bins);
    clSetKernelArg(kernel, 3, sizeof highest, &highest);
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &work_items, NULL, 0, NULL, NULL), "launch");
    check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BINS * sizeof(cl_int), counts, 0, NULL, NULL), "read the counts");

    clReleaseKernel(kernel);
    clReleaseMemObject(out);
    clReleaseMemObject(in);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

int main(void)
{
    static cl_int samples[SAMPLES];
    cl_int highest = 0;
    for (int i = 0; i < SAMPLES; i++) {
        samples[i] = i % 100 + i / 100;
        highest = samples[i] > highest ? samples[i] : highest;
    }
    cl_int counts[BINS] = {0};
    count_on_device(samples, highest, counts);
    for (int bin = 0; bin < BINS; bin++)
        printf("%5d %.*s\n", counts[bin], counts[bin] / SAMPLES_PER_MARK, "########################################");
    return 0;
}
