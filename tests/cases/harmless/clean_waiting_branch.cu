// expect: clean
// A waiter and its producer are two branches of a graph.
// needs: gpu, alone
// options: --require-exact
#include "waiting.cuh"

int main() {
  Data data = make_data();
  cudaStream_t first = new_stream(), second = new_stream();
  cudaEvent_t event;
  CK(cudaEventCreate(&event));
  int blocks = crowd_of(consume);
  cudaGraphExec_t both = capture(first, [&] {
    CK(cudaEventRecord(event, first));
    CK(cudaStreamWaitEvent(second, event));
    consume<<<blocks, THREADS, 0, first>>>(data);
    produce<12><<<1, THREADS, 0, second>>>(data);
    CK(cudaEventRecord(event, second));
    CK(cudaStreamWaitEvent(first, event));
  });
  CK(cudaGraphLaunch(both, first));
  finish_round(data);
  release_data(data);
}
