// Kernels that are built with no PTX, one for each way in which a pointer reaches an access. A scenario's `over` is 0,
// or else 1 under its name with "_overflows", and then one access goes just past the end of an object of COUNT words.
#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include <string>

#include "buffers.cuh"

namespace cg = cooperative_groups;

enum { THREADS = 64, COUNT = 2 * THREADS, ARRAYS = 40, WIDE = 1024 };

static int over;

static __device__ int own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The last thread steps past the end.
static __device__ int index_with(int over) { return own_index() + (own_index() == gridDim.x * blockDim.x - 1) * over; }

static int *words(size_t count = COUNT) { return counting<int>(count); }

template <class... Parameters, class... Arguments>
static void run(void (*kernel)(int *, int, Parameters...), Arguments... arguments)
{
    int *out = words();
    kernel<<<2, THREADS>>>(out, over, arguments...);
    show_bits(out, COUNT);
}

__global__ void add_one(int *out, int over, const int *in) { out[own_index()] = in[index_with(over)] + 1; }

struct Table {
    const int *arrays[ARRAYS];
    long long sizes[ARRAYS];
    unsigned char array_of_block[8];
};

__global__ void through_table(int *out, int over, Table table)
{
    int array = table.array_of_block[blockIdx.x];
    if (own_index() < table.sizes[array])
        out[own_index()] = table.arrays[array][index_with(over)];
}

// The entries that are not used hold a freed pointer, a host pointer and junk.
static void table()
{
    Table table;
    memset(&table, 0x5a, sizeof table);
    int *freed = words();
    OK(cudaFree(freed));
    table.arrays[0] = freed;
    table.arrays[1] = &over;
    for (int block = 0; block < 2; block++) {
        int array = table.array_of_block[block] = 7 + 30 * block;
        table.arrays[array] = words();
        table.sizes[array] = COUNT;
    }
    run(through_table, table);
}

static void freed_in_table()
{
    int *freed = words();
    int *out = words();
    OK(cudaFree(freed));
    through_table<<<1, 1>>>(out, 0, Table{{nullptr, freed}, {0, COUNT}, {1}});
    OK(cudaDeviceSynchronize());
}

// The free is in a stream that does not wait for the launch.
template <class Launch> static void race_with_free(Launch launch)
{
    cudaStream_t owner, user;
    int *pooled;
    OK(cudaStreamCreateWithFlags(&owner, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&user, cudaStreamNonBlocking));
    OK(cudaMallocAsync(&pooled, COUNT * sizeof(int), owner));
    OK(cudaStreamSynchronize(owner));
    launch(user, pooled);
    OK(cudaFreeAsync(pooled, owner));
    OK(cudaDeviceSynchronize());
}

static void racing_free()
{
    race_with_free([out = words()](cudaStream_t user, int *pooled) { add_one<<<2, THREADS, 0, user>>>(out, 0, pooled); });
}

static void racing_free_of_unused_entry()
{
    race_with_free([out = words(), in = words()](cudaStream_t user, int *pooled) {
        through_table<<<2, THREADS, 0, user>>>(out, 0, Table{{in, pooled}, {COUNT, COUNT}});
    });
}

__global__ void choose(int *out, int over, const int *even, const int *odd)
{
    out[own_index()] = (own_index() % 2 ? odd : even)[index_with(over)];
}

__global__ void phi(int *out, int over, const int *first, const int *second)
{
    const int *in = first;
    if (out[own_index()] > 5) {
        for (int i = 0; i < out[own_index()] % 7; i++)
            __nanosleep(1);
        in = second;
    }
    out[own_index()] = in[index_with(over)];
}

__global__ void swap_in_loop(int *out, int over, int *from, int *to, int rounds)
{
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        to[index_with(round == 1 ? over : 0)] = from[own_index()] * 3 + round;
        int *other = from;
        from = to;
        to = other;
    }
    out[own_index()] = from[own_index()];
}

__global__ void add_offset(int *out, int over, size_t offset_bytes, const char *base, size_t unused_bytes)
{
    out[own_index()] = ((const int *)(base + offset_bytes + unused_bytes))[index_with(over)];
}

