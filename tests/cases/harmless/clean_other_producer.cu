// expect: clean
// The producer is another kernel than the waiter, and must fit in the room that one block leaves.
// needs: gpu, alone
// options: --require-exact
#include "waiting.cuh"

int main() {
  Data data = make_data();
  cudaStream_t first = new_stream(), second = new_stream();
  preload(consume, produce<12>);
  for (int round = 0; round < 3; round++) {
    consume<<<crowd_of(consume), THREADS, 0, first>>>(data);
    usleep(20000);
    produce<12><<<1, THREADS, 0, second>>>(data);
    finish_round(data);
  }
  release_data(data);
}
