// expect: kind=out-of-bounds space=global access=read
// The bias has an element for each column, as in a row-major framework, but cuBLASLt wants one for each row.
// flags: -lcublasLt
// needs: gpu
#include <cublasLt.h>
#include "case.h"

int main(int argc, char **argv) {
  start(argc, argv);
  const int m = 64, n = 32, k = 16;
  const float one = 1, zero = 0;
  float *a = dev_zeros<float>(m * k), *b = dev_zeros<float>(k * n), *d = dev_zeros<float>(m * n);
  float *bias = dev_iota<float>(bug ? n : m);
  const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
  cublasLtHandle_t h;
  cublasLtMatmulDesc_t product;
  cublasLtMatrixLayout_t as, bs, ds;
  EXPECT(!cublasLtCreate(&h) && !cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  EXPECT(!cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
  EXPECT(!cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias));
  EXPECT(!cublasLtMatrixLayoutCreate(&as, CUDA_R_32F, m, k, m) && !cublasLtMatrixLayoutCreate(&bs, CUDA_R_32F, k, n, k));
  EXPECT(!cublasLtMatrixLayoutCreate(&ds, CUDA_R_32F, m, n, m));
  auto status = cublasLtMatmul(h, product, &one, a, as, b, bs, &zero, nullptr, ds, d, ds, nullptr, nullptr, 0, 0);  // BUG
  SYNC();
  EXPECT(status == CUBLAS_STATUS_SUCCESS && dev_sum(d, m * n) == n * iota_sum(m));
  EXPECT(!cublasLtDestroy(h));
  release(a, b, d, bias);
}