template <int VALUES> static __device__ __forceinline__ int churn(const int *in, int seed)
{
    int values[VALUES];
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        values[i] = in[(seed + i) % COUNT] + i;
#pragma unroll 1
    for (int round = 0; round < seed % 3 + 1; round++) {
#pragma unroll
        for (int i = 0; i < VALUES; i++)
            values[i] = (unsigned)values[i] * values[(i + 7) % VALUES] + round;
    }
    unsigned sum = 0;
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        sum = sum * 31 + values[i];
    return sum;
}

// The pointer is read before the churn and used after it, so it waits on the stack.
__global__ void __maxnreg__(24) spill(int *out, int over, const int *const *cell, const int *in)
{
    const int *late = *(const int *const volatile *)cell + index_with(over);
    int sum = churn<40>(in, own_index());
    out[own_index()] = sum + late[sum == 1];
}

__global__ void many_registers(int *out, int over, const int *in)
{
    out[index_with(over)] = churn<245>(in, own_index());
}

static __device__ __noinline__ int read_at(const int *in, int index) { return in[index]; }

__global__ void call(int *out, int over, const int *first, const int *second)
{
    out[own_index()] = read_at(first, own_index()) + read_at(second, index_with(over));
}

static __device__ __noinline__ int descend(const int *in, int index, int depth)
{
    return depth ? 3 * descend(in + 1, index - 1, depth - 1) ^ descend(in, 0, 0) : in[index];
}

__global__ void recurse(int *out, int over, const int *in, int depth)
{
    out[own_index()] = descend(in, index_with(over), depth);
}

static __device__ __noinline__ int negated_at(const int *in, int index) { return -in[index]; }

__device__ int (*readers[2])(const int *, int) = {negated_at, read_at};

__global__ void call_by_pointer(int *out, int over, const int *in)
{
    out[own_index()] = readers[own_index() % 2](in, index_with(over));
}

__global__ void load_pointer(int *out, int over, const int *const *cell) { out[own_index()] = (*cell)[index_with(over)]; }

static const int *const *cell_with(const int *pointer)
{
    const int **cell;
    OK(cudaMalloc(&cell, sizeof *cell));
    OK(cudaMemcpy(cell, &pointer, sizeof pointer, cudaMemcpyHostToDevice));
    return cell;
}

// The pointer has a tag in its highest byte. The offset is zero, like a null pointer.
__global__ void untag(int *out, int over, uintptr_t tagged, const size_t *offset_bytes)
{
    out[own_index()] = ((const int *)((tagged & 0xffffffffffff) + *offset_bytes))[index_with(over)];
}

static void tagged() { run(untag, (uintptr_t)words() | 5ULL << 56, (const size_t *)cell_with(nullptr)); }

// The distance between two arguments is an index into shared memory.
__global__ void index_by_distance(int *out, int over, const int *begin, const int *end)
{
    __shared__ int tile[COUNT];
    const int *tile_end = tile + (end - begin);
    asm volatile("" : "+l"(tile_end));
    tile[COUNT - 1 - threadIdx.x] = begin[index_with(over)];
    out[own_index()] = tile_end[-1 - (int)threadIdx.x];
}

static void distance()
{
    int *in = words();
    run(index_by_distance, in, in + COUNT);
}

// The index is masked, not the address. So the whole vector must be inside.
__global__ void read_vector(int *out, int over, const char *in, size_t first_byte)
{
    int4 vector = *(const int4 *)(in + ((first_byte + over) & ~(sizeof(int4) - 1)));
    out[own_index()] = vector.x + vector.y + vector.z + vector.w;
}

__device__ int variable[COUNT];
__constant__ int weights[COUNT];
__constant__ const int *constant_pointer;

__global__ void use_variable(int *out, int over)
{
    out[own_index()] = variable[own_index()];
    variable[index_with(over)] = own_index() + 5;
}

static void variables()
{
    OK(cudaMemcpyToSymbol(variable, words(), sizeof variable, 0, cudaMemcpyDeviceToDevice));
    run(use_variable);
    int *address;
    OK(cudaGetSymbolAddress((void **)&address, variable));
    show_bits(address, COUNT);
}

__global__ void use_constants(int *out, int over) { out[own_index()] = weights[own_index()] * constant_pointer[index_with(over)]; }

