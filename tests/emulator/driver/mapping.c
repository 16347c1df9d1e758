/* Virtual memory management, on which gpusan's allocator is built. One block can be mapped at many addresses. */
#include "driver/mapping.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "device/memory.h"
#include "driver/usage.h"

typedef struct {
    void *bytes;
    size_t size_bytes;
    unsigned users; /* its handle, and each mapping */
    int file;       /* once it is exported, else -1 */
    CUmemAllocationProp properties;
} block;

typedef struct {
    gs_range range;
    block *block;
    unsigned devices;
} mapping;

static gs_ranges reservations, mappings;

bool find_mapping(uint64_t address, mapping_facts *facts)
{
    const mapping *found = (const mapping *)gs_ranges_overlapping(&mappings, address, 1);
    if (found)
        *facts = (mapping_facts){found->block->properties, found->devices};
    return found != NULL;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option)
{
    (void)properties;
    (void)option;
    *granularity = VM_PAGE_BYTES;
    return CUDA_SUCCESS;
}

/* ThreadSanitizer's shadow covers the addresses that gpusan's allocator asks for. The host never touches them, so they
 * are granted without being taken, and that allocator is tested too. */
#ifdef __SANITIZE_THREAD__
enum { IS_THREAD_SANITIZED = 1 };
#else
enum { IS_THREAD_SANITIZED = 0 };
#endif

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size_bytes, size_t alignment_bytes, CUdeviceptr hint,
                             unsigned long long flags)
{
    LOCKED();
    if (flags || !size_bytes || size_bytes % VM_PAGE_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    if (alignment_bytes > VM_PAGE_BYTES)
        vm_stop("reserving addresses with an alignment above a page is not modelled");
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && size_bytes > limit.rlim_cur)
        return CUDA_ERROR_OUT_OF_MEMORY;
    gs_range *range = vm_zeroed(1, sizeof *range);
    *address = range->base = hint && IS_THREAD_SANITIZED ? hint : vm_host_addresses(size_bytes, hint);
    range->size_bytes = size_bytes;
    gs_ranges_insert(&reservations, range);
    return CUDA_SUCCESS;
}

static gs_range *exactly(const gs_ranges *ranges, CUdeviceptr address, size_t size_bytes)
{
    gs_range *range = gs_ranges_at_or_below(ranges, address);
    return range && range->base == address && range->size_bytes == size_bytes ? range : NULL;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size_bytes)
{
    LOCKED();
    gs_range *range = exactly(&reservations, address, size_bytes);
    if (!range)
        return CUDA_ERROR_INVALID_VALUE;
    if (!IS_THREAD_SANITIZED)
        munmap((void *)address, size_bytes);
    gs_ranges_remove(&reservations, range);
    free(range);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size_bytes, const CUmemAllocationProp *properties,
                     unsigned long long flags)
{
    LOCKED();
    if (flags || !size_bytes || size_bytes % VM_PAGE_BYTES || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return CUDA_ERROR_INVALID_VALUE;
    if ((properties->allocFlags.gpuDirectRDMACapable && lacks("mapped-rdma")) ||
        (properties->requestedHandleTypes && lacks("mapped-ipc")))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (size_bytes > free_device_bytes())
        return CUDA_ERROR_OUT_OF_MEMORY;
    block *created = vm_zeroed(1, sizeof *created);
    *created = (block){vm_host_pages(size_bytes), size_bytes, 1, -1, *properties};
    *handle = (uintptr_t)created;
    return CUDA_SUCCESS;
}

static void drop_user(block *used)
{
    if (--used->users)
        return;
    munmap(used->bytes, used->size_bytes);
    if (used->file >= 0)
        close(used->file);
    free(used);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    LOCKED();
    drop_user((block *)handle);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t size_bytes, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    LOCKED();
    block *mapped = (block *)handle;
    const gs_range *room = gs_ranges_at_or_below(&reservations, address);
    if (flags || offset || address % VM_PAGE_BYTES || size_bytes != mapped->size_bytes || !room ||
        address + size_bytes > room->base + room->size_bytes || gs_ranges_overlapping(&mappings, address, size_bytes))
        return CUDA_ERROR_INVALID_VALUE;
    mapping *added = vm_zeroed(1, sizeof *added);
    *added = (mapping){{.base = address, .size_bytes = size_bytes}, .block = mapped};
    gs_ranges_insert(&mappings, &added->range);
    mapped->users++;
    return CUDA_SUCCESS;
}

/* Only this makes a mapping usable. */
CUresult cuMemSetAccess(CUdeviceptr address, size_t size_bytes, const CUmemAccessDesc *grants, size_t count)
{
    LOCKED();
    mapping *found = (mapping *)exactly(&mappings, address, size_bytes);
    if (!found)
        vm_stop("cuMemSetAccess is modelled only for one whole mapping");
    for (size_t i = 0; i < count; i++) {
        CUdevice device = grants[i].location.id;
        if (grants[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READ)
            vm_stop("access for reading alone is not modelled");
        if (device >= device_count() || (device != found->block->properties.location.id && lacks("peer-access")))
            return CUDA_ERROR_INVALID_DEVICE;
        found->devices = grants[i].flags ? found->devices | 1U << device : found->devices & ~(1U << device);
    }
    vm_memory_map(VM_MAPPED, address, size_bytes, found->block->bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size_bytes)
{
    LOCKED();
    mapping *found = (mapping *)exactly(&mappings, address, size_bytes);
    if (!found)
        vm_stop("cuMemUnmap is modelled only for one whole mapping");
    vm_memory_free(VM_MAPPED, address);
    gs_ranges_remove(&mappings, &found->range);
    drop_user(found->block);
    free(found);
    return CUDA_SUCCESS;
}

/* The block's pages move into a file, which other processes can map too. */
CUresult cuMemExportToShareableHandle(void *answer, CUmemGenericAllocationHandle handle, CUmemAllocationHandleType type,
                                      unsigned long long flags)
{
    LOCKED();
    block *shared = (block *)handle;
    if (flags || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return CUDA_ERROR_INVALID_VALUE;
    if (shared->file < 0 && ((shared->file = memfd_create("emulator", MFD_CLOEXEC)) < 0 ||
                             write(shared->file, shared->bytes, shared->size_bytes) != (ssize_t)shared->size_bytes ||
                             mmap(shared->bytes, shared->size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                                  shared->file, 0) == MAP_FAILED))
        vm_stop("the host cannot share %zu bytes", shared->size_bytes);
    *(int *)answer = fcntl(shared->file, F_DUPFD_CLOEXEC, 0);
    return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shareable,
                                        CUmemAllocationHandleType type)
{
    int file = (int)(intptr_t)shareable;
    size_t size_bytes = (size_t)lseek(file, 0, SEEK_END);
    void *bytes = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || bytes == MAP_FAILED)
        return CUDA_ERROR_INVALID_VALUE;
    block *imported = vm_zeroed(1, sizeof *imported);
    *imported = (block){bytes, size_bytes, 1, .file = -1};
    *handle = (uintptr_t)imported;
    return CUDA_SUCCESS;
}
