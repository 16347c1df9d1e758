/* Runtime calls that name a kernel or a variable by its address on the host. */
#include "device/stop.h"
#include "runtime/registry.h"

enum { MAX_PENDING_LAUNCHES = 8 };

typedef struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
} configuration;

/* A launch's arguments are evaluated after its <<<...>>>, and may launch too. */
static _Thread_local configuration pending[MAX_PENDING_LAUNCHES];
static _Thread_local unsigned pending_count;

FOR_NVCC(unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream))
{
    if (pending_count == MAX_PENDING_LAUNCHES)
        vm_stop("launches are nested too deeply");
    pending[pending_count++] = (configuration){grid, block, shared_bytes, stream};
    return 0;
}

FOR_NVCC(cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream))
{
    if (!pending_count)
        return cudaErrorMissingConfiguration;
    const configuration *newest = &pending[--pending_count];
    *grid = newest->grid;
    *block = newest->block;
    *shared_bytes = newest->shared_bytes;
    *stream = newest->stream;
    return cudaSuccess;
}

FOR_NVCC(cudaError_t __cudaGetKernel(CUkernel *kernel, const void *stub))
{
    return noted(registered_kernel(stub, kernel));
}

#define LAUNCH_PARAMETERS dim3 grid, dim3 block, void **arguments, size_t shared_bytes, cudaStream_t stream
#define LAUNCH_ARGUMENTS grid.x, grid.y, grid.z, block.x, block.y, block.z, (unsigned)shared_bytes, stream, arguments

FOR_NVCC(cudaError_t __cudaLaunchKernel(CUkernel kernel, LAUNCH_PARAMETERS))
{
    return noted(driver()->cuLaunchKernel((CUfunction)kernel, LAUNCH_ARGUMENTS, NULL));
}

cudaError_t cudaLaunchKernel(const void *stub, LAUNCH_PARAMETERS)
{
    CUkernel kernel;
    CUresult result = registered_kernel(stub, &kernel);
    return noted(result ? result : driver()->cuLaunchKernel((CUfunction)kernel, LAUNCH_ARGUMENTS, NULL));
}

cudaError_t cudaLaunchCooperativeKernel(const void *stub, LAUNCH_PARAMETERS)
{
    CUkernel kernel;
    CUresult result = registered_kernel(stub, &kernel);
    return noted(result ? result : driver()->cuLaunchCooperativeKernel((CUfunction)kernel, LAUNCH_ARGUMENTS));
}

static CUresult function_of(const void *stub, CUfunction *function)
{
    CUkernel kernel;
    CUresult result = registered_kernel(stub, &kernel);
    return result ? result : driver()->cuKernelGetFunction(function, kernel);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *stub)
{
    return noted(function_of(stub, function));
}

/* Fills in only what CUB reads. */
cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *stub)
{
    CUfunction function;
    CUresult result = function_of(stub, &function);
    *attributes = (struct cudaFuncAttributes){0};
    return noted(result
                     ? result
                     : driver()->cuFuncGetAttribute(&attributes->ptxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION, function));
}

cudaError_t cudaFuncSetAttribute(const void *stub, enum cudaFuncAttribute attribute, int value)
{
    CUfunction function;
    CUresult result = function_of(stub, &function);
    return noted(result ? result : driver()->cuFuncSetAttribute(function, (CUfunction_attribute)attribute, value));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub, int threads,
                                                                   size_t shared_bytes, unsigned flags)
{
    (void)flags;
    CUfunction function;
    CUresult result = function_of(stub, &function);
    return noted(result
                     ? result
                     : driver()->cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes));
}

/* The runtime refuses an overrun itself, before the driver or gpusan sees it. */
static cudaError_t find_part(const void *shadow, size_t offset, size_t count, void **part)
{
    CUdeviceptr address = 0;
    size_t size_bytes = 0;
    CUresult result = registered_variable(shadow, &address, &size_bytes);
    *part = (void *)(address + offset);
    return noted(!result && (offset > size_bytes || count > size_bytes - offset) ? CUDA_ERROR_INVALID_VALUE : result);
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *shadow, size_t count, size_t offset, enum cudaMemcpyKind kind)
{
    void *from;
    cudaError_t error = find_part(shadow, offset, count, &from);
    return error ? error : cudaMemcpy(to, from, count, kind);
}

cudaError_t cudaMemcpyToSymbol(const void *shadow, const void *from, size_t count, size_t offset,
                               enum cudaMemcpyKind kind)
{
    void *to;
    cudaError_t error = find_part(shadow, offset, count, &to);
    return error ? error : cudaMemcpy(to, from, count, kind);
}

cudaError_t cudaGetSymbolAddress(void **address, const void *shadow)
{
    return find_part(shadow, 0, 0, address);
}
