// Pointers that pass through calls and memory. A FAULT comment gives the scenario and the report that its line must get.
// The scenarios with none must be silent, and print what they do without gpusan.
#pragma nv_diag_suppress 170  // pointers to just before an array
#include <cstdint>

#include "buffers.cuh"

#define CALLED __device__ __noinline__

struct Span {
    int *data;
    int count;
    int *end;
};

CALLED int read_at(const int *p, int i)
{
    return p[i];  // FAULT arguments: space=global offset=32 object.size=32; space=shared offset=48; space=local offset=64
}

__global__ void pass_each_space(int *out, int extra)
{
    __shared__ int tile[12], next[12];
    int own[16];
    for (int i = 0; i < 16; i++)
        own[i] = tile[i % 12] = next[i % 12] = i;
    int sum = read_at(out, 7 + extra);
    sum += read_at(tile, 11 + extra);
    sum += read_at(own, 15 + extra);
    out[0] = sum + next[extra];
}

static void arguments()
{
    pass_each_space<<<1, 1>>>(counting<int>(8), 1);
    OK(cudaDeviceSynchronize());
}

// So large that the callee uses it where it lies.
struct Table {
    int entries[64];
};

CALLED int look_up(Table table, int i)
{
    table.entries[i & 3]++;
    return table.entries[i];  // FAULT by_value: space=local offset=256 object.size=256
}

__global__ void pass_table(int *out, int index)
{
    Table table;
    for (int i = 0; i < 64; i++)
        table.entries[i] = i * index;
    *out = look_up(table, index);
}

static void by_value()
{
    pass_table<<<1, 1>>>(counting<int>(1), 64);
    OK(cudaDeviceSynchronize());
}

CALLED Span part_of(Span whole, long skipped)
{
    return {whole.data + skipped, whole.count, whole.end};
}

CALLED int *either(int *a, int *b, bool first)
{
    return first ? a : b;
}

__global__ void use_results(int *a, long far, int index)
{
    __shared__ int tile[4], next[4];
    next[index % 4] = 1;
    part_of({a, 4, a + 4}, far).data[0] = 1;  // FAULT results: space=global access=write object.size=16
    either(tile, next, index > 0)[index] = 2;  // FAULT results: space=shared offset=16 object.size=16
}

static void results()
{
    int *a = counting<int>(4), *victim = counting<int>(4);
    use_results<<<1, 1>>>(a, victim - a, 4);
    REQUIRE(read_back(victim) == 1);
}

CALLED int sum_of(const Span *span)
{
    int sum = 0;
#pragma unroll 1
    for (int i = 0; i < span->count; i++)
        sum += span->data[i];  // FAULT stored: space=local offset=32 object.size=32; space=shared offset=128 object.size=128
    return sum + span->end[-1];
}

__global__ void store_pointers(int *out, int extra)
{
    __shared__ int tile[32], next[32];
    __shared__ Span of_block;
    alignas(16) int own[8];
    for (int i = 0; i < 8; i++)
        own[i] = tile[threadIdx.x] = next[threadIdx.x] = i;
    if (threadIdx.x == 5)
        of_block = {tile, 32 + extra, tile + 32};
    __syncthreads();
    Span mine = {own, 8 + extra, own + 8};
    int sum = sum_of(&mine);
    sum += sum_of(&of_block);
    out[blockIdx.x * 32 + threadIdx.x] = sum + next[extra];
}

static void stored()
{
    store_pointers<<<2, 32>>>(counting<int>(64), 1);
    OK(cudaDeviceSynchronize());
}

__device__ int samples[8], later_samples[8];
__constant__ int weights[4] = {1, 2, 3, 4};

CALLED int last_in(Span *volatile span)
{
    // FAULT variables: space=global offset=32 object.size=32; space=global offset=16 object.size=16
    return span->data[span->count - 1] + span->end[-1];
}

CALLED void describe(Span *span, int *data, int count, int extra)
{
    span->data = data;
    span->count = count + extra;
    span->end = data + count;
}

