// expect: clean
// The waiter and its producer are launched by two threads, each into its own default stream.
// needs: gpu, alone
// options: --require-exact
#include <thread>
#include "waiting.cuh"

int main() {
  Data data = make_data();
  preload(consume, produce<12>);
  std::thread producer([&] {
    usleep(500000);
    produce<12><<<1, THREADS, 0, cudaStreamPerThread>>>(data);
  });
  consume<<<crowd_of(consume), THREADS, 0, cudaStreamPerThread>>>(data);
  producer.join();
  finish_round(data);
  release_data(data);
}
