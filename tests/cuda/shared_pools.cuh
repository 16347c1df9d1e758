// A pool whose owner shares it with another process. They part before either starts CUDA, and then take turns.
#pragma once
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pool.cuh"

__global__ void fill_from(int *base, int first) { base[first + threadIdx.x] = 1; }

static int line;

template <class T> static void tell(T value) { REQUIRE(write(line, &value, sizeof value) == sizeof value); }

template <class T> static T hear()
{
    T value;
    REQUIRE(read(line, &value, sizeof value) == sizeof value);
    return value;
}

static void pass_turn()
{
    tell('t');
    hear<char>();
}

// Returns whether this is the new process.
static bool part()
{
    int ends[2];
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    bool is_user = fork() == 0;
    line = ends[is_user];
    close(ends[!is_user]);
    return is_user;
}

static void await_user()
{
    int status;
    wait(&status);
    REQUIRE(status == 0);
}

// The owner has the first turn. It has shared the pool, which is still empty, and the user has opened it.
static void share_pool(void (*own)(Pool &), void (*use)(int *))
{
    int *memory;
    if (part()) {
        OK(cudaIpcOpenMemHandle((void **)&memory, hear<cudaIpcMemHandle_t>(), cudaIpcMemLazyEnablePeerAccess));
        pass_turn();
        use(memory);
        OK(cudaDeviceSynchronize());
        OK(cudaIpcCloseMemHandle(memory));
        tell('t');
        exit(0);
    }
    Pool pool;
    cudaIpcMemHandle_t handle;
    OK(cudaIpcGetMemHandle(&handle, pool.memory));
    tell(handle);
    hear<char>();
    own(pool);
    pass_turn();
    await_user();
}

static void run_fill(int *block, int count)
{
    fill<<<1, count>>>(block);
    OK(cudaDeviceSynchronize());
}

// Only the last launch is faulty. Before it the owner changes its blocks so often that the ledger starts again.
static void shared_changes()
{
    share_pool(
        [](Pool &pool) {
            pool.give_back({pool.take(0, 8)});
            int *block = pool.take(64, 16);
            pass_turn();
            pool.resize(block, 100);
            pass_turn();
            for (int i = 0; i < 3000; i++)
                pool.give_back({pool.take(64 + i % 50, 10)});
            pool.take(128, 200);
            pass_turn();
            nvtxMemHeapUnregister(pool.domain, pool.heap);
            pass_turn();
            pool.heap = NVTX_MEM_HEAP_HANDLE_PROCESS_WIDE;
            pool.take(64, 32); // SHARED
        },
        [](int *memory) {
            run_fill(memory + 64, 16);
            fill_from<<<1, 16>>>(memory, 64);
            OK(cudaMemset(memory, 0, 1024 * sizeof(int)));
            OK(cudaDeviceSynchronize());
            pass_turn();
            run_fill(memory + 64, 100);
            pass_turn();
            run_fill(memory + 128, 200);
            pass_turn();
            run_fill(memory + 128, 800);
            pass_turn();
            run_fill(memory + 64, 32);
            run_fill(memory + 64, 33);
        });
}

static void shared_first_block()
{
    share_pool([](Pool &pool) { pool.take(0, 32), pool.take(32, 32); }, [](int *memory) { run_fill(memory, 33); });
}

static void shared_transfers()
{
    share_pool([](Pool &pool) { pool.take(64, 32); },
               [](int *memory) {
                   int copy[33];
                   OK(cudaMemcpy(copy, memory + 64, 32 * sizeof(int), cudaMemcpyDefault));
                   OK(cudaMemcpy(copy, memory + 64, 33 * sizeof(int), cudaMemcpyDefault));
                   OK(cudaMemset(memory + 65, 0, 32 * sizeof(int)));
               });
}

static void shared_given_back()
{
    share_pool([](Pool &pool) { pool.give_back({pool.take(0, 32)}); }, [](int *memory) { run_fill(memory, 32); });
}

static void shared_freed()
{
    share_pool([](Pool &pool) { OK(cudaFree(pool.memory)); }, [](int *memory) { run_fill(memory + 64, 32); });
}

static int carry_file(int file)
{
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof file)] = {}, byte = 0;
    iovec data = {&byte, 1};
    msghdr message = {nullptr, 0, &data, 1, control, sizeof control, 0};
    *CMSG_FIRSTHDR(&message) = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
    int *carried = (int *)CMSG_DATA(CMSG_FIRSTHDR(&message));
    *carried = file;
    REQUIRE((file < 0 ? recvmsg(line, &message, 0) : sendmsg(line, &message, 0)) == 1);
    return *carried;
}

// A block spans two mappings, which are shared one by one, as PyTorch's expandable segments are.
static void shared_mappings()
{
    const size_t part_bytes = 2 << 20, first = part_bytes / sizeof(int) - 16;
    const CUmemAllocationHandleType type = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    const CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, type, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    bool is_user = part();
    Pool pool;
    CUdeviceptr base;
    CUmemGenericAllocationHandle parts[2];
    OK(cuMemAddressReserve(&base, 2 * part_bytes, 0, 0, 0));
    pool.memory = (int *)base;
    pool.heap = NVTX_MEM_HEAP_HANDLE_PROCESS_WIDE;
    for (int i = 0; i < 2; i++) {
        OK(is_user ? cuMemImportFromShareableHandle(&parts[i], (void *)(intptr_t)carry_file(-1), type)
                   : cuMemCreate(&parts[i], part_bytes, &properties, 0));
        OK(cuMemMap(base + i * part_bytes, part_bytes, 0, parts[i], 0));
        OK(cuMemSetAccess(base + i * part_bytes, part_bytes, &access, 1));
    }
    if (is_user) {
        run_fill(pool.memory + first, 32);
        run_fill(pool.memory + first, 33);
        exit(0);
    }
    pool.take(first, 32);
    for (int i = 0, file; i < 2; i++) {
        OK(cuMemExportToShareableHandle(&file, parts[i], type, 0));
        carry_file(file);
        close(file);
    }
    await_user();
}
