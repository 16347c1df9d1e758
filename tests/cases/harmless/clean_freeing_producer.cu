// expect: clean
// Memory is allocated and freed in the stream of the producer, while the waiter leaves room for little else.
// needs: gpu, alone
// options: --require-exact
#include "waiting.cuh"

__global__ void follow(int **pointers) { **pointers = 1; }

int main() {
  Data data = make_data();
  cudaStream_t first = new_stream(), second = new_stream();
  int *early, *late, *plain;
  CK(cudaMallocAsync(&early, 100, second));
  int **pointers = dev_copy(&early, 1);
  follow<<<1, 1, 0, second>>>(pointers);
  SYNC();
  preload(consume, produce<12>);
  consume<<<crowd_of(consume), THREADS, 0, first>>>(data);
  usleep(20000);
  CK(cudaMalloc(&plain, 3 << 20));
  CK(cudaMallocAsync(&late, 100, second));
  CK(cudaFreeAsync(early, second));
  CK(cudaFreeAsync(late, second));
  produce<12><<<1, THREADS, 0, second>>>(data);
  finish_round(data);
  release(pointers, plain);
  release_data(data);
}
