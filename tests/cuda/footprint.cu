// Prints how many bytes of the device's memory are in use, to compare a run under gpusan with a plain one.

#include "kernels.cuh"

static size_t bytes_in_use()
{
    size_t available, total;
    OK(cudaMemGetInfo(&available, &total));
    return total - available;
}

// What is in use at each step, beyond what was before the first allocation.
static void mixed_sizes()
{
    size_t before = bytes_in_use();
    int *small = allocate(32), **holder = holding(small);
    fill_indirectly<<<1, 32>>>(holder);
    for (int round = 0; round < 48; round++) {
        int *data = allocate(256 << round % 16);
        fill<<<1, 32>>>(data);
        printf("%zu\n", bytes_in_use() - before);
        OK(cudaFree(data));
    }
    for (int round = 0; round < 16; round++)
        allocate(256 << round);
    printf("%zu\n", bytes_in_use() - before);
}

static void million_objects()
{
    size_t before = bytes_in_use();
    int *last = nullptr;
    for (int i = 0; i < 1000000; i++)
        last = allocate(16);
    fill_indirectly<<<1, 16>>>(holding(last));
    REQUIRE(peek(last + 15) == 15);
    printf("%zu\n", bytes_in_use() - before);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, {{"mixed_sizes", mixed_sizes}, {"million_objects", million_objects}});
}