// The twin must see each new value.
static void constants()
{
    for (int step = 1; step < 3; step++) {
        int *in = counting<int>(COUNT, step);
        OK(cudaMemcpyToSymbol(weights, in, sizeof weights, 0, cudaMemcpyDeviceToDevice));
        OK(cudaMemcpyToSymbol(constant_pointer, &in, sizeof in));
        run(use_constants);
    }
}

__global__ void reverse(int *out, int over)
{
    __shared__ int fixed[THREADS];
    extern __shared__ int sized[];
    fixed[threadIdx.x] = out[own_index()];
    sized[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[own_index()] = fixed[THREADS - 1 - threadIdx.x] + sized[threadIdx.x + (index_with(over) - own_index())];
}

static void shared()
{
    int *out = words();
    reverse<<<2, THREADS, THREADS * sizeof(int)>>>(out, over);
    show_bits(out, COUNT);
}

// One generic access reaches shared, local and global memory.
__global__ void generic(int *out, int over, const int *in)
{
    __shared__ int tile[THREADS];
    int own[4] = {1, 2, 3, own_index()};
    tile[threadIdx.x] = threadIdx.x;
    out[own_index()] = read_at(tile, threadIdx.x) + read_at(own, threadIdx.x % 4) + read_at(in, index_with(over));
}

__global__ void copy_async(int *out, int over, const int *in)
{
    __shared__ int tile[THREADS];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[index_with(over)], sizeof(int));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    out[own_index()] = tile[THREADS - 1 - threadIdx.x];
}

// The addresses are ready before the loop, so its four loads share one test. Each goes too far in another warp.
__global__ void batch(int *out, int over, const int *in, int trips)
{
    const volatile int *from[4];
    for (int k = 0; k < 4; k++)
        from[k] = in + (own_index() == 32 * k && over ? COUNT : own_index() ^ k);
    int sum = 0;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
        for (int k = 0; k < 4; k++)
            sum = 3 * sum + *from[k];
    out[own_index()] = sum;
}

__global__ void atomics(int *out, int over, int *sums)
{
    atomicAdd(&out[own_index()], atomicCAS(&sums[own_index()], own_index() + 1, 7));
    atomicMax(&out[own_index()], atomicExch(&sums[index_with(over)], 9));
}

// Before a trap, the compiler uses the stack pointer's register for an address.
__global__ void flag_and_trap(int *flags, int index)
{
    flags[index] = 0;
    __trap();
}

static void trap()
{
    flag_and_trap<<<1, COUNT>>>(words(), 1);
    REQUIRE(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
}

// Defused reads give zero, so nothing would end this loop.
__global__ void search(int *out, const int *keys, int wanted)
{
    size_t i = 0;
    while (keys[i] != wanted)
        i++;
    *out = i;
}

static void runaway()
{
    int *out = words();
    search<<<1, 1>>>(out, words(), -1);
    OK(cudaDeviceSynchronize());
}

__global__ void unroll(int *out, int over, int faulty)
{
#pragma unroll
    for (int i = 0; i < 4; i++)
        ((volatile int *)out)[index_with(i == faulty ? over : 0)] = i;
}

// Each launch fails at another copy of the store.
static void unrolled()
{
    for (int faulty = 4; faulty--;)
        run(unroll, faulty);
}

// The first launch that calls malloc reaches its block through a pointer into another object.
__global__ void reach_block(int *out, int, volatile char *other, volatile long *distance)
{
    volatile int *block = (int *)malloc(sizeof(int));
    *block = 0;
    *distance = (char *)block - other;
    other[*distance] = 7;
    *out = *block;
}

static void own_heap_block()
{
    int *out = words();
    reach_block<<<1, 1>>>(out, 0, (char *)words() + 8, counting<long>(1));
    REQUIRE(read_back(out) == 7);
}

static void full_block()
{
    int *out = words(WIDE);
    add_one<<<1, WIDE>>>(out, over, words(WIDE));
    show_bits(out, WIDE);
}

static void graph()
{
    int *out = words();
    int *in = words();
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add_one<<<2, THREADS, 0, stream>>>(out, over, in);
    add_one<<<2, THREADS, 0, stream>>>(in, 0, out);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph));
    for (int i = 0; i < 3; i++)
        OK(cudaGraphLaunch(exec, stream));
    OK(cudaStreamSynchronize(stream));
    show_bits(in, COUNT);
}

