// Kernels whose accesses depend on memory, or on arithmetic that intervals cannot follow.
//   cc -O1 -g irregular.c -lOpenCL -o irregular
//   ./irregular [SCALE [NAME...]]   SCALE multiplies the size of every launch
// Prints "NAME SECONDS CHECKSUM" for each workload, without the build and two warm-up launches. The seconds are those of
// the processor if the environment has CPU_TIME, which is steadier for a CPU's driver on a busy machine.
#include "../../tests/cases/opencl/case.h"
#include <time.h>

// `sizes` holds the number of items, WIDTH, the height, and 3. `starts` has rows of 0 to 31 entries, `columns` has
// numbers below the number of items, and `in` has any numbers. `rows` points to SVM blocks, and `links` to a ring.
#define KERNEL(name, ...)                                                                                              \
    {#name, "typedef struct node { global struct node *next; int value; } node;"                                       \
            "typedef struct { global const int *data; int length; } span;"                                             \
            "int element(global const int *m, int row, int column, int w) { return m[row * w + column]; }"            \
            "kernel void " #name "(global int *out, global const int *in, global const int *starts,"                   \
            "global const int *columns, global const int *sizes, global const ulong *rows, global const ulong *links," \
            "int n, int width) { int i = get_global_id(0); " #__VA_ARGS__ "}"}

static const struct { const char *name, *source; } workloads[] = {
    KERNEL(sparse_float,
        float sum = 0;
        for (int j = starts[i]; j < starts[i + 1]; j++) sum += (float)in[j] * (float)in[columns[j]];
        out[i] = as_int(sum);),
    KERNEL(sparse_int,
        int sum = 0, end = starts[i + 1];
        for (int j = starts[i]; j < end; j++) sum += in[j] * in[columns[j]];
        out[i] = sum;),
    KERNEL(ellpack,
        int sum = 0;
        for (int k = 0; k < 8; k++) sum += in[k * n + i] * in[columns[k * n + i]];
        out[i] = sum;),
    KERNEL(segment_sums,
        if (i % 16) return;
        int sum = 0;
        for (int j = starts[i]; j < starts[i + 16]; j++) sum += in[j];
        out[i] = sum;),
    KERNEL(segment_copy,
        if (i % 16) return;
        int first = starts[i], count = starts[i + 16] - first;
        global const int *from = in + first;
        global int *to = out + first;
        while (count--) *to++ = *from++;),
    KERNEL(gather, out[i] = in[columns[i]];),
    KERNEL(scatter, out[columns[i]] = 1;),
    KERNEL(embedding,
        if (i % 8) return;
        int row = columns[i] / 64, length = sizes[1] / 4;
        for (int k = 0; k < length; k++) out[i * 16 + k] = in[row * 64 + k];),
    KERNEL(histogram, atomic_inc(&out[columns[i] % sizes[1]]);),
    KERNEL(local_histogram,
        local int bins[256];
        int id = get_local_id(0);
        for (int b = id; b < 256; b += get_local_size(0)) bins[b] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 4; k++) atomic_inc(&bins[columns[i * 4 + k] % sizes[1]]);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int b = id; b < 256; b += get_local_size(0)) out[get_group_id(0) * 256 + b] = bins[b];),
    KERNEL(stencil,
        int w = sizes[1];
        if (i < w || i >= sizes[0] - w) return;
        out[i] = in[i] + in[i - 1] + in[i + 1] + in[i - w] + in[i + w];),
    KERNEL(convolution,
        int w = sizes[1], h = sizes[2], r = sizes[3], x = i % w, y = i / w, sum = 0;
        for (int dy = -r; dy <= r; dy++)
            for (int dx = -r; dx <= r; dx++)
                sum += in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)] * columns[(dy + r) * (2 * r + 1) + dx + r];
        out[i] = sum;),
    KERNEL(filter,
        int taps = sizes[1], sum = 0;
        for (int k = 0; k < taps; k++) sum += in[i + k] * columns[k];
        out[i] = sum;),
    KERNEL(loaded_offset, int at = i + sizes[3]; out[at] = in[at] * 3 + columns[at];),
    KERNEL(changed_index, int at = i; at += width; at -= 1; out[at] = in[at] * 3 + columns[at];),
    KERNEL(guarded_sum, if (i + width < n) out[15 * n + i + 2 * width - width] = in[i] + columns[i];),
    KERNEL(by_cases,
        switch (width & 3) {
        case 0: out[i] = in[i] + columns[i]; break;
        default: out[i] = in[i] - columns[i];
        }),
    KERNEL(search,
        int low = 0, high = n, key = columns[i] * 8;
        while (low < high) {
            int middle = (low + high) / 2;
            if (starts[middle] < key) low = middle + 1; else high = middle;
        }
        out[i] = low;),
    KERNEL(sort,
        int items[16], count = starts[i + 1] - starts[i] >> 1;
        for (int k = 0; k < count; k++) items[k] = in[starts[i] + k];
        for (int k = 1; k < count; k++) {
            int item = items[k], j = k;
            for (; j > 0 && items[j - 1] > item; j--) items[j] = items[j - 1];
            items[j] = item;
        }
        out[i] = count ? items[count / 2] : 0;),
    KERNEL(tiles,
        local int tile[64];
        int id = get_local_id(0), sum = 0, length = sizes[1];
        for (int first = 0; first < length; first += 64) {
            tile[id] = in[first + id];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int k = 0; k < min(64, length - first); k++) sum += tile[k] ^ i;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[i] = sum;),
    KERNEL(scaled_rows,
        if (i % 64) return;
        global float *values = (global float *)out;
        for (int j = starts[i]; j < starts[i + 64]; j++) values[j] = 0.5f * in[j];),
    KERNEL(accessors,
        int sum = 0, length = sizes[1];
        for (int k = 0; k < length; k++) sum += element(in, i & 63, k, length) * element(columns, i >> 10, k, length);
        out[i] = sum;),
    KERNEL(unrolled,
        int sum = 0, length = sizes[1], k = 0;
        for (; k + 3 < length; k += 4) sum += in[i + k] + in[i + k + 1] + in[i + k + 2] + in[i + k + 3];
        for (; k < length; k++) sum += in[i + k];
        out[i] = sum;),
    KERNEL(until_equal,
        int sum = 0;
        for (int k = columns[i], end = k + width; k != end; ++k) sum = max(sum, in[k]);
        out[i] = sum;),
    KERNEL(padded,
        int sum = 0, r = sizes[1] / 4;
        for (int k = -r; k <= r; k++) if (i + k >= 0 && i + k < n) sum += in[i + k];
        out[i] = sum;),
    KERNEL(do_while,
        int sum = 0, k = columns[i], end = k + width;
        do sum += in[k]; while (++k < end);
        out[i] = sum;),
    KERNEL(bodies,
        float4 force = 0, own = convert_float4(vload4(i, columns));
        for (int k = 0; k < sizes[1] / 4; k++) {
            float4 d = convert_float4(vload4(k, columns)) - own;
            force += d / (dot(d, d) + 1);
        }
        vstore4(as_int4(force), i, out);),
    KERNEL(lookup_table,
        global const uchar *text = (global const uchar *)in + columns[i];
        uint code = 0;
        for (int k = 0; k < 32; k++) code = columns[(code ^ text[k]) & 255] ^ code >> 8;
        out[i] = code;),
    KERNEL(frontier,
        if (in[i] & 3) return;
        for (int j = starts[i]; j < starts[i + 1]; j++) if (in[columns[j]] & 1) out[columns[j]] = 1;),
    KERNEL(compaction, if (in[i] & 1) out[starts[i]] = columns[i];),
    KERNEL(masked, if (in[i] & 1) out[i ^ 1] = columns[i] + 1;),
    KERNEL(batch_offset,
        int first = starts[get_group_id(0)], at = first + get_local_id(0);
        out[i] = in[at] * 3 + columns[at];),
    KERNEL(xor_swap, out[i] = min(in[i], in[i ^ width]) + columns[(i + width) - width];),
    KERNEL(spans,
        span s = {in + columns[i], width};
        int sum = 0;
        for (int k = 0; k < s.length; k++) sum += s.data[k];
        out[i] = sum;),
    KERNEL(svm_rows,
        global const int *row = (global const int *)rows[i % 1024];
        int sum = 0;
        for (int k = 0; k < width; k++) sum += row[k];
        out[i] = sum;),
    KERNEL(svm_matrix,
        global const int *global const *matrix = (global const int *global const *)rows;
        int sum = 0;
        for (int k = 0; k < 16; k++) sum += matrix[(i + k) % 1024][i % width];
        out[i] = sum;),
    KERNEL(svm_list,
        global const node *at = (global const node *)links[i % 1024];
        int sum = 0;
        for (int k = 0; k < 16; k++, at = at->next) sum += at->value;
        out[i] = sum;),
};

