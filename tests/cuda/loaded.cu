// Pointers that kernels read from memory, to a pool's blocks and to memory that is not from cudaMalloc.
#include <vector>

#include "pool.cuh"

enum Kind { MANAGED, PINNED, ORDERED, MAPPED, REGISTERED };
static const long COUNT = 1 << 19, DEEP = COUNT - 1000;

// The quotient is fused with its addition, so a twin must look the pointer up without a branch.
__global__ void add_quotient(float **a, long index, float x, float y)
{
    asm volatile("{.reg .f32 q, v; .reg .b64 p; div.approx.f32 q, %2, %3; ld.u64 p, [%0]; mad.lo.s64 p, %1, 4, p;"
                 "ld.f32 v, [p]; add.f32 v, v, q; st.f32 [%0+8], v;}" ::"l"(a),
                 "l"(index), "f"(x), "f"(y));
}

__global__ void bump(int *const *a, long index)
{
    a[threadIdx.x][index] += 1;
}

__global__ void bump_each(int *const *a, int count, long index)
{
#pragma unroll 1
    for (int i = 0; i < count; i++)
        a[i][index] += 1;
}

__global__ void bump_when_told(const volatile int *flag, int *const volatile *a, long index)
{
    if (await_flag(flag))
        (*a)[index] += 1;
}

__global__ void note_flag(const volatile int *flag, int *has_come)
{
    *has_come = await_flag(flag);
}

static void bump_once(int *pointer, long index)
{
    bump<<<1, 1>>>(holding(pointer), index);
    OK(cudaDeviceSynchronize());
}

static int *obtain(Kind kind)
{
    const size_t bytes = COUNT * sizeof(int);
    int *memory;
    if (kind == MAPPED) {
        CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
        CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        CUmemGenericAllocationHandle handle;
        OK(cuMemAddressReserve((CUdeviceptr *)&memory, 2 * bytes, 0, 0, 0));
        OK(cuMemCreate(&handle, bytes, &properties, 0));
        OK(cuMemMap((CUdeviceptr)memory, bytes, 0, handle, 0));
        OK(cuMemSetAccess((CUdeviceptr)memory, bytes, &access, 1));
    } else if (kind == REGISTERED) {
        void *host = aligned_alloc(4096, bytes + 4096);
        OK(cudaHostRegister(host, bytes, cudaHostRegisterMapped));
        OK(cudaHostGetDevicePointer(&memory, host, 0));
    } else {
        OK(kind == MANAGED  ? cudaMallocManaged(&memory, bytes)
           : kind == PINNED ? cudaMallocHost(&memory, bytes)
                            : cudaMallocAsync(&memory, bytes, nullptr));
    }
    OK(cudaMemset(memory, 0, bytes));
    return memory;
}

static void deep_correct()
{
    for (Kind kind : {MANAGED, PINNED, ORDERED, MAPPED, REGISTERED}) {
        int *pair[] = {obtain(kind), obtain(kind)};
        for (int *memory : pair) {
            bump_once(memory + DEEP, COUNT - DEEP - 1);
            bump_once(memory + DEEP, -DEEP);
            bump_once(memory + COUNT, -1);
            bump_once(memory - 1, 1);
            bump_once(memory - 5000, 5000);
            SHOW(peek(memory) + 10 * peek(memory + COUNT - 1));
        }
    }
}

// Where all host memory is fair game, a registered range has no end.
static void deep_overflow()
{
    int pageable_access;
    OK(cudaDeviceGetAttribute(&pageable_access, cudaDevAttrPageableMemoryAccess, 0));
    for (Kind kind : {MANAGED, PINNED, ORDERED, MAPPED, pageable_access ? MANAGED : REGISTERED})
        bump_once(obtain(kind) + DEEP, COUNT - DEEP);
}

static void deep_stale()
{
    int **holder = holding(nullptr);
    for (Kind kind : {MANAGED, PINNED, ORDERED, MAPPED}) {
        int *memory = obtain(kind), *deep = memory + DEEP;
        OK(cudaMemcpy(holder, &deep, sizeof deep, cudaMemcpyDefault));
        bump<<<1, 1>>>(holder, 0);
        if (kind == MAPPED)
            OK(cudaDeviceSynchronize());
        OK(kind == MAPPED    ? (int)cuMemUnmap((CUdeviceptr)memory, COUNT * sizeof(int))
           : kind == ORDERED ? cudaFreeAsync(memory, nullptr)
           : kind == PINNED  ? cudaFreeHost(memory)
                             : cudaFree(memory));
        bump<<<1, 1>>>(holder, 0);
        OK(cudaDeviceSynchronize());
    }
}

