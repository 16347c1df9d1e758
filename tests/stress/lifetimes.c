/* `lifetimes ROUNDS`: 16 threads use modules, graphs and asynchronous frees, and one graph of each overflows.
 * Then the device is reset with their last objects still alive. All of this happens three times. */
#include <pthread.h>

#include "stamp.h"

enum { THREADS = 16, LIVES = 3, LENGTH = 64 };

static long rounds;
static CUcontext context;
static CUmodule shared_module;
static pthread_barrier_t start;

static CUmodule load_module(void)
{
    CUmodule module = NULL;
    CHECK(cuModuleLoadDataEx(&module, STAMP_PTX, 0, NULL, NULL));
    return module;
}

static void launch(CUmodule module, CUstream stream, CUdeviceptr memory, int index)
{
    CUfunction kernel = NULL;
    CHECK(cuModuleGetFunction(&kernel, module, "stamp"));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&memory, &index}, NULL));
}

static CUgraphExec capture_launch(CUmodule module, CUstream stream, CUdeviceptr memory, int index)
{
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    launch(module, stream, memory, index);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    CHECK(cuGraphDestroy(graph));
    return executable;
}

/* Makes four launches. The memory is freed before the wait, and the module is unloaded while other threads launch. */
static void use_and_release(CUstream stream, int index)
{
    CUmodule module = load_module();
    CUdeviceptr memory = 0;
    CHECK(cuMemAllocAsync(&memory, LENGTH * sizeof(int), stream));
    CHECK(cuMemsetD8Async(memory, 0, sizeof(int), stream));
    CUgraphExec executable = capture_launch(module, stream, memory, index);
    CHECK(cuGraphLaunch(executable, stream));
    launch(module, stream, memory, 1);
    launch(shared_module, stream, memory, 2);
    CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuMemFreeAsync(memory, stream));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuGraphExecDestroy(executable));
    CHECK(cuModuleUnload(module));
}

/* Makes one launch, which nothing waits for. */
static void leave_for_the_reset(CUstream stream)
{
    CUdeviceptr memory = 0;
    CHECK(cuMemAlloc(&memory, LENGTH * sizeof(int)));
    CHECK(cuMemsetD8Async(memory, 0, sizeof(int), stream));
    launch(load_module(), stream, memory, 1);
}

static void *work(void *unused)
{
    CUstream stream = NULL;
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    pthread_barrier_wait(&start);
    for (long round = 0; round < rounds; round++)
        use_and_release(stream, round == rounds / 2 ? LENGTH : 1);
    leave_for_the_reset(stream);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    rounds = strtol(argv[1], NULL, 10);
    pthread_barrier_init(&start, NULL, THREADS);
    CHECK(cuInit(0));
    for (int life = 0; life < LIVES; life++) {
        CHECK(cuDevicePrimaryCtxRetain(&context, 0));
        CHECK(cuCtxSetCurrent(context));
        shared_module = load_module();
        pthread_t threads[THREADS];
        for (size_t i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, work, NULL);
        for (size_t i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        CHECK(cuDevicePrimaryCtxReset(0));
    }
    return 0;
}
