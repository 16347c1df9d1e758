/* Overruns an array by each way in which compiled code can reach a library. It is built as a program and as a plugin,
 * which does so as it is loaded. With no library, it only says what its probes find. */
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef int routine(void *handle, int n, const float *alpha, CUdeviceptr x, int incx);
__attribute__((weak)) routine cublasSscal_v2;

static routine *volatile stored = cublasSscal_v2;

static void overrun(void)
{
    const float two = 2;
    CUstream stream = NULL;
    CUcontext context;
    CUdeviceptr x;
    Dl_info info;
    routine *found = (routine *)dlsym(RTLD_DEFAULT, "cublasSscal_v2");
    routine *versioned = (routine *)dlvsym(RTLD_DEFAULT, "cublasSscal_v2", "libcublas.so.13");
    printf("%d %d %d\n", stored != NULL, found == stored, versioned == stored);
    if (!stored || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) || cuMemAlloc(&x, 40))
        return;
    if (dladdr((void *)stored, &info))
        printf("%s %s\n", basename(info.dli_fname), info.dli_sname);
    int failures = cublasSscal_v2(&stream, 11, &two, x, 1);
    failures += stored(&stream, 12, &two, x, 1);
    failures += found(&stream, 13, &two, x, 1);
    printf("%d\n", failures + cuCtxSynchronize());
}

#ifdef PLUGIN
__attribute__((constructor)) static void start(void)
#else
int main(void)
#endif
{
    overrun();
}
