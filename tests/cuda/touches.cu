// Ways to touch memory other than loads, stores and atomics. Each scenario goes to the very end of its objects with
// `over` as 0, under the name SCENARIO_correct, and one step further with 1. The marks are as in faults.cu.
#include <cooperative_groups.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cuda/barrier>

#include "buffers.cuh"

namespace cg = cooperative_groups;
using namespace nvcuda;

#define NEAR(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))
#define FAR(pointer) "l"(__cvta_generic_to_global(pointer))
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")
#define WAIT(barrier)                                                                                                  \
    PTX("{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra again; }",            \
        NEAR(barrier))
#define EXPECT_BYTES(barrier, bytes) PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", NEAR(barrier), "r"(bytes))
#define INIT(barrier) PTX("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;", NEAR(barrier))
#define COUNTED ".mbarrier::complete_tx::bytes"
#define BULK_IN "cp.async.bulk.shared::cluster.global" COUNTED " [%0], [%1], %2, [%3];"
#define BULK_OUT "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
#define BULK_ADD "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], %2;"
#define BULK_DONE "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"

// `in` has 125 ints, so its last piece has only one.
__global__ void copy_pieces(int4 *out, const int *in, int over)
{
    __shared__ int4 tile[4][32];
    __shared__ int4 last[32];
    int t = threadIdx.x, bytes = t < 31 ? 16 : 4 + 4 * over;
    const char *const copy = (const char *)(in + 4 * t);
    last[t] = {};
    __syncthreads();
    // FAULT pieces: access=read offset=496 size=8 object.size=500 count=1
    PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;", NEAR(&tile[0][t]), FAR(copy), "r"(bytes));
    // FAULT pieces: access=read offset=496 size=16 count=1
    PTX("{ .reg .pred p; setp.gt.s32 p, %2, 30; cp.async.cg.shared.global [%0], [%1], 16, p; }", NEAR(&tile[1][t]), FAR(copy), "r"(t - over));
    PTX("cp.async.ca.shared.global [%0], [%1], 16, %2;", NEAR(&tile[2][t]), FAR(in + 4000), "r"(bytes >> 8));
    // FAULT pieces: kind=misaligned access=read offset=4 size=8
    PTX("cp.async.ca.shared.global [%0], [%1], 16, 8;", NEAR(&tile[3][t]), FAR(in + over));
    // FAULT pieces: space=shared access=write offset=512 size=16 object.size=512 count=1
    __pipeline_memcpy_async(&last[t + over], in, 16);
    PTX("cp.async.wait_all;");
    __syncthreads();
    for (int i = 0; i < 4; i++)
        out[32 * i + t] = tile[i][t];
    out[128 + t] = last[t];
}

static void pieces(int over)
{
    int4 *out = (int4 *)counting<int>(640);
    copy_pieces<<<1, 32>>>(out, counting<int>(125), over);
    REQUIRE(read_back(out + 30).w == 124 && read_back(out + 31).x == 125);
    show_bits(out, 160);
}

// Both buffers have 1024 bytes.
__global__ void copy_in_bulk(int *out, const int *in, int bytes, int over)
{
    __shared__ alignas(16) int small[64], large[512];
    __shared__ uint64_t barrier;
    INIT(&barrier);
    EXPECT_BYTES(&barrier, bytes + 16 * over + 256 + 16);
    // FAULT bulk: access=read offset=0 size=1040 object.size=1024 object.argument=2
    PTX(BULK_IN, NEAR(large), FAR(in), "r"(bytes + 16 * over), NEAR(&barrier));
    // FAULT bulk: space=shared access=write offset=16 size=256 object.size=256
    PTX(BULK_IN, NEAR(small + 4 * over), FAR(in), "n"(256), NEAR(&barrier));
    // FAULT bulk: kind=misaligned access=read offset=8 size=16
    PTX(BULK_IN, NEAR(large + 508), FAR(in + 2 * over), "n"(16), NEAR(&barrier));
    WAIT(&barrier);
    // FAULT bulk: access=write offset=16 size=1024 object.argument=1
    PTX(BULK_OUT BULK_DONE, FAR(out + 4 * over), NEAR(large), "r"(bytes));
    // FAULT bulk: space=shared access=read offset=0 size=272
    PTX(BULK_OUT BULK_DONE, FAR(out), NEAR(small), "r"(256 + 16 * over));
    // FAULT bulk: access=atomic offset=-16 size=32
    PTX(BULK_ADD BULK_DONE, FAR(out - 4 * over), NEAR(small), "n"(32));
}

