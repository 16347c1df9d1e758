// expect: kind=use-after-free space=global
// The buffer of a triangular solve is freed after the analysis, though the solve uses what is in it.
// flags: -lcusparse
// needs: gpu
#include <cusparse.h>
#include <vector>
#include "case.h"

#define SP(call) EXPECT((call) == CUSPARSE_STATUS_SUCCESS)

int main(int argc, char **argv) {
  start(argc, argv);
  const int n = 64;
  const float one = 1;
  std::vector<float> ones(n, 1);
  int *offsets = dev_iota<int>(n + 1), *columns = dev_iota<int>(n);
  float *values = dev_copy(ones.data(), n), *right = dev_iota<float>(n), *solution = dev_zeros<float>(n);
  cusparseHandle_t h;
  cusparseSpMatDescr_t a;
  cusparseDnVecDescr_t x, y;
  cusparseSpSVDescr_t steps;
  const auto N = CUSPARSE_OPERATION_NON_TRANSPOSE;
  const auto algorithm = CUSPARSE_SPSV_ALG_DEFAULT;
  SP(cusparseCreate(&h));
  SP(cusparseCreateCsr(&a, n, n, n, offsets, columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                       CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  SP(cusparseCreateDnVec(&x, n, right, CUDA_R_32F));
  SP(cusparseCreateDnVec(&y, n, solution, CUDA_R_32F));
  SP(cusparseSpSV_createDescr(&steps));
  size_t bytes = 0;
  SP(cusparseSpSV_bufferSize(h, N, &one, a, x, y, CUDA_R_32F, algorithm, steps, &bytes));
  char *work = dev_zeros<char>(bytes);
  SP(cusparseSpSV_analysis(h, N, &one, a, x, y, CUDA_R_32F, algorithm, steps, work));
  if (bug) release(work);
  SP(cusparseSpSV_solve(h, N, &one, a, x, y, CUDA_R_32F, algorithm, steps));  // BUG
  SYNC();
  EXPECT(dev_sum(solution, n) == iota_sum(n));
  SP(cusparseSpSV_destroyDescr(steps));
  SP(cusparseDestroy(h));
  release(offsets, columns, values, right, solution, bug ? nullptr : work);
}
