// Does one thing COUNT times, for growth.py to time from outside: growth NAME COUNT. Without arguments, lists the names.
// Those that start with "bad_" make errors on purpose. They land in padding, so the program also runs without a checker.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call) do { if (int e = (call)) { fprintf(stderr, "line %d: error %d\n", __LINE__, e); exit(1); } } while (0)

static int *cells;
static cudaStream_t stream;

// The index is loaded, so that no launch can be proved.
__global__ void bump(int *cells, int offset) { cells[cells[0] + offset] += 1; }

static int *zeros() {
    int *made;
    CHECK(cudaMalloc(&made, 8 * sizeof(int)));
    CHECK(cudaMemset(made, 0, 8 * sizeof(int)));
    return made;
}

static void launches(int count) {
    for (int k = 0; k < count; k++) bump<<<1, 1, 0, stream>>>(cells, 1 + k % 7);
}

static void streams(int count) {
    std::vector<cudaStream_t> all(count);
    for (cudaStream_t &s : all) CHECK(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking));
    for (cudaStream_t s : all) {
        int *scratch;
        CHECK(cudaMallocAsync(&scratch, 32, s));
        CHECK(cudaMemsetAsync(scratch, 0, 32, s));
        bump<<<1, 1, 0, s>>>(scratch, 1);
        CHECK(cudaFreeAsync(scratch, s));
    }
    for (cudaStream_t s : all) CHECK(cudaStreamSynchronize(s));
    for (cudaStream_t s : all) CHECK(cudaStreamDestroy(s));
}

static void events(int count) {
    cudaStream_t both[2] = {stream};
    CHECK(cudaStreamCreateWithFlags(&both[1], cudaStreamNonBlocking));
    std::vector<cudaEvent_t> all(count);
    for (int k = 0; k < count; k++) {
        CHECK(cudaEventCreate(&all[k]));
        bump<<<1, 1, 0, both[k % 2]>>>(cells, 1);
        CHECK(cudaEventRecord(all[k], both[k % 2]));
        CHECK(cudaStreamWaitEvent(both[1 - k % 2], all[k]));
    }
    for (cudaEvent_t event : all) CHECK(cudaEventSynchronize(event));
    for (cudaEvent_t event : all) CHECK(cudaEventDestroy(event));
}

static void threads(int count) {
    for (int k = 0; k < count; k++) std::thread([] { bump<<<1, 1, 0, cudaStreamPerThread>>>(cells, 1); CHECK(cudaStreamSynchronize(cudaStreamPerThread)); }).join();
}

static void copies(int count) {
    std::vector<int *> all(count);
    for (int *&object : all) object = zeros();
    for (int k = 1; k < count; k++) CHECK(cudaMemcpyAsync(all[k], all[k - 1], 32, cudaMemcpyDeviceToDevice, stream));
    for (int *object : all) CHECK(cudaFree(object));
}

static cudaGraphExec_t capture(int *object, int nodes) {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int k = 0; k < nodes; k++) bump<<<1, 1, 0, stream>>>(object, 1 + k % 7);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&runnable, graph));
    CHECK(cudaGraphDestroy(graph));
    return runnable;
}

static void graphs(int count) {
    std::vector<std::pair<int *, cudaGraphExec_t>> all(count);
    for (auto &[object, runnable] : all) runnable = capture(object = zeros(), 1);
    CHECK(cudaDeviceSynchronize());
    for (auto &[object, runnable] : all) {
        CHECK(cudaGraphLaunch(runnable, stream));
        CHECK(cudaFree(object));
        CHECK(cudaGraphExecDestroy(runnable));
    }
}

static void nodes(int count) {
    cudaGraphExec_t runnable = capture(cells, count);
    for (int k = 0; k < 3; k++) {
        CHECK(cudaGraphLaunch(runnable, stream));
        CHECK(cudaFree(zeros()));
    }
}

// Each module has one kernel of its own name, which writes cells[index].
static void run_modules(int count, int index) {
    std::vector<CUmodule> all(count);
    for (int k = 0; k < count; k++) {
        std::string name = "kernel" + std::to_string(k);
        std::string ptx = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry " + name +
                          "(.param .u64 cells) {\n.reg .b64 %a;\nld.param.u64 %a, [cells];\ncvta.to.global.u64 %a, %a;\n"
                          "st.global.u32 [%a+" + std::to_string(4 * index) + "], 1;\nret;\n}\n";
        CUfunction kernel;
        void *arguments[] = {&cells};
        CHECK(cuModuleLoadData(&all[k], ptx.c_str()));
        CHECK(cuModuleGetFunction(&kernel, all[k], name.c_str()));
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
    }
    CHECK(cudaDeviceSynchronize());
    for (CUmodule module : all) CHECK(cuModuleUnload(module));
}

static void modules(int count) { run_modules(count, 1); }
static void bad_kernels(int count) { run_modules(count, 8); }

static void bad_launches(int count) {
    for (int k = 0; k < count; k++) bump<<<1, 1, 0, stream>>>(cells, 8);
}

static void bad_frees(int count) {
    for (int k = 0; k < count; k++) cudaFree(cells + 1);
    cudaGetLastError();
}

static void bad_leaks(int count) {
    for (int k = 0; k < count; k++) zeros();
}

#define WORKLOAD(name, usual_count) {#name, usual_count, name}

int main(int argc, char **argv) {
    const struct { const char *name; int usual_count; void (*run)(int); } all[] = {
        WORKLOAD(launches, 10000), WORKLOAD(streams, 300),        WORKLOAD(events, 3000),    WORKLOAD(threads, 300),
        WORKLOAD(copies, 3000),    WORKLOAD(graphs, 300),         WORKLOAD(nodes, 1000),     WORKLOAD(modules, 30),
        WORKLOAD(bad_kernels, 30), WORKLOAD(bad_launches, 10000), WORKLOAD(bad_frees, 3000), WORKLOAD(bad_leaks, 3000),
    };
    for (auto &w : all) {
        if (argc != 3) {
            printf("%s %d\n", w.name, w.usual_count);
        } else if (!strcmp(argv[1], w.name)) {
            cells = zeros();
            CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
            CHECK(cudaDeviceSynchronize());
            w.run(atoi(argv[2]));
            CHECK(cudaDeviceSynchronize());
            CHECK(cudaFree(cells));
            return 0;
        }
    }
    return argc == 3;
}
