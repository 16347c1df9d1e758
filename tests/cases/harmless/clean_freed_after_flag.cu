// expect: clean
// The host learns from a flag that a kernel is done with some memory, and frees that while the kernel runs on.
#include "case.h"

__global__ void use_and_tell(int *out, int *scratch, volatile int *flag) {
  scratch[0] = 1;
  __threadfence_system();
  *flag = 1;
  for (int i = 0; i < 500; i++) __nanosleep(100000);
  *out += 1;
}

__global__ void use_and_mark(int *out, int *scratch, volatile int *flag) {
  scratch[0] = 1;
  __threadfence();
  *flag = 1;
  for (int i = 0; i < 500; i++) __nanosleep(100000);
  *out += 1;
}

int main() {
  int *out = dev_zeros<int>(1), *device_flag = dev_zeros<int>(1), *pinned_flag, *scratch;
  cudaStream_t owner, other;
  CK(cudaStreamCreateWithFlags(&owner, cudaStreamNonBlocking));
  CK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  CK(cudaHostAlloc(&pinned_flag, sizeof(int), 0));
  *pinned_flag = 0;

  CK(cudaMallocAsync(&scratch, sizeof(int), owner));
  SYNC();
  use_and_tell<<<1, 1, 0, other>>>(out, scratch, pinned_flag);
  while (!*(volatile int *)pinned_flag) continue;
  CK(cudaFreeAsync(scratch, owner));

  CK(cudaMallocAsync(&scratch, sizeof(int), owner));
  SYNC();
  use_and_mark<<<1, 1, 0, other>>>(out, scratch, device_flag);
  for (int flag = 0; !flag;) CK(cudaMemcpy(&flag, device_flag, sizeof flag, cudaMemcpyDeviceToHost));
  CK(cudaFreeAsync(scratch, owner));

  SYNC();
  EXPECT(dev_sum(out, 1) == 2);
  CK(cudaFreeHost(pinned_flag));
  release(out, device_flag);
}
