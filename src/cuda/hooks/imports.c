/* Calls that give kernels access to memory which the driver did not allocate for this program.
 * An object is forgotten before the driver's call, after which another thread could be given its address. */
#include "cuda/faults/faults.h"
#include "cuda/hooks/hook.h"
#include "cuda/memory/ipc.h"
#include "cuda/memory/mapped_sharing.h"
#include "cuda/memory/memory.h"
#include "cuda/objects/reservations.h"

static void forget(gs_object_kind kind, uint64_t base)
{
    gs_object object;
    if (gs_objects_find(base, &object) && object.base == base && object.kind == kind)
        gs_objects_forget(&object);
}

GS_EXPORT CUresult cuMemHostRegister_v2(void *pointer, size_t size_bytes, unsigned flags)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuMemHostRegister_v2(pointer, size_bytes, flags);
    if (is_checking && result == CUDA_SUCCESS)
        gs_memory_note(GS_OBJECT_REGISTERED, gs_memory_device_address(pointer), size_bytes, NULL);
    return result;
}

GS_EXPORT CUresult cuMemHostUnregister(void *pointer)
{
    if (gs_checking())
        forget(GS_OBJECT_REGISTERED, gs_memory_device_address(pointer));
    return gs_driver.cuMemHostUnregister(pointer);
}

GS_EXPORT CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size_bytes, size_t alignment, CUdeviceptr hint,
                                       unsigned long long flags)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuMemAddressReserve(address, size_bytes, alignment, hint, flags);
    if (is_checking && result == CUDA_SUCCESS) {
        gs_objects_forget_range(*address, size_bytes);
        gs_reservations_add(*address, size_bytes);
    }
    return result;
}

GS_EXPORT CUresult cuMemAddressFree(CUdeviceptr address, size_t size_bytes)
{
    if (gs_checking())
        gs_reservations_remove(address);
    return gs_driver.cuMemAddressFree(address, size_bytes);
}

GS_EXPORT CUresult cuMemMap(CUdeviceptr address, size_t size_bytes, size_t offset, CUmemGenericAllocationHandle handle,
                            unsigned long long flags)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuMemMap(address, size_bytes, offset, handle, flags);
    if (is_checking && result == CUDA_SUCCESS)
        gs_sharing_note_map(handle, address, size_bytes);
    return result;
}

GS_EXPORT CUresult cuMemExportToShareableHandle(void *shareable, CUmemGenericAllocationHandle handle,
                                                CUmemAllocationHandleType type, unsigned long long flags)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuMemExportToShareableHandle(shareable, handle, type, flags);
    if (is_checking && result == CUDA_SUCCESS && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        gs_sharing_note_export(handle, *(const int *)shareable);
    return result;
}

GS_EXPORT CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shareable,
                                                  CUmemAllocationHandleType type)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuMemImportFromShareableHandle(handle, shareable, type);
    if (is_checking && result == CUDA_SUCCESS && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        gs_sharing_note_import(*handle, (int)(intptr_t)shareable);
    return result;
}

GS_EXPORT CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    if (gs_checking())
        gs_sharing_note_release(handle);
    return gs_driver.cuMemRelease(handle);
}

/* The addresses stay reserved for the program, so it is safe to retire the objects after the call. */
GS_EXPORT CUresult cuMemUnmap(CUdeviceptr address, size_t size_bytes)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuMemUnmap(address, size_bytes);
    if (!is_checking || result != CUDA_SUCCESS)
        return result;
    gs_stack_id stack = gs_stack_capture();
    for (gs_object object = {.base = address - 1};
         gs_objects_above(object.base, &object) && object.base - address < size_bytes;)
        gs_objects_retire(&object, stack);
    return result;
}

/* `handle` is NULL for memory from a pool. */
static CUresult note_opened(CUresult result, const CUdeviceptr *address, const CUipcMemHandle *handle)
{
    CUdeviceptr base;
    size_t size_bytes;
    if (result != CUDA_SUCCESS || !gs_checking() || gs_driver.cuMemGetAddressRange_v2(&base, &size_bytes, *address))
        return result;
    if (handle)
        gs_ipc_note_opened(GS_OBJECT_IMPORTED, base, size_bytes, handle);
    else
        gs_memory_note(GS_OBJECT_IMPORTED, base, size_bytes, NULL);
    return result;
}

GS_EXPORT CUresult cuMemPoolImportPointer(CUdeviceptr *address, CUmemoryPool pool, CUmemPoolPtrExportData *shared)
{
    gs_driver_open();
    return note_opened(gs_driver.cuMemPoolImportPointer(address, pool, shared), address, NULL);
}

GS_EXPORT CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    if (gs_checking() && gs_ipc_made(&handle))
        return gs_ipc_open(&handle, address);
    return note_opened(gs_driver.cuIpcOpenMemHandle(address, handle, flags), address, &handle);
}

GS_EXPORT CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    if (gs_checking() && gs_ipc_made(&handle))
        return gs_ipc_open(&handle, address);
    return note_opened(gs_driver.cuIpcOpenMemHandle_v2(address, handle, flags), address, &handle);
}

GS_EXPORT CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    gs_object object;
    bool is_known = gs_checking() && gs_objects_find(address, &object);
    if (is_known && object.kind == GS_OBJECT_BORROWED)
        return gs_ipc_close(&object);
    CUresult result = gs_driver.cuIpcCloseMemHandle(address);
    if (is_known && object.kind == GS_OBJECT_IMPORTED) {
        /* The driver has waited for the kernels, and their reports need the object. A successor has another serial. */
        gs_faults_drain();
        gs_objects_forget(&object);
    }
    return result;
}

GS_EXPORT CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *address, CUexternalMemory memory,
                                                   const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *buffer)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuExternalMemoryGetMappedBuffer(address, memory, buffer);
    if (is_checking && result == CUDA_SUCCESS)
        gs_memory_note(GS_OBJECT_IMPORTED, *address, buffer->size, NULL);
    return result;
}

GS_EXPORT CUresult cuGraphicsResourceGetMappedPointer_v2(CUdeviceptr *address, size_t *size_bytes,
                                                         CUgraphicsResource resource)
{
    bool is_checking = gs_checking();
    CUresult result = gs_driver.cuGraphicsResourceGetMappedPointer_v2(address, size_bytes, resource);
    if (is_checking && result == CUDA_SUCCESS && address && size_bytes)
        gs_memory_note(GS_OBJECT_IMPORTED, *address, *size_bytes, resource);
    return result;
}

static void forget_resources(unsigned count, const CUgraphicsResource *resources)
{
    if (gs_checking() && resources)
        for (unsigned i = 0; i < count; i++)
            gs_objects_forget_owned(resources[i]);
}

GS_EXPORT CUresult cuGraphicsUnmapResources(unsigned count, CUgraphicsResource *resources, CUstream stream)
{
    forget_resources(count, resources);
    return gs_driver.cuGraphicsUnmapResources(count, resources, stream);
}

GS_EXPORT CUresult cuGraphicsUnmapResources_ptsz(unsigned count, CUgraphicsResource *resources, CUstream stream)
{
    forget_resources(count, resources);
    return gs_driver.cuGraphicsUnmapResources_ptsz(count, resources, stream);
}

GS_EXPORT CUresult cuGraphicsUnregisterResource(CUgraphicsResource resource)
{
    forget_resources(1, &resource);
    return gs_driver.cuGraphicsUnregisterResource(resource);
}
