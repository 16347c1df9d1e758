// What units.cu and units_library.cu share. Each also gets its own copy of the private names here.
#pragma once

extern __device__ int shared_table[];
extern __constant__ float factor;
__device__ float scaled(const float *values, int index);
__device__ int library_count();
void launch_in_library(int *out, int index);

static __device__ int private_table[4];

static __device__ __noinline__ int count_privately()
{
    return ++private_table[0];
}

template <class T> __device__ __noinline__ T count_together()
{
    static T count;
    return ++count;
}