static void bulk(int over)
{
    int *out = counting<int>(256, 0);
    copy_in_bulk<<<1, 1>>>(out, counting<int>(256), 1024, over);
    // The copies that stay within shared memory go ahead.
    REQUIRE(read_back(out + 9) == (over ? 6 : 10) && read_back(out + 255) == (over ? 0 : 256));
}

__global__ void copy_with_library(int *out, const int *in, int count, int over)
{
    extern __shared__ __align__(16) int staged[];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0)
        init(&barrier, blockDim.x);
    __syncthreads();
    auto bytes = cuda::aligned_size_t<16>(count * sizeof(int));
    // FAULT library: access=read offset=16 size=512 object.size=512
    cuda::memcpy_async(cg::this_thread_block(), staged, in + 4 * over, bytes, barrier);
    barrier.arrive_and_wait();
    out[threadIdx.x] = staged[threadIdx.x];
}

static void library(int over)
{
    int *out = counting<int>(128, 0);
    copy_with_library<<<1, 128, 512>>>(out, counting<int>(128), 128, over);
    REQUIRE(read_back(out + 127) == 128 || over);
}

__global__ void use_barriers(int *out, int last, int over)
{
    __shared__ uint64_t barriers[4];
    uint64_t *barrier = &barriers[last + over];
    // FAULT barriers: space=shared access=write offset=32 size=8 object.size=32
    PTX("mbarrier.init.shared.b64 [%0], 2;", NEAR(barrier));
    // FAULT barriers: space=shared access=atomic offset=32
    PTX("{ .reg .b64 state; mbarrier.arrive.b64 state, [%0]; }", "l"(barrier));
    // FAULT barriers: space=shared access=atomic offset=32
    PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", NEAR(barrier));
    // FAULT barriers: space=shared access=read offset=32
    WAIT(barrier);
    // FAULT barriers: access=atomic offset=4 size=4
    PTX("red.global.add.u32 [%0], 5;", FAR(out + over));
}

static void barriers(int over)
{
    int *out = counting<int>(1);
    use_barriers<<<1, 1>>>(out, 3, over);
    REQUIRE(read_back(out) == (over ? 1 : 6));
}

// Lanes whose addresses are not used have wild ones.
__global__ void move_rows(unsigned *out, int over)
{
    extern __shared__ int4 tile[];
    unsigned lane = threadIdx.x, a, b, size;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    int4 *end = tile + size / 16;
    if (lane < 16)
        (end - 16)[lane] = make_int4(lane, 1, 2, 3);
    __syncwarp();
    // FAULT rows: space=shared access=read size=16 count=1
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : NEAR(end - 16 + lane + over) : "memory");
    __syncwarp();
    // FAULT rows: space=shared access=write size=16 count=1
    PTX("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};", NEAR(end - 8 + lane + over), "r"(a));
    __syncwarp();
    out[lane] = b + (end - 8)[lane % 8].x;
}

__global__ void move_static_rows(unsigned *out, int over)
{
    __shared__ int4 rows[32];
    unsigned lane = threadIdx.x, r[4];
    // FAULT rows: space=shared access=write offset=-16 size=16 object.size=512 count=1
    PTX("stmatrix.sync.aligned.m8n8.x4.b16 [%0], {%1, %1, %1, %1};", "l"(rows + lane - over), "r"(lane));
    __syncwarp();
    // FAULT rows: kind=misaligned space=shared access=read size=16 count=32
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : NEAR(&rows[lane / 2].x + over) : "memory");
    out[lane] = r[0] ^ r[3];
}

