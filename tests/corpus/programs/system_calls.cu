// The functions that the driver provides, and the slow paths of the maths library.
#include <alloca.h>
#include <cassert>
#include <cstdio>

__global__ void print(const char *name, const double *values, int count)
{
    assert(threadIdx.x < count);
    printf("%s[%u] = %f at %p\n", name, threadIdx.x, values[threadIdx.x], values);
    printf("done\n");
}

__global__ void use_heap(int **rows, const int *pattern, int count)
{
    int *row = (int *)malloc(count * sizeof(int));
    if (!row)
        return;
    memset(row, 0, count * sizeof(int));
    memcpy(row, pattern, count / 2 * sizeof(int));
    free(rows[threadIdx.x]);
    rows[threadIdx.x] = row;
}

__global__ void grow_stack(int *out, int count)
{
    int *squares = (int *)alloca(count * sizeof(int));
    for (int i = 0; i < count; i++)
        squares[i] = i * i;
    out[threadIdx.x] = squares[out[threadIdx.x]];
}

__global__ void trigonometry(double *wide, float *narrow)
{
    wide[threadIdx.x] = sin(wide[threadIdx.x]) + pow(wide[0], 1.7);
    sincosf(narrow[0], &narrow[1], &narrow[2]);
}
