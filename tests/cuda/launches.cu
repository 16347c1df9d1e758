// Correct launches, some at the device's limits, and launches that must be refused.
#include <cooperative_groups.h>

#include "kernels.cuh"

__global__ void reverse(int *out, int words)
{
    extern __shared__ int tile[];
    for (int i = threadIdx.x; i < words; i += blockDim.x)
        tile[i] = i;
    __syncthreads();
    out[threadIdx.x] = tile[words - 1 - threadIdx.x];
}

static void limits()
{
    int *out = allocate(1024), most;
    OK(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
    for (int limit : {48 << 10, most, 1024}) {
        OK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, limit));
        for (int bytes : {limit, limit + 4}) {
            reverse<<<1, 128, bytes>>>(out, bytes / 4);
            SHOW(cudaGetLastError());
            SHOW(peek(out));
        }
    }
    fill<<<1, 1025>>>(out);
    SHOW(cudaGetLastError());
    fill<<<0, 1>>>(out);
    SHOW(cudaGetLastError());
    fill<<<dim3(1, 70000), 1>>>(out);
    SHOW(cudaGetLastError());
    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, reverse));
    SHOW(attributes.numRegs);
    SHOW(attributes.maxDynamicSharedSizeBytes);
}

__global__ void count_blocks(int *counts, const int *indices)
{
    atomicAdd(&counts[indices[threadIdx.x]], threadIdx.x == 0);
    cooperative_groups::this_grid().sync();
    counts[1] = counts[0];
}

static void cooperative()
{
    int *counts = allocate(2), *indices = allocate(256), each, multiprocessors;
    void *arguments[] = {&counts, &indices};
    OK(cudaMemset(counts, 0, 8));
    OK(cudaMemset(indices, 0, 1024));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, count_blocks, 256, 0));
    OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    SHOW(cudaLaunchCooperativeKernel((void *)count_blocks, each * multiprocessors, 256, arguments));
    SHOW(cudaLaunchCooperativeKernel((void *)count_blocks, each * multiprocessors + 1, 256, arguments));
    SHOW(peek(counts + 1));
}

static void extended()
{
    int *data = allocate(32);
    cudaLaunchAttribute priority = {cudaLaunchAttributePriority};
    cudaLaunchConfig_t config = {1, 32, 0, new_stream(), &priority, 1};
    OK(cudaLaunchKernelEx(&config, fill, data));
    OK(cudaStreamSynchronize(config.stream));
    SHOW(peek(data + 31));
}

__global__ void await_partner(int *saw_flag, const int *flag)
{
    *saw_flag = await_flag(flag);
}

__global__ void raise_flag(int *flag)
{
    *flag = 1;
}

static void partners()
{
    int *flag = allocate(1), *saw_flag = allocate(1);
    cudaStream_t first = new_stream(), second = new_stream();
    cudaFuncAttributes unused;
    OK(cudaMemset(flag, 0, 4));
    OK(cudaFuncGetAttributes(&unused, await_partner));
    OK(cudaFuncGetAttributes(&unused, raise_flag));
    OK(cudaDeviceSynchronize());
    await_partner<<<1, 1, 0, first>>>(saw_flag, flag);
    raise_flag<<<1, 1, 0, second>>>(flag);
    OK(cudaDeviceSynchronize());
    REQUIRE(peek(saw_flag) == 1);
}

__global__ void add(int *sum, const int *a, const int *b, long i, long j, long k)
{
    sum[i] = a[j] + b[k];
}

static void biased()
{
    int *sum = allocate(1), *a = allocate(32), *b = allocate(1 << 20);
    fill<<<1, 32>>>(a);
    fill<<<1, 32>>>(b);
    for (int mask = 0; mask < 8; mask++) {
        long i = mask & 1, j = mask & 2 ? 100000 : 0, k = mask & 4 ? 4 << 20 : 0;
        add<<<1, 1>>>(sum - i, a - j, b - k, i, j + mask, k + 3);
        SHOW(peek(sum));
    }
}

__device__ int counter = 5;
__constant__ int weights[4];
__managed__ int shared_with_host;

__global__ void use_variables(int index)
{
    counter += weights[index];
    shared_with_host += counter;
}

static void variables()
{
    int host[4] = {1, 2, 3, 4}, result;
    shared_with_host = 100;
    OK(cudaMemcpyToSymbol(weights, host, sizeof host));
    use_variables<<<1, 1>>>(3);
    OK(cudaMemcpyFromSymbol(&result, counter, sizeof result));
    SHOW(result);
    SHOW(shared_with_host);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"limits", limits},
                         {"cooperative", cooperative},
                         {"extended", extended},
                         {"partners", partners},
                         {"biased", biased},
                         {"variables", variables}});
}