static void rows(int over)
{
    unsigned *out = counting<unsigned>(64);
    move_rows<<<1, 32, 256>>>(out, over);
    move_static_rows<<<1, 32>>>(out + 32, over);
    show_bits(out, 64);
}

// A is 32 by 16 in rows of 24, B is 16 by 8 in columns of 16, and C is 32 by 8 in columns of 40.
__global__ void multiply(float *c, const half *a, const half *b, int over)
{
    __shared__ __align__(32) float tile[32 * 8];
    wmma::fragment<wmma::matrix_a, 32, 8, 16, half, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 32, 8, 16, half, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, 32, 8, 16, float> sum;
    wmma::load_matrix_sync(sum, c, 0, wmma::mem_row_major);
    // FAULT matrices: access=read offset=0 size=2016 object.size=1520 object.argument=2
    wmma::load_matrix_sync(left, a, 24 + 8 * over);
    // FAULT matrices: access=read offset=32 size=256 object.size=256
    wmma::load_matrix_sync(right, b + 16 * over, 16);
    wmma::mma_sync(sum, left, right, sum);
    // FAULT matrices: space=shared access=write offset=32 size=1024 object.size=1024
    wmma::store_matrix_sync(tile + 8 * over, sum, 8, wmma::mem_row_major);
    __syncwarp();
    // FAULT matrices: space=shared access=read offset=-32 size=1024
    wmma::load_matrix_sync(sum, tile - 8 * over, 8, wmma::mem_row_major);
    // FAULT matrices: access=write offset=32 size=1248 object.size=1248
    wmma::store_matrix_sync(c + 8 * over, sum, 40, wmma::mem_col_major);
}

static void matrices(int over)
{
    float *c = counting<float>(7 * 40 + 32);
    multiply<<<1, 32>>>(c, counting<half>(31 * 24 + 16, 0.01), counting<half>(128, 0.1), over);
    REQUIRE((read_back(c + 8) == 9) == over);
    show_bits(c, 7 * 40 + 32);
}

__global__ void __cluster_dims__(2) visit_neighbour(int *out, int last, int over)
{
    __shared__ int tile[32], beside[32];
    cg::cluster_group cluster = cg::this_cluster();
    unsigned other = cluster.block_rank() ^ 1, t = threadIdx.x, remote;
    tile[t] = beside[t] = 100 * blockIdx.x + t;
    cluster.sync();
    int *theirs = cluster.map_shared_rank(tile, other);
    // FAULT cluster: space=shared access=read offset=128 size=4 object.size=128 count=2
    int sum = theirs[t + over];
    // FAULT cluster: space=shared access=read object.size=0 count=32
    sum += cluster.map_shared_rank(beside, other + over)[t];
    int *volatile kept = cluster.map_shared_rank(tile, other);
    // FAULT cluster: space=shared access=read offset=-4 object.size=128 count=64
    sum += kept[-over] - 100 * other;
    cluster.sync();
    // FAULT cluster: space=shared access=atomic offset=-4 count=2
    atomicAdd(theirs + t - over, 1);
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : NEAR(beside), "r"(other));
    // FAULT cluster: space=shared access=write size=4 count=64
    PTX("st.shared::cluster.u32 [%0], 7;", "r"(remote + 4 * (last + over)));
    cluster.sync();
    out[32 * blockIdx.x + t] = sum + tile[t] + beside[t];
}

static void cluster(int over)
{
    int *out = counting<int>(64);
    visit_neighbour<<<2, 32>>>(out, 31, over);
    REQUIRE(read_back(out + 1) == 205 || over);
    show_bits(out, 64);
}

