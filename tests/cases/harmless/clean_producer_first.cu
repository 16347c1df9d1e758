// expect: clean
// The producer is launched first, but its stream is busy or held up until the waiter has started.
// needs: gpu, alone
// options: --require-exact
#include "waiting.cuh"

static void await_release(void *is_released) {
  for (int i = 0; i < 2000 && !*(volatile bool *)is_released; i++) usleep(1000);
}

int main() {
  Data data = make_data();
  cudaStream_t first = new_stream(), second = new_stream();
  preload(consume, produce<12>, delay);
  int blocks = crowd_of(consume);
  delay<<<1, 1, 0, second>>>(100000000);
  produce<12><<<1, THREADS, 0, second>>>(data);
  consume<<<blocks, THREADS, 0, first>>>(data);
  finish_round(data);

  preload(produce<11>);
  volatile bool is_released = false;
  CK(cudaLaunchHostFunc(second, await_release, (void *)&is_released));
  produce<11><<<1, THREADS, 0, second>>>(data);
  consume<<<blocks, THREADS, 0, first>>>(data);
  usleep(20000);
  is_released = true;
  finish_round(data);
  release_data(data);
}
