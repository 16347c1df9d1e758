// Times one allocation and one free of each kind of memory, among COUNT live objects: allocations COUNT [KIND...]
// Prints "NAME SECONDS CHECKSUM" a workload. The times should not grow with COUNT more than a plain run's do.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#define CHECK(call) do { if (cudaError_t e = (call)) { fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorName(e)); exit(1); } } while (0)

static cudaStream_t stream;

struct Kind {
    const char *name;
    cudaError_t (*allocate)(void **, size_t);
    cudaError_t (*release)(void *);
    size_t most_bytes;
};

static double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

__global__ void set_first(int *data) { *data = 1; }

template <class Step> static void measure(const char *name, const char *phase, std::vector<void *> &objects, Step step) {
    CHECK(cudaDeviceSynchronize());
    double start = now();
    for (void *&object : objects) step(object);
    CHECK(cudaDeviceSynchronize());
    printf("%s_%s %.9f 0\n", name, phase, (now() - start) / objects.size());
}

static void run(const Kind &kind, size_t count) {
    std::mt19937 random;
    std::vector<void *> objects(count);
    auto allocate = [&](void *&object) { CHECK(kind.allocate(&object, 4 + random() % kind.most_bytes)); };
    measure(kind.name, "allocate", objects, allocate);
    std::shuffle(objects.begin(), objects.end(), random);
    measure(kind.name, "replace", objects, [&](void *&object) {
        CHECK(kind.release(object));
        allocate(object);
        set_first<<<1, 1, 0, stream>>>((int *)objects[0]);
    });
    measure(kind.name, "free", objects, [&](void *&object) { CHECK(kind.release(object)); });
}

int main(int argc, char **argv) {
    const Kind all[] = {
        {"small", cudaMalloc, cudaFree, 2 << 10},
        {"middle", cudaMalloc, cudaFree, 128 << 10},
        {"managed", [](void **p, size_t bytes) { return cudaMallocManaged(p, bytes); }, cudaFree, 2 << 10},
        {"pinned", cudaMallocHost, cudaFreeHost, 2 << 10},
        {"ordered", [](void **p, size_t bytes) { return cudaMallocAsync(p, bytes, stream); },
         [](void *p) { return cudaFreeAsync(p, stream); }, 2 << 10},
    };
    int *first;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMalloc(&first, sizeof *first));
    set_first<<<1, 1, 0, stream>>>(first);
    for (const Kind &kind : all)
        if (argc < 3 || std::any_of(argv + 2, argv + argc, [&](char *a) { return !strcmp(a, kind.name); }))
            run(kind, argc > 1 ? atoi(argv[1]) : 10000);
}