__global__ void __cluster_dims__(2) send_to_neighbour(int *out, const int *in, int over)
{
    __shared__ alignas(16) int words[4], shared_by_both[16], received[16];
    __shared__ uint64_t barrier, second;
    cg::cluster_group cluster = cg::this_cluster();
    unsigned other = cluster.block_rank() ^ 1;
    words[0] = words[3] = shared_by_both[15] = received[15] = 0;
    INIT(&barrier);
    INIT(&second);
    EXPECT_BYTES(&barrier, 4 + 4 + 64);
    EXPECT_BYTES(&second, 64);
    cluster.sync();
    int *their_words = cluster.map_shared_rank(words, other);
    uint64_t *their_barrier = cluster.map_shared_rank(&barrier, other);
    // FAULT remote: space=shared access=write offset=16 size=4 object.size=16
    PTX("st.async" COUNTED ".b32 [%0], %1, [%2];", "l"(their_words + 3 + over), "r"(5), "l"(their_barrier));
    // FAULT remote: space=shared access=atomic offset=-4 size=4
    PTX("red.async.relaxed.cluster.shared::cluster" COUNTED ".add.u32 [%0], %1, [%2];", NEAR(their_words - over), "r"(2), NEAR(their_barrier));
    if (other)
        // FAULT remote: access=read offset=16 size=64 object.size=64
        PTX("cp.async.bulk.shared::cluster.global" COUNTED ".multicast::cluster [%0], [%1], 64, [%2], %3;", NEAR(shared_by_both), FAR(in + 4 * over), NEAR(&barrier), "h"((short)3));
    WAIT(&barrier);
    // FAULT remote: space=shared access=write offset=16 size=64 object.size=64
    PTX("cp.async.bulk.shared::cluster.shared::cta" COUNTED " [%0], [%1], 64, [%2];", NEAR(cluster.map_shared_rank(received + 4 * over, other)), NEAR(shared_by_both), NEAR(cluster.map_shared_rank(&second, other)));
    WAIT(&second);
    out[blockIdx.x] = words[0] + words[3] + received[15];
    cluster.sync();
}

static void remote(int over)
{
    int *out = counting<int>(2);
    send_to_neighbour<<<2, 1>>>(out, counting<int>(16), over);
    REQUIRE(read_back(out) == (over ? 0 : 23) && read_back(out + 1) == (over ? 0 : 23));
}

struct Table {
    int values[1000];
};

__global__ void index_parameter(int *out, const __grid_constant__ Table table, int index)
{
    // FAULT parameter: space=local access=read offset=4000 size=4 object.size=4000
    *out = table.values[index];
}

static void parameter(int over)
{
    int *out = counting<int>(1);
    Table table = {};
    table.values[999] = 7;
    index_parameter<<<1, 1>>>(out, table, 999 + over);
    REQUIRE(read_back(out) == (over ? 0 : 7));
}

// One warpgroup loads a box that hangs over its tensor's edge, and gives its registers to two that multiply.
__global__ void __launch_bounds__(384, 1) specialise(float4 *out, const __grid_constant__ CUtensorMap map, int over)
{
    extern __shared__ __align__(128) char tiles[];
    __shared__ uint64_t loaded;
    if (threadIdx.x == 0)
        INIT(&loaded);
    __syncthreads();
    if (threadIdx.x < 128) {
        PTX("setmaxnreg.dec.sync.aligned.u32 24;");
        if (threadIdx.x == 0) {
            EXPECT_BYTES(&loaded, 2048);
            PTX("cp.async.bulk.tensor.2d.shared::cluster.global" COUNTED " [%0], [%1, {0, 40}], [%2];", NEAR(tiles), "l"(&map), NEAR(&loaded));
            WAIT(&loaded);
            // FAULT warpgroups: space=shared access=read offset=2048 object.size=2048
            PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];" BULK_DONE, "l"(&map), NEAR(tiles + 2048 * over));
        }
        return;
    }
    PTX("setmaxnreg.inc.sync.aligned.u32 240;");
    WAIT(&loaded);
    float4 sum = {};
    uint64_t matrix = (__cvta_generic_to_shared(tiles) & 0x3ffff) >> 4 | 8ull << 16 | 16ull << 32;
    asm volatile("wgmma.fence.sync.aligned;"
                 "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                 : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
                 : "l"(matrix)
                 : "memory");
    // FAULT warpgroups: access=write offset=4096 size=16 count=1
    out[threadIdx.x - 128 + over] = sum;
}

