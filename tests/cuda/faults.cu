// Faulty kernels. "FAULT scenario: fields" gives an error that the scenario must report at that line; it must report
// no others. Kind and space are out-of-bounds and global unless stated.
#include <cassert>

#include "buffers.cuh"

__global__ void many_places(int *out, const int *a, const int *b, int index)
{
    __shared__ int tile[8];
    int own[8];
    for (int i = 0; i < 8; i++)
        own[i] = tile[i] = a[i];
    int sum = a[index];         // FAULT places: access=read offset=64 size=4 object.size=64 object.argument=2
    sum += b[index + 1];        // FAULT places: access=read offset=68 object.size=32 object.argument=3
    sum += tile[index - 17];    // FAULT places: space=shared access=read offset=-4 object.size=32
    sum += own[index];          // FAULT places: space=local access=read offset=64 object.size=32
    atomicAdd(out + index, 1);  // FAULT places: access=atomic offset=64 object.size=8
    out[-index] = sum;          // FAULT places: access=write offset=-64
    out[1] = 77;
}

static void places()
{
    int *out = counting<int>(2);
    many_places<<<1, 1>>>(out, counting<int>(16), counting<int>(8), 16);
    REQUIRE(read_back(out + 1) == 77);
}

// More lines than have a record of their own.
__global__ void many_lines(volatile int *a, const int *at)
{
    a[at[0]] = 0;
    a[at[1]] = 0;
    a[at[2]] = 0;
    a[at[3]] = 0;
    a[at[4]] = 0;
    a[at[5]] = 0;
    a[at[6]] = 0;
    a[at[7]] = 0;
    a[at[8]] = 0;
    a[at[9]] = 0;
    a[at[10]] = 0;
    a[at[11]] = 0;
    a[at[12]] = 0;
    a[at[13]] = 0;
    a[at[14]] = 0;
    a[at[15]] = 0;
    a[at[16]] = 0;
    a[at[17]] = 0;
    a[at[18]] = 0;
    a[at[19]] = 0;
    a[at[20]] = 0;
    a[at[21]] = 0;  // FAULT lines: access=write offset=88 count=32
    a[at[22]] = 0;  // FAULT lines: access=write object.size=88 count=32
    a[at[23]] = 0;  // FAULT lines: access=write object.size=88 count=32
}

static void lines()
{
    many_lines<<<1, 32>>>(counting<int>(22), counting<int>(24));
    OK(cudaDeviceSynchronize());
}

__global__ void run_over(int *a, float *sum, const float *b, int count)
{
    for (int i = 0; i < count; i++)
        a[i] = -1;  // FAULT loops: access=write offset=408 count=1
    float total = 0;
    for (int i = 0; i < count; i++)
        total += b[i];  // FAULT loops: access=read offset=404 size=4
    *sum = total;
}

static void loops()
{
    int *a = counting<int>(102);
    run_over<<<1, 1>>>(a, counting<float>(1), counting<float>(101), 200);
    REQUIRE(read_back(a + 101) == -1);
}

__global__ void jump_bytes(char *a, long distance)
{
    a[distance] = 1;  // FAULT jump: access=write object.size=100
}

static void jump()
{
    char *a = counting<char>(100), *victim = counting<char>(100);
    jump_bytes<<<1, 1>>>(a, victim - a);
    REQUIRE(read_back(victim) == 1 && read_back(victim + 1) == 2);
}

__device__ int *kept_pointer;
__device__ int first_table[8], second_table[16];
__managed__ int managed_table[4];
__constant__ struct {
    int *pointer;
    double weights[3];
} settings;

__global__ void through_variables(double *out, int index, bool first)
{
    static __device__ int counters[4];
    kept_pointer[index] = 1;                          // FAULT variables: access=write offset=32 object.size=32
    settings.pointer[index + 1] = 1;                  // FAULT variables: access=write offset=36 object.size=32
    (first ? first_table : second_table)[index] = 1;  // FAULT variables: access=write offset=32 object.size=32
    managed_table[index] = 1;                         // FAULT variables: access=write offset=32 object.size=16
    atomicAdd(&counters[index], 1);                   // FAULT variables: access=atomic offset=32 object.size=16
    *out = settings.weights[index];                   // FAULT variables: space=constant access=read offset=72 size=8
}

static void variables()
{
    int *a = counting<int>(8);
    OK(cudaMemcpyToSymbol(kept_pointer, &a, sizeof a));
    OK(cudaMemcpyToSymbol(settings, &a, sizeof a));
    through_variables<<<1, 1>>>(counting<double>(1), 8, true);
    OK(cudaDeviceSynchronize());
}

__global__ void pick_on_chip(int *out, int index, int choice)
{
    __shared__ int small[4], large[64];
    int own[8];
    for (int i = 0; i < 8; i++)
        own[i] = large[i] = small[i & 3] = i;
    __syncthreads();
    (choice ? small : large)[index] = 1;  // FAULT choices: space=shared access=write offset=32 object.size=16
    int *either = choice ? own : out;
    either[index] = 2;  // FAULT choices: space=local access=write offset=32 object.size=32
    __syncthreads();
    *out = own[choice] + small[choice] + large[choice];
}

