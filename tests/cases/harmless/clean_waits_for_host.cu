// expect: clean
// A kernel's first launch is queued behind a kernel, a value and a host function that wait for the host.
// needs: gpu, alone
#include <cuda.h>
#include "waiting.cuh"

static volatile int *flag;

static void await_flag(void *) {
  for (int i = 0; i < 2000 && !*flag; i++) usleep(1000);
  EXPECT(*flag);
}

template <int STEPS> static void launch_and_release(Data data, cudaStream_t stream) {
  produce<STEPS><<<1, 1024, 0, stream>>>(data);
  *flag = 1;
  finish_round(data);
  *flag = 0;
}

int main() {
  Data data = make_data(), with_host = data;
  cudaStream_t stream = new_stream();
  CK(cudaHostAlloc(&with_host.flag, sizeof(int), cudaHostAllocMapped));
  *(flag = with_host.flag) = 0;
  consume<<<1, THREADS, 0, stream>>>(with_host);
  launch_and_release<1>(data, stream);

  CK(cudaLaunchHostFunc(stream, await_flag, nullptr));
  launch_and_release<2>(data, stream);

  decltype(cuStreamWaitValue32) *wait_value;
  CK(cudaGetDriverEntryPointByVersion("cuStreamWaitValue32", (void **)&wait_value, 12000, cudaEnableDefault));
  alarm(20);
  EXPECT(wait_value(stream, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_EQ) == CUDA_SUCCESS);
  launch_and_release<3>(data, stream);
  CK(cudaFreeHost(with_host.flag));
  release_data(data);
}
