// Correct kernels that could mislead a checker. Each scenario must be silent, and show the bits of a plain run.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include "buffers.cuh"

__global__ void relocate(int **pointers, const int *from, int *to)
{
    int *old = pointers[threadIdx.x];
    *(old + (to - from)) = *old;
    *(int *)((char *)to - (char *)from + (char *)old + 4) = 5;
}

__global__ void absolute(char *null_base, const unsigned long long *addresses, int *out)
{
    *out = *(int *)(null_base + *addresses);
}

__global__ void tagged(int *out, int *const *pointers, size_t alignment)
{
    size_t marked = (size_t)*pointers | (size_t)threadIdx.x << 56 | 1;
    asm volatile("" : "+l"(marked));
    int *clean = (int *)(marked & 0xfffffffffffe);
    out[threadIdx.x] = *clean + *(int *)(((size_t)clean + alignment) & ~(alignment - 1));
}

static void arithmetic()
{
    int *from = counting<int>(64), *to = counting<int>(100000), *out = counting<int>(32);
    int *marks[2] = {from + 10, from + 20}, **pointers = (int **)counting<long>(2);
    OK(cudaMemcpy(pointers, marks, sizeof marks, cudaMemcpyHostToDevice));
    relocate<<<1, 2>>>(pointers, from, to);
    show_bits(to, 64);
    absolute<<<1, 1>>>(nullptr, (unsigned long long *)pointers, out);
    show_bits(out, 1);
    tagged<<<1, 32>>>(out, pointers, 64);
    show_bits(out, 32);
}

__global__ void far_biased(int *out, const int *shifted, int first)
{
    out[threadIdx.x] = shifted[first + (int)threadIdx.x];
}

static void offsets()
{
    int *out = counting<int>(32), *in = counting<int>(32);
    for (int first : {1, 64, 1000, 1 << 20, -(1 << 28)}) {
        far_biased<<<1, 32>>>(out, in - first, first);
        show_bits(out, 32);
    }
}

__global__ void neighbours(int *out, int which)
{
    __shared__ int a[8], b[8];
    a[threadIdx.x] = 1;
    b[threadIdx.x] = 2;
    __syncthreads();
    int *q = which ? a : b;
    asm volatile("" : "+l"(q));
    out[threadIdx.x] = q == a + 8 ? *q : q == b + 8 ? q[1] : *q;
}

__global__ void short_atomic(unsigned short *halves, int index)
{
    size_t low = (size_t)(halves + index) & 2;
    atomicAdd((unsigned *)((char *)(halves + index) - low), low ? 1 << 16 : 1);
}

__global__ void carve(float *out, int count)
{
    extern __shared__ float floats[];
    extern __shared__ char bytes[];
    __shared__ unsigned stage;
    unsigned size;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    floats[threadIdx.x] = size;
    bytes[4 * count + threadIdx.x] = threadIdx.x;
    stage = (unsigned)__cvta_generic_to_shared(floats);
    __syncthreads();
    float swizzled;
    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(swizzled) : "r"((stage + 4 * threadIdx.x) ^ 4));
    out[threadIdx.x] = swizzled + bytes[5 * count - 1 - threadIdx.x];
}

__global__ void seven_shorts(int *out)
{
    extern __shared__ __align__(16) short values[];
    values[threadIdx.x] = threadIdx.x + 1;
    __syncthreads();
    int sum = 0;
    for (int i = 0; i < 7; i++)
        sum += values[i] << i;
    out[threadIdx.x] = sum;
}

extern __shared__ __align__(256) int wide[];
extern __shared__ char narrow[];

__global__ void alias_dynamic(int *out)
{
    __shared__ int last;
    wide[threadIdx.x] = 1000 + threadIdx.x;
    last = 7;
    __syncthreads();
    out[threadIdx.x] = narrow[4 * (last - threadIdx.x)];
}

static void on_chip()
{
    int *words = counting<int>(8);
    seven_shorts<<<1, 7, 14>>>(words);
    show_bits(words, 8);
    alias_dynamic<<<1, 8, 32>>>(words);
    show_bits(words, 8);
    int *out = counting<int>(8);
    for (int which : {0, 1}) {
        neighbours<<<1, 8>>>(out, which);
        show_bits(out, 8);
    }
    unsigned short *halves = counting<unsigned short>(3);
    short_atomic<<<1, 4>>>(halves, 2);
    show_bits(halves, 3);
    float *floats = counting<float>(32);
    carve<<<1, 32, 5 * 32>>>(floats, 32);
    show_bits(floats, 32);
}

__global__ void leave_early(int *a, int count)
{
    __shared__ int tile[64];
    int t = threadIdx.x;
    if (t >= count || a[t] % 5 == 0)
        return;
    tile[t] = a[t];
    __syncthreads();
    a[t] = tile[0] + __popc(__ballot_sync(~0u, true));
}

__global__ void take_turns(int *lock, int *total)
{
    if (threadIdx.x)
        return;
    while (atomicCAS(lock, 1, 2) != 1) {
    }
    *(volatile int *)total += blockIdx.x;
    __threadfence();
    atomicExch(lock, 1);
}

__global__ void chase(int *out, const int *next, int last)
{
    int at = 0, steps = 0;
    for (; at != last; at = next[at])
        steps++;
    *out = steps;
}

#if __CUDA_ARCH_LIST__ >= 900
__global__ void __cluster_dims__(2) swap_in_cluster(int *out)
{
    extern __shared__ int tile[];
    auto cluster = cooperative_groups::this_cluster();
    tile[threadIdx.x] = 100 * blockIdx.x + threadIdx.x;
    cluster.sync();
    out[blockIdx.x * 32 + threadIdx.x] = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[threadIdx.x];
    cluster.sync();
}
#endif

