// Launches that repeat. The prover cannot follow these kernels' indices, so only a clean launch can clear another.
//   repeats SCENARIO  runs the function of that name
#include <cstdio>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>

#define KERNEL extern "C" __global__ void

// With a twist of 0, that is the thread's number.
__device__ unsigned index_by(unsigned twist) { return threadIdx.x ^ __brev(twist); }

KERNEL fill(unsigned twist, float value, float *a) { a[index_by(twist)] = value; }

KERNEL gather(unsigned twist, const int *where, float *a) { a[where[index_by(twist)]] = 1; }

KERNEL masked(unsigned twist, const int *mask, float *a) {
    if (mask[0]) a[index_by(twist)] = 1;
}

KERNEL shift_if_asked(unsigned twist, const int *shift, float *a) { a[index_by(twist) + (shift ? *shift : 0)] = 1; }

KERNEL trapping(unsigned twist, const int *mask, float *a) {
    if (mask[0]) __trap();
    a[index_by(twist)] = 1;
}

// As in a batch norm. Both divisions call one routine: a pointer that is one of two waits in a register during the first
// call, and loaded numbers in the same register during the second.
KERNEL divide_twice(unsigned twist, const float *first, const float *second, int stride, float *a) {
    float mean, scale;
    if (stride) {
        mean = first[blockIdx.x * stride];
        scale = second[blockIdx.x];
    } else {
        mean = second[threadIdx.x];
        scale = 1 / sqrtf(first[blockIdx.x] + 1);
    }
    __syncthreads();
    float4 rows[5];
    for (int i = 0; i < 5; i++) rows[i] = ((const float4 *)a)[i];
    __syncthreads();
    float factor = 1 / (mean + 1), sum = scale;
    for (float4 row : rows) sum += (row.x + factor) * (row.y + factor) * (row.z + factor) * (row.w + factor);
    a[index_by(twist)] = sum;
}

// Its reach depends on where its objects lie.
KERNEL distant(unsigned twist, float *a, float *b) { b[0] = a[index_by(twist) + (a > b)]; }

struct Tensors {
    float *data[8];
    int count[8];
    float value[8];
    unsigned char of_block[16];
};

KERNEL fill_each(Tensors all) {
    int own = all.of_block[blockIdx.x];
    if (threadIdx.x < all.count[own]) all.data[own][threadIdx.x] = all.value[own];
}

const unsigned TWIST = 0;
const int THREADS = 16, REPEATS = 10;

template <class T = float> static T *zeros(int count = THREADS) {
    T *device;
    cudaMalloc(&device, count * sizeof(T));
    cudaMemset(device, 0, count * sizeof(T));
    return device;
}

static void fill_often(float *a, cudaStream_t stream = 0) {
    for (int i = 0; i < REPEATS; i++) {
        fill<<<1, THREADS, 0, stream>>>(TWIST, i, a);
        if (stream) cudaStreamSynchronize(stream);
        else cudaDeviceSynchronize();
    }
}

static cudaStream_t new_stream() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    return stream;
}

static void alike() { fill_often(zeros()); }

static void in_a_stream() { fill_often(zeros(), new_stream()); }

static void moved() {
    fill_often(zeros());
    fill_often(zeros());
}

static void divided() {
    float *first = zeros(), *second = zeros(), *a = zeros(2 * THREADS);
    for (int i = 0; i < REPEATS; i++) {
        divide_twice<<<1, THREADS>>>(TWIST, first, second, 0, a);
        cudaDeviceSynchronize();
        zeros();
    }
    divide_twice<<<1, THREADS>>>(TWIST, first, zeros(THREADS - 1), 0, a);
}

// In the next six, the last launch differs from the clean ones in one respect.
static void changed() {
    float *a = zeros();
    fill_often(a);
    fill<<<1, THREADS + 1>>>(TWIST, 1, a);
    cudaDeviceSynchronize();
}

static void twisted() {
    float *a = zeros();
    fill_often(a);
    fill<<<1, THREADS>>>(1 << 27, 1, a);
}

static void shifted() {
    float *a = zeros();
    fill_often(a);
    fill<<<1, THREADS>>>(TWIST, 1, a + 1);
}

static void smaller() {
    fill_often(zeros());
    fill<<<1, THREADS>>>(TWIST, 1, zeros(THREADS - 1));
}

static void freed() {
    float *a = zeros();
    fill_often(a);
    cudaFree(a);
    fill<<<1, THREADS>>>(TWIST, 1, a);
}

