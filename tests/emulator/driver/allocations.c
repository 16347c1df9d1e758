/* Memory that the driver hands out or registers. */
#include "device/memory.h"
#include "device/numbers.h"
#include "driver/graphs.h"
#include "driver/mapping.h"
#include "driver/peers.h"
#include "driver/streams.h"
#include "driver/usage.h"

enum { ALIGNMENT_BYTES = 512 };
#define LARGEST_PINNED_BYTES (UINT64_C(80) << 30)

static const char only_pool;

static CUresult allocate(vm_memory_kind kind, CUdeviceptr *address, size_t size_bytes)
{
    if (!address || !size_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    if (size_bytes > (kind == VM_PINNED ? LARGEST_PINNED_BYTES : free_device_bytes()))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = vm_memory_allocate(kind, size_bytes, ALIGNMENT_BYTES);
    note_owner(*address);
    return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr address)
{
    bool is_freed = !address || vm_memory_free(VM_DEVICE, address) || vm_memory_free(VM_MANAGED, address) ||
                    vm_memory_free(VM_STREAM_ORDERED, address) || vm_memory_free(VM_MAPPED, address);
    return is_freed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size_bytes)
{
    IN_CONTEXT();
    return allocate(VM_DEVICE, address, size_bytes);
}

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch_bytes, size_t width_bytes, size_t rows,
                         unsigned element_bytes)
{
    IN_CONTEXT();
    (void)element_bytes;
    *pitch_bytes = vm_round_up(width_bytes, ALIGNMENT_BYTES);
    return allocate(VM_DEVICE, address, *pitch_bytes * rows);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size_bytes, unsigned flags)
{
    IN_CONTEXT();
    (void)flags;
    return allocate(VM_MANAGED, address, size_bytes);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size_bytes, CUstream stream)
{
    IN_CONTEXT();
    if (!captured_graph(stream))
        return allocate(VM_STREAM_ORDERED, address, size_bytes);
    node_work work = allocation_work(size_bytes);
    capture(captured_graph(stream), work);
    *address = work.memory.dptr;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    IN_CONTEXT();
    return release(address);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    IN_CONTEXT();
    if (!captured_graph(stream))
        return release(address);
    capture(captured_graph(stream), (node_work){CU_GRAPH_NODE_TYPE_MEM_FREE, .memory.dptr = address});
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pointer, size_t size_bytes, unsigned flags)
{
    IN_CONTEXT();
    (void)flags;
    CUdeviceptr address = 0;
    CUresult result = allocate(VM_PINNED, &address, size_bytes);
    *pointer = (void *)address;
    return result;
}

CUresult cuMemFreeHost(void *pointer)
{
    IN_CONTEXT();
    return !pointer || vm_memory_free(VM_PINNED, (uintptr_t)pointer) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostRegister(void *pointer, size_t size_bytes, unsigned flags)
{
    IN_CONTEXT();
    (void)flags;
    bool is_new = vm_memory_map(VM_REGISTERED, (uintptr_t)pointer, size_bytes, pointer);
    return is_new ? CUDA_SUCCESS : CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
}

CUresult cuMemHostUnregister(void *pointer)
{
    IN_CONTEXT();
    return vm_memory_free(VM_REGISTERED, (uintptr_t)pointer) ? CUDA_SUCCESS : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

static bool is_hosts(const vm_allocation *allocation)
{
    return allocation && (allocation->kind == VM_PINNED || allocation->kind == VM_REGISTERED);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *pointer, unsigned flags)
{
    IN_CONTEXT();
    if (flags || !is_hosts(vm_memory_find((uintptr_t)pointer)))
        return CUDA_ERROR_INVALID_VALUE;
    *address = (uintptr_t)pointer;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers, CUdeviceptr address)
{
    LOCKED();
    const vm_allocation *allocation = vm_memory_find(address);
    mapping_facts facts;
    bool is_mapped = find_mapping(address, &facts);
    bool is_plain = allocation && allocation->kind == VM_DEVICE;
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)answers[i] = is_hosts(allocation) ? CU_MEMORYTYPE_HOST : allocation ? CU_MEMORYTYPE_DEVICE : 0;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE)
            *(const void **)answers[i] = allocation && allocation->kind == VM_STREAM_ORDERED ? &only_pool : NULL;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE)
            *(bool *)answers[i] = is_mapped ? facts.properties.allocFlags.gpuDirectRDMACapable : is_plain;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE)
            *(bool *)answers[i] =
                is_mapped ? facts.properties.allocFlags.usage & CU_MEM_CREATE_USAGE_HW_DECOMPRESS : is_plain;
        else
            vm_stop("unknown pointer attribute %d", (int)attributes[i]);
    }
    return CUDA_SUCCESS;
}

/* All work is synchronous here, so the attribute has no effect. As with the driver, mapped memory cannot have it. */
CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    LOCKED();
    const vm_allocation *allocation = vm_memory_find(address);
    if (!value || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS || !allocation)
        return CUDA_ERROR_INVALID_VALUE;
    return allocation->kind == VM_MAPPED ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}
