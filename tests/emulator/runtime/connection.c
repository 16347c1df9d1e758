#include "runtime/connection.h"

#include <dlfcn.h>
#include <pthread.h>

#include "device/stop.h"

static driver_calls calls;
static CUcontext primary_context;
static _Thread_local cudaError_t last_error;

static void connect_to_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuGetProcAddress) *find = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    if (!find)
        vm_stop("the driver cannot be loaded: %s", dlerror());
#define OFFERED(name) find(#name, (void **)&calls.name, CUDA_VERSION, CU_GET_PROC_ADDRESS_DEFAULT, NULL);
#include "driver/offered.def"
    if (calls.cuInit(0) != CUDA_SUCCESS || calls.cuDevicePrimaryCtxRetain(&primary_context, 0) != CUDA_SUCCESS)
        vm_stop("the driver does not start");
}

const driver_calls *driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUcontext current = NULL;
    pthread_once(&once, connect_to_driver);
    if (calls.cuCtxGetCurrent(&current) == CUDA_SUCCESS && !current)
        calls.cuCtxSetCurrent(primary_context);
    return &calls;
}

cudaError_t noted(CUresult result)
{
    if (result != CUDA_SUCCESS)
        last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

cudaError_t cudaPeekAtLastError(void)
{
    return last_error;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error)
{
#define NAMED(name)                                                                                                    \
    case name:                                                                                                         \
        return #name
    switch (error) {
        NAMED(cudaSuccess);
        NAMED(cudaErrorInvalidValue);
        NAMED(cudaErrorMemoryAllocation);
        NAMED(cudaErrorIllegalAddress);
        NAMED(cudaErrorMisalignedAddress);
        NAMED(cudaErrorLaunchFailure);
        NAMED(cudaErrorAssert);
    default:
        vm_stop("unknown name of error %d", (int)error);
    }
}
