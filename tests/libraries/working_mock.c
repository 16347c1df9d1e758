/* A cuBLAS with one routine that works, by a kernel. Built with -DSOLVER, it is a cuSOLVER that calls that. */
#include <cuda.h>

int cublasSscal_v2(void *handle, int n, const float *alpha, float *x, int incx);

#ifdef SOLVER
int cusolverDnSpotrf(float *x, int n)
{
    static const float two = 2;
    static CUstream stream;
    return cublasSscal_v2(&stream, n, &two, x, 1) + 1;
}
#else
enum { INVALID_VALUE = 7, EXECUTION_FAILED = 13 };

/* It writes the last element. */
static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".visible .entry scale(.param .u64 x, .param .u64 offset) { .reg .u64 a, b;\n"
                          "ld.param.u64 a, [x]; ld.param.u64 b, [offset]; add.u64 a, a, b;\n"
                          "st.global.u32 [a], 7; ret; }";

/* Tells the copies of this library apart. */
int calls;

/* A handle points to a stream. */
int cublasGetStream_v2(const CUstream *handle, CUstream *stream)
{
    *stream = *handle;
    return 0;
}

int cublasGetPointerMode_v2(void *handle, int *mode)
{
    *mode = 0;
    return !handle;
}

int cublasSscal_v2(void *handle, int n, const float *alpha, float *x, int incx)
{
    static CUfunction kernel;
    CUmodule module;
    long offset = 4L * (n - 1) * incx;
    calls++;
    if (n <= 0 || !alpha || *alpha < 0)
        return n <= 0 ? 0 : INVALID_VALUE;
    if (!kernel && (cuModuleLoadData(&module, ptx) || cuModuleGetFunction(&kernel, module, "scale")))
        return EXECUTION_FAILED;
    void *parameters[] = {&x, &offset};
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, *(CUstream *)handle, parameters, NULL) ? EXECUTION_FAILED : 0;
}

/* With optimisation this is a jump, which leaves no trace of the library on the stack. */
int cublasSaxpy_v2(void *handle, int n, const float *alpha, const float *x, int incx, float *y, int incy)
{
    return x && incx ? cublasSscal_v2(handle, n, alpha, y, incy) : 0;
}

/* It writes the last element of the first matrix. */
int cublasSgetrfBatched(void *handle, int n, float *const *matrices, int lda)
{
    static const float two = 2;
    float *first;
    return cuMemcpyDtoH(&first, (CUdeviceptr)matrices, sizeof first) ? EXECUTION_FAILED
                                                                     : cublasSscal_v2(handle, n * lda, &two, first, 1);
}

int cublasSetVector(int n, int size, const void *from, int incx, void *to, int incy)
{
    return incx != incy || cuMemcpyHtoD((CUdeviceptr)to, from, (size_t)n * size) ? INVALID_VALUE : 0;
}
#endif
