// expect: clean
// The producer's first launch is proved, and needs no twin. Its second, behind the waiter, needs one.
// needs: gpu, alone
// options: --require-exact
#include "waiting.cuh"

static __global__ void maybe_gather(Data data, int *flag, bool gathers) {
  if (gathers) data.out[threadIdx.x] = data.a[data.at[threadIdx.x]];
  if (gathers && threadIdx.x == 0) atomicExch(flag, 1);
}

int main() {
  Data data = make_data();
  cudaStream_t first = new_stream(), second = new_stream();
  maybe_gather<<<1, THREADS, 0, second>>>(data, data.flag, false);
  SYNC();
  consume<<<1, THREADS, 0, first>>>(data);
  maybe_gather<<<1, THREADS, 0, second>>>(data, data.flag, true);
  finish_round(data);
  release_data(data);
}
