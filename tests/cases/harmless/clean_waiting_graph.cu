// expect: clean
// One graph waits for another.
// needs: gpu, alone
// options: --require-exact
#include "waiting.cuh"

int main() {
  Data data = make_data();
  cudaStream_t first = new_stream(), second = new_stream();
  int blocks = crowd_of(consume);
  cudaGraphExec_t waiter = capture(first, [&] { consume<<<blocks, THREADS, 0, first>>>(data); });
  cudaGraphExec_t producer = capture(second, [&] { produce<11><<<1, THREADS, 0, second>>>(data); });
  for (int round = 0; round < 2; round++) {
    CK(cudaGraphLaunch(waiter, first));
    usleep(20000);
    CK(cudaGraphLaunch(producer, second));
    finish_round(data);
  }
  release_data(data);
}
