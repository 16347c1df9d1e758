// expect: kind=wild-access space=global access=write
// In the device's pointer mode, a dot product is given an offset in place of the address for its result.
// flags: -lcublas
// needs: gpu
#include <cublas_v2.h>
#include "case.h"

int main(int argc, char **argv) {
  start(argc, argv);
  const int n = 100;
  float *x = dev_iota<float>(n), *result = dev_zeros<float>(1);
  float *nowhere = (float *)0x1000;
  cublasHandle_t h;
  EXPECT(cublasCreate(&h) == CUBLAS_STATUS_SUCCESS);
  EXPECT(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE) == CUBLAS_STATUS_SUCCESS);
  auto status = cublasSdot(h, n, x, 1, x, -1, bug ? nowhere : result);  // BUG
  SYNC();
  EXPECT(status == CUBLAS_STATUS_SUCCESS && peek(result) == n * (n - 1) * (n - 2) / 6);
  EXPECT(cublasDestroy(h) == CUBLAS_STATUS_SUCCESS);
  release(x, result);
}
