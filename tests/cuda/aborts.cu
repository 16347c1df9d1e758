// Traps and failed assertions. A comment at the end of a line names it for abort_expectations.py.
#include <unistd.h>

#include <cassert>
#include <csignal>

#include "scenario.cuh"

enum { COUNT = 64, REPEATS = 6 };

static int *filled(int value)
{
    int host[COUNT], *device;
    for (int &each : host)
        each = value;
    OK(cudaMalloc(&device, sizeof host));
    OK(cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice));
    return device;
}

static int *bad_at(int place)
{
    int *indices = filled(0), bad = COUNT;
    OK(cudaMemcpy(indices + place, &bad, sizeof bad, cudaMemcpyHostToDevice));
    return indices;
}

// It keeps the launches behind it in flight.
__global__ void dawdle(int rounds)
{
    for (int i = 0; i < rounds; i++)
        __nanosleep(1000000);
}

// No proof can follow this index, so each launch is checked.
__global__ void gather(int *out, const int *in, const int *indices)
{
    int index = indices[threadIdx.x];
    assert(index != COUNT);  // GATHER
    out[threadIdx.x] = in[index];
}

// Its launches are proved, or else checked once.
__global__ void validate(const int *values)
{
    unsigned place = ((blockIdx.z * 2 + blockIdx.y) * 2 + blockIdx.x) * 8 + threadIdx.z * 4 + threadIdx.y * 2;
    assert(values[place + threadIdx.x] < COUNT && "100% %s `sure`");  // VALIDATE
}

#define VALIDATE_IN(stream) validate<<<dim3(2, 2, 2), dim3(2, 2, 2), 0, stream>>>

__global__ void trap_if_bad(const int *values)
{
    if (values[threadIdx.x] == COUNT)
        __trap();
}

__global__ void break_if_bad(const int *values)
{
    if (values[threadIdx.x] == COUNT)
        asm volatile("brkpt;");  // BREAK
}

__global__ void trap_at_once()
{
    asm volatile("trap;");  // AT_ONCE
}

__device__ __noinline__ int checked(int value)
{
    assert(value != COUNT);  // CALLEE
    return value;
}

__global__ void talk_and_call(int *out, const int *values)
{
    if (values[threadIdx.x] < 0)
        printf("negative\n");
    out[threadIdx.x] = checked(values[threadIdx.x]);
}

__constant__ int limit = COUNT;

__global__ void against_constant(const int *values)
{
    assert(values[threadIdx.x] < limit);  // CONSTANT
}

static void expect(cudaError_t error) { REQUIRE(cudaDeviceSynchronize() == error); }

static void warm_up(const int *good)
{
    for (int i = 0; i < REPEATS; i++) {
        VALIDATE_IN(0)(good);
        trap_if_bad<<<1, COUNT>>>(good);
        against_constant<<<1, COUNT>>>(good);
        expect(cudaSuccess);
    }
}

static void passes()
{
    int *good = filled(1), *out = filled(0), first;
    warm_up(good);
    gather<<<1, COUNT>>>(out, filled(7), good);
    break_if_bad<<<1, COUNT>>>(good);
    OK(cudaMemcpy(&first, out, sizeof first, cudaMemcpyDeviceToHost));
    SHOW(first);
    talk_and_call<<<1, COUNT>>>(out, filled(-1));
    expect(cudaSuccess);
}

static void among_checked()
{
    int *good = filled(0), *bad = bad_at(37), *out = filled(0);
    gather<<<1, COUNT>>>(out, good, good);
    dawdle<<<1, 1>>>(50);
    gather<<<1, COUNT>>>(out, good, good);
    gather<<<1, COUNT>>>(out, good, bad);  // among_checked
    gather<<<1, COUNT>>>(out, good, bad);
    expect(cudaErrorAssert);
}

static void among_proved()
{
    int *good = filled(0), *bad = bad_at(0b101110);
    warm_up(good);
    dawdle<<<1, 1>>>(50);
    VALIDATE_IN(0)(good);
    VALIDATE_IN(0)(bad);  // among_proved
    VALIDATE_IN(0)(bad);
    expect(cudaErrorAssert);
}

