// expect: kind=out-of-bounds space=global access=write
// C has one column fewer than the product, which is captured into a graph and launched from there.
// flags: -lcublas
// needs: gpu
#include <cublas_v2.h>
#include <vector>
#include "case.h"

int main(int argc, char **argv) {
  start(argc, argv);
  const int n = 128;
  const float one = 1, zero = 0;
  std::vector<float> ones(n * n, 1);
  float *a = dev_copy(ones.data(), ones.size()), *c = dev_zeros<float>(n * (bug ? n - 1 : n));
  cublasHandle_t h;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CK(cudaStreamCreate(&stream));
  EXPECT(cublasCreate(&h) == CUBLAS_STATUS_SUCCESS && cublasSetStream(h, stream) == CUBLAS_STATUS_SUCCESS);
  CK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  auto status = cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &zero, c, n);  // BUG
  CK(cudaStreamEndCapture(stream, &graph));
  CK(cudaGraphInstantiate(&executable, graph, 0));
  CK(cudaGraphLaunch(executable, stream));
  SYNC();
  EXPECT(status == CUBLAS_STATUS_SUCCESS && dev_sum(c, n * (n - 1)) == 1LL * n * n * (n - 1));
  CK(cudaGraphExecDestroy(executable));
  CK(cudaGraphDestroy(graph));
  EXPECT(cublasDestroy(h) == CUBLAS_STATUS_SUCCESS);
  release(a, c);
}
