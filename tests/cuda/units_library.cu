// The second unit of units.cu.
#include <cstdio>

#include "units.cuh"

__device__ int shared_table[5] = {1, 2, 3, 4, 5};
__constant__ float factor = 1.1f;

__device__ float scaled(const float *values, int index)
{
    return values[index] * factor;  // FAULT across: access=read offset=16 object.size=16
}

__device__ int library_count()
{
    return 10 * count_privately() + 100 * count_together<int>();
}

static __global__ void work(int *out, int index)
{
    printf("in the library\n");
    *out = private_table[index];  // FAULT across: access=read offset=16 object.size=16 object.name=private_table
}

void launch_in_library(int *out, int index)
{
    work<<<1, 1>>>(out, index);
}