static void compared() {
    float *a = zeros(), *b = zeros();
    for (int i = 0; i < REPEATS; i++) {
        distant<<<1, THREADS>>>(TWIST, a < b ? a : b, a < b ? b : a);
        cudaDeviceSynchronize();
    }
    distant<<<1, THREADS>>>(TWIST, a < b ? b : a, a < b ? a : b);
}

static void faulty() { fill_often(zeros(THREADS - 1)); }

// The second launch fails at a site that has not yet been allowed to report again.
static void silent() {
    float *a = zeros(THREADS - 1);
    fill<<<1, THREADS + 1>>>(TWIST, 1, a);
    fill_often(a);
}

static void loaded() {
    int *where = zeros<int>(), far = THREADS;
    float *a = zeros(), *b = zeros(THREADS - 1);
    for (int i = 0; i < REPEATS; i++) {
        if (i == REPEATS - 1) cudaMemcpy(where, &far, sizeof far, cudaMemcpyHostToDevice);
        gather<<<1, THREADS>>>(TWIST, where, a);
        masked<<<1, THREADS>>>(TWIST, where, b);
        cudaDeviceSynchronize();
    }
}

// The last launch has a bad index, too few indices, or a pointer that may be biased.
static void gather_often(int last_index, int last_count, int shift) {
    int *where = zeros<int>(), *last = zeros<int>(last_count);
    float *a = zeros(), *b = zeros();
    cudaMemcpy(last, &last_index, sizeof last_index, cudaMemcpyHostToDevice);
    for (int i = 0; i < REPEATS; i++) {
        gather<<<1, THREADS>>>(TWIST, where, a);
        cudaDeviceSynchronize();
    }
    int distance = b - a - shift;
    if (shift) cudaMemcpy(last, &distance, sizeof distance, cudaMemcpyHostToDevice);
    gather<<<1, THREADS>>>(TWIST, last, a + shift);
}

static void bad_index() { gather_often(THREADS, THREADS, 0); }

static void few_indices() { gather_often(0, THREADS - 1, 0); }

static void jump_from_view() { gather_often(0, THREADS, 1); }

// Only the last launch has a shift.
static void optional() {
    int *shift = zeros<int>(), one = 1;
    float *a = zeros();
    cudaMemcpy(shift, &one, sizeof one, cudaMemcpyHostToDevice);
    for (int i = 0; i <= REPEATS; i++) {
        shift_if_asked<<<1, THREADS>>>(TWIST, i < REPEATS ? nullptr : shift, a);
        cudaDeviceSynchronize();
    }
}

// Two blocks take entries 1 and 2. Entry 3 is too short, and the rest is other junk at each launch.
template <class Change> static void fill_tables(Change change) {
    float *a = zeros(), *b = zeros(), *c = zeros(THREADS - 1);
    for (int i = 0; i <= REPEATS; i++) {
        Tensors all;
        int blocks = 2;
        memset(&all, i + 1, sizeof all);
        all.data[1] = a, all.data[2] = b, all.data[3] = c;
        all.count[1] = all.count[2] = all.count[3] = THREADS;
        all.of_block[0] = 2, all.of_block[1] = 1, all.of_block[2] = 3;
        if (i == REPEATS) change(all, blocks);
        fill_each<<<blocks, 2 * THREADS>>>(all);
        cudaDeviceSynchronize();
    }
}

static void table_count() { fill_tables([](Tensors &all, int &) { all.count[2]++; }); }

static void table_freed() { fill_tables([](Tensors &all, int &) { cudaFree(all.data[2]); }); }

static void table_grid() { fill_tables([](Tensors &, int &blocks) { blocks++; }); }

static void table_order() { fill_tables([](Tensors &all, int &) { all.of_block[1] = 3; }); }

static void may_trap() {
    int *mask = zeros<int>();
    float *a = zeros();
    for (int i = 0; i < REPEATS; i++) {
        trapping<<<1, THREADS>>>(TWIST, mask, a);
        cudaDeviceSynchronize();
    }
}

// The reset comes while an event is pending, and the new context knows nothing of the old one's launches.
static void reset() {
    cudaStream_t stream = new_stream();
    float *a = zeros();
    fill<<<1, THREADS, 0, stream>>>(TWIST, 1, a);
    cudaDeviceReset();
    alike();
}

#define DRIVER(name) ((decltype(&name))dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

