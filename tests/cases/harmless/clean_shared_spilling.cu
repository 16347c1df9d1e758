// expect: clean
// A kernel that lets ptxas spill to shared memory is checked like any other.
// needs: gpu
// options: --require-exact
#include "case.h"

__global__ void __launch_bounds__(64) permute(const int *at, int *out) {
#if __CUDACC_VER_MAJOR__ >= 13
  asm volatile(".pragma \"enable_smem_spilling\";");
#endif
  __shared__ int tile[64];
  tile[at[threadIdx.x]] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

int main() {
  int *at = dev_iota<int>(64), *out = dev_zeros<int>(64);
  permute<<<1, 64>>>(at, out);
  SYNC();
  EXPECT(peek(out) == 63);
  release(at, out);
}
