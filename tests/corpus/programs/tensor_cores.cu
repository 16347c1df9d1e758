// Warp-level matrix instructions: wmma, and mma fed by cp.async and ldmatrix.
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

__global__ void multiply_wmma(const half *a, const half *b, float *c, int depth)
{
    __shared__ __align__(32) float tile[16 * 16];
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
    wmma::fill_fragment(sum, 0.0f);
    for (int k = 0; k < depth; k += 16) {
        wmma::load_matrix_sync(left, a + k, depth);
        wmma::load_matrix_sync(right, b + k, depth);
        wmma::mma_sync(sum, left, right, sum);
    }
    wmma::store_matrix_sync(tile, sum, 16, wmma::mem_row_major);
    for (int i = threadIdx.x; i < 16 * 16; i += 32)
        c[i] += tile[i];
}

__global__ void multiply_mma(const uint4 *a, const uint2 *b, float4 *c, uint4 *copy, int valid_bytes)
{
    __shared__ uint4 rows[32];
    unsigned row = __cvta_generic_to_shared(&rows[threadIdx.x]);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(row), "l"(a + threadIdx.x), "r"(valid_bytes));
    asm volatile("cp.async.commit_group; cp.async.wait_group 0;" ::: "memory");
    __syncwarp();

    uint4 left;
    uint2 right = b[threadIdx.x];
    float4 sum = c[threadIdx.x];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(left.x), "=r"(left.y), "=r"(left.z), "=r"(left.w)
                 : "r"(row));
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right.x), "r"(right.y));
    asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1, %2};" ::"r"(row), "r"(right.x), "r"(right.y)
                 : "memory");
    c[threadIdx.x] = sum;
    copy[threadIdx.x] = rows[31 - threadIdx.x];
}