static void warpgroups(int over)
{
    float4 *out = (float4 *)counting<float>(1024);
    CUtensorMap map;
    cuuint64_t sides[] = {16, 64}, pitch = 32;
    cuuint32_t box[] = {16, 64}, steps[] = {1, 1};
    OK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, counting<half>(1024, 0.01), sides, &pitch, box,
                              steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                              CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    specialise<<<1, 384, 2048>>>(out, map, over);
    show_bits(out, 256);
}

#define PIECE(to, from, bytes) PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;", NEAR(to), FAR(from), "r"(bytes))

// Each step has a run of copies, which a twin tests as one. The last copy of the first is masked off, or faulty.
__global__ void copy_runs(int4 *out, const int4 *in, int over)
{
    __shared__ int4 tile[96];
    int t = threadIdx.x;
    PIECE(&tile[t], &in[t], 16);
    PIECE(&tile[t + 32], &in[t + 32], 16);
    PIECE(&tile[t + 64], &in[t + 64], t < 31 + over ? 16 : 0); // FAULT runs: access=read offset=1520 count=1
    PTX("cp.async.wait_all;");
    out[t] = tile[t + 64];
    __syncthreads();
    PIECE(&tile[t], &in[t + 1], 16);
    PIECE(&tile[t + 64 + over], &in[t + 2], 16); // FAULT runs: space=shared access=write offset=1536 count=1
    PTX("cp.async.wait_all;");
    __syncthreads();
    PIECE(&tile[t + 32], (const char *)&in[t] + 8 * over, 16); // FAULT runs: kind=misaligned access=read count=32
    PIECE(&tile[t + 64], &in[t + 3], 16);
    PTX("cp.async.wait_all;");
    out[t + 32] = tile[t];
    out[t + 64] = tile[t + 32];
}

static void runs(int over)
{
    int4 *out = (int4 *)counting<int>(4 * 96);
    copy_runs<<<1, 32>>>(out, (int4 *)counting<int>(4 * 95), over);
    show_bits((int *)out, 4 * 96);
}

#define ELEMENT(to, array, index, bytes)                                                                               \
    asm volatile("mad.wide.s32 %0, %3, 4, %2; cp.async.cg.shared.global [%1], [%0], 16, %4;"                           \
                 : "=l"(from) : NEAR(&tile[to]), FAR(array), "r"((index) + shift), "r"(bytes) : "memory")
#define GATHER(to, array, second, bytes)                                                                               \
    ELEMENT(to, array, index, 16);                                                                                     \
    ELEMENT(t + 32, array, second, bytes);                                                                             \
    ELEMENT(t, array, 124 - index, 16);                                                                                \
    PTX("cp.async.wait_all;");                                                                                         \
    __syncthreads();                                                                                                   \
    sum += tile[t].x + tile[t + 32].y;                                                                                 \
    __syncthreads()

