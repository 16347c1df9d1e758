// expect: clean
// Kernels are given memory that another stream frees, and each has its own reason never to touch it.
#include "case.h"

struct Work {
  int *out, *scratch;
  int counts[400];
};

__global__ void blend(int *out, const int *scratch, float beta) {
  out[threadIdx.x] += beta == 0 ? 1 : (int)(beta * scratch[threadIdx.x]);
}

__global__ void leave_early(int *out, int *scratch, const int *zero) {
  out[threadIdx.x] += 1;
  if (!*zero) return;
  scratch[threadIdx.x] = 1;
}

__global__ void empty_rows(int *out, const int *scratch, const int *starts) {
  int sum = 1;
  for (int i = starts[0]; i < starts[1]; i++) sum += scratch[i];
  out[threadIdx.x] += sum;
}

__global__ void choose(int *out, int *scratch, const int *zero) { (*zero ? scratch : out)[threadIdx.x] += 1; }

__device__ __noinline__ void mark_if(int *scratch, int wanted) {
  if (wanted) scratch[threadIdx.x] = 1;
}

__global__ void call(int *out, int *scratch, const int *zero) {
  mark_if(scratch, *zero);
  out[threadIdx.x] += 1;
}

__global__ void square(int *out, int *scratch) {
  out[threadIdx.x] += 1;
  if (threadIdx.x * threadIdx.x % 4 == 2) scratch[threadIdx.x] = 1;
}

__global__ void bulky(Work work) {
  work.out[threadIdx.x] += 1;
  if (threadIdx.x < work.counts[399]) work.scratch[threadIdx.x] = 1;
}

int main() {
  int *out = dev_zeros<int>(32), *zero = dev_zeros<int>(2);
  cudaStream_t owner, other;
  CK(cudaStreamCreateWithFlags(&owner, cudaStreamNonBlocking));
  CK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  for (int round = 0; round < 70; round++) {
    int *scratch;
    CK(cudaMallocAsync(&scratch, 32 * sizeof(int), owner));
    SYNC();
    switch (round % 7) {
      case 0: blend<<<1, 32, 0, other>>>(out, scratch, 0); break;
      case 1: leave_early<<<1, 32, 0, other>>>(out, scratch, zero); break;
      case 2: empty_rows<<<1, 32, 0, other>>>(out, scratch, zero); break;
      case 3: choose<<<1, 32, 0, other>>>(out, scratch, zero); break;
      case 4: call<<<1, 32, 0, other>>>(out, scratch, zero); break;
      case 5: square<<<1, 32, 0, other>>>(out, scratch); break;
      default: bulky<<<1, 32, 0, other>>>({out, scratch}); break;
    }
    CK(cudaFreeAsync(scratch, owner));
  }
  SYNC();
  EXPECT(dev_sum(out, 32) == 70 * 32);
  release(out, zero);
}
