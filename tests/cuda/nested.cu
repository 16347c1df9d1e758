// Dynamic parallelism.
#include "kernels.cuh"

__global__ void launch_fill(int *a)
{
    a[32 + threadIdx.x] = 5;
    fill<<<1, 32>>>(a);
}

static void launches()
{
    int *data = allocate(33);
    launch_fill<<<1, 1>>>(data);
    SHOW(peek(data + 31) + peek(data + 32));
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, {{"launches", launches}});
}