// Runs of copies from the elements of one array, which a twin tests by their hull; and from pointers in memory.
__global__ void gather_runs(int *out, const int *in, const int *numbers, const int *const *rows, int over)
{
    __shared__ int4 tile[96];
    int t = threadIdx.x, index = numbers[4 * t] - 1, shift = 0, sum = 0;
    [[maybe_unused]] size_t from;
    GATHER(t + 64, in, index + 4 * over, 16); // FAULT gathers: access=read offset=512 count=1
    GATHER(t + 64, in, index - 4 * over, 16); // FAULT gathers: access=read offset=-16 count=1
    GATHER(t + 64, in, index / 8 * 4 + 2 * over, 16); // FAULT gathers: kind=misaligned access=read count=32
    GATHER(t + 64, in, index + 4, t < 31 + over ? 16 : 0); // FAULT gathers: access=read offset=512 count=1
    GATHER(t + 64 + over, in, index, 16); // FAULT gathers: space=shared access=write offset=1536 count=1
    shift = 8;
    GATHER(t + 64, in - 8, index - 4 * over, 16); // FAULT gathers: access=read offset=-16 count=1
    const int *first = rows[0], *second = rows[1];
    PIECE(&tile[t], first + index, 16);
    PIECE(&tile[t + 32], second + index, t < 31 + over ? 16 : 0); // FAULT gathers: access=read offset=496 count=1
    PTX("cp.async.wait_all;");
    out[t] = sum + tile[t].z + tile[t + 32].w;
}

static void gathers(int over)
{
    int *out = counting<int>(32), *rows[] = {counting<int>(128), counting<int>(124)}, **table;
    OK(cudaMalloc(&table, sizeof rows));
    OK(cudaMemcpy(table, rows, sizeof rows, cudaMemcpyHostToDevice));
    gather_runs<<<1, 32>>>(out, rows[0], counting<int>(128), table, over);
    show_bits(out, 32);
}

struct Tensors {
    CUtensorMap unused, from, to;
};

// Copies a box of eight rows.
__global__ void copy_rows(const __grid_constant__ Tensors tensors, int from, int to)
{
    __shared__ __align__(128) float tile[8][16];
    __shared__ uint64_t loaded;
    INIT(&loaded);
    EXPECT_BYTES(&loaded, 512);
    // FAULT tensors: access=read offset=576 size=496 object.size=1008
    PTX("cp.async.bulk.tensor.2d.shared::cluster.global" COUNTED " [%0], [%1, {0, %3}], [%2];", NEAR(tile), "l"(&tensors.from), NEAR(&loaded), "r"(from)); // FAULT stale_tensors: kind=use-after-free access=read offset=0 size=240
    WAIT(&loaded);
    // FAULT tensors: access=write offset=576 size=496 object.size=1008
    PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, %2}], [%1];" BULK_DONE, "l"(&tensors.to), NEAR(tile), "r"(to));
}

// The last row has no padding.
static float *sixteen_rows() { return counting<float>(15 * 16 + 12); }

static CUtensorMap map_of(float *data, cuuint64_t rows)
{
    CUtensorMap map;
    cuuint64_t sides[] = {12, rows}, pitch = 64;
    cuuint32_t box[] = {16, 8}, steps[] = {1, 1};
    OK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, data, sides, &pitch, box, steps, {}, {}, {}, {}));
    return map;
}

// The maps state far more rows than there are, and one outlives its object. Only a load may start before its tensor.
static void tensors(int over)
{
    float *gone = sixteen_rows(), *out = sixteen_rows();
    Tensors maps = {map_of(gone, 16), map_of(sixteen_rows(), 1024), map_of(gone, 1024)};
    OK(cuTensorMapReplaceAddress(&maps.to, out));
    OK(cudaFree(gone));
    copy_rows<<<1, 1>>>(maps, -4, 0);
    copy_rows<<<1, 1>>>(maps, 8, 8);
    copy_rows<<<1, 1>>>(maps, 8 + over, 8 + over);
    show_bits(out, 15 * 16 + 12);
}

// A box that misses its tensor touches nothing.
static void stale_tensors(int over)
{
    float *gone = sixteen_rows(), *out = sixteen_rows();
    Tensors maps = {map_of(gone, 16), map_of(gone, 16), map_of(out, 16)};
    OK(cudaFree(gone));
    copy_rows<<<1, 1>>>(maps, over ? -4 : 16, 12);
    show_bits(out, 15 * 16 + 12);
}