template <class Work> static cudaGraphExec_t capture(cudaStream_t stream, Work work)
{
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    work();
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph));
    return exec;
}

static void replay(cudaGraphExec_t exec, cudaStream_t stream)
{
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaStreamSynchronize(stream));
}

static void owned_by_graph(long index, bool uses_after_free)
{
    cudaStream_t stream = new_stream();
    int **holder = holding(nullptr), *memory;
    cudaGraphExec_t exec = capture(stream, [&] {
        OK(cudaMallocAsync(&memory, COUNT * sizeof(int), stream));
        bump<<<1, 1, 0, stream>>>(holder, index);
        OK(cudaFreeAsync(memory, stream));
        if (uses_after_free)
            bump<<<1, 1, 0, stream>>>(holder, index);
    });
    memory += DEEP;
    OK(cudaMemcpy(holder, &memory, sizeof memory, cudaMemcpyDefault));
    replay(exec, stream);
    replay(exec, stream);
}

// Three blocks of 64 elements, with no room between them.
struct Packed : Pool {
    int *lower = take(0, 64), *middle = take(64, 64), *upper = take(128, 64);

    Packed() { OK(cudaMemset(memory, 0, 1024 * sizeof(int))); }
};

static void packed_correct()
{
    Packed pool;
    for (int turn = 0; turn < 2; turn++) {
        bump_once(pool.middle, 63);
        bump_once(pool.middle + 64, -64);
        bump_once(pool.middle - 1, 1);
        bump_once(pool.middle - 4, 67);
        pool.give_back({pool.lower});
        pool.give_back({pool.upper});
    }
    SHOW(peek(pool.middle) + 10 * peek(pool.middle + 63));
}

static void packed_biased()
{
    Packed pool;
    bump_once(pool.middle - 40, 40);
    bump_once(pool.middle + 100, -100);
    pool.give_back({pool.lower});
    bump_once(pool.middle - 40, 40);
    SHOW(peek(pool.middle));
}

static void packed_overflow()
{
    Packed pool;
    bump_once(pool.middle, 64);
}

static void interior_overflow()
{
    Packed pool;
    bump_once(pool.upper + 60, 4);
}

// The block is handed out again before the report is made.
static void packed_stale(long offset)
{
    Packed pool;
    int **holder = holding(pool.middle + offset);
    bump<<<1, 1>>>(holder, 0);
    pool.give_back({pool.middle});
    nap<<<1, 1>>>(20);
    bump<<<1, 1>>>(holder, 2);
    pool.take(64, 48);
    OK(cudaDeviceSynchronize());
}

// What a thread has found for one pointer must not serve for the next, unless that is in the same block.
static void in_turn(long index)
{
    Packed pool;
    int *small = pool.take(300, 16), *rows[] = {pool.memory + 500, pool.middle + 1, pool.middle + 40, small + 1};
    int **table = allocate<int *>(4);
    OK(cudaMemcpy(table, rows, sizeof rows, cudaMemcpyDefault));
    bump_each<<<1, 1>>>(table, 4, index);
    SHOW(peek(small + 15));
}

static void unbranched(long index)
{
    Packed pool;
    int **holder = allocate<int *>(2);
    OK(cudaMemcpy(holder, &pool.middle, sizeof pool.middle, cudaMemcpyDefault));
    add_quotient<<<1, 1>>>((float **)holder, index, 1, 3);
    SHOW(peek((int *)(holder + 1)));
}

static void replayed(bool frees)
{
    Packed pool;
    cudaStream_t stream = new_stream();
    int **holder = holding(pool.middle);
    cudaGraphExec_t exec = capture(stream, [&] { bump<<<1, 1, 0, stream>>>(holder, 63); });
    for (int turn = 0; turn < 4; turn++) {
        OK(cudaGraphLaunch(exec, stream));
        pool.give_back({pool.middle});
        if (frees && turn == 2)
            OK(cudaGraphLaunch(exec, stream));
        pool.take(64, 64);
    }
    OK(cudaStreamSynchronize(stream));
    SHOW(peek(pool.middle + 63));
}