__global__ void reduce_wide_tiles(int *a)
{
    namespace cg = cooperative_groups;
    __shared__ cg::block_tile_memory<256> scratch;
    auto tile = cg::tiled_partition<128>(cg::this_thread_block(scratch));
    a[threadIdx.x] = cg::reduce(tile, a[threadIdx.x], cg::plus<int>());
}

static void control()
{
    int *a = counting<int>(256), *total = counting<int>(1);
    leave_early<<<1, 64>>>(a, 45);
    reduce_wide_tiles<<<1, 256>>>(a);
    show_bits(a, 256);
    take_turns<<<64, 32>>>(counting<int>(1), total);
    show_bits(total, 1);
    chase<<<1, 1>>>(total, counting<int>(1200000), 1200000);
    show_bits(total, 1);
}

static void clusters()
{
    int *a = counting<int>(128);
#if __CUDA_ARCH_LIST__ >= 900
    swap_in_cluster<<<4, 32, 128>>>(a);
#endif
    show_bits(a, 128);
}

__constant__ float coefficients[5] = {0.1f, 0.7f, 1.3f, 0.3f, 0.9f};

// Products that are stored, reused and subtracted are the ones that ptxas chooses whether to fuse.
template <class T> __global__ void products(T *out, const T *a, const T *b, int count)
{
    __shared__ T tile[64];
    int t = threadIdx.x;
    T x = a[t], y = b[t], carried = 1;
    for (int i = 0; i < count; i++) {
        T product = a[i] * y;
        x = x - carried - product * coefficients[i % 5];
        carried = product * b[i];
    }
    T product = x * y;
    tile[t] = product;
    out[64 + t] = a[t + 1] - product;
    __syncthreads();
    if (t & 1)
        product = tile[63 - t] * y;
    out[t] = product - a[t] * b[t + 2] + sin(x * 1e9f) / y - pow(y, (T)1.7);
}

__global__ void half_products(__half2 *out, const float *a)
{
    __half2 x = __floats2half2_rn(a[threadIdx.x], a[threadIdx.x + 1]), product = x * x;
    out[32 + threadIdx.x] = x;
    out[threadIdx.x] = product + out[threadIdx.x];
}

template <class T> void show_products()
{
    T *out = counting<T>(128), *a = counting<T>(100, 0.377), *b = counting<T>(100, 0.0131);
    for (int count : {0, 1, 3, 4, 15, 16, 17, 63, 100}) {
        products<<<1, 64>>>(out, a, b, count);
        show_bits(out, 128);
    }
}

static void rounding()
{
    show_products<float>();
    show_products<double>();
    __half2 *halves = (__half2 *)counting<int>(64, 1e7);
    half_products<<<1, 32>>>(halves, counting<float>(33, 0.377));
    show_bits(halves, 64);
}

__global__ void strided_sum(float *out, const float *a, unsigned first, unsigned end, int stride)
{
    float sum = 0;
    for (unsigned i = first; i != end; i++)
        sum = sum * 0.5f + a[(size_t)(i - first) * stride];
    *out = sum;
}

static void trips()
{
    float *out = counting<float>(1);
    for (unsigned count = 1; count < 40; count++) {
        strided_sum<<<1, 1>>>(out, counting<float>(3 * count - 2), -20u, count - 20, 3);
        show_bits(out, 1);
    }
}

struct Wide {
    const int *rows[300];
    int count;
};

__global__ void sum_rows(int *out, const __grid_constant__ Wide wide)
{
    const Wide *in_memory = &wide;
    asm volatile("" : "+l"(in_memory));
    int sum = wide.rows[299][threadIdx.x];
    for (int i = 0; i < in_memory->count; i++)
        sum += wide.rows[i][threadIdx.x];
    out[threadIdx.x] = sum;
}

__global__ void touch_ends(unsigned char *huge, unsigned index)
{
    huge[index] = 7;
    huge[(size_t)index + 4096] = 8;
}

static void large()
{
    Wide wide = {{}, 300};
    for (auto &row : wide.rows)
        row = counting<int>(32);
    int *out = counting<int>(32);
    sum_rows<<<1, 32>>>(out, wide);
    show_bits(out, 32);
    unsigned char *huge;
    OK(cudaMalloc(&huge, (1ull << 32) + 4096));
    touch_ends<<<1, 1>>>(huge, ~0u);
    SHOW(read_back(huge + ~0u) + read_back(huge + ~0u + 4096));
}

static void thrust_algorithms()
{
    for (size_t count : {1, 33, 4099, 250007}) {
        thrust::device_ptr<float> keys(counting<float>(count, -0.37));
        thrust::device_vector<long> values(keys, keys + count);
        thrust::sort_by_key(keys, keys + count, values.begin());
        thrust::stable_sort(values.begin(), values.end(), [] __device__(long a, long b) { return a % 7 < b % 7; });
        SHOW(thrust::unique(values.begin(), values.end()) - values.begin());
        thrust::inclusive_scan(values.begin(), values.end(), values.begin());
        SHOW(thrust::reduce(values.rbegin(), values.rend()));
        show_bits(keys.get(), count);
    }
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"arithmetic", arithmetic}, {"offsets", offsets}, {"on_chip", on_chip}, {"control", control},
                         {"clusters", clusters}, {"rounding", rounding}, {"trips", trips}, {"large", large},
                         {"thrust", thrust_algorithms}});
}
