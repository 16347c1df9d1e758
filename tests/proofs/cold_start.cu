// For test_cold_start.py. The argument names a scenario. Faulty launches have one thread, so their reports never vary.
#include <glob.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

enum { N = 64, FAR = 1 << 15, WRAPS = 1 << 22 };

__device__ int totals[N];

__global__ void scale(int *a, int n) {
    if (threadIdx.x < n) a[threadIdx.x] *= 3;
}

__global__ void large(int *out, const int *a, const int *at, int step) {
    int sum = 0;
#pragma unroll
    for (int j = 0; j < 3 * N / 4; j++) sum = sum * 3 + a[at[j * step]];
    *out = sum;
}

__global__ void huge(int *out, const int *a, const int *at, int step) {
    int sum = 0;
#pragma unroll
    for (int j = 0; j < N; j++) sum = sum * 3 + a[at[j * step]];
    *out = sum;
}

// Each address depends on all before it, which costs the prover many steps.
__global__ void tangled(int *out, const int *a, int n) {
    int sum = 0, at = threadIdx.x;
#pragma unroll
    for (int j = 0; j < N; j++) sum = sum * 3 + a[at = min(at + (sum & 1), n - 1)];
    *out = sum;
}

namespace cub {
__global__ void polls(volatile int *flag) {
    while (*flag) {}
}
} // namespace cub

__global__ void strided(int *out, const int *a, int step) {
    int sum = 0;
#pragma unroll
    for (int j = 0; j < 2 * N; j++) sum = sum * 3 + a[j * step];
    *out = sum;
}

template <int COPY> __global__ void one_array(int *out, const int *at) {
    __shared__ int tile[N];
    tile[at[0]] = 1;
    __syncthreads();
    *out = tile[threadIdx.x];
}

__global__ void dynamic_array(int *out, const int *at) {
    extern __shared__ int pool[];
    pool[threadIdx.x] = 1;
    __syncthreads();
    *out = pool[at[0]];
}

__global__ void both_arrays(int *out, const int *at) {
    __shared__ int tile[N];
    extern __shared__ int pool[];
    pool[threadIdx.x] = tile[at[0]] = 1;
    __syncthreads();
    *out = pool[threadIdx.x] + tile[threadIdx.x];
}

__global__ void two_arrays(int *out, const int *at) {
    __shared__ int first[N], second[N];
    second[threadIdx.x] = first[at[0]] = 1;
    __syncthreads();
    *out = first[threadIdx.x] + second[threadIdx.x];
}

__global__ void variable(const int *at) { atomicMax(&totals[at[0] + threadIdx.x], 1); }

__global__ void chosen(int *a, int *b, const int *at) { (at[1] ? a : b)[at[0]] = 1; }

__global__ void or_null(int *out, const int *a, const int *b, const int *at) {
    const int *chosen = at[1] ? a : b, *element = at[0] >= 0 ? chosen + at[0] * (long)at[2] : nullptr;
    asm volatile("ld.global.u32 %0, [%1];" : "=r"(*out) : "l"(element));
}

__global__ void row_sum(int *out, const int *a, const int *at) {
    int sum = 0;
    for (int j = at[0]; j < at[1]; j++) sum += a[j];
    *out = sum;
}

__global__ void loaded(int *const *rows, const int *at) { rows[at[1]][at[0]] = 1; }

// As CUTLASS's iterators do: with no cvta, and by strides in bytes.
__global__ void walked(int *out, const char *a, long forth, long back) {
    for (int i = 0; i < 2; i++, a += forth - back) asm volatile("ld.global.u32 %0, [%1];" : "=r"(out[i]) : "l"(a));
}

// ptxas moves this read behind the test.
__global__ void sunk(int *out, const int *__restrict__ a, int index, int n) {
    int value = a[index];
    out[threadIdx.x] = 1;
    __syncthreads();
    for (int k = 0; k < n; k++) out[k] += value;
}

// ptxas drops the last read, since its result is not used.
__global__ void dropped(int *out, const int *at) {
    extern __shared__ int pool[];
    pool[at[0]] = 1;
    __syncthreads();
    *out = pool[at[1]];
    asm volatile("{ .reg .b32 unused; ld.shared.b32 unused, [%0+16]; }" ::"r"((unsigned)__cvta_generic_to_shared(pool)));
}

static int *array_of(int first) {
    int values[N] = {first}, *array;
    cudaMalloc(&array, sizeof values);
    cudaMemcpy(array, values, sizeof values, cudaMemcpyHostToDevice);
    return array;
}

