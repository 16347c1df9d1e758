// Kernels that read pointers from memory, each on every kind of memory. Prints "NAME SECONDS CHECKSUM" a workload:
// pointers [NAME...], with names such as rows_managed. Run a kind alone to keep the others' objects out of its lookups.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#define CHECK(call) do { if (cudaError_t e = (call)) { fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorName(e)); exit(1); } } while (0)

static const int THREADS = 1 << 19, BLOCKS = THREADS / 256;
static float *out;
static std::string kind;

static double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }
static unsigned mixed(unsigned long k) { return k * 0x9E3779B97F4A7C15UL >> 33; }

template <class T> static T *allocate(size_t count) {
    T *device;
    if (kind == "managed") CHECK(cudaMallocManaged(&device, count * sizeof(T)));
    else if (kind == "async") CHECK(cudaMallocAsync(&device, count * sizeof(T), 0));
    else CHECK(cudaMalloc(&device, count * sizeof(T)));
    return device;
}

template <class T> static T *fill(T *device, const std::vector<T> &host) {
    CHECK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyDefault));
    return device;
}

template <class T> static T *upload(const std::vector<T> &host) { return fill(allocate<T>(host.size()), host); }

static float *values(size_t n) {
    std::vector<float> host(n);
    for (size_t i = 0; i < n; i++) host[i] = mixed(i) % 16;
    return upload(host);
}

template <class Step> static void measure(const char *name, Step step) {
    const int steps = 10;
    for (int k = 0; k < 3; k++) step();
    CHECK(cudaDeviceSynchronize());
    double start = now();
    for (int k = 0; k < steps; k++) step();
    CHECK(cudaDeviceSynchronize());
    double seconds = (now() - start) / steps;
    std::vector<unsigned> host(THREADS);
    CHECK(cudaMemcpy(host.data(), out, THREADS * sizeof(float), cudaMemcpyDeviceToHost));
    unsigned sum = 0;
    for (unsigned bits : host) sum = mixed(sum + 1UL + bits);
    printf("%s %.9f %08x\n", name, seconds, sum);
}

__device__ int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void add_rows(float *const *row, float *out, int n) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += row[k & 63][threadIdx.x];
    out[global_id()] = sum;
}

static void run_rows(const char *name) {
    std::vector<float *> rows(64);
    for (float *&row : rows) row = values(256);
    float **all = upload(rows);
    measure(name, [&] { add_rows<<<BLOCKS, 256>>>(all, out, 512); });
}

// The stores may change the pointers, so these are read again at each trip.
__global__ void smooth(float **to, float **from, float *out, int rows, int columns) {
    int r = blockIdx.x % (rows - 2) + 1;
    for (int c = threadIdx.x + 1; c + 1 < columns; c += blockDim.x)
        to[r][c] = from[r - 1][c] + from[r + 1][c] + from[r][c - 1] + from[r][c + 1];
    out[global_id()] = to[r][threadIdx.x + 1];
}

static float **matrix_rows(int rows, int columns) {
    float *matrix = values(rows * columns);
    std::vector<float *> starts(rows);
    for (int r = 0; r < rows; r++) starts[r] = matrix + r * columns;
    return upload(starts);
}

static void run_stencil(const char *name) {
    float **to = matrix_rows(130, 8192), **from = matrix_rows(130, 8192);
    measure(name, [&] { smooth<<<BLOCKS, 256>>>(to, from, out, 130, 8192); });
}

struct Series { float *x, *y; int length; };

__global__ void correlate(const Series *all, float *out, int count) {
    float sum = 0;
    for (int k = 0; k < count; k++)
        if (threadIdx.x < all[k].length) sum += all[k].x[threadIdx.x] * all[k].y[threadIdx.x];
    out[global_id()] = sum;
}

static void run_structs(const char *name) {
    std::vector<Series> series(100);
    for (Series &one : series) one = {values(256), values(256), 256};
    Series *all = upload(series);
    measure(name, [&] { correlate<<<BLOCKS, 256>>>(all, out, 100); });
}

struct Link { Link *next; float value; };

__global__ void add_list(Link *const *heads, float *out, int count) {
    float sum = 0;
    for (const Link *at = heads[global_id() % count]; at; at = at->next) sum += at->value;
    out[global_id()] = sum;
}

static void time_lists(const char *name, std::vector<Link *> links, int count, Link *pool) {
    std::vector<Link> host(links.size());
    for (size_t i = 0; i < links.size(); i++) {
        host[i] = {i + count < links.size() ? links[i + count] : nullptr, float(mixed(i) % 16)};
        if (!pool) fill(links[i], {host[i]});
    }
    if (pool) fill(pool, host);
    links.resize(count);
    Link **heads = upload(links);
    measure(name, [&] { add_list<<<BLOCKS, 256>>>(heads, out, count); });
}

static void run_list(const char *name) {
    std::vector<Link *> links(4 * 200);
    for (Link *&link : links) link = allocate<Link>(1);
    time_lists(name, links, 4, nullptr);
}

static void run_pooled_list(const char *name) {
    std::vector<Link *> links(2048 * 100);
    Link *pool = allocate<Link>(links.size());
    for (size_t i = 0; i < links.size(); i++) links[i] = pool + i;
    time_lists(name, links, 2048, pool);
}

struct Shape { __device__ virtual bool hit(float x, float *nearest) const = 0; };

struct Sphere : Shape {
    float centre, radius;
    __device__ Sphere(float centre) : centre(centre), radius(3) {}
    __device__ bool hit(float x, float *nearest) const {
        float d = fabsf(x - centre);
        return d < radius && d < *nearest ? *nearest = d, true : false;
    }
};

struct Scene : Shape {
    Shape **shapes;
    int count;
    __device__ Scene(Shape **shapes, int count) : shapes(shapes), count(count) {}
    __device__ bool hit(float x, float *nearest) const {
        bool any = false;
        for (int k = 0; k < count; k++) any |= shapes[k]->hit(x, nearest);
        return any;
    }
};

__global__ void make_scene(Shape **all, int count) {
    for (int k = 1; k <= count; k++) all[k] = new Sphere(k);
    all[0] = new Scene(all + 1, count);
}

__global__ void trace(Shape **all, float *out) {
    float nearest = 100;
    all[0]->hit(global_id() % 1000 / 8.f, &nearest);
    out[global_id()] = nearest;
}

static void run_scene(const char *name) {
    Shape **all = allocate<Shape *>(101);
    make_scene<<<1, 1>>>(all, 100);
    measure(name, [&] { trace<<<BLOCKS, 256>>>(all, out); });
}

int main(int argc, char **argv) {
    const struct { const char *name; void (*run)(const char *); } all[] = {
        {"rows", run_rows}, {"stencil", run_stencil},         {"structs", run_structs},
        {"list", run_list}, {"pooled_list", run_pooled_list}, {"scene", run_scene},
    };
    CHECK(cudaMalloc(&out, THREADS * sizeof(float)));
    for (const char *each : {"device", "managed", "async"})
        for (auto &w : all) {
            kind = each;
            std::string name = w.name + ("_" + kind);
            if (argc == 1 || std::any_of(argv + 1, argv + argc, [&](char *a) { return name == a; })) w.run(name.c_str());
        }
}
