// Errors within a pool that describes its blocks.
#include "shared_pools.cuh"

static void correct()
{
    nvtxRangePushA("ranges still work");
    Pool pool;
    int *block = pool.take(0, 32);
    run_fill(block, 32);
    pool.resize(block, 64);
    run_fill(block, 64);
    pool.give_back({block});
    run_fill(pool.take(16, 100), 100);
    nvtxMemHeapReset(pool.domain, pool.heap);
    run_fill(pool.take(0, 200), 200);
    nvtxMemHeapUnregister(pool.domain, pool.heap);
    run_fill(pool.memory, 1024);

    Pool layout(NVTX_MEM_HEAP_USAGE_TYPE_LAYOUT);
    layout.resize(layout.take(0, 32), 16);
    run_fill(layout.memory, 1024);
    nvtxRangePop();
    SHOW(peek(layout.memory + 1023));
}

static void into_neighbour()
{
    Pool pool;
    int *first = pool.take(0, 32);
    pool.take(32, 32);
    run_fill(first, 33);
}

static void shrunk()
{
    Pool pool;
    int *block = pool.take(64, 64);
    pool.resize(block, 32);
    run_fill(block, 33);
}

static void given_back()
{
    Pool pool;
    nvtxMemRegionRef_t region;
    int *block = pool.take(64, 32, &region.handle);
    pool.give_back(region, NVTX_MEM_REGION_REF_TYPE_HANDLE);
    run_fill(block, 32);
}

static void reset()
{
    Pool pool;
    int *block = pool.take(64, 32);
    nvtxMemHeapReset(pool.domain, pool.heap);
    run_fill(block, 32);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"correct", correct},
                         {"into_neighbour", into_neighbour},
                         {"shrunk", shrunk},
                         {"given_back", given_back},
                         {"reset", reset},
                         {"shared_changes", shared_changes},
                         {"shared_first_block", shared_first_block},
                         {"shared_transfers", shared_transfers},
                         {"shared_given_back", shared_given_back},
                         {"shared_freed", shared_freed},
                         {"shared_mappings", shared_mappings}});
}
