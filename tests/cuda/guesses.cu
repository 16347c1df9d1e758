// Loops that load a pointer and go through it, whose twins guess its bounds. Each runs clean first, so that whatever
// is remembered of its objects is in place when one trip goes wrong. A scenario is named MEMORY_FAULT.
#include <new>
#include <string>
#include <vector>

#include "pool.cuh"

enum { ROWS = 4, LENGTH = 16, TRIPS = 39, FAULTY_TRIP = 21 };

struct Step {
    int *row;
    int offset_bytes;
};

__device__ int &element(const Step &step)
{
    return *(int *)((char *)step.row + step.offset_bytes);
}

__global__ void gather(const Step *steps, int count, int *sum)
{
    int own = 0;
    for (int i = 0; i < count; i++)
        own = 3 * own + element(steps[i]);
    *sum = own;
}

// The pointer outlives the first store, and the second is checked against the bounds that it was left with.
__global__ void scatter(const Step *steps, int count, int *)
{
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        Step step = steps[i];
        step.row[1] += 1;
        element(step) = i;
    }
}

struct Stage {
    int amount;
    __device__ virtual int apply(int x)
    {
        return x + amount;
    }
};

struct Doubling : Stage {
    __device__ int apply(int x)
    {
        return 2 * x + amount;
    }
};

__global__ void make_stages(Step *steps, int count)
{
    for (int i = 0; i < count; i++)
        (i % 2 ? new (steps[i].row) Stage : new (steps[i].row) Doubling)->amount = i;
}

// The step after the last leads to the list, which is read anew after each call.
__global__ void apply_stages(const Step *steps, int count, int *result)
{
    unsigned x = 1;
    for (int i = 0; i < count; i++)
        x = ((Stage *)((const Step *)steps[count].row)[i].row)->apply(x) & 0xffff;
    *result = x;
}

__global__ void take_block(int **block)
{
    *block = (int *)malloc(LENGTH * sizeof(int));
    memset(*block, 0, LENGTH * sizeof(int));
}

__global__ void free_block(int **block)
{
    free(*block);
}

struct Rows {
    std::string memory;
    Pool *pool = memory == "pool" ? new Pool : nullptr;
    std::vector<int *> all;

    explicit Rows(std::string kind) : memory(kind)
    {
        while (all.size() < ROWS)
            all.push_back(obtain());
    }

    int *obtain()
    {
        int *row;
        if (memory == "heap") {
            int **holder = holding(nullptr);
            take_block<<<1, 1>>>(holder);
            return peek(holder);
        }
        if (memory == "managed")
            OK(cudaMallocManaged(&row, LENGTH * sizeof(int)));
        else
            row = pool ? pool->take(all.size() * (LENGTH + 8), LENGTH) : allocate(LENGTH);
        OK(cudaMemset(row, 0, LENGTH * sizeof(int)));
        return row;
    }

    void release(int *row)
    {
        if (memory == "heap")
            free_block<<<1, 1>>>(holding(row));
        else if (pool)
            pool->give_back({row});
        else
            OK(cudaFree(row));
    }
};

static void run(const std::string &memory, const std::string &fault)
{
    Rows rows(memory);
    int *odd_one = rows.obtain(), *result = allocate(1);
    std::vector<Step> steps(TRIPS + 1);
    for (int i = 0; i < TRIPS; i++)
        steps[i] = {rows.all[i % ROWS], i % LENGTH * (int)sizeof(int)};
    Step &odd = steps[FAULTY_TRIP], *table = allocate<Step>(TRIPS + 1);
    steps.back() = {(int *)table, 0};
    odd = {odd_one, (LENGTH - 1) * sizeof(int)};
    auto launch = [&](void (*kernel)(const Step *, int, int *)) {
        OK(cudaMemcpy(table, steps.data(), steps.size() * sizeof(Step), cudaMemcpyDefault));
        kernel<<<1, 1>>>(table, TRIPS, result);
        SHOW(peek(result));
    };
    launch(gather);
    launch(scatter);
    launch(gather);
    if (fault == "correct") {
        odd = {odd_one - 1, LENGTH * sizeof(int)};
        launch(scatter);
        odd = {odd_one, 0};
        launch(gather);
        odd = {odd_one + LENGTH, -(int)sizeof(int)};
    } else if (fault == "virtual" || fault == "stale") {
        make_stages<<<1, 1>>>(table, TRIPS);
        launch(apply_stages);
        if (fault == "virtual")
            return;
        rows.release(odd_one);
        launch(apply_stages);
    } else {
        odd.offset_bytes = fault == "overflow"    ? LENGTH * sizeof(int)
                           : fault == "underflow" ? -sizeof(int)
                           : fault == "askew"     ? 2
                                                  : (char *)rows.all[0] - (char *)odd_one;
        launch(scatter);
    }
    launch(gather);
}

int main(int argc, char **argv)
{
    const char *fault = argc == 2 ? strchr(argv[1], '_') : nullptr;
    REQUIRE(fault);
    OK(cudaFree(nullptr));
    run(std::string((const char *)argv[1], fault), fault + 1);
}
