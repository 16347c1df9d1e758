// The first CUDA call is chosen by the argument. Comments name the lines that a report must point to.
#include <cstring>

namespace math {
template <class T> __global__ void scale(T *a) { a[0] *= 2; }
}
__global__ void fill(int *a) { a[0] = 1; }
static __global__ void clear(int *a) { a[0] = 0; }

// A user's own helper, named like a function of the runtime.
__attribute__((noinline)) int *cudaAllocate() {
    int *a = nullptr;
    cudaMalloc(&a, sizeof *a);  // malloc
    return a;
}

int main(int, char **argv) {
    int *a = nullptr;
    if (!strcmp(argv[1], "malloc")) a = cudaAllocate();
    if (!strcmp(argv[1], "memcpy")) cudaMemcpy(a, a, sizeof *a, cudaMemcpyDefault);  // memcpy
    if (!strcmp(argv[1], "fill")) fill<<<1, 1>>>(a);                                 // fill
    if (!strcmp(argv[1], "clear")) clear<<<1, 1>>>(a);                               // clear
    if (!strcmp(argv[1], "scale")) math::scale<<<1, 1>>>(a);                         // scale
}