// The map is sound, so only the box's place in shared memory can be wrong.
__global__ void store_tile(const __grid_constant__ CUtensorMap map, int which)
{
    __shared__ __align__(128) float tiles[2][128];
    for (int i = 0; i < 256; i++)
        tiles[i / 128][i % 128] = i;
    PTX("fence.proxy.async;");
    // FAULT map_tiles: space=shared access=read offset=1024 object.size=1024
    PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];" BULK_DONE, "l"(&map), NEAR(tiles[which]));
}

static void map_tiles(int over)
{
    float *out = sixteen_rows();
    store_tile<<<1, 1>>>(map_of(out, 16), 1 + over);
    show_bits(out, 8 * 16);
}

#define SET(field, type, rest, ...) PTX("tensormap.replace.tile." field ".shared::cta.b1024." type " [%0], " rest ";", NEAR(draft), ##__VA_ARGS__)
#define SET_AXIS(axis) SET("global_dim", "b32", #axis ", %1", "r"(sizes[axis])); SET("box_dim", "b32", #axis ", %1", "r"(axis ? 2 : 4)); SET("element_stride", "b32", #axis ", %1", "r"(step))
#define SET_STRIDE(axis) SET("global_stride", "b64", #axis ", %1", "l"(pitch *= sizes[axis]))
#define ACQUIRE(map) PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;", "l"(map))

// A warp makes a map of ints, as Triton does. Its rows have four, its other axes three, and its last axis `length`.
template <int RANK> __device__ __forceinline__ void build(CUtensorMap *map, int *data, int length, int step = 1)
{
    __shared__ __align__(128) int draft[32];
    int sizes[5] = {4, 3, 3, 3, 3};
    uint64_t pitch = sizeof(int);
    sizes[RANK - 1] = length;
    draft[threadIdx.x] = 0;
    __syncwarp();
    if (!threadIdx.x) {
        SET("global_address", "b64", "%1", "l"(data));
        SET("rank", "b32", "%1", "n"(RANK - 1));
        SET("elemtype", "b32", "3");
        SET_AXIS(0); SET_AXIS(1); SET_AXIS(2); SET_AXIS(3); SET_AXIS(4);
        SET_STRIDE(0); SET_STRIDE(1); SET_STRIDE(2); SET_STRIDE(3);
    }
    __syncwarp();
    // FAULT map_room: access=write offset=0 size=128 object.size=64
    PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;", FAR(map), NEAR(draft));
    ACQUIRE(map);
    __syncwarp();
}

#define STORE(rank, corner, map, ...) PTX("cp.async.bulk.tensor." rank ".global.shared::cta.bulk_group [%0, {" corner "}], [%1];" BULK_DONE, "l"(map), NEAR(tile), ##__VA_ARGS__)

__device__ __forceinline__ int *tile_of_ones()
{
    __shared__ __align__(128) int tile[64];
    tile[threadIdx.x] = tile[threadIdx.x + 32] = 1;
    PTX("fence.proxy.async;");
    __syncwarp();
    return tile;
}

__global__ void fill_ranks(CUtensorMap *maps, int *line, int *cube, int *five, int over, int step)
{
    int *tile = tile_of_ones();
    __shared__ uint64_t loaded;
    build<1>(&maps[0], line, 8 + 4 * over, step);
    build<3>(&maps[1], cube, 3 + over);
    build<5>(&maps[2], five, 1000);
    if (threadIdx.x)
        return;
    // FAULT built_maps: access=write offset=32 size=16 object.size=32 object.argument=2
    STORE("1d", "8", &maps[0]);
    // FAULT built_maps: access=atomic offset=128 size=64 object.size=144 object.argument=3
    PTX("cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {0, 2, 2}], [%1];" BULK_DONE, "l"(&maps[1]), NEAR(tile));
    INIT(&loaded);
    EXPECT_BYTES(&loaded, 256);
    // FAULT built_maps: access=read offset=1248 size=448 object.size=1296 object.argument=4
    PTX("cp.async.bulk.tensor.5d.shared::cluster.global" COUNTED " [%0], [%1, {0, -1, 2, 2, %3}], [%2];", NEAR(tile), "l"(&maps[2]), NEAR(&loaded), "r"(1 + over));
    WAIT(&loaded);
}