static void streams()
{
    int *good = filled(0), *bad = bad_at(0);
    cudaStream_t first, second;
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    warm_up(good);
    dawdle<<<1, 1, 0, first>>>(500);
    VALIDATE_IN(first)(good);
    VALIDATE_IN(second)(bad);  // streams
    VALIDATE_IN(first)(good);
    REQUIRE(cudaStreamSynchronize(first) == cudaErrorAssert);
}

static void traps()
{
    int *good = filled(0), *bad = bad_at(41);
    warm_up(good);
    dawdle<<<1, 1>>>(50);
    trap_if_bad<<<1, COUNT>>>(good);
    trap_if_bad<<<1, COUNT>>>(bad);  // traps
    trap_if_bad<<<1, COUNT>>>(bad);
    expect(cudaErrorLaunchFailure);
}

static void breaks()
{
    break_if_bad<<<1, COUNT>>>(bad_at(9));  // breaks
    expect(cudaErrorLaunchFailure);
}

static void crowd()
{
    trap_at_once<<<4096, 256>>>();  // crowd
    expect(cudaErrorLaunchFailure);
}

static void callee()
{
    talk_and_call<<<1, COUNT>>>(filled(0), bad_at(2));  // callee
    expect(cudaErrorAssert);
}

static void constant()
{
    int *bad = bad_at(5);
    warm_up(filled(0));
    against_constant<<<1, COUNT>>>(bad);  // constant
    expect(cudaErrorAssert);
}

// The graph's second node fails once `values` is spoilt, long after its twins have been put away.
struct Graph {
    int *values = filled(0), *bad = bad_at(3);
    cudaStream_t stream;
    cudaGraphExec_t exec;

    Graph()
    {
        int *good = filled(0);
        cudaGraph_t graph;
        OK(cudaStreamCreate(&stream));
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        VALIDATE_IN(stream)(good);
        VALIDATE_IN(stream)(values);  // CAPTURED
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiate(&exec, graph, 0));
        OK(cudaGraphDestroy(graph));
        for (int i = 0; i < REPEATS; i++) {
            OK(cudaGraphLaunch(exec, stream));
            expect(cudaSuccess);
        }
    }
    void spoil() { OK(cudaMemcpyAsync(values, bad, COUNT * sizeof(int), cudaMemcpyDeviceToDevice, stream)); }
};

static void graph()
{
    Graph graph;
    graph.spoil();
    cudaGraphLaunch(graph.exec, graph.stream);  // graph
    expect(cudaErrorAssert);
}

static void replays()
{
    Graph graph;
    dawdle<<<1, 1, 0, graph.stream>>>(50);
    cudaGraphLaunch(graph.exec, graph.stream);
    graph.spoil();
    cudaGraphLaunch(graph.exec, graph.stream);  // replays
    cudaGraphLaunch(graph.exec, graph.stream);
    expect(cudaErrorAssert);
}

static void fail_later()
{
    int *good = filled(0), *bad = bad_at(37);
    gather<<<1, COUNT>>>(good, good, good);  // EARLIER
    dawdle<<<1, 1>>>(50);
    gather<<<1, COUNT>>>(good, good, bad);  // LATER
}

static void exits() { fail_later(); }

static void aborts()
{
    fail_later();
    abort();
}

static void is_killed()
{
    fail_later();
    sleep(1);
    raise(SIGKILL);
}

// None of these failures is a new error.
static void goes_on()
{
    int *bad = bad_at(0), *more, host;
    trap_if_bad<<<1, COUNT>>>(bad);  // goes_on
    expect(cudaErrorLaunchFailure);
    trap_if_bad<<<1, COUNT>>>(bad);
    gather<<<1, COUNT>>>(bad, bad, bad);
    REQUIRE(cudaMalloc(&more, 4) == cudaErrorLaunchFailure);
    REQUIRE(cudaMemcpy(&host, bad, 4, cudaMemcpyDeviceToHost) == cudaErrorLaunchFailure);
    REQUIRE(cudaFree(bad) == cudaErrorLaunchFailure);
    expect(cudaErrorLaunchFailure);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"passes", passes}, {"among_checked", among_checked}, {"among_proved", among_proved},
                         {"streams", streams}, {"traps", traps}, {"breaks", breaks}, {"crowd", crowd},
                         {"callee", callee}, {"constant", constant}, {"graph", graph}, {"replays", replays},
                         {"exits", exits}, {"aborts", aborts}, {"is_killed", is_killed}, {"goes_on", goes_on}});
}