static size_t cache_entries() {
    glob_t found = {};
    glob((std::string(getenv("XDG_CACHE_HOME")) + "/gpusan/*/*").c_str(), 0, nullptr, &found);
    return found.gl_pathc;
}

int main(int, char **arguments) {
    std::string scenario = arguments[1];
    int *out = array_of(0), *a = array_of(0), *beyond = array_of(N);
    if (scenario == "proved" || scenario == "late" || scenario == "waiter")
        for (int n : {1, 7, 64, 33}) scale<<<1, 2 * N>>>(a, n);
    if (scenario == "late") scale<<<1, 2 * N>>>(a, N + 1);
    if (scenario == "waiter") cudaLaunchHostFunc(0, [](void *) {}, nullptr);
    if (scenario == "large" || scenario == "hot") large<<<1, 1>>>(out, a, beyond, 1);
    if (scenario == "hot") {
        for (size_t before = cache_entries(), left = 10, tries = 0; left && tries < 3000; tries++) {
            large<<<1, 1>>>(out, a, a, 1);
            cudaDeviceSynchronize();
            usleep(20000);
            left -= cache_entries() > before;
        }
        large<<<1, 1>>>(out, a, beyond, 1);
    }
    for (int i = 0; scenario == "huge" && i < 20; i++) {
        huge<<<1, 1>>>(out, a, a, 0);
        usleep(20000);
    }
    if (scenario == "huge_behind_waiter") {
        cudaFuncAttributes attributes;
        cudaFuncGetAttributes(&attributes, huge);
        cudaLaunchHostFunc(0, [](void *) { usleep(100000); }, nullptr);
        huge<<<1, 1>>>(out, a, beyond, 1);
    }
    if (scenario == "dropped")
        for (int bytes : {20, 16}) dropped<<<1, 1, bytes>>>(out, a);
    if (scenario == "partial" || scenario == "wider")
        for (int *at : {a, beyond}) large<<<1, 1>>>(out, a, at, 1);
    if (scenario == "wider") large<<<1, 1>>>(out, a, array_of(0), 2);
    if (scenario == "tangled" || scenario == "tangled_twice") tangled<<<1, 1>>>(out, a, N);
    if (scenario == "tangled_twice") tangled<<<1, 1>>>(out, a, N);
    if (scenario == "wide") {
        chosen<<<N, N>>>(out, out, a);
        row_sum<<<N, N>>>(out, a, a);
    }
    if (scenario == "brief") {
        variable<<<1, 1>>>(a);
        two_arrays<<<1, 1>>>(out, a);
        for (int i = 0; i < 10; i++) chosen<<<1, 1>>>(out, a, array_of(0));
    }
    if (scenario == "library") {
        cudaFuncAttributes attributes;
        cudaFuncGetAttributes(&attributes, scale);
        cub::polls<<<1, 1>>>(a);
        scale<<<1, N>>>(a, N);
    }
    if (scenario == "warm") large<<<1, 1>>>(out, a, beyond, 1);
    if (scenario == "graph") {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        large<<<1, 1, 0, stream>>>(out, a, beyond, 1);
        strided<<<1, 1, 0, stream>>>(out, a, 1);
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&executable, graph, 0);
        for (int i = 0; i < 3; i++) {
            cudaGraphLaunch(executable, stream);
            cudaDeviceSynchronize();
        }
    }
    if (scenario == "faults") {
        one_array<0><<<1, 1, 1024>>>(out, beyond);
        one_array<1><<<1, 1>>>(out, array_of(-1));
        one_array<2><<<1, 1>>>(out, array_of(FAR));
        one_array<3><<<1, 1>>>(out, array_of(WRAPS));
        dynamic_array<<<1, 1, 16>>>(out, array_of(-2));
        both_arrays<<<1, 1, 16>>>(out, beyond);
        two_arrays<<<1, 1>>>(out, beyond);
        variable<<<1, 1>>>(beyond);
        chosen<<<1, 1>>>(out, a, beyond);
        or_null<<<1, 1>>>(out, a, a, array_of(-1));
        int **rows = (int **)array_of(0);
        cudaMemcpy(rows, &a, sizeof a, cudaMemcpyHostToDevice);
        loaded<<<1, 1>>>(rows, beyond);
        walked<<<1, 1>>>(out, (char *)a, FAR * sizeof(int) + 8, 8);
        walked<<<1, 1>>>(out, (char *)a, (long)out, (long)a); // no error: it leads to `out`
        sunk<<<1, 1>>>(out, a, N, 0);
    }
    return cudaDeviceSynchronize();
}
