// What the cases of kernels that wait share. A waiter gives up after two seconds, so a deadlock is a failure.
#pragma once
#include <unistd.h>
#include "case.h"

enum { N = 4096, THREADS = 256 };

struct Data {
  int *flag, *late, *at;
  float *a, *out;
};

static Data make_data() {
  Data data = {dev_zeros<int>(1), dev_zeros<int>(1), dev_zeros<int>(N), dev_zeros<float>(N), dev_zeros<float>(N)};
  SYNC();
  return data;
}

// Checks that no waiter gave up, and lowers the flag.
static void finish_round(Data data) {
  SYNC();
  EXPECT(peek(data.late) == 0);
  CK(cudaMemset(data.flag, 0, sizeof(int)));
  SYNC();
}

static void release_data(Data data) { release(data.flag, data.late, data.at, data.a, data.out); }

static cudaStream_t new_stream() {
  cudaStream_t stream;
  CK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

template <class... Kernel> static void preload(Kernel... kernels) {
  cudaFuncAttributes attributes;
  (CK(cudaFuncGetAttributes(&attributes, kernels)), ...);
}

template <class Work> static cudaGraphExec_t capture(cudaStream_t stream, Work work) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  CK(cudaStreamEndCapture(stream, &graph));
  CK(cudaGraphInstantiate(&executable, graph, 0));
  CK(cudaGraphDestroy(graph));
  return executable;
}

// The blocks that leave room for just one more on each multiprocessor.
template <class Kernel> static int crowd_of(Kernel kernel) {
  int each, multiprocessors;
  CK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, THREADS, 0));
  CK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  return (each - 1) * multiprocessors;
}

static __device__ __noinline__ int acquire(const int *flag) {
  int value;
  asm volatile("ld.acquire.sys.b32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
}

// One thread polls, in a callee, and the others learn of it through shared memory.
static __device__ void await_together(Data data) {
  __shared__ int is_done;
  for (long long start = clock64();; __nanosleep(200)) {
    if (threadIdx.x == 0 && !(is_done = acquire(data.flag)) && clock64() - start > 4000000000LL) is_done = *data.late = 1;
    __syncthreads();
    if (is_done) return;
    __syncthreads();
  }
}

// Work that no proof covers, and whose checks need many registers.
template <int STEPS> __device__ void gather(Data data) {
  __shared__ float tile[8];
  int i = (blockIdx.x * blockDim.x + threadIdx.x) % N;
  float sum = 0;
#pragma unroll
  for (int k = 0; k < STEPS; k++) {
    int j = data.at[(i + k) % N];
    sum += data.a[j] * data.a[data.at[j]] + data.a[j + k];
  }
  tile[data.at[i]] = sum;
  __syncthreads();
  data.out[i] = tile[data.at[0]];
}

static __global__ void consume(Data data) {
  await_together(data);
  gather<16>(data);
}

template <int STEPS> __global__ void produce(Data data) {
  gather<STEPS>(data);
  if (threadIdx.x == 0) atomicExch(data.flag, 1);
}

static __global__ void delay(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {
  }
}
