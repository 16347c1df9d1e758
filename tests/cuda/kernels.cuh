// Kernels and helpers for the programs that use the CUDA runtime.
#pragma once
#include "scenario.cuh"

__global__ void fill(int *a)
{
    a[threadIdx.x] = threadIdx.x; // FILL
}

__global__ void fill_indirectly(int **a)
{
    (*a)[threadIdx.x] = threadIdx.x;
}

// Gives up after about two seconds.
__device__ inline bool await_flag(const volatile int *flag)
{
    for (int i = 0; i < 20000 && !*flag; i++)
        __nanosleep(100000);
    return *flag;
}

__global__ void nap(int milliseconds)
{
    for (int i = 0; i < 10 * milliseconds; i++)
        __nanosleep(100000);
}

template <class T = int> T *allocate(size_t count)
{
    T *memory;
    OK(cudaMalloc(&memory, count * sizeof(T)));
    return memory;
}

template <class T> T peek(const T *memory)
{
    T value;
    OK(cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDefault));
    return value;
}

inline int **holding(int *pointer)
{
    int **holder = allocate<int *>(1);
    OK(cudaMemcpy(holder, &pointer, sizeof pointer, cudaMemcpyDefault));
    return holder;
}

inline cudaStream_t new_stream()
{
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}
