// NVIDIA's libraries: cuBLAS, and cuSPARSE, some of whose kernels have PTX for any GPU.
#include <cublas_v2.h>
#include <cusparse.h>

#include <numeric>
#include <vector>

#include "kernels.cuh"

static float *ones(size_t count)
{
    float *memory = allocate<float>(count);
    OK(cudaMemcpy(memory, std::vector<float>(count, 1).data(), count * sizeof(float), cudaMemcpyDefault));
    return memory;
}

static void multiply(cublasHandle_t library, int m, int n, int k, int missing)
{
    const float one = 1, zero = 0;
    float *a = ones(m * k), *b = ones(k * n), *c = allocate<float>(m * n - missing);
    OK(cublasSgemm(library, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, a, m, b, k, &zero, c, m));
    float sum;
    OK(cublasSasum(library, m * n - missing, c, 1, &sum));
    SHOW(sum);
    for (float *matrix : {a, b, c})
        OK(cudaFree(matrix));
}

static cublasHandle_t open_library()
{
    cublasHandle_t library;
    OK(cublasCreate(&library));
    return library;
}

static void correct()
{
    cublasHandle_t library = open_library();
    for (cublasMath_t math : {CUBLAS_DEFAULT_MATH, CUBLAS_TF32_TENSOR_OP_MATH}) {
        OK(cublasSetMathMode(library, math));
        for (int m : {1, 3, 64, 129, 1000})
            for (int k : {1, 17, 4096})
                multiply(library, m, m + m % 2 * 2, k, 0);
    }
    OK(cublasDestroy(library));
}

static int *counting(int count)
{
    int *memory = allocate(count);
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    OK(cudaMemcpy(memory, numbers.data(), count * sizeof(int), cudaMemcpyDefault));
    return memory;
}

static void sparse()
{
    const int n = 1000;
    const float one = 1, zero = 0;
    float *y = ones(n);
    cusparseHandle_t library;
    cusparseSpMatDescr_t identity;
    cusparseDnVecDescr_t from, to;
    size_t bytes;
    OK(cusparseCreate(&library));
    OK(cusparseCreateCsr(&identity, n, n, n, counting(n + 1), counting(n), ones(n), CUSPARSE_INDEX_32I,
                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    OK(cusparseCreateDnVec(&from, n, ones(n), CUDA_R_32F));
    OK(cusparseCreateDnVec(&to, n, y, CUDA_R_32F));
#define PRODUCT                                                                                                        \
    library, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, identity, from, &zero, to, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT
    OK(cusparseSpMV_bufferSize(PRODUCT, &bytes));
    OK(cusparseSpMV(PRODUCT, allocate<char>(bytes + 1)));
    SHOW(peek((int *)y + n - 1));
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"correct", correct},
                         {"sparse", sparse},
                         {"lacks_an_element", [] { multiply(open_library(), 64, 64, 64, 1); }},
                         {"lacks_half", [] { multiply(open_library(), 128, 128, 128, 128 * 64); }}});
}
