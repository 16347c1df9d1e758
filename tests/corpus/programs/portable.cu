// Kernels that need no CUDA header, so that clang can compile them too. Also the source of the CUDA 12 fixtures.
#ifndef __NVCC__
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define atomicAdd __nvvm_atom_add_gen_i
#endif

__constant__ float taps[3] = {0.25f, 0.5f, 0.25f};
__device__ int histogram[64];

struct matrix {
    float *cells;
    int rows, columns;

    __device__ float &at(int row, int column) const
    {
        return cells[row * columns + column];
    }
};

__global__ void blur(const float *in, float *out, int count)
{
    extern __shared__ float window[];
    window[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    float sum = 0;
    for (int tap = 0; tap < count; tap++)
        sum += taps[tap] * window[(threadIdx.x + tap) % blockDim.x];
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

__global__ void transpose(matrix from, matrix to)
{
    __shared__ float tile[16][17];
    tile[threadIdx.y][threadIdx.x] = from.at(threadIdx.y, threadIdx.x);
    __syncthreads();
    to.at(threadIdx.y, threadIdx.x) = tile[threadIdx.x][threadIdx.y];
}

__device__ __attribute__((noinline)) int smallest(const int *values, int count)
{
    int least = values[0];
    for (int i = 1; i < count; i++)
        least = values[i] < least ? values[i] : least;
    return least;
}

__global__ void count_smallest(int *const *rows, int count)
{
    int copy[8];
    for (int i = 0; i < count; i++)
        copy[i] = rows[threadIdx.x][i];
    atomicAdd(&histogram[smallest(copy, count)], 1);
}