__global__ void store_variables(Span *spans, int *out, int extra)
{
    spans->data = samples;
    spans->count = 8 + extra;
    spans->end = samples + 8;
    describe(spans + 1, weights, 4, extra);
    describe(spans + 2, later_samples, 8, 0);
    describe(spans + 3, out, 4, 0);
    out[0] = last_in(spans);
    out[1] = last_in(spans + 1);
    out[2] = last_in(spans + 2) + last_in(spans + 3);
}

static int *with_variables(int extra)
{
    int *out = counting<int>(4);
    store_variables<<<1, 1>>>((Span *)counting<char>(4 * sizeof(Span)), out, extra);
    OK(cudaDeviceSynchronize());
    return out;
}

CALLED int *leak(int *storage, bool own_instead)
{
    int own[8];
    int *p = own_instead ? own : storage;
    for (int i = 0; i < 8; i++)
        p[i] = i;
    return p;
}

CALLED void publish(int *volatile *place, int value)
{
    int own[4] = {value, value, value, value};
    *place = own;
}

// Each call stores a new pointer with the same bits as the stale one, and copies a word that could be half of one.
CALLED int publish_and_read(int *volatile *place, int *volatile *stale, int index, const int *copied)
{
    int own[4] = {index, *copied, 2, 3};
    *place = own;
    int fresh = (*place)[index & 3];
    return stale ? (*stale)[index & 3] : fresh;  // FAULT scopes: kind=use-after-scope space=local object.size=16
}

__global__ void outlive(int *out, bool is_wrong, int calls)
{
    int storage[8];
    int *volatile first, *volatile later;
    out[0] = leak(storage, is_wrong)[out[1]];  // FAULT scopes: kind=use-after-scope space=local access=read
    publish_and_read(&first, nullptr, 0, out + 3);
#pragma unroll 1
    for (int i = 1; i <= calls; i++)
        out[2] += publish_and_read(&later, is_wrong && i == calls ? &first : nullptr, i, out + 3);
}

__global__ void leave_behind(int **place)
{
    publish(place, 1);
}

__global__ void pick_up(int **place)
{
    **place = 2;  // FAULT scopes: kind=use-after-scope space=local access=write
}

static void scopes()
{
    outlive<<<1, 1>>>(counting<int>(4), true, 65536);
    int **place = (int **)counting<int64_t>(1);
    leave_behind<<<1, 1>>>(place);
    pick_up<<<1, 1>>>(place);
    OK(cudaDeviceSynchronize());
}

CALLED int descend(const int *parent, int depth, int reach)
{
    int own[4];
    for (int i = 0; i < 4; i++)
        own[i] = parent[(i + depth) & 3] + 1;
    if (!depth)
        return parent[reach];  // FAULT recursion: space=local offset=16 object.size=16
    int below = descend(own, depth - 1, reach);
    return below + own[below & 3];
}

CALLED int *odd_step(int *p, int steps);

CALLED int *even_step(int *p, int steps)
{
    return steps ? odd_step(p + 1, steps - 1) + 1 : p;
}

CALLED int *odd_step(int *p, int steps)
{
    return steps ? even_step(p + 2, steps - 1) - 1 : p;
}

__global__ void recur(int *out, int depth, int reach, int steps)
{
    out[threadIdx.x] = descend(out + 32, depth, reach);
    *even_step(out + 34, steps) = 7;  // FAULT recursion: space=global offset=160 object.size=160
}

static void recursion()
{
    recur<<<1, 1>>>(counting<int>(40), 5, 4, 4);
    OK(cudaDeviceSynchronize());
}

// Far deeper than checked calls have room for.
static void deep()
{
    size_t limit;
    int *out = counting<int>(40);
    recur<<<1, 1>>>(out, 2, 0, 2);
    OK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    SHOW(limit);
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 30000));
    OK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    SHOW(limit);
    recur<<<1, 32>>>(out, 200, 3, 2);
    show_bits(out, 40);
}

struct Shape {
    __device__ virtual float corner(const float *xs, int i) const = 0;
    __device__ virtual Span sides(int *storage) const { return {storage, 1, storage + 1}; }
};

struct Square : Shape {
    __device__ float corner(const float *xs, int i) const override { return xs[i] * 1.1f; }
};

