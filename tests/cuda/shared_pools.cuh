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

// The owner has the first turn. It has shared the pool, which is still empty, and the user has opened it.
static void share_pool(void (*own)(Pool &), void (*use)(int *))
{
    int ends[2], status, *memory;
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    bool is_user = fork() == 0;
    line = ends[is_user];
    close(ends[!is_user]);
    if (is_user) {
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
    wait(&status);
    REQUIRE(status == 0);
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
