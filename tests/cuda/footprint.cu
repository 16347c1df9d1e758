// Prints how many bytes of the device's memory are in use, to compare a run under gpusan with a plain one.

#include <vector>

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

// 256 MiB of objects from 4 to 128 KiB: of one size at a time, and then mixed.
static void middle_sizes()
{
    for (size_t same_size : {4096, 11000, 43008, 66000, 100000, 131072, 0}) {
        size_t before = bytes_in_use();
        std::vector<int *> objects;
        for (size_t total = 0; total < 256 << 20;) {
            size_t size = same_size ? same_size : (4096 + objects.size() * 2654435761 % 4096) << objects.size() % 5;
            objects.push_back(allocate(size / sizeof(int)));
            total += size;
        }
        printf("%zu\n", bytes_in_use() - before);
        for (int *object : objects)
            OK(cudaFree(object));
    }
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, {{"mixed_sizes", mixed_sizes}, {"million_objects", million_objects},
                                     {"middle_sizes", middle_sizes}});
}
