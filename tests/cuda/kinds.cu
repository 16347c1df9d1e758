// Memory from every allocation call, used by a kernel up to its end, or one element further.
#include <vector>

#include "kernels.cuh"

struct Array {
    int *items;
    size_t count;
};

__device__ int variable[100];

static Array mapped_in_two_pieces()
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t piece;
    CUdeviceptr address;
    OK(cuMemGetAllocationGranularity(&piece, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    OK(cuMemAddressReserve(&address, 2 * piece, 0, 0, 0));
    for (size_t offset : {size_t{0}, piece}) {
        CUmemGenericAllocationHandle handle;
        OK(cuMemCreate(&handle, piece, &properties, 0));
        OK(cuMemMap(address + offset, piece, 0, handle, 0));
    }
    OK(cuMemSetAccess(address, 2 * piece, &access, 1));
    return {(int *)address, 2 * piece / sizeof(int)};
}

static std::vector<Array> one_of_each()
{
    int *pitched, *managed, *pinned, *registered, *ordered, *pooled, *global;
    void *host = aligned_alloc(4096, 4096);
    size_t pitch;
    cudaMemPool_t pool;
    OK(cudaMallocPitch(&pitched, &pitch, 100, 3));
    OK(cudaMallocManaged(&managed, 400));
    OK(cudaMallocHost(&pinned, 400));
    OK(cudaHostRegister(host, 4096, cudaHostRegisterMapped));
    OK(cudaHostGetDevicePointer(&registered, host, 0));
    OK(cudaMallocAsync(&ordered, 400, nullptr));
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMallocFromPoolAsync(&pooled, 400, pool, nullptr));
    OK(cudaGetSymbolAddress((void **)&global, variable));
    return {{allocate(100), 100},
            {allocate(50000), 50000},
            {allocate(1 << 18), 1 << 18},
            {allocate(1 << 20), 1 << 20},
            {pitched, 3 * pitch / sizeof(int)},
            {managed, 100},
            {pinned, 100},
            {registered, 1024},
            {ordered, 100},
            {pooled, 100},
            {global, 100},
            mapped_in_two_pieces()};
}

__global__ void store(int *a, long index)
{
    a[index] = 7;
}

__global__ void store_indirectly(int **a, long index)
{
    (*a)[index] += 1;
}

static void in_bounds()
{
    for (Array array : one_of_each()) {
        store<<<1, 1>>>(array.items, array.count - 1);
        store<<<1, 1>>>(array.items + array.count, -(long)array.count);
        store<<<1, 1>>>(array.items - 1, 2);
        store_indirectly<<<1, 1>>>(holding(array.items), array.count - 1);
        OK(cudaDeviceSynchronize());
        SHOW(peek(array.items) + peek(array.items + 1) + peek(array.items + array.count - 1));
    }
}

static void past_the_end()
{
    int pageable_access;
    OK(cudaDeviceGetAttribute(&pageable_access, cudaDevAttrPageableMemoryAccess, 0));
    for (Array array : one_of_each()) {
        // Where all host memory is fair game, a registered range has no end, so something else must overflow.
        if (pageable_access && array.count == 1024)
            array.items = allocate(1024);
        store<<<1, 1>>>(array.items, array.count);
        OK(cudaDeviceSynchronize());
    }
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, {{"in_bounds", in_bounds}, {"past_the_end", past_the_end}});
}