// The host runs far ahead of two streams, and cuts their halves of the pool anew for each launch. That fills several
// stores of snapshots. Only the launch at `faulty_turn` goes one element too far.
static void far_ahead(int faulty_turn)
{
    enum { TURNS = 400, HALF = 512, BLOCKS = 16 };
    Pool pool;
    OK(cudaMemset(pool.memory, 0, 1024 * sizeof(int)));
    auto size_at = [](int turn) { return 8 + turn * 7 % 23; };
    std::vector<int *> pointers;
    for (int turn = 0; turn < TURNS; turn++)
        for (int k = 0; k < BLOCKS; k++)
            pointers.push_back(pool.memory + turn % 2 * HALF + k * size_at(turn));
    int **table = allocate<int *>(pointers.size());
    OK(cudaMemcpy(table, pointers.data(), pointers.size() * sizeof(int *), cudaMemcpyDefault));
    bump<<<1, 1>>>(table, 0);
    OK(cudaDeviceSynchronize());
    cudaStream_t streams[] = {new_stream(), new_stream()};
    nap<<<1, 1, 0, streams[0]>>>(100);
    for (int turn = 0; turn < TURNS; turn++) {
        int **blocks = &pointers[turn * BLOCKS];
        for (int k = 0; k < BLOCKS; k++)
            pool.take(blocks[k] - pool.memory, size_at(turn));
        bump<<<1, turn == faulty_turn ? 2 : BLOCKS, 0, streams[turn % 2]>>>(table + turn * BLOCKS,
                                                                            size_at(turn) - (turn != faulty_turn));
        for (int k = 0; k < BLOCKS; k++)
            pool.give_back({blocks[k]});
    }
    OK(cudaDeviceSynchronize());
    SHOW(peek(pool.memory + 15) + 100 * peek(pool.memory + HALF + 29));
}

// A kernel that waits is handed a block which was freed, and smaller, at its launch.
static void handed_newer_block()
{
    Packed pool;
    struct Message {
        int *block, flag;
    } *message;
    OK(cudaMallocHost(&message, sizeof *message));
    *message = {};
    pool.give_back({pool.middle});
    pool.give_back({pool.upper});
    OK(cudaDeviceSynchronize());
    bump_when_told<<<1, 1, 0, new_stream()>>>(&message->flag, &message->block, 100);
    message->block = pool.take(64, 128);
    __atomic_store_n(&message->flag, 1, __ATOMIC_RELEASE);
    OK(cudaDeviceSynchronize());
    SHOW(peek(pool.middle + 100));
}

// Snapshots that are stuck behind a waiting kernel must not hold up those of the streams that it waits for.
static void beside_waiter()
{
    Packed pool;
    int **flag = holding(pool.lower), **other = holding(pool.upper), *has_come = allocate(1);
    cudaStream_t streams[6];
    for (cudaStream_t &stream : streams)
        stream = new_stream();
    bump<<<1, 1>>>(other, 0);
    OK(cudaDeviceSynchronize());
    note_flag<<<1, 1, 0, streams[0]>>>(pool.lower, has_come);
    for (int turn = 0; turn < 300; turn++) {
        for (int k = 0; k < 32; k++)
            pool.take(256 + 24 * k, 1 + turn % 20);
        bump<<<1, 1, 0, streams[turn % 6]>>>(other, turn % 6);
    }
    bump<<<1, 1, 0, streams[1]>>>(flag, 0);
    OK(cudaDeviceSynchronize());
    SHOW(peek(has_come));
}

// The twin is made while the program has only memory from cudaMalloc.
static void twin_comes_first()
{
    bump_once(allocate(1), 0);
    bump_once(obtain(MANAGED) + DEEP, COUNT - DEEP);
}

int main(int argc, char **argv)
{
    OK(cudaFree(nullptr));
    return run_scenario(argc, argv,
                        {{"deep_correct", deep_correct},
                         {"deep_overflow", deep_overflow},
                         {"deep_stale", deep_stale},
                         {"owned_correct", [] { owned_by_graph(COUNT - DEEP - 1, false); }},
                         {"owned_overflow", [] { owned_by_graph(COUNT - DEEP, false); }},
                         {"owned_stale", [] { owned_by_graph(0, true); }},
                         {"packed_correct", packed_correct},
                         {"packed_biased", packed_biased},
                         {"packed_overflow", packed_overflow},
                         {"interior_overflow", interior_overflow},
                         {"packed_stale", [] { packed_stale(0); }},
                         {"interior_stale", [] { packed_stale(20); }},
                         {"in_turn_correct", [] { in_turn(14); }},
                         {"in_turn_overflow", [] { in_turn(15); }},
                         {"unbranched_correct", [] { unbranched(63); }},
                         {"unbranched_overflow", [] { unbranched(64); }},
                         {"replayed_correct", [] { replayed(false); }},
                         {"replayed_stale", [] { replayed(true); }},
                         {"far_ahead_correct", [] { far_ahead(-1); }},
                         {"far_ahead_overflow", [] { far_ahead(300); }},
                         {"gpu_handed_newer_block", handed_newer_block},
                         {"gpu_beside_waiter", beside_waiter},
                         {"twin_comes_first", twin_comes_first}});
}