enum { ITEMS = 1 << 16, SPREAD = 17, WIDTH = 256, BLOCKS = 1024, LAUNCHES = 20 };

static double now(void) {
    struct timespec t;
    clock_gettime(getenv("CPU_TIME") ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

static int is_wanted(const char *name, int argc, char **argv) {
    for (int i = 2; i < argc; i++)
        if (!strcmp(argv[i], name)) return 1;
    return argc <= 2;
}

int main(int argc, char **argv) {
    int n = ITEMS * (argc > 1 ? atoi(argv[1]) : 1), width = WIDTH, length = n * SPREAD;
    size_t bytes = length * sizeof(int);
    int *host = malloc(bytes);
    REQUIRE(n > 0 && host);
    open_device();
    for (int i = 0; i < length; i++) host[i] = i * 2654435761u >> 20;
    cl_mem in = buffer(bytes, host), out = buffer(bytes, NULL);
    for (int i = 0; i < length; i++) host[i] = (i / 16 + (i * 2654435761u >> 22)) % n;
    cl_mem columns = buffer(bytes, host);
    for (int i = host[0] = 0; i < n; i++) host[i + 1] = host[i] + (i * 2654435761u >> 27);
    cl_mem starts = buffer((n + 1) * sizeof(int), host), sizes = buffer(4 * sizeof(int), (int[]){n, WIDTH, n / WIDTH, 3});

    static void *blocks[2 * BLOCKS];
    int is_shared = has_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    for (int i = 0; is_shared && i < 2 * BLOCKS; i++)
        REQUIRE(blocks[i] = clSVMAlloc(ctx, CL_MEM_READ_WRITE, i < BLOCKS ? WIDTH * sizeof(int) : 16, 0));
    for (int i = 0; is_shared && i < BLOCKS; i++) {
        struct { void *next; long value; } node = {blocks[BLOCKS + (i * 5 + 1) % BLOCKS], i};
        CK(clEnqueueSVMMemcpy(queue, CL_TRUE, blocks[i], host + i, WIDTH * sizeof(int), 0, NULL, NULL));
        CK(clEnqueueSVMMemcpy(queue, CL_TRUE, blocks[BLOCKS + i], &node, sizeof node, 0, NULL, NULL));
    }
    cl_mem rows = buffer(BLOCKS * sizeof(void *), blocks), links = buffer(BLOCKS * sizeof(void *), blocks + BLOCKS);

    for (size_t w = 0; w < sizeof workloads / sizeof *workloads; w++) {
        int needs_svm = !strncmp(workloads[w].name, "svm_", 4);
        if (!is_wanted(workloads[w].name, argc, argv) || (needs_svm && !is_shared)) continue;
        cl_kernel k = kernel(workloads[w].source, workloads[w].name);
        ARG(k, 0, out); ARG(k, 1, in); ARG(k, 2, starts); ARG(k, 3, columns); ARG(k, 4, sizes);
        ARG(k, 5, rows); ARG(k, 6, links); ARG(k, 7, n); ARG(k, 8, width);
        if (needs_svm) CK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof blocks, blocks));
        CK(clEnqueueFillBuffer(queue, out, &(int){0}, sizeof(int), 0, bytes, 0, NULL, NULL));
        for (int i = 0; i < 2; i++) run(k, n, 64);
        double start = now();
        for (int i = 0; i < LAUNCHES; i++) run(k, n, 64);
        double seconds = now() - start;
        unsigned sum = 0;
        get(out, bytes, host);
        for (int i = 0; i < length; i++) sum = sum * 31 + host[i];
        printf("%s %.6f %08x\n", workloads[w].name, seconds, sum);
    }
    for (int i = 0; is_shared && i < 2 * BLOCKS; i++) clSVMFree(ctx, blocks[i]);
    free(host);
    return done();
}