__global__ void exchange(int *out, int over, int *between)
{
    between[index_with(over)] = 2 * own_index();
    cg::this_grid().sync();
    out[own_index()] = between[COUNT - 1 - own_index()];
}

static void cooperative()
{
    int *out = words();
    int *between = words();
    void *arguments[] = {&out, &over, &between};
    OK(cudaLaunchCooperativeKernel((void *)exchange, 2, THREADS, arguments));
    show_bits(out, COUNT);
}

#ifdef HOPPER
__global__ void __cluster_dims__(2) read_neighbour(int *out, int over)
{
    __shared__ int tile[THREADS];
    cg::cluster_group cluster = cg::this_cluster();
    tile[threadIdx.x] = out[own_index()];
    cluster.sync();
    out[index_with(over)] = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[threadIdx.x];
    cluster.sync();
}

// The first warpgroup gives up all but 24 registers, and is the one that overflows.
__global__ void __launch_bounds__(3 * COUNT, 1) specialise(int *few, int over, int *many, const int *in)
{
    if (threadIdx.x < COUNT) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        few[threadIdx.x + (threadIdx.x == COUNT - 1) * over] = in[threadIdx.x];
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
        many[threadIdx.x - COUNT] = churn<200>(in, threadIdx.x);
    }
}

static void warpgroups()
{
    int *few = words();
    int *many = words(2 * COUNT);
    specialise<<<1, 3 * COUNT>>>(few, over, many, words());
    show_bits(few, COUNT);
    show_bits(many, 2 * COUNT);
}
#endif

int main(int argc, char **argv)
{
    char *suffix = argc == 2 ? strstr(argv[1], "_overflows") : nullptr;
    if (suffix)
        *suffix = 0;
    over = suffix != nullptr;
    return run_scenario(argc, argv,
                        {
                            {"argument", [] { run(add_one, words()); }},
                            {"table", table},
                            {"freed_in_table", freed_in_table},
                            {"racing_free", racing_free},
                            {"racing_free_of_unused_entry", racing_free_of_unused_entry},
                            {"null", [] { run(add_one, nullptr); }},
                            {"misaligned", [] { run(add_one, (int *)((char *)words(2 * COUNT) + 2)); }},
                            {"select", [] { run(choose, words(2 * COUNT), words()); }},
                            {"phi", [] { run(phi, words(2 * COUNT), words()); }},
                            {"swap", [] { run(swap_in_loop, words(), words(2 * COUNT), 5); }},
                            {"offset", [] { run(add_offset, (size_t)0, (char *)words(), (size_t)0); }},
                            {"spill", [] { run(spill, cell_with(words()), words()); }},
                            {"registers", [] { run(many_registers, words()); }},
                            {"call", [] { run(call, words(2 * COUNT), words()); }},
                            {"recursion", [] { run(recurse, words(), 6); }},
                            {"function_pointer", [] { run(call_by_pointer, words()); }},
                            {"loaded", [] { run(load_pointer, cell_with(words())); }},
                            {"loaded_null", [] { run(load_pointer, cell_with(nullptr)); }},
                            {"tagged", tagged},
                            {"distance", distance},
                            {"masked_index", [] { run(read_vector, (char *)words(COUNT + 1), COUNT * sizeof(int) - 1); }},
                            {"variable", variables},
                            {"constant", constants},
                            {"shared", shared},
                            {"generic", [] { run(generic, words()); }},
                            {"copy_async", [] { run(copy_async, words()); }},
                            {"batch", [] { run(batch, words(), 2); }},
                            {"atomics", [] { run(atomics, words()); }},
                            {"unrolled", unrolled},
                            {"own_heap_block", own_heap_block},
                            {"full_block", full_block},
                            {"trap", trap},
                            {"runaway", runaway},
                            {"graph", graph},
                            {"cooperative", cooperative},
#ifdef HOPPER
                            {"cluster", [] { run(read_neighbour); }},
                            {"warpgroups", warpgroups},
#endif
                        });
}
