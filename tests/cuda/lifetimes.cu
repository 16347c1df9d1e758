// Memory that has the driver's addresses, or the program's own, or another process's.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "kernels.cuh"

enum Kind { MANAGED, PINNED, POOLED, PLAIN };
static const Kind kinds[] = {MANAGED, PINNED, POOLED, PLAIN};

static int *obtain(Kind kind, size_t count)
{
    int *data;
    size_t bytes = count * sizeof(int);
    OK(kind == MANAGED  ? cudaMallocManaged(&data, bytes)
       : kind == PINNED ? cudaHostAlloc(&data, bytes, 0)
       : kind == POOLED ? cudaMallocAsync(&data, bytes, nullptr)
                        : cudaMalloc(&data, bytes));
    return data;
}

static cudaError_t release(Kind kind, int *data)
{
    return kind == PINNED ? cudaFreeHost(data) : cudaFree(data);
}

__global__ void store(int *a, long index)
{
    a[index] = 7;
}

__global__ void store_indirectly(int **a, long index)
{
    (*a)[index] = 7;
}

// Neighbours of one size, reached by base, interior, end and 1-based pointers that are read from memory.
static void neighbours()
{
    for (Kind kind : kinds) {
        for (long count : {1, 128, 1000, 1024, 1 << 19}) {
            for (int *data : {obtain(kind, count), obtain(kind, count), obtain(kind, count)}) {
                for (long bias : {0L, count / 2, count, -1L, -count / 16}) {
                    int **holder = holding(data + bias);
                    for (long index : {-bias, count - 1 - bias}) {
                        store_indirectly<<<1, 1>>>(holder, index);
                        store<<<1, 1>>>(data + bias, index);
                    }
                }
                SHOW(peek(data) + peek(data + count - 1));
            }
        }
    }
}

static void loaded_overflow()
{
    for (Kind kind : kinds) {
        int *data = obtain(kind, 1024);
        store_indirectly<<<1, 1>>>(holding(data), 1024);
        OK(cudaDeviceSynchronize());
        store_indirectly<<<1, 1>>>(holding(data + 200), -201);
        OK(cudaDeviceSynchronize());
    }
}

static void reused(size_t count)
{
    for (Kind kind : kinds) {
        if (kind == POOLED && count > 1 << 20)
            continue;
        obtain(kind, 1);
        int **holder = allocate<int *>(1), *stale = obtain(kind, count);
        OK(cudaMemcpy(holder, &stale, sizeof stale, cudaMemcpyDefault));
        OK(release(kind, stale));
        obtain(kind, count);
        store<<<1, 1>>>(stale, 0);
        store_indirectly<<<1, 1>>>(holder, 0);
        OK(cudaDeviceSynchronize());
    }
}

// So close to the next object, a pointer could also be meant for that one.
static void stale_interior()
{
    for (Kind kind : kinds) {
        int *objects[] = {obtain(kind, 1000), obtain(kind, 1000)};
        int *stale = std::min(objects[0], objects[1]), *upper = std::max(objects[0], objects[1]);
        OK(release(kind, stale));
        store<<<1, 1>>>(stale + 990, 0);
        store<<<1, 1>>>(upper - 300, 300);
        REQUIRE(peek(upper) == 7);
    }
}

static void held_calls()
{
    for (Kind kind : kinds) {
        int *stale = obtain(kind, 32), word;
        OK(release(kind, stale));
        REQUIRE(cudaMemcpy(&word, stale, sizeof word, cudaMemcpyDefault) == cudaErrorInvalidValue);
        REQUIRE(release(kind, stale) == cudaErrorInvalidValue);
    }
}

static void quarantine_turns_over()
{
    for (Kind kind : kinds) {
        for (size_t round = 0; round < 12; round++) {
            size_t count = (1 << 20) + round * 100000;
            int *data = obtain(kind, count), **holder = holding(data);
            store_indirectly<<<1, 1>>>(holder, count - 1);
            OK(cudaFree(holder));
            OK(release(kind, data));
        }
    }
}

struct Reservation {
    static const size_t PAGE_BYTES = 2 << 20;
    static const long PAGE = PAGE_BYTES / sizeof(int);
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    int *start;

    Reservation()
    {
        OK(cudaFree(nullptr));
        OK(cuMemAddressReserve((CUdeviceptr *)&start, 4 * PAGE_BYTES, 0, 0, 0));
    }
    void map(long page)
    {
        CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        CUmemGenericAllocationHandle handle;
        OK(cuMemCreate(&handle, PAGE_BYTES, &properties, 0));
        OK(cuMemMap((CUdeviceptr)(start + page * PAGE), PAGE_BYTES, 0, handle, 0));
        OK(cuMemSetAccess((CUdeviceptr)(start + page * PAGE), PAGE_BYTES, &access, 1));
        OK(cuMemRelease(handle));
    }
    void unmap(long page)
    {
        OK(cuMemUnmap((CUdeviceptr)(start + page * PAGE), PAGE_BYTES));
    }
    void touch(long page)
    {
        store<<<1, 1>>>(start, page * PAGE);
        OK(cudaDeviceSynchronize());
    }
};

static void sparse_mappings()
{
    Reservation range;
    for (long page : {1, 3, 0}) {
        range.map(page);
        range.touch(page);
    }
    range.unmap(1);
    range.touch(3);
    range.map(1);
    range.touch(1);
}

static void never_mapped()
{
    Reservation range;
    range.map(0);
    range.map(1);
    range.touch(2);
}

static void unmapped()
{
    Reservation range;
    range.map(0);
    range.map(1);
    for (long page : {1, 0}) {
        range.unmap(page);
        range.touch(page);
    }
}

// The child fills the parent's memory. They part before either starts CUDA.
static void share(unsigned threads)
{
    int line[2], status;
    cudaIpcMemHandle_t handle;
    OK(pipe(line));
    if (fork() == 0) {
        int *first, *second;
        REQUIRE(read(line[0], &handle, sizeof handle) == sizeof handle);
        OK(cudaIpcOpenMemHandle((void **)&first, handle, cudaIpcMemLazyEnablePeerAccess));
        OK(cudaIpcOpenMemHandle((void **)&second, handle, cudaIpcMemLazyEnablePeerAccess));
        SHOW(first == second);
        SHOW(peek(first + 31));
        OK(cudaIpcCloseMemHandle(second));
        fill<<<1, threads>>>(first);
        OK(cudaDeviceSynchronize());
        OK(cudaIpcCloseMemHandle(first));
        exit(0);
    }
    int *before = allocate(32), *data = allocate(32);
    OK(cudaMemset(data, 1, 128));
    OK(cudaDeviceSynchronize());
    OK(cudaIpcGetMemHandle(&handle, data));
    REQUIRE(write(line[1], &handle, sizeof handle) == sizeof handle);
    wait(&status);
    REQUIRE(status == 0 && peek(data + 31) == 31);
    REQUIRE(cudaIpcOpenMemHandle((void **)&before, handle, cudaIpcMemLazyEnablePeerAccess) ==
            cudaErrorDeviceUninitialized);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"neighbours", neighbours},
                         {"loaded_overflow", loaded_overflow},
                         {"reused", [] { reused(1024); }},
                         {"large_reused", [] { reused(10000000); }},
                         {"stale_interior", stale_interior},
                         {"held_calls", held_calls},
                         {"quarantine_turns_over", quarantine_turns_over},
                         {"sparse_mappings", sparse_mappings},
                         {"never_mapped", never_mapped},
                         {"unmapped", unmapped},
                         {"gpu_shares", [] { share(32); }},
                         {"shared_overflow", [] { share(33); }}});
}
