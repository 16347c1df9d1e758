// Correct uses of the API, whose answers gpusan must not change.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "kernels.cuh"

static void show_pointer(char *base, size_t offset)
{
    CUdeviceptr address = (CUdeviceptr)base + offset, start = 0;
    size_t size = 0;
    CUcontext owner = nullptr, current;
    cudaPointerAttributes attributes;
    OK(cuCtxGetCurrent(&current));
    SHOW(cuMemGetAddressRange(&start, &size, address));
    SHOW(start == (CUdeviceptr)base);
    SHOW(size);
    start = size = 0;
    SHOW(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address));
    SHOW(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address));
    SHOW(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, address));
    SHOW(start == (CUdeviceptr)base);
    SHOW(size);
    SHOW(owner == current);
    SHOW(cudaPointerGetAttributes(&attributes, base + offset));
    SHOW(attributes.type);
    SHOW(attributes.device);
    SHOW(attributes.devicePointer == base + offset);
    SHOW(attributes.hostPointer == base + offset);
}

static void pointers()
{
    for (size_t size : {1, 400, 70000, 1000000, 5000000}) {
        char *memory = allocate<char>(size);
        SHOW((size_t)memory % 512);
        for (size_t offset : {size_t{0}, size - 1, size})
            show_pointer(memory, offset);
        OK(cudaFree(memory));
        show_pointer(memory, 0);
    }
}

static void edges()
{
    CUdeviceptr address;
    void *memory = &address;
    OK(cuInit(0));
    SHOW(cuMemAlloc(&address, 4));
    SHOW(cudaFree(nullptr));
    SHOW(cuMemAlloc(&address, 0));
    SHOW(cudaMalloc(&memory, 0));
    SHOW(memory == nullptr);
    SHOW(cudaMalloc(&memory, size_t{250} << 30));
    SHOW(cudaMalloc(&memory, size_t{1} << 50));
    SHOW(cudaMalloc(&memory, ~size_t{0}));
    SHOW(cudaFreeHost(nullptr));
    OK(cuMemAlloc(&address, 4));
    std::thread([=] { SHOW(cuMemFree(address)); }).join();
    int *data = allocate(32);
    fill<<<1, 32>>>(data);
    SHOW(cudaFreeAsync(data, nullptr));
    SHOW(cudaDeviceSynchronize());
}

__global__ void fetch(int *out, cudaTextureObject_t texture)
{
    *out = tex1Dfetch<int>(texture, 5);
}

static void textures()
{
    int *data = allocate(16), *out = allocate(1);
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {data, cudaCreateChannelDesc<int>(), 16 * sizeof(int)};
    cudaTextureDesc description = {};
    cudaTextureObject_t texture;
    OK(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
    fill<<<1, 16>>>(data);
    fetch<<<1, 1>>>(out, texture);
    SHOW(peek(out));
}

static void free_waits()
{
    cudaStream_t stream = new_stream();
    int *memory = allocate(1);
    nap<<<1, 1, 0, stream>>>(200);
    OK(cudaFree(memory));
    SHOW(cudaStreamQuery(stream));
}

static void capture()
{
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    int *data = allocate(32), *other, *owned;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaMalloc(&other, 4));
    SHOW(cudaStreamEndCapture(stream, &graph));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaFree(data));
    SHOW(cudaStreamEndCapture(stream, &graph));

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    SHOW(cudaFree(allocate(1)));
    SHOW(cudaStreamEndCapture(stream, &graph));

    int **holder = holding(data);
    cudaStream_t beside = new_stream();
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&owned, 128, stream));
    fill<<<1, 32, 0, stream>>>(owned);
    fill_indirectly<<<1, 32, 0, beside>>>(holder);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&runnable, graph, 0));
    OK(cudaGraphLaunch(runnable, stream));
    fill<<<1, 16, 0, stream>>>(owned + 16);
    OK(cudaDeviceSynchronize());
    SHOW(peek(owned + 31) + peek(data + 31));
}

static void threads()
{
    std::vector<std::thread> workers;
    for (int t = 0; t < 8; t++) {
        workers.emplace_back([t] {
            for (int round = 0; round < 50; round++) {
                int *data = allocate(32 << (round + t) % 16), **holder = holding(data);
                fill<<<1, 16>>>(data);
                fill_indirectly<<<1, 32>>>(holder);
                REQUIRE(peek(data + 31) == 31);
                OK(cudaFree(holder));
                OK(cudaFree(data));
            }
        });
    }
    for (std::thread &worker : workers)
        worker.join();
}

static void forks()
{
    int *data = allocate(32), status;
    fill<<<1, 32>>>(data);
    OK(cudaDeviceSynchronize());
    if (fork() == 0)
        exit(7);
    wait(&status);
    SHOW(status);
    fill<<<1, 32>>>(data);
    SHOW(peek(data + 31));
    OK(cudaFree(data));
}

// These are destroyed after the CUDA runtime has shut down, which then refuses to free their memory.
static struct Owner {
    int *memory = nullptr;
    ~Owner()
    {
        cudaFree(memory);
    }
} owners[2];

static void destructors()
{
    for (Owner &owner : owners)
        owner.memory = allocate(8);
    static Owner late{allocate(8)};
    fill<<<1, 8>>>(late.memory);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"pointers", pointers},
                         {"edges", edges},
                         {"textures", textures},
                         {"free_waits", free_waits},
                         {"capture", capture},
                         {"threads", threads},
                         {"forks", forks},
                         {"destructors", destructors}});
}
