// CUB at warp, block and device scope.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/warp/warp_scan.cuh>

__global__ void sort_tile(int *keys, int count)
{
    using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_TRANSPOSE>;
    using Sort = cub::BlockRadixSort<int, 128, 4>;
    using Store = cub::BlockStore<int, 128, 4, cub::BLOCK_STORE_VECTORIZE>;
    __shared__ union {
        Load::TempStorage load;
        Sort::TempStorage sort;
        Store::TempStorage store;
    } scratch;
    int mine[4];
    Load(scratch.load).Load(keys, mine, count, INT_MAX);
    __syncthreads();
    Sort(scratch.sort).Sort(mine);
    __syncthreads();
    Store(scratch.store).Store(keys, mine);
}

__global__ void scan_warp(double *values)
{
    __shared__ cub::WarpScan<double>::TempStorage scratch;
    cub::WarpScan<double>(scratch).InclusiveSum(values[threadIdx.x], values[threadIdx.x]);
}

void device_scope(void *scratch, size_t bytes, float *in, float *out, int *bins, int count)
{
    cub::DeviceReduce::Sum(scratch, bytes, in, out, count);
    cub::DeviceScan::ExclusiveSum(scratch, bytes, in, out, count);
    cub::DeviceHistogram::HistogramEven(scratch, bytes, in, bins, 65, 0.0f, 1.0f, count);
}
