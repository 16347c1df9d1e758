// expect: clean
// Producers are loaded by a query of occupancy, by a setting and by an earlier launch.
// needs: gpu, alone
// options: --require-exact
#include "waiting.cuh"

template <int STEPS> static void run_round(Data data) {
  cudaStream_t first = new_stream(), second = new_stream();
  consume<<<crowd_of(consume), THREADS, 0, first>>>(data);
  CK(cudaStreamDestroy(first));
  usleep(20000);
  produce<STEPS><<<1, THREADS, 0, second>>>(data);
  finish_round(data);
}

int main() {
  Data data = make_data();
  crowd_of(produce<12>);
  run_round<12>(data);
  CK(cudaFuncSetAttribute(produce<11>, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024));
  run_round<11>(data);
  produce<10><<<1, 32>>>(data);
  finish_round(data);
  run_round<10>(data);
  release_data(data);
}