struct Group : Shape {
    const Shape *inner;
    __device__ explicit Group(const Shape *shape) : inner(shape) {}
    __device__ float corner(const float *xs, int i) const override
    {
        return inner->corner(xs, i) + xs[i + 1];  // FAULT virtuals: space=global offset=16 object.size=16
    }
    __device__ Span sides(int *storage) const override { return {storage + 1, 2, storage + 3}; }
};

__global__ void make_shapes(Shape **shapes)
{
    shapes[0] = new Square;
    shapes[1] = new Group(shapes[0]);
    shapes[2] = new Group(shapes[1]);
}

__global__ void use_shapes(Shape **shapes, float *xs, int i, int which)
{
    int storage[3] = {i, 2 * i, 3 * i};
    xs[0] = shapes[which]->corner(xs, i) + shapes[which]->sides(storage).end[-1];
}

static float *with_shapes(int index)
{
    Shape **shapes = (Shape **)counting<int64_t>(3);
    float *xs = counting<float>(4, 0.3);
    make_shapes<<<1, 1>>>(shapes);
    use_shapes<<<1, 1>>>(shapes, xs, 1, 0);
    use_shapes<<<1, 1>>>(shapes, xs, index, index == 3 ? 1 : 2);
    OK(cudaDeviceSynchronize());
    return xs;
}

static void virtuals()
{
    with_shapes(3);
}

typedef int (*Reader)(const int *, int);

CALLED int first_of(const int *p, int)
{
    return p[0];
}

CALLED int last_of(const int *p, int count)
{
    return p[count - 1];  // FAULT pointed: space=shared offset=16 object.size=16
}

__device__ Reader readers[2] = {first_of, last_of};

__global__ void apply(int *out, Reader reader, int count)
{
    __shared__ int tile[4];
    for (int i = 0; i < 4; i++)
        tile[i] = 10 + i;
    *out = reader(tile, count) + (reader == last_of ? 100 : 0);  // FAULT pointed: kind=wild-access space=
}

static int *apply_reader(int which, int count)
{
    Reader chosen[3] = {};
    int *out = counting<int>(1);
    OK(cudaMemcpyFromSymbol(chosen, readers, sizeof readers));
    apply<<<1, 1>>>(out, chosen[which], count);
    OK(cudaDeviceSynchronize());
    return out;
}

static void pointed()
{
    apply_reader(1, 5);
    apply_reader(2, 1);
}

CALLED int second_of(const int *p)
{
    return p[1];
}

__device__ int (*short_reader)(const int *) = second_of;

// The callee ignores its last argument.
static void cast()
{
    Reader reader;
    int *out = counting<int>(1);
    OK(cudaMemcpyFromSymbol(&reader, short_reader, sizeof reader));
    apply<<<1, 1>>>(out, reader, 4);
    show_bits(out, 1);
}

static void chosen()
{
    show_bits(apply_reader(0, 4), 1);
    show_bits(apply_reader(1, 4), 1);
}

CALLED int across(const char *from, long distance)
{
    return *(const int *)(from + distance);
}

CALLED long distance_between(const int *from, const int *to)
{
    return (const char *)to - (const char *)from;
}

CALLED int from_one(const Span *span)
{
    return span->data[1] + span->data[span->count] + span->end[-1];
}

CALLED int through_copy(int value, int bytes, bool is_piecewise)
{
    int own[4] = {value, value, value, value};
    Span original = {own - 1, 4, own + 4}, copy;
    for (int i = 0; is_piecewise && i < bytes; i++)
        ((volatile char *)&copy)[i] = ((volatile char *)&original)[i];
    if (!is_piecewise)
        copy = original;
    return from_one(&copy);
}

CALLED void copy_bytes(void *to, const void *from, int bytes)
{
    for (int i = 0; i < bytes; i++)
        ((volatile char *)to)[i] = ((const volatile char *)from)[i];
}

