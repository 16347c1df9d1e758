/* opener [PLUGIN]: overflows a buffer without being linked to the loader: through dlsym, or in the plugin. */
#include <CL/cl.h>
#include <dlfcn.h>

#define CALL(name) ((__typeof__(name) *)dlsym(loader, #name))

static int overflow_through_dlsym(void)
{
    const char *source = "kernel void stamp(global int *p) { p[100] = 0; }";
    void *loader = dlopen("libOpenCL.so.1", RTLD_LAZY);
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    CALL(clGetPlatformIDs)(1, &platform, NULL);
    CALL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = CALL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = CALL(clCreateCommandQueueWithProperties)(context, device, NULL, NULL);
    cl_program program = CALL(clCreateProgramWithSource)(context, 1, &source, NULL, NULL);
    CALL(clBuildProgram)(program, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = CALL(clCreateKernel)(program, "stamp", NULL);
    cl_mem buffer = CALL(clCreateBuffer)(context, CL_MEM_READ_WRITE, 400, NULL, NULL);
    CALL(clSetKernelArg)(kernel, 0, sizeof(cl_mem), &buffer);
    cl_int result = CALL(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
    CALL(clFinish)(queue);
    return dlclose(loader) || result != CL_SUCCESS;
}

int main(int argc, char **argv)
{
    if (dlsym(RTLD_DEFAULT, "clFinish") || !dlerror() || (argc == 1 && !dlopen("./own_pointers.so", RTLD_NOW)))
        return 1;
    if (argc == 1)
        return overflow_through_dlsym();
    void (*overflow)(void) = (void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), "overflow");
    overflow();
    return 0;
}
