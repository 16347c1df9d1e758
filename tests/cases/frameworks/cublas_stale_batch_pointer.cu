// expect: kind=use-after-free space=global access=read
// A matrix is replaced by a new one, but the batch's array of pointers, which a kernel fills, still has the old.
// flags: -lcublas
// needs: gpu
#include <cublas_v2.h>
#include "case.h"

__global__ void list(float **pointers, float *first, float *second) {
  pointers[0] = first;
  pointers[1] = second;
}

int main(int argc, char **argv) {
  start(argc, argv);
  const int n = 8;
  const float one = 1, zero = 0;
  float *a = dev_iota<float>(n * n), *old = dev_iota<float>(n * n), *c = dev_zeros<float>(2 * n * n);
  float **inputs = dev_zeros<float *>(2), **outputs = dev_zeros<float *>(2);
  cublasHandle_t h;
  EXPECT(cublasCreate(&h) == CUBLAS_STATUS_SUCCESS);
  float *fresh = dev_iota<float>(n * n);
  release(old);
  list<<<1, 1>>>(inputs, a, bug ? old : fresh);
  list<<<1, 1>>>(outputs, c, c + n * n);
  const cublasOperation_t N = CUBLAS_OP_N;
  auto status = cublasSgemmBatched(h, N, N, n, n, n, &one, inputs, n, inputs, n, &zero, outputs, n, 2);  // BUG
  release(a, fresh);
  SYNC();
  EXPECT(status == CUBLAS_STATUS_SUCCESS && dev_sum(c, n * n) > 0 && dev_sum(c, n * n) == dev_sum(c + n * n, n * n));
  EXPECT(cublasDestroy(h) == CUBLAS_STATUS_SUCCESS);
  release(c, inputs, outputs);
}