// One array's end has the bits of the other's start, and each is copied to where the other has been.
CALLED int over_neighbour(int *a, int *b, int count, int bytes)
{
    int *volatile start = b, *volatile end = a + count, *volatile was_end = a + count, *volatile was_start = b;
    copy_bytes((void *)&was_end, (void *)&start, bytes);
    copy_bytes((void *)&was_start, (void *)&end, bytes);
    return was_end[count / 2] + was_start[-count / 2];
}

CALLED int swapped_over_neighbour(int *volatile *place, int *a, int *b, int count)
{
    *place = a + count;
    int last = (*place)[-1];
    atomicExch((unsigned long long *)place, (uintptr_t)b);
    int middle = (*place)[count / 2];
    int *volatile start = b;
    *place = a + count;
    *(volatile double *)place = *(volatile double *)&start;
    return last + middle + (*place)[count / 2];
}

__global__ void odd_ways(int *out, int *other, int bytes)
{
    __shared__ int low[32], high[32], *places[32];
    int t = threadIdx.x;
    low[t] = t;
    high[t] = 100 + t;
    __syncthreads();
    int sum = across((const char *)other, distance_between(other, out + 32));
    sum += across((const char *)low, distance_between(low, high + t));
    Span upper = {high - 1, 32, high + 32}, lower = {low - 1, 32, low + 32};
    sum += from_one(t & 1 ? &upper : &lower);
    for (int i = 0; i < 4; i++)
        sum += through_copy(i, bytes, i & 1);
    sum += over_neighbour(low, high, 32, bytes / 3) + over_neighbour(high, low, 32, bytes / 3);
    sum += swapped_over_neighbour(places + t, low, high, 32) + swapped_over_neighbour(places + t, high, low, 32);
    sum += *(int *)__shfl_xor_sync(~0u, (uintptr_t)&low[t], 1);
    out[t] = sum;
}

// The same as over_neighbour, in a kernel that keeps pointers only in two shared variables.
__global__ void over_shared(int *out, int bytes)
{
    __shared__ int low[32], high[32], *volatile start, *volatile was_end;
    __shared__ volatile char spare[8];
    low[16] = 1;
    high[16] = 2;
    for (int turn = 0; turn < 2; turn++) {
        start = turn ? low : high;
        was_end = (turn ? high : low) + 32;
        volatile char *to = bytes > 1 ? (volatile char *)&was_end : spare;
        for (int i = 0; i < bytes; i++)
            to[i] = ((volatile char *)&start)[i];
        out[turn] = was_end[16];
    }
}

static void correct()
{
    int *out = counting<int>(64);
    pass_each_space<<<1, 1>>>(out, 0);
    store_pointers<<<2, 32>>>(out, 0);
    pass_table<<<1, 1>>>(out + 1, 63);
    pass_table<<<1, 1>>>(out + 2, 2);
    show_bits(out, 64);
    OK(cudaMemset(out, 0, 16));
    outlive<<<1, 1>>>(out, false, 100);
    show_bits(out, 64);
    odd_ways<<<1, 32>>>(out, counting<int>(2), sizeof(Span));
    show_bits(out, 64);
    over_shared<<<1, 1>>>(out, sizeof(int *));
    show_bits(out, 2);
    recur<<<1, 32>>>(out, 4, 3, 3);
    show_bits(out, 64);
    show_bits(with_shapes(2), 4);
    show_bits(with_variables(0), 4);
}

struct Node {
    Node *next;
    int value;
};

__global__ void misuse_at_once(int *out, int count)
{
    int *block = new int[count];
    block[count] = 1;  // FAULT heap: kind=out-of-bounds space=heap offset=20 object.size=20
    delete[] block;
    out[0] = ((volatile int *)block)[1];  // FAULT heap: kind=use-after-free space=heap access=read offset=4
    int *large = (int *)malloc(100000 * count);
    *(int *volatile *)(out + 2) = large + 50000;
    (*(int *volatile *)(out + 2))[75000] = 1;  // FAULT heap: space=heap offset=500000 object.size=500000
    free(out);  // FAULT heap: kind=invalid-free space=heap object.size=16
    free(large + count);  // FAULT heap: kind=invalid-free space=heap offset=20
    free(large);
}

__global__ void allocate(int **place, int bytes)
{
    *place = (int *)malloc(bytes);
}

