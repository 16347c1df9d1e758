// Accesses and atomics from 8 to 128 bits wide.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

__global__ void halves(const __half *in, __half2 *pairs, __nv_bfloat16 *brains, __nv_fp8_e4m3 *bytes)
{
    __half value = __ldg(in + threadIdx.x);
    pairs[threadIdx.x] = __hfma2(pairs[threadIdx.x], __half2half2(value), h2exp(pairs[0]));
    atomicAdd(&pairs[1], __half2half2(value));
    atomicAdd(&pairs[2].x, value);
    atomicAdd(brains, __float2bfloat16(__half2float(value)));
    bytes[threadIdx.x] = __nv_fp8_e4m3(value);
}

struct alignas(16) versioned {
    int *pointer;
    unsigned long long version;
};

__global__ void wide_integers(__int128 *values, versioned *head, int *node)
{
    values[threadIdx.x] = values[threadIdx.x] * values[0] / (values[1] | 1);
    versioned seen = atomicCAS(head, versioned{nullptr, 0}, versioned{node, 1});
    *atomicExch(head + 1, seen).pointer = 1;
}

__global__ void vectors(const char4 *small, double2 *large, float4 *sums, unsigned short *flags)
{
    __shared__ longlong2 common[32];
    char4 four = small[threadIdx.x];
    common[threadIdx.x] = make_longlong2(four.x + four.y, four.z + four.w);
    __syncwarp();
    __stcs(large + threadIdx.x, make_double2(common[0].x, common[31 - threadIdx.x].y));
    atomicAdd(sums, make_float4(four.x, four.y, four.z, four.w));
    atomicCAS(flags + threadIdx.x, (unsigned short)0, (unsigned short)1);
}
