__device__ void count(int *bins, int i) {
    atomicAdd(&bins[i - 1], 1);
}
__global__ void fill(int *a, int n) {
  __shared__ int bins[16];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  count(bins, i);
  a[i] = i;
}