static void load_and_launch(float *a, int offset, int times, cudaStream_t stream) {
    char ptx[512];
    snprintf(ptx, sizeof ptx,
             ".version 7.0\n.target sm_75\n.address_size 64\n.entry k(.param .u32 twist, .param .u64 a) {\n"
             ".reg .b32 i; .reg .b64 p; ld.param.u32 i, [twist]; brev.b32 i, i; ld.param.u64 p, [a];\n"
             "mad.wide.u32 p, i, 4, p; st.global.u32 [p+%d], i; ret; }",
             offset);
    CUmodule module;
    CUfunction function;
    unsigned twist = TWIST;
    void *arguments[] = {&twist, &a};
    DRIVER(cuModuleLoadData)(&module, ptx);
    DRIVER(cuModuleGetFunction)(&function, module, "k");
    for (int i = 0; i < times; i++) {
        DRIVER(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr);
        cudaStreamSynchronize(stream);
    }
    DRIVER(cuModuleUnload)(module);
}

// The first module goes while an event is pending. The last has a kernel of the same name that goes too far.
static void unloaded() {
    cudaStream_t stream = new_stream();
    float *a = zeros();
    load_and_launch(a, 0, 1, stream);
    load_and_launch(a, 0, REPEATS, stream);
    load_and_launch(a, THREADS * sizeof(float), 1, stream);
}

static void *pooled(cudaStream_t stream) {
    void *block;
    cudaMallocAsync(&block, THREADS * sizeof(float), stream);
    return block;
}

// A launch that is known to be clean still races with a free in another stream.
static void racing() {
    cudaStream_t own = new_stream(), other = new_stream();
    float *a = (float *)pooled(own);
    fill_often(a, own);
    fill<<<1, THREADS, 0, other>>>(TWIST, 1, a);
    cudaFreeAsync(a, own);
}

static void replay(float *a, bool frees, int times = REPEATS) {
    cudaStream_t stream = new_stream();
    cudaGraph_t captured;
    cudaGraphExec_t runnable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    fill<<<1, THREADS, 0, stream>>>(TWIST, 2, a);
    cudaStreamEndCapture(stream, &captured);
    cudaGraphInstantiate(&runnable, captured, 0);
    for (int i = 0; i < times; i++) {
        if (frees && i == times - 1) cudaFree(a);
        cudaGraphLaunch(runnable, stream);
        cudaStreamSynchronize(stream);
    }
}

static void graph() { replay(zeros(), false); }

static void graph_freed() { replay(zeros(), true); }

static void graph_faulty() { replay(zeros(THREADS - 1), false); }

static void graph_reset() {
    replay(zeros(), false, 2);
    cudaDeviceReset();
    graph();
}

// Far more kinds of launch than are remembered, twice over. The last is too wide.
static void many() {
    const int KINDS = 5000;
    float *a = zeros(KINDS);
    for (int i = 0; i <= 2 * KINDS; i++) {
        fill<<<1, 1>>>(TWIST, 1, a + (i < 2 * KINDS ? i % KINDS : KINDS));
        if (i % 100 == 0) cudaDeviceSynchronize();
    }
}

int main(int, char **arguments) {
#define SCENARIO(name) {#name, name}
    const struct {
        const char *name;
        void (*run)();
    } scenarios[] = {SCENARIO(alike),       SCENARIO(in_a_stream),  SCENARIO(moved),       SCENARIO(changed),
                     SCENARIO(twisted),     SCENARIO(shifted),      SCENARIO(smaller),     SCENARIO(freed),
                     SCENARIO(compared),    SCENARIO(faulty),       SCENARIO(silent),      SCENARIO(loaded),
                     SCENARIO(may_trap),    SCENARIO(reset),        SCENARIO(racing),      SCENARIO(graph),
                     SCENARIO(graph_freed), SCENARIO(graph_faulty), SCENARIO(graph_reset), SCENARIO(many),
                     SCENARIO(bad_index),   SCENARIO(few_indices),  SCENARIO(optional),    SCENARIO(jump_from_view),
                     SCENARIO(unloaded),    SCENARIO(table_count),  SCENARIO(table_freed), SCENARIO(table_grid),
                     SCENARIO(table_order), SCENARIO(divided)};
    for (const auto &scenario : scenarios)
        if (strcmp(arguments[1], scenario.name) == 0) {
            scenario.run();
            return cudaDeviceSynchronize();
        }
    return 2;
}
