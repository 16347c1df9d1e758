#include "api.h"
#include "stamp.h"

struct lane {
    CUstream stream;
    CUfunction kernel;
};

static CUcontext context;
static CUmodule module;

void api_open(void)
{
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadDataEx(&module, STAMP_PTX, 0, NULL, NULL));
}

lane *lane_open(void)
{
    static _Thread_local lane own;
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&own.stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuModuleGetFunction(&own.kernel, module, "stamp"));
    return &own;
}

void *lane_allocate(lane *own, size_t size_bytes)
{
    (void)own;
    CUdeviceptr address = 0;
    CHECK(cuMemAlloc(&address, size_bytes));
    return (void *)address;
}

void lane_free(lane *own, void *memory)
{
    (void)own;
    CHECK(cuMemFree((CUdeviceptr)memory));
}

void lane_launch(lane *own, void *memory, int index)
{
    CHECK(cuLaunchKernel(own->kernel, 1, 1, 1, 1, 1, 1, 0, own->stream, (void *[]){&memory, &index}, NULL));
}

void lane_clear(lane *own, void *memory)
{
    CHECK(cuMemsetD8Async((CUdeviceptr)memory, 0, sizeof(int), own->stream));
}

void lane_wait(lane *own)
{
    CHECK(cuStreamSynchronize(own->stream));
}

uint64_t device_bytes_in_use(void)
{
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    CHECK(cuMemGetInfo(&free_bytes, &total_bytes));
    return total_bytes - free_bytes;
}