__global__ void release(int **place)
{
    free(*place);  // FAULT heap: kind=double-free space=heap count=63 object.size=48
}

__global__ void write_to(int *block, int index)
{
    block[index] = 1;  // FAULT heap: kind=out-of-bounds space=heap offset=48; kind=use-after-free space=heap object.size=48
}

static void heap()
{
    misuse_at_once<<<1, 1>>>(counting<int>(4), 5);
    int **places = (int **)counting<int64_t>(2);
    allocate<<<1, 1>>>(places, 48);
    int *block = read_back(places);
    write_to<<<1, 1>>>(block, 12);
    release<<<2, 32>>>(places);
    allocate<<<1, 1>>>(places + 1, 48);
    OK(cudaDeviceSynchronize());
    write_to<<<1, 1>>>(block, 0);
    OK(cudaDeviceSynchronize());
}

__device__ __align__(16) int spare[8];

CALLED int *end_after_filling(int *p, int count)
{
    for (int i = 0; i < count; i++)
        *p++ = i;
    return p;
}

__global__ void free_astray(int *volatile *place, int count, int others)
{
    int *block = (int *)malloc(count * sizeof(int));
    free(end_after_filling(block, count));  // FAULT strays: kind=invalid-free space=heap offset=32 object.size=32
    free(block + 1000 * count);  // FAULT strays: kind=invalid-free space=heap offset=32000 object.size=32
    *place = block + count;
    free(*place);  // FAULT strays: kind=invalid-free space=heap offset=32 object.size=32
    *place = block - 4;
    free(*place);  // FAULT strays: kind=invalid-free space=heap offset=-16 object.size=32
    free(others ? spare : block);  // FAULT strays: kind=invalid-free space=heap object.size=32
    Node *list = nullptr;
    for (int i = 0; i < others; i++)
        list = new Node{list, i};
    free(block);
    for (Node *next; list; list = next) {
        next = list->next;
        delete list;
    }
    free(block);  // FAULT strays: kind=double-free space=heap object.size=32
}

// The other blocks push the first out of the quarantine.
static void strays()
{
    free_astray<<<1, 1>>>((int **)counting<int64_t>(1), 8, 1100);
    OK(cudaDeviceSynchronize());
}

// Blocks of many sizes, each with its end pointer in memory.
__global__ void churn(int *out, int rounds)
{
    int t = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    for (int round = 0; round < rounds; round++) {
        Node *list = nullptr;
        for (int i = 0; i < 4; i++)
            list = new Node{list, t + i};
        int count = 4 << (t + round) % 7;
        Span *span = new Span{new int[count], count};
        span->end = span->data + count;
        for (int i = 0; i < count; i++)
            span->data[i] = i;
        sum += sum_of(span);
        delete[] span->data;
        delete span;
        while (list) {
            Node *next = list->next;
            sum += list->value;
            delete list;
            list = next;
        }
        free(nullptr);
        free(malloc(0));
    }
    out[t] = sum;
}

// What is in quarantine must not make a block fail that would fit.
__global__ void fill_heap(int *out, void **blocks, int bytes)
{
    for (int round = 0; round < 3; round++) {
        int count = 0;
        while (count < 64 && (blocks[count] = malloc(bytes)))
            count++;
        out[round] = count;
        while (count)
            free(blocks[--count]);
    }
}

static void heap_in_use()
{
    int *out = counting<int>(128);
    fill_heap<<<1, 1>>>(out, (void **)counting<int64_t>(64), 500000);
    for (int round = 0; round < 3; round++)
        SHOW(read_back(out + round));
    churn<<<2, 64>>>(out, 4);
    show_bits(out, 128);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"arguments", arguments}, {"results", results}, {"stored", stored}, {"scopes", scopes},
                         {"recursion", recursion}, {"deep", deep}, {"virtuals", virtuals}, {"pointed", pointed}, {"cast", cast},
                         {"chosen", chosen}, {"correct", correct}, {"heap", heap}, {"heap_in_use", heap_in_use},
                         {"strays", strays}, {"by_value", by_value}, {"variables", [] { with_variables(1); }}});
}