static void choices()
{
    int *out = counting<int>(64);
    pick_on_chip<<<1, 1>>>(out, 8, 1);
    REQUIRE(read_back(out) == 1 + 5 + 1);
}

__global__ void askew(double *out, char *bytes, int skew)
{
    __shared__ alignas(8) char tile[64];
    *(double *)(tile + skew) = 1;  // FAULT alignment: kind=misaligned space=shared access=write offset=4
    __syncthreads();
    *out = *(double *)(bytes + skew) + tile[skew];  // FAULT alignment: kind=misaligned access=read offset=4 size=8
}

static void alignment()
{
    askew<<<1, 1>>>(counting<double>(1), counting<char>(64), 4);
    OK(cudaDeviceSynchronize());
}

__global__ void fill_all_shared(int *out, int words)
{
    extern __shared__ int tile[];
    for (int i = threadIdx.x; i <= words; i += blockDim.x)
        tile[i] = i;  // FAULT shared_limit: space=shared access=write count=1
    __syncthreads();
    *out = tile[words - 1];
}

static void shared_limit()
{
    int bytes, *out = counting<int>(1);
    OK(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
    OK(cudaFuncSetAttribute(fill_all_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    fill_all_shared<<<1, 256, bytes>>>(out, bytes / 4);
    REQUIRE(read_back(out) == bytes / 4 - 1);
}

__global__ void guarded_load(int *out, const int *in, int limit)
{
    int value = 0, t = threadIdx.x;
    asm("{.reg .pred p; setp.lt.s32 p, %2, %3; @p ld.global.u32 %0, [%1];}" : "+r"(value) : "l"(in + t), "r"(t), "r"(limit));  // FAULT guards: access=read count=2
    out[t] = value;
}

static void guards()
{
    int *out = counting<int>(32), *in = counting<int>(10);
    guarded_load<<<1, 32>>>(out, in, 10);
    OK(cudaDeviceSynchronize());
    guarded_load<<<1, 32>>>(out, in, 12);
    REQUIRE(read_back(out + 9) == 10 && read_back(out + 11) == 0);
}

// Without a checker this ends at the first fault of the GPU; the count keeps it finite in any case.
__global__ void search(long *out, const int *keys, int wanted)
{
    long i = 0;
    while ((keys[i] != wanted) & (i < (1L << 28)))  // FAULT runaway: access=read offset=40
        i++;
    *out = i;
}

static void runaway()
{
    search<<<1, 1>>>(counting<long>(1), counting<int>(10), -1);
    OK(cudaDeviceSynchronize());
}

__global__ void then_assert(const int *in, int index)
{
    int value = in[index];  // FAULT assertion: access=read offset=16
    assert(value == 5);  // FAULT assertion: kind=assertion space=
}

__global__ void then_trap(int *out, int index)
{
    out[index] = 0;  // FAULT trapping: access=write offset=16
    __trap();  // FAULT trapping: kind=assertion space=
}

static void assertion()
{
    REQUIRE(freopen("/dev/null", "w", stderr));
    then_assert<<<1, 1>>>(counting<int>(4), 4);
    REQUIRE(cudaDeviceSynchronize() == cudaErrorAssert);
}

static void trapping()
{
    then_trap<<<64, 256>>>(counting<int>(4), 4);
    REQUIRE(cudaDeviceSynchronize() != cudaSuccess);
}

__device__ __noinline__ int fetch(const int *p, int index)
{
    return p[index] + first_table[index];  // FAULT callee: access=read offset=20 object.size=20
}

__global__ void call_fetch(int *out, const int *in, int index)
{
    *out = fetch(in, index) + fetch(in, 1);
}

static void callee()
{
    int *out = counting<int>(1);
    call_fetch<<<1, 1>>>(out, counting<int>(5), 5);
    REQUIRE(read_back(out) == 2);
}

__global__ void one_based(int *a, int count)
{
    for (int i = 1; i <= count; i++)
        a[i] = 0;  // FAULT biased: access=write offset=40 object.size=40
}

static void biased()
{
    one_based<<<1, 1>>>(counting<int>(10) - 1, 11);
    OK(cudaDeviceSynchronize());
}

__global__ void everyone(int *a)
{
    a[1 + blockIdx.x * blockDim.x + threadIdx.x] = 0;  // FAULT flood: access=write count=67108864
}

static void flood()
{
    everyone<<<1 << 18, 256>>>(counting<int>(1));
    OK(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"places", places}, {"lines", lines}, {"loops", loops}, {"jump", jump},
                         {"variables", variables}, {"choices", choices}, {"alignment", alignment},
                         {"shared_limit", shared_limit}, {"guards", guards}, {"runaway", runaway},
                         {"assertion", assertion}, {"trapping", trapping}, {"callee", callee}, {"biased", biased},
                         {"flood", flood}});
}
