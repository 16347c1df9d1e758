// Programs whose traffic is known by arithmetic. Results go to stdout, and the addresses of arrays to stderr.
#include <cooperative_groups.h>
#include <cuda_pipeline.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "../cuda/scenario.cuh"

#define TID (blockIdx.x * blockDim.x + threadIdx.x)

static void name(const char *label, const void *address)
{
    fprintf(stderr, "address %s %zu\n", label, (size_t)address);
}

template <class T> static T *upload(const char *label, size_t count, T (*make)(size_t) = nullptr)
{
    std::vector<T> host(count);
    for (size_t i = 0; make && i < count; i++)
        host[i] = make(i);
    T *device;
    OK(cudaMalloc(&device, count * sizeof(T)));
    OK(cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    name(label, device);
    return device;
}

static void show(const void *device, size_t words)
{
    std::vector<unsigned> host(words);
    OK(cudaGetLastError());
    OK(cudaMemcpy(host.data(), device, words * 4, cudaMemcpyDeviceToHost));
    unsigned sum = 0;
    for (unsigned word : host)
        sum = sum * 31 + word;
    printf("%08x\n", sum);
    fflush(stdout);
}

static float noise(size_t i)
{
    return (float)(i * 2654435761u % 1000003) / 1000003 - .5f;
}

extern "C" {
__global__ void saxpy(float *y, const float *x, int n)
{
    if (TID < n)
        y[TID] += .3f * x[TID];
}

__global__ void cube(int *out)
{
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    out[block * 48 + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] = block;
}

__global__ void widths(int4 *quads, char *bytes, const int *__restrict__ strided, int *total)
{
    int word = __ldg(&strided[threadIdx.x * 64]);
    bytes[threadIdx.x * 2] = (char)__ldcg(&quads[threadIdx.x]).w;
    __threadfence();
    atomicAdd(total, word);
}

__global__ void barriers(int *out, int n)
{
    __shared__ int tile[128];
    if (threadIdx.x >= n)
        return;
    tile[threadIdx.x] = threadIdx.x;
    for (int i = 0; i < n / 20; i++) {
        __syncthreads();
        if (threadIdx.x % 2)
            out[i * 128 + threadIdx.x] = tile[n - 1 - threadIdx.x];
    }
}

__constant__ int weights[64];
__device__ int sums[32];

__global__ void variables(int i)
{
    sums[threadIdx.x] = weights[i] + weights[33];
}

__global__ void stack(int *out, int n)
{
    int mine[16];
#pragma unroll 1
    for (int i = 0; i < n; i++)
        mine[i] = i * threadIdx.x;
    out[TID] = mine[threadIdx.x % n];
}

__device__ __noinline__ void set(int *anywhere)
{
    *anywhere = 5;
}

__global__ void generic(int *out)
{
    __shared__ int tile[32];
    set(threadIdx.x < 8 ? &out[threadIdx.x] : &tile[threadIdx.x]);
    set(&tile[threadIdx.x]);
}

__global__ void guarded(int *out)
{
    asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, 5; @!p st.global.u32 [%0+8], %1; }" ::"l"(out + threadIdx.x),
                 "r"(threadIdx.x));
}

__global__ void staged(int *out, const int *in)
{
    __shared__ int tile[32];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[threadIdx.x] = tile[threadIdx.x];
}

__global__ void chain(int *out, const int *next, const int *other)
{
    out[threadIdx.x] = next[next[threadIdx.x]] + other[threadIdx.x];
}

// Whether each product is fused with its sum decides the result's last bits.
__global__ void products(float *out, const float *in)
{
    __shared__ float m[32][33];
    int t = threadIdx.x;
    for (int i = 0; i < 32; i++)
        m[i][t] = in[i * 32 + t] + (i == t ? 8 : 0);
    for (int k = 0; k < 31; k++) {
        __syncthreads();
        for (int j = k + 1; t > k && j < 32; j++)
            m[t][j] -= m[t][k] / m[k][k] * m[k][j];
    }
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 32; i++)
        sum -= m[i][t] * in[i];
    out[t] = in[t] * in[t + 32] - in[t + 64] * sum;
}

__global__ void together(int *out)
{
    out[TID] = TID;
    cooperative_groups::this_grid().sync();
    out[256 + TID] = out[255 - TID];
}

__global__ void scatter(int *out, int trips, volatile int *done)
{
#pragma unroll 1
    for (unsigned i = 0, at = TID; i < trips; i++)
        out[(at = at * 1664525 + 1013904223) >> 12] = 1;
    if (done)
        *done = 1;
}

__device__ __noinline__ int twice(int x)
{
    return 2 * x;
}

__device__ int (*operation)(int) = twice;

__global__ void indirect(int *out)
{
    out[threadIdx.x] = operation(threadIdx.x);
}

__global__ void await(volatile int *flag)
{
    while (!*flag)
        __nanosleep(1000000);
}

__global__ void release(int *flag)
{
    *flag = 1;
}

__global__ void sample(float *out, cudaTextureObject_t texture)
{
    out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x);
}
}

