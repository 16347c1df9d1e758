// expect: clean
// The stack that checks borrow comes back for an allocation, and is there again for deep calls.
// needs: gpu, alone
#include "waiting.cuh"

static __device__ __noinline__ int descend(const int *at, int depth) {
  volatile int frame[8];
  frame[at[depth]] = 1;
  return depth ? descend(at, depth - 1) + frame[at[0]] : 0;
}

static __global__ void recur(Data data, int depth) {
  data.out[threadIdx.x] = descend(data.at, depth);
  if (threadIdx.x == 0) atomicExch(data.flag, 1);
}

int main() {
  enum { DEPTH = 40 };
  Data data = make_data();
  cudaStream_t first = new_stream(), second = new_stream();
  CK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  size_t free_bytes, total_bytes, limit;
  CK(cudaMemGetInfo(&free_bytes, &total_bytes));
  preload(consume, recur);
  consume<<<1, THREADS, 0, first>>>(data);
  recur<<<1, 32, 0, second>>>(data, DEPTH);
  finish_round(data);

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  recur<<<1, 32, 0, first>>>(data, DEPTH);
  CK(cudaStreamEndCapture(first, &graph));
  CK(cudaGraphInstantiate(&executable, graph, 0));
  for (int round = 0; round < 4; round++) {
    if (round % 2)
      recur<<<1, 32, 0, first>>>(data, DEPTH);
    else
      CK(cudaGraphLaunch(executable, first));
    void *most;
    CK(cudaMalloc(&most, free_bytes - (512 << 20)));
    release(most);
    EXPECT(peek(data.out + 31) == DEPTH);
  }
  CK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
  EXPECT(limit == 4096);
  release_data(data);
}
