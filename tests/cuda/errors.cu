// Errors, and the many ways in which a program can go on or end after one.
#include <unistd.h>

#include "kernels.cuh"

static void overflow()
{
    fill<<<1, 40>>>(allocate(32));
}

static void synchronised()
{
    overflow();
    OK(cudaStreamSynchronize(nullptr));
}

static void repeated()
{
    for (int i = 0; i < 3; i++)
        synchronised();
}

static void behind_slow_kernel()
{
    fill<<<1, 1>>>(allocate(1));
    nap<<<1, 1>>>(300);
    overflow();
}

static void aborts()
{
    synchronised();
    abort();
}

static void exits_at_once()
{
    synchronised();
    _exit(0);
}

static void never_synchronises()
{
    overflow();
    sleep(1);
    _exit(0);
}

static void resets()
{
    for (int i = 0; i < 2; i++) {
        size_t before, after, total;
        OK(cudaMemGetInfo(&before, &total));
        allocate(1 << 28);
        fill_indirectly<<<1, 40>>>(holding(allocate(32)));
        OK(cudaDeviceReset());
        OK(cudaMemGetInfo(&after, &total));
        REQUIRE(after + (size_t{1} << 29) > before);
    }
}

static void stale_in_memory()
{
    int *data = allocate(32), **holder = holding(data);
    fill_indirectly<<<1, 32>>>(holder);
    OK(cudaFree(data));
    allocate(32);
    fill_indirectly<<<1, 32>>>(holder);
    OK(cudaDeviceSynchronize());
}

__global__ void fill_when_told(int *volatile *a, const int *flag)
{
    if (await_flag(flag))
        (*a)[threadIdx.x] = 1;
}

static void allocated_during_kernel()
{
    struct Mail {
        int *data;
        int flag;
    } * mail;
    OK(cudaMallocHost(&mail, sizeof *mail));
    *mail = {};
    fill_when_told<<<1, 33, 0, new_stream()>>>(&mail->data, &mail->flag);
    mail->data = allocate(32);
    __atomic_store_n(&mail->flag, 1, __ATOMIC_RELEASE);
    OK(cudaDeviceSynchronize());
}

static void copies()
{
    char host[4096] = {}, *data = allocate<char>(1000), *freed = allocate<char>(8);
    OK(cudaFree(freed));
    OK(cudaMemset(data, 1, 1000));
    OK(cudaMemcpy2D(host, 100, data, 300, 100, 4, cudaMemcpyDefault));
    REQUIRE(cudaMemcpy2D(data, 300, host, 101, 101, 4, cudaMemcpyDefault) == cudaErrorInvalidValue);
    REQUIRE(cudaMemsetAsync(data + 1, 2, 1000) == cudaErrorInvalidValue);
    REQUIRE(cudaMemcpyAsync(host, freed, 8, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
    REQUIRE(peek(data + 1) == 1);
}

static void bad_frees()
{
    int *managed, *pinned, local;
    OK(cudaMallocManaged(&managed, 4));
    OK(cudaMallocHost(&pinned, 4));
    OK(cudaFree(managed));
    REQUIRE(cudaFree(managed) == cudaErrorInvalidValue);
    REQUIRE(cudaFree(&local) == cudaErrorInvalidValue);
    REQUIRE(cudaFree(pinned) == cudaErrorInvalidValue);
    OK(cudaFreeHost(pinned));
}

static void leaks()
{
    for (volatile int i = 0; i < 3; i = i + 1)
        allocate(25);
    OK(cudaFree(allocate(1)));
}

static void fatal()
{
    fill<<<1, 1>>>(nullptr);
    REQUIRE(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
    REQUIRE(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}

static void fatal_unseen()
{
    fill<<<1, 1>>>(nullptr);
}

static void stale_at_once()
{
    int *data = allocate(32);
    OK(cudaFree(data));
    fill<<<1, 32>>>(data);
    OK(cudaDeviceSynchronize());
}

static void frees_twice_in_order()
{
    void *data;
    OK(cudaMallocAsync(&data, 100, 0));
    OK(cudaFreeAsync(data, 0));
    REQUIRE(cudaFreeAsync(data, 0) == cudaErrorInvalidValue);
}

static void shares()
{
    cudaIpcMemHandle_t handle;
    SHOW(cudaIpcGetMemHandle(&handle, allocate(1)));
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"synchronised", synchronised},
                         {"repeated", repeated},
                         {"behind_slow_kernel", behind_slow_kernel},
                         {"aborts", aborts},
                         {"exits_at_once", exits_at_once},
                         {"never_synchronises", never_synchronises},
                         {"resets", resets},
                         {"fatal_unseen", fatal_unseen},
                         {"stale_at_once", stale_at_once},
                         {"frees_twice_in_order", frees_twice_in_order},
                         {"stale_in_memory", stale_in_memory},
                         {"allocated_during_kernel", allocated_during_kernel},
                         {"copies", copies},
                         {"bad_frees", bad_frees},
                         {"leaks", leaks},
                         {"fatal", fatal},
                         {"shares", shares}});
}
