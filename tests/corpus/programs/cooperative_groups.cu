// Cooperative groups: tiles, coalesced threads, asynchronous copies, the grid and clusters.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

__global__ void reduce_tiles(const float *in, float *total)
{
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    float sum = cg::reduce(tile, in[cg::this_grid().thread_rank()], cg::plus<float>());
    if (tile.thread_rank() == 0)
        atomicAdd(total, sum);
}

__global__ void append_positive(const int *in, int *out, int *count)
{
    int value = in[threadIdx.x];
    if (value <= 0)
        return;
    auto active = cg::coalesced_threads();
    int first = active.thread_rank() == 0 ? atomicAdd(count, active.size()) : 0;
    out[active.shfl(first, 0) + active.thread_rank()] = cg::inclusive_scan(active, value);
}

__global__ void stage_through_shared(const int *in, int *out, int count)
{
    extern __shared__ int staged[];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, staged, in, count * sizeof(int));
    cg::wait(block);
    out[threadIdx.x] = staged[count - 1 - threadIdx.x];
}

__global__ void relax_grid(float *a, float *b, int steps)
{
    auto grid = cg::this_grid();
    for (int step = 0; step < steps; step++) {
        float *from = step % 2 ? b : a, *to = step % 2 ? a : b;
        to[grid.thread_rank() + 1] = (from[grid.thread_rank()] + from[grid.thread_rank() + 2]) / 2;
        grid.sync();
    }
}

__global__ void __cluster_dims__(2, 1, 1) count_in_cluster(const int *in, int *out)
{
    __shared__ int bins[64];
    auto cluster = cg::this_cluster();
    bins[threadIdx.x] = 0;
    cluster.sync();
    int value = in[cg::this_grid().thread_rank()];
    atomicAdd(cluster.map_shared_rank(bins, value / 64) + value % 64, 1);
    cluster.sync();
    out[cluster.thread_rank()] = *cluster.map_shared_rank(&bins[threadIdx.x], cluster.block_rank() ^ 1);
}
