// expect: kind=out-of-bounds space=global access=read
// A product is captured, and its graph is updated. Before the last launch, a column becomes so large that the GPU faults.
// flags: -lcusparse
// needs: gpu
#include <cusparse.h>
#include "case.h"

#define SP(call) EXPECT((call) == CUSPARSE_STATUS_SUCCESS)

int main(int argc, char **argv) {
  start(argc, argv);
  const int n = 100000, last_column = bug ? 2000000000 : 0;
  const double one = 1, zero = 0;
  int *offsets = dev_iota<int>(n + 1), *columns = dev_iota<int>(n);
  double *values = dev_iota<double>(n), *in = dev_iota<double>(n), *out = dev_zeros<double>(n);
  cudaStream_t stream;
  cusparseHandle_t h;
  cusparseSpMatDescr_t a;
  cusparseDnVecDescr_t x, y;
  const auto N = CUSPARSE_OPERATION_NON_TRANSPOSE;
  const auto algorithm = CUSPARSE_SPMV_ALG_DEFAULT;
  CK(cudaStreamCreate(&stream));
  SP(cusparseCreate(&h));
  SP(cusparseSetStream(h, stream));
  SP(cusparseCreateCsr(&a, n, n, n, offsets, columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                       CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  SP(cusparseCreateDnVec(&x, n, in, CUDA_R_64F));
  SP(cusparseCreateDnVec(&y, n, out, CUDA_R_64F));
  size_t bytes = 0;
  SP(cusparseSpMV_bufferSize(h, N, &one, a, x, &zero, y, CUDA_R_64F, algorithm, &bytes));
  char *work = dev_zeros<char>(bytes);

  cudaGraphExec_t executable = nullptr;
  for (int round = 0; round < 2; round++) {
    cudaGraph_t graph;
    cudaGraphExecUpdateResultInfo update;
    CK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SP(cusparseSpMV(h, N, &one, a, x, &zero, y, CUDA_R_64F, algorithm, work));  // BUG
    CK(cudaStreamEndCapture(stream, &graph));
    CK(executable ? cudaGraphExecUpdate(executable, graph, &update) : cudaGraphInstantiate(&executable, graph, 0));
    CK(cudaGraphDestroy(graph));
    CK(cudaGraphLaunch(executable, stream));
  }
  CK(cudaMemcpyAsync(columns + n - 1, &last_column, sizeof(int), cudaMemcpyHostToDevice, stream));
  CK(cudaGraphLaunch(executable, stream));
  SYNC();
  EXPECT(peek(out + 7) == 49 && peek(out + n - 1) == 0);
  CK(cudaGraphExecDestroy(executable));
  SP(cusparseDestroy(h));
  release(offsets, columns, values, in, out, work);
}
