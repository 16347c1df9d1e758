// Separate compilation, with units_library.cu. The marks are as in faults.cu, and `over` is as in touches.cu.
#include "buffers.cuh"
#include "units.cuh"

static __global__ void work(int *out, float *values, int over)
{
    printf("in the program\n");
    values[0] += scaled(values, 3 + over);
    out[0] = count_privately() + library_count() + 1000 * count_together<int>();
    out[1] = shared_table[4 + over];  // FAULT across: access=read offset=20 object.size=20
    atomicAdd(out + 2 + over, 1);     // FAULT across: access=atomic offset=12 object.size=12
}

static void across(int over)
{
    int *out = counting<int>(3);
    float *values = counting<float>(4, 0.37);
    int earlier = 4;
    OK(cudaMemcpyToSymbol(private_table, &earlier, sizeof earlier));
    work<<<1, 1>>>(out, values, over);
    REQUIRE(read_back(out) == 2115 && (over || read_back(out + 1) == 5));
    launch_in_library(out, 4 * over);
    REQUIRE(over || read_back(out) == 1);
    show_bits(values, 4);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, {{"across", [] { across(1); }}, {"across_correct", [] { across(0); }}});
}