static void kernels()
{
    float *x = upload("x", 1024, noise), *y = upload("y", 1024, noise);
    int *out = upload<int>("out", 1024), *in = upload<int>("in", 2048, [](size_t i) { return (int)(i % 32 + 64); });
    int host[64] = {7, 8, 9};
    OK(cudaMemcpyToSymbol(weights, host, sizeof host));
    void *address;
    OK(cudaGetSymbolAddress(&address, weights));
    name("weights", address);
    OK(cudaGetSymbolAddress(&address, sums));
    name("sums", address);

    auto check = [&] { show(out, 1024); };
    saxpy<<<5, 256>>>(y, x, 1000), show(y, 1024);
    cube<<<dim3(2, 3, 2), dim3(4, 4, 3)>>>(out), check();
    widths<<<1, 32>>>((int4 *)in, (char *)out, in, out + 512), check();
    barriers<<<1, 128>>>(out, 72), check();
    variables<<<1, 32>>>(2), show(address, 32);
    stack<<<2, 32>>>(out, 16), check();
    generic<<<1, 32>>>(out), check();
    guarded<<<1, 32>>>(out), check();
    staged<<<1, 32>>>(out, in), check();
    chain<<<1, 32>>>(out, in, in + 1024), check();
    products<<<1, 32>>>(y, x), show(y, 32);
    void *arguments[] = {&out};
    OK(cudaLaunchCooperativeKernel((void *)together, 4, 64, arguments));
    check();
}

static void copies()
{
    int *a = upload<int>("a", 1024, [](size_t i) { return (int)(i < 512 ? 0x53454352 * (i | 1) : 1000000 + i); });
    int *b, *pinned;
    OK(cudaMalloc(&b, 4096));
    OK(cudaHostAlloc(&pinned, 4096, 0));
    name("b", b), name("pinned", pinned);
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    OK(cudaMemsetAsync(b, 0, 4096, stream));
    OK(cudaMemcpyAsync(b + 32, a + 512, 256, cudaMemcpyDeviceToDevice, stream));
    OK(cudaMemcpyAsync(pinned, b, 1000, cudaMemcpyDeviceToHost, stream));
    REQUIRE(cudaMemcpy(b, pinned, 8192, cudaMemcpyHostToDevice) && cudaGetLastError());
    guarded<<<1, 32, 0, stream>>>(b + 512);
    guarded<<<1, 32, 0, stream>>>(pinned);
    show(b, 1024);
    OK(cudaFree(a));
}

static void flood()
{
    int *out = upload<int>("out", 1 << 20);
    scatter<<<40, 64>>>(out, 250, nullptr);
    scatter<<<40, 64>>>(out, 1, nullptr);
    show(out, 1 << 20);
}

// Says when the kernel has ended, though the launch has not returned.
static void stall()
{
    int *out = upload<int>("out", 1 << 20), *done;
    OK(cudaHostAlloc(&done, 4, 0));
    *done = 0;
    std::thread teller([=] {
        while (!*(volatile int *)done)
            usleep(10000);
        puts("done"), fflush(stdout);
    });
    scatter<<<1, 32>>>(out, 26000, done);
    teller.join();
    scatter<<<1, 32>>>(out, 10, nullptr);
    show(out, 1 << 20);
}

static void unseen()
{
    int *out = upload<int>("out", 1024);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    generic<<<1, 32, 0, stream>>>(out);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    indirect<<<1, 32>>>(out + 32);
    guarded<<<1, 2048>>>(out);
    REQUIRE(cudaGetLastError());
    guarded<<<1, 32>>>(out + 64);
    show(out, 1024);
}

static void threads()
{
    float *x = upload("x", 4096, noise), *y = upload("y", 4096, noise);
    std::vector<std::thread> workers;
    for (int i = 0; i < 4; i++)
        workers.emplace_back([=] {
            cudaStream_t stream;
            OK(cudaStreamCreate(&stream));
            for (int k = 0; k < 10; k++)
                saxpy<<<2, 64, 0, stream>>>(y + 1024 * i, x + 1024 * i, 128);
            OK(cudaStreamSynchronize(stream));
        });
    for (std::thread &worker : workers)
        worker.join();
    show(y, 4096);
}

static void crash()
{
    float *x = upload("x", 1024, noise);
    saxpy<<<1, 64>>>(x, x, 64);
    saxpy<<<1, 64>>>(x, nullptr, 64);
    REQUIRE(cudaDeviceSynchronize());
    abort();
}

#ifdef REAL_GPU
static void handshake()
{
    int *flag = upload<int>("flag", 1), *out = upload<int>("out", 64);
    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, release));
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    await<<<1, 1, 0, streams[0]>>>(flag);
    release<<<1, 1, 0, streams[1]>>>(flag);
    OK(cudaDeviceSynchronize());
    guarded<<<1, 32>>>(out);
    show(out, 64);
}

static void others()
{
    float *x = upload("x", 1024, noise), host[4][16] = {};
    OK(cudaMemcpy2D(x + 32, 512, host, 64, 64, 4, cudaMemcpyHostToDevice));
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {x, cudaCreateChannelDesc<float>(), 4096};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    sample<<<1, 32>>>(x + 512, texture);
    show(x, 1024);
    OK(cudaDeviceReset());
    int *out = upload<int>("out", 64);
    guarded<<<1, 32>>>(out);
    show(out, 64);
}
#endif

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"kernels", kernels},
                         {"copies", copies},
                         {"flood", flood},
                         {"stall", stall},
                         {"unseen", unseen},
                         {"threads", threads},
#ifdef REAL_GPU
                         {"handshake", handshake},
                         {"others", others},
#endif
                         {"crash", crash}});
}
