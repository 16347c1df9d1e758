// expect: clean
// Look-back scans poll, but end by themselves. Kernels that are first launched behind them are checked.
// needs: gpu, alone
// options: --require-exact
#include <cub/device/device_scan.cuh>
#include "waiting.cuh"

int main() {
  const int MANY = 1 << 22;
  Data data = make_data();
  cudaStream_t first = new_stream(), second = new_stream();
  int *numbers = dev_zeros<int>(MANY), *sums = dev_zeros<int>(MANY);
  size_t bytes = 0;
  CK(cub::DeviceScan::ExclusiveSum(nullptr, bytes, numbers, sums, MANY));
  char *scratch = dev_zeros<char>(bytes);
  SYNC();
  for (int round = 0; round < 100; round++) {
    delay<<<1, 1, 0, first>>>(20000000);
    CK(cub::DeviceScan::ExclusiveSum(scratch, bytes, numbers, sums, round % 2 ? MANY / 4 : 1000, first));
  }
  produce<12><<<1, 1024, 0, second>>>(data);
  finish_round(data);
  release(numbers, sums, scratch);
  release_data(data);
}