static CUtensorMap *room_for_maps(int count) { return (CUtensorMap *)counting<int>(32 * count); }

// Launches that have finished clean hide no later fault.
static void built_maps(int over)
{
    int *line = counting<int>(8), *cube = counting<int>(36), *five = counting<int>(324);
    CUtensorMap *maps = room_for_maps(3);
    for (int further : {0, 0, 0, over}) {
        fill_ranks<<<1, 32>>>(maps, line, cube, five, further, 1);
        OK(cudaDeviceSynchronize());
    }
    show_bits(cube, 36);
}

static void stepping_map()
{
    fill_ranks<<<1, 32>>>(room_for_maps(3), counting<int>(8), counting<int>(36), counting<int>(324), 0, 2);
    OK(cudaDeviceSynchronize());
}

// One map serves each group in turn.
__global__ void fill_groups(CUtensorMap *map, int *const *groups, const int *rows, int count)
{
    int *tile = tile_of_ones();
    for (int i = 0; i < count; i++) {
        build<2>(map, groups[i], rows[i]);
        // FAULT table_maps: access=write offset=32 size=32 object.size=48
        if (!threadIdx.x) STORE("2d", "0, 2", map); // FAULT freed_map: kind=use-after-free access=write offset=32 size=16
        __syncwarp();
    }
}

static void fill_three_groups(int extra_rows, bool frees)
{
    int **groups, *rows;
    OK(cudaMallocManaged(&groups, 3 * sizeof *groups));
    OK(cudaMallocManaged(&rows, 3 * sizeof *rows));
    for (int i = 0; i < 3; i++)
        groups[i] = counting<int>(4 * (rows[i] = 2 + i));
    rows[1] += extra_rows;
    if (frees)
        OK(cudaFree(groups[1]));
    fill_groups<<<1, 32>>>(room_for_maps(1), groups, rows, 3);
    show_bits(groups[2], 16);
}

static void table_maps(int over) { fill_three_groups(over, false); }
static void freed_map(int over) { fill_three_groups(0, over); }

__global__ void build_only(CUtensorMap *map, int *data, int rows) { build<2>(map, data, rows); }

__global__ void use_only(const CUtensorMap *map, int row)
{
    int *tile = tile_of_ones();
    ACQUIRE(map);
    // FAULT handed_map: access=write offset=64 size=32 object.size=80
    if (!threadIdx.x) STORE("2d", "0, %2", map, "r"(row));
}

// The launches are alike, but for what the map holds.
static void handed_map(int over)
{
    int *data = counting<int>(20);
    CUtensorMap *map = room_for_maps(1);
    for (int rows : {5, 5, 5, 5 + over}) {
        build_only<<<1, 32>>>(map, data, rows);
        use_only<<<1, 32>>>(map, 4);
        OK(cudaDeviceSynchronize());
    }
    show_bits(data, 20);
}

static void map_room(int over)
{
    build_only<<<1, 32>>>((CUtensorMap *)counting<int>(over ? 16 : 32), counting<int>(20), 5);
    OK(cudaDeviceSynchronize());
}

#define BOTH(name) {#name, [] { name(1); }}, {#name "_correct", [] { name(0); }}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {BOTH(pieces), BOTH(bulk), BOTH(library), BOTH(barriers), BOTH(rows), BOTH(matrices),
                         BOTH(cluster), BOTH(remote), BOTH(parameter), BOTH(warpgroups), BOTH(tensors),
                         BOTH(stale_tensors), BOTH(built_maps), BOTH(table_maps), BOTH(freed_map), BOTH(handed_map),
                         BOTH(map_room), BOTH(map_tiles), BOTH(runs), BOTH(gathers),
                         {"stepping_map", stepping_map}});
}
